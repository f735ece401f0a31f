import * as path from 'node:path';
import { t } from '@vscode/l10n';
import { Refusal } from '../../core/errors';
import { changeEach } from '../../core/job';
import { removeFile, removeTree } from '../../system/entries';
import { isRealFolder, statOf } from '../../system/files';
import type { Member, Moment, ShieldedReport } from '../abilities';
import { FolderTrash, moveInto } from '../files/folder-trash';
import { membersAt } from '../files/members';
import { isStrayFile } from '../files/strays';
import type { Trash, TrashEntry } from '../store';
import { assertRemovable, whileIdle, withoutActivity } from './guard';
import { isHistoryId, isSetAside, LOCK, REPOSITORY } from './histories';
import { SHADOW_ROOT } from './locator';

/** In the trash, a set-aside repository lies beside the histories, as `<id>+<name>`. */
export const shelved = (id: string): Pick<TrashEntry, 'kind' | 'id'> => ({ kind: 'session', id: id.replace('/', '+') });

/** Agent Zero makes an empty repository as soon as its panel is opened. That holds nothing which a restore could overwrite. */
function holdsNothing(history: string): boolean {
  const isSetUp = ({ name, type }: Member): boolean =>
    type === 'directory'
      ? !isSetAside(name)
      : /^(last_activity|repo\.git\/(HEAD|config|description|index|(hooks|info)\/[^/]+))$/.test(name) ||
        isStrayFile(name);
  if (!statOf(history)?.isDirectory()) return false;
  for (const member of membersAt(history, '')) if (!isSetUp(member)) return false;
  return true;
}

/** Beside the shadow root, where Agent Zero's own sweep does not look. */
export class HistoryTrash extends FolderTrash implements Trash {
  override list(): TrashEntry[] {
    return super.list().flatMap(({ batch, kind, id: name }): TrashEntry[] => {
      const [id, part] = [name.slice(0, 32), name.slice(33)];
      if (kind !== 'session' || !isHistoryId(id)) return [];
      if (name === id) return [{ batch, kind: 'history', id }];
      return name[32] === '+' && isSetAside(part) ? [{ batch, kind: 'leftover', id: `${id}/${part}` }] : [];
    });
  }

  override pathOf({ batch, id }: Pick<TrashEntry, 'batch' | 'id'>): string {
    return super.pathOf({ batch, ...shelved(id) });
  }

  async restore(entries: readonly TrashEntry[], _: string, { job }: Moment): Promise<ShieldedReport> {
    const historiesFirst = entries.toSorted((a, b) => a.id.length - b.id.length);
    const report = await changeEach(historiesFirst, job, async (entry) => {
      const source = this.pathOf(entry);
      if (entry.kind === 'leftover' && !isRealFolder(this.root, [SHADOW_ROOT, entry.id.slice(0, 32)]))
        throw new Refusal('missing', t`Its history is not in the store. Restore that first.`);
      const [target, lock] = [path.join(this.root, SHADOW_ROOT, entry.id), path.join(source, LOCK)];
      const move = (): void =>
        moveInto(this.root, source, target, () => {
          // A lock that comes back from the trash is stale, and would block every snapshot.
          if (entry.kind === 'history' && isRealFolder(source, [REPOSITORY]))
            withoutActivity(lock, () => removeFile(lock));
        });
      if (entry.kind === 'history' && holdsNothing(target))
        await whileIdle(path.dirname(target), entry.id, () => {
          assertRemovable(target);
          removeTree(target);
        });
      if (entry.kind === 'history') move();
      else withoutActivity(target, move);
    });
    this.tidy(entries.map(({ batch }) => batch));
    return { ...report, pinned: [] };
  }
}
