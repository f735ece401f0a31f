import { t } from '@vscode/l10n';
import { Refusal, unlessDiskFails } from '../../core/errors';
import { Family } from '../../core/family';
import { countKinds, indexById, totalBytes, type KindCounts } from '../../core/items';
import { noteSetback, type Report } from '../../core/job';
import { refusal } from '../../core/wording/refusals';
import type { ShieldedReport } from '../../stores/abilities';
import { coverSubagents, recordShieldingPins } from '../keeping/markers';
import { changeStore, journaled, type Intent, type Journaled } from '../library/intent';
import { Library } from '../library/library';
import { survey } from '../library/survey';
import { listTrash, type TrashItem } from '../library/trash';
import { momentOf, type Context } from '../records/context';
import { spareFromSweeps } from './spared';

const TITLED_IN_JOURNAL = 50;

/** An empty choice means the whole trash. */
export interface TrashChoice {
  batches?: string[];
  /** Without a batch, the id's latest removal is used. */
  items?: { id: string; batch?: string }[];
}

export function chooseTrash(trash: readonly TrashItem[], { batches, items }: TrashChoice): TrashItem[] {
  if (!batches && !items) return [...trash];
  const wholeBatches = new Set(batches);
  const wanted = new Set(items?.map(({ id, batch = '' }) => `${batch}/${id}`));
  return trash.filter(
    ({ batch, id }) => wholeBatches.has(batch) || wanted.has(`${batch}/${id}`) || wanted.delete(`/${id}`),
  );
}

function noteAbsent(report: Report, chosen: readonly TrashItem[], { items = [] }: TrashChoice): void {
  const found = new Set(chosen.map(({ id }) => id));
  for (const { id } of items) {
    if (!found.has(id)) noteSetback(report, id, new Refusal('missing', t`It is not in the trash.`));
  }
}

/** Builds journal items for what leaves the trash. Titles are read now, while the files still exist. */
function leaving(context: Context, chosen: readonly TrashItem[], reasons: string[]): Intent['items'] {
  return chosen.map(({ id, kind, bytes, batch, holder, rows, title: recorded }, position) => {
    const title =
      recorded ?? (kind === 'session' && position < TITLED_IN_JOURNAL ? context.store.titleOf(id, batch) : undefined);
    return { id, kind, bytes, batch, reasons, title, holder, rows };
  });
}

export interface Restoration extends ShieldedReport, Journaled {
  stillAtRisk: number;
  /** Why Undo found nothing to put back. */
  whyNothing?: string;
  /** The sessions whose resume file came back, and those for which the agent had no room. */
  resumeFiles?: { restored: string[]; left: string[] };
  counts: KindCounts;
}

export async function restoreFromTrash(context: Context, choice: TrashChoice): Promise<Restoration> {
  const { store } = context;
  const result = await changeStore(context, async () => {
    const trash = await listTrash(context);
    const { chosen, lacking } = withNeededFrom(context, trash, chooseTrash(trash, choice));
    spareFromSweeps(
      context,
      chosen.map(({ id }) => id),
    );

    const reason = t`${store.owner} would have deleted it after it was restored from the trash`;
    const intent: Intent = { operation: 'restore', to: 'store', items: leaving(context, chosen, ['chosen']) };
    const { moved, ...report } = await journaled(context, intent, () =>
      store.trash.restore(chosen, reason, momentOf(context, store.parsePolicy({}))),
    );
    noteAbsent(report, chosen, choice);
    for (const id of lacking)
      noteSetback(
        report,
        id,
        new Refusal(
          'missing',
          t`A restored session depends on it, and it is not in the trash. Restore it from the archive, if it is there.`,
        ),
      );
    dropSpentRecords(context);
    recordShieldingPins(context, report.pinned, reason);
    const counts = countKinds(moved);
    const whyNothing =
      chosen.length === 0 && choice.batches
        ? t`There is nothing to undo: those items have since been restored, or deleted from the trash.`
        : undefined;
    return { ...report, whyNothing, counts: { ...counts, rows: counts.rows - (report.rowsLeft ?? 0) } };
  });
  await coverSubagents(context, result.pinned);
  return { ...result, stillAtRisk: await countAtRisk(context, result.done) };
}

