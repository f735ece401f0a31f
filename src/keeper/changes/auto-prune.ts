import { t } from '@vscode/l10n';
import { errorSentence } from '../../core/errors';
import { spare } from '../../core/plan';
import type { Policy } from '../../core/policy';
import { nextSweepAt, type Schedule } from '../../core/schedule';
import { isoTime } from '../../core/times';
import { changeStore } from '../library/intent';
import { scheduleOf, type Context } from '../records/context';
import { readTotals, totalsFile } from '../records/journal';
import { applyProposal, type Removal } from './apply';
import { autoPruneOf, isApproved } from './approval';
import { settled } from './objections';
import { propose, type Proposal } from './proposals';
import { sparedAmong } from './spared';

/** Why a sweep prunes and cleans nothing. */
export type Hold = 'off' | 'by-owner' | 'retention-off' | 'needs-approval' | 'not-due' | 'just-swept' | 'gone';

export function describeHold(hold: Hold): string {
  const sentences: Record<Hold, string> = {
    off: t`Auto-prune is off, so nothing is pruned or cleaned.`,
    'by-owner': t`The agent prunes this store by itself, so Session Keeper does not.`,
    'retention-off': t`Retention is off in the agent's own settings, so nothing is pruned.`,
    'needs-approval': t`Auto-prune is waiting for you to approve its policy.`,
    gone: t`The store is gone, so there is nothing to copy or prune. Its archive stays. If the project has moved, run this in its new place.`,
    'not-due': t`The next auto-prune is not due yet.`,
    'just-swept': t`Another process has just auto-pruned this store.`,
  };
  return sentences[hold];
}

export function standingHold(context: Context, policy: Policy): Hold | null {
  if (context.store.prunesByOwnRules) return 'by-owner';
  if (!autoPruneOf(context).on) return 'off';
  if (context.store.ownAutoPrune) return 'by-owner';
  if (context.store.ownSettings?.read().sweeps?.isOff) return 'retention-off';
  return isApproved(context, policy) ? null : 'needs-approval';
}

/** The interval runs from the last sweep, whether we or the agent ran it. */
export function sweepDueAt({ store, records }: Context, schedule: Schedule): number {
  const stamps = [totalsFile(records).peek()?.lastSweepAt, store.ownSettings?.read().sweeps?.lastAt];
  return Math.max(...stamps.map((stamp) => nextSweepAt(stamp, schedule, Date.now())));
}

const sweepManner = (context: Context) =>
  ({ operation: 'sweep', permanent: false, archive: scheduleOf(context).archiveOnSweep }) as const;

/** Proposes what the policy removes, except what git tracks and what the user chose to keep. */
export async function proposeSweep(context: Context): Promise<Proposal> {
  const proposal = await propose(context, { sessions: true, leftovers: true });
  const { remove, sizeOutOfReach } = proposal.plan;
  // Remove nothing for a size limit that cannot be met, or an unattended sweep would take every session in vain.
  const futile = sizeOutOfReach ? remove.filter(({ reasons }) => reasons.includes('size')).map(({ id }) => id) : [];
  // The approved policy covers rows by their age alone, even where their session is gone.
  const young = remove.filter(({ kind, reasons }) => kind === 'rows' && !reasons.includes('age')).map(({ id }) => id);
  const unspared = spare(proposal.plan, sparedAmong(context, remove));
  const plan = spare(spare(unspared, new Set(futile), 'out-of-reach'), new Set(young), 'within-limits');
  // A sweep never takes what git tracks, so its preview does not offer that.
  return settled(context, { ...proposal, tracked: [], plan }, sweepManner(context));
}

export function applySweep(context: Context, proposal: Proposal): Promise<Removal> {
  return changeStore(context, async () => {
    const removal = await applyProposal(context, proposal, sweepManner(context));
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
