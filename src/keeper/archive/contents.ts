import { buffer } from 'node:stream/consumers';
import { t } from '@vscode/l10n';
import { errorCode, errorSentence, KeeperError, newerFormat } from '../../core/errors';
import type { Job } from '../../core/job';
import { MIB } from '../../core/sizes';
import type { Archiving, LogSource } from '../../stores/abilities';
import { hashChunks, sliceChunks } from '../../system/chunks';
import { readTar } from '../../system/tar';
import { folderEntry, noteDamage, resumeFileEntry, type ArchiveFile } from './archive-file';
import { logLengthOf, newestPathOf, type Copy } from './copies';

export const MAX_SAVED_RESUME_BYTES = 128 * MIB;

/**
 * Passes on system errors and our own. Any other comes from gzip or tar, and means that the archive is damaged. That
 * is noted on disk, so that the copy no longer counts, whichever command found it.
 */
export function asDamage(error: unknown, path: string): unknown {
  if (error instanceof KeeperError || /^E[A-Z]+$/.test(errorCode(error))) return error;
  if (!path.endsWith('.tmp')) noteDamage(path);
  return new KeeperError('damaged-archive', t`The archive is damaged (${errorSentence(error)}): ${path}`);
}

export const unlessDamaged = <T>(reading: Promise<T>): Promise<T | undefined> =>
  reading.catch((error: unknown) => {
    if (errorCode(error) !== 'damaged-archive') throw error;
    return undefined;
  });

export const logEntry = ({ logName }: Archiving, id: string): string => `${folderEntry(id)}/${logName}`;

/** The content of one file in an archive. Unless told to stop after it, this reads on to gzip's checksum. */
export async function* entryChunks(path: string, name: string, job: Job, stopsAfter = false): AsyncGenerator<Buffer> {
  try {
    for await (const entry of readTar(path, job)) {
      if (entry.name !== name || entry.type !== 'file') continue;
      yield* entry.body;
      if (stopsAfter) return;
    }
  } catch (error) {
    throw asDamage(error, path);
  }
}

/** The log that these pieces of a copy hold between them. */
export async function* logOf(pieces: readonly ArchiveFile[], name: string, job: Job): AsyncGenerator<Buffer> {
  for (const { path } of pieces) yield* entryChunks(path, name, job);
}

/**
 * Each entry's SHA-256, or its type if it is no file. It reads the whole archive, and so proves that it opens, unless
 * it is to stop at the entry named `upTo`.
 */
export async function hashEntries(path: string, job: Job, upTo?: string): Promise<Map<string, string>> {
  const hashes = new Map<string, string>();
  try {
    for await (const { name, type, body } of readTar(path, job)) {
      if (name === upTo) break;
      hashes.set(name, type === 'file' ? await hashChunks(body) : type);
    }
  } catch (error) {
    throw asDamage(error, path);
  }
  return hashes;
}

/** The sizes of the files that come before the log, which is always last. */
export async function filesBeforeLog(archiving: Archiving, copy: Copy, job: Job): Promise<Map<string, number>> {
  const [path, sizes] = [newestPathOf(copy), new Map<string, number>()];
  try {
    for await (const { name, type, size } of readTar(path, job)) {
      if (name === logEntry(archiving, copy.id)) break;
      if (type === 'file' && name.startsWith(`${folderEntry(copy.id)}/`)) sizes.set(name, size);
    }
  } catch (error) {
    throw asDamage(error, path);
  }
  return sizes;
}

export async function resumeFileInCopy(copy: Copy, job: Job): Promise<Buffer | undefined> {
  if (copy.label?.companionStamp === null) return undefined;
  const chunks = entryChunks(newestPathOf(copy), resumeFileEntry(copy.id), job, Boolean(copy.label?.logSign));
  const bytes = await buffer(sliceChunks(chunks, 0, MAX_SAVED_RESUME_BYTES));
  return bytes.length > 0 ? bytes : undefined;
}

/** The earlier parts and the copy's own log, read as one log. */
export function sourceOfCopy(archiving: Archiving, copy: Copy, job: Job): LogSource {
  if (copy.isNewer) throw newerFormat(copy.path);
  const [files, folder] = [[...copy.earlier, ...copy.pieces], `${folderEntry(copy.id)}/`];
  return {
    logBytes: files.reduce((sum, file) => sum + logLengthOf(file), 0),
    firstTurn: files[0]?.label?.firstTurn ?? 1,
    startedAt: copy.label?.startedAt ?? null,
    updatedAt: copy.label?.updatedAt ?? null,
    resumeFile: () => resumeFileInCopy(copy, job),
    others: {
      id: copy.id,
      job,
      isEmpty: copy.label?.bytes === copy.label?.logBytes,
      names: async () =>
        [...(await filesBeforeLog(archiving, copy, job)).keys()].map((name) => name.slice(folder.length)),
      read: (name) => entryChunks(newestPathOf(copy), folder + name, job, true),
    },
    async *log(from) {
      let skip = from;
      for (const file of files) {
        const [chunks, length] = [entryChunks(file.path, logEntry(archiving, copy.id), job), logLengthOf(file)];
        if (file === files.at(-1)) yield* sliceChunks(chunks, skip);
        else if (skip < length) yield* sliceChunks(padded(chunks, length), skip);
        skip = Math.max(0, skip - length);
      }
    },
  };
}

/** Pads a damaged part to its length with one unreadable line, so that later parts keep their offsets. */
async function* padded(chunks: AsyncIterable<Buffer>, length: number): AsyncGenerator<Buffer> {
  let missing = length;
  try {
    for await (const chunk of chunks) {
      const wanted = chunk.subarray(0, missing);
      missing -= wanted.length;
      yield wanted;
    }
  } catch (error) {
    if (errorCode(error) !== 'damaged-archive') throw error;
  }
  for (; missing > 1; missing -= Math.min(missing - 1, MIB)) yield Buffer.alloc(Math.min(missing - 1, MIB), '?');
  if (missing === 1) yield Buffer.from('\n');
}
