import * as path from 'node:path';
import { t } from '@vscode/l10n';
import type { OutcomeCounts } from '../../core/backfill/outcomes';
import { cancellation, KeeperError, newerFormat, unlessDiskFails } from '../../core/errors';
import {
  countKinds,
  countRows,
  indexById,
  isCheckpoints,
  isFromPile,
  isSession,
  totalBytes,
  type Item,
  type KindCounts,
  type RowCounts,
} from '../../core/items';
import { changeEach, emptyReport, mergeReports, noteSetback, type Report } from '../../core/job';
import { refusal } from '../../core/wording/refusals';
import { statOf } from '../../system/files';
import { allCopies, distrustListing, isEarlierCopy, listCopies, spentAmong } from '../archive/copies';
import type { Copy } from '../archive/copy';
import { noteDeletion } from '../archive/deletions';
import { Inventory } from '../archive/inventory';
import { archiveFolder } from '../archive/label';
import { removeCopies } from '../archive/removing';
import { TAR_FILES } from '../archive/version-1';
import { backfill } from '../backfill';
import { assertRecordsAtHand } from '../identity/missing';
import { changeStore, journaled, type Intent, type Journaled } from '../library/intent';
import { strictSurvey } from '../library/survey';
import { listTrash, type TrashItem } from '../library/trash';
import { momentOf, type Context } from '../records/context';
import { onlyByOwner, unsupported } from '../records/features';
import { withMaskedTitle } from '../records/store-records';
import { purgeFromIndex } from '../search/database';
import { dropSpentRecords, openBatch } from './batches';
import { guardsWork, holdsWork, judge, keyInTrash } from './objections';
import { findLeftovers, findPiles, type Doomed, type Manner, type Proposal } from './proposals';
import { archiverFor, copyFromTrash } from './securing';
import { spareFromSweeps } from './spared';

export interface Removal extends Report, Journaled {
  counts: KindCounts;
  rows: RowCounts;
  /** The trash batch that Undo restores. `null` after permanent deletion, or if nothing was removed. */
  batch: string | null;
  trashedBytes: number;
  /** After archiving, this is the size of the originals minus that of their new archives. */
  freedBytes: number;
  /** The size of the archives. `null` unless sessions were archived. */
  archivedBytes: number | null;
  /** Rows were deleted for good, but the database is as large as before. */
  awaitsCompacting: boolean;
  backfilled: OutcomeCounts | null;
}

/** Every deletion goes through this function, which checks the proposal again under the store's lock. */
export function applyProposal(context: Context, proposal: Proposal, manner: Manner): Promise<Removal> {
  return changeStore(context, async () => {
    assertRecordsAtHand(context);
    const held = emptyReport();
    const grownBytes = proposal.from === 'trash' ? await copyFirst(context, proposal, manner, held) : 0;
    const items = await recheck(context, proposal, manner, held);
    const take = { store: removeFromStore, trash: purgeTrash, archive: deleteCopies }[proposal.from];
    const { moved, ...taken } = await take(context, { ...proposal, items, grownBytes }, manner, held);
    if (proposal.from !== 'store' || manner.permanent) dropFromIndex(context, moved, manner);
    return {
      batch: null,
      trashedBytes: 0,
      archivedBytes: null,
      awaitsCompacting: false,
      backfilled: null,
      ...taken,
      ...mergeReports(taken, held),
      counts: countKinds(moved),
      rows: countRows(moved),
      freedBytes: taken.freedBytes ?? totalBytes(moved),
    };
  });
}

/** The search index holds text, which must not outlive a deletion. The next search adds what is left of these sessions. */
function dropFromIndex({ dataFolder, records }: Context, deleted: Intent['items'], { operation }: Manner): void {
  const ids = new Set(deleted.flatMap((item) => item.holder ?? (isSession(item) ? item.id : [])));
  // Each purge rewrites the whole index, so Forget does one for all of its steps.
  if (ids.size > 0 && operation !== 'forget') purgeFromIndex(dataFolder, records.id, (id) => ids.has(id));
}

const entriesOf = async (context: Context, items: readonly Doomed[]): Promise<TrashItem[]> => {
  const going = new Set(items.map(keyInTrash));
  return (going.size > 0 ? await listTrash(context) : []).filter((item) => going.has(keyInTrash(item)));
};

/** In a kept store, copies what is about to leave the trash. Gives the bytes that this took. */
async function copyFirst(context: Context, { plan }: Proposal, manner: Manner, held: Report): Promise<number> {
  const entries = guardsWork(context, manner) ? await entriesOf(context, plan.remove) : [];
  const { grownBytes, ...report } = await copyFromTrash(
    context,
    entries.filter((item) => holdsWork(context, item)),
  );
  if (report.cancelled) throw cancellation();
  Object.assign(held, report);
  return grownBytes;
}

