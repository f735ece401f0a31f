import * as path from 'node:path';
import type { Session } from '../../core/items';
import type { PassedOver } from '../../stores/store';
import { stampOf, statOf } from '../../system/files';
import type { CopiesById } from '../archive/copies';
import { deletionsOf } from '../archive/deletions';
import { momentOf, rootsOf, type Context } from '../records/context';
import { journalPath, readJournal } from '../records/journal';
import { knownStores, type StoreRecords } from '../records/store-records';

/** When the user last removed each session, other than to the archive. */
export function removalTimes(records: StoreRecords): Map<string, number> {
  const stamp = stampOf(statOf(journalPath(records)));
  const known = records.catalog.recall<Map<string, number>>('removal times', stamp);
  if (known) return known;
  const times = new Map<string, number>();
  for (const { at, to, items } of readJournal(records).entries.toReversed())
    for (const { id } of to === 'unknown' ? [] : items)
      times.set(id, to === 'store' || to === 'archive' ? 0 : Date.parse(at));
  return records.catalog.remember('removal times', stamp, times);
}

/**
 * The conversations of which the agent has only its resume file. That file outlives a session's folder, so those that
 * the user has removed, or of which the archive has a sound log, are left out until they are continued.
 */
export async function resumeOnlyIn(
  context: Context,
  inStore: readonly Session[],
  copiesById: CopiesById,
): Promise<{ sessions: Session[]; passedOver: PassedOver[] }> {
  const { store, records } = context;
  const { archiving } = store;
  if (!archiving?.resumeOnly || context.caller.sandbox) return { sessions: [], passedOver: [] };
  const roots = rootsOf(context);
  const found = await archiving.resumeOnly(
    roots.map((root) => path.dirname(root)),
    inStore,
    momentOf(context, {}, { isOnlyALook: true }),
  );
  if (found.sessions.length === 0) return found;
  // What the user removed from an earlier project at this path stays removed too.
  const earlier = knownStores(context.dataFolder).filter(({ identity }) => roots.includes(identity.store.root));
  const removed = [records, ...earlier.map((known) => known.records)].map(removalTimes);
  // Forget leaves a resume file that a copy of the project needs, and may have had nothing else to remove.
  const forgotten = (deletionsOf(records).peek()?.sessions ?? []).filter(({ isWhole }) => isWhole);
  removed.push(new Map(forgotten.map(({ id, forgottenUpTo = 0 }) => [id, forgottenUpTo])));
  const sessions = found.sessions.filter(({ id, updatedAt }) => {
    const archived = (copiesById.get(id) ?? []).flatMap(({ label, problem, isNewer }) =>
      isNewer ? Infinity : label && !label.isResumeOnly && problem === null ? Date.parse(label.archivedAt) : [],
    );
    return Math.max(...archived, ...removed.map((times) => times.get(id) ?? 0)) < (updatedAt ?? 0);
  });
  return { ...found, sessions };
}
