import { changeEach, type Job, type Report } from '../../core/job';
import { measure } from '../../system/measure';
import type { FolderTrash } from '../folder-trash';
import type { Moment, ShieldedReport, Trash, TrashEntry } from '../store';
import { readFolder, type Folder } from './folder';
import { lockGuard, whileIdle } from './guard';
import { isSessionName, sessionPath } from './layout';
import { placeOf, sessionHolding } from './leftover-places';
import { placeMarker } from './markers';
import { judgeAsOwner } from './owner-retention';
import { itemPath } from './removal';
import { exposedIn, type Scanner } from './scanner';

export class VtcodeTrash implements Trash {
  constructor(
    private readonly root: string,
    private readonly files: FolderTrash,
    private readonly scanner: Scanner,
  ) {}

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
    const endangered = await this.endangeredOnReturn(entries, moment);
    const report = await changeEach(entries, moment.job, (entry) => {
      if (entry.kind === 'leftover') return this.restoreFile(entry);
      const release = lockGuard(this.root, entry.id, 'exclusive');
      try {
        // Pinned before it is back, so that there is no moment at which VT Code could take it.
        this.files.restore(entry, sessionPath(this.root, entry.id), () => {
          if (endangered.has(entry.id)) placeMarker(this.pathOf(entry), { by: 'user', reason: pinReason });
        });
      } finally {
        release?.();
      }
    });
    this.files.tidy(entries.map(({ batch }) => batch));
    return { ...report, pinned: report.done.filter((id) => endangered.has(id)) };
  }

  async purge(entries: readonly TrashEntry[], job: Job): Promise<Report> {
    const report = await changeEach(entries, job, (entry) => this.files.destroy(this.pathOf(entry)));
    this.files.tidy(entries.map(({ batch }) => batch));
    return report;
  }

  private async restoreFile(entry: TrashEntry): Promise<void> {
    const move = (): void => this.files.restore(entry, itemPath(this.root, entry));
    const holder = sessionHolding(entry.id);
    if (holder === undefined) move();
    else await whileIdle(this.root, holder, move);
  }

  private async endangeredOnReturn(entries: readonly TrashEntry[], { job, now }: Moment): Promise<Set<string>> {
    const { folders, locked } = await this.scanner.list(job);
    const present = new Set(folders.map(({ id }) => id));
    const returning: Folder[] = [];
    for (const entry of entries) {
      await job.pause();
      const folder =
        entry.kind !== 'session' || present.has(entry.id) ? null : await readFolder(this.pathOf(entry), entry.id, job);
      if (folder) returning.push(folder);
    }
    const { doomed } = judgeAsOwner(exposedIn({ folders: [...folders, ...returning], locked }), now);
    return new Set(returning.filter(({ id, holdsWork }) => holdsWork && doomed.has(id)).map(({ id }) => id));
  }
}
