import * as path from 'node:path';
import type { Filters } from '../../core/search-filters';
import { projectName } from '../../core/wording/agents';
import { comparablePath, isSamePath } from '../../system/probes';
import { inProject } from '../library/projects';
import type { HomeContext } from '../records/context';
import { isAgent } from '../records/features';
import type { PreparedStore } from './preparing';

// Which stores and sessions a search covers, and which of them come first.

export interface Reach {
  stores: PreparedStore[];
  covers(store: PreparedStore, id: string): boolean;
  isInWorkspace(store: PreparedStore, id: string): boolean;
}

const ownFolder = ({ context }: PreparedStore): string => path.dirname(context.store.ref.root);

/** A project is named by its folder, its name, or failing that a part of its name. */
function foldersNamed(stores: readonly PreparedStore[], project: string): string[] {
  const known = stores.flatMap((store) => {
    const { name, root } = store.context.store.ref;
    if (!store.projects) return [{ name, root, folder: ownFolder(store) }];
    const folders = [...new Set(store.projects.values())].filter((folder) => folder !== null);
    return folders.map((folder) => ({ name: projectName(folder), root: folder, folder }));
  });
  const plain = (name: string): string => name.normalize().toLowerCase();
  const exact = known.filter(({ name, root }) => plain(name) === plain(project) || isSamePath(root, project));
  if (exact.length === 0 && path.isAbsolute(project)) return [project];
  return (exact.length > 0 ? exact : known.filter(({ name }) => plain(name).includes(plain(project)))).map(
    ({ folder }) => folder,
  );
}

/** `folders` are the workspace's. Naming the root of a store that spans projects, in either place, means all of them. */
export function reachOf(
  { dataFolder }: HomeContext,
  all: readonly PreparedStore[],
  { project, agent }: Filters,
  folders: readonly string[],
): Reach {
  const isInProject = project === undefined ? undefined : inProject(dataFolder, foldersNamed(all, project));
  const isNamed = ({ context }: PreparedStore, place: string | null | undefined): boolean =>
    !isInProject || context.store.ref.root === project || isInProject(place);
  const stores = all.filter((prepared) => {
    const { ref } = prepared.context.store;
    return (
      (prepared.projects ? [null, ...prepared.projects.values()] : [ref.formerRoot ?? ref.root]).some((place) =>
        isNamed(prepared, place),
      ) && isAgent(prepared.context.store, agent)
    );
  });
  const isHere = inProject(dataFolder, folders);
  return {
    stores,
    covers: (store, id) => !store.projects || isNamed(store, store.projects.get(id)),
    isInWorkspace: ({ projects, isFirst, context }, id) =>
      projects
        ? folders.some((folder) => isSamePath(folder, context.store.ref.root)) || isHere(projects.get(id))
        : isFirst || isHere(context.store.ref.root),
  };
}

/** Whether a file that a session names as changed is the `wanted` one, which is an absolute path or the end of one. */
export function isChangedFile(store: PreparedStore, id: string, named: string, wanted: string): boolean {
  if (!path.isAbsolute(wanted)) return comparablePath(`/${named}`).endsWith(comparablePath(`/${wanted}`));
  if (store.projects) return isSamePath(path.resolve(store.projects.get(id) ?? path.sep, named), path.resolve(wanted));
  // A project that has moved has its earlier places in its logs.
  const former = store.context.records.identity.peek()?.formerRoots ?? [];
  const here = ownFolder(store);
  return [here, ...former.map((root) => path.dirname(root))].some((project) =>
    isSamePath(path.resolve(here, path.relative(project, path.resolve(project, named))), path.resolve(wanted)),
  );
}
