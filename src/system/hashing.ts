import { createHash } from 'node:crypto';
import * as fs from 'node:fs';
import type { Job } from '../core/job';
import { MIB } from '../core/sizes';
import { openFile } from './files';

/** A byte range of a regular file, a chunk at a time. Each chunk is the caller's to keep. */
export async function* readChunks(file: string, job: Job, from = 0, to = Infinity): AsyncGenerator<Buffer> {
  const { fd, stats } = openFile(file);
  try {
    const end = Math.min(to, stats.size);
    for (let position = from; position < end;) {
      await job.pause();
      const chunk = Buffer.allocUnsafe(Math.min(MIB, end - position));
      const count = fs.readSync(fd, chunk, 0, chunk.length, position);
      if (count === 0) return;
      position += count;
      yield chunk.subarray(0, count);
    }
  } finally {
    fs.closeSync(fd);
  }
}

export async function hashFile(file: string, job: Job, from = 0, to = Infinity): Promise<string> {
  const hash = createHash('sha256');
  for await (const chunk of readChunks(file, job, from, to)) hash.update(chunk);
  return hash.digest('hex');
}
