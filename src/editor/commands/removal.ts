import { t } from '@vscode/l10n';
import { emptyReport } from '../../core/job';
import { formatSize } from '../../core/sizes';
import { describeRemoval } from '../../core/summaries';
import { oneLine, sentences } from '../../core/text';
import { describeKinds, describeOutOfReach, formatCount } from '../../core/words';
import type { Preview, Ticks } from '../../keeper/previews';
import type { Manner } from '../../keeper/removal';
import type { Choices } from '../../stores/abilities';
import { callWithProgress } from '../progress';
import { restoreItems } from './archive';
import { handOverPrune } from './handover';
import { sessionIds, type Invocation } from './invocation';
import { changeLimits } from './retention';
import { isNothing, review, withPreview } from './review';
import { undoAction } from './trash';

const NAMED_IN_CONFIRMATION = 8;

const ALL_TICKED: Ticks = { listed: 0, unticked: [], rest: true };
const TO_ARCHIVE: Manner = { operation: 'archive', permanent: true, archive: true };

const isEmpty = ({ count, tracked }: Preview): boolean => count + tracked === 0;

export function prune(invocation: Invocation, choices?: Choices): Promise<void> {
  const { client, messages, store, overview } = invocation;
  if (overview.features.handsOver) return handOverPrune(invocation);
  return withPreview(
    client,
    store,
    { of: 'policy', sessions: true, leftovers: false, choices, trial: invocation.subjects[0]?.limits },
    async (preview) => {
      const outOfReach = describeOutOfReach(preview);
      const limits = { [t`Change Limits`]: () => changeLimits(store, overview.features) };
      if (isEmpty(preview)) {
        messages.info(
          sentences(t`Nothing to prune. Policy: ${preview.policyText}.`, outOfReach, ...preview.cautions),
          limits,
        );
        return;
      }
      if (outOfReach) messages.warn(outOfReach, limits);
      await reviewAndTrash(invocation, preview, 'prune', t`Prune ${store.ref.name}`);
    },
  );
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
      await apply(invocation, preview, ALL_TICKED, { operation: 'delete', permanent: false });
    }
  });
}

export async function archiveSessions(invocation: Invocation): Promise<void> {
  const { client, messages, store } = invocation;
  const ids = await sessionIds(invocation, t`Archive Sessions`, 'removable');
  await withPreview(client, store, { of: 'delete', ids }, async (preview) => {
    if (isEmpty(preview)) {
      messages.report(t`Nothing was archived.`, { ...emptyReport(), skipped: preview.refused });
      return;
    }
    // Nothing is lost by it, so only what the user did not name, or what git tracks, needs a look.
    const needsReview = preview.tracked > 0 || preview.count > ids.length;
    const ticks = needsReview ? (await review(store, preview, (amount) => t`Archive ${amount}`))?.ticks : ALL_TICKED;
    if (ticks) await apply(invocation, preview, ticks, TO_ARCHIVE);
  });
}

async function confirmDelete({ store, messages }: Invocation, { token, count, counts }: Preview): Promise<boolean> {
  const { rows } = await store.call('previewRows', { token, offset: 0, limit: NAMED_IN_CONFIRMATION });
  const detail = rows.map(({ title, bytes }) => `${oneLine(title, 60)} (${formatSize(bytes)})`);
  if (count > rows.length) detail.push(t`…and ${formatCount(count - rows.length)} more`);
  return messages.confirm(t`Move ${describeKinds(counts)} to the trash?`, detail.join('\n'), t`Move to Trash`);
}

async function reviewAndTrash(
  invocation: Invocation,
  preview: Preview,
  operation: Manner['operation'],
  heading: string,
): Promise<void> {
  const choice = await review(
    invocation.store,
    preview,
    (amount) => t`${heading}: move ${amount} to the trash`,
    operation === 'prune',
  );
  if (choice && !isNothing(choice))
    await apply(
      invocation,
      preview,
      choice.ticks,
      choice.archive ? TO_ARCHIVE : { operation, permanent: false, backfill: choice.backfill },
    );
}

export async function apply(
  invocation: Invocation,
  { token, refused }: Preview,
  ticks: Ticks,
  manner: Manner,
): Promise<void> {
  const title = manner.archive ? t`Archiving` : manner.backfill ? t`Backfilling, then pruning` : t`Moving to the trash`;
  const removal = await callWithProgress(invocation.store, title, 'applyPreview', { token, ticks, ...manner });
  const report = { ...removal, skipped: [...removal.skipped, ...refused] };
  const unarchive = {
    [t`Undo`]: () =>
      restoreItems(
        invocation,
        removal.done.map((id) => ({ id })),
      ),
  };
  const actions = removal.archivedBytes === null ? undoAction(invocation, removal.batch) : unarchive;
  invocation.messages.report(describeRemoval(removal), report, { actions });
}
