import { t } from '@vscode/l10n';
import { groupBy, totalBytes, type Session } from '../../core/items';
import { MINUTE } from '../../core/times';
import { entriesOf, stampOf, statOf } from '../../system/files';
import type { StoreRecords } from '../records/store-records';
import {
  ARCHIVE_FILES,
  archiveFolder,
  copyPath,
  damageNoteOf,
  parseFileName,
  readArchiveFile,
  type ArchiveFile,
  type FileName,
} from './archive-file';

/** One unbroken history of a session. Its label is that of its newest piece. */
export interface Copy extends Pick<ArchiveFile, 'path' | 'bytes' | 'label' | 'problem' | 'isNewer' | 'isAsWritten'> {
  id: string;
  /** A new one begins when an id is reused, or a log no longer continues the copy. */
  generation: number;
  /** The main file, then those that add to its log. Each has the session's other files as they were at its time. */
  pieces: ArchiveFile[];
  /** What the agent cut from the front of the log. */
  earlier: ArchiveFile[];
  /** Left by a run that was killed. The other files hold their content too. */
  spent: ArchiveFile[];
}

/** The copies of each session, the latest first. */
export type CopiesById = ReadonlyMap<string, readonly Copy[]>;

export const filesOf = (copy: Copy): ArchiveFile[] => [...copy.earlier, ...copy.spent, ...copy.pieces.toReversed()];
export const sizeOfCopy = (copy: Copy): number => totalBytes(filesOf(copy));
export const newestPathOf = ({ pieces, path }: Copy): string => pieces.at(-1)?.path ?? path;
export const logLengthOf = ({ label }: ArchiveFile): number => (label?.logBytes ?? 0) - (label?.logFrom ?? 0);

export const problemOf = ({ problem, earlier }: Copy): string | null =>
  problem ?? earlier.find((part) => part.problem)?.problem ?? null;
export const isDamaged = (copy: Copy): boolean => !copy.isNewer && problemOf(copy) !== null;

export const isCurrent = (copy: Copy, { contentStamp }: Session): boolean =>
  copy.isAsWritten && copy.label?.contentStamp === contentStamp;

/**
 * Without a generation, picks the sound copy with the most history. A reused id's earlier session does not compete,
 * and a resume file alone does so only if there is no sound log.
 */
export function pickCopy(copies: readonly Copy[] = [], generation?: number): Copy | undefined {
  if (generation !== undefined) return copies.find((copy) => copy.generation === generation);
  const hasLog = copies.some(({ label, problem }) => !label?.isResumeOnly && problem === null);
  const rivals = copies.filter(({ label }) => !hasLog || !label?.isResumeOnly);
  const [latest] = rivals;
  const logLength = ({ earlier, pieces }: Copy): number =>
    [...earlier, ...pieces].reduce((sum, file) => sum + logLengthOf(file), 0);
  const sound = rivals.filter(
    ({ problem, label }) => problem === null && label?.startedAt === latest?.label?.startedAt,
  );
  // A bundle's label has `needs`. It may lack a count of turns, and its history may lie outside its log.
  const isBundle = sound.some(({ label }) => label?.needs);
  const [fullest] = sound.sort((a, b) =>
    isBundle
      ? (b.label?.updatedAt ?? 0) - (a.label?.updatedAt ?? 0)
      : (b.label?.turns ?? 0) - (a.label?.turns ?? 0) || logLength(b) - logLength(a),
  );
  return fullest ?? latest;
}

type Found = FileName & { file: ArchiveFile };

