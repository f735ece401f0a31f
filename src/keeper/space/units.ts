import { groupBy, totalBytes, type Session } from '../../core/items';
import { oldestUnitFirst, type Unit } from '../../core/space';
import { databaseOf } from '../../stores/files/moving';
import type { Doomed } from '../changes/proposals';

/** Follows each id up through `above`, as far as that leads among `ids`. What has the same head can only go together. */
export function headsAmong(ids: readonly string[], above: (id: string) => string[]): (id: string) => string {
  const among = new Set(ids);
  return (id) => {
    const passed = new Set([id]);
    for (let next; (next = above(id).find((each) => among.has(each) && !passed.has(each))) !== undefined;)
      passed.add((id = next));
    return id;
  };
}

/** The oldest first. Sessions go with their kin, rows with their session, and a database with its write-ahead log. */
export function unitsOf(
  items: readonly Doomed[],
  above: (id: string) => string[],
  timeOf: (item: Doomed) => Session['updatedAt'] | undefined,
): Unit[] {
  const ownerOf = ({ id, kind, holder = id }: Doomed): string =>
    kind === 'leftover' ? (databaseOf(id) ?? id) : holder;
  const headOf = headsAmong(items.map(ownerOf), above);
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
