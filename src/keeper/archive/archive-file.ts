import * as fs from 'node:fs';
import { t } from '@vscode/l10n';
import * as z from 'zod';
import { errorSentence, newerFormat, unlessDiskFails } from '../../core/errors';
import { percentDecoded } from '../../core/text';
import { childPath, entriesOf, parseJson, stampOf, statOf } from '../../system/files';
import { readFirstEntry } from '../../system/tar';
import { openToAppend } from '../../system/writing';
import type { TableKind } from '../records/catalog';
import { FORMAT_VERSION, isNewerFormat } from '../records/record-file';
import { time, withMaskedTitle, type StoreRecords } from '../records/store-records';

// The archive of a store is a folder of `.tar.gz` files that describe themselves. See docs/formats.md.

export const LABEL_ENTRY = 'session-keeper.json';
export const folderEntry = (id: string): string => `sessions/${id}`;
export const resumeFileEntry = (id: string): string => `resume/${id}.json`;

export const labelSchema = z.object({
  version: z.literal(FORMAT_VERSION),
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
  /** The file holds the log from this byte on. */
  logFrom: z.number().optional(),
  /** For a large log, what shows whether it has only grown since. */
  logSign: z.object({ ends: z.string(), modifiedAt: z.number() }).optional(),
  contentStamp: z.string(),
  /** `null` if the archive holds no resume file. */
  companionStamp: z.string().nullable(),
  /** The session had no folder, so the resume file is all of it. */
  isResumeOnly: z.boolean().optional(),
  isFork: z.boolean().optional(),
  /** These three are for stores that span projects, where an id does not tell them. */
  project: z.string().optional(),
  parentId: z.string().optional(),
  needs: z.array(z.string()).optional(),
});
export type Label = z.infer<typeof labelSchema>;

export interface ArchiveFile {
  path: string;
  bytes: number;
  /** Differs after any write to the file. */
  stamp: string;
  /** `null` if the file is from a newer release, or was damaged before we first read it. */
  label: Label | null;
  problem: string | null;
  isNewer: boolean;
  /** False if it is cut short, or has been written to since we verified it. */
  isAsWritten: boolean;
  /** When it was last read in full and found sound. */
  verifiedAt: number | null;
}

const FILE_NAME = /^([^@]+)@(\d+)(?:\.(earlier|later)-(\d+)-(\d+))?\.tar\.gz$/;

export interface FileName {
  name: string;
  id: string;
  generation: number;
  /** Absent for a copy's main file. `of` is the time in the label of the main file that the part was made for. */
  part?: { kind: string; place: number; of: number };
}

export function parseFileName(name: string): FileName | undefined {
  const [, encodedId, generation, kind, place, of] = FILE_NAME.exec(name) ?? [];
  if (encodedId === undefined) return undefined;
  const part = kind === undefined ? undefined : { kind, place: Number(place), of: Number(of) };
  return { name, id: percentDecoded(encodedId), generation: Number(generation), part };
}

export const archiveFolder = (records: StoreRecords): string => records.pathOf('archive');
export const copyPath = (records: StoreRecords, id: string, generation: number): string =>
  childPath(archiveFolder(records), `${encodeURIComponent(id)}@${generation}.tar.gz`);

/** The numbers are padded, so that a shell lists the parts in order. */
export const partPath = (main: ArchiveFile, kind: 'earlier' | 'later', place: number): string =>
  main.path.replace(
    /\.tar\.gz$/,
    `.${kind}-${String(place).padStart(kind === 'earlier' ? 5 : 13, '0')}-${Date.parse(main.label?.archivedAt ?? '')}.tar.gz`,
  );

/** From the names alone. An id comes once for each of its files. */
export const archivedIds = (records: StoreRecords): string[] =>
  entriesOf(archiveFolder(records)).flatMap(({ name }) => parseFileName(name)?.id ?? []);

