import { CHECKPOINTS, type Item } from '../../core/items';
import type { Job } from '../../core/job';
import { childPath, entriesOf, isRealFolder } from '../../system/files';
import { isLocked } from '../../system/locks';
import { measure } from '../../system/measure';
import type { Folder } from './folder';
import { isWrittenWithoutLock } from './guard';
import { LOCK, sessionPath } from './layout';

/** Checkpoints refer to each other, so they go all together or not at all. `null` if there are none, or any is unreadable. */
export async function checkpointSet(root: string, job: Job): Promise<{ item: Item; newestAt: number } | null> {
  if (!isRealFolder(root, [CHECKPOINTS])) return null;
  const { bytes, files, mtimeMs, error } = await measure(childPath(root, CHECKPOINTS), job);
  const fingerprint = `${files}:${bytes}:${mtimeMs}`;
  return files === 0 || error
    ? null
    : { item: { id: CHECKPOINTS, kind: 'leftover', bytes, reasons: ['checkpoints'], fingerprint }, newestAt: mtimeMs };
}

/** Tries every session's real lock, which can disturb VT Code. So this serves only a removal. */
export const isAnyReallyLive = (root: string, folders: readonly Folder[]): boolean =>
  folders.some(
    (folder) =>
      isWrittenWithoutLock(folder, Date.now()) ||
      (folder.lock !== null && isLocked(childPath(sessionPath(root, folder.id), LOCK))),
  );

export function isRewinding(root: string): boolean {
  const folder = childPath(root, CHECKPOINTS);
  return entriesOf(folder).some(({ name }) => /^rewind.*\.lock$/.test(name) && isLocked(childPath(folder, name)));
}
