import { createHash } from 'node:crypto';
import * as path from 'node:path';
import { isAgentHome } from '../../stores/agents';
import type { StoreRef } from '../../stores/store';
import { realPathOf, statOf } from '../../system/files';
import { sameInMainWorkTree } from '../../system/git';
import { removeStaleTemporaries } from '../../system/writing';
import { tryLockStore } from '../records/locking';
import {
  allRecords,
  knownStores,
  recordsOf,
  type Identity,
  type KnownStore,
  type StoreRecords,
} from '../records/store-records';
import { joinRecords, lapseApproval } from './joining';
import { isInPlace, isPresumedInPlace, kinshipTest, predatesSigns } from './kinship';
import { folderSignOf, hasMark, isOutOfReach, isSameFolder, newMark, signsAt } from './signs';

// Finds the records of a store by who it is, not by where it lies. The rules are in docs/keeping.md.

export interface Located {
  records: StoreRecords;
  /** False if the records could not yet be brought up to date, as on a full disk. The next operation tries again. */
  isSettled: boolean;
}

export const idOf = (text: string): string => createHash('sha256').update(text).digest('hex').slice(0, 24);

/** `among` limits the records that it is compared with. */
export function locate(dataFolder: string, ref: StoreRef, among?: StoreRecords[]): Located {
  const { root, recordsId } = ref;
  const usual = recordsOf(dataFolder, recordsId ?? idOf(root));
  const folder = folderSignOf(root);
  const isUpToDate = (records: StoreRecords): boolean => {
    const identity = records.identity.peek();
    return identity?.store.root === root && identity.signs !== undefined && identity.signs.folder === folder;
  };
  if (recordsId !== undefined || (folder !== undefined && isUpToDate(usual)))
    return { records: usual, isSettled: true };

  const known = knownStores(dataFolder, among);
  const atPath = known.filter(({ identity }) => identity.store.root === root);
  const bySign = (among: KnownStore[]): KnownStore | undefined =>
    among.find(({ identity }) => isSameFolder(identity, root)) ?? among.find(({ identity }) => hasMark(identity, root));
  const proven = bySign(atPath);
  if (proven && isUpToDate(proven.records)) return { records: proven.records, isSettled: true };
  const elsewhere = known.filter(({ identity: { store } }) => store.kind === ref.kind && store.root !== root);
  if (!statOf(root)) {
    // The project may have been renamed after it lost its store's folder.
    const moved = proven ? undefined : bySign(elsewhere);
    if (moved && !isInPlace(moved)) return settle(moved.records, root, () => noteArrival(moved.records, ref));
    return { records: (proven ?? atPath[0])?.records ?? unusedRecords(dataFolder, root), isSettled: true };
  }

  const sharesHistory = kinshipTest(ref);
  const related = elsewhere.filter((each) => bySign([each]) ?? (leadsTo(each, root) || sharesHistory(each)));
  const gone = related.filter((each) => !isInPlace(each) && (isSameFolder(each.identity, root) || isSurelyGone(each)));
  const signed = proven ?? bySign(gone);
  const found =
    signed ??
    atPath.find(isInPlace) ??
    atPath.find(predatesSigns) ??
    gone[0] ??
    atPath.find(isPresumedInPlace) ??
    namelessRecords(usual, ref, among).find(sharesHistory);
  if (found)
    return settle(found.records, root, () => {
      // This throws for a damaged or a newer file, so that nothing is written beside it.
      found.records.identity.read();
      if (!keepsApproval(found.identity, ref)) lapseApproval(found.records);
      // Only release 0.1.0 began new records after a move. Records with signs belong to a store of their own.
      const unsigned = [...atPath, ...elsewhere].filter((each) => each !== found && !each.identity.signs);
      joinGoneRelatives(ref, found.records, unsigned);
      noteArrival(found.records, ref);
    });

  const records = unusedRecords(dataFolder, root);
  const mainRoot = sameInMainWorkTree(root);
  const origins = [...related, ...atPath, ...elsewhere.filter(({ identity }) => identity.store.root === mainRoot)];
  if (origins.length === 0) return { records, isSettled: true };
  return settle(records, root, () => {
    if (origins.some((origin) => origin.records.answers.peek()?.keepEverything))
      records.answer({ keepEverything: true });
    // The id in a copy is its original's. With one of its own, it does not miss that one's records once they are gone.
    const isCopy = related.some((each) => hasMark(each.identity, root) && isInPlace(each));
    noteArrival(records, ref, {
      successorOf: (related[0] ?? atPath[0])?.records.id,
      mark: isCopy ? newMark() : undefined,
    });
  });
}

