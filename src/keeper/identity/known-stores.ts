import * as path from 'node:path';
import { unlessItFails } from '../../core/errors';
import type { StoreRef } from '../../stores/store';
import { volumeOf } from '../../system/disk';
import { realPathOf, statOf } from '../../system/files';
import { archivedIds } from '../archive/copies';
import type { HomeContext, Target } from '../records/context';
import { knownStores, recordsOf } from '../records/store-records';
import { isPresumedInPlace } from './kinship';
import { openContext } from './opening';
import { isReachedByLink, isSameFolder, renamedProjectOf } from './signs';

/** Finds the stores that a link leads to, or whose project was renamed or is now one of `folders`. Opening one makes its records follow it. */
export function followMoves(home: HomeContext, folders: readonly string[] = []): void {
  for (const { identity } of knownStores(home.dataFolder)) {
    const { store } = identity;
    const rootIn = (folder: string): string => path.join(realPathOf(folder), path.basename(store.root));
    const root = isReachedByLink(store.root)
      ? rootIn(path.dirname(store.root))
      : [...folders, unlessItFails(() => renamedProjectOf(identity)) ?? []]
          .flat()
          .map(rootIn)
          .find((each) => each !== store.root && isSameFolder(identity, each));
    if (root === undefined) continue;
    const name =
      store.name === path.basename(path.dirname(store.root)) ? path.basename(path.dirname(root)) : store.name;
    unlessItFails(() =>
      openContext({ ...home.caller, store: { ...store, root, name }, limits: {}, trusted: false }, home.job),
    );
  }
}

/**
 * Returns a target for each known store, with the settings that its own window last had. Opening one fails if only a
 * newer release knows its kind, or if we may not look into its folder.
 */
export function knownTargets(home: HomeContext, { withDropped = false, withLeft = false } = {}): Target[] {
  followMoves(home);
  const taken = new Set<string>();
  return knownStores(home.dataFolder).flatMap((known): Target[] => {
    const { left, found, dropped, editor, store: last } = known.identity;
    let store: StoreRef = last;
    if (unlessItFails(() => isPresumedInPlace(known)) === false) {
      if (dropped && !withDropped) return [];
      store = { ...last, recordsId: known.records.id };
      // Its path now leads to another store, so it gets one at which there is nothing.
      if (statOf(last.root) ?? taken.has(last.root))
        store = { ...store, formerRoot: last.root, root: known.records.pathOf('gone', path.basename(last.root)) };
      taken.add(last.root);
    } else if (left && !withLeft) return [];
    const frontEnd = editor ? 'editor' : 'cli';
    return [{ ...home.caller, store, isOnlyFound: found, frontEnd, limits: {}, trusted: true, ...editor }];
  });
}

/** Stores that are no longer where we last saw them, and have not turned up elsewhere. */
export const goneStores = (home: HomeContext): Target[] =>
  knownTargets(home, { withDropped: true }).filter(({ store }) => store.recordsId !== undefined);

/** Where the store that was in this folder is now, if we have seen it move. */
export function movedTo(
  { dataFolder }: HomeContext,
  { folder }: { folder: string },
): { root: string; formerRoot: string } | null {
  for (const { identity } of knownStores(dataFolder)) {
    const formerRoot = identity.formerRoots?.find((root) => root === folder || path.dirname(root) === folder);
    if (formerRoot !== undefined) return { root: identity.store.root, formerRoot };
  }
  return null;
}

/** A store that is gone counts as being on the volume of its archive. */
export async function storesOnVolume(home: HomeContext, { volume }: { volume: string }): Promise<Target[]> {
  const targets = knownTargets(home);
  const volumes = await Promise.all(
    targets.map(({ store }) => volumeOf(statOf(store.root) ? store.root : home.dataFolder)),
  );
  return targets.filter((_, position) => volumes[position]?.id === volume);
}

/** Stores that were moved or deleted, and of which the archive is all that we have. `folders` are the user's projects. */
export function lostStores(home: HomeContext, { folders }: { folders?: string[] } = {}): Target[] {
  followMoves(home, folders);
  return goneStores(home).filter(
    ({ store }) => archivedIds(recordsOf(home.dataFolder, store.recordsId ?? '')).length > 0,
  );
}
