import { stem } from 'porter2';
import { oneLine, withoutTerminalCodes } from './text';

// How text becomes words, the same way for the index and for a query.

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

/** Most of what is not ASCII in a log is arrows and box lines, which are no part of any word. */
const BLANKS = /[\0\u2190-\u21ff\u2500-\u259f]+/g;
/** Folding is slow, and short runs of letters and signs come over and over. */
const foldedRuns = new Map<string, string>();
const REMEMBERED = { length: 8, runs: 50_000 };

function indexableRun(run: string): string {
  let words = foldedRuns.get(run);
  if (words !== undefined) return words;
  words = fold(run)
    .replace(UNSPACED, ' $& ')
    .replace(/[^\p{L}\p{N}\p{M}]+/gu, ' ');
  if (run.length <= REMEMBERED.length && foldedRuns.size < REMEMBERED.runs) foldedRuns.set(run, words);
  return words;
}

/** Prepares text for SQLite's `ascii` tokenizer, which knows only ASCII punctuation and case. */
export const indexable = (text: string): string =>
  withoutTerminalCodes(text)
    .replace(BLANKS, ' ')
    .replace(
      /\b([cfg])(\+\+|#)/gi,
      (_, letter: string, mark: string) => `${letter}${mark === '#' ? 'sharp' : 'plusplus'} `,
    )
    .replace(/[\u0080-\uffff]+/g, indexableRun);

export interface Term {
  typed: string;
  /** They must stand together, such as `file` `rs`. */
  words: string[];
  /** Whether the last of them may be the beginning of a longer one. */
  isPrefix: boolean;
  /** For an English word by itself: which others are forms of it. All of those begin with `root`. */
  forms?: { root: string; includes: (word: string) => boolean };
}

const wordsOf = (term: string): string[] =>
  indexable(term)
    .toLowerCase()
    .split(new RegExp(`[^${IN_WORD}]+`))
    .filter(Boolean);

function formsOf([word = '', ...more]: readonly string[]): Term['forms'] {
  if (more.length > 0 || !/^[a-z]{3,}$/.test(word)) return undefined;
  const wanted = stem(word);
  // The stemmer may have changed or added the last letter, as in `retri` for `retry`.
  return { root: wanted.replace(/(?<=..)[eily]$/, ''), includes: (other) => stem(other) === wanted };
}

/** Input is plain text: nothing in it is an operator. Each of `phrases` must occur as it is, with whole words. */
export function parseQuery(input: string, phrases: readonly string[] = []): Term[] {
  const termsOf = (texts: string[]): Term[] =>
    texts.map((typed) => ({ typed, words: wordsOf(typed), isPrefix: false })).filter(({ words }) => words.length > 0);
  const loose = termsOf(input.slice(0, 500).split(/\s+/)).slice(0, MAX_TERMS);
  return [
    ...termsOf(phrases.map((phrase) => oneLine(phrase.slice(0, 500)))),
    ...loose.map((term) => ({
      ...term,
      isPrefix:
        term === loose.at(-1) && /[\p{L}\p{N}\p{M}]$/u.test(term.typed) && term.words.at(-1)?.search(UNSPACED) === -1,
      forms: formsOf(term.words),
    })),
  ];
}

/** How well a term is matched. */
export const FIT = { none: 0, beginning: 1, form: 2, exact: 3 };

export interface Match {
  /** That of the term which fits worst. */
  fit: number;
  /** The terms, each in the form that was found. */
  terms: string[];
  /** Which of the texts has most of them. */
  position: number;
}

function fitterOf({ typed, words, isPrefix, forms }: Term): (text: string) => { fit: number; term: string } {
  const [start, end] = [`(?<![${IN_WORD}])`, `(?![${IN_WORD}])`];
  const beginning = new RegExp(start + words.join(`[^${IN_WORD}]+`));
  const exact = new RegExp(beginning.source + end);
  const related = forms && new RegExp(`${start}${forms.root}[a-z]{0,30}${end}`, 'g');
  return (text) => {
    if (exact.test(text)) return { fit: FIT.exact, term: typed };
    const form = related && text.match(related)?.find(forms.includes);
    if (form) return { fit: FIT.form, term: form };
    return { fit: isPrefix && beginning.test(text) ? FIT.beginning : FIT.none, term: typed };
  };
}

/** Returns the test that decides whether these texts together are a hit. The index only narrows down where to apply it. */
export function matcherOf(terms: readonly Term[]): (texts: readonly string[]) => Match | undefined {
  const fitters = terms.map(fitterOf);
  return (texts) => {
    let found = terms.map(({ typed }) => ({ fit: FIT.none, term: typed }));
    let best = { position: 0, sum: 0 };
    for (const [position, text] of texts.entries()) {
      const words = indexable(text).toLowerCase();
      const here = fitters.map((fitIn) => fitIn(words));
      const sum = here.reduce((all, { fit }) => all + fit, 0);
      if (sum > best.sum) best = { position, sum };
      found = here.map((each, place) => (found[place] && found[place].fit >= each.fit ? found[place] : each));
      if (sum === FIT.exact * terms.length) break;
    }
    const fit = Math.min(FIT.exact, ...found.map((each) => each.fit));
    if (texts.length === 0 || fit === FIT.none) return undefined;
    return { fit, terms: found.map(({ term }) => term), position: best.position };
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

/** The best place in a hit's text to show, and whether several terms stand together there. */
export function snippetOf(stored: string, terms: readonly string[]): { snippet: string; isTogether: boolean } {
  const text = withoutTerminalCodes(stored).normalize('NFC');
  const haystack = foldInPlace(text);
  const folded = terms.map((term) => foldInPlace(term.normalize('NFC')));
  // As in the index, any marks may stand between a term's words.
  const loose = folded.map((term) =>
    (term.match(/[\p{L}\p{N}]+/gu) ?? [term]).map(patternOf).join(String.raw`[\W_]*?`),
  );
  const firstOf = (patterns: string[]): number | undefined =>
    patterns.map((pattern) => haystack.search(new RegExp(pattern))).find((at) => at >= 0);
  const together = terms.length > 1 ? firstOf([folded.map(patternOf).join('\\s+')]) : undefined;
  const at =
    together ??
    firstOf(folded.map((term) => `(?<![a-z0-9])${patternOf(term)}(?![a-z0-9])`)) ??
    firstOf(loose.map((pattern) => `(?<![a-z0-9])${pattern}`)) ??
    firstOf(loose) ??
    0;
  const from = Math.max(0, at - LEAD_LENGTH);
  const lead = text.slice(from, at);
  const shown =
    (from > 0 ? `…${lead.replace(/^\S*\s|^[\udc00-\udfff]/, '')}` : lead) + text.slice(at, at + 4 * SNIPPET_LENGTH);
  return { snippet: oneLine(shown, SNIPPET_LENGTH), isTogether: together !== undefined };
}
