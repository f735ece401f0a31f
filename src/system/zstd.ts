import { t } from '@vscode/l10n';
import { Decompress } from 'fzstd';
import { errorSentence, KeeperError } from '../core/errors';
import { KIB } from '../core/sizes';

/** A few packed bytes can stand for megabytes, so little is unpacked at a time. */
const STEP_BYTES = KIB;

/**
 * Takes a stream chunk by chunk, and an empty chunk at its end. It yields all that comes before any damage, and then throws.
 */
export function unpacker(): (packed: Uint8Array) => Generator<Buffer> {
  const ready: Buffer[] = [];
  const stream = new Decompress((block) => ready.push(Buffer.from(block)));
  return function* (packed) {
    for (let at = 0; at === 0 || at < packed.length; at += STEP_BYTES) {
      try {
        stream.push(packed.subarray(at, at + STEP_BYTES), packed.length === 0);
      } catch (error) {
        yield* ready;
        throw new KeeperError('damaged', t`Its zstd data cannot be unpacked: ${errorSentence(error)}`);
      }
      yield* ready.splice(0);
    }
  };
}

export function* unzstd(packed: Uint8Array): Generator<Buffer> {
  const unpack = unpacker();
  if (packed.length > 0) yield* unpack(packed);
  yield* unpack(Buffer.alloc(0));
}

export async function* unzstdChunks(chunks: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
  const unpack = unpacker();
  for await (const chunk of chunks) if (chunk.length > 0) yield* unpack(chunk);
  yield* unpack(Buffer.alloc(0));
}
