import { escapeHtml } from '../html';
import { foldInPlace } from '../search-text';

// Marks words in a passage's HTML. Find counts with the same code, so its count is what the reader sees marked.

/** A search hit's terms, of which the last may be a prefix, or the text in the find box. */
export type Sought = { words: string[] } | { text: string };

/** More marks than this in one passage would only slow the page down. */
const MAX_MARKS = 1000;

/** A whole element whose text is ours or a repeat, or else a tag, or else text. Stored text holds no angle bracket. */
const TOKENS = /<(\w+) data-aside[^>]*>[^<]*<\/\1>|<[^>]*>|[^<]+/g;
const INLINE_TAG = /^<\/?(span|code|strong|em|s|br|button)\b[^<]*$/;
const NAMED: Record<string, string> = { amp: '&', lt: '<', gt: '>', quot: '"' };

const unescapeHtml = (html: string): string =>
  html.replace(/&(?:#(\w+)|(\w+));/g, (whole, code?: string, name?: string) =>
    code ? String.fromCharCode(Number(`0${code}`)) : (NAMED[name ?? ''] ?? whole),
  );

const bare = (text: string): string => foldInPlace(text.normalize('NFC')).replace(/\p{M}/gu, '');

/** Accents and vowel marks may follow any character. */
const literal = (text: string): string =>
  text.replace(/./gsu, (character) => `${character.replace(/[\\^$.*+?()[\]{}|/]/, '\\$&')}\\p{M}*`);

export function patternsOf(sought: Sought): RegExp[] {
  if ('text' in sought) {
    const parts = bare(sought.text).split(/\s+/).filter(Boolean);
    return parts.length > 0 ? [new RegExp(parts.map(literal).join('\\s+'), 'gu')] : [];
  }
  return sought.words.flatMap((term, position) => {
    // As in the index, `foo-bar` means those two words side by side.
    const words = bare(term).match(/[\p{L}\p{N}]+(\+\+|#)?/gu);
    if (!words) return [];
    const start = /^[a-z0-9]/.test(words[0]) ? '(?<![a-z0-9])' : '';
    const end = position < sought.words.length - 1 && /[a-z0-9]$/.test(words.join('')) ? '(?![a-z0-9])' : '';
    return new RegExp(start + words.map(literal).join('[^\\p{L}\\p{N}\\p{M}\\0]*') + end, 'gu');
  });
}

/** A quick test on stored text, which spares rendering a passage that cannot hold `text`. */
export function mayHold(text: string): (stored: string) => boolean {
  const [longest = ''] = (bare(text).match(/[\p{L}\p{N}]+/gu) ?? []).sort((a, b) => b.length - a.length);
  const pattern = new RegExp(literal(longest), 'u');
  return (stored) => pattern.test(/^[\0-\x7f]*$/.test(stored) ? stored.toLowerCase() : foldInPlace(stored));
}

export function matchesIn(text: string, patterns: readonly RegExp[]): { start: number; end: number; word: number }[] {
  if (patterns.length === 0) return [];
  const folded = foldInPlace(text);
  const all = patterns.flatMap((pattern, word) =>
    Array.from(folded.matchAll(pattern), ({ index, 0: { length } }) => ({
      start: index,
      end: index + length,
      word,
    })).slice(0, MAX_MARKS),
  );
  let reached = 0;
  return all
    .sort((a, b) => a.start - b.start || b.end - a.end)
    .filter(({ start, end }) => start >= reached && (reached = end));
}

/** A match that runs through bold text or syntax colour becomes several `mark` elements with one number. */
export function markWords(html: string, patterns: readonly RegExp[]): { html: string; count: number } {
  if (patterns.length === 0) return { html, count: 0 };
  // A NUL stands for the edge of a block, which no match crosses.
  const tokens = (html.match(TOKENS) ?? []).map((token) =>
    token.startsWith('<') ? { tag: token, text: INLINE_TAG.test(token) ? '' : '\0' } : { text: unescapeHtml(token) },
  );
  const whole = tokens.map(({ text }) => text).join('');
  const matches = matchesIn(whole, patterns);
  let [at, number] = [0, 0];
  const take = (to: number): string => escapeHtml(whole.slice(at, (at = Math.max(at, to))));
  const marked = tokens.map(({ tag, text }) => {
    const end = at + text.length;
    let part = '';
    for (let match; !tag && at < end && (match = matches[number]) && match.start < end;) {
      part += `${take(match.start)}<mark data-match="${number}" data-word="${match.word}">${take(Math.min(end, match.end))}</mark>`;
      if (match.end <= end) number += 1;
    }
    part += take(end);
    return tag ?? part;
  });
  return { html: marked.join(''), count: matches.length };
}
