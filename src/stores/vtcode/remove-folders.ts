import * as path from 'node:path';
import { indexById, isCheckpoints, type Item } from '../../core/items';
import type { Report } from '../../core/job';
import { refusal } from '../../core/wording/refusals';
import { assertFileAsShown, type Dispose, FolderTrash } from '../files/folder-trash';
import type { Removal } from '../store';
import { checkpointSet, isAnyReallyLive, isRewinding } from './checkpoints';
import { isWrittenWithoutLock, whileIdle } from './guard';
import { possibleParents, sessionPath } from './layout';
import { leftoverPlaceOf, sessionHolding } from './leftover-places';
import { hasMarker } from './markers';
import { listFolders, readAgain } from './scanner';

export const itemPath = (root: string, { id, kind }: Pick<Item, 'id' | 'kind'>): string =>
  kind === 'session' ? sessionPath(root, id) : path.join(root, id);

/** Moves each item out while holding its session's locks, after a last look at it. */
export async function removeItems(
  root: string,
  ...[items, disposal, { job, learn }, secure]: Removal
): Promise<Report> {
  const known = indexById((await listFolders(root, { learn, changed: [] })).folders);
  const assertUnpinned = (id: string): void => {
    if ([id, ...possibleParents(id)].some((member) => hasMarker(sessionPath(root, member)))) throw refusal('pinned');
  };
  const whileUnprotected = (id: string, change: () => void | Promise<void>): Promise<void> =>
    whileIdle(root, id, () => {
      assertUnpinned(id);
      return change();
    });

  const assertAsShown = async (item: Item): Promise<void> => {
    const folder = await readAgain(root, item.id, known.get(item.id), job);
    if (folder?.fingerprint !== item.fingerprint) throw refusal('changed');
    if (!folder.readable) throw refusal('unreadable');
    if (isWrittenWithoutLock(folder, Date.now())) throw refusal('live');
  };
  const removeSession = async (item: Item, dispose: Dispose): Promise<void> => {
    await assertAsShown(item);
    if (secure) {
      await secure(item);
      // Check again: `secure` took time, and neither a pin nor VT Code 0.147 waits for the lock.
      assertUnpinned(item.id);
      await assertAsShown(item);
    }
    dispose(itemPath(root, item), item);
  };
  const removeFile = (item: Item, dispose: Dispose): void => {
    if (!leftoverPlaceOf(item.id)) throw refusal('changed');
    assertFileAsShown(root, item);
    dispose(itemPath(root, item), item);
  };
  const removeCheckpoints = async (item: Item, dispose: Dispose): Promise<void> => {
    if ((await checkpointSet(root, job))?.item.fingerprint !== item.fingerprint) throw refusal('changed');
    if (isAnyReallyLive(root, (await listFolders(root, { learn })).folders) || isRewinding(root)) throw refusal('live');
    dispose(itemPath(root, item), item);
  };

  return new FolderTrash(root).disposeEach(items, disposal, job, async (item, dispose) => {
    const holder = sessionHolding(item.id);
    if (item.kind === 'session') await whileUnprotected(item.id, () => removeSession(item, dispose));
    else if (isCheckpoints(item)) await removeCheckpoints(item, dispose);
    else if (holder === undefined) removeFile(item, dispose);
    else await whileUnprotected(holder, () => removeFile(item, dispose));
  });
}
