import { stat } from 'node:fs/promises';
import { t } from '@vscode/l10n';
import * as vscode from 'vscode';
import { MINUTE } from '../../core/times';
import type { TimerStatus } from '../../core/wording/timer';
import { timerRecordIn } from '../../system/data-folder';
import type { Keeper } from '../handles';
import { Queue } from '../queue';
import { callerFromSettings, dataFolder } from '../settings';
import { command, type Actions, type Messages } from '../ui/messages';

const FIRST_LOOK_MS = 2000;
const TICK_MS = 10 * MINUTE;
/** By this many ticks a machine that has just woken up has had time for a run. */
const LATE_TICKS = 3;

export function runTimerInTerminal(command: string): void {
  const terminal = vscode.window.createTerminal(t`Session Keeper Timer`);
  terminal.show();
  terminal.sendText(process.platform === 'win32' && callerFromSettings().shell ? `& ${command}` : command);
}

const remediesFor = ({ installed, command: line }: TimerStatus): Actions => ({
  [t`Run in Terminal`]: installed && line !== null && (() => runTimerInTerminal(line)),
  [t`Turn On Again`]: (!installed || line === null) && command('turnOnTimer'),
  [t`Turn Off`]: command('turnOffTimer'),
});

/** Follows the timer's status, and warns once of each trouble. */
export class TimerWatch implements vscode.Disposable {
  /** `undefined` before the first look, and while nothing is installed. */
  status: TimerStatus | undefined;

  private readonly changed = new vscode.EventEmitter<void>();
  readonly onDidChange = this.changed.event;
  private readonly timers = [
    setTimeout(() => void this.refresh(), FIRST_LOOK_MS),
    setInterval(() => this.tick(), TICK_MS),
  ];
  private readonly looks = new Queue();
  private recordTime: number | undefined;
  private lateTicks = 0;

  constructor(
    private readonly keeper: Keeper,
    private readonly messages: Messages,
  ) {}

  get trouble(): string | null {
    return this.status?.trouble ?? null;
  }

  /** Looks happen in turn, so that an older answer never replaces a newer one. It never rejects. */
  refresh(): Promise<void> {
    return this.looks.request(() => this.look()).catch(this.messages.log.failure);
  }

  dispose(): void {
    this.timers.forEach(clearTimeout);
    this.changed.dispose();
  }

  private tick(): void {
    if (this.lateTicks > 0) this.lateTicks += 1;
    void this.refresh();
  }

  private async look(): Promise<void> {
    const record = await stat(timerRecordIn(dataFolder())).catch(() => undefined);
    const isOff = this.status?.installed === false && this.trouble === null;
    if (isOff && record?.mtimeMs === this.recordTime) return;
    const status = record && (await this.keeper.call('timerStatus', undefined));
    this.recordTime = record?.mtimeMs;
    this.lateTicks = status?.troubleKind === 'late' ? Math.max(this.lateTicks, 1) : 0;
    const mayHaveSlept = this.lateTicks > 0 && this.lateTicks <= LATE_TICKS;
    this.show(status && mayHaveSlept ? { ...status, trouble: null, troubleKind: null } : status);
  }

  private show(status: TimerStatus | undefined): void {
    const before = this.status;
    this.status = status;
    // The words of a failure can differ from run to run, while the trouble is the same.
    if (status?.trouble && status.troubleKind !== before?.troubleKind)
      this.messages.warn(status.trouble, remediesFor(status));
    if (JSON.stringify(status) !== JSON.stringify(before)) this.changed.fire();
  }
}
