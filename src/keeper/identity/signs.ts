import { createHash, randomUUID } from 'node:crypto';
import * as fs from 'node:fs';
import * as path from 'node:path';
import * as z from 'zod';
import { KEEPER_FOLDER, makeKeeperFolder } from '../../stores/files/folder-trash';
import { entriesOf, isRealFolder, realPathOf, statOf } from '../../system/files';
import { remoteOf, sameInMainWorkTree } from '../../system/git';
import { removeStaleTemporaries } from '../../system/writing';
import { RecordFile } from '../records/record-file';
import { StoreRecords, type Identity, type Signs } from '../records/store-records';

// What lets us recognise a store after its path has changed.

/** A folder's device, inode and birth time. An inode alone is no proof, since a new folder often reuses one. */
export function folderSignOf(folder: string): string | undefined {
  try {
    const { dev, ino, birthtimeNs } = fs.lstatSync(folder, { bigint: true });
    return birthtimeNs > 0 ? `${dev}:${ino}:${birthtimeNs}` : undefined;
  } catch {
    return undefined;
  }
}

export function signsAt(root: string): Signs {
  const project = path.dirname(root);
  const [remote, mainProject] = [remoteOf(project), path.dirname(sameInMainWorkTree(root) ?? root)];
  return {
    folder: folderSignOf(root),
    project: folderSignOf(project),
    mainProject: mainProject === project ? undefined : mainProject,
    // Hashed, since a remote's address can hold a password.
    remote: remote && createHash('sha256').update(remote).digest('hex').slice(0, 24),
  };
}

/** A link left at a project's old path leads to the store, but is not where the store is. */
export const isReachedByLink = (root: string): boolean => realPathOf(path.dirname(root)) !== path.dirname(root);

/** Whether the folder at `root` is the very one that this identity describes. A store made anew in its project counts. */
export function isSameFolder({ signs, store }: Identity, root: string): boolean {
  if (signs?.folder !== undefined && signs.folder === folderSignOf(root)) return true;
  const hasSameName = path.basename(store.root) === path.basename(root);
  return hasSameName && signs?.project !== undefined && signs.project === folderSignOf(path.dirname(root));
}

const markSchema = z.object({ id: z.string() });
const markFile = (root: string) =>
  new RecordFile(path.join(root, KEEPER_FOLDER, 'id.json'), markSchema, { disposable: true });

/** The id that we wrote into the store. Unlike the other signs, it survives a move to another disk. */
export const markIn = (root: string): string | undefined =>
  isRealFolder(root, [KEEPER_FOLDER]) ? markFile(root).peek()?.id : undefined;

export const hasMark = ({ mark }: Identity, root: string): boolean => mark !== undefined && mark === markIn(root);

/** Random, so that a cloned repository cannot guess the mark of another store and gain its approval. */
export const newMark = (): string => randomUUID();

export function writeMark(root: string, id: string): void {
  removeStaleTemporaries(makeKeeperFolder(root));
  markFile(root).write({ id });
}

export function removeMark(root: string): void {
  if (!isRealFolder(root, [KEEPER_FOLDER])) return;
  removeStaleTemporaries(path.join(root, KEEPER_FOLDER));
  if (markIn(root) !== undefined) markFile(root).delete();
}

/**
 * Whether a missing folder may only be on a drive that is not connected. It was deleted or moved if the folder around
 * it is there and has other things in it, or if the nearest one that is left lies on the device in its `sign`.
 */
export function mayBeUnplugged(folder: string, sign?: string): boolean {
  let above = path.dirname(folder);
  try {
    // An empty folder may be the place where the drive is mounted.
    if (entriesOf(statOf(folder) ? folder : above).length > 0) return false;
    for (above = folder; !statOf(above) && above !== path.dirname(above);) above = path.dirname(above);
    return String(fs.statSync(above, { bigint: true }).dev) !== sign?.split(':')[0];
  } catch {
    return true;
  }
}

/** For a store that is not at its path. A project that was deleted is an ordinary state, and this is not. */
export function isOutOfReach({ identity }: StoreRecords): boolean {
  const { store, signs, left, dropped } = identity.peek() ?? {};
  return store !== undefined && !left && !dropped && mayBeUnplugged(path.dirname(store.root), signs?.folder);
}
