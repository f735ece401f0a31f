/** A small seeded generator (mulberry32), so that every run measures the same data. */
export function seeded(seed: number): () => number {
  return () => {
    seed = (seed + 0x6d2b79f5) | 0;
    let mixed = Math.imul(seed ^ (seed >>> 15), 1 | seed);
    mixed = (mixed + Math.imul(mixed ^ (mixed >>> 7), 61 | mixed)) ^ mixed;
    return ((mixed ^ (mixed >>> 14)) >>> 0) / 2 ** 32;
  };
}

const LETTERS = 'eeeeetttaaaooiinnsshrrdlcumwfgypbvkjxqz';

/** Made-up prose whose words follow Zipf's law, as those of real text do. `word(0)` is the commonest. */
export function proseWriter(seed: number, vocabulary = 200_000) {
  const random = seeded(seed);
  const letter = (): string => LETTERS[Math.floor(random() * LETTERS.length)];
  const words = Array.from({ length: vocabulary }, (_, rank) =>
    Array.from({ length: 2 + Math.floor(Math.log10(rank + 1) + random() * 4) }, letter).join(''),
  );
  return {
    word: (rank: number): string => words[rank],
    text(bytes: number): string {
      let text = '';
      while (text.length < bytes)
        text += words[Math.floor(vocabulary ** random()) - 1] + (random() < 0.08 ? '.\n' : ' ');
      return text;
    },
  };
}
