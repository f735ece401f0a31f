import { createHash } from 'node:crypto';
import * as fs from 'node:fs';
import * as z from 'zod';
import { KIB } from '../../core/sizes';
import { openFile } from '../../system/files';
import { unpacker } from '../../system/zstd';

const STEP_BYTES = 256 * KIB;
/** More than the longest mention, so that none is lost between two reads. */
const OVERLAP_BYTES = 4 * KIB;

/** How far a log has been searched. `ending` tells whether it is still the same log, and has only grown. */
export const bookmarkSchema = z.object({ end: z.number(), ending: z.string() });
export type Bookmark = z.infer<typeof bookmarkSchema>;

export interface MentionSearch {
  /** Global. Its first group is what is found. */
  pattern: RegExp;
  found: Set<string>;
  /** No more than this much of the log's end is searched. */
  maxBytes: number;
}

/** Searches what a log has gained since the bookmark, and returns the next one. It yields after each step. */
export function* searchLog(
  file: string,
  bookmark: Bookmark | undefined,
  { pattern, found, maxBytes }: MentionSearch,
): Generator<void, Bookmark> {
  const { fd, stats } = openFile(file);
  const read = (from: number, to: number): Buffer => {
    const bytes = Buffer.allocUnsafe(to - from);
    return bytes.subarray(0, fs.readSync(fd, bytes, 0, bytes.length, from));
  };
  const bookmarkAt = (end: number): Bookmark => {
    const hash = createHash('sha1').update(read(Math.max(0, end - OVERLAP_BYTES), end));
    return { end, ending: `${stats.ino}:${hash.digest('base64url')}` };
  };
  try {
    const [next, isPacked] = [bookmarkAt(stats.size), file.endsWith('.zst')];
    const searched = bookmark && bookmarkAt(bookmark.end).ending === bookmark.ending ? bookmark.end : 0;
    // A compressed log can be read only from its beginning.
    if (searched === stats.size || (isPacked && stats.size > maxBytes)) return next;
    const unpack = isPacked ? unpacker() : (chunk: Buffer) => [chunk];
    let text = '';
    const from = isPacked ? 0 : Math.max(0, searched - OVERLAP_BYTES, next.end - maxBytes);
    for (let at = from; at < next.end; at += STEP_BYTES) {
      for (const chunk of unpack(read(at, Math.min(at + STEP_BYTES, next.end)))) {
        text = text.slice(-OVERLAP_BYTES) + chunk.toString('latin1');
        // A match is a slice that would keep the whole text in memory.
        for (const [, word = ''] of text.matchAll(pattern))
          if (!found.has(word)) found.add(Buffer.from(word, 'latin1').toString('latin1'));
      }
      yield;
    }
    return next;
  } finally {
    fs.closeSync(fd);
  }
}
