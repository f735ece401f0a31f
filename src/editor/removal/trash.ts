import { t } from '@vscode/l10n';
import * as vscode from 'vscode';
import { KeeperError } from '../../core/errors';
import { formatSize } from '../../core/sizes';
import { describeLoss } from '../../core/wording/losses';
import { describeRemoval, describeRestore } from '../../core/wording/summaries';
import { itemCount } from '../../core/wording/words';
import type { TrashChoice } from '../../keeper/changes/trash';
import type { Invocation } from '../invocation';
import { restoreArchived } from '../protection/archive';
import type { Actions } from '../ui/messages';
import { pickByName } from '../ui/name-pick';
import { callWithProgress } from '../ui/progress';

type Scope = Pick<Invocation, 'store' | 'messages' | 'overview'>;

const trashIsEmpty = (): KeeperError => new KeeperError('nothing-to-do', t`The trash is empty.`);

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

const restoreFromTrash = async (invocation: Invocation): Promise<void> =>
  restoreChoice(invocation, { items: await trashItems(invocation, t`Restore from Trash`) });

/** Restores the selected rows. Without any, offers whichever of the trash and the archive has items. */
export async function restore(invocation: Invocation): Promise<void> {
  const { subjects, store, overview } = invocation;
  const [trashed, archived] = [subjects.some(({ batch }) => batch), subjects.some(({ generation }) => generation)];
  if (trashed) await restoreFromTrash(invocation);
  if (archived) await restoreArchived(invocation);
  if (trashed || archived) return;

  const { total } = await store.call('archiveRows', { offset: 0, limit: 0, only: 'restorable' });
  const places = [
    { label: `$(trash) ${t`From the Trash`}`, count: overview.trash.count, run: restoreFromTrash },
    { label: `$(archive) ${t`From the Archive`}`, count: total, run: restoreArchived },
  ].flatMap((place) => (place.count > 0 ? { ...place, description: itemCount(place.count) } : []));
  if (places.length === 0)
    throw new KeeperError('nothing-to-do', t`There is nothing to restore from the trash or the archive.`);
  await (places.length === 1 ? places[0] : await vscode.window.showQuickPick(places, { title: t`Restore` }))?.run(
    invocation,
  );
}

async function trashItems({ subjects, store }: Invocation, title: string): Promise<{ id: string; batch: string }[]> {
  const named = subjects.flatMap(({ id, batch }) => (id !== undefined && batch !== undefined ? { id, batch } : []));
  if (named.length > 0) return named;
  const picked = await pickByName({
    title,
    whenEmpty: trashIsEmpty().message,
    load: (page, options) => store.call('trashRows', page, options),
    look: (row) => ({ label: row.title, description: formatSize(row.bytes) }),
  });
  return picked.map(({ id, batch }) => ({ id, batch }));
}

export async function deleteFromTrash(invocation: Invocation): Promise<void> {
  const items = await trashItems(invocation, t`Delete from Trash`);
  await purge(invocation, t`Permanently delete ${itemCount(items.length)} from the trash?`, { items });
}

export async function emptyTrash(invocation: Invocation): Promise<void> {
  const { store } = invocation;
  await store.refresh();
  const trash = store.overview?.trash;
  if (!trash?.count) throw trashIsEmpty();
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
