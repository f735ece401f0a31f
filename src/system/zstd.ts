import { t } from '@vscode/l10n';
import { Decompress } from 'fzstd';
import { errorSentence, KeeperError } from '../core/errors';
import { KIB } from '../core/sizes';

/** A few packed bytes can stand for megabytes, so little is unpacked at a time. */
const STEP_BYTES = KIB;

/** Yields all that comes before any damage, and then throws. */
export function* unzstd(packed: Uint8Array): Generator<Buffer> {
  const ready: Buffer[] = [];
  const stream = new Decompress((block) => ready.push(Buffer.from(block)));
  for (let at = 0; at < packed.length; at += STEP_BYTES) {
    try {
      stream.push(packed.subarray(at, at + STEP_BYTES), at + STEP_BYTES >= packed.length);
    } catch (error) {
      yield* ready;
      throw new KeeperError('damaged', t`Its zstd data cannot be unpacked: ${errorSentence(error)}`);
    }
    yield* ready.splice(0);
  }
}
