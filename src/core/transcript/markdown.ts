import { t } from '@vscode/l10n';
import { oneLine } from '../text';
import { fenced, inertLine, inertMarkdown } from './inert';
import { entryHeading, headerFacts, turnHeading, type Entry, type Header, type Passage } from './model';

export const headerMarkdown = (header: Header): string =>
  `# ${inertLine(oneLine(header.title))}\n\n${[...headerFacts(header), header.id].map((fact) => `- ${inertLine(oneLine(fact))}`).join('\n')}\n\n`;

function entryMarkdown(entry: Entry): string[] {
  const { kind, text, output, rawAt } = entry;
  const isProse = kind !== 'tool' && kind !== 'change';
  return [
    `**${inertLine(oneLine(entryHeading(entry), 80))}**`,
    text && (isProse ? inertMarkdown(text) : fenced(text)),
    output ? fenced(output) : '',
    rawAt === undefined ? '' : `_${t`Cut short. The store has all of it at position ${rawAt}.`}_`,
  ].filter(Boolean);
}

export const passageMarkdown = (passage: Passage): string =>
  [...(passage.opensTurn ? [`## ${turnHeading(passage)}`] : []), ...passage.entries.flatMap(entryMarkdown)]
    .map((block) => `${block}\n\n`)
    .join('');
