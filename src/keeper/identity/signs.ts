import { randomUUID } from 'node:crypto';
import * as fs from 'node:fs';
import * as path from 'node:path';
import * as z from 'zod';
import { unlessItFails } from '../../core/errors';
import { isSharedHome } from '../../stores/agents';
import { KEEPER_FOLDER, makeKeeperFolder } from '../../stores/files/folder-trash';
import { entriesOf, isRealFolder, realPathOf, statOf, subfoldersOf } from '../../system/files';
import { sameInMainWorkTree } from '../../system/git';
import { removeStaleTemporaries } from '../../system/writing';
import { RecordFile } from '../records/record-file';
import { remoteSignOf } from '../records/remotes';
import { StoreRecords, type Identity, type Signs } from '../records/store-records';

// What lets us recognise a store after its path has changed.

/** A folder's device, inode and birth time. An inode alone is no proof, since a new folder often reuses one. */
export function folderSignOf(folder: string): string | undefined {
  const stats = unlessItFails(() => fs.lstatSync(folder, { bigint: true }));
  return stats && stats.birthtimeNs > 0 ? `${stats.dev}:${stats.ino}:${stats.birthtimeNs}` : undefined;
}

/** The folder's sign of a store that an import has brought, and that has never been on this machine. */
export const NEVER_HERE = 'imported';

export function signsAt(root: string): Signs {
  const project = path.dirname(root);
  const mainProject = path.dirname(sameInMainWorkTree(root) ?? root);
  return {
    folder: folderSignOf(root),
    project: folderSignOf(project),
    isWholeDrive: (statOf(project) && statOf(project)?.dev !== statOf(path.dirname(project))?.dev) || undefined,
    mainProject: mainProject === project ? undefined : mainProject,
    remote: remoteSignOf(project),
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
export const markFile = (root: string) =>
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
 * For a store that is not at its path: whether it may only be on a drive that is not connected. A deleted project is an
 * ordinary state, and this is not. Nor is a missing agent's home, which holds the history of every project.
 */
export function isOutOfReach({ identity }: StoreRecords): boolean {
  const { store, signs, left, dropped } = identity.peek() ?? {};
  if (!store || left || dropped || signs?.folder === NEVER_HERE) return false;
  let above = path.dirname(store.root);
  try {
    if (isSharedHome(store) || (signs?.isWholeDrive && entriesOf(above).length === 0)) return true;
    // An empty folder may be the place where the drive is mounted.
    if (entriesOf(statOf(above) ? above : path.dirname(above)).length > 0) return false;
    while (!statOf(above) && above !== path.dirname(above)) above = path.dirname(above);
    return deviceOf(folderSignOf(above)) !== deviceOf(signs?.folder) || signs?.folder === undefined;
  } catch {
    return true;
  }
}

const deviceOf = (sign: string | undefined): string | undefined => sign?.split(':')[0];

/** The folder beside a project's old place that is the very same one under a new name. */
export function renamedProjectOf({ store, signs }: Identity): string | undefined {
  const project = path.dirname(store.root);
  if (signs?.project === undefined || statOf(project)) return undefined;
  const beside = subfoldersOf(path.dirname(project)).map((name) => path.join(path.dirname(project), name));
  return beside.find((folder) => folderSignOf(folder) === signs.project);
}
