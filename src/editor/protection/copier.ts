import { t } from '@vscode/l10n';
import * as vscode from 'vscode';
import { errorCode, meansDiskFull } from '../../core/errors';
import { MINUTE } from '../../core/times';
import type { Messages } from '../ui/messages';
import { callWithProgress } from '../ui/progress';
import type { StoreModel } from '../stores/store-model';
import type { WorkspaceStores } from '../stores/workspace-stores';

const MIN_REST_MS = 10_000;
/** Each copy compresses the whole log, so we wait this many times as long as the last run took. */
const REST_FACTOR = 20;
const RETRY_MS = 10 * MINUTE;

interface Pace {
  notBefore: number;
  timer?: NodeJS.Timeout;
  /** The user has been warned of a failure. A successful run resets this. */
  warned: boolean;
}

/** Keeps archived copies current. It copies at once when a store opens, then rests between runs. */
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
        if (stores.all.includes(store)) continue;
        clearTimeout(timer);
        this.paces.delete(store);
      }
      for (const store of stores.all) this.schedule(store);
    });
  }

  dispose(): void {
    this.subscription.dispose();
    for (const { timer } of this.paces.values()) clearTimeout(timer);
  }

  private schedule(store: StoreModel): void {
    const pace = this.paces.get(store) ?? { notBefore: 0, warned: false };
    this.paces.set(store, pace);
    if (pace.timer || store.overview?.readOnly !== null || store.overview.archive.copiesDue === 0) return;
    pace.timer = setTimeout(() => void this.copy(store, pace), Math.max(0, pace.notBefore - Date.now()));
  }

  private async copy(store: StoreModel, pace: Pace): Promise<void> {
    const started = Date.now();
    let restMs = RETRY_MS;
    try {
      // Only a first copy of many sessions is long enough to deserve a notification with Cancel.
      const report = await ((store.overview?.archive.copiesDue ?? 0) > 20
        ? callWithProgress(store, t`Copying sessions of ${store.ref.name}`, 'refreshCopies', undefined)
        : store.call('refreshCopies', undefined));
      if (report.failed.some(({ reason }) => meansDiskFull(reason))) this.messages.warnOfFullDisk();
      else if (report.failed.length > 0 && !pace.warned)
        this.messages.report(t`Not all sessions of ${store.ref.name} have a current copy.`, report);
      else if (report.done.length > 0) this.messages.noteRoom();
      pace.warned = report.failed.length > 0;
      if (!pace.warned && !report.cancelled)
        restMs = Math.min(RETRY_MS, Math.max(MIN_REST_MS, (Date.now() - started) * REST_FACTOR));
    } catch (error) {
      if (errorCode(error) === 'busy') restMs = MIN_REST_MS;
      else if (!pace.warned) this.messages.error(error);
      pace.warned ||= errorCode(error) !== 'busy';
    }
    pace.notBefore = Date.now() + restMs;
    pace.timer = undefined;
    await store.refresh();
  }
}
