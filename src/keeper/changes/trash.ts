import { t } from '@vscode/l10n';
import { Family } from '../../core/family';
import { countKinds, indexById, type KindCounts } from '../../core/items';
import type { Settled } from '../../core/job';
import type { ShieldedReport } from '../../stores/abilities';
import { coverSubagents, recordShieldingPins } from '../keeping/markers';
import { changeStore, journaled, type Intent, type Journaled } from '../library/intent';
import { survey } from '../library/survey';
import { absentFrom, chooseTrash, listTrash, type TrashChoice, type TrashItem } from '../library/trash';
import { momentOf, type Context } from '../records/context';
import { dropSpentRecords } from './batches';
import { trashItemsOf } from './proposals';
import { settleSessions } from './settling';
import { spareFromSweeps } from './spared';

export interface Restoration extends ShieldedReport, Journaled {
  stillAtRisk: number;
  /** Why Undo found nothing to put back. */
  whyNothing?: string;
  /** The sessions whose resume file came back, and those for which the agent had no room. */
  resumeFiles?: { restored: string[]; left: string[] };
  counts: KindCounts;
  /** For sessions whose project has moved. */
  settled?: Settled;
}

export async function restoreFromTrash(context: Context, choice: TrashChoice): Promise<Restoration> {
  const { store } = context;
  const result = await changeStore(context, async () => {
    const trash = await listTrash(context);
    const { chosen, lacking } = withNeededFrom(context, trash, chooseTrash(trash, choice));
    const ids = chosen.map(({ id }) => id);
    spareFromSweeps(context, ids);

    const reason = t`${store.owner} would have deleted it after it was restored from the trash`;
    const intent: Intent = { operation: 'restore', to: 'store', items: trashItemsOf(context, chosen, 'chosen') };
    const { moved, ...report } = await journaled(context, intent, () =>
      store.trash.restore(chosen, reason, momentOf(context, store.parsePolicy({}))),
    );
    report.skipped.push(...absentFrom(chosen, choice));
    const message = t`A restored session depends on it, and it is not in the trash. Restore it from the archive, if it is there.`;
    report.skipped.push(...lacking.map((id) => ({ id, reason: 'missing', message })));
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
  const settled = await settleSessions(context, result.done);
  return { ...result, settled, stillAtRisk: await countAtRisk(context, result.done) };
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
  const { sessions, parts = [] } = await survey(context);
  // An agent whose limits these are deletes the same parts as we do.
  const doomed = [...sessions.filter(({ risk }) => risk !== null), ...(context.store.ownSettings ? parts : [])];
  return doomed.filter(({ id }) => restored.has(id)).length;
}
