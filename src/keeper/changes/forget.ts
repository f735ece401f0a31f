import * as path from 'node:path';
import { KeeperError } from '../../core/errors';
import { applyPins, withNeeded } from '../../core/family';
import { countKinds, groupBy, indexById, oldestFirst, sessionItem, type Item } from '../../core/items';
import { emptyReport, mergeReports, noteSetback, uncancellable, type Report } from '../../core/job';
import { emptyPlan } from '../../core/plan';
import { refusal } from '../../core/wording/refusals';
import { PROMPTS, remainsId } from '../../stores/files/other-history';
import type { Trace, TraceSearch } from '../../stores/store';
import { removeTreeInBackground } from '../../system/entries';
import { statOf } from '../../system/files';
import { measure } from '../../system/measure';
import { distrustListing, everyCopy } from '../archive/copies';
import { noteDeletion } from '../archive/deletions';
import { eraseRemainders } from '../archive/removing';
import { isSessionId } from '../archive/wanted';
import { forgetInBackfill } from '../backfill';
import { rulesQuoting } from '../backfill/memories';
import { openContext } from '../identity/opening';
import { remainsAmong } from '../keeping/other-history';
import { namedIn } from '../library/ids';
import { changeStore, hasOpenIntent, settleIntent, type Journaled } from '../library/intent';
import { Library } from '../library/library';
import { setTrackedAside, strictSurvey } from '../library/survey';
import { listTrash } from '../library/trash';
import { copiesBeyondReach, mirrorStore, owedDeletions } from '../mirror/mirroring';
import { momentOf, rootsOf, type Context, type Target } from '../records/context';
import { onlyByOwner } from '../records/features';
import { forgetTitles } from '../records/journal';
import { knownStores } from '../records/store-records';
import { applyProposal } from './apply';
import { cachePurges, notePurged } from './cached-text';
import { tracesByCopies } from './copied-files';
import { forksOf } from './forks';
import { forgettable } from './objections';
import { holdProposal, lossOf, proposalFor } from './previews';
import { proposalOf, proposeDeletingCopies, proposeEmptying, type Manner, type Proposal } from './proposals';
import { forgetPrompts, ownTraceTest, tracesInOtherRecords, tracesInTrash } from './traces';
import { isNested, subagentsInNestedStores } from './worktree-stores';

/** Of other history, only our copies go. */
const isSessionInStore = (context: Context, id: string): boolean =>
  isSessionId(context, id) && context.store.has({ id, kind: 'session' });

function searchBeyond(context: Context, library: Library, ids: ReadonlySet<string>): TraceSearch {
  return {
    ...momentOf(context, {}),
    staying: [...library.idsIn('store', 'archive', 'trash')].filter((id) => !ids.has(id)),
    projects: rootsOf(context).map((root) => path.dirname(root)),
  };
}

/** What git tracks is only named. So is a file outside the store while a copy of the project has these sessions too. */
async function tracesOf(context: Context, library: Library, ids: ReadonlySet<string>): Promise<Trace[]> {
  const { root } = context.store.ref;
  const traces =
    (ids.size > 0 && (await context.store.tracesOf?.([...ids], searchBeyond(context, library, ids)))) || [];
  const own = traces.flatMap(({ path: file, holder }) => (holder === undefined ? [] : path.relative(root, file)));
  const isOutside = (name: string): boolean => name.startsWith('..') || path.isAbsolute(name);
  const asItem = (name: string): Item => ({
    id: name.replaceAll(path.sep, '/'),
    kind: 'leftover',
    bytes: null,
    reasons: [],
    fingerprint: '',
  });
  const remove = own.filter((name) => !isOutside(name)).map(asItem);
  const { tracked } = await setTrackedAside(context, { ...emptyPlan(), remove });
  const apart = knownStores(context.dataFolder).filter(({ identity }) => !isNested(context, identity.store));
  const isShared = own.some(isOutside) && tracesInOtherRecords(context, ids, apart).length > 0;
  const names = [...tracked.map(({ id }) => id), ...(isShared ? own.filter(isOutside) : [])];
  const staying = new Set(names.map((name) => path.resolve(root, name)));
  const allowed = traces.map((trace) => (staying.has(trace.path) ? { path: trace.path } : trace));
  return [...allowed, ...(await tracesByCopies(context, library, ids))];
}

