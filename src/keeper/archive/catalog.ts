import * as fs from 'node:fs';
import { t } from '@vscode/l10n';
import * as z from 'zod';
import { errorSentence, newerFormat } from '../../core/errors';
import { compareText, totalBytes, type Session } from '../../core/items';
import { percentDecoded } from '../../core/text';
import { childPath, entriesOf, parseJson, stampOf, statOf } from '../../system/files';
import { readFirstEntry } from '../../system/tar';
import { FORMAT_VERSION, isNewerFormat } from '../records/record-file';
import { time, type StoreRecords } from '../records/store-records';

// The archive of a store is a folder of `.tar.gz` files that describe themselves. See docs/formats.md.

export const LABEL_ENTRY = 'session-keeper.json';
export const folderEntry = (id: string): string => `sessions/${id}`;
export const companionEntry = (id: string): string => `resume/${id}.json`;

const labelSchema = z.object({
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
  contentStamp: z.string(),
  /** `null` if the archive holds no resume file. */
  companionStamp: z.string().nullable(),
});
export type Label = z.infer<typeof labelSchema>;

export interface ArchiveFile {
  path: string;
  bytes: number;
  /** `null` if the file is damaged or from a newer release. `problem` says which. */
  label: Label | null;
  problem: string | null;
  isNewer: boolean;
  /** False if it is cut short, or has been written to since we verified it. */
  isAsWritten: boolean;
}

/** One unbroken history of a session: its latest copy, plus the earlier parts that were cut from its log. */
export interface Copy extends ArchiveFile {
  id: string;
  /** Rises when an id is reused, or a log no longer continues the copy. */
  generation: number;
  earlier: ArchiveFile[];
  /** Parts saved by a run that was killed before it replaced the copy. The copy still holds their content. */
  uncommitted: ArchiveFile[];
}

const FILE_NAME = /^([^@]+)@(\d+)(?:\.earlier-(\d+)-(\d+))?\.tar\.gz$/;

export const archiveFolder = (records: StoreRecords): string => records.pathOf('archive');
export const copyPath = (records: StoreRecords, id: string, generation: number): string =>
  childPath(archiveFolder(records), `${encodeURIComponent(id)}@${generation}.tar.gz`);
/** The name includes the copy's archive time, which shows whether that copy has since been replaced. */
export const nextPartPath = (copy: Copy, label: Label): string =>
  copy.path.replace(
    /\.tar\.gz$/,
    `.earlier-${String(copy.earlier.length + 1).padStart(5, '0')}-${Date.parse(label.archivedAt)}.tar.gz`,
  );

export const filesOf = (copy: Copy): ArchiveFile[] => [...copy.earlier, ...copy.uncommitted, copy];

export const sizeOfCopy = (copy: Copy): number => totalBytes(filesOf(copy));

export const isCurrent = (copy: Copy, { contentStamp }: Session): boolean =>
  copy.isAsWritten && copy.label?.contentStamp === contentStamp;

/** We set an archive's modification time to this date, so that any later write can be detected. */
export const fileDateOf = ({ updatedAt, archivedAt }: Label): number =>
  Math.max(0, Math.min(updatedAt ?? Infinity, Date.parse(archivedAt)));

const known = new Map<string, { stamp: string; file: ArchiveFile }>();

export function readArchiveFile(path: string): ArchiveFile | undefined {
  const stats = statOf(path);
  if (!stats?.isFile()) return undefined;
  const cached = known.get(path);
  if (cached?.stamp === stampOf(stats)) return cached.file;

  const file: ArchiveFile = { path, bytes: stats.size, label: null, problem: null, isNewer: false, isAsWritten: false };
  try {
    const { name, text, endsProperly } = readFirstEntry(path);
    const data = name === LABEL_ENTRY ? parseJson(text) : undefined;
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
  known.set(path, { stamp: stampOf(stats), file });
  return file;
}

/** The copies of each session, or of those in `only`, the latest first. */
export function readCatalog(records: StoreRecords, only?: ReadonlySet<string>): Map<string, Copy[]> {
  const folder = archiveFolder(records);
  const copies = new Map<string, Copy>();
  const parts: { of: string; cutFrom: number; file: ArchiveFile }[] = [];
  const wanted = entriesOf(folder).flatMap(({ name }) => {
    const [, encodedId, generation, , cutFrom] = FILE_NAME.exec(name) ?? [];
    if (encodedId === undefined) return [];
    const id = percentDecoded(encodedId);
    return only && !only.has(id) ? [] : [{ name, id, encodedId, generation, cutFrom }];
  });
  for (const { name, id, encodedId, generation, cutFrom } of wanted.sort((a, b) => compareText(a.name, b.name))) {
    const file = readArchiveFile(childPath(folder, name));
    if (!file) continue;
    const key = `${encodedId}@${Number(generation)}`;
    if (cutFrom !== undefined) parts.push({ of: key, cutFrom: Number(cutFrom), file });
    else copies.set(key, { ...file, id, generation: Number(generation), earlier: [], uncommitted: [] });
  }
  for (const { of, cutFrom, file } of parts) {
    const copy = copies.get(of);
    (cutFrom === Date.parse(copy?.label?.archivedAt ?? '') ? copy?.uncommitted : copy?.earlier)?.push(file);
  }

  const catalog = new Map<string, Copy[]>();
  for (const copy of [...copies.values()].sort((a, b) => b.generation - a.generation)) {
    catalog.set(copy.id, [...(catalog.get(copy.id) ?? []), copy]);
  }
  return catalog;
}

export const readCopies = (records: StoreRecords, id: string): Copy[] | undefined =>
  readCatalog(records, new Set([id])).get(id);

/** Removes what a kill left half-written. The caller holds the store's lock. */
export function tidyArchive(records: StoreRecords): void {
  for (const { name } of entriesOf(archiveFolder(records))) {
    if (name.startsWith('.') && name.endsWith('.tmp'))
      fs.rmSync(childPath(archiveFolder(records), name), { force: true });
  }
}
