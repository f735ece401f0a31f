import * as path from 'node:path';
import type { Filters } from '../../core/search-filters';
import { projectName } from '../../core/wording/agents';
import { comparablePath, isSamePath, isWithin } from '../../system/probes';
import { insideAny } from '../library/projects';
import type { PreparedStore } from './preparing';

// Which stores and sessions a search covers, and which of them come first.

export interface Reach {
  stores: PreparedStore[];
  covers(store: PreparedStore, id: string): boolean;
  isInWorkspace(store: PreparedStore, id: string): boolean;
}

const ownFolder = ({ context }: PreparedStore): string => path.dirname(context.store.ref.root);

/**
 * A project is named by its folder, its name, or failing that a part of its name. Gives the places that stand for it:
 * its own store's root, or the folder that its sessions name. What lies inside them, as worktrees do, counts too.
 */
function placesNamed(stores: readonly PreparedStore[], project: string): string[] {
  const known = stores.flatMap((store) => {
    const { name, root } = store.context.store.ref;
    if (!store.projects) return [{ name, place: root, folder: ownFolder(store) }];
    const folders = [...new Set(store.projects.values())].filter((folder) => folder !== null);
    return folders.map((folder) => ({ name: projectName(folder), place: folder, folder }));
  });
  const wanted = project.toLowerCase();
  const exact = known.filter(
    ({ name, place, folder }) =>
      name.toLowerCase() === wanted || isSamePath(place, project) || isSamePath(folder, project),
  );
  return (exact.length > 0 ? exact : known.filter(({ name }) => name.toLowerCase().includes(wanted))).map(
    ({ place }) => place,
  );
}

/** `folders` are the workspace's. Naming the root of a store that spans projects, in either place, means all of them. */
export function reachOf(all: readonly PreparedStore[], { project, agent }: Filters, folders: readonly string[]): Reach {
  const plain = (text: string): string => text.toLowerCase().replace(/[\s-]/g, '');
  const places = project === undefined ? undefined : placesNamed(all, project);
  const isNamed = ({ context }: PreparedStore, place: string | null | undefined): boolean =>
    !places || context.store.ref.root === project || (place != null && places.some((each) => isWithin(place, each)));
  const stores = all.filter((prepared) => {
    const { ref, owner } = prepared.context.store;
    return (
      (prepared.projects ? [null, ...prepared.projects.values()] : [ref.root]).some((place) =>
        isNamed(prepared, place),
      ) && [ref.kind, owner].some((name) => plain(name).startsWith(plain(agent ?? '')))
    );
  });
  const isHere = insideAny(folders);
  return {
    stores,
    covers: (store, id) => !store.projects || isNamed(store, store.projects.get(id)),
    isInWorkspace: ({ projects, isFirst, context }, id) =>
      projects
        ? folders.some((folder) => isSamePath(folder, context.store.ref.root)) || isHere(projects.get(id))
        : isFirst,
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
