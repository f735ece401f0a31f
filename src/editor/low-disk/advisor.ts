import { hostname } from 'node:os';
import { t } from '@vscode/l10n';
import * as vscode from 'vscode';
import { describeLowDisk, helps, isLow } from '../../core/advice';
import type { Space } from '../../core/space';
import { MINUTE } from '../../core/times';
import { describeUnseen } from '../../core/wording/space';
import type { Notice } from '../../keeper/space/advisor';
import type { Services } from '../invocation';
import { Queue } from '../queue';
import type { StoreModel } from '../stores/store-model';
import { command, commandLink, type Messages } from '../ui/messages';
import { facts } from '../ui/plain-text';
import { every } from '../ui/workbench';

const GATE_EVERY_MS = 2 * MINUTE;

/** Polls free space once for each store, and calls the keeper only if a disk is low or has changed state. */
export function watchDisks(services: Services): vscode.Disposable {
  const { stores, messages } = services;
  const [fine, checked, checks] = [new Set<string>(), new WeakSet<StoreModel>(), new Queue()];
  const check = (): Promise<void> => {
    for (const store of stores.all) checked.add(store);
    return checks.request(() => checkVolumes(services, fine)).catch(messages.log.failure);
  };
  return vscode.Disposable.from(
    every(GATE_EVERY_MS, check),
    vscode.window.onDidChangeWindowState(({ focused }) => focused && check()),
    stores.onDidChange(() => stores.all.some((store) => !checked.has(store)) && check()),
  );
}

/** `fine` holds the volumes that were fine when the keeper last heard of them. */
async function checkVolumes({ keeper, stores, messages }: Services, fine: Set<string>): Promise<void> {
  const notices: { store: StoreModel; notice: Notice }[] = [];
  for (const store of stores.own) {
    const disk = await store.measureDisk();
    if (!disk || (!isLow(disk) && fine.has(disk.id))) continue;
    if (isLow(disk)) fine.delete(disk.id);
    else fine.add(disk.id);
    const notice = await store.call('dueNotice', { disk, storeBytes: store.overview?.storeBytes });
    if (notice) notices.push({ store, notice });
  }

  // Only the first claim on a volume succeeds, so start with the store that can free the most.
  notices.sort((a, b) => (b.notice.estimate?.reclaimBytes ?? -1) - (a.notice.estimate?.reclaimBytes ?? -1));
  const spaces = new Map<string, Space | undefined>();
  for (const { store, notice } of notices) {
    if (vscode.window.state.focused && !spaces.has(notice.disk.id)) {
      const request = { folder: store.ref.root, first: await stores.others.targets() };
      // If this fails, the notice speaks of the one store.
      spaces.set(notice.disk.id, await keeper.call('spaceOn', request).catch(() => undefined));
    }
    notice.space = spaces.get(notice.disk.id);
    // An unfocused window must not claim the notice: nobody would see it, and no other window could show it.
    if (!vscode.window.state.focused) return;
    if (await store.call('claimNotice', { disk: notice.disk, pid: process.pid })) show(messages, store, notice);
    if (notice.stale) store.refreshSoon();
  }
}

function show(messages: Messages, store: StoreModel, notice: Notice): void {
  const subject = { root: store.ref.root };
  const give = (given: 'off' | 'later') => () => store.call('answerNotice', { volume: notice.disk.id, given });
  const offersAuto = notice.offer !== null && notice.estimate !== null && helps(notice.estimate, notice.disk);
  const actions = {
    [t`Free Up Space`]: command('freeUpSpace', subject),
    ...(notice.asks && { [t`Later`]: give('later'), [t`Don't Ask Again`]: give('off') }),
  };
  const host = vscode.env.remoteName === undefined ? undefined : hostname();
  const text = describeLowDisk({ ...notice, host, offer: offersAuto ? notice.offer : null });
  // A fourth button would cut all four labels short.
  const link = facts(
    offersAuto && commandLink(t`Turn On Auto-Prune`, 'turnOnAutoPrune', subject),
    notice.space && describeUnseen(notice.space) && commandLink(t`Look for More`, 'setUp', {}),
  );
  messages.warn(text, actions, { link, onDismissed: notice.asks ? give('later') : undefined });
}
