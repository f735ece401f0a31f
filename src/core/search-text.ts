import { oneLine } from './text';

// How text becomes words, the same way for the index and for a query.

const ASCII = /^[\0-\x7f]*$/;
/** Scripts written without spaces. Each character is a word, so that any part of a phrase can be found. */
const UNSPACED = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Hangul}\p{sc=Thai}ー]/gu;
const STROKED: Record<string, string> = { đ: 'd', ð: 'd', ø: 'o', ł: 'l', ı: 'i', ß: 'ss', ς: 'σ' };
const MAX_TERMS = 16;

const fold = (text: string): string =>
  text
    .normalize('NFKD')
    .toLowerCase()
    .replace(/[\u0300-\u036f]/g, '')
    .replace(/[đðøłıßς]/g, (letter) => STROKED[letter] ?? letter)
    .normalize('NFC');

/** Prepares text for SQLite's `simple` tokenizer, which knows only ASCII punctuation and case. */
export function indexable(text: string): string {
  const named = text
    .replaceAll('\0', ' ')
    .replace(
      /\b([cfg])(\+\+|#)/gi,
      (_, letter: string, mark: string) => `${letter}${mark === '#' ? 'sharp' : 'plusplus'} `,
    );
  return ASCII.test(named)
    ? named
    : fold(named)
        .replace(UNSPACED, ' $& ')
        .replace(/[^\p{L}\p{N}\p{M}]+/gu, ' ');
}

export interface Query {
  /** Each is a run of words that must stand together, such as `file` `rs`. */
  phrases: string[][];
  /** Whether the last word may be the beginning of a longer one. */
  prefix: boolean;
  /** The terms as typed. */
  terms: string[];
}

/** Input is plain text: nothing in it is an operator. */
export function parseQuery(input: string): Query {
  const wordsOf = (term: string): string[] =>
    indexable(term)
      .toLowerCase()
      .split(/[^a-z0-9\u0080-\uffff]+/)
      .filter(Boolean);
  const terms = input
    .slice(0, 500)
    .split(/\s+/)
    .filter((term) => wordsOf(term).length > 0)
    .slice(0, MAX_TERMS);
  return { terms, phrases: terms.map(wordsOf), prefix: /[\p{L}\p{N}\p{M}]$/u.test(terms.at(-1) ?? '') };
}

export const matchExpression = ({ phrases, prefix }: Pick<Query, 'phrases' | 'prefix'>): string =>
  phrases
    .map((words, position) => `"${words.join(' ')}${prefix && position === phrases.length - 1 ? '*' : ''}"`)
    .join(' ');

/** Folds without moving any character, so that a position in the result is one in the original. */
export const foldInPlace = (text: string): string =>
  text.replace(/[A-Z]+|[\u0080-\ud7ff\ue000-\uffff]/g, (part) =>
    part < '\u0080' ? part.toLowerCase() : (fold(part)[0] ?? part),
  );

const SNIPPET_LENGTH = 140;
const LEAD_LENGTH = 30;

/** Finds the best place in a hit's texts to show. `exactness` counts the terms found there as typed, and once more if they stand together. */
export function snippetFinder({
  terms,
}: Query): (texts: readonly string[]) => { snippet: string; exactness: number; position: number } {
  const quote = (text: string): string => text.replace(/[\\^$.*+?()[\]{}|/]/g, '\\$&');
  const folded = terms.map((term) => foldInPlace(term.normalize('NFC')));
  const exact = folded.map((term) => new RegExp(`(?<![a-z0-9])${quote(term)}(?![a-z0-9])`));
  const loose = folded.map((term) => new RegExp(`(?<![a-z0-9])${quote(/[\p{L}\p{N}]+/u.exec(term)?.[0] ?? term)}`));
  const together = new RegExp(folded.map(quote).join('\\s+'));
  const anywhere = folded.map((term) => new RegExp(quote(term)));

  return (texts) => {
    let best = { text: texts.find(Boolean) ?? '', at: 0, exactness: 0, score: 0, position: texts.length };
    for (const [position, stored] of texts.entries()) {
      const text = stored.normalize('NFC');
      const haystack = ASCII.test(text) ? text.toLowerCase() : foldInPlace(text);
      const positionsOf = (patterns: RegExp[]): number[] =>
        patterns.map((pattern) => haystack.search(pattern)).filter((at) => at >= 0);
      const exactly = positionsOf(exact);
      const roughly =
        exactly.length === terms.length
          ? exactly
          : [...positionsOf(loose), ...positionsOf(anywhere)].slice(0, terms.length);
      const [phraseAt] = terms.length > 1 ? positionsOf([together]) : [];
      const exactness = exactly.length + Number(phraseAt !== undefined);
      const score = exactness + roughly.length;
      if (score > best.score)
        best = { text, at: phraseAt ?? exactly[0] ?? roughly[0] ?? 0, exactness, score, position };
    }
    const from = Math.max(0, best.at - LEAD_LENGTH);
    const lead = best.text.slice(from, best.at);
    const shown =
      (from > 0 ? `…${lead.replace(/^\S*\s|^[\udc00-\udfff]/, '')}` : lead) +
      best.text.slice(best.at, best.at + 4 * SNIPPET_LENGTH);
    return { snippet: oneLine(shown, SNIPPET_LENGTH), exactness: best.exactness, position: best.position };
  };
}
