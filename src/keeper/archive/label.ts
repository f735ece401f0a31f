import { t } from '@vscode/l10n';
import * as z from 'zod';
import { errorCode, errorSentence, KeeperError } from '../../core/errors';
import { MIB } from '../../core/sizes';
import type { Archiving } from '../../stores/abilities';
import type { Chunks } from '../../system/chunks';
import { StoreRecords, time } from '../records/store-records';

// What every copy says about itself, whatever its format. See docs/formats.md.

export const ARCHIVE_VERSION = 2;

export const archiveFolder = (records: StoreRecords): string => records.pathOf('archive');

/** A database's host may choose any text for an id, so one that is no name for a folder is escaped. */
export const folderEntry = (id: string): string =>
  `sessions/${/^\.{0,2}$|[/\\\0]/.test(id) ? `%${encodeURIComponent(id)}` : id}`;
export const logEntry = ({ logName }: Archiving, id: string): string => `${folderEntry(id)}/${logName}`;
export const resumeFileEntry = (id: string): string => `resume/${id}.json`;
/** What VT Code had cut from the front of a log, in a copy that began in version 1. */
export const CUT_FRONT_ENTRY = 'cut-front.jsonl';

export const labelSchema = z.object({
  id: z.string(),
  archivedAt: time,
  title: z.string(),
  state: z.string(),
  turns: z.number().nullable(),
  firstTurn: z.number(),
  startedAt: z.number().nullable(),
  updatedAt: z.number().nullable(),
  /** Before compression. */
  bytes: z.number().nullable(),
  logBytes: z.number(),
  contentStamp: z.string(),
  /** Of the resume file. `null` if the copy holds none. */
  companionStamp: z.string().nullable(),
  /** The session had no folder, so the resume file is all of it. */
  isResumeOnly: z.boolean().optional(),
  /** Its log was empty or gone, so an earlier copy is the better one to restore. */
  hasLostLog: z.boolean().optional(),
  isFork: z.boolean().optional(),
  /** These three are for stores in which an id does not tell them. */
  project: z.string().optional(),
  parentId: z.string().optional(),
  needs: z.array(z.string()).optional(),
  /** When the session was moved to `project`. */
  placedAt: z.number().optional(),
  /** The `archivedAt` of the copy that this one holds every byte of. */
  replaces: time.optional(),
  /** Why one of the session's files is not in it. */
  lacks: z.string().optional(),
  /** The start of a large log that was being written was taken from the last copy, and not read again. */
  isProvisional: z.boolean().optional(),
  cutFront: z.object({ bytes: z.number(), firstTurn: z.number(), cuts: z.number() }).optional(),
});
export type Label = z.infer<typeof labelSchema>;

/** One file or folder in a copy. */
export interface Entry {
  name: string;
  type: 'file' | 'directory' | 'other';
  size: number;
  mode: number;
  modifiedAt: number;
}

/** An open copy. Reading throws `damaged-archive` at the first byte that is not as it was written. */
export interface Contents {
  /** Each body must be used before the next entry is asked for. */
  entries(): AsyncIterable<Entry & { body: Chunks }> | Iterable<Entry & { body: Chunks }>;
  names(): Promise<string[]>;
  /** Yields nothing for a name that it lacks. */
  read(name: string, from?: number): Chunks;
}

export const damageAt = (file: string, cause: unknown): KeeperError =>
  new KeeperError('damaged-archive', t`The archive is damaged (${errorSentence(cause)}): ${file}`);

export const unlessDamaged = <T>(reading: Promise<T>): Promise<T | undefined> =>
  reading.catch((error: unknown) => {
    if (errorCode(error) !== 'damaged-archive') throw error;
    return undefined;
  });

/** Stands for lost bytes, as lines that no reader accepts, so that all after them keeps its place. */
export function* filler(length: number): Generator<Buffer> {
  for (let left = length; left > 0; left -= MIB)
    yield Buffer.alloc(Math.min(left, MIB), '?').fill('\n', Math.min(left, MIB) - 1);
}
