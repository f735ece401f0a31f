import { hostname } from 'node:os';
import { t } from '@vscode/l10n';
import * as vscode from 'vscode';
import { describeLowDisk, helps, isLow } from '../../core/advice';
import { errorSentence } from '../../core/errors';
import type { Space } from '../../core/space';
import { MINUTE } from '../../core/times';
import { describeUnseen } from '../../core/wording/space';
import type { Notice } from '../../keeper/space/advisor';
import type { KeeperClient } from '../../worker/client';
import { callerFromSettings } from '../settings';
import type { StoreModel } from '../stores/store-model';
import type { WorkspaceStores } from '../stores/workspace-stores';
import { Queue } from '../queue';
import { commandLink, type Actions, type Messages } from '../ui/messages';

const GATE_EVERY_MS = 2 * MINUTE;

/** Polls free space once for each store, and calls the keeper only if a disk is low or has changed state. */
export class Advisor implements vscode.Disposable {
  private readonly subscriptions: vscode.Disposable[];
  /** The volumes that were fine when the keeper last heard of them. */
  private readonly fine = new Set<string>();
  private readonly checked = new WeakSet<StoreModel>();
  private readonly checks = new Queue();

  constructor(
    private readonly client: KeeperClient,
    private readonly stores: WorkspaceStores,
    private readonly messages: Messages,
  ) {
    const timer = setInterval(() => void this.check(), GATE_EVERY_MS);
    this.subscriptions = [
      { dispose: () => clearInterval(timer) },
      vscode.window.onDidChangeWindowState(({ focused }) => focused && this.check()),
      stores.onDidChange(() => stores.all.some((store) => !this.checked.has(store)) && this.check()),
    ];
  }

  check(): Promise<void> {
    for (const store of this.stores.all) this.checked.add(store);
    return this.checks
      .request(() => this.checkVolumes())
      .catch((error: unknown) => this.messages.log.error(errorSentence(error)));
  }

  dispose(): void {
    vscode.Disposable.from(...this.subscriptions).dispose();
  }

  private async checkVolumes(): Promise<void> {
    const notices: { store: StoreModel; notice: Notice }[] = [];
    for (const store of this.stores.all.filter(({ place }) => !place.sandbox)) {
      const disk = await store.measureDisk();
      if (!disk || (!isLow(disk) && this.fine.has(disk.id))) continue;
      if (isLow(disk)) this.fine.delete(disk.id);
      else this.fine.add(disk.id);
      const notice = await store.call('dueNotice', { disk, storeBytes: store.overview?.storeBytes });
      if (notice) notices.push({ store, notice });
    }

    // Only the first claim on a volume succeeds, so start with the store that can free the most.
    notices.sort((a, b) => (b.notice.estimate?.reclaimBytes ?? -1) - (a.notice.estimate?.reclaimBytes ?? -1));
    const spaces = new Map<string, Space | undefined>();
    for (const { store, notice } of notices) {
      if (vscode.window.state.focused && !spaces.has(notice.disk.id))
        spaces.set(notice.disk.id, await this.spaceAround(store));
      notice.space = spaces.get(notice.disk.id);
      // An unfocused window must not claim the notice: nobody would see it, and no other window could show it.
      if (!vscode.window.state.focused) return;
      if (await store.call('claimNotice', { disk: notice.disk, pid: process.pid })) this.show(store, notice);
      if (notice.stale) store.refreshSoon();
    }
  }

  /** If this fails, the notice speaks of the one store. */
  private async spaceAround({ ref }: StoreModel): Promise<Space | undefined> {
    const request = { folder: ref.root, first: await this.stores.others.targets() };
    return this.client.call('spaceOn', callerFromSettings(), request).catch(() => undefined);
  }

  private show(store: StoreModel, notice: Notice): void {
    const subject = { root: store.ref.root };
    const give = (given: 'off' | 'later') => () => store.call('answerNotice', { volume: notice.disk.id, given });
    const offersAuto = notice.offer !== null && notice.estimate !== null && helps(notice.estimate, notice.disk);
    const actions: Actions = {
      [t`Free Up Space`]: () => vscode.commands.executeCommand('sessionKeeper.freeUpSpace', subject),
      ...(notice.asks && { [t`Later`]: give('later'), [t`Don't Ask Again`]: give('off') }),
    };
    const host = vscode.env.remoteName === undefined ? undefined : hostname();
    const text = describeLowDisk({ ...notice, host, offer: offersAuto ? notice.offer : null });
    const links = [
      offersAuto && commandLink(t`Turn On Auto-Prune`, 'sessionKeeper.turnOnAutoPrune', subject),
      notice.space && describeUnseen(notice.space) && commandLink(t`Look for More`, 'sessionKeeper.setUp', {}),
    ];
    this.messages.warn(text, actions, {
      // A fourth button would cut all four labels short.
      link: links.filter(Boolean).join(' · '),
      onDismissed: notice.asks ? give('later') : undefined,
    });
  }
}
