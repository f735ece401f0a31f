import { groupBy, totalBytes, type Session } from '../../core/items';
import { oldestUnitFirst, type Unit } from '../../core/space';
import { databaseOf } from '../../stores/files/moving';
import type { Doomed } from '../changes/proposals';

/** Names one id for each family that `kinOf` links among `ids`. What has the same head can only go together. */
export function headsAmong(ids: readonly string[], kinOf: (id: string) => string[]): (id: string) => string {
  const above = new Map(ids.map((id) => [id, id]));
  const headOf = (id: string): string => {
    let head = id;
    for (let next; (next = above.get(head) ?? head) !== head;) head = next;
    if (head !== id) above.set(id, head);
    return head;
  };
  for (const id of above.keys()) for (const kin of kinOf(id)) if (above.has(kin)) above.set(headOf(id), headOf(kin));
  return headOf;
}

/** The oldest first. Sessions go with their kin, rows with their session, a database with its write-ahead log, and an item with those that it is tied to. */
export function unitsOf(
  items: readonly Doomed[],
  above: (id: string) => string[],
  tiesOf: (item: Doomed) => Doomed[],
  timeOf: (item: Doomed) => Session['updatedAt'] | undefined,
): Unit[] {
  const ownerOf = ({ id, kind, holder = id }: Doomed): string =>
    kind === 'leftover' ? (databaseOf(id) ?? id) : holder;
  const owned = groupBy(items, ownerOf);
  const headOf = headsAmong([...owned.keys()], (id) => [
    ...above(id),
    ...(owned.get(id) ?? []).flatMap(tiesOf).map(ownerOf),
  ]);
  return Array.from(groupBy(items, (item) => headOf(ownerOf(item))).values(), (members): Unit => {
    const times = members.flatMap((item) => timeOf(item) ?? []);
    return {
      ids: members.map(({ id }) => id),
      sessions: members.flatMap(({ id, kind, holder }) => (kind === 'session' ? id : (holder ?? []))),
      bytes: totalBytes(members),
      at: times.length > 0 ? times.reduce((a, b) => Math.max(a, b)) : null,
    };
  }).sort(oldestUnitFirst);
}

/** For an offer that is taken whole or not at all. */
export const asOneUnit = (bytes: number): Unit[] => [{ ids: [], sessions: [], bytes, at: null }];

/** Shares an estimate for all of them out among the units. */
export function scaledTo(units: readonly Unit[], bytes: number): Unit[] {
  const whole = Math.max(1, totalBytes(units));
  let [passed, given] = [0, 0];
  return units.map((unit) => {
    const share = Math.round((bytes * (passed += unit.bytes)) / whole) - given;
    given += share;
    return { ...unit, bytes: share };
  });
}
