import { t } from '@vscode/l10n';
import { KeeperError } from '../../core/errors';
import { paragraphs } from '../../core/wording/layout';
import { describeLoss } from '../../core/wording/losses';
import { describeLeaving, describeLeft, isWhole } from '../../core/wording/stop-managing';
import type { Invocation, Services } from '../invocation';
import { rootOf } from '../subjects';
import { removeStore } from './add-and-remove';

export async function stopManaging(invocation: Invocation): Promise<void> {
  const { store, stores, messages, overview } = invocation;
  const [{ name, root }, { sandbox, added }] = [store.ref, store.place];
  if (sandbox) return stores.setSample(false);
  await using preview = await store.preview('previewLeaving', undefined);
  const { token, obstacle, restorable } = preview;
  if (obstacle !== null) throw new KeeperError('only-copy', obstacle);
  const loss = describeLoss(await store.call('previewLoss', { token }));
  const detail = paragraphs(...describeLeaving(preview, overview.owner), loss.length > 0 && [t`In the trash:`, loss]);
  const restore = await messages.ask(t`Stop managing ${name}?`, detail, {
    [t`Restore Archives and Stop`]: restorable.length > 0 && (() => restorable),
    [t`Stop Managing`]: () => [],
  });

  // Stop scanning first, or the next scan would recreate our records.
  await stores.setManaged(root, false);
  let hasLeft = false;
  try {
    const report = await store.callWithProgress(t`Leaving ${name}`, 'leave', { token, restore });
    hasLeft = isWhole(report);
    messages.report(describeLeft(report, overview.owner), report);
  } finally {
    const wasLastAdded = hasLeft && added !== undefined && !stores.all.some(({ place }) => place.added === added);
    if (wasLastAdded) await removeStore(invocation, { root: added });
    if (wasLastAdded || !hasLeft) await stores.setManaged(root, true);
  }
}

export async function manageAgain({ stores }: Services, given: unknown): Promise<void> {
  const root = rootOf(given);
  if (root !== undefined) await stores.setManaged(root, true);
}
