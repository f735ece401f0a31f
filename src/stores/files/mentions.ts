import { createHash } from 'node:crypto';
import * as fs from 'node:fs';
import { unlessItFails } from '../../core/errors';
import { KIB } from '../../core/sizes';
import { openFile, statOf } from '../../system/files';
import { readLines } from '../../system/lines';
import { unpacker } from '../../system/zstd';

// Reads logs as plain text, where parsing their lines would be slow or needless.

const STEP_BYTES = 64 * KIB;
/** More than the longest mention, so that none is lost between two reads. */
export const OVERLAP_BYTES = 4 * KIB;

/** A file's bytes from a position on, and then an empty chunk. */
function* chunksIn(file: string, position: number): Generator<Buffer> {
  const { fd } = openFile(file);
  try {
    for (let count = 1; count > 0; position += count) {
      const buffer = Buffer.allocUnsafe(STEP_BYTES);
      count = fs.readSync(fd, buffer, 0, STEP_BYTES, position);
      yield buffer.subarray(0, count);
    }
  } finally {
    fs.closeSync(fd);
  }
}

export const isPacked = (log: string): boolean => log.endsWith('.zst');

/** A log's text. A compressed one can be read only from its beginning. */
export function* textOfLog(file: string, from = 0): Generator<Buffer> {
  const unpack = isPacked(file) ? unpacker() : (chunk: Buffer) => [chunk];
  for (const chunk of chunksIn(file, isPacked(file) ? 0 : from)) yield* unpack(chunk);
}

/** Stands for what a log has just before this position, and so tells whether it is still the same log. */
export function endingAt(file: string, end: number): string {
  const from = Math.max(0, end - OVERLAP_BYTES);
  const [chunk = Buffer.alloc(0)] = chunksIn(file, from);
  return `${statOf(file)?.ino ?? ''}:${createHash('sha1')
    .update(chunk.subarray(0, end - from))
    .digest('base64url')}`;
}

/** What the first group of a global pattern finds in a log, step by step. */
export function* searchLog(file: string, pattern: RegExp, from = 0): Generator<string[]> {
  let text = '';
  for (const chunk of textOfLog(file, from)) {
    text = text.slice(-OVERLAP_BYTES) + chunk.toString('latin1');
    const words = new Set(Array.from(text.matchAll(pattern), ([, word = '']) => word));
    // A match is a slice that would keep the whole text in memory.
    yield Array.from(words, (word) => Buffer.from(word, 'latin1').toString('latin1'));
  }
}

/** The pattern's first group in the first line that it matches, within the beginning of a file that can be read. */
export const firstMatchIn = (file: string, pattern: RegExp, maxBytes: number): string | undefined =>
  unlessItFails(() => {
    for (const { bytes } of readLines(file, 0, maxBytes)) {
      const match = pattern.exec(bytes.toString());
      if (match) return match[1];
    }
    return undefined;
  });
