import type { Dirent } from 'node:fs';
import * as path from 'node:path';
import { t } from '@vscode/l10n';
import { errorSentence } from '../../core/errors';
import { totalBytes } from '../../core/items';
import type { Job } from '../../core/job';
import { formatSize, MIB } from '../../core/sizes';
import { childPath, entriesOf } from '../../system/files';
import { measure } from '../../system/measure';
import { DATABASE_PARTS } from '../../system/sqlite/database-file';
import type { CompactionPreview } from '../abilities';
import { uncountedIn } from '../files/usage';
import type { Category, Note, Scan } from '../store';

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

export function categoryOf(id: string, label: string, why: string, places: Category['places']): Category {
  return { id, label, why, places, bytes: totalBytes(places), listed: false };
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

/** Measures what lies around a database. It uses `stat` alone, so it is safe while the database is open. */
export class Surroundings {
  private unmeasured: string | null = null;

  constructor(
    private readonly file: string,
    private readonly job: Job,
  ) {}

  async measure(paths: readonly string[]): Promise<Category['places']> {
    const places: Category['places'] = [];
    for (const each of paths) {
      const { bytes, error } = await measure(each, this.job);
      if (bytes > 0) places.push({ path: each, bytes });
      if (error) this.unmeasured ??= errorSentence(error);
    }
    return places;
  }

  /** Adds the backups to what the store has `known` of. With `rest`, it adds all else in that folder too. */
  async usage(known: Category[], rest?: { folder: string; why: string }): Promise<Usage> {
    const why = t`Never removed by Session Keeper: one may be your only good copy. Delete those that you no longer need.`;
    const backups = categoryOf('backups', t`Backups`, why, await this.measure(this.backups()));
    const all = [...known, { ...backups, itemised: true }];
    if (rest) {
      const counted = all.flatMap(({ places }) => places.map((place) => place.path));
      const others = uncountedIn(rest.folder, [...DATABASE_PARTS.map((suffix) => this.file + suffix), ...counted]);
      all.push(categoryOf('other', t`Other files`, rest.why, await this.measure(others)));
    }
    const categories = all.filter(({ bytes }) => bytes > 0);
    return { bytes: totalBytes(categories), categories, unmeasured: this.unmeasured };
  }

  /** The copies that the owner or the user has left beside the database. No link is followed. */
  private backups(): string[] {
    const { dir, base } = path.parse(this.file);
    return this.entriesIn(dir).flatMap((entry) => {
      const place = childPath(dir, entry.name);
      if (entry.isDirectory() && BACKUP_FOLDER.test(entry.name))
        return this.entriesIn(place).map(({ name }) => childPath(place, name));
      return isCopyOf(base, entry.name) ? place : [];
    });
  }

  private entriesIn(folder: string): Dirent[] {
    try {
      return entriesOf(folder).filter((entry) => !entry.isSymbolicLink());
    } catch (error) {
      this.unmeasured ??= errorSentence(error);
      return [];
    }
  }
}

export const compactionNotes = ({ bytes, slackBytes }: Size): Note[] =>
  slackBytes > Math.max(8 * MIB, bytes / 4)
    ? [{ text: t`Can be compacted`, detail: t`At least ${formatSize(slackBytes)} is unused.`, remedy: 'compact' }]
    : [];
