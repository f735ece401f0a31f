import { errorCode, KeeperError } from '../core/errors';
import { countKinds } from '../core/items';
import { emptyReport, mergeReports, noteSetback, type Report } from '../core/job';
import { refusal } from '../core/refusals';
import { readCatalog } from './archive/catalog';
import { deleteArchived } from './archive/deleting';
import { lostStores } from './archive/listing';
import { forgetInBackfill } from './backfill';
import { openContext, type Context } from './context';
import { hasOpenIntent, settleIntent, type Journaled } from './intent';
import { forgetTitles, readJournal } from './journal';
import { changeStore } from './locking';
import { includingTracked, proposeDelete } from './proposals';
import { applyProposal } from './removal';
import { viewRoster } from './roster';
import { dropFromIndex } from './search/shard-file';
import { emptyTrash, listTrash, type Purge } from './trash';

export interface Forgetting extends Purge {
  awaitsCompacting: boolean;
  /** The owner's resume files that still hold these conversations. They are not ours to delete. */
  resumeFiles: string[];
  /** Other files that may hold parts of them: the owner's, and archives from where the project was before. */
  otherFiles: string[];
}

/**
 * For privacy: the sessions' folders and their subagents', their trash, archives and index entries, and their titles.
 * Run again after a kill or a failure, it takes what was left.
 */
export function forget(context: Context, { ids }: { ids: string[] }): Promise<Forgetting> {
  const { store, records } = context;
  return changeStore(context, async () => {
    const held = emptyReport();
    const pins = records.pins();
    const unpinned = [...new Set(ids)].filter((id) => {
      if (pins.has(id)) noteSetback(held, id, refusal('pinned'));
      return !pins.has(id);
    });
    const isInStore = (id: string): boolean => store.has({ id, kind: 'session' });
    const subagentsOf = (parents: ReadonlySet<string>, among: Iterable<string>): string[] =>
      [...among].filter((id) => store.archiving?.parentsOf(id).some((parent) => parents.has(parent)));

    const [remembered, absent] = [await rememberedIds(context), unpinned.filter((id) => !isInStore(id))];
    // Only of an id that we know, since a mere beginning of one can pass for a parent's.
    const departed = new Set(absent.filter((id) => remembered.has(id)));
    const inStore = new Set([...unpinned.filter(isInStore), ...subagentsOf(departed, store.sessionIds?.() ?? [])]);
    const proposal = includingTracked(await proposeDelete(context, { ids: [...inStore] }));
    const removal = await applyProposal(context, proposal, { operation: 'forget', permanent: true });
    held.skipped.push(...proposal.refused);

    // While its folder stays, its copies stay too.
    const goneSubagents = subagentsOf(new Set([...departed, ...removal.done]), remembered).filter(
      (id) => !isInStore(id),
    );
    const going = new Set([...absent, ...removal.done, ...goneSubagents]);
    const erasures = await eraseTraces(context, going);

    const report = mergeReports(removal, ...erasures, held);
    const troubled = new Set([...report.failed, ...report.skipped].map(({ id }) => id));
    const done = [...new Set(report.done)].filter((id) => going.has(id) && !troubled.has(id) && !report.cancelled);
    for (const id of absent) {
      if (!report.done.includes(id) && !troubled.has(id)) noteSetback(report, id, refusal('missing'));
    }
    return {
      ...report,
      done,
      unrecorded: [removal, ...erasures].find(({ unrecorded }) => unrecorded !== null)?.unrecorded ?? null,
      counts: { ...countKinds([]), session: done.length },
      awaitsCompacting: removal.awaitsCompacting && done.length > 0,
      freedBytes: erasures.reduce((sum, { freedBytes }) => sum + freedBytes, removal.freedBytes),
      resumeFiles: [...going].flatMap((id) => store.archiving?.findCompanion(id) ?? []),
      otherFiles: [
        ...new Set([...going].flatMap((id) => store.archiving?.tracesOf(id) ?? [])),
        ...copiesInLostStores(context, going),
      ],
    };
  });
}

/** The ids in the archive, the trash, the journal and the last listing. */
async function rememberedIds(context: Context): Promise<Set<string>> {
  const journaled = readJournal(context.records).entries.flatMap(({ items }) => items);
  const trashed = await listTrash(context);
  const listed = [readCatalog(context.records), viewRoster(context.records)].flatMap((byId) => [...byId.keys()]);
  return new Set([...listed, ...[...trashed, ...journaled].map(({ id }) => id)]);
}

type Erasure = Report & Journaled & { freedBytes: number };

/** The folders are gone by now, so an error here is reported beside that, and not in its place. */
async function eraseTraces(context: Context, ids: ReadonlySet<string>): Promise<Erasure[]> {
  const { records } = context;
  const erasures: Erasure[] = [];
  try {
    const trashed = (await listTrash(context)).filter(({ id, holder }) => ids.has(holder ?? id));
    erasures.push(await emptyTrash(context, { items: trashed }));
    const catalog = readCatalog(records);
    erasures.push(await deleteArchived(context, { items: [...ids].flatMap((id) => catalog.get(id) ?? []) }));
    dropFromIndex(records, ids);
    await forgetInBackfill(context, ids);
    // An open intent holds titles, and would bring them into the journal later.
    const cause = settleIntent(context);
    if (cause !== null && hasOpenIntent(context)) throw new KeeperError('unrecorded', cause);
    forgetTitles(records, ids);
  } catch (error) {
    const setbacks = { ...emptyReport(), cancelled: errorCode(error) === 'cancelled', freedBytes: 0, unrecorded: null };
    if (!setbacks.cancelled) for (const id of ids) noteSetback(setbacks, id, error);
    erasures.push(setbacks);
  }
  return erasures;
}

function copiesInLostStores(context: Context, ids: ReadonlySet<string>): string[] {
  return lostStores(context).flatMap((target) => {
    const catalog = readCatalog(openContext(target, context.job).records);
    return [...ids].flatMap((id) => catalog.get(id) ?? []).map(({ path }) => path);
  });
}
