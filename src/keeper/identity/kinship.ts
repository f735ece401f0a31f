import * as path from 'node:path';
import { unlessItFails } from '../../core/errors';
import { isAgentHome } from '../../stores/agents';
import { openStore } from '../../stores/open-store';
import type { Store, StoreRef } from '../../stores/store';
import { entriesOf, statOf } from '../../system/files';
import { archivedIds } from '../archive/copies';
import { readJournal } from '../records/journal';
import { presenceIn, seenIn } from '../records/seen';
import { knownStores, type KnownStore, type StoreRecords } from '../records/store-records';
import { hasMark, isReachedByLink, isSameFolder } from './signs';

// Whether some records belong to a store, judged by the sessions that they have in common.

/** A database is asked for one session at a time, so it is asked for no more than these. */
const IDS_ASKED = 100;

/** The ids of all sessions that the store has had, as far as our records tell. */
const historyOf = (records: StoreRecords): string[] => [
  ...seenIn(records).keys(),
  ...archivedIds(records),
  ...readJournal(records).entries.flatMap(({ items }) =>
    items.flatMap(({ id, kind }) => (kind === 'session' || kind === 'history' ? id : [])),
  ),
];

/**
 * Returns a test for whether records share a session or a trash batch with the store at `ref`, or with its `own`
 * records. Ids that unrelated stores have too count only for records of the same path.
 */
export function kinshipTest(ref: StoreRef, own?: StoreRecords): (other: KnownStore) => boolean {
  const store: Store = openStore(ref);
  const isPresent = presenceIn(store);
  let past: Set<string> | undefined;
  const isKin = ({ records, identity }: KnownStore): boolean => {
    const ids = historyOf(records).filter((id) => identity.store.root === ref.root || !store.isCommonId?.(id));
    const batches = new Set(records.recordedBatches());
    return (
      ids.slice(0, store.sessionIds ? Infinity : IDS_ASKED).some(isPresent) ||
      ids.some((id) => (past ??= new Set(own && historyOf(own))).has(id)) ||
      (batches.size > 0 && store.trash.list().some(({ batch }) => batches.has(batch)))
    );
  };
  // What cannot be read proves nothing.
  return (other) => unlessItFails(() => isKin(other)) ?? false;
}

/** Whether its path has a store that no other records have recognised as theirs. */
function isPathOpen({ records, identity }: KnownStore): boolean {
  const { root } = identity.store;
  const isOwner = (other: KnownStore): boolean =>
    other.records !== records && other.identity.store.root === root && isSameFolder(other.identity, root);
  return !isReachedByLink(root) && statOf(root) !== undefined && !knownStores(records.dataFolder).some(isOwner);
}

/** Whether the store is provably still where its records last saw it. */
export function isInPlace(known: KnownStore): boolean {
  const { identity } = known;
  const { root } = identity.store;
  if (isSameFolder(identity, root)) return !isReachedByLink(root) && statOf(root) !== undefined;
  return isPathOpen(known) && (hasMark(identity, root) || kinshipTest(identity.store)(known));
}

/** Whether the records hold anything that the user chose or would miss. */
export const holdsAnything = (records: StoreRecords): boolean => {
  const { keepEverything, approved, limitsKey } = records.answers.peek() ?? {};
  return (
    keepEverything === true ||
    approved !== undefined ||
    limitsKey !== undefined ||
    records.pinsForDisplay().size > 0 ||
    records.recordedBatches().length > 0 ||
    archivedIds(records).length > 0
  );
};

/** Release 0.1.0 noted no signs. But a project folder made after it last wrote to the records is another project. */
export const predatesSigns = ({ records, identity }: KnownStore): boolean =>
  identity.signs?.folder === undefined &&
  (statOf(path.dirname(identity.store.root))?.birthtimeMs ?? 0) <= (statOf(records.identity.path)?.mtimeMs ?? 0);

/** As after a container is rebuilt. An empty folder may only be the place where the old one's disk is mounted. */
const isNewAgentHome = ({ identity: { store } }: KnownStore): boolean =>
  isAgentHome(store) && entriesOf(store.root).length > 0;

/** Without proof either way, a path keeps its records if they predate our signs, or if a mistake would cost nothing. */
export const isPresumedInPlace = (known: KnownStore): boolean =>
  isInPlace(known) ||
  (isPathOpen(known) && (predatesSigns(known) || isNewAgentHome(known) || !holdsAnything(known.records)));
