import type { Filters } from '../../core/search-filters';
import { indexTerms, type Query } from '../../core/search-text';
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

/** Every document in which the index finds all the words, however many rows one of them has. */
export function candidatesIn(index: IndexDatabase, query: Query, filters: Filters): Candidate[] {
  const { rows, documents, times, byNumber } = layoutOf(index);
  const terms = indexTerms(query);
  const all = [...terms, ...(filters.changed ? [changedWord(filters.changed)] : [])];
  const inPrompts = terms.length > 0 ? index.matches('prompts', terms) : [];
  const needsPrompt = filters.mine === true && terms.length > 0;
  const found = new Map<number, Candidate>();
  let [place, promptPlace] = [0, 0];
  let last: Candidate | undefined;
  for (const row of all.length > 0 ? index.matches('words', all) : rows) {
    // All three lists rise, so one pass pairs them. A row that is not in the layout has only just been added.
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
