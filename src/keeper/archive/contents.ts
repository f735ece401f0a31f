import { buffer } from 'node:stream/consumers';
import { t } from '@vscode/l10n';
import { errorCode, errorSentence, KeeperError, newerFormat } from '../../core/errors';
import type { Job } from '../../core/job';
import { MIB } from '../../core/sizes';
import type { Archiving, LogSource } from '../../stores/abilities';
import { hashChunks, sliceChunks } from '../../system/chunks';
import { readTar } from '../../system/tar';
import { companionEntry, folderEntry, type Copy } from './catalog';

export const MAX_COMPANION_BYTES = 128 * MIB;

/** Passes on system errors and our own. Any other comes from gzip or tar, and means that the archive is damaged. */
export const asDamage = (error: unknown, path: string): unknown =>
  error instanceof KeeperError || /^E[A-Z]+$/.test(errorCode(error))
    ? error
    : new KeeperError('damaged-archive', t`The archive is damaged (${errorSentence(error)}): ${path}`);

export const logEntry = ({ logName }: Archiving, id: string): string => `${folderEntry(id)}/${logName}`;

/** The content of one file in an archive, or nothing if it has none of that name. */
export async function* entryChunks(path: string, name: string, job: Job): AsyncGenerator<Buffer> {
  try {
    for await (const entry of readTar(path, job)) {
      if (entry.name !== name || entry.type !== 'file') continue;
      yield* entry.body;
      return;
    }
  } catch (error) {
    throw asDamage(error, path);
  }
}

/** Each entry's SHA-256, or its type if it is no file. Reads the whole archive, so it also proves that it opens. */
export async function hashEntries(path: string, job: Job): Promise<Map<string, string>> {
  const hashes = new Map<string, string>();
  try {
    for await (const { name, type, body } of readTar(path, job))
      hashes.set(name, type === 'file' ? await hashChunks(body) : type);
  } catch (error) {
    throw asDamage(error, path);
  }
  return hashes;
}

export async function readCompanion({ id, path, label }: Copy, job: Job): Promise<Buffer | undefined> {
  if (label?.companionStamp === null) return undefined;
  const bytes = await buffer(sliceChunks(entryChunks(path, companionEntry(id), job), 0, MAX_COMPANION_BYTES));
  return bytes.length > 0 ? bytes : undefined;
}

/** The earlier parts and the copy's own log, read as one log. */
export function sourceOfCopy(archiving: Archiving, copy: Copy, job: Job): LogSource {
  if (copy.isNewer) throw newerFormat(copy.path);
  const files = [...copy.earlier, copy];
  return {
    logBytes: files.reduce((sum, { label }) => sum + (label?.logBytes ?? 0), 0),
    firstTurn: files[0]?.label?.firstTurn ?? 1,
    startedAt: copy.label?.startedAt ?? null,
    updatedAt: copy.label?.updatedAt ?? null,
    companion: () => readCompanion(copy, job),
    async *log(from) {
      let skip = from;
      const name = logEntry(archiving, copy.id);
      for (const { path, label } of copy.earlier) {
        const length = label?.logBytes ?? 0;
        if (skip < length) yield* sliceChunks(padded(entryChunks(path, name, job), length), skip);
        skip = Math.max(0, skip - length);
      }
      yield* sliceChunks(entryChunks(copy.path, name, job), skip);
    },
  };
}

/** Pads a damaged part to its length with one unreadable line, so that later parts keep their offsets. */
async function* padded(chunks: AsyncIterable<Buffer>, length: number): AsyncGenerator<Buffer> {
  let missing = length;
  try {
    for await (const chunk of sliceChunks(chunks, 0, length)) {
      missing -= chunk.length;
      yield chunk;
    }
  } catch (error) {
    if (errorCode(error) !== 'damaged-archive') throw error;
  }
  for (; missing > 1; missing -= Math.min(missing - 1, MIB)) yield Buffer.alloc(Math.min(missing - 1, MIB), '?');
  if (missing === 1) yield Buffer.from('\n');
}
