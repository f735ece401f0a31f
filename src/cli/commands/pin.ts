import { mergeReports, type Report } from '../../core/job';
import { describeCompletion, describeReindex, describeUnseenPin } from '../../core/wording/summaries';
import { oneLine, sentences } from '../../core/text';
import { countOf } from '../../core/wording/words';
import { refreshCopies } from '../../keeper/archive/upkeep';
import type { Context } from '../../keeper/context';
import * as ownSettings from '../../keeper/auto-prune/agent-settings';
import * as pins from '../../keeper/pins/pins';
import * as repairs from '../../keeper/maintenance/repairs';
import { copyingPinned } from '../copying';
import { inUnit } from '../durations';
import { refuseFutureNow, usageError, type Flags } from '../flags';
import { handedOver } from '../handover';
import { reported, type Outcome } from '../output';
import { table } from '../tables';

const counted = ({ store }: Context, { done }: Report): string => countOf(store.sessionKind ?? 'session', done.length);

export async function pin(context: Context, { atRisk, reason }: Flags, ids: string[]): Promise<Outcome> {
  if (atRisk === ids.length > 0) throw usageError('Give either session ids or --at-risk.');
  if (context.store.handover && !atRisk) return handedOver(context, 'pin', ids, { pinned: [] }, true);
  const report = await pins.pin(context, { ids: atRisk ? 'at-risk' : ids, reason });
  const copies = await refreshCopies(context);
  const withCopies = mergeReports(report, { ...copies, done: [], skipped: [] });
  return reported(
    withCopies,
    sentences(
      `Pinned ${counted(context, report)}.`,
      !context.store.pinMarkers && describeUnseenPin(context.store.owner),
    ),
    { pinned: report.done, copied: copies.done },
    true,
  );
}

export async function unpin(context: Context, { force }: Flags, ids: string[]): Promise<Outcome> {
  if (context.store.handover) return handedOver(context, 'unpin', ids, { unpinned: [] }, true);
  const report = await pins.unpin(context, { ids, evenOwners: force });
  const hint = report.skipped.some(({ reason }) => reason === 'owner-pin')
    ? " Add --force to remove the agent's own pin."
    : '';
  return reported(report, `Unpinned ${counted(context, report)}.${hint}`, { unpinned: report.done }, true);
}

export async function reindex(context: Context, { metadataOnly }: Flags, ids: string[]): Promise<Outcome> {
  const named = ids.length > 0;
  const report = await repairs.reindex(context, { ids: named ? ids : undefined, metadataOnly });
  const { done: repaired, updated = [], pinned, indexedRows: searchRows, ownerIndexRows } = report;
  const json = { repaired, updated, pinned, indexedRows: ownerIndexRows ?? searchRows, searchRows };
  if (context.store.handover) {
    const outcome = handedOver(context, 'repair', ids, json, false);
    return { ...outcome, lines: () => [`Rebuilt our search index. Rows: ${searchRows}.`, ...outcome.lines()] };
  }
  return copyingPinned(context, reported(report, describeReindex(report, context.store.owner), json, named));
}

export async function complete(context: Context, flags: Flags, ids: string[]): Promise<Outcome> {
  refuseFutureNow(flags);
  const named = ids.length > 0;
  const report = await repairs.markCompleted(context, { ids: named ? ids : undefined });
  const { done: completed, pinned } = report;
  const outcome = reported(report, describeCompletion(report, context.store.owner), { completed, pinned }, named);
  return copyingPinned(context, outcome);
}

export async function configure(context: Context, _: Flags, assignments: string[]): Promise<Outcome> {
  const changes = assignments.map((assignment) => {
    const [, key, value = ''] = /^(\w+)=(.*)$/.exec(assignment) ?? [];
    if (key === undefined) throw usageError(`"${assignment}" is not of the form key=value.`);
    // Such keys end in their unit, as `retention_max_age_days` does.
    const unit = (['days', 'hours', 'minutes'] as const).find((name) => key.endsWith(`_${name}`));
    if (unit) return [key, inUnit(unit, value)] as const;
    return [key, value === 'true' || value === 'false' ? value === 'true' : value] as const;
  });
  const { file, fields } = await ownSettings.configure(context, { changes: Object.fromEntries<unknown>(changes) });
  return {
    json: { file, settings: Object.fromEntries(fields.map(({ key, value }) => [key, value])) },
    lines: () => [
      ...table(
        ['KEY', 'VALUE', 'MEANING'],
        fields.map(({ key, value, label }) => [key, String(value), label]),
      ),
      oneLine(file),
    ],
  };
}
