import { buffer } from 'node:stream/consumers';
import { t } from '@vscode/l10n';
import { errorCode, newerFormat } from '../../core/errors';
import { MAX_RESUME_BYTES, type Archiving, type LogSource } from '../../stores/abilities';
import { sliceChunks } from '../../system/chunks';
import { statOf } from '../../system/files';
import type { Context } from '../records/context';
import { unsupported } from '../records/features';
import type { Copy } from './copy';
import { contentsOf, readManifest, type Manifest } from './copy-file';
import { noteDamage } from './inventory';
import { archiveFolder, CUT_FRONT_ENTRY, folderEntry, logEntry, resumeFileEntry, type Contents } from './label';
import { contentsOfTar } from './version-1';

/** Who reads a copy. `records` are those of the store whose archive holds it. */
export type Reading = Pick<Context, 'store' | 'records' | 'job'>;

export function archivingOf({ store }: Pick<Context, 'store'>): Archiving {
  if (!store.archiving) throw unsupported(store, t`archived`);
  return store.archiving;
}

export function manifestOf({ records }: Pick<Reading, 'records'>, { file }: Copy): Manifest {
  try {
    return readManifest(archiveFolder(records), file);
  } catch (error) {
    if (errorCode(error) === 'damaged-archive') noteDamage(records, file);
    throw error;
  }
}

/** Damage is noted, so that the copy no longer counts. With `isLenient`, reading goes on past what is lost. */
export function openCopy(
  reading: Reading,
  copy: Copy,
  { isLenient = false, manifest }: { isLenient?: boolean; manifest?: Manifest } = {},
): Contents {
  const { records, job } = reading;
  if (copy.isNewer) throw newerFormat(copy.path);
  if (copy.tar) return contentsOfTar(copy, copy.tar, logEntry(archivingOf(reading), copy.id), job, isLenient);
  return contentsOf(archiveFolder(records), manifest ?? manifestOf(reading, copy), job, (file, error) => {
    noteDamage(records, file);
    // A part can be missing only because a newer copy has replaced this one just now.
    if (!isLenient || !statOf(copy.path)) throw error;
  });
}

export async function resumeFileInCopy(reading: Reading, copy: Copy): Promise<Buffer | undefined> {
  if (copy.label?.companionStamp === null) return undefined;
  const bytes = await buffer(sliceChunks(openCopy(reading, copy).read(resumeFileEntry(copy.id)), 0, MAX_RESUME_BYTES));
  return bytes.length > 0 ? bytes : undefined;
}

export function sourceOfCopy(reading: Reading, copy: Copy): LogSource {
  const { id, label } = copy;
  const [folder, frontBytes] = [`${folderEntry(id)}/`, label?.cutFront?.bytes ?? 0];
  if (copy.isNewer) throw newerFormat(copy.path);
  let opened: Contents | undefined;
  const contents = (): Contents => (opened ??= openCopy(reading, copy, { isLenient: true }));
  return {
    logBytes: frontBytes + (label?.logBytes ?? 0),
    firstTurn: firstTurnOf(copy),
    startedAt: label?.startedAt ?? null,
    updatedAt: label?.updatedAt ?? null,
    resumeFile: () => resumeFileInCopy(reading, copy),
    // Version 1 saved no such prompts, and listing its files would read all of it.
    promptOf: copy.tar && (() => undefined),
    others: {
      id,
      job: reading.job,
      isEmpty: copy.tar !== undefined && label?.bytes === label?.logBytes,
      bytes: Math.max(0, (label?.bytes ?? 0) - (label?.logBytes ?? 0)),
      names: async () =>
        (await contents().names()).flatMap((name) => (name.startsWith(folder) ? name.slice(folder.length) : [])),
      read: (name) => contents().read(folder + name),
    },
    async *log(from) {
      if (from < frontBytes) yield* contents().read(CUT_FRONT_ENTRY, from);
      yield* contents().read(logEntry(archivingOf(reading), id), Math.max(0, from - frontBytes));
    },
  };
}

export const firstTurnOf = ({ label }: Copy): number => (label?.cutFront ?? label)?.firstTurn ?? 1;

/** The earlier copies that hold turns which the agent has since cut from the front of this log, the earliest first. */
export function copiesBefore(
  { firstTurn, startedAt }: Pick<LogSource, 'firstTurn' | 'startedAt'>,
  copies: readonly Copy[],
): Copy[] {
  const before: Copy[] = [];
  for (const copy of copies) {
    const isSameLog = copy.label?.startedAt === startedAt && !copy.label.isResumeOnly && !copy.isNewer;
    if (isSameLog && firstTurnOf(copy) < (before[0] ? firstTurnOf(before[0]) : firstTurn)) before.unshift(copy);
  }
  return before;
}