/** Puts together the files of one id and generation. */
function copyFrom(records: StoreRecords, found: Found[]): Copy {
  const { id, generation } = found[0] as Found;
  const main = found.find(({ part }) => !part)?.file;
  const mainTime = main?.label ? Date.parse(main.label.archivedAt) : undefined;
  const [pieces, earlier, spent]: [ArchiveFile[], ArchiveFile[], ArchiveFile[]] = [main ? [main] : [], [], []];
  const path = main?.path ?? copyPath(records, id, generation);
  const incomplete = (): string => t`A file of this copy is missing: ${path}`;
  let gap = main ? null : incomplete();
  for (const { part, file } of found.sort((a, b) => (a.part?.place ?? 0) - (b.part?.place ?? 0))) {
    const end = pieces.at(-1)?.label?.logBytes ?? part?.place;
    // An earlier part counts once the main file that it was cut from has been replaced.
    if (part?.kind === 'earlier') (part.of === mainTime ? spent : earlier).push(file);
    else if (part && (part.of !== (mainTime ?? part.of) || part.place < (end ?? 0))) spent.push(file);
    else if (part) {
      if (part.place !== end) gap ??= incomplete();
      pieces.push(file);
    }
  }
  return {
    id,
    generation,
    path,
    pieces,
    earlier,
    spent,
    bytes: totalBytes(pieces),
    label: [...earlier, ...pieces].findLast(({ label }) => label)?.label ?? null,
    problem: pieces.find(({ problem }) => problem)?.problem ?? gap,
    isNewer: pieces.some(({ isNewer }) => isNewer),
    isAsWritten: gap === null && pieces.every(({ isAsWritten }) => isAsWritten),
  };
}

const timeOf = ({ label, isNewer }: Copy): number =>
  isNewer ? Number.MAX_SAFE_INTEGER : label ? Date.parse(label.archivedAt) : 0;

interface LastListing {
  copies: CopiesById;
  trustedUntil: number;
}

/** Lists the folder now, for all sessions or for those in `only`. A deletion uses this, and never a cached listing. */
export function listCopies(records: StoreRecords, only?: ReadonlySet<string>): CopiesById {
  const folder = archiveFolder(records);
  const [stats, now] = [statOf(folder), Date.now()];
  const names = new Set(entriesOf(folder).map(({ name }) => name));
  const found = [...names].flatMap((name): Found | [] => {
    const parsed = parseFileName(name);
    const file = parsed && (only?.has(parsed.id) ?? true) ? readArchiveFile(records, name) : undefined;
    if (!parsed || !file) return [];
    if (!names.has(damageNoteOf(name))) return { ...parsed, file };
    const problem = file.problem ?? t`This archive is damaged: ${file.path}`;
    return { ...parsed, file: { ...file, isAsWritten: false, problem } };
  });
  const all = Array.from(groupBy(found, ({ id, generation }) => `${id}@${generation}`).values(), (files) =>
    copyFrom(records, files),
  );
  const copies = groupBy(
    all.sort((a, b) => timeOf(b) - timeOf(a) || b.generation - a.generation),
    ({ id }) => id,
  );
  if (only) return copies;
  if (stats) records.catalog.table(ARCHIVE_FILES).keepOnly((name) => names.has(name));
  // A folder that has only just changed could change again without getting a new time.
  const isQuiet = now - (stats?.mtimeMs ?? now) > 2000;
  records.catalog.remember<LastListing>('copies', stampOf(stats), { copies, trustedUntil: isQuiet ? now + MINUTE : 0 });
  return copies;
}

/** Like `listCopies`, but reuses the last listing while the folder has not changed, for up to a minute. */
export function copiesOf(records: StoreRecords, only?: ReadonlySet<string>): CopiesById {
  const last = records.catalog.recall<LastListing>('copies', stampOf(statOf(archiveFolder(records))));
  if (!last || Date.now() > last.trustedUntil) return listCopies(records, only);
  return only
    ? new Map([...only].flatMap((id) => (last.copies.has(id) ? [[id, last.copies.get(id) ?? []]] : [])))
    : last.copies;
}

/** Makes the next `copiesOf` look at every file, and so notice one that was changed in place. */
export const distrustListing = (records: StoreRecords): void => records.catalog.remember('copies', '', undefined);

export const readCopies = (records: StoreRecords, id: string): readonly Copy[] | undefined =>
  copiesOf(records, new Set([id])).get(id);
