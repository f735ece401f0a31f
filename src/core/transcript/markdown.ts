import { t } from '@vscode/l10n';
import { oneLine, printable } from '../text';
import { entryHeading, headerFacts, turnHeading, type Entry, type Header, type Passage } from './model';

function fenced(text: string, language = 'text'): string {
  const longestRun = (text.match(/`+/g) ?? []).reduce((longest, run) => Math.max(longest, run.length), 2);
  const fence = '`'.repeat(longestRun + 1);
  return `${fence}${language}\n${printable(text)}\n${fence}`;
}

// A code span that no table can split, or an address that a renderer would turn into a link.
const KEPT_AS_CODE =
  /(`[^`|]+`|\b(?:[a-z][\w+.-]{0,20}:\/\/|www\.|mailto:)[^\s`|]*|[\w.+-]{1,64}@[\w-]+\.[\w.-]+|\/\/[\w-]+\.[^\s`|]*)/i;

/** Keeps emphasis, lists and code, and disarms links, images and HTML. */
export function inert(line: string): string {
  const parts = line.split(KEPT_AS_CODE).map((part, position) => {
    if (position % 2 === 1) return part.startsWith('`') ? part : `\`${part}\``;
    // Two code spans side by side would read as one with a longer delimiter; so would an escaped backtick.
    return part === '' && position > 0 ? ' ' : part.replace(/[\\[\]<~]/g, '\\$&').replaceAll('`', '&#96;');
  });
  return parts.join('').trimEnd();
}

function prose(text: string): string {
  const blocks: string[] = [];
  let code: { language: string; lines: string[] } | undefined;
  for (const line of printable(text).split('\n')) {
    const fence = /^\s*```+([\w+-]*)\s*$/.exec(line);
    if (fence && code) blocks.push('', fenced(code.lines.join('\n'), code.language), '');
    if (fence) code = code ? undefined : { language: fence[1] === 'mermaid' ? 'text' : fence[1] || 'text', lines: [] };
    else if (code) code.lines.push(line);
    else blocks.push(inert(line));
  }
  if (code) blocks.push('', fenced(code.lines.join('\n'), code.language));
  return blocks.join('\n').trim();
}

export const headerMarkdown = (header: Header): string =>
  `# ${inert(oneLine(header.title))}\n\n${[...headerFacts(header), header.id].map((fact) => `- ${inert(oneLine(fact))}`).join('\n')}\n\n`;

function entryMarkdown(entry: Entry): string[] {
  const { kind, text, output, rawAt } = entry;
  const isProse = kind !== 'tool' && kind !== 'change';
  return [
    `**${inert(oneLine(entryHeading(entry), 80))}**`,
    text && (isProse ? prose(text) : fenced(text)),
    output ? fenced(output) : '',
    rawAt === undefined ? '' : `_${t`Cut short. The store has all of it at position ${rawAt}.`}_`,
  ].filter(Boolean);
}

export const passageMarkdown = (passage: Passage): string =>
  [...(passage.opensTurn ? [`## ${turnHeading(passage)}`] : []), ...passage.entries.flatMap(entryMarkdown)]
    .map((block) => `${block}\n\n`)
    .join('');
