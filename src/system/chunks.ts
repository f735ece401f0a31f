import { createHash } from 'node:crypto';
import * as fs from 'node:fs';
import type { Job } from '../core/job';
import { KIB } from '../core/sizes';
import { openFile } from './files';

export type Chunks = AsyncIterable<Buffer>;

const CHUNK_BYTES = 256 * KIB;

/** A byte range of an open file. Each chunk is the caller's to keep. */
export async function* readOpenFile(fd: number, job: Job, from: number, to: number): AsyncGenerator<Buffer> {
  for (let position = from; position < to;) {
    await job.pause();
    const chunk = Buffer.allocUnsafe(Math.min(CHUNK_BYTES, to - position));
    const count = fs.readSync(fd, chunk, 0, chunk.length, position);
    if (count === 0) return;
    position += count;
    yield chunk.subarray(0, count);
  }
}

export async function* readChunks(file: string, job: Job, from = 0): AsyncGenerator<Buffer> {
  const { fd, stats } = openFile(file);
  try {
    yield* readOpenFile(fd, job, from, stats.size);
  } finally {
    fs.closeSync(fd);
  }
}

/** A byte range of a stream that cannot seek. */
export async function* sliceChunks(chunks: Chunks, from: number, to = Infinity): AsyncGenerator<Buffer> {
  let position = 0;
  for await (const chunk of chunks) {
    if (position + chunk.length > from)
      yield chunk.subarray(Math.max(0, from - position), Math.min(chunk.length, to - position));
    position += chunk.length;
    if (position >= to) return;
  }
}

export async function hashChunks(chunks: Chunks): Promise<string> {
  const hash = createHash('sha256');
  for await (const chunk of chunks) hash.update(chunk);
  return hash.digest('hex');
}

export const hashFile = (file: string, job: Job): Promise<string> => hashChunks(readChunks(file, job));

// eslint-disable-next-line @typescript-eslint/require-await
export async function* chunksOf(...buffers: Buffer[]): AsyncGenerator<Buffer> {
  yield* buffers;
}
