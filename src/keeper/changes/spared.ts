import { unlessDiskFull } from '../../core/errors';
import { tableOf, type Item } from '../../core/items';
import { DAY, isoTime } from '../../core/times';
import type { Context } from '../records/context';

const SPARED_DAYS = 30;

const current = ({ records, now }: Context) =>
  (records.spared.read()?.items ?? []).filter(({ until }) => Date.parse(until) > now);

/** Returns the ids that sweeps must skip because the user recently restored or unticked them. */
export function sparedAmong(context: Context, items: readonly Item[]): Set<string> {
  const spared = new Set(current(context).map(({ id }) => id));
  // Each plan groups rows differently, so sparing one set of rows spares its whole table.
  const tables = new Set([...spared].flatMap((id) => (id.includes('#') ? tableOf({ id }) : [])));
  return new Set(
    items.flatMap((item) => ((item.kind === 'rows' ? tables.has(tableOf(item)) : spared.has(item.id)) ? item.id : [])),
  );
}

/** The caller holds the store's lock. */
export function spareFromSweeps(context: Context, ids: readonly string[]): void {
  if (ids.length === 0) return;
  const until = isoTime(Date.now() + SPARED_DAYS * DAY);
  const added = new Set(ids);
  const items = [...current(context).filter(({ id }) => !added.has(id)), ...[...added].map((id) => ({ id, until }))];
  // Undo and Free Up Space must work on a full disk.
  unlessDiskFull(() => context.records.spared.write({ items }));
}
