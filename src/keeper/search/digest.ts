import { createHash } from 'node:crypto';
import { throwIfCancelled } from '../../core/errors';
import type { LogSource } from '../../stores/abilities';
import { hashChunks, sliceChunks } from '../../system/chunks';
import { sourceOfCopy } from '../archive/contents';
import { pickCopy, readCopies } from '../archive/copies';
import type { Context } from '../records/context';
import type { Digest } from './database';
import { logInStore, type Searchable } from './documents';

// Hashing a log is many times quicker than reading its turns, and tells one that has only grown from one that was edited.

/** Nothing for a session in a database, since any of its rows may have changed. */
export function growingLogOf(context: Context, { id, generation }: Searchable): LogSource | undefined {
  if (context.store.needsCompacting) return undefined;
  if (generation === null) return logInStore(context, id);
  const copy = pickCopy(readCopies(context.records, id), generation);
  return copy && sourceOfCopy(context, copy);
}

/**
 * Of the log, its subagents' logs and its long outputs, and whether they have only grown since an `earlier` digest.
 * Nothing if one cannot be read.
 */
export async function digestOf(
  source: LogSource,
  earlier?: Digest,
): Promise<{ digest: Digest; hasOnlyGrown: boolean } | undefined> {
  try {
    const { logBytes } = source;
    const hash = createHash('sha1');
    const hashUpTo = async (from: number, to: number): Promise<string> => {
      for await (const chunk of sliceChunks(source.log(from), 0, to - from)) hash.update(chunk);
      return hash.copy().digest('base64url');
    };
    const knownBytes = Math.min(earlier?.logBytes ?? 0, logBytes);
    const start = await hashUpTo(0, knownBytes);
    const digest: Digest = { logBytes, log: await hashUpTo(knownBytes, logBytes), others: {} };
    for (const name of (await source.others?.names()) ?? [])
      if (source.others && /\.(jsonl|txt)$/.test(name))
        digest.others[name] = await hashChunks(source.others.read(name));
    const hasOnlyGrown =
      start === earlier?.log && Object.entries(earlier.others).every(([name, was]) => digest.others[name] === was);
    return { digest, hasOnlyGrown };
  } catch (error) {
    throwIfCancelled(error);
    return undefined;
  }
}
