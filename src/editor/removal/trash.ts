import { t } from '@vscode/l10n';
import { KeeperError } from '../../core/errors';
import { formatSize } from '../../core/sizes';
import { describeLoss } from '../../core/wording/losses';
import { describeRemoval, describeRestore } from '../../core/wording/summaries';
import { itemCount } from '../../core/wording/words';
import type { Preview } from '../../keeper/changes/previews';
import type { TrashChoice } from '../../keeper/library/trash';
import type { Invocation } from '../invocation';
import { restoreArchived } from '../protection/archive';
import type { Actions } from '../ui/messages';
import { callWithProgress } from '../ui/progress';
import { FOR_GOOD, reportNothingToRemove, withPreview } from './review';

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

export const deleteFromTrash = (invocation: Invocation): Promise<void> =>
  purge(
    invocation,
    { items: trashItems(invocation) },
    ({ count }) => t`Permanently delete ${itemCount(count)} from the trash?`,
  );

export const emptyTrash = (invocation: Invocation): Promise<void> =>
  purge(
    invocation,
    {},
    ({ count, bytes }) =>
      t`Permanently delete ${itemCount(count)} (${formatSize(bytes)}) from the trash of ${invocation.store.ref.name}?`,
  );

function purge(
  { client, store, messages }: Invocation,
  choice: TrashChoice,
  ask: (preview: Preview) => string,
): Promise<void> {
  return withPreview(client, store, { of: 'trash', ...choice }, async (preview) => {
    const { token, count, refused } = preview;
    if (count + refused.length === 0) throw new KeeperError('nothing-to-do', t`The trash is empty.`);
    if (count === 0) {
      reportNothingToRemove(messages, t`Nothing was removed.`, preview);
      return;
    }
    const loss = [...describeLoss(await store.call('previewLoss', { token })), ...preview.cautions];
    if (!(await messages.confirmDeletion(ask(preview), loss))) return;
    const report = await callWithProgress(store, t`Deleting`, 'applyPreview', { token, ...FOR_GOOD });
    messages.report(describeRemoval(report), report);
  });
}
