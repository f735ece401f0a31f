import { randomBytes } from 'node:crypto';
import { t } from '@vscode/l10n';
import type { OutcomeCounts } from '../../core/backfill/outcomes';
import { cancellation, errorCode, isDiskFull, KeeperError } from '../../core/errors';
import { applyPins, withNeeded } from '../../core/family';
import {
  countKinds,
  countRows,
  indexById,
  isCheckpoints,
  isSession,
  totalBytes,
  type Item,
  type KindCounts,
  type RowCounts,
  type Session,
} from '../../core/items';
import { emptyReport, mergeReports, noteSetback, type Report } from '../../core/job';
import { protectionOf, protectionOfPart } from '../../core/plan';
import { formatSize, MIB } from '../../core/sizes';
import { DAY, isoTime, parseTime } from '../../core/times';
import { refusal } from '../../core/wording/refusals';
import { realPathOf, statOf } from '../../system/files';
import { archivingOf } from '../archive/contents';
import { listCopies, sizeOfCopies } from '../archive/copies';
import { copySession, secureSession } from '../archive/copying';
import { archiveGrowthOf } from '../archive/estimating';
import { ArchiveWriter } from '../archive/writer';
import { backfill } from '../backfill';
import { changeStore, journaled, type Journaled } from '../library/intent';
import { Library } from '../library/library';
import { strictSurvey } from '../library/survey';
import { momentOf, scheduleOf, type Context } from '../records/context';
import { onlyByOwner, unsupported } from '../records/features';
import { withMaskedTitle, type RemovalRecord } from '../records/store-records';
import { findLeftovers, type Proposal } from './proposals';
import { spareFromSweeps } from './spared';
import { dropSpentRecords } from './trash';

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

export interface Manner {
  operation: 'prune' | 'delete' | 'clean' | 'sweep' | 'free-space' | 'archive' | 'forget' | 'trim';
  permanent: boolean;
  /** Each session is archived and verified first, and stays if that fails. */
  archive?: boolean;
  /** Each session is backfilled first, and stays if that fails. */
  backfill?: boolean;
}

/** Every removal from a store goes through this function. */
export function applyProposal(
  context: Context,
  proposal: Proposal,
  { operation, permanent, archive = false, backfill: backfills = false }: Manner,
): Promise<Removal> {
  return changeStore(context, async () => {
    const { store } = context;
    const remove = store.remove?.bind(store);
    if (!remove) throw onlyByOwner(store);
    if (archive && !store.archiving) throw unsupported(store, t`archived`);
    const { items: allowed, held } = await recheck(context, proposal, { operation, permanent, archive });
    const { items, backfilled } = backfills
      ? await backfillFirst(context, allowed, held)
      : { items: allowed, backfilled: null };
    if (operation !== 'sweep')
      spareFromSweeps(
        context,
        proposal.plan.keep.flatMap(({ id, reasons }) => (reasons.includes('spared') ? id : [])),
      );

    const recorded = items.map(({ id, kind, bytes, reasons, title, holder, rows }) => ({
      id,
      kind,
      bytes,
      reasons,
      // A history's name comes from its workspace, which may be gone by the time that the trash is listed.
      title: kind === 'history' ? store.titleOf(id) : title,
      holder,
      rows,
    }));
    const awaitsCompacting = permanent && store.needsCompacting === true;
    const copied = new Set(proposal.sessions.filter(({ copy }) => archive || copy === 'current').map(({ id }) => id));
    const batch =
      permanent || items.length === 0
        ? null
        : openBatch(
            context,
            recorded.map((item) => ({ ...withMaskedTitle(item), copied: copied.has(item.id) })),
          );
    const archiver = archive ? archiverFor(context, proposal) : undefined;
    const to = permanent ? (archive ? 'archive' : 'nowhere') : 'trash';
    const { moved, ...report } = await journaled(
      context,
      { operation, to, batch: batch ?? undefined, items: recorded, ...(awaitsCompacting && { freedBytes: 0 }) },
      async () => {
        const disposal = batch === null ? 'permanent' : { batch };
        // On a full disk, each small session makes room for a larger one's copy.
        const ordered = archive && permanent ? items.toSorted((a, b) => (a.bytes ?? 0) - (b.bytes ?? 0)) : items;
        const removed = await remove(ordered, disposal, momentOf(context, proposal.policy), archiver?.secure);
        const freedBytes = archiver?.finish(items, removed.done);
        return { ...removed, freedBytes: permanent && !awaitsCompacting ? freedBytes : undefined };
      },
    );
    context.records.catalog.drop(new Set(moved.filter(isSession).map(({ id }) => id)));
    const archived = moved.flatMap(({ id }) => archiver?.sizes.get(id) ?? []);
    const canUndo = moved.some(({ kind }) => kind !== 'lock');
    if (batch !== null && !canUndo) dropSpentRecords(context);
    return {
      ...mergeReports(report, held),
      unrecorded: report.unrecorded,
      counts: countKinds(moved),
      rows: countRows(moved),
      awaitsCompacting,
      backfilled,
      batch: canUndo ? batch : null,
      trashedBytes: permanent ? 0 : totalBytes(moved),
      freedBytes: permanent && !awaitsCompacting ? (report.freedBytes ?? totalBytes(moved)) : 0,
      archivedBytes: archived.length > 0 ? totalBytes(archived) : null,
    };
  });
}

