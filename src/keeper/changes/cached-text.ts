import * as z from 'zod';
import { deletionsOf } from '../archive/deletions';
import { deleteStrandedCaches } from '../records/cache-folder';
import { singleRow } from '../records/catalog';
import type { Context } from '../records/context';
import { deleteOldIndex } from '../records/index-files';
import { tryUnderLock } from '../records/locking';
import { purgeFromIndex } from '../search/database';

/** The steps that take these sessions' text out of the caches. The caller holds the store's lock. */
export const cachePurges = ({ dataFolder, records }: Context, ids: ReadonlySet<string>): (() => unknown)[] => [
  () => records.catalog.forget(ids),
  () => deleteOldIndex(dataFolder, records),
  () => deleteStrandedCaches(dataFolder),
  () => ids.size > 0 && purgeFromIndex(dataFolder, records.id, (id) => ids.has(id)),
];

const lastForgetSeen = singleRow('last forget seen', z.number());

function unseenForgets({ records }: Context) {
  const [seen, deletions] = [lastForgetSeen.read(records.catalog) ?? 0, deletionsOf(records).peek()?.sessions ?? []];
  return deletions.flatMap(({ id, forgottenUpTo: at = 0 }) => (at > seen ? { id, at } : []));
}

/** Follows `cachePurges`, so that the next pass does not repeat them. */
export function notePurged(context: Context, ids: ReadonlySet<string>): void {
  const unseen = unseenForgets(context);
  const latest = unseen.reduce((last, { at }) => Math.max(last, at), 0);
  if (latest > 0 && unseen.every(({ id }) => ids.has(id))) lastForgetSeen.write(context.records.catalog, latest);
}

/** A container and its host can share a data folder and each have caches. This follows the other side's Forget. */
export async function followForgets(context: Context): Promise<void> {
  if (unseenForgets(context).length === 0) return;
  await tryUnderLock(context, () => {
    const ids = new Set(unseenForgets(context).map(({ id }) => id));
    for (const purge of cachePurges(context, ids)) purge();
    notePurged(context, ids);
  });
}
