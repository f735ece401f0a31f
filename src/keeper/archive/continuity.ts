import { createHash } from 'node:crypto';
import { hashChunks, sliceChunks, type Chunks } from '../../system/chunks';
import { lineRuns, type Line } from '../../system/lines';

export interface Log {
  bytes: number;
  read(): Chunks;
}

/**
 * How many bytes were cut from the front of `before` to make `after`, which may also have grown: 0 if it simply
 * continues. `null` if `after` does not hold the rest of `before`.
 */
export async function bytesCutFromFront(
  before: Log,
  after: Log,
  isCarriedOver: (line: Line) => boolean,
): Promise<number | null> {
  const holdsRest = async (cut: number, from: number): Promise<boolean> =>
    from + before.bytes - cut <= after.bytes &&
    (await hashChunks(sliceChunks(before.read(), cut))) ===
      (await hashChunks(sliceChunks(after.read(), from, from + before.bytes - cut)));
  if (before.bytes === 0 || (await holdsRest(0, 0))) return 0;

  // An unfinished last line may have grown since, so it is left out here and compared by `holdsRest`.
  const old = await digestLines(before, (line) => line.end - line.start === line.bytes.length && !line.cut);
  let atFront = true;
  const current = await digestLines(after, (line) => (atFront &&= isCarriedOver(line)));
  const cut = old.starts[old.digests.length - longestOverlap(old.digests, current.digests)];
  return cut !== undefined && (await holdsRest(cut, current.starts[0] ?? 0)) ? cut : null;
}

async function digestLines(
  log: Log,
  isLeftOut: (line: Line) => boolean,
): Promise<{ digests: number[]; starts: number[] }> {
  const [digests, starts]: [number[], number[]] = [[], []];
  for await (const lines of lineRuns(log.read(), 0)) {
    for (const line of lines) {
      if (isLeftOut(line)) continue;
      digests.push(createHash('sha1').update(line.bytes).digest().readUIntBE(0, 6));
      starts.push(line.start);
    }
  }
  return { digests, starts };
}

/** The length of the longest end of `a` that is a beginning of `b`, in linear time (Knuth, Morris and Pratt). */
function longestOverlap(a: readonly number[], b: readonly number[]): number {
  const borders = new Int32Array(b.length);
  const advance = (from: number, value: number | undefined): number => {
    let matched = from;
    while (matched > 0 && b[matched] !== value) matched = borders[matched - 1] ?? 0;
    return b[matched] === value ? matched + 1 : 0;
  };
  for (let position = 1; position < b.length; position++)
    borders[position] = advance(borders[position - 1] ?? 0, b[position]);
  return a.reduce(advance, 0);
}