/** We set an archive's modification time to this date, so that any later write can be detected. */
export const fileDateOf = ({ updatedAt, archivedAt }: Label): number =>
  Math.max(0, Math.min(updatedAt ?? Infinity, Date.parse(archivedAt)));

export const setFileDate = (path: string, label: Label): void =>
  fs.utimesSync(path, fileDateOf(label) / 1000, fileDateOf(label) / 1000);

/** An empty file beside a damaged one. The damaged file is left as it is, so that a backup does not take it for newer. */
export const damageNoteOf = (path: string): string => `${path}.damaged`;

export const noteDamage = (path: string): void =>
  unlessDiskFails(() => fs.closeSync(openToAppend(damageNoteOf(path)).fd));

export function removeArchiveFile(path: string): void {
  fs.rmSync(path, { force: true });
  fs.rmSync(damageNoteOf(path), { force: true });
}

/** What we have read of each file, by its name. A row counts only while the file's stamp is the same. */
export const ARCHIVE_FILES: TableKind<Omit<ArchiveFile, 'path'>> = {
  name: 'archive files',
  schema: z.compile(
    z.object({
      bytes: z.number(),
      stamp: z.string(),
      label: labelSchema,
      problem: z.null(),
      isNewer: z.literal(false),
      isAsWritten: z.boolean(),
      verifiedAt: z.number().nullable(),
    }),
  ),
  // A file with a problem keeps only the inode of its stamp, so that the next process reads it again.
  toSave: ({ label, problem, stamp, ...file }) =>
    label
      ? { ...file, label: withMaskedTitle(label), problem: null, stamp: problem ? stamp.replace(/:.*/, ':') : stamp }
      : undefined,
};

export const changeStampOf = (stats: fs.Stats): string => `${stampOf(stats)}:${Math.floor(stats.ctimeMs)}`;

export function readArchiveFile(records: StoreRecords, name: string): ArchiveFile | undefined {
  const [path, knownFiles] = [childPath(archiveFolder(records), name), records.catalog.table(ARCHIVE_FILES)];
  const stats = statOf(path);
  if (!stats?.isFile()) return undefined;
  const [known, stamp] = [knownFiles.get(name), changeStampOf(stats)];
  if (known?.stamp === stamp) return { ...known, path };

  const unread = { label: null, problem: null, isNewer: false, isAsWritten: false, verifiedAt: null };
  const file: Omit<ArchiveFile, 'path'> = { bytes: stats.size, stamp, ...unread };
  try {
    const { name: entry, text, endsProperly } = readFirstEntry(path);
    const data = entry === LABEL_ENTRY ? parseJson(text) : undefined;
    file.isNewer = isNewerFormat(data);
    file.label = labelSchema.safeParse(data).data ?? null;
    if (!file.label)
      file.problem = file.isNewer
        ? newerFormat(path).message
        : t`This archive does not say which session it holds: ${path}`;
    else if (!endsProperly) file.problem = t`This archive is incomplete: ${path}`;
    else file.isAsWritten = Math.abs(stats.mtimeMs - fileDateOf(file.label)) <= 2000;
  } catch (error) {
    file.problem = t`It cannot be read (${errorSentence(error)}): ${path}`;
  }
  // Every file was read back in full when it was written.
  if (file.isAsWritten && file.label) file.verifiedAt = Date.parse(file.label.archivedAt);
  // If damage has reached the label, the one that we read before still tells what the file held.
  if (!file.isNewer && known?.stamp.startsWith(`${stats.ino}:`)) file.label ??= known.label;
  knownFiles.set(name, file);
  return { ...file, path };
}

/** Removes what a kill left half-written. The caller holds the store's lock. */
export function tidyArchive(records: StoreRecords): void {
  for (const { name } of entriesOf(archiveFolder(records))) {
    if (name.startsWith('.') && name.endsWith('.tmp'))
      fs.rmSync(childPath(archiveFolder(records), name), { force: true });
  }
}
