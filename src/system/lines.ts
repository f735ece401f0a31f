import * as fs from 'node:fs';
import { KIB, MIB } from '../core/sizes';
import { openFile } from './files';

export interface Line {
  /** Without the line feed. Valid only until the next line is read. */
  bytes: Buffer;
  start: number;
  /** Exclusive, and includes the line feed. */
  end: number;
  /** The line was longer than the limit, which is `MAX_LINE_BYTES` unless one is given, and `bytes` is only its beginning. */
  cut: boolean;
  /** A line that was cut, without most of its pictures' data, if the rest is short enough. It is still valid JSON. */
  withoutPictures?: Buffer;
}

export const MAX_LINE_BYTES = 16 * MIB;
const CUT_LINE_BYTES = 64 * KIB;
const LINE_FEED = 0x0a;

/** Such a stretch lies within one string of JSON, and is no prose. */
const isPicture = (piece: Buffer): boolean =>
  piece.length >= CUT_LINE_BYTES && !['"', '\\', ' '].some((mark) => piece.includes(mark));

/** Cuts a stream of chunks into lines in bounded memory, however long one line is. */
class LineSplitter {
  private held: Buffer[] = [];
  private length = 0;
  /** The length without the pieces that are only a picture's data. */
  private textLength = 0;

  constructor(
    private start: number,
    private readonly maxBytes = MAX_LINE_BYTES,
  ) {}

  *push(chunk: Buffer): Generator<Line> {
    let next = 0;
    for (let feed = chunk.indexOf(LINE_FEED); feed !== -1; feed = chunk.indexOf(LINE_FEED, next)) {
      yield this.take(chunk.subarray(next, feed), 1);
      next = feed + 1;
    }
    if (next === chunk.length) return;
    const piece = chunk.subarray(next);
    const isText = !isPicture(piece);
    // Copied, since the caller may reuse its chunk.
    if (this.length <= this.maxBytes || (isText && this.textLength <= this.maxBytes))
      this.held.push(Buffer.from(piece));
    this.length += piece.length;
    if (isText) this.textLength += piece.length;
  }

  /** An unterminated last line is a line. */
  *finish(): Generator<Line> {
    if (this.length > 0) yield this.take(Buffer.alloc(0), 0);
  }

  private take(tail: Buffer, lineFeeds: number): Line {
    const length = this.length + tail.length;
    const cut = length > this.maxBytes;
    const bytes = this.length === 0 && !cut ? tail : Buffer.concat([...this.held, tail], cut ? CUT_LINE_BYTES : length);
    const line: Line = { bytes, start: this.start, end: this.start + length + lineFeeds, cut };
    if (cut && this.textLength + tail.length <= this.maxBytes)
      line.withoutPictures = Buffer.concat([...this.held.filter((piece) => !isPicture(piece)), tail]);
    this.start = line.end;
    if (this.length > 0) this.held = [];
    this.length = this.textLength = 0;
    return line;
  }
}

export function* readLines(file: string, from = 0, to = Infinity, maxBytes?: number): Generator<Line> {
  const { fd, stats } = openFile(file);
  try {
    const limit = Math.min(to, stats.size);
    const splitter = new LineSplitter(from, maxBytes);
    const buffer = Buffer.allocUnsafe(Math.min(Math.max(limit - from, 0), MIB));
    for (let position = from; position < limit;) {
      const count = fs.readSync(fd, buffer, 0, Math.min(buffer.length, limit - position), position);
      if (count === 0) break;
      position += count;
      yield* splitter.push(buffer.subarray(0, count));
    }
    yield* splitter.finish();
  } finally {
    fs.closeSync(fd);
  }
}

export function* linesOf(chunks: Iterable<Buffer>, maxBytes?: number): Generator<Line> {
  const splitter = new LineSplitter(0, maxBytes);
  for (const chunk of chunks) yield* splitter.push(chunk);
  yield* splitter.finish();
}

/** The lines of a stream that starts at byte `from`, in runs, since awaiting each line would be slow. */
export async function* lineRuns(
  chunks: AsyncIterable<Buffer>,
  from: number,
  maxBytes?: number,
): AsyncGenerator<Iterable<Line>> {
  const splitter = new LineSplitter(from, maxBytes);
  for await (const chunk of chunks) yield splitter.push(chunk);
  yield splitter.finish();
}