/** Looks again for leftovers of the same sort as these, this time with the agent's real locks. */
async function stillUnused(context: Context, leftovers: readonly Item[]): Promise<Item[]> {
  if (leftovers.length === 0) return [];
  const surveyed = await strictSurvey(context);
  if (!leftovers.every(isFromPile))
    return findLeftovers(context, surveyed, { forRemoval: true, withCheckpoints: leftovers.some(isCheckpoints) });
  const piles = await findPiles(context, surveyed, { forRemoval: true });
  return piles.flatMap(({ entries }) => entries.flatMap(({ item }) => item ?? []));
}

/** Gives the items that may still go, and notes the others in `held`. The store checks use and changes under its agent's locks. */
async function recheck(context: Context, proposal: Proposal, manner: Manner, held: Report): Promise<Doomed[]> {
  const { from, plan, shownAsLost } = proposal;
  if (plan.remove.length > 0) distrustListing(context.records);
  const isLeftover = ({ kind }: Item): boolean =>
    from === 'store' && kind === 'leftover' && context.store.leftovers !== undefined;
  const unused = indexById(await stillUnused(context, plan.remove.filter(isLeftover)));
  let now = await judge(context, proposal, manner);
  const uncopied = indexById([...held.failed, ...held.skipped]);
  const doubtful = plan.remove.flatMap((item) => {
    const prove = !now.objectionTo(item) && now.proofOf?.(item);
    return prove ? { id: item.id, item, prove } : [];
  });
  const unproven = new Set(doubtful.map(({ item }) => item));
  const proof = await changeEach(
    doubtful.filter(({ id }) => !uncopied.has(id)),
    context.job,
    async ({ item, prove }) => {
      if (!(await prove())) throw refusal('only-copy');
      unproven.delete(item);
    },
  );
  if (proof.cancelled) throw cancellation();
  Object.assign(held, mergeReports(held, { ...proof, done: [] }));
  const remove = plan.remove.filter((item) => !unproven.has(item));
  // What has turned out to stay may need others.
  if (unproven.size > 0) now = await judge(context, { ...proposal, plan: { ...plan, remove } }, manner);
  const isForGood = manner.permanent && manner.operation !== 'forget';
  return remove.filter((item) => {
    const losesMoreThanShown = isForGood && shownAsLost?.has(item) === false && now.losesWork(item);
    const objection =
      now.objectionTo(item) ||
      (isLeftover(item) && !unused.has(item.id) && 'needed') ||
      (losesMoreThanShown && 'changed');
    if (objection) noteSetback(held, item.id, refusal(objection));
    return !objection;
  });
}

type Checked = Proposal & { items: Doomed[]; grownBytes: number };
type Taken = Report & Journaled & Partial<Removal> & { moved: Intent['items'] };

/** What has gone, less what its new copies take. */
function freedBy(items: readonly Item[], { done }: Report, grownBytes: number): number {
  const gone = new Set(done);
  return Math.max(0, totalBytes(items.filter(({ id }) => gone.has(id))) - grownBytes);
}

async function removeFromStore(context: Context, proposal: Checked, manner: Manner, held: Report): Promise<Taken> {
  const { store } = context;
  const { operation, permanent, archive = false } = manner;
  const remove = store.remove?.bind(store);
  if (!remove) throw onlyByOwner(store);
  if (archive && !store.archiving) throw unsupported(store, t`archived`);
  const { items, backfilled } = manner.backfill
    ? await backfillFirst(context, proposal.items, held)
    : { items: proposal.items, backfilled: null };
  const unticked = proposal.plan.keep.flatMap(({ id, reasons }) => (reasons.includes('spared') ? id : []));
  if (operation !== 'sweep') spareFromSweeps(context, unticked);

  const [sessions, isGuarded] = [indexById(proposal.sessions), guardsWork(context, manner)];
  const isCopiedFirst = ({ id, kind, holder = id }: Item): boolean =>
    (archive && kind === 'session') ||
    (isGuarded && (kind === 'session' || kind === 'rows') && sessions.get(holder)?.holdsWork === true);
  const recorded = items.map((item) => {
    const { id, kind, bytes, reasons, title, holder, rows } = item;
    const session = isSession(item) ? sessions.get(id) : undefined;
    const copied = isCopiedFirst(item) || session?.copy === 'current';
    return {
      id,
      kind,
      bytes,
      holder,
      rows,
      reasons: session?.holdsWork === false ? [...new Set([...reasons, 'empty'])] : reasons,
      // A history's name comes from its workspace, which may be gone by the time that the trash is listed.
      title: kind === 'history' ? store.titleOf(id) : title,
      copied,
      copyStamp: copied && store.needsCompacting ? sessions.get(holder ?? id)?.contentStamp : undefined,
    };
  });
  const awaitsCompacting = permanent && store.needsCompacting === true;
  const batch = permanent || items.length === 0 ? null : openBatch(context, recorded.map(withMaskedTitle));
  const archiver = items.some(isCopiedFirst) ? archiverFor(context, proposal) : undefined;
  const to = permanent ? (archive ? 'archive' : 'nowhere') : 'trash';
  const { moved, ...report } = await journaled(
    context,
    { operation, to, batch: batch ?? undefined, items: recorded, ...(awaitsCompacting && { freedBytes: 0 }) },
    async () => {
      // On a full disk, each small session makes room for a larger one's copy.
      const ordered = archiver && permanent ? items.toSorted((a, b) => (a.bytes ?? 0) - (b.bytes ?? 0)) : items;
      const secure = async (item: Item): Promise<void> => {
        if (isCopiedFirst(item)) await archiver?.secure(item.holder ?? item.id);
      };
      const disposal = batch === null ? 'permanent' : { batch };
      const removed = await remove(ordered, disposal, momentOf(context, proposal.policy), archiver && secure);
      const freedBytes = archiver && freedBy(items, removed, archiver.finish());
      return { ...removed, freedBytes: permanent && !awaitsCompacting ? freedBytes : undefined };
    },
  );
  context.records.catalog.drop(new Set(moved.filter(isSession).map(({ id }) => id)));
  const archived = moved.flatMap(({ id }) => archiver?.sizes.get(id) ?? []);
  // An empty session gets no copy unless it is archived, and the summary must not say that it has one.
  const isArchived = archived.length > 0 && archived.length === moved.filter(isSession).length;
  const canUndo = moved.some(({ kind }) => kind !== 'lock');
  if (batch !== null && !canUndo) dropSpentRecords(context);
  return {
    ...report,
    moved,
    awaitsCompacting,
    backfilled,
    batch: canUndo ? batch : null,
    trashedBytes: permanent ? 0 : totalBytes(moved),
    freedBytes: permanent && !awaitsCompacting ? report.freedBytes : 0,
    archivedBytes: isArchived ? totalBytes(archived) : null,
  };
}

