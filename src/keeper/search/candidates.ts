import type { Filters } from '../../core/search-filters';
import type { IndexTerms } from '../../core/search-text';
import type { Cursor } from '../../core/transcript/model';
import type { IndexDatabase, IndexedDocument } from './database';
import { changedWord } from './documents';

/** A document that may have a hit, and the rows to check, each in rising order. */
export interface Candidate {
  document: IndexedDocument;
  /** The rows whose prompt has the words. */
  prompts: number[];
  others: number[];
}

type Layout = ReturnType<IndexDatabase['passages']> & { revision: string; byNumber: Map<number, IndexedDocument> };
let lastLayout: Layout | undefined;

/** Which document each row belongs to. Asking SQLite for each match would take most of the time for a common word. */
function layoutOf(index: IndexDatabase): Layout {
  const { revision } = index;
  if (lastLayout?.revision !== revision)
    lastLayout = {
      revision,
      ...index.passages(),
      byNumber: new Map(index.documents().map((each) => [each.number, each])),
    };
  return lastLayout;
}

export const isInRange = (time: number | null, { since, until }: Filters): boolean =>
  (since === undefined && until === undefined) || (time !== null && time >= (since ?? 0) && time < (until ?? Infinity));

/** A word is common if half of the first this many rows have it. */
const SAMPLED_ROWS = 1000;

/** Leaves out what most passages have. Reading a few passages finds that sooner than the index can list them all. */
export function withoutCommon(index: IndexDatabase, terms: IndexTerms): IndexTerms {
  const lastRow = layoutOf(index).rows[SAMPLED_ROWS];
  const isRare = (word: string): boolean => lastRow === undefined || index.countOf(word, lastRow) < SAMPLED_ROWS / 2;
  const { words, beginning, pairs } = terms;
  const isTelling = beginning !== undefined && (lastRow === undefined || (beginning.length > 2 && isRare(beginning)));
  return { words: words.filter(isRare), beginning: isTelling ? beginning : undefined, pairs };
}

/** Every document in which the index finds all the terms, however many rows one of them has. */
export function candidatesIn(index: IndexDatabase, terms: IndexTerms, filters: Filters): Candidate[] {
  const { rows, documents, times, byNumber } = layoutOf(index);
  const words = [...terms.words, ...(filters.changed ? [changedWord(filters.changed)] : [])];
  const withWords = index.matches('words', words, terms.beginning) ?? rows;
  const withPairs = index.matches('pairs', terms.pairs.split(' ').filter(Boolean));
  const withPrompt = index.matches('prompts', terms.words, terms.beginning);
  const [inPrompts, needsPrompt] = [withPrompt ?? [], filters.mine === true && withPrompt !== undefined];
  const found = new Map<number, Candidate>();
  let [place, promptPlace, pairPlace] = [0, 0, 0];
  let last: Candidate | undefined;
  for (const row of withWords) {
    // All the lists rise, so one pass joins them. A row that is not in the layout has only just been added.
    while ((withPairs?.[pairPlace] ?? Infinity) < row) pairPlace++;
    if (withPairs && withPairs[pairPlace] !== row) continue;
    while ((rows[place] ?? Infinity) < row) place++;
    while ((inPrompts[promptPlace] ?? Infinity) < row) promptPlace++;
    const [number, isInPrompt] = [documents[place] ?? 0, inPrompts[promptPlace] === row];
    const document = last?.document.number === number ? last.document : byNumber.get(number);
    if (!document || rows[place] !== row || (needsPrompt && !isInPrompt)) continue;
    if (!isInRange(times[place] || document.facts.updatedAt, filters)) continue;
    if (last?.document !== document)
      found.set(number, (last = found.get(number) ?? { document, prompts: [], others: [] }));
    (isInPrompt ? last.prompts : last.others).push(row);
  }
  return [...found.values()];
}

/** Where to read: the passages with a matching prompt first, and the latest of each kind first. */
export function* cursorsOf(index: IndexDatabase, { prompts, others }: Candidate): Generator<Cursor> {
  for (const row of others.concat(prompts).reverse()) {
    const cursor = index.cursorOf(row);
    if (cursor) yield cursor;
  }
}
