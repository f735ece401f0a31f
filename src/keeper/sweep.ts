import { t } from '@vscode/l10n';
import { errorSentence, KeeperError } from '../core/errors';
import { spare } from '../core/plan';
import type { Policy } from '../core/policy';
import { nextSweepAt } from '../core/schedule';
import { isoTime, parseTime } from '../core/times';
import { autoPruneOf, isApproved, loosenApproval } from './answers';
import { policyOf, scheduleOf, type Context } from './context';
import { readTotals, totalsFile } from './journal';
import { changeStore } from './locking';
import { propose, type Proposal } from './proposals';
import { applyProposal, type Removal } from './removal';
import { sparedIds } from './spared';
import { expireTrash, type Purge } from './trash';

/** Why a sweep prunes and cleans nothing. */
export type Hold = 'off' | 'needs-approval' | 'not-due' | 'just-swept';

export interface Sweep {
  /** The trash expires whether or not the rest is held. */
  expired: Purge;
  hold: Hold | null;
  policy: Policy;
  proposal: Proposal | null;
  removal: Removal | null;
}

export function describeHold(hold: Hold): string {
  const sentences: Record<Hold, string> = {
    off: t`Auto-prune is off, so nothing is pruned or cleaned.`,
    'needs-approval': t`Auto-prune is waiting for you to approve its policy.`,
    'not-due': t`The next sweep is not due yet.`,
    'just-swept': t`Another process has just swept this store.`,
  };
  return sentences[hold];
}

export function standingHold(context: Context, policy: Policy): Hold | null {
  if (!autoPruneOf(context).on) return 'off';
  return isApproved(context, policy) ? null : 'needs-approval';
}

/** What a sweep takes: all that the policy removes, less what git tracks and what the user chose to keep. */
export async function proposeSweep(context: Context): Promise<Proposal> {
  const proposal = await propose(context, { sessions: true, leftovers: true });
  return { ...proposal, plan: spare(proposal.plan, sparedIds(context)) };
}

/** One pass. With `since`, it runs now, unless another has finished after that time; without, only when due. */
export function sweep(context: Context, { since }: { since?: number }): Promise<Sweep> {
  return changeStore(context, async () => {
    const policy = policyOf(context);
    const schedule = scheduleOf(context);
    await loosenApproval(context, policy);
    const expired = await expireTrash(context);

    const { lastSweepAt } = readTotals(context.records);
    const last = parseTime(lastSweepAt ?? '') ?? 0;
    let hold = standingHold(context, policy);
    if (since === undefined) hold ??= context.now < nextSweepAt(lastSweepAt, schedule) ? 'not-due' : null;
    else hold ??= last >= since && last <= Date.now() ? 'just-swept' : null;
    if (hold) return { expired, hold, policy, proposal: null, removal: null };

    const proposal = await proposeSweep(context);
    if (proposal.gitProblem !== null) throw new KeeperError('git-failed', t`Nothing was swept. ${proposal.gitProblem}`);
    return { expired, hold, policy, proposal, removal: await applySweep(context, proposal) };
  });
}

export function applySweep(context: Context, proposal: Proposal): Promise<Removal> {
  return changeStore(context, async () => {
    const removal = await applyProposal(context, proposal, { operation: 'sweep', permanent: false });
    if (removal.cancelled) return removal;
    try {
      const totals = readTotals(context.records);
      totalsFile(context.records).write({ ...totals, sweeps: totals.sweeps + 1, lastSweepAt: isoTime(Date.now()) });
      return removal;
    } catch (error) {
      return { ...removal, unrecorded: removal.unrecorded ?? errorSentence(error) };
    }
  });
}

/** For the editor, to which the proposal is too long to send. */
export async function scheduledSweep(context: Context): Promise<Pick<Sweep, 'expired' | 'removal'>> {
  const { expired, removal } = await sweep(context, {});
  return { expired, removal };
}
