import { t } from '@vscode/l10n';
import { oneLine } from '../text';
import { fenced, inertLine, inertMarkdown } from './inert';
import { entryHeading, headerFacts, turnHeading, type Entry, type Header, type Passage } from './model';

export const headerMarkdown = (header: Header): string =>
  `# ${inertLine(oneLine(header.title))}\n\n${[...headerFacts(header), header.id].map((fact) => `- ${inertLine(oneLine(fact))}`).join('\n')}\n\n`;

/** What a renderer would drop from a paragraph, or take for something else. */
const MARKUP = /^[^\p{L}]|[\\*_`&\t\n]| {2}/u;

/** Only what the model wrote is Markdown. All else must read the same in the file and when it is rendered. */
function textMarkdown({ kind, text }: Entry): string {
  if (kind === 'reply' || kind === 'reasoning') return inertMarkdown(text);
  const isProse = kind !== 'tool' && kind !== 'change' && !text.split('\n\n').some((part) => MARKUP.test(part));
  return isProse && inertMarkdown(text) === text ? text : fenced(text);
}

function entryMarkdown(entry: Entry): string[] {
  const { kind, text, output, rawAt } = entry;
  return [
    `**${inertLine(oneLine(entryHeading(entry), 80))}**`,
    text && textMarkdown(entry),
    output ? fenced(output, kind === 'change' ? 'diff' : 'text') : '',
    rawAt === undefined ? '' : `_${t`Cut short. "session-keeper show" with --raw ${rawAt} prints all of its line.`}_`,
  ].filter(Boolean);
}

export const passageMarkdown = (passage: Passage): string =>
  [...(passage.opensTurn ? [`## ${turnHeading(passage)}`] : []), ...passage.entries.flatMap(entryMarkdown)]
    .map((block) => `${block}\n\n`)
    .join('');
