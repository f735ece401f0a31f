import * as path from 'node:path';
import { t } from '@vscode/l10n';
import { KeeperError, unlessDiskFails, unlessItFails } from '../../core/errors';
import { isSharedHome } from '../../stores/agents';
import type { StoreRef } from '../../stores/store';
import { realPathOf } from '../../system/files';
import { isWithin } from '../../system/probes';
import { archivedIds } from '../archive/copies';
import { archiveFolder } from '../archive/label';
import { keepsEverything } from '../archive/wanted';
import { holdsAnything, isInPlace } from '../identity/kinship';
import { followMoves, goneStores, knownTargets } from '../identity/known-stores';
import { openContext } from '../identity/opening';
import { isOutOfReach } from '../identity/signs';
import type { HomeContext, Target } from '../records/context';
import { deleteOldIndex } from '../records/index-files';
import { changeMachine, withStoreLock } from '../records/locking';
import { readMachine } from '../records/machine-record';
import { knownStores, recordsOf } from '../records/store-records';
import { adopt, storesInside } from './finding';

export interface MachineScope {
  /** The stores that the caller has open. They come first, with its settings. */
  first?: Target[];
  /** Stores that the caller has come across, which are listed as found if we do not know them. */
  found?: StoreRef[];
  /** The caller's project folders. One of them may be a known project that has moved and lost its store's folder. */
  folders?: string[];
}

export interface ListedStore {
  target: Target;
  available: boolean;
  /** Its drive may be away, and the user still manages it. A project that was deleted is not missed. */
  isMissed: boolean;
  hasArchive: boolean;
}

/** A dropped store that has come back is on the list again, so that we say so if it goes missing once more. */
function undropReturned({ dataFolder }: HomeContext, known: readonly Target[]): void {
  const present = new Set(known.flatMap(({ store }) => (store.recordsId === undefined ? store.root : [])));
  for (const { records, identity } of knownStores(dataFolder))
    if (identity.dropped && present.has(identity.store.root) && isInPlace({ records, identity }))
      unlessDiskFails(() => records.identity.write({ ...identity, dropped: undefined }));
}

/** Every store that we know, with those in their worktrees. */
export async function listStores(
  home: HomeContext,
  { first = [], found = [], folders }: MachineScope,
): Promise<ListedStore[]> {
  // Opening a store that has moved makes its records follow it, so that it is not listed twice.
  for (const target of first) unlessItFails(() => openContext(target, home.job));
  if (folders) followMoves(home, folders);
  const known = knownTargets(home);
  undropReturned(home, known);
  const roots = new Set(known.map(({ store }) => store.root));
  // One that may be another program's file joins the list only once a scan has read it.
  const real = first.flatMap(({ store, sandbox }) =>
    sandbox === home.caller.sandbox && !store.unsure && store.recordsId === undefined ? store : [],
  );
  const outer = new Map([...real, ...found, ...known.map(({ store }) => store)].map((store) => [store.root, store]));
  const inner = await Promise.all([...outer.values()].map(storesInside));
  const unknown = [...outer.values(), ...inner.flat()].filter(({ root }) => !roots.has(root));
  const asFound = (store: StoreRef): Target => ({
    ...home.caller,
    store,
    limits: {},
    trusted: true,
    isOnlyFound: true,
  });
  // On a full disk a new store gets no records, but is listed all the same.
  const added = adopt(home, unknown).map(asFound);
  const all = [...first, ...(unknown.length > 0 ? knownTargets(home) : known), ...added];
  const listed = new Set<string>();
  const targets = all.filter(({ store: { root } }) => !listed.has(root) && listed.add(root));

  const present = targets.flatMap(({ store }) => (store.recordsId === undefined ? store.root : []));
  return targets.flatMap((target) => {
    const { recordsId, root } = target.store;
    if (recordsId === undefined) return { target, available: true, isMissed: false, hasArchive: false };
    const records = recordsOf(home.dataFolder, recordsId);
    const hasArchive = archivedIds(records).length > 0;
    const isWorthListing =
      hasArchive || !(records.identity.peek()?.left ?? present.some((outer) => isWithin(root, outer)));
    return isWorthListing ? { target, available: false, isMissed: isOutOfReach(records), hasArchive } : [];
  });
}

/** Like `listStores`, and says which stores a scheduled pass must fail on if it cannot serve them. */
export async function storesToServe(
  home: HomeContext,
  scope: MachineScope,
): Promise<(ListedStore & { isIdle: boolean })[]> {
  return (await listStores(home, scope)).map((listed) => {
    const isIdle = unlessItFails(() => {
      const context = openContext(listed.target, home.job);
      if (!listed.available) return listed.isMissed ? !holdsAnything(context.records) : !listed.hasArchive;
      return context.store.readOnlyCause() !== null && !keepsEverything(context) && !holdsAnything(context.records);
    });
    return { ...listed, isIdle: isIdle ?? false };
  });
}

export interface Dropped {
  what: 'store' | 'gone' | 'folder';
  /** Where the store's archived sessions stay, if it has any. */
  archive: string | null;
}

/** Keeps these stores from being offered or found again. */
export async function leaveAlone(home: HomeContext, { roots }: { roots: string[] }): Promise<void> {
  if (roots.some((root) => !readMachine(home.dataFolder).unmanaged.includes(root)))
    await changeMachine(home, ({ unmanaged }) => ({ unmanaged: [...new Set([...unmanaged, ...roots])] }));
}

/** Takes a store off the list, so that nothing reads it, or stops looking through a folder. All records stay. */
export async function dropFromList(home: HomeContext, { place }: { place: string }): Promise<Dropped> {
  const given = realPathOf(path.resolve(place));
  const isNamed = ({ store: { root, formerRoot = root } }: Target): boolean =>
    [root, formerRoot, path.dirname(formerRoot)].includes(given);
  const isSearched = readMachine(home.dataFolder).folders.includes(given);
  const gone = goneStores(home).filter(isNamed);
  // The folder around an agent's home holds other things too, so such a store goes only by its own path.
  const isMeant = (target: Target): boolean =>
    isSharedHome(target.store) ? target.store.root === given : isNamed(target);
  const chosen = gone.length > 0 || isSearched ? gone : knownTargets(home).filter(isMeant);
  let archive: string | null = null;
  if (gone.length === 0) await leaveAlone(home, { roots: chosen.map(({ store }) => store.root) });
  for (const target of chosen) {
    const context = openContext(target, home.job);
    const { records } = context;
    await withStoreLock(context, () => {
      const identity = records.identity.read();
      deleteOldIndex(home.dataFolder, records);
      if (identity) records.identity.write({ ...identity, ...(gone.length > 0 ? { dropped: true } : { left: true }) });
    });
    if (archivedIds(records).length > 0) archive = archiveFolder(records);
  }
  if (chosen.length > 0) return { what: gone.length > 0 ? 'gone' : 'store', archive };
  if (!isSearched)
    throw new KeeperError('no-store', t`${given} is neither a known store nor a folder that is looked through.`);
  await changeMachine(home, ({ folders }) => ({ folders: folders.filter((folder) => folder !== given) }));
  return { what: 'folder', archive };
}
