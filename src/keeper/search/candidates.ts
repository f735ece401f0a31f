import type { Filters } from '../../core/search-filters';
import { indexTerms, type Query } from '../../core/search-text';
import type { IndexDatabase, IndexedDocument } from './database';
import { changedWord } from './documents';

/** A document that may have a hit, and the rows to check: those with a matching prompt first, then the latest. */
export interface Candidate {
  document: IndexedDocument;
  rows: number[];
  isInPrompt: boolean;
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
  const inPrompts = new Set(terms.length > 0 ? index.matches('prompts', terms) : []);
  const found = new Map<number, { prompts: number[]; others: number[] }>();
  let place = 0;
  for (const row of all.length > 0 ? index.matches('words', all) : rows) {
    // Both lists rise, so one pass pairs them. A row that is not in the layout has only just been added.
    while ((rows[place] ?? Infinity) < row) place++;
    const number = documents[place] ?? 0;
    const isInPrompt = inPrompts.has(row);
    if (rows[place] !== row || (filters.mine && terms.length > 0 && !isInPrompt)) continue;
    if (!isInRange(times[place] || (byNumber.get(number)?.facts.updatedAt ?? null), filters)) continue;
    const lists = found.get(number) ?? { prompts: [], others: [] };
    found.set(number, lists);
    (isInPrompt ? lists.prompts : lists.others).push(row);
  }
  return [...found].flatMap(([number, { prompts, others }]) => {
    const document = byNumber.get(number);
    return document ? { document, rows: others.concat(prompts).reverse(), isInPrompt: prompts.length > 0 } : [];
  });
}
