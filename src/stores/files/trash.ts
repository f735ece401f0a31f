import * as path from 'node:path';
import { changeEach } from '../../core/job';
import { refusal } from '../../core/wording/refusals';
import { statOf } from '../../system/files';
import type { Moment, ShieldedReport } from '../abilities';
import type { Trash, TrashEntry } from '../store';
import { peekNote } from './bundle';
import { FolderTrash, moveInto } from './folder-trash';
import { databaseOf } from './moving';
import type { Parts } from './parts';
import { keepReturnsOf } from './returns';

/** A session lies in the trash as a bundle. */
export class BundleTrash extends FolderTrash implements Trash {
  constructor(private readonly parts: Parts) {
    super(parts.root, ({ id, kind }) => (kind === 'session' ? parts.accepts(id) : parts.layout.isLeftoverPlace(id)));
  }

  kinOf(entry: TrashEntry): { needs: string[]; parentId?: string } | undefined {
    return entry.kind === 'session' ? peekNote(this.pathOf(entry)) : undefined;
  }

  /** A pinned session never reaches the trash, so none comes back pinned. */
  async restore(entries: readonly TrashEntry[], _pinReason: string, { job }: Moment): Promise<ShieldedReport> {
    const { root, parts } = this;
    parts.scanner.relistNextTime();
    const returned = new Map<string, string>();
    const report = await changeEach(entries, job, async (entry) => {
      if (entry.kind === 'session') return parts.bringBack(entry.id, this.pathOf(entry)).then(() => true);
      const database = databaseOf(entry.id);
      if (database !== undefined && returned.get(database) !== entry.batch && statOf(path.join(root, database)))
        throw refusal('exists');
      moveInto(root, this.pathOf(entry), path.join(root, entry.id));
      return returned.set(entry.id, entry.batch);
    });
    parts.scanner.relistNextTime();
    this.tidy(entries.map(({ batch }) => batch));
    return { ...report, pinned: [] };
  }

  override dismantle(): void {
    keepReturnsOf(this.root, () => false);
    super.dismantle();
  }
}
