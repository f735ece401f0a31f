import { t } from '@vscode/l10n';
import type * as vscode from 'vscode';
import { KeeperError } from '../../core/errors';
import type { Report } from '../../core/job';
import { sentences } from '../../core/text';
import { describeKeepingOffer, describeSecondCopy, lacksKeeping } from '../../core/wording/agents';
import { assertAllCopied } from '../../core/wording/refusals';
import { describeRemoval } from '../../core/wording/summaries';
import { describeOutOfReach, sessionCount } from '../../core/wording/words';
import type { Invocation, Services } from '../invocation';
import { review } from '../removal/review';
import { undoAction } from '../removal/trash';
import type { StoreModel } from '../stores/store-model';
import { command } from '../ui/messages';
import { ensureLimit } from './limits';

/** Shows what the policy would remove now, then asks the user to approve the schedule. */
export async function turnOnAutoPrune(invocation: Invocation): Promise<void> {
  const { store, messages, overview } = invocation;
  const { name } = store.ref;
  // This call throws an error that names the administrator's file.
  if (overview.auto.origin === 'administrator' && !overview.auto.on) await store.call('answer', { given: 'on' });
  if (overview.features.prunesItself) return turnOnOwners(invocation);
  await ensureLimit(invocation);
  await using preview = await store.preview('openPreview', { of: 'sweep' });
  const title = (amount: string): string => t`Auto-prune for ${name} will now move ${amount} to the trash`;
  const ticks =
    preview.count > 0 ? (await review(store, preview, title)).ticks : { listed: 0, unticked: [], rest: false };
  const detail = sentences(
    preview.scheduleText,
    overview.features.cleans && t`It also removes leftover files.`,
    describeSecondCopy(overview),
    describeOutOfReach(preview),
    preview.gitProblem ?? (preview.count === 0 && t`Nothing would go today.`),
    ticks.unticked.length > 0 &&
      t`Auto-prune leaves what you unticked alone for 30 days. Pin a session to keep it for good.`,
  );
  const isPaused = overview.auto.hold === 'needs-approval';
  if (isPaused) await messages.confirm(t`Approve the new auto-prune limits of ${name}?`, detail, t`Approve`);
  else await messages.confirm(t`Turn on auto-prune for ${name}?`, detail, t`Turn On`);
  const removal = await store.callWithProgress(t`Moving to the trash`, 'approvePreview', {
    token: preview.token,
    ticks,
  });
  const summary = sentences(
    isPaused ? t`Auto-prune has resumed.` : t`Auto-prune is on.`,
    removal.done.length > 0 && describeRemoval(removal),
  );
  messages.report(summary, removal, undoAction(invocation, removal.batch));
}

/** For an agent that prunes by itself: the answer is saved in the agent's own settings. */
async function turnOnOwners({ store, messages, overview }: Invocation): Promise<void> {
  const { owner, auto, advice, features } = overview;
  if (auto.problem !== undefined) throw new KeeperError('handed-over', auto.problem);
  const detail = sentences(
    auto.description,
    t`Today that would remove ${sessionCount(advice.prunableSessions)}.`,
    t`The answer is saved in ${features.settingsFile ?? ''}.`,
    lacksKeeping(overview) && describeKeepingOffer(owner),
  );
  const title = t`Copying sessions`;
  const copies = await messages.ask<Promise<Report>>(t`Turn on ${owner}'s auto-prune for ${store.ref.name}?`, detail, {
    [t`Keep Everything and Turn On`]:
      lacksKeeping(overview) && (() => store.callWithProgress(title, 'setKeepEverything', { on: true })),
    [t`Turn On`]: () => store.callWithProgress(title, 'copyIfKept', undefined),
  });
  assertAllCopied(copies);
  await store.call('answer', { given: 'on' });
  messages.info(t`Auto-prune is on for ${store.ref.name}.`);
}

export async function turnOffAutoPrune({ store, messages }: Invocation): Promise<void> {
  await store.call('answer', { given: 'off' });
  messages.info(t`Auto-prune is off for ${store.ref.name}.`);
}

/** Says once why auto-prune has paused in a store where it is on. */
export function announcePauses({ stores, messages }: Pick<Services, 'stores' | 'messages'>): vscode.Disposable {
  /** By store, the cause that was last announced, or `null` if it is not paused. */
  const announced = new Map<string, string | null>();
  function announce({ ref: { name, root }, overview, error }: StoreModel): void {
    const [before, hold] = [announced.get(root), overview?.auto.hold];
    const isOn = overview ? hold === null || hold === 'needs-approval' : before !== undefined;
    if (!isOn) return void announced.delete(root);
    const problem = error ?? overview?.readOnly ?? overview?.blocked;
    const cause = problem ?? hold ?? null;
    announced.set(root, cause);
    if (cause === null || cause === before) return;
    if (problem) messages.warn(t`Auto-prune for ${name} is paused. ${problem}`);
    else
      messages.warn(
        overview?.auto.hasLapsed
          ? t`Auto-prune for ${name} is paused, because the store has moved. Approve its limits again: ${overview.policyText}.`
          : t`Auto-prune for ${name} is paused until you approve its new limits: ${overview?.policyText ?? ''}.`,
        { [t`Review and Approve`]: command('turnOnAutoPrune', { root }) },
      );
  }

  return stores.onDidChange(() => stores.all.forEach(announce));
}