const forksAmong = (context: Context, library: Library, ids: ReadonlySet<string>): Promise<string[]> =>
  forksOf(context, library, ids, searchBeyond(context, library, ids));

/** What can be forgotten in one store. */
async function choose(context: Context, ids: readonly string[]) {
  const { store } = context;
  if (!store.remove) throw onlyByOwner(store);
  distrustListing(context.records);
  const { library, policy, sessions } = await strictSurvey(context);
  const known = groupBy(namedIn(context, library, ['store', 'archive', 'trash', 'past']), ({ id }) => id);
  const other = store.archiving?.otherHistory;
  const remains = [...library.copies.keys(), ...(other?.list().map(({ id }) => id) ?? [])];
  const withRemains = new Set(
    remains.flatMap((id) => (other?.about(id)?.kind === 'remains' ? [id, other.about(id)?.sessionId] : [])),
  );
  // Look for subagents only of known ids, since a partial id could be mistaken for a parent's.
  const isKnown = (id: string): boolean => known.has(id) || withRemains.has(id);
  const family = library.family(undefined, known.keys());
  const { going, refused } = forgettable(context, library, family, ids.filter(isKnown));
  const missing = emptyReport();
  for (const id of new Set(ids)) if (!isKnown(id)) noteSetback(missing, id, refusal('missing'));
  refused.push(...missing.skipped);
  const titled = (id: string) => ({
    id,
    title: known.get(id)?.reduce<string | undefined>((found, { title }) => found ?? title(), undefined) ?? null,
  });
  return { context, library, policy, sessions, going, refused, titled };
}

async function proposeForgetting({
  context,
  library,
  policy,
  sessions,
  going,
  refused,
  titled,
}: Awaited<ReturnType<typeof choose>>) {
  const inStore = library.inFolder.filter(({ id }) => going.has(id)).sort(oldestFirst);
  const items = inStore.map((session) => sessionItem(session, ['chosen']));
  const traces = await tracesOf(context, library, going);
  const files = traces.flatMap(({ path: file, holder }) => (holder === undefined ? [] : file));
  const all = [...going].sort().map(titled);
  const proposal = proposalOf(context, 'store', items, {
    policy,
    sessions,
    refused,
    forgets: { titles: new Map(all.map(({ id, title }) => [id, title])), files },
  });
  return { target: context.target, proposal, all, files };
}

/** The parts of a previewed Forget that are in other stores. */
const elsewhere = new WeakMap<Proposal, { target: Target; proposal: Proposal }[]>();

export async function previewForgetting(context: Context, { ids }: { ids: string[] }) {
  const here = await choose(context, ids);
  const { library, going, titled } = here;
  const choices = [here];
  for (const nested of await subagentsInNestedStores(context, going))
    choices.push(await choose(nested.other, nested.ids));
  // What one store protects stays in all of them.
  const refused = choices.flatMap((choice) => choice.refused);
  for (const choice of choices) for (const { id } of refused) choice.going.delete(id);
  const [own, others] = [await proposeForgetting(here), await Promise.all(choices.slice(1).map(proposeForgetting))];
  elsewhere.set(own.proposal, others);
  const all = [...indexById([...others, own].flatMap((part) => part.all)).values()];
  const heldByForks = refused.flatMap(({ id, reason }) => (reason === 'depended-on' ? id : []));
  const asItems = all.map(({ id, title }) => ({ id, title: title ?? id, kind: 'session' as const }));
  return {
    token: holdProposal(own.proposal),
    refused,
    /** Subagents included. */
    sessions: all,
    loss: lossOf(context, library, asItems),
    forks: (await forksAmong(context, library, new Set([...going, ...heldByForks]))).map(titled),
    /** The agent's files, outside the sessions' own, that go too. */
    files: [...new Set([own, ...others].flatMap((part) => part.files))],
  };
}

export const FORGET: Manner = { operation: 'forget', permanent: true };

/**
 * Deletes the sessions that the preview showed, with their other files, trash, archives, index entries, backfill and
 * titles. Running it again after a kill or a failure deletes whatever was left.
 */
