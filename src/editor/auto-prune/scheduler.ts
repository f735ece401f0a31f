import { t } from '@vscode/l10n';
import * as vscode from 'vscode';
import { errorCode, isDiskFull } from '../../core/errors';
import { describeRemoval } from '../../core/wording/summaries';
import { HOUR, MINUTE } from '../../core/times';
import type { Overview } from '../../keeper/views/overview';
import { undoAction } from '../removal/trash';
import type { Messages } from '../ui/messages';
import type { StoreModel } from '../stores/store-model';
import type { WorkspaceStores } from '../stores/workspace-stores';

const TICK_MS = 5 * MINUTE;
/** The minimum time between attempts, so that a failing sweep does not flood the user with errors. */
const RETRY_MS = HOUR;

function isDue({ auto, trash, readOnly, blocked }: Overview, now: number): boolean {
  if (readOnly !== null || blocked !== null) return false;
  return (auto.hold === null && auto.nextSweepAt <= now) || (trash.nextExpiry ?? Infinity) <= now;
}

/** Starts a sweep when the last overview says that one is due. The keeper checks again under the store's lock. */
export class Sweeper implements vscode.Disposable {
  private readonly attempted = new WeakMap<StoreModel, number>();
  /** For each store with auto-prune on, the pause reason that we last announced, or `null` if it is not paused. */
  private readonly announced = new Map<string, string | null>();
  private readonly subscriptions: vscode.Disposable[];

  constructor(
    private readonly stores: WorkspaceStores,
    private readonly messages: Messages,
  ) {
    const timer = setInterval(() => this.check(), TICK_MS);
    this.subscriptions = [{ dispose: () => clearInterval(timer) }, stores.onDidChange(() => this.check())];
  }

  dispose(): void {
    vscode.Disposable.from(...this.subscriptions).dispose();
  }

  private check(): void {
    const now = Date.now();
    for (const store of this.stores.all) {
      const { overview } = store;
      this.announcePause(store);
      if (!overview) continue;
      if (!isDue(overview, now) || now - (this.attempted.get(store) ?? 0) < RETRY_MS) continue;
      this.attempted.set(store, now);
      void this.sweep(store, overview);
    }
  }

  private announcePause({ ref: { name, root }, overview, error }: StoreModel): void {
    const [before, hold] = [this.announced.get(root), overview?.auto.hold];
    const isOn = overview ? hold === null || hold === 'needs-approval' : before !== undefined;
    if (!isOn) return void this.announced.delete(root);
    const problem = error ?? overview?.readOnly ?? overview?.blocked;
    const cause = problem ?? hold ?? null;
    this.announced.set(root, cause);
    if (cause === null || cause === before) return;
    if (problem) this.messages.warn(t`Auto-prune for ${name} is paused. ${problem}`);
    else
      this.messages.warn(
        overview?.auto.hasLapsed
          ? t`Auto-prune for ${name} is paused, because the store has moved. Approve its limits again: ${overview.policyText}.`
          : t`Auto-prune for ${name} is paused until you approve its new limits: ${overview?.policyText ?? ''}.`,
        {
          [t`Review and Approve`]: () => vscode.commands.executeCommand('sessionKeeper.turnOnAutoPrune', { root }),
        },
      );
  }

  private async sweep(store: StoreModel, overview: Overview): Promise<void> {
    const { messages } = this;
    try {
      const progress = { location: vscode.ProgressLocation.Window, title: t`Auto-pruning agent history` };
      const { expired, removal } = await vscode.window.withProgress(progress, () =>
        store.call('upkeep', { prunes: 'ifDue' }),
      );
      if (expired.done.length + expired.failed.length > 0) {
        messages.report(t`Trash of ${store.ref.name}: ${describeRemoval(expired)}`, expired, { quiet: true });
      }
      if (removal && removal.done.length + removal.failed.length > 0) {
        // Skipped items are not reported, since the next sweep tries them again.
        const actions = undoAction({ store, messages, overview }, removal.batch);
        messages.report(
          t`Auto-prune for ${store.ref.name}: ${describeRemoval(removal)}`,
          { ...removal, skipped: [] },
          { actions },
        );
      }
    } catch (error) {
      if (isDiskFull(error)) messages.warnOfFullDisk();
      else if (errorCode(error) !== 'busy') messages.error(error);
    }
    await store.refresh();
  }
}
