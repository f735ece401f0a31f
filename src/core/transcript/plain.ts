import { t } from '@vscode/l10n';
import { oneLine, printable } from '../text';
import { abridged } from './abridging';
import { entryHeading, headerFacts, turnHeading, type Entry, type Header, type Passage } from './model';

const indented = (text: string, prefix: string): string => printable(text).trimEnd().replace(/^/gm, prefix);

export const headerPlain = (header: Header): string =>
  `${[header.title, headerFacts(header).join(' · '), header.id].map((line) => oneLine(line)).join('\n')}\n`;

function entryPlain(entry: Entry & { isCut?: boolean }, turn: number): string {
  const { text, output, isCut, rawAt } = entry;
  const lines = [
    `${oneLine(entryHeading(entry), 80)}:`,
    text && indented(text, '  '),
    output && indented(output, '  | '),
    isCut && `  ${t`Cut short. Add --turn ${turn} --full for all of it.`}`,
    rawAt !== undefined && `  ${t`Cut short. Add --raw ${rawAt} for the raw line.`}`,
  ];
  return `\n${lines.filter(Boolean).join('\n')}\n`;
}

export const passagePlain = (passage: Passage, full = false): string =>
  (passage.opensTurn ? `\n── ${turnHeading(passage)} ──\n` : '') +
  passage.entries.map((entry) => entryPlain(full ? entry : abridged(entry), passage.turn)).join('');
