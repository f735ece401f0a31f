import * as fs from 'node:fs';
import * as path from 'node:path';
import { t } from '@vscode/l10n';
import * as z from 'zod';
import { errorCode, KeeperError, newerFormat, unlessItFails } from '../../core/errors';
import { MIB } from '../../core/sizes';
import { oneLine } from '../../core/text';
import { removeFile } from '../../system/entries';
import { decodeText, parseJson, PRIVATE_FOLDER, readBytes, stampOf, statOf } from '../../system/files';
import { keepOwnership, writeAtomically } from '../../system/writing';
import { missingDataFolder } from './missing-data-folder';

export const FORMAT_VERSION = 1;
const MAX_RECORD_BYTES = 256 * MIB;

const anyVersionSchema = z.object({ version: z.number() });
const versionSchema = z.object({ version: z.int().min(1) });

const changeStamp = (stats: fs.Stats): string => `${stampOf(stats)}:${stats.ctimeMs}`;

export const isNewerFormat = (data: unknown): boolean =>
  (anyVersionSchema.safeParse(data).data?.version ?? 0) > FORMAT_VERSION;

/** A level at a time, since Node's recursive `mkdir` reports some of the disk's errors as "no such file". */
export function makePrivateFolder(folder: string): void {
  // A disk can go in the middle of an operation. Any level may be the data folder that was on it.
  const missing = missingDataFolder(folder);
  if (missing) throw missing;
  if (fs.existsSync(folder)) return;
  if (path.dirname(folder) !== folder) makePrivateFolder(path.dirname(folder));
  try {
    fs.mkdirSync(folder, PRIVATE_FOLDER);
    keepOwnership(folder, path.dirname(folder));
  } catch (error) {
    if (errorCode(error) !== 'EEXIST') throw error;
  }
}

/** Missing is not empty. `cause` says what is missing, and how to get it back. */
export const missingRecords = (cause: string): KeeperError =>
  new KeeperError(
    'missing-records',
    t`${cause} Until then nothing is removed here. To go on without it, start afresh ("session-keeper relink --afresh").`,
  );

export interface RecordOptions {
  disposable?: boolean;
  /** Whether the file is known to have existed. Reading it throws then, if it is gone. */
  isExpected?: () => boolean;
}

/**
 * A versioned JSON file in the data folder. One from a newer release is never written over, nor is a damaged one,
 * unless it is `disposable`: a cache or a count, which then starts afresh.
 */
export class RecordFile<T extends object> {
  private cached: { stamp: string; value: T } | undefined;

  constructor(
    readonly path: string,
    private readonly schema: z.ZodType<T>,
    private readonly options: RecordOptions = {},
  ) {}

  read(): T | undefined {
    const stats = statOf(this.path);
    if (!stats && this.options.isExpected?.())
      throw missingRecords(t`The record of what you chose to keep is missing. Put back ${this.path}.`);
    if (!stats) return undefined;
    const stamp = changeStamp(stats);
    if (this.cached?.stamp === stamp) return this.cached.value;

    const data = parseJson(decodeText(readBytes(this.path, MAX_RECORD_BYTES)));
    const version = versionSchema.safeParse(data).data?.version;
    if (version !== undefined && version > FORMAT_VERSION) throw newerFormat(this.path);
    const parsed = version === undefined ? undefined : this.schema.safeParse(data);
    const value = parsed?.data;
    if (!value && this.options.disposable) return undefined;
    if (!value) {
      const field = parsed?.error?.issues[0]?.path.join('.') ?? 'version';
      const cause =
        data === undefined ? t`it cannot be read as JSON` : t`"${oneLine(field, 80)}" is missing or invalid`;
      throw new KeeperError('damaged-record', t`${this.path} is damaged: ${cause}. Repair it or move it away.`);
    }
    this.cached = { stamp, value };
    return value;
  }

  /** Like `read`, but returns `undefined` on any error. For records that we can do without. */
  peek(): T | undefined {
    return unlessItFails(() => this.read());
  }

  write(value: T): void {
    this.read();
    makePrivateFolder(path.dirname(this.path));
    writeAtomically(this.path, `${JSON.stringify({ version: FORMAT_VERSION, ...value })}\n`);
    this.cached = undefined;
  }

  delete(): void {
    removeFile(this.path);
  }
}
