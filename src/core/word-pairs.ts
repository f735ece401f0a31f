// The index keeps no positions, which would take half the text's size. In their place it has a short code for each two
// words that stand together, so that a phrase is looked for in few passages. Pairs share codes, so a code proves nothing.

/** Only so much of the second word counts, so that a word that is still being typed has the same code. */
export const LETTERS_OF_SECOND = 3;
/** A passage of 700 words has 2% of all codes, and each takes about one byte in the index. */
const CODE_BITS = 15;

const isInWord = (code: number): boolean => code > 127 || (code >= 97 && code <= 122) || (code >= 48 && code <= 57);
const mix = (hash: number, code: number): number => Math.imul(hash ^ code, 0x9e3779b1);

/** Each code once. The text is not split first, since this runs for every word that is indexed. */
export function pairCodesIn(indexableText: string): string[] {
  const text = `${indexableText.toLowerCase()} `;
  const seen = new Uint8Array(2 ** CODE_BITS);
  const codes: string[] = [];
  let [word, pair, letters, words] = [1, 0, 0, 0];
  for (let at = 0; at < text.length; at++) {
    const letter = text.charCodeAt(at);
    if (isInWord(letter)) {
      word = mix(word, letter);
      if (letters++ < LETTERS_OF_SECOND) pair = mix(pair, letter);
    } else if (letters > 0) {
      const code = pair >>> (32 - CODE_BITS);
      // The first word follows no other.
      if (words++ > 0 && !seen[code]) {
        seen[code] = 1;
        codes.push(code.toString(32));
      }
      pair = mix(word, 0);
      word = 1;
      letters = 0;
    }
  }
  return codes;
}
