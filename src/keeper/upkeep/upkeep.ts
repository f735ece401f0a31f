import { t } from '@vscode/l10n';
import { errorCode, errorSentence, KeeperError, throwIfCancelled } from '../../core/errors';
import { countKinds, type Item, type Plan } from '../../core/items';
import { emptyReport, type Report } from '../../core/job';
import { spare } from '../../core/plan';
import type { Policy } from '../../core/policy';
import { sentences } from '../../core/text';
import { parseTime } from '../../core/times';
import { describeExpiry, describeUnavailable } from '../../core/wording/summaries';
import { statOf } from '../../system/files';
import { applyProposal, type Removal } from '../changes/apply';
import { loosenApproval } from '../changes/approval';
import { applySweep, describeHold, proposeSweep, standingHold, sweepDueAt, type Hold } from '../changes/auto-prune';
import { noteTimeInTrash } from '../changes/batches';
import { followForgets } from '../changes/cached-text';
import { settled } from '../changes/objections';
import { proposeExpiry } from '../changes/proposals';
import { markStore } from '../identity/relink';
import { isOutOfReach } from '../identity/signs';
import { changeStore } from '../library/intent';
import { openLibrary } from '../library/opening';
import { mirrorStore } from '../mirror/mirroring';
import { fallbackPolicyOf, policyOf, scheduleOf, type Context } from '../records/context';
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
  expired: Report & Pick<Removal, 'unrecorded' | 'counts' | 'freedBytes'>;
  /** Only for the command line, since it is too large to send to the editor. */
  plan?: Plan;
  removal: Removal | null;
}

/** An agent may prune although nobody has turned that on, which only a scan shows. */
async function learnWhetherOwnerPrunes(context: Context): Promise<void> {
  const { store, now } = context;
  if (store.ownAutoPrune?.read(now).origin !== 'default') return;
  // We prune nothing there either way, so a store that cannot be read does not fail the run.
  await openLibrary(context).catch(throwIfCancelled);
}

const verdictOf = ({ store }: Context, hold: Hold | null, policy: Policy): Verdict => ({
  hold,
  policy,
  explanation: hold ? describeHold(hold) : t`Policy: ${store.describePolicy(policy)}.`,
});

/** Whether a sweep would prune, and what would expire from the trash. `openPreview` gives what it would prune. */
export async function previewSweep(context: Context): Promise<Verdict & { expired: Item[] }> {
  const policy = policyOf(context);
  await learnWhetherOwnerPrunes(context);
  return {
    ...verdictOf(context, standingHold(context, policy), policy),
    expired: (await settled(context, await proposeExpiry(context))).plan.remove,
  };
}

export interface UpkeepRequest {
  /** With `never`, the trash does not expire either. */
  prunes: 'never' | 'ifDue' | 'now';
  /** For a pass over every store: its copies are left alone if nothing has changed since a pass that went well. */
  skipsQuiet?: boolean;
}

export const expireTrash = (context: Context): Promise<Removal> =>
  changeStore(context, async () => {
    noteTimeInTrash(context);
    return applyProposal(context, await proposeExpiry(context), { operation: 'expire', permanent: true });
  });

/** The one pass behind the timer, `sweep` and the editor's scheduler: copy, verify, expire, prune, mirror. */
export async function upkeep(context: Context, request: UpkeepRequest): Promise<Sweep> {
  await followForgets(context);
  try {
    return await upkeepHere(context, request);
  } finally {
    // A Cancel now must not lose the report of what was removed.
    if (!context.job.signal.aborted) await mirrorStore(context).catch(() => undefined);
  }
}

async function upkeepHere(context: Context, { prunes, skipsQuiet = false }: UpkeepRequest): Promise<Sweep> {
  const { store, caller } = context;
  const idle = (pass: KeepingPass, hold: Hold): Sweep => ({
    ...pass,
    ...verdictOf(context, hold, fallbackPolicyOf(context)),
    expired: { ...emptyReport(), unrecorded: null, counts: countKinds([]), freedBytes: 0 },
    removal: null,
  });
  if (!statOf(store.ref.root)) {
    const verified = await verify(context, { share: true });
    if (isOutOfReach(context.records)) throw new KeeperError('no-store', describeUnavailable(store.ref));
    return idle({ copied: emptyReport(), verified }, 'gone');
  }
  const { copied, verified } = await (skipsQuiet ? keepUpUnlessQuiet : keepUp)(context);
  if (prunes === 'never') return idle({ copied, verified }, 'not-due');
  // Only a sweep that the user runs in this very store may leave our id in it.
  if (caller.frontEnd === 'cli' && !skipsQuiet) await markStore(context);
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
    if (prunes === 'ifDue') hold ??= context.now < sweepDueAt(context, schedule) ? 'not-due' : null;
    // Of several commands that started together, one prunes.
    else
      hold ??= last >= performance.timeOrigin && caller.frontEnd === 'cli' && last <= Date.now() ? 'just-swept' : null;
    const outcome = { copied, verified, expired, ...verdictOf(context, hold, policy) };
    if (hold) return { ...outcome, removal: null };

    try {
      const proposal = await proposeSweep(context);
      if (proposal.gitProblem !== null)
        throw new KeeperError('git-failed', t`Auto-prune removed nothing. ${proposal.gitProblem}`);
      const unkept = new Set([...copied.failed, ...copied.skipped, ...verified.failed].map(({ id }) => id));
      const plan = spare(proposal.plan, unkept);
      const removal = await applySweep(context, { ...proposal, plan });
      return { ...outcome, removal, ...(caller.frontEnd === 'cli' && { plan: proposal.plan }) };
    } catch (error) {
      if (expired.done.length === 0) throw error;
      // Trash was already deleted, so the error must tell the user about that too.
      const message = sentences(describeExpiry(expired), errorSentence(error));
      throw new KeeperError(errorCode(error), message, { cause: error });
    }
  });
}
