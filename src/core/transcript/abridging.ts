import { t } from '@vscode/l10n';
import { formatCount } from '../wording/words';
import { matchesIn } from './marks';
import type { Entry, Passage } from './model';

// The one place where an entry is cut, for a page or a terminal. Whoever calls it offers the whole entry too.

/** How many characters stay at each end. The end of an output is where errors tend to be. */
const ENDS = { output: 2000, command: 4000, diff: 8000, prose: 128_000 };
/** What is sought stays in sight with this many characters on each side, also in the middle. */
const AROUND_MATCH = 150;
const MAX_MIDDLE_MATCHES = 50;
/** A note in the place of less than this would spare the reader nothing. */
const MIN_GAP = 200;

const endsOf = ({ kind }: Entry) => ({
  text: kind === 'tool' ? ENDS.command : ENDS.prose,
  output: kind === 'change' ? ENDS.diff : ENDS.output,
});

/** About how much of an entry is shown. */
export function shownLength(entry: Entry): number {
  const ends = endsOf(entry);
  return Math.min(entry.text.length, 2 * ends.text) + Math.min(entry.output?.length ?? 0, 2 * ends.output);
}

const startOfCharacter = (text: string, at: number): number => at - Number(/[\udc00-\udfff]/.test(text.charAt(at)));

function abridgedText(text: string, end: number, sought: readonly RegExp[]): { text: string; hidesMatches: boolean } {
  if (text.length < 2 * end + MIN_GAP) return { text, hidesMatches: false };
  const matches = matchesIn(text, sought).filter((match) => match.end > end && match.start < text.length - end);
  const kept = matches.slice(0, MAX_MIDDLE_MATCHES).map((match) => ({
    start: Math.min(match.start - AROUND_MATCH, text.length - end),
    end: match.end + AROUND_MATCH,
  }));
  let [shown, from, to] = ['', 0, end];
  for (const next of [...kept, { start: text.length - end, end: text.length }]) {
    if (next.start - to >= MIN_GAP) {
      const [gapStart, gapEnd] = [startOfCharacter(text, to), startOfCharacter(text, next.start)];
      shown += `${text.slice(from, gapStart)}\n[… ${t`${formatCount(gapEnd - gapStart)} characters`} …]\n`;
      from = gapEnd;
    }
    to = Math.max(to, next.end);
  }
  return { text: shown + text.slice(from), hidesMatches: matches.length > MAX_MIDDLE_MATCHES };
}

export interface Abridged extends Entry {
  isCut: boolean;
  /** There were too many matches in the middle to show them all. */
  hidesMatches: boolean;
}

export function abridged(entry: Entry, sought: readonly RegExp[] = []): Abridged {
  const ends = endsOf(entry);
  const text = abridgedText(entry.text, ends.text, sought);
  const output = abridgedText(entry.output ?? '', ends.output, sought);
  return {
    ...entry,
    text: text.text,
    output: entry.output && output.text,
    isCut: text.text !== entry.text || output.text !== (entry.output ?? ''),
    hidesMatches: text.hidesMatches || output.hidesMatches,
  };
}

export const abridgedEntries = ({ entries }: Passage, sought?: readonly RegExp[]): Abridged[] =>
  entries.map((entry) => abridged(entry, sought));
