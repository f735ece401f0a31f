import { CHECKPOINTS, isCheckpoints, isSession } from '../../core/items';
import { changeEach, mergeReports } from '../../core/job';
import type { Moment, ShieldedReport } from '../abilities';
import { FolderTrash, moveInto, removeIfEmpty } from '../files/folder-trash';
import type { Trash, TrashEntry } from '../store';
import { whileIdle } from './guard';
import { isSessionName } from './layout';
import { leftoverPlaceOf, sessionHolding } from './leftover-places';
import { itemPath } from './remove-folders';
import { bringBack } from './returning';

export class VtcodeTrash extends FolderTrash implements Trash {
  constructor(root: string) {
    super(root, ({ id, kind }) =>
      kind === 'session' ? isSessionName(id) : id === CHECKPOINTS || !!leftoverPlaceOf(id),
    );
  }

  async restore(entries: readonly TrashEntry[], pinReason: string, moment: Moment): Promise<ShieldedReport> {
    const sessions = entries.filter(isSession).map((entry) => ({ id: entry.id, folder: this.pathOf(entry) }));
    const report = await bringBack(this.root, sessions, pinReason, moment);
    // After the sessions, since a file may belong inside one.
    const others = entries.filter((entry) => !isSession(entry));
    const files = await changeEach(others, moment.job, async (entry) => {
      // VT Code may have made an empty folder since.
      if (isCheckpoints(entry)) removeIfEmpty(itemPath(this.root, entry));
      const move = (): void => moveInto(this.root, this.pathOf(entry), itemPath(this.root, entry));
      const holder = sessionHolding(entry.id);
      if (holder === undefined) move();
      else await whileIdle(this.root, holder, move);
    });
    this.tidy(entries.map(({ batch }) => batch));
    return { ...report, ...mergeReports(report, files) };
  }
}
