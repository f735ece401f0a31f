import { oneLine, withoutTerminalCodes } from './text';
import { LETTERS_OF_SECOND, pairCodesIn } from './word-pairs';

// How text becomes words, the same way for the index and for a query.

const ASCII = /^[\0-\x7f]*$/;
/** Scripts written without spaces. Each character is a word, so that any part of a phrase can be found. */
const UNSPACED =
  /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Hangul}\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}\p{sc=Myanmar}ー]/gu;
const STROKED: Record<string, string> = { đ: 'd', ð: 'd', ø: 'o', ł: 'l', ı: 'i', ß: 'ss', ς: 'σ' };
/** What writers put in or leave out at will: accents, Hebrew, Arabic and Syriac vowel marks, and invisible joiners. */
const OPTIONAL_MARK = String.raw`(?:[\u0300-\u036f\u0610-\u061a\u064b-\u065f\u0670\u06d6-\u06ed\u0730-\u074a]|[\u0591-\u05bd\u05bf\u05c1\u05c2\u05c4\u05c5\u05c7]|\u00ad|\u0640|\u200c|\u200d|\ufe0f)`;
const OPTIONAL_MARKS = new RegExp(OPTIONAL_MARK, 'g');
const IN_WORD = String.raw`a-z0-9\u0080-\uffff`;
const MAX_TERMS = 16;

const fold = (text: string): string =>
  text
    .replace(/[™℠]/g, ' ')
    .normalize('NFKD')
    .toLowerCase()
    .replace(OPTIONAL_MARKS, '')
    .replace(/[đðøłıßς]/g, (letter) => STROKED[letter] ?? letter)
    .normalize('NFC');

/** Prepares text for SQLite's `ascii` tokenizer, which knows only ASCII punctuation and case. */
export function indexable(text: string): string {
  const named = withoutTerminalCodes(text)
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

const wordsOf = (term: string): string[] =>
  indexable(term)
    .toLowerCase()
    .split(new RegExp(`[^${IN_WORD}]+`))
    .filter(Boolean);

/** Input is plain text: nothing in it is an operator. Each of `phrases` must occur as it is, with whole words. */
export function parseQuery(input: string, phrases: readonly string[] = []): Query {
  const hasWords = (term: string): boolean => wordsOf(term).length > 0;
  const typed = input.slice(0, 500).split(/\s+/).filter(hasWords).slice(0, MAX_TERMS);
  const terms = [...phrases.map((phrase) => oneLine(phrase.slice(0, 500))).filter(hasWords), ...typed];
  return { terms, phrases: terms.map(wordsOf), prefix: /[\p{L}\p{N}\p{M}]$/u.test(typed.at(-1) ?? '') };
}

/** What the index is asked for. */
export interface IndexTerms {
  words: string[];
  /** The last word, if it may be the beginning of a longer one. */
  beginning?: string;
  /** The signs of the words that must stand together. */
  pairs: string;
}

export function indexTerms({ phrases, prefix }: Query): IndexTerms {
  const words = phrases.flat();
  const beginning = prefix && words.at(-1)?.search(UNSPACED) === -1 ? words.pop() : undefined;
  const isTooShort = beginning !== undefined && beginning.length < LETTERS_OF_SECOND;
  const paired = isTooShort ? phrases.with(-1, phrases.at(-1)?.slice(0, -1) ?? []) : phrases;
  return { words: [...new Set(words)], beginning, pairs: paired.map((each) => pairCodesIn(each.join(' '))).join('') };
}

/** Returns the test that decides whether a text is a hit. The index only narrows down where to apply it. */
export function matcherOf({ phrases, prefix }: Query): (text: string) => boolean {
  const patterns = phrases.map((words, position) => {
    const end = prefix && position === phrases.length - 1 ? '' : `(?![${IN_WORD}])`;
    return new RegExp(`(?<![${IN_WORD}])${words.join(`[^${IN_WORD}]+`)}${end}`);
  });
  return (text) => {
    const words = indexable(text).toLowerCase();
    return patterns.every((pattern) => pattern.test(words));
  };
}

/** Folds without moving any character, so that a position in the result is one in the original. */
export const foldInPlace = (text: string): string =>
  text.replace(/[A-Z]+|[\u0080-\ud7ff\ue000-\uffff]/g, (part) =>
    part < '\u0080' ? part.toLowerCase() : (fold(part)[0] ?? part),
  );

/** A pattern that finds a folded term in folded text, whatever optional marks either has. */
export const patternOf = (term: string): string =>
  term
    .replace(OPTIONAL_MARKS, '')
    .replace(/[\\^$.*+?()[\]{}|/]/g, '\\$&')
    .replace(/\P{ASCII}/gu, (letter) => `${letter}${OPTIONAL_MARK}*`)
    .replaceAll(' ', String.raw`\s+`);

const SNIPPET_LENGTH = 140;
const LEAD_LENGTH = 30;

/** Finds the best place in a hit's texts to show. `exactness` counts the terms found there as typed, and once more if they stand together. */
export function snippetFinder({
  terms,
}: Query): (texts: readonly string[]) => { snippet: string; exactness: number; position: number } {
  const folded = terms.map((term) => foldInPlace(term.normalize('NFC')));
  const exact = folded.map((term) => new RegExp(`(?<![a-z0-9])${patternOf(term)}(?![a-z0-9])`));
  const loose = folded.map((term) => new RegExp(`(?<![a-z0-9])${patternOf(/[\p{L}\p{N}]+/u.exec(term)?.[0] ?? term)}`));
  const together = new RegExp(folded.map(patternOf).join('\\s+'));
  const anywhere = folded.map((term) => new RegExp(patternOf(term)));

  return (texts) => {
    let best = { text: texts.find(Boolean) ?? '', at: 0, exactness: 0, score: 0, position: texts.length };
    for (const [position, stored] of texts.entries()) {
      const text = withoutTerminalCodes(stored).normalize('NFC');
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
