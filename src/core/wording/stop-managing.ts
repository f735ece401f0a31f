import { t } from '@vscode/l10n';
import type { Report } from '../job';
import { formatSize } from '../sizes';
import { sentences } from '../text';
import { formatCount, itemCount, sessionCount } from './words';

export interface Leaving {
  trash: { count: number; bytes: number; batches: string[] };
  /** Why the trash cannot be emptied, so that leaving will be refused. */
  obstacle: string | null;
  indexBytes: number;
  pins: string[];
  /** Sessions that the agent will delete once our pins are gone, and how many of them are archived. */
  atRisk: { count: number; copied: number };
  keepsEverything: boolean;
  /** The file of the owner's own retention settings, which we do not change back. */
  ownSettings: string | null;
  archive: { count: number; bytes: number; folder: string };
  /** Sessions that only the archive has. */
  restorable: string[];
}

/** `done` is what was restored. */
export interface Left extends Report {
  pinned: string[];
  purged: number;
}

export const isWhole = ({ failed, skipped, cancelled }: Report): boolean =>
  !cancelled && failed.length + skipped.length === 0;

export function describeLeaving(leaving: Leaving, owner: string): string[] {
  const { trash, obstacle, indexBytes, pins, atRisk, keepsEverything, ownSettings, archive, restorable } = leaving;
  return [
    obstacle !== null && obstacle,
    t`No session in the store is removed.`,
    trash.count > 0 && t`The trash is deleted for good: ${itemCount(trash.count)} (${formatSize(trash.bytes)}).`,
    pins.length > 0 && t`Your pins (${formatCount(pins.length)}) are removed.`,
    atRisk.count > 0 &&
      t`${owner} will then delete ${sessionCount(atRisk.count)} at its next start. The archive will have a copy of ${formatCount(atRisk.copied)} of them.`,
    keepsEverything && t`Keep Everything ends, after one last copy.`,
    t`Its part of the search index (about ${formatSize(indexBytes)}) and the journal are deleted, and auto-prune stops.`,
    ownSettings !== null && t`${ownSettings} is not changed, so ${owner} may go on deleting under those settings.`,
    archive.count > 0 && t`The archive (${formatSize(archive.bytes)}) stays in ${archive.folder}.`,
    restorable.length === 1 && t`1 session exists only in the archive. You can restore it first.`,
    restorable.length > 1 &&
      t`${sessionCount(restorable.length)} exist only in the archive. You can restore them first.`,
  ].filter((line) => line !== false);
}

export const describeLeft = (left: Left, owner: string): string =>
  sentences(
    isWhole(left) ? t`Session Keeper no longer manages this store.` : t`The store is still managed.`,
    left.purged > 0 && t`Deleted ${itemCount(left.purged)} from the trash.`,
    left.done.length > 0 && t`Restored ${sessionCount(left.done.length)}.`,
    left.pinned.length > 0 &&
      t`Left a pin on ${sessionCount(left.pinned.length)} that ${owner} would otherwise delete.`,
  );
