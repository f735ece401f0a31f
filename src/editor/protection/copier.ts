import { t } from '@vscode/l10n';
import * as vscode from 'vscode';
import { errorCode, errorSentence, meansDiskFull } from '../../core/errors';
import { MINUTE } from '../../core/times';
import { describeVerification } from '../../core/wording/summaries';
import type { Messages } from '../ui/messages';
import { callWithProgress } from '../ui/progress';
import type { StoreModel } from '../stores/store-model';
import type { WorkspaceStores } from '../stores/workspace-stores';

const MIN_REST_MS = 10_000;
/** We wait this many times as long as the last run took, so that copying takes little of the machine's time. */
const REST_FACTOR = 20;
const RETRY_MS = 10 * MINUTE;

interface Pace {
  notBefore: number;
  verifyNotBefore: number;
  timer?: NodeJS.Timeout;
}

/** Keeps archived copies current, and verifies those that are due. It starts when a store opens, then rests between runs. */
export class Copier implements vscode.Disposable {
  private readonly paces = new Map<StoreModel, Pace>();
  private readonly subscription: vscode.Disposable;

  constructor(
    stores: WorkspaceStores,
    private readonly messages: Messages,
  ) {
    this.subscription = stores.onDidChange(() => {
      // Drop stores that are no longer managed, since copying would recreate our records of them.
      for (const [store, { timer }] of this.paces) {
        if (stores.shown.includes(store)) continue;
        clearTimeout(timer);
        this.paces.delete(store);
      }
      for (const store of stores.shown) this.schedule(store);
    });
  }

  dispose(): void {
    this.subscription.dispose();
    for (const { timer } of this.paces.values()) clearTimeout(timer);
  }

  private schedule(store: StoreModel): void {
    const pace = this.paces.get(store) ?? { notBefore: 0, verifyNotBefore: 0 };
    this.paces.set(store, pace);
    if (pace.timer || store.overview?.readOnly !== null) return;
    const { copiesDue, verifyDue } = store.overview.archive;
    if (copiesDue > 0 || (verifyDue > 0 && Date.now() >= pace.verifyNotBefore))
      pace.timer = setTimeout(() => void this.run(store, pace), Math.max(0, pace.notBefore - Date.now()));
  }

  private async run(store: StoreModel, pace: Pace): Promise<void> {
    const started = Date.now();
    let restMs = RETRY_MS;
    try {
      if (await this.copy(store))
        restMs = Math.min(RETRY_MS, Math.max(MIN_REST_MS, (Date.now() - started) * REST_FACTOR));
    } catch (error) {
      if (errorCode(error) === 'busy') restMs = MIN_REST_MS;
      else {
        if (store.copyFailure === undefined) this.messages.error(error);
        store.copyFailure = errorSentence(error);
      }
    }
    if (store.overview?.archive.verifyDue && Date.now() >= pace.verifyNotBefore) {
      pace.verifyNotBefore = Date.now() + RETRY_MS;
      await this.verify(store).catch((error: unknown) => this.messages.log.error(errorSentence(error)));
    }
    pace.notBefore = Date.now() + restMs;
    pace.timer = undefined;
    await store.refresh();
  }

  /** Returns whether all went well. A failure is announced once, and stays in the sidebar until a run succeeds. */
  private async copy(store: StoreModel): Promise<boolean> {
    const due = store.overview?.archive.copiesDue ?? 0;
    if (due === 0) return true;
    // Only a first copy of many sessions is long enough to deserve a notification with Cancel.
    const report = await (due > 20
      ? callWithProgress(store, t`Copying sessions of ${store.ref.name}`, 'refreshCopies', undefined)
      : store.call('refreshCopies', undefined));
    const [failure] = report.failed;
    if (report.failed.some(({ reason }) => meansDiskFull(reason))) this.messages.warnOfFullDisk();
    else if (failure && store.copyFailure === undefined)
      this.messages.report(t`Not all sessions of ${store.ref.name} have a current copy.`, report);
    else if (report.done.length > 0) this.messages.noteRoom();
    store.copyFailure = failure?.message;
    return !failure && !report.cancelled;
  }

  private async verify(store: StoreModel): Promise<void> {
    const known = store.overview?.archive.damaged ?? 0;
    const report = await store.call('verify', { share: true });
    if (report.repaired.length > 0 || report.damaged.length > known)
      this.messages.report(`${store.ref.name}: ${describeVerification(report)}`, report);
  }
}
