import { createHash, randomUUID } from 'node:crypto';
import * as fs from 'node:fs';
import * as path from 'node:path';
import * as z from 'zod';
import { KEEPER_FOLDER, makeKeeperFolder } from '../../stores/files/folder-trash';
import { isRealFolder, realPathOf } from '../../system/files';
import { remoteOf } from '../../system/git';
import { removeStaleTemporaries } from '../../system/writing';
import { RecordFile } from '../records/record-file';
import type { Identity, Signs } from '../records/store-records';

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
  const remote = remoteOf(project);
  return {
    folder: folderSignOf(root),
    project: folderSignOf(project),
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
