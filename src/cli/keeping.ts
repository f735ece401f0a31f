import { describeCompletion, describeReindex } from '../core/summaries';
import { sessionCount } from '../core/words';
import type { Context } from '../keeper/context';
import * as pins from '../keeper/pins';
import * as repairs from '../keeper/repairs';
import { usageError, type Flags } from './flags';
import { reported, type Outcome } from './output';

export async function pin(context: Context, { atRisk, reason }: Flags, ids: string[]): Promise<Outcome> {
  if (atRisk === ids.length > 0) throw usageError('Give either session ids or --at-risk.');
  const report = await pins.pin(context, { ids: atRisk ? 'at-risk' : ids, reason });
  return reported(report, `Pinned ${sessionCount(report.done.length)}.`, { pinned: report.done }, true);
}

export async function unpin(context: Context, { force }: Flags, ids: string[]): Promise<Outcome> {
  const report = await pins.unpin(context, { ids, evenOwners: force });
  const hint = report.skipped.some(({ reason }) => reason === 'owner-pin')
    ? " Add --force to remove the agent's own pin."
    : '';
  return reported(report, `Unpinned ${sessionCount(report.done.length)}.${hint}`, { unpinned: report.done }, true);
}

export async function reindex(context: Context, _: Flags, ids: string[]): Promise<Outcome> {
  const named = ids.length > 0;
  const report = await repairs.reindex(context, { ids: named ? ids : undefined });
  const json = { repaired: report.done, pinned: report.pinned, indexedRows: report.indexedRows };
  return reported(report, describeReindex(report, context.store.owner), json, named);
}

export async function complete(context: Context, _: Flags, ids: string[]): Promise<Outcome> {
  const named = ids.length > 0;
  const report = await repairs.markCompleted(context, { ids: named ? ids : undefined });
  return reported(
    report,
    describeCompletion(report, context.store.owner),
    { completed: report.done, pinned: report.pinned },
    named,
  );
}
