import { unlessDiskFails, unlessItFails } from '../../core/errors';
import type { PolicyInput } from '../../core/policy';
import { statOf } from '../../system/files';
import type { Context } from '../records/context';
import { knownStores, type KnownStore } from '../records/store-records';
import { isPresumedInPlace } from './kinship';
import { noteArrival, settle } from './locate';

// The editor's settings hold a store's own limits under its path. Our records say whose each entry is.

const boundKey = ({ records }: KnownStore): string | undefined => records.answers.peek()?.limitsKey;

/** Where a store's entry belongs. One whose path another store has taken gets a key that is no store's path. */
function dueKey(known: KnownStore): string {
  const { root } = known.identity.store;
  const isDisplaced = statOf(root) && unlessItFails(() => isPresumedInPlace(known)) === false;
  return isDisplaced ? `${root} (${known.records.id})` : root;
}

/** An entry that nobody has claimed yet may be older than a move. */
function ownerOf(key: string, limits: PolicyInput, stores: readonly KnownStore[]): KnownStore | undefined {
  const bound = stores.find((each) => boundKey(each) === key);
  if (bound) return bound;
  const wereThere = stores.filter(
    ({ identity: { store, formerRoots } }) => store.root === key || formerRoots?.includes(key),
  );
  const present = wereThere.find((each) => dueKey(each) === key);
  if (present?.identity.editor) return present;
  const ranWithThem = ({ identity: { editor } }: KnownStore): boolean =>
    Object.entries(limits).every(([name, value]) => JSON.stringify(editor?.limits[name]) === JSON.stringify(value));
  return wereThere.find((each) => each !== present && (!statOf(key) || ranWithThem(each))) ?? present;
}

/** Notes whose each entry is, and gives the new key of those whose store has moved, or has lost its path to another. */
export function claimLimits(
  { dataFolder, records, store: { ref } }: Context,
  { entries }: { entries: Record<string, PolicyInput> },
): Record<string, string> {
  if (ref.root in entries && statOf(ref.root) && !records.identity.peek())
    unlessDiskFails(() => noteArrival(records, ref, { found: true }));
  const stores = knownStores(dataFolder);
  const owners = Object.entries(entries).map(([key, limits]) => [key, ownerOf(key, limits, stores)] as const);
  for (const known of stores) {
    const key = owners.some(([, owner]) => owner === known) ? dueKey(known) : undefined;
    // If another process holds the lock, the next call binds it.
    if (key !== boundKey(known))
      settle(known.records, known.identity.store.root, () => known.records.answer({ limitsKey: key }));
  }
  return Object.fromEntries(
    owners.flatMap(([key, owner]) => (owner && dueKey(owner) !== key ? [[key, dueKey(owner)]] : [])),
  );
}
