import { KeeperError } from '../../core/errors';
import { countKinds, indexById } from '../../core/items';
import { changeEach, emptyReport, mergeReports, noteSetback, uncancellable, type Report } from '../../core/job';
import { refusal } from '../../core/wording/refusals';
import { distrustListing, listCopies } from '../archive/copies';
import { eraseRemainders } from '../archive/removing';
import { forgetInBackfill } from '../backfill';
import { rulesQuoting } from '../backfill/memories';
import { neverCopyRemainsOf, remainsAmong } from '../keeping/other-history';
import { namedIn } from '../library/ids';
import { changeStore, hasOpenIntent, journaled, settleIntent, type Journaled } from '../library/intent';
import { openLibrary } from '../library/opening';
import { resumeOnlyIn } from '../library/resume-only';
import { listTrash } from '../library/trash';
import type { Context } from '../records/context';
import { deleteOldIndex } from '../records/index-files';
import { forgetTitles } from '../records/journal';
import { purgeFromIndex } from '../search/database';
import { applyProposal } from './apply';
import { deleteArchived } from './deleting-copies';
import { includingTracked, proposeDelete } from './proposals';
import { ownTraceTest, tracesInOtherRecords, tracesInStore } from './traces';
import { emptyTrash, type Purge } from './trash';

export interface Forgetting extends Purge {
  awaitsCompacting: boolean;
  /** Deleted from the store, though something else that holds their text could not be. */
  partlyForgotten: string[];
  /** The agent's resume files that still hold these conversations. They are not ours to delete. */
  resumeFiles: string[];
  /** Other files that may hold their text: the agent's own, accepted memories, and our records of other stores. */
  otherFiles: string[];
}

/** Passes over each session that a fork which stays points into, or whose subagent it does. */
async function planForgetting(context: Context, ids: string[]) {
  const held = emptyReport();
  for (let left = ids; ;) {
    const plan = await planRegardless(context, left);
    if (plan.blocked.size === 0) return { ...plan, held: mergeReports(plan.held, held) };
    for (const id of plan.blocked) noteSetback(held, id, refusal('depended-on'));
    left = left.filter((id) => !plan.blocked.has(id));
  }
}

async function planRegardless(context: Context, ids: string[]) {
  const { store, records } = context;
  const held = emptyReport();
  distrustListing(records);
  const [pins, { library }] = [records.pins(), await openLibrary(context, { firstHand: true })];
  const unpinned = [...new Set(ids)].filter((id) => {
    if (pins.has(id)) noteSetback(held, id, refusal('pinned'));
    return !pins.has(id);
  });
  const other = store.archiving?.otherHistory;
  // Of other history, only our copies go.
  const isInStore = (id: string): boolean => !other?.about(id) && store.has({ id, kind: 'session' });
  const withRemains = new Set(Array.from(library.copies.keys(), (id) => other?.about(id)?.sessionId));
  const remembered = indexById(namedIn(context, library, ['past', 'trash', 'archive', 'store']));
  const family = library.family(undefined, [...remembered.keys(), ...(store.sessionIds?.() ?? [])]);
  const subagentsOf = (parents: Iterable<string>): Set<string> => family.subagentsOf(parents);
  const absent = unpinned.filter((id) => !isInStore(id));
  // Look for subagents only of known ids, since a partial id could be mistaken for a parent's.
  const departed = new Set(absent.filter((id) => remembered.has(id) || withRemains.has(id)));
  const unknown = absent.filter((id) => !departed.has(id));
  const inStore = new Set([...unpinned, ...subagentsOf(departed)].filter(isInStore));
  const proposal = includingTracked(await proposeDelete(context, { ids: [...inStore] }));
  held.skipped.push(...proposal.refused.filter(({ reason }) => reason !== 'resume-only'));
  for (const id of unknown) noteSetback(held, id, refusal('missing'));

  // A subagent that is still in the store keeps its copies.
  const withDepartedSubagents = (reached: ReadonlySet<string>): Set<string> =>
    new Set([...reached, ...[...subagentsOf(reached)].filter((id) => !isInStore(id))]);
  const going = withDepartedSubagents(new Set([...departed, ...proposal.plan.remove.map(({ id }) => id)]));
  const needed = new Set([...family.neededWithout(going)].filter((id) => going.has(id)));
  const blocked = new Set(unpinned.filter((id) => [id, ...subagentsOf([id])].some((each) => needed.has(each))));
  return { held, departed, unknown, proposal, withDepartedSubagents, going, blocked, library };
}

/** The sessions that `forget` would delete, subagents included, and those that it would skip. */
export async function previewForgetting(
  context: Context,
  { ids }: { ids: string[] },
): Promise<Report & { sessions: { id: string; title: string | null }[] }> {
  const { held, going, library } = await planForgetting(context, ids);
  const titles = new Map<string, string | undefined>();
  for (const { id, title } of namedIn(context, library, ['store', 'archive', 'trash', 'past']))
    if (going.has(id)) titles.set(id, titles.get(id) ?? title());
  return { ...held, sessions: [...going].sort().map((id) => ({ id, title: titles.get(id) ?? null })) };
}

