import { t } from '@vscode/l10n';
import { formatSize } from '../../core/sizes';
import { describeLoss } from '../../core/wording/losses';
import { describeRemoval, describeRestore } from '../../core/wording/summaries';
import { itemCount } from '../../core/wording/words';
import type { TrashChoice } from '../../keeper/library/trash';
import type { Invocation } from '../invocation';
import { restoreArchived } from '../protection/archive';
import { nothingToDo, type Actions } from '../ui/messages';
import { FOR_GOOD, reportNothingToRemove } from './review';

type Scope = Pick<Invocation, 'store' | 'messages' | 'overview'>;

/** Without a `choice`, it restores the last removal. */
export async function undo({ store, messages, overview }: Scope, choice?: TrashChoice): Promise<void> {
  const report = await store.callWithProgress(t`Restoring`, choice ? 'restoreFromTrash' : 'undo', choice);
  messages.report(describeRestore(report, overview), report);
}

/** The button undoes this particular removal, even if others have followed it. */
export const undoAction = (scope: Scope, batch: string | null): Actions => ({
  [t`Undo`]: batch !== null && (() => undo(scope, { batches: [batch] })),
});

const trashItems = ({ subjects }: Invocation): { id: string; batch: string }[] =>
  subjects.flatMap(({ id, batch }) => (id !== undefined && batch !== undefined ? { id, batch } : []));

export async function restore(invocation: Invocation): Promise<void> {
  const items = trashItems(invocation);
  if (items.length > 0) await undo(invocation, { items });
  if (invocation.subjects.some(({ generation }) => generation)) await restoreArchived(invocation);
}

export const deleteFromTrash = (invocation: Invocation): Promise<void> =>
  emptyTrash(invocation, trashItems(invocation));

/** With `items`, it deletes only those. */
export async function emptyTrash({ store, messages }: Invocation, items?: TrashChoice['items']): Promise<void> {
  await using preview = await store.preview('openPreview', { of: 'trash', items });
  const { token, count, bytes, refused, cautions } = preview;
  if (count + refused.length === 0) throw nothingToDo(t`The trash is empty.`);
  if (count === 0) {
    reportNothingToRemove(messages, t`Nothing was removed.`, preview);
    return;
  }
  const question = items
    ? t`Permanently delete ${itemCount(count)} from the trash?`
    : t`Permanently delete ${itemCount(count)} (${formatSize(bytes)}) from the trash of ${store.ref.name}?`;
  await messages.confirmDeletion(question, [describeLoss(await store.call('previewLoss', { token })), cautions]);
  const report = await store.callWithProgress(t`Deleting`, 'applyPreview', { token, ...FOR_GOOD });
  messages.report(describeRemoval(report), report);
}
