import { KeeperError } from '../../core/errors';
import { withSubagents } from '../../core/family';
import { countKinds, countRows, totalBytes, type Item } from '../../core/items';
import { spare } from '../../core/plan';
import { formatSize } from '../../core/sizes';
import { describeRemoval, describeRestore } from '../../core/wording/summaries';
import { sentences } from '../../core/text';
import { describeKinds, describeOutOfReach, describeReasons, describeRows, itemCount } from '../../core/wording/words';
import { titleOfItem, trashRows } from '../../keeper/views/browse';
import type { Context } from '../../keeper/context';
import { resolveIds } from '../../keeper/ids/resolve';
import {
  cautionsOf,
  describeScope,
  includingTracked,
  propose,
  proposePrune,
  type Proposal,
} from '../../keeper/removal/proposals';
import { applyProposal } from '../../keeper/removal/apply';
import { select } from '../../keeper/ids/select';
import { emptyTrash, restoreFromTrash, type TrashChoice } from '../../keeper/removal/trash';
import { copyingPinned } from '../copying';
import { usageError, type Flags } from '../flags';
import { handedOver } from '../handover';
import { reported, type Outcome } from '../output';
import { EVERYTHING, timeOrNull } from './list';
import { tableOfIds } from '../tables';

export const brief = ({ id, kind, reasons, bytes, rows }: Item) => ({
  id,
  kind,
  ...((kind === 'leftover' || kind === 'lock') && { path: id }),
  reasons,
  bytes,
  rows,
});

export async function prune(context: Context, flags: Flags): Promise<Outcome> {
  const keep = await resolveIds([context], flags.keep, ['store']);
  const proposal = await proposePrune(context);
  // A mistyped id would otherwise let go of the very session that the user meant to keep.
  const [unknown] = select(proposal.sessions, keep).report.skipped;
  if (unknown) throw new KeeperError('missing', `--keep ${unknown.id} names no session, so nothing was removed.`);
  return previewOrApply(context, { ...flags, keep }, proposal, 'prune');
}

export async function clean(context: Context, flags: Flags): Promise<Outcome> {
  return previewOrApply(context, flags, await propose(context, { sessions: false, leftovers: true }), 'clean');
}

export async function planTable(context: Context, { plan, policy }: Proposal): Promise<() => string[]> {
  const table = await tableOfIds(context);
  return () =>
    table(
      ['ID', 'SIZE>', 'WHY', 'TITLE'],
      plan.remove.map((item) => [
        item.id,
        formatSize(item.bytes),
        describeReasons(item.reasons, policy),
        titleOfItem(context, item) === item.id ? '' : titleOfItem(context, item),
      ]),
    );
}

export const amountOf = ({ plan }: Proposal): string =>
  `${describeKinds(countKinds(plan.remove))} (${formatSize(totalBytes(plan.remove))})`;

async function previewOrApply(
  context: Context,
  flags: Flags,
  offered: Proposal,
  operation: 'prune' | 'clean',
): Promise<Outcome> {
  const ticked = flags.includeTracked ? includingTracked(offered) : offered;
  const proposal = {
    ...ticked,
    plan: spare(ticked.plan, new Set(withSubagents(ticked.sessions, new Set(flags.keep)).map(({ id }) => id))),
  };
  const { policy, plan, tracked, gitProblem } = proposal;
  const { sizeOutOfReach } = plan;
  const json = {
    policy,
    applied: flags.apply,
    keep: plan.keep.map(brief),
    remove: plan.remove.map(brief),
    rows: countRows(plan.remove),
    sizeOutOfReach,
    gitProblem,
    cautions: cautionsOf(proposal),
  };
  const heading = [
    `Policy: ${describeScope(context, policy, context.target.choices)}.`,
    describeOutOfReach(plan) ?? [],
    cautionsOf(proposal),
    tracked.length > 0
      ? `${gitProblem ?? `Git tracks ${itemCount(tracked.length)} that would go.`} Only --include-tracked takes them.`
      : [],
  ].flat();

  if (context.store.handover && operation === 'prune' && plan.remove.length > 0) {
    if (flags.keep.length > 0) throw usageError(`${context.store.owner} cannot spare a session that is not pinned.`);
    const handed = handedOver(
      context,
      'prune',
      [],
      { ...json, applied: false, ...(flags.apply && { removed: [], skipped: [], failed: [], freedBytes: 0 }) },
      flags.apply,
    );
    const table = await planTable(context, proposal);
    return { ...handed, lines: () => [...heading, ...table(), ...handed.lines()] };
  }
  if (flags.apply && (!context.store.handover || plan.remove.length > 0)) {
    const removal = await applyProposal(context, proposal, {
      operation,
      permanent: flags.permanent || flags.archive,
      archive: flags.archive,
      backfill: flags.backfill,
    });
    const { done: removed, freedBytes, trashedBytes } = removal;
    const undoHint = removal.batch === null ? '' : ' "session-keeper undo" takes that back.';
    const outcome = reported(
      removal,
      describeRemoval(removal) + undoHint,
      { ...json, removed, removedRows: removal.rows, backfilled: removal.backfilled, freedBytes, trashedBytes },
      false,
    );
    return { ...outcome, lines: () => [...heading, ...outcome.lines()] };
  }
  const action = flags.archive
    ? `archive ${amountOf(proposal)}`
    : flags.permanent
      ? `permanently delete ${amountOf(proposal)}`
      : `move ${amountOf(proposal)} to the trash`;
  const closing = plan.remove.length === 0 ? `Nothing to ${operation}.` : `Add --apply to ${action}.`;
  const table = await planTable(context, proposal);
  return { json, lines: () => [...heading, ...table(), sentences(describeRows(json.rows), closing)] };
}

export async function undo(context: Context, choice: TrashChoice | 'last' = 'last'): Promise<Outcome> {
  const report = await restoreFromTrash(context, choice);
  const outcome = reported(
    report,
    describeRestore(report, context.store.owner),
    { restored: report.done, pinned: report.pinned, stillAtRisk: report.stillAtRisk },
    true,
  );
  return copyingPinned(context, outcome);
}

export async function trash(context: Context, flags: Flags): Promise<Outcome> {
  if (flags.empty && flags.restore) throw usageError('Give either --empty or --restore.');
  if (flags.restore) {
    const ids = await resolveIds([context], flags.restore, ['trash']);
    return undo(context, { items: ids.map((id) => ({ id })) });
  }
  if (flags.empty) {
    const purge = await emptyTrash(context, {});
    return reported(purge, describeRemoval(purge), { removed: purge.done, freedBytes: purge.freedBytes }, true);
  }

  const { rows } = await trashRows(context, EVERYTHING);
  const table = await tableOfIds(context);
  const items = rows.map((row) => ({
    ...row,
    removedAt: timeOrNull(row.removedAt),
    expiresAt: timeOrNull(row.expiresAt),
  }));
  const lines = (): string[] => [
    ...table(
      ['ID', 'SIZE>', 'REMOVED', 'EXPIRES', 'TITLE'],
      items.map(({ id, bytes, removedAt, expiresAt, title }) => [
        id,
        formatSize(bytes),
        removedAt?.slice(0, 10) ?? 'unknown',
        expiresAt?.slice(0, 10) ?? 'never',
        title,
      ]),
    ),
    items.length === 0 ? 'The trash is empty.' : `${itemCount(items.length)}, ${formatSize(totalBytes(items))}.`,
  ];
  return { json: { items, bytes: totalBytes(items) }, lines };
}
