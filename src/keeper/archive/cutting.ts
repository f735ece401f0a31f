import { KIB, MIB } from '../../core/sizes';
import type { Chunks } from '../../system/chunks';

// Cuts files into parts at places that their content chooses, so that the parts line up again after an edit or a cut.

/** A part ends at a line's end after this size, on average after twice as much. */
const LEAST_PART_BYTES = 512 * KIB;
export const MAX_PART_BYTES = 4 * MIB;
/** So long a run without a quote, a backslash or a line's end is a picture, which logs repeat many times. */
const PICTURE_BYTES = 32 * KIB;
const DELIMITERS = [...Buffer.from('"\\\n')];
const NEWLINE = 10;
/** Only one byte in so many goes into a line's hash. */
const STRIDE = 16;

/** A stretch of a file that lies in one part. The part's `hash` is empty until it is full. */
export interface Span {
  part: { hash: string };
  from: number;
  length: number;
}

/** Yields the same bytes, each picture apart from the text around it. The result does not depend on the chunks' sizes. */
async function* withPicturesApart(chunks: Chunks): AsyncGenerator<{ bytes: Buffer; isPicture: boolean }> {
  let undecided: Buffer = Buffer.alloc(0);
  function* split(data: Buffer, isEnd: boolean) {
    let [textStart, runStart] = [0, 0];
    while (runStart + PICTURE_BYTES <= data.length) {
      const window = data.subarray(runStart, runStart + PICTURE_BYTES);
      const last = Math.max(...DELIMITERS.map((byte) => window.lastIndexOf(byte)));
      if (last >= 0) {
        runStart += last + 1;
        continue;
      }
      let run = data.subarray(runStart, runStart + MAX_PART_BYTES);
      for (const byte of DELIMITERS) if (run.includes(byte)) run = run.subarray(0, run.indexOf(byte));
      if (!isEnd && runStart + run.length === data.length && run.length < MAX_PART_BYTES) break;
      yield { bytes: data.subarray(textStart, runStart), isPicture: false };
      yield { bytes: run, isPicture: true };
      textStart = runStart += run.length;
    }
    yield { bytes: data.subarray(textStart, isEnd ? data.length : runStart), isPicture: false };
    undecided = data.subarray(runStart);
  }
  for await (const chunk of chunks)
    yield* split(undecided.length > 0 ? Buffer.concat([undecided, chunk]) : chunk, false);
  yield* split(undecided, true);
}

/** Fills parts with the files that it is given, one after another. `keep` stores a part and gives its hash. */
export class Cutter {
  private part = { hash: '' };
  private pending: Buffer[] = [];
  private size = 0;
  private line = { length: 0, hash: 0 };

  constructor(private readonly keep: (bytes: Buffer, isPicture: boolean) => Promise<string>) {}

  /** The text that has not filled a part yet. */
  get rest(): Buffer {
    return Buffer.concat(this.pending);
  }

  async add(chunks: Chunks): Promise<Span[]> {
    const spans: Span[] = [];
    for await (const { bytes, isPicture } of withPicturesApart(chunks)) {
      if (isPicture) spans.push({ part: { hash: await this.keep(bytes, true) }, from: 0, length: bytes.length });
      for (let text = isPicture ? bytes.subarray(0, 0) : bytes; text.length > 0;) {
        const end = this.endOfPartIn(text);
        const [taken, last] = [text.subarray(0, end), spans.at(-1)];
        if (last?.part === this.part) last.length += taken.length;
        else spans.push({ part: this.part, from: this.size, length: taken.length });
        // A slice beside a picture would keep all of that in memory.
        this.pending.push(taken.length < PICTURE_BYTES ? Buffer.from(taken) : taken);
        this.size += taken.length;
        text = text.subarray(taken.length);
        if (end !== undefined) await this.endPart();
      }
    }
    return spans;
  }

  async endPart(): Promise<void> {
    if (this.size > 0) this.part.hash = await this.keep(this.rest, false);
    [this.part, this.pending, this.size] = [{ hash: '' }, [], 0];
  }

  /** A long line is as much likelier to end a part as it is longer, so the parts' size does not depend on the lines'. */
  private endOfPartIn(whole: Buffer): number | undefined {
    const text = whole.subarray(0, MAX_PART_BYTES - this.size);
    for (let start = 0; start < text.length;) {
      const newline = text.indexOf(NEWLINE, start);
      const end = newline < 0 ? text.length : newline + 1;
      let { hash } = this.line;
      for (let at = start + (-this.line.length & (STRIDE - 1)); at < end; at += STRIDE)
        hash = Math.imul(hash ^ (text[at] ?? 0), 0x9e3779b1) ^ (hash >>> 15);
      const length = this.line.length + end - start;
      this.line = newline < 0 ? { length, hash } : { length: 0, hash: 0 };
      if (
        newline >= 0 &&
        this.size + end >= LEAST_PART_BYTES &&
        (Math.imul(hash ^ length, 0x85ebca6b) >>> 0) / 2 ** 32 < length / LEAST_PART_BYTES
      )
        return end;
      start = end;
    }
    return this.size + text.length === MAX_PART_BYTES ? text.length : undefined;
  }
}