export async function forget(context: Context, { token }: { token: string }) {
  const proposal = proposalFor(token);
  const own = await forgetIn(context, proposal);
  const [parts, setbacks] = [[own], emptyReport()];
  const stays = (id: string): boolean => proposal.forgets?.titles.has(id) === true && !own.traced.has(id);
  const isFree = (id: string): boolean => ![id, ...(context.store.archiving?.parentsOf?.(id) ?? [])].some(stays);
  for (const { target, proposal: part } of elsewhere.get(proposal) ?? []) {
    const ids = [...(part.forgets?.titles.keys() ?? [])].filter(isFree);
    try {
      // Their parent is gone already, so it is too late to cancel.
      parts.push(await forgetIn(openContext(target, uncancellable), part, ids));
    } catch (error) {
      for (const id of ids) noteSetback(setbacks, id, error);
    }
  }

  const ofAll = <T>(pick: (part: typeof own) => Iterable<T>): T[] => [
    ...new Set(parts.flatMap((part) => [...pick(part)])),
  ];
  const report = mergeReports(...parts.map((part) => part.report), setbacks);
  const troubled = new Set([...report.failed, ...report.skipped].map(({ id }) => id));
  const done = ofAll((part) => part.gone).filter((id) => !troubled.has(id));
  const traced = new Set(ofAll((part) => part.traced));
  const erasures = ofAll((part) => [part.removal, ...part.erasures]);
  const resumeFiles = [...traced].flatMap((id) => context.store.archiving?.findResumeFile?.(id) ?? []);
  const isNamed = new Set(resumeFiles);
  const left = ofAll((part) => part.found).filter((file) => statOf(file) && !isNamed.has(file));
  return {
    ...own.removal,
    ...report,
    done,
    /** The sessions that stay, and hold a copy of their text. */
    forks: ofAll((part) => part.forks),
    /** The agent's resume files that still hold these conversations. */
    resumeFiles,
    /** The second place, if it could not be reached, and so may hold them until a later pass. */
    pendingIn: owedDeletions(context),
    /** The agent's files, outside the sessions' own, that went too. */
    deletedFiles: ofAll((part) => part.shownFiles).filter((file) => !statOf(file)),
    /** Deleted from the store, though something else that holds their text could not be. */
    partlyForgotten: ofAll((part) => part.removal.done).filter((id) => troubled.has(id)),
    unrecorded: erasures.find(({ unrecorded }) => unrecorded !== null)?.unrecorded ?? null,
    counts: { ...countKinds([]), session: done.length },
    awaitsCompacting: own.removal.awaitsCompacting && own.removal.done.length > 0,
    freedBytes: erasures.reduce((sum, { freedBytes }) => sum + freedBytes, 0),
    /** Other files that may hold their text: the agent's own, accepted memories, and our records of other stores. */
    otherFiles: [...new Set([left, ofAll((part) => part.named), tracesInOtherRecords(context, traced)].flat())],
  };
}

