import type { Filters } from '../../core/search-filters';
import type { Term } from '../../core/search-text';
import type { IndexDatabase, IndexedDocument } from './database';
import { changedWord, type PassageText } from './passage-text';

/** A document with the rows that have all the terms. */
export interface Candidate {
  document: IndexedDocument;
  /** In rising order. A row ranks higher if it has the very words, and then if its prompt has them. */
  rows: { row: number; rank: number }[];
  /** That of its best row. */
  rank: number;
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

export const indexedDocuments = (index: IndexDatabase): Iterable<IndexedDocument> => layoutOf(index).byNumber.values();

export const isInRange = (time: number | null, { since, until }: Filters): boolean =>
  (since === undefined && until === undefined) || (time !== null && time >= (since ?? 0) && time < (until ?? Infinity));

/** For each term of the query, the phrases of the index that would do. */
const choicesFor = (index: IndexDatabase, terms: readonly Term[]): string[][] =>
  terms.map(({ words, isPrefix, forms }) => [
    words.join(' ') + (isPrefix ? '*' : ''),
    ...(forms ? index.wordsFrom(forms.root).filter(forms.includes) : []),
  ]);

/** Tells whether a rising list has a row, if the rows are asked for in rising order too. */
function walker(rows: readonly number[] = []): (row: number) => boolean {
  let place = 0;
  return (row) => {
    while ((rows[place] ?? Infinity) < row) place++;
    return rows[place] === row;
  };
}

/** Every document in which the index finds all the terms, however many rows one of them has. */
export function candidatesIn(index: IndexDatabase, terms: readonly Term[], filters: Filters): Candidate[] {
  const choices = choicesFor(index, terms);
  const withWords = index.matches('words', [...choices, ...(filters.changed ? [[changedWord(filters.changed)]] : [])]);
  if (withWords?.length === 0) return [];
  const { rows, documents, times, byNumber } = layoutOf(index);
  const withPrompt = index.matches('prompts', choices);
  const withExact = index.matches(
    'words',
    terms.map(({ words }) => [words.join(' ')]),
  );
  const [hasPrompt, isExact] = [walker(withPrompt), walker(withExact)];
  const found = new Map<number, Candidate>();
  let place = 0;
  for (const row of withWords ?? rows) {
    if (filters.mine && withPrompt && !hasPrompt(row)) continue;
    while ((rows[place] ?? Infinity) < row) place++;
    // A row that is not in the layout has only just been added.
    const document = rows[place] === row ? byNumber.get(documents[place] ?? 0) : undefined;
    if (!document || !isInRange(times[place] || document.facts.updatedAt, filters)) continue;
    const rank = 2 * Number(isExact(row)) + Number(hasPrompt(row));
    const candidate = found.get(document.number) ?? { document, rows: [], rank };
    candidate.rows.push({ row, rank });
    candidate.rank = Math.max(candidate.rank, rank);
    found.set(document.number, candidate);
  }
  return [...found.values()];
}

/** The best rows first, and the latest of each rank first. */
export function* textsOf(index: IndexDatabase, { rows }: Candidate): Generator<PassageText> {
  for (const { row } of rows.toSorted((a, b) => b.rank - a.rank || b.row - a.row)) {
    const text = index.textOf(row);
    if (text) yield text;
  }
}
