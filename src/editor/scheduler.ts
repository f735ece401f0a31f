import { access } from 'node:fs/promises';
import * as path from 'node:path';
import { t } from '@vscode/l10n';
import * as vscode from 'vscode';
import { errorCode, isDiskFull, meansDiskFull } from '../core/errors';
import { HOUR, MINUTE } from '../core/times';
import { describeRemoval, describeVerification } from '../core/wording/summaries';
import type { Target } from '../keeper/records/context';
import type { Sweep } from '../keeper/upkeep/upkeep';
import type { Overview } from '../keeper/views/overview';
import type { CallOptions } from '../worker/client';
import type { Keeper } from './handles';
import type { VerdictWatch } from './protection/verdict-watch';
import { undoAction } from './removal/trash';
import { dataFolder } from './settings';
import type { StoreModel } from './stores/store-model';
import type { WorkspaceStores } from './stores/workspace-stores';
import { command, type Messages } from './ui/messages';
import { withProgress } from './ui/progress';

/** The first tick also starts the first pass over other projects, which so adds nothing to the editor's start. */
const TICK_MS = MINUTE;
const OTHERS_EVERY_MS = 15 * MINUTE;
const MIN_REST_MS = 10_000;
/** We rest this many times as long as the last pass took, so that copying takes little of the machine's time. */
const REST_FACTOR = 20;
const RETRY_MS = 10 * MINUTE;
/** The least time between attempts to prune, so that one that fails does not flood the user with errors. */
const PRUNE_RETRY_MS = HOUR;

/** The earliest time for each reason to start a pass. */
interface Pace {
  copy: number;
  verify: number;
  prune: number;
  isRunning?: boolean;
  hasFailed?: boolean;
}

function isPruneDue({ auto, trash, blocked }: Overview, now: number): boolean {
  return blocked === null && ((auto.hold === null && auto.nextSweepAt <= now) || (trash.nextExpiry ?? Infinity) <= now);
}

/** Starts a store's upkeep when its last overview says that some is due. The keeper checks again under the store's lock. */
export class Scheduler implements vscode.Disposable {
  private readonly paces = new WeakMap<StoreModel, Pace>();
  private readonly subscription: vscode.Disposable;
  private readonly ticks = setInterval(() => void this.tick(), TICK_MS);
  private rest: NodeJS.Timeout | undefined;
  private othersDueAt = 0;
  private isDisposed = false;
  private hasWarnedOfFullDisk = false;

  constructor(
    private readonly keeper: Keeper,
    private readonly stores: WorkspaceStores,
    private readonly verdicts: VerdictWatch,
    private readonly messages: Messages,
  ) {
    this.subscription = stores.onDidChange(() => this.check());
  }

  dispose(): void {
    this.isDisposed = true;
    this.subscription.dispose();
    clearInterval(this.ticks);
    clearTimeout(this.rest);
  }

  /** Copies and verifies in every store. What fails shows in the verdict. */
  async copyNow(): Promise<void> {
    await withProgress(t`Copying sessions`, (options) => this.copyAllBut([], options));
    await this.stores.refresh();
  }

  private async copyAllBut(first: Target[], options?: CallOptions): Promise<void> {
    const { keeper, stores, verdicts } = this;
    await keeper.call('copyAllStores', { first, unmanaged: stores.unmanagedRoots }, options);
    stores.others.forget();
    await verdicts.refresh();
    stores.announce();
  }

  /** Other projects are served only once the user has chosen something for the machine. */
  private async tick(): Promise<void> {
    this.check();
    if (Date.now() < this.othersDueAt) return;
    this.othersDueAt = Infinity;
    try {
      await access(path.join(dataFolder(), 'machine.json'));
      if (vscode.workspace.isTrusted) await this.copyAllBut(this.stores.ownTargets);
    } catch (error) {
      if (errorCode(error) !== 'ENOENT') this.messages.log.failure(error);
    }
    this.othersDueAt = Date.now() + OTHERS_EVERY_MS;
  }

  private check(): void {
    const now = Date.now();
    let next = Infinity;
    for (const store of this.stores.shown) {
      const { overview } = store;
      const pace = this.paces.get(store) ?? { copy: 0, verify: 0, prune: 0 };
      this.paces.set(store, pace);
      if (pace.isRunning || overview?.readOnly !== null) continue;
      // A store that is only looked at, such as a worktree's, loses nothing to this window.
      const prunes = this.stores.all.includes(store) && now >= pace.prune && isPruneDue(overview, now);
      const { copiesDue, verifyDue } = overview.archive;
      const dueAt = copiesDue > 0 ? pace.copy : verifyDue > 0 ? pace.verify : Infinity;
      if (prunes || dueAt <= now) void this.run(store, overview, pace, prunes);
      else next = Math.min(next, dueAt);
    }
    clearTimeout(this.rest);
    if (next < Infinity) this.rest = setTimeout(() => this.check(), next - now);
  }

