import { t } from '@vscode/l10n';
import * as vscode from 'vscode';
import { errorSentence, isCancelled } from '../../core/errors';
import { groupBy } from '../../core/items';
import { MINUTE } from '../../core/times';
import { bareState, judge, NO_HISTORY, type MachineState, type StoreState, type Verdict } from '../../core/verdict';
import type { Target } from '../../keeper/records/context';
import { findHistory } from '../../stores/agents';
import { hasBeenUsed } from '../../system/data-folder';
import type { Keeper } from '../handles';
import { Queue } from '../queue';
import { callerFromSettings, dataFolder } from '../settings';
import type { StoreModel } from '../stores/store-model';
import type { WorkspaceStores } from '../stores/workspace-stores';
import type { TimerWatch } from '../timer/watch';
import { every, onDidGainFocus } from '../ui/workbench';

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

  private readonly subscription: vscode.Disposable;

  constructor(
    private readonly keeper: Keeper,
    private readonly stores: WorkspaceStores,
    private readonly timer: TimerWatch,
  ) {
    this.subscription = vscode.Disposable.from(
      this.changed,
      stores.onDidChange(() => this.judge()),
      timer.onDidChange(() => this.judge()),
      stores.onDidChangeSetup(() => this.refresh()),
      every(TICK_MS, () => vscode.window.state.focused && this.refresh()),
      // The user may have mended something at a terminal.
      onDidGainFocus(() => this.refresh()),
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
      const first = this.stores.ownTargets;
      const leftOut = first.map(({ store }) => store.root);
      try {
        const [state] = await Promise.all([this.look(first), this.timer.refresh()]);
        this.machine = { state, leftOut };
      } catch (error) {
        if (isCancelled(error)) return;
        const stores = [bareState({ root: '', name: t`This machine` }, '', errorSentence(error))];
        this.machine = { state: { ...NO_HISTORY, stores }, leftOut };
      }
      this.judge();
    });
  }

  dispose(): void {
    this.subscription.dispose();
  }

  private async look(first: Target[]): Promise<MachineState> {
    // The worker is not started on a machine that has no history.
    const hasHistory = first.length > 0 || (await hasBeenUsed(dataFolder())) || (await findHistory()).length > 0;
    if (!hasHistory) return NO_HISTORY;
    await this.keeper.call('leaveAlone', { roots: this.stores.unwantedRoots }).catch(() => undefined);
    return this.keeper.call('machineState', { first });
  }

  private judge(): void {
    const { state = NO_HISTORY, leftOut = [] } = this.machine ?? {};
    const hasNoData = state.faults.some(({ code }) => code === 'no-data-folder');
    const followed = hasNoData ? [] : this.stores.here.filter(({ place }) => !place.sandbox);
    const fresh = new Map(followed.flatMap((store) => stateOf(store) ?? []).map((each) => [each.root, each]));
    // The last look left out a store that has since gone from this window.
    const isStale = leftOut.some((root) => !this.stores.own.some(({ ref }) => ref.root === root));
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
    const isWhole = this.machine && !isStale && this.stores.own.every(stateOf);
    const next = isWhole || verdict.problems[0]?.code === 'at-risk' ? verdict : undefined;
    // A store is the first to notice that the data folder has gone, or come back.
    const lacksData = this.stores.own.some(
      ({ error, errorCode }) => error !== undefined && errorCode === 'no-data-folder',
    );
    if (lacksData !== this.lackedData) void this.refresh();
    this.lackedData = lacksData;
    const isSame = JSON.stringify(next) === JSON.stringify(this.verdict);
    this.verdict = next;
    if (!isSame) this.changed.fire();
  }
}
