// The index keeps no positions, which would take half the text's size. In their place it has a short code for each two
// words that stand together, so that a phrase is looked for in few passages. Pairs share codes, so a code proves nothing.

/** Only so much of the second word counts, so that a word that is still being typed has the same code. */
export const LETTERS_OF_SECOND = 3;
/** A code is three of these. A passage of 700 words has 2% of all codes, and each takes about one byte in the index. */
const DIGITS = Buffer.from('0123456789abcdefghijklmnopqrstuv');

const isInWord = (code: number): boolean => code > 127 || (code >= 97 && code <= 122) || (code >= 48 && code <= 57);
const mix = (hash: number, code: number): number => Math.imul(hash ^ code, 0x9e3779b1);

/** The codes, each followed by a space. The text is not split first, since this runs for every word that is indexed. */
export function pairCodesIn(indexableText: string): string {
  const text = `${indexableText.toLowerCase()} `;
  const codes = Buffer.alloc(2 * text.length, ' ');
  let [word, pair, letters, words] = [1, 0, 0, 0];
  for (let at = 0; at < text.length; at++) {
    const code = text.charCodeAt(at);
    if (isInWord(code)) {
      word = mix(word, code);
      if (letters++ < LETTERS_OF_SECOND) pair = mix(pair, code);
    } else if (letters > 0) {
      for (let digit = 0; digit < 3; digit++) codes[4 * words + digit] = DIGITS[(pair >>> (27 - 5 * digit)) & 31] ?? 0;
      pair = mix(word, 0);
      word = 1;
      letters = 0;
      words++;
    }
  }
  // The first word follows no other.
  return codes.toString('latin1', 4, 4 * words);
}
