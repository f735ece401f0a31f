import { compareText, groupBy } from '../items';
import { proseOf } from './prose';
import type { Role, Utterance } from './utterances';

/** Length in characters, including the role's label. */
const SNIPPET = { least: 12, most: 280 };
/** Part of a stored format, so never translated. */
const LABELS: Record<Role, string> = { user: 'User: ', assistant: 'Assistant: ' };

/** A line worth keeping. */
export interface Candidate extends Pick<Utterance, 'role' | 'text' | 'place'> {
  /** A session's id, or a file's URL. */
  source: string;
  day: string;
  /** The same whenever this line of this source is read, from the store or an archive, in any time zone. */
  hash: string;
}

/** A candidate that is not saved yet, with its sort keys. */
export interface Pending extends Candidate {
  at: number;
  position: number;
  isRecalled?: boolean;
}

export const snippetOf = ({ role, text }: Pick<Candidate, 'role' | 'text'>): string => LABELS[role] + text;

export const oldestLineFirst = (a: Pending, b: Pending): number =>
  compareText(a.day, b.day) || a.at - b.at || compareText(a.source, b.source) || a.position - b.position;

/** Splits a message's masked prose into pieces, at sentence ends where possible. Drops no text. */
export function piecesOf({ role, text }: Pick<Utterance, 'role' | 'text'>): string[] {
  const prose = proseOf(text, role === 'assistant');
  const width = SNIPPET.most - LABELS[role].length;
  const pieces: string[] = [];
  for (let start = 0; start < prose.length;) {
    const window = prose.slice(start, start + width + 1);
    const sentenceEnd = Math.max(...['. ', '! ', '? ', '。'].map((mark) => window.lastIndexOf(mark, width - 1))) + 1;
    const hardEnd = /[\ud800-\udbff]/.test(window[width - 1] ?? '') ? width - 1 : width;
    const length =
      window.length <= width
        ? window.length
        : sentenceEnd > width / 3
          ? sentenceEnd
          : window.lastIndexOf(' ') > 0
            ? window.lastIndexOf(' ')
            : hardEnd;
    pieces.push(window.slice(0, length).trim());
    start += length;
    if (prose[start] === ' ') start++;
  }
  return pieces.filter((piece) => LABELS[role].length + piece.length >= SNIPPET.least);
}

export const byDay = <T extends { day: string }>(lines: readonly T[]): [string, T[]][] =>
  [...groupBy(lines, ({ day }) => day)].sort(([a], [b]) => compareText(a, b));
