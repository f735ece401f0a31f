import { createHash } from 'node:crypto';
import { text as textOf } from 'node:stream/consumers';
import type { Job } from '../../core/job';
import { hashChunks, readChunks, sliceChunks } from '../../system/chunks';
import { statOf } from '../../system/files';

// An exported file ends with a hash of its text. That tells a later export whether anyone has written in it since.

const sealOf = (hash: string): string => `<!-- session-keeper:export 1 ${hash} -->\n`;
const SEAL_BYTES = sealOf('0'.repeat(64)).length;

export async function* sealed(text: AsyncIterable<string>): AsyncGenerator<string> {
  const hash = createHash('sha256');
  for await (const part of text) {
    hash.update(part);
    yield part;
  }
  yield sealOf(hash.digest('hex'));
}

export async function isSealIntact(file: string, job: Job): Promise<boolean> {
  const stats = statOf(file);
  if (!stats?.isFile() || stats.size < SEAL_BYTES) return false;
  const sealAt = stats.size - SEAL_BYTES;
  const hash = await hashChunks(sliceChunks(readChunks(file, job), 0, sealAt));
  return (await textOf(readChunks(file, job, sealAt))) === sealOf(hash);
}
