import * as fs from 'node:fs';
import { KIB, MIB } from '../core/sizes';
import { openFile } from './files';

export interface Line {
  /** Without the line feed. Valid only until the next line is read. */
  bytes: Buffer;
  start: number;
  /** Exclusive, and includes the line feed. */
  end: number;
  /** The line was longer than `MAX_LINE_BYTES`, and `bytes` is only its beginning. */
  cut: boolean;
}

export const MAX_LINE_BYTES = 16 * MIB;
const CUT_LINE_BYTES = 64 * KIB;
const LINE_FEED = 0x0a;

/** Streams the lines of a byte range in bounded memory, however long the file or one line is. */
export function* readLines(file: string, from = 0, to = Infinity): Generator<Line> {
  const { fd, stats } = openFile(file);
  try {
    const limit = Math.min(to, stats.size);
    let position = from;
    yield* splitLines(from, Math.min(Math.max(limit - from, 0) + 1, MIB), (buffer, offset) => {
      const count = fs.readSync(fd, buffer, offset, Math.min(buffer.length - offset, limit - position), position);
      position += count;
      return count;
    });
  } finally {
    fs.closeSync(fd);
  }
}

function* splitLines(
  from: number,
  bufferBytes: number,
  fill: (buffer: Buffer, offset: number) => number,
): Generator<Line> {
  let buffer = Buffer.allocUnsafe(bufferBytes);
  let held = 0; // bytes of an unfinished line at the front of the buffer
  let dropped = 0; // bytes of that line that did not fit
  let start = from;
  const take = (bytes: Buffer, lineFeeds: number): Line => {
    const end = start + dropped + bytes.length + lineFeeds;
    const line = { bytes: dropped ? bytes.subarray(0, CUT_LINE_BYTES) : bytes, start, end, cut: dropped > 0 };
    start = end;
    dropped = 0;
    return line;
  };

  for (let count = fill(buffer, held); count > 0; count = fill(buffer, held)) {
    const filled = buffer.subarray(0, held + count);
    let next = 0;
    for (let feed = filled.indexOf(LINE_FEED, held); feed !== -1; feed = filled.indexOf(LINE_FEED, next)) {
      yield take(filled.subarray(next, feed), 1);
      next = feed + 1;
    }
    held = filled.length - next;
    if (next > 0) {
      buffer.copyWithin(0, next, filled.length);
    } else if (held === MAX_LINE_BYTES) {
      dropped += held - CUT_LINE_BYTES;
      held = CUT_LINE_BYTES;
    } else if (held === buffer.length) {
      buffer = Buffer.concat([buffer], Math.min(buffer.length * 4, MAX_LINE_BYTES));
    }
  }
  if (held > 0) yield take(buffer.subarray(0, held), 0);
}
