import { t } from '@vscode/l10n';
import { KeeperError } from '../../core/errors';
import { describeLoss } from '../../core/wording/losses';
import { describeLeaving, describeLeft, isWhole, type Leaving } from '../../core/wording/stop-managing';
import type { Invocation, Services } from '../invocation';
import { whileShown } from '../removal/review';
import { callWithProgress } from '../ui/progress';
import { removeStore, rootOf } from './add-and-remove';

export async function stopManaging(invocation: Invocation): Promise<void> {
  const { store, stores } = invocation;
  if (store.place.sandbox) return stores.setSample(false);
  const open = () => callWithProgress(store, t`Reading ${store.ref.name}`, 'previewLeaving', undefined);
  return whileShown(invocation, open, (preview) => confirmAndLeave(invocation, preview));
}

async function confirmAndLeave(invocation: Invocation, preview: Leaving & { token: string }): Promise<void> {
  const { store, stores, messages, overview } = invocation;
  const { token, obstacle } = preview;
  if (obstacle !== null) throw new KeeperError('only-copy', obstacle);
  const [stopping, restoring] = [t`Stop Managing`, t`Restore Archives and Stop`];
  const buttons = preview.restorable.length > 0 ? [restoring, stopping] : [stopping];
  const loss = describeLoss(await store.call('previewLoss', { token }));
  const chosen = await messages.ask(
    t`Stop managing ${store.ref.name}?`,
    [
      ...describeLeaving(preview, overview.owner),
      ...(loss.length > 0 ? [[t`In the trash:`, ...loss].join('\n')] : []),
    ].join('\n\n'),
    ...buttons,
  );
  if (chosen === undefined) return;

  // Stop scanning first, or the next scan would recreate our records.
  await stores.setManaged(store.ref.root, false);
  let hasLeft = false;
  try {
    const request = { token, restore: chosen === restoring ? preview.restorable : [] };
    const report = await callWithProgress(store, t`Leaving ${store.ref.name}`, 'leave', request);
    hasLeft = isWhole(report);
    messages.report(describeLeft(report, overview.owner), report);
  } finally {
    if (
      hasLeft &&
      store.place.added !== undefined &&
      !stores.all.some(({ place }) => place.added === store.place.added)
    ) {
      await removeStore(invocation, { root: store.place.added });
      await stores.setManaged(store.ref.root, true);
    }
    if (!hasLeft) await stores.setManaged(store.ref.root, true);
  }
}

export async function manageAgain({ stores }: Services, given: unknown): Promise<void> {
  const root = rootOf(given);
  if (root !== undefined) await stores.setManaged(root, true);
}
