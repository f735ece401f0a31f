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

/** A container and its host can share a data folder and each have caches. This follows the other side's Forget. */
export async function followForgets(context: Context): Promise<void> {
  const { records } = context;
  const seen = lastForgetSeen.read(records.catalog) ?? 0;
  const unseen =
    deletionsOf(records)
      .peek()
      ?.sessions.filter(({ forgottenUpTo = 0 }) => forgottenUpTo > seen) ?? [];
  if (unseen.length === 0) return;
  await tryUnderLock(context, () => {
    for (const purge of cachePurges(context, new Set(unseen.map(({ id }) => id)))) purge();
    lastForgetSeen.write(
      records.catalog,
      unseen.reduce((last, { forgottenUpTo = 0 }) => Math.max(last, forgottenUpTo), 0),
    );
  });
}