/** Adds their subagents, and the sessions that they point into. `lacking` are those that neither the store nor the trash has. */
function withNeededFrom({ store }: Context, trash: readonly TrashItem[], named: TrashItem[]) {
  const latest = indexById([...trash.toReversed(), ...named]);
  const kin = new Map([...latest].map(([id, item]) => [id, store.trash.kinOf?.(item)]));
  // A subagent that was removed by itself, at another time, stays in the trash.
  const parentsOf = (id: string): string[] =>
    [kin.get(id)?.parentId ?? []].flat().filter((parent) => latest.get(parent)?.batch === latest.get(id)?.batch);
  const ids = new Set(named.map(({ id }) => id));
  const family = new Family([...latest.keys()], parentsOf, (id) => kin.get(id)?.needs ?? []);
  const all = family.withAbsentKin(ids, (id) => !store.has({ id, kind: 'session' }));
  const needed = all.filter((id) => !ids.has(id));
  return {
    chosen: [...needed.flatMap((id) => latest.get(id) ?? []), ...named],
    lacking: needed.filter((id) => !latest.has(id)),
  };
}

/** If the agent cannot see pins, we cannot protect restored sessions, so count those at risk for a warning. */
async function countAtRisk(context: Context, ids: readonly string[]): Promise<number> {
  if (context.store.pinMarkers || ids.length === 0 || context.job.signal.aborted) return 0;
  const restored = new Set(ids);
  return (await survey(context)).sessions.filter(({ id, risk }) => risk !== null && restored.has(id)).length;
}

export interface Purge extends Report, Journaled {
  counts: KindCounts;
  freedBytes: number;
}

export function emptyTrash(context: Context, choice: TrashChoice): Promise<Purge> {
  return changeStore(context, async () => {
    const chosen = chooseTrash(await listTrash(context), choice);
    const report = await purge(context, chosen, 'empty-trash', 'chosen');
    noteAbsent(report, chosen, choice);
    return report;
  });
}

export const expiredIn = (trash: readonly TrashItem[], now: number): TrashItem[] =>
  trash.filter(({ expiresAt }) => expiresAt !== null && expiresAt <= now);

export function expireTrash(context: Context): Promise<Purge> {
  return changeStore(context, async () =>
    purge(context, expiredIn(await listTrash(context), context.now), 'expire', 'expired'),
  );
}

async function purge(
  context: Context,
  wanted: readonly TrashItem[],
  operation: Intent['operation'],
  reason: string,
): Promise<Purge> {
  // A fork that stays in the trash cannot be restored without what it points into.
  const going = new Set(wanted.map(({ id }) => id));
  const needed = new Library(context).family(wanted.length > 0 ? ['trash'] : []).neededWithout(going);
  const chosen = wanted.filter(({ id }) => !needed.has(id));
  const intent: Intent = { operation, to: 'nowhere', items: leaving(context, chosen, [reason]) };
  const { moved, ...report } = await journaled(context, intent, () => context.store.trash.purge(chosen, context.job));
  for (const id of going) if (needed.has(id)) noteSetback(report, id, refusal('depended-on'));
  dropSpentRecords(context);
  return { ...report, counts: countKinds(moved), freedBytes: report.freedBytes ?? totalBytes(moved) };
}

/** Deletes the records of empty batches. The caller holds the lock, so no batch is about to be filled. */
export function dropSpentRecords({ store, records }: Context): void {
  const inUse = new Set([...store.trash.list().map(({ batch }) => batch), ...store.trash.unreadable.keys()]);
  for (const batch of records.recordedBatches()) {
    if (!inUse.has(batch) && records.removal(batch).peek()) unlessDiskFails(() => records.removal(batch).delete());
  }
}
