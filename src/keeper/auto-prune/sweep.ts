import { t } from '@vscode/l10n';
import { errorCode, errorSentence, KeeperError } from '../../core/errors';
import { spare } from '../../core/plan';
import type { Policy } from '../../core/policy';
import { nextSweepAt, type Schedule } from '../../core/schedule';
import { describeExpiry } from '../../core/wording/summaries';
import { sentences } from '../../core/text';
import { isoTime, parseTime } from '../../core/times';
import { autoPruneOf, isApproved, loosenApproval } from './approval';
import { keepUp, keepUpUnlessQuiet, type KeepingPass } from '../archive/passes';
import { verify } from '../archive/verifying';
import { statOf } from '../../system/files';
import { fallbackPolicyOf, momentOf, policyOf, scheduleOf, type Context } from '../context';
import { readTotals, totalsFile } from '../records/journal';
import { changeStore } from '../locking';
import { propose, type Proposal } from '../removal/proposals';
import { applyProposal, type Removal } from '../removal/apply';
import { sparedAmong } from './spared';
import { expiredIn, expireTrash, listTrash, type Purge, type TrashItem } from '../removal/trash';

/** Why a sweep prunes and cleans nothing. */
export type Hold = 'off' | 'by-owner' | 'retention-off' | 'needs-approval' | 'not-due' | 'just-swept';

interface Verdict {
  hold: Hold | null;
  policy: Policy;
  /** Why nothing is pruned, or else the policy that applies. */
  explanation: string;
}

/** Copying and trash expiry run even when `hold` stops the pruning. */
export interface Sweep extends Verdict, KeepingPass {
  expired: Purge;
  proposal: Proposal | null;
  removal: Removal | null;
}

export function describeHold(hold: Hold): string {
  const sentences: Record<Hold, string> = {
    off: t`Auto-prune is off, so nothing is pruned or cleaned.`,
    'by-owner': t`The agent prunes this store by itself, so Session Keeper does not.`,
    'retention-off': t`Retention is off in the agent's own settings, so nothing is pruned.`,
    'needs-approval': t`Auto-prune is waiting for you to approve its policy.`,
    'not-due': t`The next auto-prune is not due yet.`,
    'just-swept': t`Another process has just auto-pruned this store.`,
  };
  return sentences[hold];
}

/** An agent may prune although nobody has turned that on, which only a scan shows. */
async function learnWhetherOwnerPrunes(context: Context): Promise<void> {
  const { store, now } = context;
  if (store.ownAutoPrune?.read(now).origin !== 'default') return;
  await store.scan(momentOf(context, fallbackPolicyOf(context))).catch((error: unknown) => {
    // We prune nothing there either way, so a store that cannot be read does not fail the run.
    if (errorCode(error) === 'cancelled') throw error;
  });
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

/** Proposes what the policy removes, except what git tracks and what the user chose to keep. */
export async function proposeSweep(context: Context): Promise<Proposal> {
  const proposal = await propose(context, { sessions: true, leftovers: true });
  const { remove, sizeOutOfReach } = proposal.plan;
  // Remove nothing for a size limit that cannot be met, or an unattended sweep would take every session in vain.
  const futile = sizeOutOfReach ? remove.filter(({ reasons }) => reasons.includes('size')).map(({ id }) => id) : [];
  // The approved policy covers rows by their age alone, even where their session is gone.
  const young = remove.filter(({ kind, reasons }) => kind === 'rows' && !reasons.includes('age')).map(({ id }) => id);
  const plan = spare(spare(proposal.plan, sparedAmong(context, remove)), new Set(futile), 'out-of-reach');
  return { ...proposal, plan: spare(plan, new Set(young), 'within-limits') };
}

const verdictOf = ({ store }: Context, hold: Hold | null, policy: Policy): Verdict => ({
  hold,
  policy,
  explanation: hold ? describeHold(hold) : t`Policy: ${store.describePolicy(policy)}.`,
});

/** Whether a sweep would prune, and what would expire from the trash. `openPreview` gives what it would prune. */
export async function previewSweep(context: Context): Promise<Verdict & { expired: TrashItem[] }> {
  const policy = policyOf(context);
  await learnWhetherOwnerPrunes(context);
  return {
    ...verdictOf(context, standingHold(context, policy), policy),
    expired: expiredIn(await listTrash(context), context.now),
  };
}

/** Without `since`, prunes only when due. With it, prunes unless another sweep finished after that time. */
export async function sweep(
  context: Context,
  { since, amongAll }: { since?: number; amongAll?: boolean },
): Promise<Sweep> {
  const { root, formerRoot = root } = context.store.ref;
  if (!statOf(root)) {
    await verify(context, { share: true });
    throw new KeeperError(
      'no-store',
      t`Nothing is being kept or pruned, because ${formerRoot} is missing. If the project has moved, run this in its new place.`,
    );
  }
  const { copied, verified } = await (amongAll ? keepUpUnlessQuiet : keepUp)(context);
  await learnWhetherOwnerPrunes(context);
  return changeStore(context, async () => {
    // Throw if a limit in the editor is invalid, even under cron: it may have been meant to keep more.
    if (!context.store.ownSettings) context.store.parsePolicy(context.records.identity.peek()?.editor?.limits ?? {});
    const policy = policyOf(context);
    const schedule = scheduleOf(context);
    await loosenApproval(context, policy);
    const expired = await expireTrash(context);

    const { lastSweepAt } = readTotals(context.records);
    const last = parseTime(lastSweepAt ?? '') ?? 0;
    let hold = standingHold(context, policy);
    if (since === undefined) hold ??= context.now < sweepDueAt(context, schedule) ? 'not-due' : null;
    else hold ??= last >= since && last <= Date.now() ? 'just-swept' : null;
    const outcome = { copied, verified, expired, ...verdictOf(context, hold, policy) };
    if (hold) return { ...outcome, proposal: null, removal: null };

    try {
      const proposal = await proposeSweep(context);
      if (proposal.gitProblem !== null)
        throw new KeeperError('git-failed', t`Auto-prune removed nothing. ${proposal.gitProblem}`);
      const plan = spare(
        proposal.plan,
        new Set([...copied.failed, ...copied.skipped, ...verified.failed].map(({ id }) => id)),
      );
      return { ...outcome, proposal, removal: await applySweep(context, { ...proposal, plan }) };
    } catch (error) {
      if (expired.done.length === 0) throw error;
      // Trash was already deleted, so the error must tell the user about that too.
      const message = sentences(describeExpiry(expired), errorSentence(error));
      throw new KeeperError(errorCode(error), message, { cause: error });
    }
  });
}

export function applySweep(context: Context, proposal: Proposal): Promise<Removal> {
  return changeStore(context, async () => {
    const removal = await applyProposal(context, proposal, {
      operation: 'sweep',
      permanent: false,
      archive: scheduleOf(context).archiveOnSweep,
    });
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

/** A sweep for the editor. The result omits the proposal, which is too large to send. */
export async function scheduledSweep(context: Context): Promise<Pick<Sweep, 'expired' | 'removal'>> {
  const { expired, removal } = await sweep(context, {});
  return { expired, removal };
}

export const sweepAmongAll = (context: Context, request: { since?: number }): Promise<Sweep> =>
  sweep(context, { ...request, amongAll: true });
