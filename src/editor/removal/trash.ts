import { t } from '@vscode/l10n';
import { KeeperError } from '../../core/errors';
import { formatSize } from '../../core/sizes';
import { describeLoss } from '../../core/wording/losses';
import { describeRemoval, describeRestore } from '../../core/wording/summaries';
import { itemCount } from '../../core/wording/words';
import type { TrashChoice } from '../../keeper/changes/trash';
import type { Invocation } from '../invocation';
import { restoreArchived } from '../protection/archive';
import type { Actions } from '../ui/messages';
import { callWithProgress } from '../ui/progress';

type Scope = Pick<Invocation, 'store' | 'messages' | 'overview'>;

async function restoreChoice({ store, messages, overview }: Scope, choice: TrashChoice): Promise<void> {
  const report = await callWithProgress(store, t`Restoring`, 'restoreFromTrash', choice);
  messages.report(describeRestore(report, overview), report);
}

/** The button undoes this particular removal, even if others have followed it. */
export function undoAction(scope: Scope, batch: string | null): Actions {
  if (batch === null) return {};
  return { [t`Undo`]: () => restoreChoice(scope, { batches: [batch] }) };
}

export async function undo({ store, messages, overview }: Invocation): Promise<void> {
  const report = await callWithProgress(store, t`Restoring`, 'undo', undefined);
  messages.report(describeRestore(report, overview), report);
}

const trashItems = ({ subjects }: Invocation): { id: string; batch: string }[] =>
  subjects.flatMap(({ id, batch }) => (id !== undefined && batch !== undefined ? { id, batch } : []));

export async function restore(invocation: Invocation): Promise<void> {
  const items = trashItems(invocation);
  if (items.length > 0) await restoreChoice(invocation, { items });
  if (invocation.subjects.some(({ generation }) => generation)) await restoreArchived(invocation);
}

export async function deleteFromTrash(invocation: Invocation): Promise<void> {
  const items = trashItems(invocation);
  await purge(invocation, t`Permanently delete ${itemCount(items.length)} from the trash?`, { items });
}

export async function emptyTrash(invocation: Invocation): Promise<void> {
  const { store } = invocation;
  await store.refresh();
  const trash = store.overview?.trash;
  if (!trash?.count) throw new KeeperError('nothing-to-do', t`The trash is empty.`);
  const question = t`Permanently delete the ${itemCount(trash.count)} (${formatSize(trash.bytes)}) in the trash of ${store.ref.name}?`;
  // Name the batches, so that anything trashed while the question is open is not deleted.
  await purge(invocation, question, { batches: trash.batches });
}

async function purge({ store, messages }: Invocation, question: string, choice: TrashChoice): Promise<void> {
  const loss = describeLoss(await store.call('lossOf', { of: 'trash', ...choice }));
  if (!(await messages.confirmDeletion(question, loss))) return;
  const report = await callWithProgress(store, t`Deleting`, 'emptyTrash', choice);
  messages.report(describeRemoval(report), report);
}
