import * as path from 'node:path';
import type { Session } from '../core/items';
import { stampOf, statOf } from '../system/files';
import type { Catalog } from './archive/catalog';
import type { Context } from './context';
import { journalPath, readJournal } from './records/journal';
import type { StoreRecords } from './records/store-records';

const removals = new WeakMap<StoreRecords, { stamp: string; times: Map<string, number> }>();

/** When the user last removed each session, by any route. */
function removalTimes(records: StoreRecords): Map<string, number> {
  const stamp = stampOf(statOf(journalPath(records)));
  const known = removals.get(records);
  if (known?.stamp === stamp) return known.times;
  const times = new Map<string, number>();
  for (const { at, to, items } of readJournal(records).entries.toReversed())
    for (const { id } of to === 'unknown' ? [] : items) times.set(id, to === 'store' ? 0 : Date.parse(at));
  removals.set(records, { stamp, times });
  return times;
}

/**
 * The conversations of which the agent has only its resume file. That file outlives a session's folder, so those that
 * the user has removed, or that the archive holds with their log, are left out.
 */
export async function resumeOnlyIn(
  context: Context,
  inStore: readonly Session[],
  catalog: Catalog,
): Promise<Session[]> {
  const { store, records, job, now } = context;
  const { archiving, ref } = store;
  if (!archiving || context.caller.sandbox) return [];
  const roots = [ref.root, ...(records.identity.peek()?.formerRoots ?? [])];
  const found = await archiving.resumeOnly(
    roots.map((root) => path.dirname(root)),
    inStore,
    { job, now },
  );
  return found.filter(
    ({ id, updatedAt }) =>
      (catalog.get(id)?.every(({ label }) => label?.isResumeOnly ?? !label) ?? true) &&
      (removalTimes(records).get(id) ?? 0) < (updatedAt ?? 0),
  );
}
