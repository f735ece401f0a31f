import { changeEach, mergeReports, type Job, type Report } from '../../core/job';
import { measure } from '../../system/measure';
import { moveInto, removeTrashFolder, type FolderTrash } from '../folder-trash';
import type { Moment, ShieldedReport } from '../abilities';
import type { Trash, TrashEntry } from '../store';
import { whileIdle } from './guard';
import { isSessionName } from './layout';
import { placeOf, sessionHolding } from './leftover-places';
import { itemPath } from './removal';
import { bringBack } from './returning';
import type { Scanner } from './scanner';

export class VtcodeTrash implements Trash {
  constructor(
    private readonly root: string,
    private readonly files: FolderTrash,
    private readonly scanner: Scanner,
  ) {}

  dismantle(): void {
    removeTrashFolder(this.root);
  }

  get unreadable(): Trash['unreadable'] {
    return this.files.unreadable;
  }

  list(): TrashEntry[] {
    // A cloned repository can bring a trash of its own making.
    return this.files.list().filter(({ id, kind }) => (kind === 'session' ? isSessionName(id) : placeOf(id)));
  }

  pathOf(entry: TrashEntry): string {
    return this.files.pathOf(entry);
  }

  async sizeOf(entry: TrashEntry, job: Job): Promise<number | null> {
    const { bytes, error } = await measure(this.pathOf(entry), job);
    return error ? null : bytes;
  }

  async restore(entries: readonly TrashEntry[], pinReason: string, moment: Moment): Promise<ShieldedReport> {
    const sessions = entries
      .filter(({ kind }) => kind === 'session')
      .map((entry) => ({ id: entry.id, path: this.pathOf(entry) }));
    const report = await bringBack(this.root, this.scanner, sessions, pinReason, moment);
    // After the sessions, since a file may belong inside one.
    const files = await changeEach(
      entries.filter(({ kind }) => kind !== 'session'),
      moment.job,
      (entry) => this.restoreFile(entry),
    );
    this.files.tidy(entries.map(({ batch }) => batch));
    return { ...report, ...mergeReports(report, files) };
  }

  async purge(entries: readonly TrashEntry[], job: Job): Promise<Report> {
    const report = await changeEach(entries, job, (entry) => this.files.destroy(this.pathOf(entry)));
    this.files.tidy(entries.map(({ batch }) => batch));
    return report;
  }

  private async restoreFile(entry: TrashEntry): Promise<void> {
    const move = (): void => moveInto(this.root, this.pathOf(entry), itemPath(this.root, entry));
    const holder = sessionHolding(entry.id);
    if (holder === undefined) move();
    else await whileIdle(this.root, holder, move);
  }
}