  private async run(store: StoreModel, overview: Overview, pace: Pace, prunes: boolean): Promise<void> {
    const started = Date.now();
    pace.isRunning = true;
    if (prunes) pace.prune = started + PRUNE_RETRY_MS;
    let restMs = RETRY_MS;
    try {
      const pass = await upkeep(store, overview, prunes);
      this.reportRemovals(store, overview, pass);
      if (this.reportCopies(store, overview, pace, pass))
        restMs = Math.min(RETRY_MS, Math.max(MIN_REST_MS, (Date.now() - started) * REST_FACTOR));
    } catch (error) {
      const code = errorCode(error);
      // After a failed prune the copying is soon tried by itself, which tells whether that fails too.
      if (code === 'busy' || (prunes && code !== 'cancelled')) restMs = MIN_REST_MS;
      if (code !== 'busy' && code !== 'no-store') this.reportError(pace, error, prunes);
    }
    pace.copy = Date.now() + restMs;
    pace.verify = Date.now() + RETRY_MS;
    await store.refresh();
    pace.isRunning = false;
    if (!this.isDisposed) this.check();
  }

  /** Warns only once until a copy succeeds, since the passes hit a full disk repeatedly and in every store. */
  private warnOfFullDisk(): void {
    if (this.hasWarnedOfFullDisk) return;
    this.hasWarnedOfFullDisk = true;
    const root = dataFolder();
    this.messages.warn(
      t`The disk that holds ${root} is full. No session is copied or auto-pruned until there is room.`,
      {
        [t`Free Up Space`]: command('freeUpSpace', { root }),
      },
    );
  }

  private reportError(pace: Pace, error: unknown, prunes: boolean): void {
    if (isDiskFull(error)) this.warnOfFullDisk();
    else if (prunes || !pace.hasFailed) this.messages.error(error);
    if (!prunes) pace.hasFailed = true;
  }

  /** Returns whether all went well. A failure is announced once, and stays in the verdict until it is mended. */
  private reportCopies(store: StoreModel, { archive }: Overview, pace: Pace, { copied, verified }: Sweep): boolean {
    const { messages } = this;
    // Sessions that cannot be read have a row of their own in the sidebar, and no later pass would do better.
    const failed = copied.failed.filter(({ reason }) => reason !== 'unreadable');
    const [failure] = failed;
    if (failed.some(({ reason }) => meansDiskFull(reason))) this.warnOfFullDisk();
    else if (failure && !pace.hasFailed)
      messages.report(t`Not all sessions of ${store.ref.name} have a current copy.`, { ...copied, failed });
    else if (copied.done.length > 0) this.hasWarnedOfFullDisk = false;
    pace.hasFailed = failure !== undefined;
    if (verified.repaired.length > 0 || verified.damaged.length > archive.damaged)
      messages.report(`${store.ref.name}: ${describeVerification(verified)}`, verified);
    return !failure && !copied.cancelled;
  }

  private reportRemovals(store: StoreModel, overview: Overview, { expired, removal }: Sweep): void {
    const { messages } = this;
    if (expired.done.length + expired.failed.length > 0)
      messages.report(t`Trash of ${store.ref.name}: ${describeRemoval(expired)}`, expired, {}, { quiet: true });
    if (!removal || removal.done.length + removal.failed.length === 0) return;
    const summary = t`Auto-prune for ${store.ref.name}: ${describeRemoval(removal)}`;
    const actions = undoAction({ store, messages, overview }, removal.batch);
    // Skipped items are not reported, since the next pass tries them again.
    messages.report(summary, { ...removal, skipped: [] }, actions);
  }
}

function upkeep(store: StoreModel, { archive }: Overview, prunes: boolean): Thenable<Sweep> {
  const request = { prunes: prunes ? 'ifDue' : 'never' } as const;
  // Only a first copy of many sessions is long enough to deserve a notification with Cancel.
  if (archive.copiesDue > 20)
    return store.callWithProgress(t`Copying sessions of ${store.ref.name}`, 'upkeep', request);
  const progress = { location: vscode.ProgressLocation.Window, title: t`Auto-pruning agent history` };
  const call = () => store.call('upkeep', request);
  return prunes ? vscode.window.withProgress(progress, call) : call();
}
