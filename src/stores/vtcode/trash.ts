import { CHECKPOINTS, isCheckpoints } from '../../core/items';
import { changeEach, mergeReports } from '../../core/job';
import type { Moment, ShieldedReport } from '../abilities';
import { moveInto, removeIfEmpty, ShelvedTrash } from '../files/folder-trash';
import type { Trash, TrashEntry } from '../store';
import { whileIdle } from './guard';
import { isSessionName } from './layout';
import { leftoverPlaceOf, sessionHolding } from './leftover-places';
import { itemPath } from './remove-folders';
import { bringBack } from './returning';

export class VtcodeTrash extends ShelvedTrash implements Trash {
  list(): TrashEntry[] {
    // A cloned repository can contain a forged trash.
    return this.files
      .list()
      .filter(({ id, kind }) => (kind === 'session' ? isSessionName(id) : (leftoverPlaceOf(id) ?? id === CHECKPOINTS)));
  }

  pathOf(entry: TrashEntry): string {
    return this.files.pathOf(entry);
  }

  async restore(entries: readonly TrashEntry[], pinReason: string, moment: Moment): Promise<ShieldedReport> {
    const sessions = entries
      .filter(({ kind }) => kind === 'session')
      .map((entry) => ({ id: entry.id, path: this.pathOf(entry) }));
    const report = await bringBack(this.root, sessions, pinReason, moment);
    // After the sessions, since a file may belong inside one.
    const files = await changeEach(
      entries.filter(({ kind }) => kind !== 'session'),
      moment.job,
      (entry) => this.restoreFile(entry),
    );
    this.files.tidy(entries.map(({ batch }) => batch));
    return { ...report, ...mergeReports(report, files) };
  }

  private async restoreFile(entry: TrashEntry): Promise<void> {
    // VT Code may have made an empty folder since.
    if (isCheckpoints(entry)) removeIfEmpty(itemPath(this.root, entry));
    const move = (): void => moveInto(this.root, this.pathOf(entry), itemPath(this.root, entry));
    const holder = sessionHolding(entry.id);
    if (holder === undefined) move();
    else await whileIdle(this.root, holder, move);
  }
}
