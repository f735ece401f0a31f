import { t } from '@vscode/l10n';
import { emptyReport } from '../../core/job';
import { formatSize } from '../../core/sizes';
import { describeRemoval, sentences } from '../../core/summaries';
import { oneLine } from '../../core/text';
import { describeOutOfReach, formatCount, sessionCount } from '../../core/words';
import type { Preview, Ticks } from '../../keeper/previews';
import type { Manner } from '../../keeper/removal';
import { openSettings } from '../settings';
import { callWithProgress, sessionIds, type Invocation } from './invocation';
import { isNothing, review, withPreview } from './review';
import { undoAction } from './trash';

const NAMED_IN_CONFIRMATION = 8;

const isEmpty = ({ count, tracked }: Preview): boolean => count + tracked === 0;

export function prune(invocation: Invocation): Promise<void> {
  const { client, messages, store } = invocation;
  return withPreview(client, store, { of: 'policy', sessions: true, leftovers: false }, async (preview) => {
    const outOfReach = describeOutOfReach(preview);
    const limits = { [t`Change Limits`]: openSettings };
    if (isEmpty(preview)) {
      messages.info(sentences(t`Nothing to prune. Policy: ${preview.policyText}.`, outOfReach), limits);
      return;
    }
    if (outOfReach) messages.warn(outOfReach, limits);
    await reviewAndTrash(invocation, preview, 'prune', t`Prune ${store.ref.name}`);
  });
}

export function clean(invocation: Invocation): Promise<void> {
  const { client, messages, store } = invocation;
  return withPreview(client, store, { of: 'policy', sessions: false, leftovers: true }, async (preview) => {
    if (isEmpty(preview)) messages.info(t`No leftover file is safe to clean now.`);
    else await reviewAndTrash(invocation, preview, 'clean', t`Clean ${store.ref.name}`);
  });
}

export async function deleteSessions(invocation: Invocation): Promise<void> {
  const { client, messages, store } = invocation;
  const ids = await sessionIds(invocation, t`Delete Sessions`, 'removable');
  await withPreview(client, store, { of: 'delete', ids }, async (preview) => {
    if (isEmpty(preview)) {
      messages.report(t`Nothing was removed.`, { ...emptyReport(), skipped: preview.refused });
    } else if (preview.tracked > 0) {
      await reviewAndTrash(invocation, preview, 'delete', t`Delete`);
    } else if (await confirmDelete(invocation, preview)) {
      await moveToTrash(invocation, preview, 'delete', { listed: 0, unticked: [], rest: true });
    }
  });
}

async function confirmDelete({ store, messages }: Invocation, { token, count }: Preview): Promise<boolean> {
  const { rows } = await store.call('previewRows', { token, offset: 0, limit: NAMED_IN_CONFIRMATION });
  const detail = rows.map(({ title, bytes }) => `${oneLine(title, 60)} (${formatSize(bytes)})`);
  if (count > rows.length) detail.push(t`…and ${formatCount(count - rows.length)} more`);
  return messages.confirm(t`Move ${sessionCount(count)} to the trash?`, detail.join('\n'), t`Move to Trash`);
}

async function reviewAndTrash(
  invocation: Invocation,
  preview: Preview,
  operation: Manner['operation'],
  heading: string,
): Promise<void> {
  const choice = await review(invocation.store, preview, (amount) => t`${heading}: move ${amount} to the trash`);
  if (choice && !isNothing(choice)) await moveToTrash(invocation, preview, operation, choice.ticks);
}

async function moveToTrash(
  invocation: Invocation,
  { token, refused }: Preview,
  operation: Manner['operation'],
  ticks: Ticks,
): Promise<void> {
  const request = { token, ticks, operation, permanent: false };
  const removal = await callWithProgress(invocation.store, t`Moving to the trash`, 'applyPreview', request);
  const report = { ...removal, skipped: [...removal.skipped, ...refused] };
  invocation.messages.report(describeRemoval(removal), report, { actions: undoAction(invocation, removal.batch) });
}
