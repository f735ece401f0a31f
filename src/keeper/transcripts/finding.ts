import { abridgedEntries } from '../../core/transcript/abridging';
import { passageHtml } from '../../core/transcript/html';
import { markWords, mayHold, patternsOf } from '../../core/transcript/marks';
import { entryHeading, type Cursor } from '../../core/transcript/model';
import type { Context } from '../records/context';
import { openTranscript, type TranscriptRef } from './transcripts';

const MAX_PASSAGES = 10_000;

export interface Matches {
  /** The passages that hold the text, and how often. */
  passages: { cursor: Cursor; count: number }[];
  /** Where to look again when the log has grown. */
  last: Cursor | undefined;
  /** There were too many to list. */
  isCut: boolean;
  /** The middle of a long entry has more matches than a page shows. */
  hidesSome?: boolean;
}

/** Finds text in a whole transcript, also in folds and in the middle of long entries. */
export async function findInTranscript(
  context: Context,
  { text, from, ...ref }: TranscriptRef & { text: string; from?: Cursor },
): Promise<Matches> {
  const transcript = await openTranscript(context, ref);
  const [patterns, isCandidate] = [patternsOf({ text }), mayHold(text)];
  const matches: Matches = { passages: [], last: from, isCut: false };
  for await (const passage of transcript.read(from)) {
    const { cursor, entries } = passage;
    await context.job.pause();
    if (matches.passages.length === MAX_PASSAGES) return { ...matches, isCut: true };
    if (cursor.offset < transcript.end) matches.last = cursor;
    if (!entries.some((entry) => [entry.text, entry.output ?? '', entryHeading(entry)].some(isCandidate))) continue;
    const shown = abridgedEntries(passage, patterns);
    const { count } = markWords(passageHtml(passage, undefined, shown), patterns);
    if (shown.some(({ hidesMatches }) => hidesMatches)) matches.hidesSome = true;
    if (count > 0) matches.passages.push({ cursor, count });
  }
  return matches;
}