function forgetIn(context: Context, proposal: Proposal, forgets = [...(proposal.forgets?.titles.keys() ?? [])]) {
  return changeStore(context, async () => {
    const [{ plan }, titles] = [proposal, proposal.forgets?.titles];
    const [shown, shownFiles] = [new Set(forgets), new Set(proposal.forgets?.files)];
    const library = new Library(context, applyPins(proposal.sessions, context.records.pins()));
    const family = library.family(undefined, forgets);
    const allowed = forgettable(context, library, family, forgets);
    const going = new Set(forgets.filter((id) => allowed.going.has(id)));
    // A log tells which other files are its session's, so these are looked for while it is there.
    const [tracesBefore, forks] = [await tracesOf(context, library, going), await forksAmong(context, library, going)];
    const remove = plan.remove.filter(({ id }) => going.has(id));
    const removal = await applyProposal(context, { ...proposal, plan: { ...plan, remove } }, FORGET);

    // What stays in the store keeps its copies, and so do its subagents and all that it points into.
    const [removed, planned] = [new Set(removal.done), indexById(remove)];
    const stayed = [...going].filter((id) => !removed.has(id) && (removal.cancelled || isSessionInStore(context, id)));
    const staying = withNeeded(stayed, (id) => [...family.needsOf(id), ...family.subagentsOf([id])]);
    const gone = new Set([...going].filter((id) => removed.has(id) || !staying.has(id)));
    const held = emptyReport();
    held.skipped = [...proposal.refused, ...allowed.refused.filter(({ id }) => shown.has(id))];
    for (const id of stayed) if (!planned.has(id) && !removal.cancelled) noteSetback(held, id, refusal('changed'));

    const after = { ...context, job: uncancellable };
    const found = gone.size === going.size ? tracesBefore : await tracesOf(after, library, gone);
    // A file that the preview did not show is only named.
    const traces = found.map((trace): Trace => (shownFiles.has(trace.path) ? trace : { path: trace.path }));
    // An id that we no longer know may still have text in our records, if an earlier run was killed.
    const unknown = proposal.refused.flatMap(({ id, reason }) => (reason === 'missing' ? id : []));
    const remains = remainsAmong(context, [...library.copies.keys(), ...[...gone].map(remainsId)], gone);
    const traced = new Set([...gone, ...unknown, ...remains]);
    const rulesFiles = rulesQuoting(context, traced);
    const erasures: Erasure[] = [await deleteFiles(after, traces)];
    let promptCopies: string[] = [];
    const take = async (doomed: Proposal) => erasures.push(await applyProposal(after, doomed, FORGET));
    const setbacks = await eraseText(after, traced, new Set([...gone].flatMap((id) => titles?.get(id) ?? [])), [
      async () => {
        const isTrace = ownTraceTest(after, gone);
        const items = (await listTrash(after)).filter((item) => traced.has(item.holder ?? item.id) || isTrace(item));
        await take(await proposeEmptying(after, { items }));
      },
      () => take(proposeDeletingCopies(after, everyCopy(context.records, traced))),
      async () => (promptCopies = await forgetPrompts(after, gone)),
    ]);

    return {
      report: mergeReports(removal, ...erasures, setbacks, held),
      gone: [...removed, ...gone],
      found: traces.map((trace) => trace.path),
      named: [tracesInTrash(context, traced), promptCopies, rulesFiles, copiesBeyondReach(context, traced)].flat(),
      removal,
      erasures,
      traced,
      forks,
      shownFiles,
    };
  });
}

type Erasure = Report & Journaled & { freedBytes: number };

/** Deletes the traces that are one session's alone. */
async function deleteFiles({ job }: Context, traces: readonly Trace[]): Promise<Erasure> {
  const own: Erasure = { ...emptyReport(), freedBytes: 0, unrecorded: null };
  for (const { path: file, holder } of traces) {
    if (holder === undefined) continue;
    try {
      const { bytes } = await measure(file, job);
      await removeTreeInBackground(file);
      own.freedBytes += bytes;
    } catch (error) {
      noteSetback(own, holder, error);
    }
  }
  return own;
}

/** Takes these sessions' text out of our records, after the `first` steps. Every step is tried even if an earlier one fails. */
export async function eraseText(
  context: Context,
  ids: ReadonlySet<string>,
  titles: ReadonlySet<string> = new Set(),
  first: (() => unknown)[] = [],
): Promise<Report> {
  const { records } = context;
  const setbacks = emptyReport();
  const steps = [
    ...first,
    () => eraseRemainders(records),
    ...cachePurges(context, ids),
    () => forgetInBackfill(context, ids),
    () => {
      // An open intent holds titles, and would bring them into the journal later.
      const cause = settleIntent(context);
      if (cause !== null && hasOpenIntent(context)) throw new KeeperError('unrecorded', cause);
    },
    () => forgetTitles(records, ids, titles),
    () => noteDeletion(records, ids, { isForget: true }),
    () => setbacks.failed.length === 0 && notePurged(context, ids),
    () => mirrorStore(context, new Set([...ids, PROMPTS.id])),
  ];
  for (const step of steps) {
    try {
      await step();
    } catch (error) {
      if (setbacks.failed.length === 0) for (const id of ids) noteSetback(setbacks, id, error);
    }
  }
  return setbacks;
}