/** A missing folder above the project may be a drive that is away. What we see here could then be its backup. */
const isSurelyGone = ({ records, identity: { store } }: KnownStore): boolean =>
  statOf(store.root) !== undefined ||
  (statOf(path.dirname(path.dirname(store.root))) !== undefined && !isOutOfReach(records));

/** Our id and shared sessions show a move, but a backup has them too. A new home of an agent holds other sessions. */
function keepsApproval(identity: Identity, ref: StoreRef): boolean {
  if (identity.store.root !== ref.root) return isSameFolder(identity, ref.root);
  // A device's number can change at a restart.
  const [before, now] = [identity.signs?.folder, folderSignOf(ref.root)].map((sign) => sign?.replace(/^\d+:/, ''));
  return !isAgentHome(ref) || before === undefined || before === now;
}

/** Whether a link at the old path leads to `root`. */
const leadsTo = ({ identity }: KnownStore, root: string): boolean =>
  realPathOf(identity.store.root) === realPathOf(root);

/** Records whose `store.json` cannot be read. Were they passed over, their store would start afresh without a word. */
const namelessRecords = (usual: StoreRecords, ref: StoreRef, among = allRecords(usual.dataFolder)): KnownStore[] =>
  among
    .filter((records) => records !== usual && !records.identity.peek())
    .map((records) => ({ records, identity: { store: { ...ref, root: '' } } }));

/** The id is the hash of the path, unless a store that was there earlier has taken it. */
function unusedRecords(dataFolder: string, root: string): StoreRecords {
  let records = recordsOf(dataFolder, idOf(root));
  const folder = folderSignOf(root);
  // Another process may have begun this very store's records since we looked.
  const isAnothers = (identity?: Identity): boolean =>
    identity !== undefined &&
    (identity.store.root !== root || folder === undefined || identity.signs?.folder !== folder);
  while (isAnothers(records.identity.peek())) records = recordsOf(dataFolder, idOf(records.id));
  return records;
}

/** The place in this data folder for records from another one: those of the same store, or else a free one. */
export function placeForRecords(dataFolder: string, from: StoreRecords): StoreRecords {
  const old = from.identity.peek();
  const isSame = (records: StoreRecords): boolean => {
    const own = records.identity.peek();
    return own?.store.root === old?.store.root && (records.id === from.id || own?.signs?.folder === old?.signs?.folder);
  };
  const same = allRecords(dataFolder).find(isSame);
  if (same) return same;
  let records = recordsOf(dataFolder, from.id);
  while (statOf(records.folder)) records = recordsOf(dataFolder, idOf(records.id));
  return records;
}

/** Never waits for the lock, and never throws. */
export function settle(records: StoreRecords, root: string, update: () => void): Located {
  let release;
  try {
    release = tryLockStore(root, records);
    if (release) update();
    return { records, isSettled: release !== null };
  } catch {
    return { records, isSettled: false };
  } finally {
    release?.();
  }
}

/** One set of records can be the only link to the set before it, so each join is followed by a new search. */
function joinGoneRelatives(ref: StoreRef, own: StoreRecords, others: readonly KnownStore[]): void {
  const sharesHistory = kinshipTest(ref, own);
  const isHalfJoined = ({ identity }: KnownStore): boolean =>
    own.identity.peek()?.formerRoots?.includes(identity.store.root) ?? false;
  const next = others.find((each) =>
    each.identity.store.root === ref.root
      ? sharesHistory(each)
      : (isHalfJoined(each) || leadsTo(each, ref.root) || sharesHistory(each)) && !isInPlace(each),
  );
  if (!next) return;
  joinRecords(own, next.records);
  const rest = others.filter((each) => each !== next);
  joinGoneRelatives(ref, own, rest);
}

/** Records where the store is now, and the signs by which to know it. */
export function noteArrival(records: StoreRecords, { kind, root, name }: StoreRef, more: Partial<Identity> = {}): void {
  const known = records.identity.read();
  const roots = new Set([...(known?.formerRoots ?? []), known?.store.root ?? root]);
  const formerRoots = [...roots].filter((each) => path.relative(each, root) !== '');
  // A run that was killed here left a temporary file, and this run may never reach the cleanup in `withStoreLock`.
  removeStaleTemporaries(records.folder);
  records.identity.write({ ...known, ...more, store: { kind, root, name }, signs: signsAt(root), formerRoots });
}
