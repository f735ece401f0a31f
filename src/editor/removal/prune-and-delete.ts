import { t } from '@vscode/l10n';
import { countsAny } from '../../core/items';
import { sentences } from '../../core/text';
import { describeSecondCopy } from '../../core/wording/agents';
import { paragraphs } from '../../core/wording/layout';
import { describeLoss } from '../../core/wording/losses';
import { describeRemoval } from '../../core/wording/summaries';
import { countOf, describeOutOfReach } from '../../core/wording/words';
import type { Preview, Ticks } from '../../keeper/changes/previews';
import type { Manner } from '../../keeper/changes/proposals';
import type { Choices } from '../../stores/abilities';
import { changeLimits, ensureLimit } from '../auto-prune/limits';
import { namedSessions, sessionIds, type Invocation } from '../invocation';
import { restoreItems } from '../protection/archive';
import { nothingTicked } from '../ui/messages';
import { deleteArchived, forget } from './for-good';
import { reportNothingToRemove, review } from './review';
import { deleteFromTrash, undoAction } from './trash';

const ALL_TICKED: Ticks = { listed: 0, unticked: [], rest: true };
const TO_ARCHIVE: Manner = { operation: 'archive', permanent: true, archive: true };

const isEmpty = ({ count, tracked }: Preview): boolean => count + tracked === 0;

export async function prune(invocation: Invocation, choices?: Choices): Promise<void> {
  const { messages, store, overview } = invocation;
  const trial = invocation.subjects[0]?.limits;
  if (!trial) await ensureLimit(invocation);
  const subject = { of: 'policy', sessions: true, leftovers: false, choices, trial } as const;
  await using preview = await store.preview('openPreview', subject);
  const { policyText, cautions } = preview;
  const outOfReach = describeOutOfReach(preview);
  const limits = { [t`Change Limits`]: () => changeLimits(store, overview.features) };
  if (isEmpty(preview)) {
    messages.info(sentences(t`Nothing to prune. Policy: ${policyText}.`, outOfReach, ...cautions), limits);
    return;
  }
  if (outOfReach) messages.warn(outOfReach, limits);
  await reviewAndTrash(invocation, preview, 'prune', t`Prune ${store.ref.name}`);
}

export async function clean(invocation: Invocation): Promise<void> {
  const { messages, store } = invocation;
  const subject = { of: 'policy', sessions: false, leftovers: true, checkpoints: 'unticked' } as const;
  await using preview = await store.preview('openPreview', subject);
  if (isEmpty(preview)) messages.info(sentences(t`No leftover file is safe to remove now.`, ...preview.cautions));
  else await reviewAndTrash(invocation, preview, 'clean', t`Clean ${store.ref.name}`);
}

export async function deleteSessions(invocation: Invocation): Promise<void> {
  const { messages, store, subjects, overview } = invocation;
  // A selection can hold rows of the trash and the archive too. Each kind has its own question.
  const hasTrashed = subjects.some(({ batch }) => batch);
  const hasArchived = subjects.some(({ generation }) => generation);
  if (hasTrashed) await deleteFromTrash(invocation);
  if (hasArchived) await deleteArchived(invocation);
  if ((hasTrashed || hasArchived) && namedSessions(invocation).length === 0) return;
  const ids = sessionIds(invocation);
  await using preview = await store.preview('openPreview', { of: 'delete', ids });
  if (isEmpty(preview)) {
    reportNothingToRemove(messages, t`Nothing was removed.`, preview);
    return;
  }
  const ticks = { ...ALL_TICKED, listed: preview.count + preview.tracked };
  const loss = await store.call('previewLoss', { token: preview.token, ticks });
  const explanation = t`From the trash you can restore it. Forget Everywhere deletes it for good, with every copy that Session Keeper has.`;
  const detail = paragraphs(
    describeLoss({ ...loss, withoutCopy: 0 }),
    sentences(explanation, describeSecondCopy(overview)),
  );
  await messages.ask(t`Delete ${countOf(preview.features.sessionKind, loss.count)}?`, detail, {
    [t`Move to Trash`]: () =>
      preview.tracked > 0
        ? reviewAndTrash(invocation, preview, 'delete', t`Delete`)
        : apply(invocation, preview, ALL_TICKED, { operation: 'delete', permanent: false }),
    [t`Forget Everywhere…`]: () => forget(invocation, ids),
  });
}

export async function archiveSessions(invocation: Invocation): Promise<void> {
  const { messages, store } = invocation;
  const ids = sessionIds(invocation);
  await using preview = await store.preview('openPreview', { of: 'delete', ids, manner: TO_ARCHIVE });
  if (isEmpty(preview)) {
    reportNothingToRemove(messages, t`Nothing was archived.`, preview);
    return;
  }
  // Archiving loses nothing, so review only if it takes sessions that the user did not name, or that git tracks.
  const needsReview = preview.tracked > 0 || preview.count > ids.length;
  const ticks = needsReview ? (await review(store, preview, (amount) => t`Archive ${amount}`)).ticks : ALL_TICKED;
  await apply(invocation, preview, ticks, TO_ARCHIVE);
}

async function reviewAndTrash(invocation: Invocation, preview: Preview, operation: Manner['operation'], what: string) {
  const title = (amount: string): string => t`${what}: move ${amount} to the trash`;
  const { counts, ticks, archive, backfill } = await review(invocation.store, preview, title, operation === 'prune');
  if (!countsAny(counts)) throw nothingTicked();
  await apply(invocation, preview, ticks, archive ? TO_ARCHIVE : { operation, permanent: false, backfill });
}

export async function apply(invocation: Invocation, { token }: Preview, ticks: Ticks, manner: Manner): Promise<void> {
  const title = manner.archive ? t`Archiving` : manner.backfill ? t`Backfilling, then pruning` : t`Moving to the trash`;
  const removal = await invocation.store.callWithProgress(title, 'applyPreview', { token, ticks, ...manner });
  const items = removal.done.map((id) => ({ id }));
  const unarchive = { [t`Undo`]: () => restoreItems(invocation, items, true) };
  const actions = manner.archive && removal.archivedBytes !== null ? unarchive : undoAction(invocation, removal.batch);
  const secondCopy = removal.counts.session > 0 && describeSecondCopy(invocation.overview);
  invocation.messages.report(sentences(describeRemoval(removal), secondCopy), removal, actions);
}
