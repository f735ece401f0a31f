import { totalBytes } from '../../core/items';
import { emptyReport, mergeReports } from '../../core/job';
import { formatSize } from '../../core/sizes';
import { describeRemoval } from '../../core/wording/summaries';
import { sentences } from '../../core/text';
import { describeOutOfReach, itemCount, sessionCount } from '../../core/wording/words';
import { answer, approve } from '../../keeper/auto-prune/approval';
import { overview } from '../../keeper/views/browse';
import { policyOf, type Context } from '../../keeper/context';
import { cautionsOf, type Proposal } from '../../keeper/removal/proposals';
import { describeAuto } from '../../keeper/views/reports';
import * as sweeps from '../../keeper/auto-prune/sweep';
import { expiredIn, listTrash } from '../../keeper/removal/trash';
import { usageError, type Flags } from '../flags';
import { reported, type Outcome } from '../output';
import { autoPruneJson } from './list';
import { amountOf, brief, planTable } from './prune';

export async function auto(context: Context, _: Flags, [given]: string[]): Promise<Outcome> {
  const approves = given === 'on' || given === 'approve';
  if (!approves && Object.keys(context.target.limits).length > 0) throw usageError('Policy flags go with "auto on".');
  if (given === 'approve') await approve(context, policyOf(context));
  else if (given === 'on' || given === 'off' || given === 'later') await answer(context, { given });
  else if (given !== undefined) throw usageError(`"${given}" is no answer. Give on, off, later or approve.`);

  const status = await overview(context, {});
  const lines = [`Auto-prune: ${describeAuto(status)}`];
  if (status.auto.on) lines.push(status.auto.description);
  if (status.auto.hold === null) lines.push('Without an editor, run "session-keeper sweep --apply" from cron.');
  return { json: { autoPrune: autoPruneJson(status), policy: status.policy }, lines: () => lines };
}

const planJson = (proposal: Proposal | null) => ({
  keep: proposal?.plan.keep.map(brief) ?? [],
  remove: proposal?.plan.remove.map(brief) ?? [],
  sizeOutOfReach: proposal?.plan.sizeOutOfReach ?? null,
});

export async function sweep(context: Context, flags: Flags): Promise<Outcome> {
  if (!flags.apply) return previewSweep(context);
  const { copied, expired, hold, policy, proposal, removal } = await sweeps.sweep(
    context,
    flags.ifDue ? {} : { since: performance.timeOrigin },
  );
  const json = {
    policy,
    applied: true,
    swept: hold === null,
    hold,
    ...planJson(proposal),
    removed: removal?.done ?? [],
    copied: copied.done,
    expired: expired.done,
    trashedBytes: removal?.trashedBytes ?? 0,
    freedBytes: expired.freedBytes,
  };
  const summary = sentences(
    copied.done.length > 0 && `Copied ${sessionCount(copied.done.length)} to the archive.`,
    expired.done.length > 0 && `Trash expiry: ${describeRemoval(expired)}`,
    hold ? sweeps.describeHold(hold) : `Policy: ${context.store.describePolicy(policy)}.`,
    proposal && describeOutOfReach(proposal.plan),
    removal && describeRemoval(removal),
  );
  const report = {
    ...mergeReports(copied, expired, removal ?? emptyReport()),
    unrecorded: expired.unrecorded ?? removal?.unrecorded,
  };
  return reported(report, summary, json, false);
}

async function previewSweep(context: Context): Promise<Outcome> {
  const policy = policyOf(context);
  const hold = sweeps.standingHold(context, policy);
  const proposal = hold ? null : await sweeps.proposeSweep(context);
  const expired = expiredIn(await listTrash(context), context.now);
  const table = proposal && (await planTable(context, proposal));
  const lines = (): string[] => [
    hold ? sweeps.describeHold(hold) : `Policy: ${context.store.describePolicy(policy)}.`,
    ...(proposal
      ? [
          ...(table?.() ?? []),
          sentences(
            describeOutOfReach(proposal.plan),
            proposal.gitProblem ?? `A sweep would move ${amountOf(proposal)} to the trash.`,
            ...cautionsOf(proposal),
          ),
        ]
      : []),
    `Expired in the trash: ${itemCount(expired.length)} (${formatSize(totalBytes(expired))}). Add --apply to sweep.`,
  ];
  return { json: { policy, applied: false, hold, ...planJson(proposal), expired: expired.map(({ id }) => id) }, lines };
}
