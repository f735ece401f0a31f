import { t } from '@vscode/l10n';
import { errorCode, errorSentence, KeeperError, throwIfCancelled } from '../../core/errors';
import { spare } from '../../core/plan';
import type { Policy } from '../../core/policy';
import { sentences } from '../../core/text';
import { parseTime } from '../../core/times';
import { describeExpiry } from '../../core/wording/summaries';
import { statOf } from '../../system/files';
import type { Removal } from '../changes/apply';
import { loosenApproval } from '../changes/approval';
import { applySweep, describeHold, proposeSweep, standingHold, sweepDueAt, type Hold } from '../changes/auto-prune';
import type { Proposal } from '../changes/proposals';
import { expiredIn, expireTrash, type Purge } from '../changes/trash';
import { changeStore } from '../library/intent';
import { listTrash, type TrashItem } from '../library/trash';
import { fallbackPolicyOf, momentOf, policyOf, scheduleOf, type Context } from '../records/context';
import { readTotals } from '../records/journal';
import { keepUp, keepUpUnlessQuiet, type KeepingPass } from './passes';
import { verify } from './verifying';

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

/** An agent may prune although nobody has turned that on, which only a scan shows. */
async function learnWhetherOwnerPrunes(context: Context): Promise<void> {
  const { store, now } = context;
  if (store.ownAutoPrune?.read(now).origin !== 'default') return;
  await store.scan(momentOf(context, fallbackPolicyOf(context))).catch((error: unknown) => {
    // We prune nothing there either way, so a store that cannot be read does not fail the run.
    throwIfCancelled(error);
  });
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

/** A sweep for the editor. The result omits the proposal, which is too large to send. */
export async function scheduledSweep(context: Context): Promise<Pick<Sweep, 'expired' | 'removal'>> {
  const { expired, removal } = await sweep(context, {});
  return { expired, removal };
}

export const sweepAmongAll = (context: Context, request: { since?: number }): Promise<Sweep> =>
  sweep(context, { ...request, amongAll: true });