async function purgeTrash(context: Context, { items, grownBytes }: Checked, manner: Manner): Promise<Taken> {
  const entries = await entriesOf(context, items);
  const operation = manner.operation === 'expire' ? 'expire' : 'empty-trash';
  const report = await journaled(context, { operation, to: 'nowhere', items }, async () => {
    const purged = await context.store.trash.purge(entries, context.job);
    return grownBytes === 0 ? purged : { ...purged, freedBytes: freedBy(items, purged, grownBytes) };
  });
  dropSpentRecords(context);
  return report;
}

/** Pruning and sweeping never come here, so they never delete an archived copy. */
async function deleteCopies(context: Context, { items }: Checked, manner: Manner): Promise<Taken> {
  const { records } = context;
  const byId = listCopies(records, new Set(items.map(({ id }) => id)));
  const copies = items.flatMap(({ id, copy }) => byId.get(id)?.find(({ file }) => file === copy) ?? []);
  const report = await journaled(context, { operation: 'delete-archive', to: 'nowhere', items }, async () => {
    const allowed: Copy[] = [];
    const checked = await changeEach(copies, context.job, (copy) => {
      if (copy.isNewer) throw newerFormat(copy.path);
      allowed.push(copy);
    });
    // A kill can have left a copy that one of these replaced, which must not come back in its place.
    const spent = spentAmong(allCopies(records, new Set(checked.done)));
    // An earlier copy may be deleted for a key that only it holds, so its words leave the index at once.
    const earlier = new Set(allowed.flatMap((copy) => (isEarlierCopy(copy, byId.get(copy.id) ?? []) ? copy.id : [])));
    dropFromIndex(
      context,
      items.filter(({ id }) => earlier.has(id)),
      manner,
    );
    const freedBytes = removeCopies(records, [...spent, ...allowed]);
    // The second place keeps its sound twin of a damaged copy.
    const sound = allowed.filter(({ problem }) => problem === null);
    unlessDiskFails(() => noteDeletion(records, new Set(sound.map(({ id }) => id)), { copies: sound }));
    return { ...checked, freedBytes };
  });
  records.catalog.table(TAR_FILES).keepOnly((name) => statOf(path.join(archiveFolder(records), name)) !== undefined);
  unlessDiskFails(() => Inventory.of(records).rewrite());
  return report;
}

/** Returns the items that may still be removed. The removal itself skips a session that changes after this. */
async function backfillFirst(
  context: Context,
  items: readonly Item[],
  held: Report,
): Promise<{ items: Item[]; backfilled: OutcomeCounts }> {
  const ids = items.filter(isSession).map(({ id }) => id);
  const { sources, outcomes, cancelled } = await backfill(context, { mode: 'apply', ids });
  if (cancelled) throw cancellation();
  const byId = indexById(sources);
  const done = items.filter((item) => {
    const { outcome = 'pending', why = null } = byId.get(item.id) ?? {};
    if (!isSession(item) || (outcome !== 'unreadable' && outcome !== 'pending')) return true;
    const message = t`The session was not removed, because its backfill failed. ${why ?? ''}`;
    noteSetback(held, item.id, new KeeperError('backfill-failed', message));
    return false;
  });
  return { items: done, backfilled: outcomes };
}