/**
 * Deletes the sessions and their subagents, with their trash, archives, index entries, backfill and titles. Running it
 * again after a kill or a failure deletes whatever was left.
 */
export function forget(context: Context, { ids }: { ids: string[] }): Promise<Forgetting> {
  const { store } = context;
  return changeStore(context, async () => {
    const { held, departed, unknown, proposal, withDepartedSubagents, library } = await planForgetting(context, ids);
    const removal = await applyProposal(context, proposal, { operation: 'forget', permanent: true });

    const reached = new Set([...(removal.cancelled ? [] : departed), ...removal.done]);
    const going = withDepartedSubagents(reached);
    const traced = new Set([...going, ...unknown, ...remainsAmong(context, library.copies.keys(), going)]);
    const rulesFiles = rulesQuoting(context, traced);
    const erasures = await eraseTraces({ ...context, job: uncancellable }, traced, going);

    const report = mergeReports(removal, ...erasures, held);
    const troubled = new Set([...report.failed, ...report.skipped].map(({ id }) => id));
    const done = [...new Set([...report.done, ...reached])].filter((id) => going.has(id) && !troubled.has(id));
    return {
      ...report,
      done,
      partlyForgotten: removal.done.filter((id) => troubled.has(id)),
      unrecorded: [removal, ...erasures].find(({ unrecorded }) => unrecorded !== null)?.unrecorded ?? null,
      counts: { ...countKinds([]), session: done.length },
      awaitsCompacting: removal.awaitsCompacting && removal.done.length > 0,
      freedBytes: erasures.reduce((sum, { freedBytes }) => sum + freedBytes, removal.freedBytes),
      resumeFiles: [...traced].flatMap((id) => store.archiving?.findResumeFile?.(id) ?? []),
      otherFiles: [
        ...new Set([...tracesInStore(context, traced), ...rulesFiles, ...tracesInOtherRecords(context, traced)]),
      ],
    };
  });
}

type Erasure = Report & Journaled & { freedBytes: number };

/** The sessions are already deleted, so every step is tried even if an earlier one fails. */
async function eraseTraces(context: Context, ids: ReadonlySet<string>, known: ReadonlySet<string>): Promise<Erasure[]> {
  const { records } = context;
  const erasures: Erasure[] = [];
  const steps: (() => unknown)[] = [
    async () => {
      const isTrace = ownTraceTest(context, known);
      const items = (await listTrash(context)).filter((item) => ids.has(item.holder ?? item.id) || isTrace(item));
      erasures.push(await emptyTrash(context, { items }));
    },
    () => neverCopyRemainsOf(context, known),
    async () => {
      const copies = listCopies(records, ids);
      erasures.push(await deleteArchived(context, { items: [...ids].flatMap((id) => copies.get(id) ?? []) }));
    },
    () => hideResumeFiles(context, known),
    ...stepsErasingText(context, ids),
  ];
  const setbacks = { ...emptyReport(), freedBytes: 0, unrecorded: null };
  for (const step of steps) {
    try {
      await step();
    } catch (error) {
      if (setbacks.failed.length === 0) for (const id of ids) noteSetback(setbacks, id, error);
    }
  }
  return [...erasures, setbacks];
}

/** Each step takes these sessions' text out of one more kind of our records. */
export function stepsErasingText(context: Context, ids: ReadonlySet<string>): (() => unknown)[] {
  const { records } = context;
  return [
    () => eraseRemainders(records),
    () => records.catalog.forget(ids),
    () => deleteOldIndex(context.dataFolder, records),
    () => ids.size > 0 && purgeFromIndex(context.dataFolder, records.id, (id) => ids.has(id)),
    () => forgetInBackfill(context, ids),
    () => {
      // An open intent holds titles, and would bring them into the journal later.
      const cause = settleIntent(context);
      if (cause !== null && hasOpenIntent(context)) throw new KeeperError('unrecorded', cause);
    },
    () => forgetTitles(records, ids),
  ];
}

/** A conversation whose resume file remains would come back into the list, unless the journal shows its removal. */
async function hideResumeFiles(context: Context, ids: ReadonlySet<string>): Promise<void> {
  const items = (await resumeOnlyIn(context, [], new Map()))
    .filter(({ id }) => ids.has(id))
    .map(({ id }) => ({ id, kind: 'session' as const, bytes: 0, reasons: ['chosen'] }));
  if (items.length === 0) return;
  // A new intent would overwrite one that an earlier step had to leave open.
  settleIntent(context);
  const { unrecorded } = await journaled(context, { operation: 'forget', to: 'nowhere', items }, () =>
    changeEach(items, context.job, () => true),
  );
  if (unrecorded !== null) throw new KeeperError('unrecorded', unrecorded);
}
