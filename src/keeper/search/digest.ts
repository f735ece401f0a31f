import { createHash } from 'node:crypto';
import { throwIfCancelled } from '../../core/errors';
import type { LogSource } from '../../stores/abilities';
import { sliceChunks } from '../../system/chunks';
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

/** Of the log and its subagents' logs, or of as much of them as an `earlier` digest had. Nothing if one cannot be read. */
export async function digestOf(source: LogSource, earlier?: Digest): Promise<Digest | undefined> {
  try {
    const { logBytes } = earlier ?? source;
    const others = earlier?.others ?? ((await source.others?.names()) ?? []).filter((name) => name.endsWith('.jsonl'));
    const hash = createHash('sha1');
    for await (const chunk of sliceChunks(source.log(0), 0, logBytes)) hash.update(chunk);
    for (const name of others) for await (const chunk of source.others?.read(name) ?? []) hash.update(chunk);
    return { logBytes, others, hash: hash.digest('base64url') };
  } catch (error) {
    throwIfCancelled(error);
    return undefined;
  }
}
