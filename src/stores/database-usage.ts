import * as path from 'node:path';
import { t } from '@vscode/l10n';
import { errorSentence } from '../core/errors';
import { totalBytes } from '../core/items';
import type { Job } from '../core/job';
import { formatSize, MIB } from '../core/sizes';
import { childPath, entriesOf } from '../system/files';
import { measure } from '../system/measure';
import type { Category, Note } from './store';

interface Size {
  bytes: number;
  slackBytes: number;
}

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

/** With `stat` alone, so it is safe while the database is open. */
export async function measurePlaces(
  paths: readonly string[],
  job: Job,
): Promise<{ places: Category['places']; unmeasured: string | null }> {
  const places: Category['places'] = [];
  let unmeasured: string | null = null;
  for (const each of paths) {
    const { bytes, error } = await measure(each, job);
    if (bytes > 0) places.push({ path: each, bytes });
    if (error) unmeasured ??= errorSentence(error);
  }
  return { places, unmeasured };
}

/** Each thing in such a folder is a backup. Hermes makes `backups` and `state-snapshots`. */
const BACKUP_FOLDER = /^(backups?|(state-)?snapshots)$/i;

/** As `state.db.bak`, `state.db.malformed-backup-20260815` and `state (1).db` are named after `state.db`. */
function isCopyOf(database: string, name: string): boolean {
  const { name: stem, ext } = path.parse(database);
  // The live database's own files, and the locks and notes that its owner names after it.
  if (['', '-wal', '-shm', '-journal'].some((suffix) => name === database + suffix) || /\.(lock|json)$/.test(name))
    return false;
  return new RegExp(`(^|[ ._-])${stem}([ ._-].*)?(\\${ext}|\\.bak|\\.sql)`, 'i').test(name);
}

/** The copies that the owner or the user has left beside a database. None is opened, and no link is followed. */
export async function backupsOf(file: string, job: Job): Promise<{ category: Category; unmeasured: string | null }> {
  let unlisted: string | null = null;
  const entriesIn = (folder: string) => {
    try {
      return entriesOf(folder).filter((entry) => !entry.isSymbolicLink());
    } catch (error) {
      unlisted ??= errorSentence(error);
      return [];
    }
  };
  const { dir, base } = path.parse(file);
  const found = entriesIn(dir).flatMap((entry) => {
    const place = childPath(dir, entry.name);
    if (entry.isDirectory() && BACKUP_FOLDER.test(entry.name))
      return entriesIn(place).map(({ name }) => childPath(place, name));
    return isCopyOf(base, entry.name) ? place : [];
  });
  const { places, unmeasured } = await measurePlaces(found, job);
  const why = t`Never removed by Session Keeper: one may be your only good copy. Delete those that you no longer need.`;
  return {
    category: {
      id: 'backups',
      label: t`Backups`,
      why,
      bytes: totalBytes(places),
      places,
      listed: false,
      itemised: true,
    },
    unmeasured: unmeasured ?? unlisted,
  };
}

export const compactionNotes = ({ bytes, slackBytes }: Size): Note[] =>
  slackBytes > Math.max(8 * MIB, bytes / 4)
    ? [{ text: t`Can be compacted`, detail: t`At least ${formatSize(slackBytes)} is unused.`, remedy: 'compact' }]
    : [];
