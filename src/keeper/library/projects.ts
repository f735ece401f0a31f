import * as path from 'node:path';
import { unlessDiskFails } from '../../core/errors';
import { findStores, findUsualFolders, isSharedHome } from '../../stores/agents';
import { realPathOf, statOf } from '../../system/files';
import { sameInAllWorkTrees } from '../../system/git';
import { comparablePath, isLocal, isSamePath, isWithin } from '../../system/probes';
import { pickCopy, readCopies } from '../archive/copies';
import { listStores } from '../machine/listing';
import type { Context, HomeContext, Target } from '../records/context';
import { follower, movesIn } from '../records/moved-projects';
import { knownStores } from '../records/store-records';

// Which project a session belongs to. In most stores that is the folder that holds the store.

/** These folders and their worktrees, also those that are gone. */
export function withWorktrees(dataFolder: string, given: readonly string[]): string[] {
  const folders = new Set(given.flatMap((folder) => (isLocal(folder) ? [folder, realPathOf(folder)] : folder)));
  for (const folder of [...folders].filter(isLocal))
    unlessDiskFails(() => sameInAllWorkTrees(folder).forEach((each) => folders.add(each)));
  const present = new Set([...folders].map(comparablePath));
  for (const { store, signs } of knownStores(dataFolder).map(({ identity }) => identity))
    if (signs?.mainProject !== undefined && present.has(comparablePath(signs.mainProject)) && !statOf(store.root))
      folders.add(path.dirname(store.root));
  return [...folders];
}

/** Returns a test for sessions of the project in these folders. It compares only names, since a log could name a network share. */
export function inProject(
  dataFolder: string,
  folders: readonly string[] = [],
): (project: string | null | undefined) => boolean {
  const [all, answers] = [withWorktrees(dataFolder, folders), new Map<string, boolean>()];
  return (project) => {
    if (project == null) return false;
    if (!answers.has(project))
      answers.set(
        project,
        all.some((folder) => isWithin(project, folder)),
      );
    return answers.get(project) === true;
  };
}

/** The stores of the project in these folders and of its worktrees, and the agents' homes that the user has added. */
export const storesOfProject = async (home: HomeContext, { folders }: { folders: string[] }): Promise<Target[]> =>
  (await listedOfProject(home, folders)).flatMap(({ target, available, hasArchive }) =>
    available || hasArchive ? target : [],
  );

/** Also those that are gone. */
export async function listedOfProject(home: HomeContext, folders: string[]): ReturnType<typeof listStores> {
  const places = withWorktrees(home.dataFolder, folders);
  const homes = new Set((await findUsualFolders()).flatMap(({ stores }) => stores.map(({ root }) => root)));
  const found = (await Promise.all(places.map((place) => findStores(place))))
    .flat()
    .filter(({ unsure, root }) => !unsure && !homes.has(root));
  const listed = await listStores(home, { found, folders });
  const rootOf = ({ store }: Target): string => store.formerRoot ?? store.root;
  const targets = listed.map(({ target }) => target);
  const own = targets.filter(
    (target) =>
      found.some(({ root }) => root === target.store.root) ||
      places.some((place) => isSamePath(path.dirname(rootOf(target)), place)),
  );
  // An agent can keep worktrees inside its store.
  return listed.filter(
    ({ target }) => isSharedHome(target.store) || own.some((outer) => isWithin(rootOf(target), rootOf(outer))),
  );
}

/** The folder that the agent worked in, or where that has moved to. That may be a path of another system, as under WSL. */
export function namedProjectOf(
  { store, records, dataFolder }: Context,
  { id, generation }: { id: string; generation?: number | null },
  copies = () => readCopies(records, id),
): string | null {
  if (!store.spansProjects) return path.dirname(store.ref.root);
  const placed =
    generation == null && store.has({ id, kind: 'session' })
      ? store.placeOf?.(id)
      : pickCopy(copies(), generation ?? undefined)?.label;
  const project = placed && follower(movesIn(dataFolder))(placed);
  return project != null && path.win32.isAbsolute(project) ? project : null;
}

/** The same as a path of this system, or else `null`. */
export function projectOf(...session: Parameters<typeof namedProjectOf>): string | null {
  const project = namedProjectOf(...session);
  return project !== null && path.isAbsolute(project) ? project : null;
}
