import { t } from '@vscode/l10n';
import { countsAny } from '../../core/items';
import { sentences } from '../../core/text';
import { describeSecondCopy } from '../../core/wording/agents';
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
import { callWithProgress } from '../ui/progress';
import { deleteArchived, forgetSessions } from './for-good';
import { reportNothingToRemove, review, withPreview } from './review';
import { deleteFromTrash, undoAction } from './trash';

const ALL_TICKED: Ticks = { listed: 0, unticked: [], rest: true };
const TO_ARCHIVE: Manner = { operation: 'archive', permanent: true, archive: true };

const isEmpty = ({ count, tracked }: Preview): boolean => count + tracked === 0;

export async function prune(invocation: Invocation, choices?: Choices): Promise<void> {
  const { client, messages, store, overview } = invocation;
  const trial = invocation.subjects[0]?.limits;
  if (!trial && !(await ensureLimit(invocation))) return;
  return withPreview(
    client,
    store,
    { of: 'policy', sessions: true, leftovers: false, choices, trial },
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
  return withPreview(
    client,
    store,
    { of: 'policy', sessions: false, leftovers: true, checkpoints: 'unticked' },
    async (preview) => {
      if (isEmpty(preview)) messages.info(sentences(t`No leftover file is safe to remove now.`, ...preview.cautions));
      else await reviewAndTrash(invocation, preview, 'clean', t`Clean ${store.ref.name}`);
    },
  );
}

export async function deleteSessions(invocation: Invocation): Promise<void> {
  const { client, messages, store, subjects } = invocation;
  // A selection can hold rows of the trash and the archive too. Each kind has its own question.
  const [hasTrashed, hasArchived] = [
    subjects.some(({ batch }) => batch),
    subjects.some(({ generation }) => generation),
  ];
  if (hasTrashed) await deleteFromTrash(invocation);
  if (hasArchived) await deleteArchived(invocation);
  if ((hasTrashed || hasArchived) && namedSessions(invocation).length === 0) return;
  const ids = sessionIds(invocation);
  await withPreview(client, store, { of: 'delete', ids }, async (preview) => {
    if (isEmpty(preview)) {
      reportNothingToRemove(messages, t`Nothing was removed.`, preview);
      return;
    }
    const ticks = { listed: preview.count + preview.tracked, unticked: [], rest: true };
    const loss = await store.call('previewLoss', { token: preview.token, ticks });
    const [trashing, forgetting] = [t`Move to Trash`, t`Forget Everywhere…`];
    const explanation = t`From the trash you can restore it. Forget Everywhere deletes it for good, with every copy that Session Keeper has.`;
    const chosen = await messages.ask(
      t`Delete ${countOf(preview.features.sessionKind, loss.count)}?`,
      [
        ...describeLoss({ ...loss, withoutCopy: 0 }),
        '',
        sentences(explanation, describeSecondCopy(invocation.overview)),
      ].join('\n'),
      trashing,
      forgetting,
    );
    if (chosen === forgetting) await forgetSessions(invocation, ids);
    else if (chosen === trashing && preview.tracked > 0) await reviewAndTrash(invocation, preview, 'delete', t`Delete`);
    else if (chosen === trashing)
      await apply(invocation, preview, ALL_TICKED, { operation: 'delete', permanent: false });
  });
}

export async function archiveSessions(invocation: Invocation): Promise<void> {
  const { client, messages, store } = invocation;
  const ids = sessionIds(invocation);
  await withPreview(client, store, { of: 'delete', ids, manner: TO_ARCHIVE }, async (preview) => {
    if (isEmpty(preview)) {
      reportNothingToRemove(messages, t`Nothing was archived.`, preview);
      return;
    }
    // Archiving loses nothing, so review only if it takes sessions that the user did not name, or that git tracks.
    const needsReview = preview.tracked > 0 || preview.count > ids.length;
    const ticks = needsReview ? (await review(store, preview, (amount) => t`Archive ${amount}`))?.ticks : ALL_TICKED;
    if (ticks) await apply(invocation, preview, ticks, TO_ARCHIVE);
  });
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
  if (choice && !countsAny(choice.counts)) throw nothingTicked();
  if (choice)
    await apply(
      invocation,
      preview,
      choice.ticks,
      choice.archive ? TO_ARCHIVE : { operation, permanent: false, backfill: choice.backfill },
    );
}

export async function apply(invocation: Invocation, { token }: Preview, ticks: Ticks, manner: Manner): Promise<void> {
  const title = manner.archive ? t`Archiving` : manner.backfill ? t`Backfilling, then pruning` : t`Moving to the trash`;
  const removal = await callWithProgress(invocation.store, title, 'applyPreview', { token, ticks, ...manner });
  const unarchive = {
    [t`Undo`]: () =>
      restoreItems(
        invocation,
        removal.done.map((id) => ({ id })),
        true,
      ),
  };
  const actions = manner.archive && removal.archivedBytes !== null ? unarchive : undoAction(invocation, removal.batch);
  const secondCopy = removal.counts.session > 0 && describeSecondCopy(invocation.overview);
  invocation.messages.report(sentences(describeRemoval(removal), secondCopy), removal, { actions });
}
