import { t } from '@vscode/l10n';
import * as vscode from 'vscode';
import { errorSentence, isCancelled } from '../../core/errors';
import { groupBy } from '../../core/items';
import { MINUTE } from '../../core/times';
import { bareState, judge, NO_HISTORY, type MachineState, type StoreState, type Verdict } from '../../core/verdict';
import { findHistory } from '../../stores/agents';
import { hasBeenUsed, resolveDataFolder } from '../../system/data-folder';
import type { KeeperClient } from '../../worker/client';
import { Queue } from '../queue';
import { callerFromSettings } from '../settings';
import type { StoreModel } from '../stores/store-model';
import type { WorkspaceStores } from '../stores/workspace-stores';
import type { TimerWatch } from '../timer/watch';

const TICK_MS = 10 * MINUTE;

type Disk = MachineState['disks'][number];

const stateOf = ({ ref, overview, error }: StoreModel): StoreState | undefined =>
  overview?.state ?? (error === undefined ? undefined : bareState(ref, ref.kind, error));

/** Holds the verdict. The window's own stores are followed as they change, and the rest of the machine now and then. */
export class VerdictWatch implements vscode.Disposable {
  /** `undefined` until all has been read, unless work is at risk. */
  verdict: Verdict | undefined;
  /** What the verdict was made from. */
  state = NO_HISTORY;

  private machine: { state: MachineState; leftOut: string[] } | undefined;
  private lackedData = false;
  private readonly changed = new vscode.EventEmitter<void>();
  readonly onDidChange = this.changed.event;
  private readonly looks = new Queue();
  private readonly ticks = setInterval(() => void (vscode.window.state.focused && this.refresh()), TICK_MS);
  private readonly subscription: vscode.Disposable;

  constructor(
    private readonly client: KeeperClient,
    private readonly stores: WorkspaceStores,
    private readonly timer: TimerWatch,
  ) {
    let wasFocused = vscode.window.state.focused;
    this.subscription = vscode.Disposable.from(
      this.changed,
      stores.onDidChange(() => this.judge()),
      timer.onDidChange(() => this.judge()),
      stores.onDidChangeSetup(() => this.refresh()),
      vscode.window.onDidChangeWindowState(({ focused }) => {
        // The user may have mended something at a terminal.
        if (focused && !wasFocused) void this.refresh();
        wasFocused = focused;
      }),
    );
  }

  /** Whether there is any history on this machine, or any record of some. */
  get hasSubject(): boolean {
    const { stores, homes, faults } = this.state;
    return stores.length + homes.length + faults.length > 0;
  }

  /** Resolves after a look that began later. It never rejects. */
  refresh(): Promise<void> {
    return this.looks.request(async () => {
      await this.stores.found;
      const first = this.own.map(({ target }) => target);
      const leftOut = first.map(({ store }) => store.root);
      try {
        const [state] = await Promise.all([this.look(first), this.timer.refresh()]);
        this.machine = { state, leftOut };
      } catch (error) {
        if (isCancelled(error)) return;
        const state = {
          ...NO_HISTORY,
          stores: [bareState({ root: '', name: t`This machine` }, '', errorSentence(error))],
        };
        this.machine = { state, leftOut };
      }
      this.judge();
    });
  }

  dispose(): void {
    clearInterval(this.ticks);
    this.subscription.dispose();
  }

  private get own(): StoreModel[] {
    return this.stores.all.filter(({ place }) => !place.sandbox);
  }

  private async look(first: StoreModel['target'][]): Promise<MachineState> {
    const caller = callerFromSettings();
    // The worker is not started on a machine that has no history.
    if (
      first.length === 0 &&
      !(await hasBeenUsed(resolveDataFolder(caller.dataFolder))) &&
      (await findHistory()).length === 0
    )
      return NO_HISTORY;
    await this.client.call('leaveAlone', caller, { roots: this.stores.unwantedRoots }).catch(() => undefined);
    return this.client.call('machineState', caller, { first });
  }

  private judge(): void {
    const { state = NO_HISTORY, leftOut = [] } = this.machine ?? {};
    const hasNoData = state.faults.some(({ code }) => code === 'no-data-folder');
    const followed = hasNoData ? [] : this.stores.here.filter(({ place }) => !place.sandbox);
    const fresh = new Map(followed.flatMap((store) => stateOf(store) ?? []).map((each) => [each.root, each]));
    // The last look left out a store that has since gone from this window.
    const isStale = leftOut.some((root) => !this.own.some(({ ref }) => ref.root === root));
    if (isStale) void this.refresh();
    const measured = followed.flatMap(({ disk, ref }) => (disk ? { ...disk, folder: ref.root } : []));
    const disks = groupBy([...state.disks, ...measured], ({ id }) => id);
    this.state = {
      ...state,
      stores: [...fresh.values(), ...state.stores.filter(({ root }) => !fresh.has(root))],
      homes: state.homes.filter(({ root }) => !fresh.has(root)),
      // A disk goes by the same folder as at a terminal, with the newer figures.
      disks: Array.from(disks.values(), (all) => ({ ...(all.at(-1) as Disk), folder: (all[0] as Disk).folder })),
    };
    const shell = callerFromSettings().shell ?? 'posix';
    const verdict = judge(this.state, { timer: this.timer.status, now: Date.now(), shell });
    const isWhole = this.machine && !isStale && this.own.every(stateOf);
    const next = isWhole || verdict.problems[0]?.code === 'at-risk' ? verdict : undefined;
    // A store is the first to notice that the data folder has gone, or come back.
    const lacksData = this.own.some(({ error, errorCode }) => error !== undefined && errorCode === 'no-data-folder');
    if (lacksData !== this.lackedData) void this.refresh();
    this.lackedData = lacksData;
    const isSame = JSON.stringify(next) === JSON.stringify(this.verdict);
    this.verdict = next;
    if (!isSame) this.changed.fire();
  }
}
