import { KeeperError } from '../core/errors';
import { totalBytes, type Item } from '../core/items';
import { formatSize } from '../core/sizes';
import { describeRemoval, describeRestore } from '../core/summaries';
import { oneLine } from '../core/text';
import { describeOutOfReach, describeReasons, itemCount, sessionCount } from '../core/words';
import { trashRows } from '../keeper/browse';
import type { Context } from '../keeper/context';
import { applyProposal, proposePrune } from '../keeper/removal';
import { emptyTrash, restoreFromTrash, type TrashChoice } from '../keeper/trash';
import { usageError, type Flags } from './flags';
import { reported, table, type Outcome } from './output';
import { EVERYTHING, timeOrNull } from './reading';

const brief = ({ id, reasons, bytes }: Item) => ({ id, reasons, bytes });

export async function prune(context: Context, flags: Flags): Promise<Outcome> {
  const proposal = await proposePrune(context, { keep: flags.keep });
  const { policy, plan, refused } = proposal;
  // A mistyped id would otherwise let go of the very session that the user meant to keep.
  if (refused[0]) throw new KeeperError('missing', `--keep ${refused[0].id} names no session, so nothing was removed.`);

  const { sizeOutOfReach } = plan;
  const json = {
    policy,
    applied: flags.apply,
    keep: plan.keep.map(brief),
    remove: plan.remove.map(brief),
    sizeOutOfReach,
  };
  const heading = [`Policy: ${context.store.describePolicy(policy)}.`, describeOutOfReach(plan) ?? []].flat();
  if (flags.apply) {
    const removal = await applyProposal(context, proposal, flags.permanent);
    const { done: removed, freedBytes, trashedBytes } = removal;
    const undoHint = removal.batch === null ? '' : ' "session-keeper undo" brings them back.';
    const outcome = reported(
      removal,
      describeRemoval(removal) + undoHint,
      { ...json, removed, freedBytes, trashedBytes },
      false,
    );
    return { ...outcome, lines: () => [...heading, ...outcome.lines()] };
  }

  const amount = `${sessionCount(plan.remove.length)} (${formatSize(totalBytes(plan.remove))})`;
  const action = flags.permanent ? `permanently delete ${amount}` : `move ${amount} to the trash`;
  const lines = (): string[] => [
    ...heading,
    ...table(
      ['ID', 'SIZE>', 'WHY', 'TITLE'],
      plan.remove.map(({ id, bytes, reasons }) => [
        id,
        formatSize(bytes),
        describeReasons(reasons, policy),
        oneLine(context.store.titleOf(id), 50),
      ]),
    ),
    plan.remove.length === 0 ? 'Nothing to prune.' : `Add --apply to ${action} and keep ${plan.keep.length}.`,
  ];
  return { json, lines };
}

export async function undo(context: Context, choice: TrashChoice | 'last' = 'last'): Promise<Outcome> {
  const report = await restoreFromTrash(context, choice);
  return reported(
    report,
    describeRestore(report, context.store.owner),
    { restored: report.done, pinned: report.pinned },
    true,
  );
}

export async function trash(context: Context, flags: Flags): Promise<Outcome> {
  if (flags.empty && flags.restore) throw usageError('Give either --empty or --restore.');
  if (flags.restore) return undo(context, { items: flags.restore.map((id) => ({ id })) });
  if (flags.empty) {
    const purge = await emptyTrash(context, {});
    return reported(purge, describeRemoval(purge), { removed: purge.done, freedBytes: purge.freedBytes }, true);
  }

  const { rows } = await trashRows(context, EVERYTHING);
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
        oneLine(title, 50),
      ]),
    ),
    items.length === 0 ? 'The trash is empty.' : `${itemCount(items.length)}, ${formatSize(totalBytes(items))}.`,
  ];
  return { json: { items, bytes: totalBytes(items) }, lines };
}