function archiverFor(context: Context, { sessions }: Proposal) {
  const { store, records, job } = context;
  const [byId, copiesById] = [indexById(sessions), new Map(listCopies(records))];
  const isSameDisk = statOf(store.ref.root)?.dev === statOf(realPathOf(records.dataFolder))?.dev;
  const [writer, before] = [new ArchiveWriter(records, isSameDisk), sizeOfCopies([...copiesById.values()].flat())];
  const sizes = new Map<string, { bytes: number }>();
  const copiedAlong = new Set<string>();
  const secure = async ({ id }: Item): Promise<void> => {
    const session = byId.get(id);
    if (!session) throw refusal('missing');
    try {
      // Its copy is of no use to the agent without those of the sessions that it points into.
      for (const neededId of withNeeded(session.needs ?? [], (each) => byId.get(each)?.needs)) {
        const needed = byId.get(neededId);
        if (!needed || needed === session || needed.copy === 'current' || copiedAlong.has(neededId)) continue;
        const earlier = copiesById.get(neededId) ?? [];
        copiesById.set(neededId, [await copySession(context, writer, needed, earlier, { whole: true }), ...earlier]);
        copiedAlong.add(neededId);
      }
      writer.flush();
      sizes.set(id, await secureSession(context, writer, session, copiesById.get(id) ?? []));
    } catch (error) {
      if (!isDiskFull(error) && errorCode(error) !== 'low-disk') throw error;
      // What was written of it would take the room that a smaller session needs.
      writer.finish();
      const needed = formatSize(Math.max(MIB, await archiveGrowthOf(archivingOf(context), [session], job)));
      throw new KeeperError(errorCode(error), t`The disk is full. Its copy needs about ${needed} in ${writer.folder}.`);
    }
  };
  const finish = (items: readonly Item[], done: readonly string[]): number => {
    writer.finish();
    const [gone, growth] = [new Set(done), sizeOfCopies([...listCopies(records).values()].flat()) - before];
    return Math.max(0, totalBytes(items.filter(({ id }) => gone.has(id))) - growth);
  };
  return { secure, sizes, finish };
}

/** Returns a test for the sessions that a fork in the archive or the trash points into, and that have no copy to serve it. */
function lastSourceTest(context: Context, { operation, permanent, archive }: Manner): (session: Session) => boolean {
  // Forget has checked this itself, since it may delete those forks too.
  if (!context.store.trash.kinOf || archive || operation === 'forget') return () => false;
  const library = new Library(context);
  const byArchive = library.family(['archive']).neededWithout();
  const byTrash = library.family(permanent ? ['trash'] : []).neededWithout();
  return ({ id, copy }) => (byArchive.has(id) && copy === undefined) || (byTrash.has(id) && copy !== 'current');
}

/** Drops the items that were pinned since the preview, and those that are needed. */
async function recheck(
  context: Context,
  { plan, sessions }: Proposal,
  manner: Manner,
): Promise<{ items: Item[]; held: Report }> {
  const held = emptyReport();
  const current = indexById(applyPins(sessions, context.records.pins()));
  const isLeftover = ({ kind }: Item): boolean => kind === 'leftover' && context.store.leftovers !== undefined;
  const dead = indexById(
    plan.remove.some(isLeftover)
      ? await findLeftovers(context, await strictSurvey(context), {
          forRemoval: true,
          withCheckpoints: plan.remove.some(isCheckpoints),
        })
      : [],
  );
  const isLastSource = lastSourceTest(context, manner);
  const items = plan.remove.filter((item) => {
    const { id } = item;
    const session = isSession(item) ? current.get(id) : undefined;
    const objection = isLeftover(item)
      ? !dead.has(id) && 'needed'
      : session
        ? (protectionOf(session) ?? (isLastSource(session) && 'depended-on'))
        : protectionOfPart(item, current);
    if (objection) noteSetback(held, id, refusal(objection));
    return !objection;
  });
  return { items, held };
}

/** A name is a time, and sorts after all earlier names even if the clock has been set back. Undo relies on that. */
function nextBatchName(earlier: readonly string[], now: number): string {
  const timeOf = (name: string): number => parseTime(name.replace(/(\d{3}Z)-.*/, '.$1')) ?? 0;
  const time = earlier.reduce((latest, name) => Math.max(latest, timeOf(name) + 1), now);
  return `${isoTime(time).replace(/[-:.]/g, '')}-${randomBytes(3).toString('hex')}`;
}

/** Records the batch before anything moves, so that Undo finds the items even after a kill. */
function openBatch(context: Context, items: RemovalRecord['items']): string {
  const now = Date.now();
  const batch = nextBatchName(context.records.recordedBatches(), now);
  const record = context.records.removal(batch);
  try {
    record.write({ removedAt: isoTime(now), expiresAt: isoTime(now + scheduleOf(context).trashDays * DAY), items });
  } catch (error) {
    if (!isDiskFull(error)) throw error;
    throw new KeeperError(
      'disk-full',
      t`There is no room to record a removal in ${context.records.folder}, so nothing was moved. Permanent deletion needs no room.`,
    );
  }
  return batch;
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
    const hasFailed = isSession(item) && (outcome === 'unreadable' || outcome === 'pending');
    if (hasFailed)
      noteSetback(
        held,
        item.id,
        new KeeperError('backfill-failed', t`The session was not removed, because its backfill failed. ${why ?? ''}`),
      );
    return !hasFailed;
  });
  return { items: done, backfilled: outcomes };
}
