import * as path from 'node:path';
import { t } from '@vscode/l10n';
import { totalBytes } from '../../core/items';
import type { Job } from '../../core/job';
import { formatSize, MIB } from '../../core/sizes';
import { childPath, entriesOf } from '../../system/files';
import { MeasurementCache } from '../../system/measure';
import { DATABASE_PARTS } from '../../system/sqlite/database-file';
import type { CompactionPreview } from '../abilities';
import { KEEPER_FOLDER, trashCategory } from '../files/folder-trash';
import { uncountedIn, usageOf } from '../files/usage';
import type { Category, CategoryKind, Note, Scan } from '../store';

export type Usage = Pick<Scan, 'bytes' | 'categories' | 'unmeasured'>;
export type Size = Pick<CompactionPreview, 'bytes' | 'slackBytes'>;

/** Splits a database's size into categories. What is neither content nor unused counts as indexes. */
export function shareOut(
  file: string,
  { bytes, slackBytes }: Size,
  sessionBytes: number,
  others: readonly Omit<Category, 'listed' | 'places'>[] = [],
): Category[] {
  let left = bytes;
  return [
    { id: 'unused', bytes: slackBytes, label: t`Unused space`, why: t`Compacting gives it back to the disk.` },
    { id: 'sessions', bytes: sessionBytes, label: t`Sessions`, why: t`Pruned by your limits.` },
    ...others,
    {
      id: 'indexes',
      bytes: Infinity,
      label: t`Indexes and the rest`,
      why: t`They shrink when you prune and then compact the store.`,
    },
  ].flatMap((category) => {
    const share = Math.min(category.bytes, left);
    left -= share;
    return share > 0
      ? { ...category, bytes: share, places: [{ path: file, bytes: share }], listed: category.id === 'sessions' }
      : [];
  });
}

/** Each thing in such a folder is a backup. Hermes makes `backups` and `state-snapshots`. */
const BACKUP_FOLDER = /^(backups?|(state-)?snapshots)$/i;

/** As `state.db.bak`, `state.db.malformed-backup-20260815` and `state (1).db` are named after `state.db`. */
function isCopyOf(database: string, name: string): boolean {
  const { name: stem, ext } = path.parse(database);
  // The live database's own files, and the locks and notes that its owner names after it.
  if ([...DATABASE_PARTS, '-shm'].some((suffix) => name === database + suffix) || /\.(lock|json)$/.test(name))
    return false;
  return new RegExp(`(^|[ ._-])${stem}([ ._-].*)?(\\${ext}|\\.bak|\\.sql)`, 'i').test(name);
}

/** The copies in a folder that the owner or the user has left of this database. No link is followed. */
function backupsIn(folder: string, database?: string): string[] {
  try {
    return entriesOf(folder).flatMap((entry) => {
      const place = childPath(folder, entry.name);
      if (entry.isSymbolicLink()) return [];
      if (database === undefined) return place;
      if (entry.isDirectory() && BACKUP_FOLDER.test(entry.name)) return backupsIn(place);
      return isCopyOf(database, entry.name) ? place : [];
    });
  } catch {
    // Measuring it names the cause.
    return [folder];
  }
}

/**
 * Adds the backups beside a database to what the store has `known` of. With `rest`, it adds all else in that folder too.
 * It uses `stat` alone, so it is safe while the database is open.
 */
export async function usageAround(
  file: string,
  known: Category[],
  job: Job,
  rest?: { folder: string; why: string },
): Promise<Usage> {
  const root = rest?.folder ?? path.dirname(file);
  const backups = backupsIn(path.dirname(file), path.basename(file));
  const counted = [
    ...DATABASE_PARTS.map((suffix) => file + suffix),
    ...known.flatMap(({ places }) => places.map((place) => place.path)),
  ];
  const others = [...backups, ...(rest ? uncountedIn(root, [...counted, ...backups]) : [])];
  const kindOf = (name: string): CategoryKind => {
    const why = t`Never removed by Session Keeper: one may be your only good copy. Delete those that you no longer need.`;
    if (!rest || backups.includes(path.join(root, name)))
      return { id: 'backups', label: t`Backups`, why, itemised: true };
    return name === KEEPER_FOLDER ? trashCategory([]) : { id: 'other', label: t`Other files`, why: rest.why };
  };
  const around = await usageOf(root, { sessions: [], others, kindOf }, new MeasurementCache(), job);
  const categories = [...known.filter(({ bytes }) => bytes > 0), ...around.categories];
  return { ...around, bytes: totalBytes(categories), categories };
}

export const compactionNotes = ({ bytes, slackBytes }: Size): Note[] =>
  slackBytes > Math.max(8 * MIB, bytes / 4)
    ? [{ text: t`Can be compacted`, detail: t`At least ${formatSize(slackBytes)} is unused.`, remedy: 'compact' }]
    : [];
