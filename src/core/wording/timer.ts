import { t } from '@vscode/l10n';
import { formatLocalTime } from '../times';

export interface TimerStatus {
  hasScheduler: boolean;
  /** Why there is no scheduler that we can use. */
  schedulerProblem: string | null;
  installed: boolean;
  /** The line that starts a run from a shell, or `null` while its script does not exist. */
  command: string | null;
  lastRunAt: string | null;
  /** "ok", or the sentence that says what failed. */
  lastResult: string | null;
  /** The last run failed only for causes that the verdict finds by itself, and so knows when they are mended. */
  isFailureExplained: boolean;
  /** Our entry is not installed, but another scheduler has run the timer's script within the hour. */
  isRunByOthers: boolean;
  trouble: string | null;
  /** `late` takes the place of `stopped` where we cannot tell whether the machine was asleep. */
  troubleKind: 'failed' | 'stopped' | 'late' | 'removed' | null;
}

/** One line, to follow the word "Timer". The editor has no status while nothing is installed. */
export function describeTimer(status: TimerStatus | undefined): string {
  if (!status || (!status.installed && status.troubleKind === null)) return t`Off`;
  const time = status.lastRunAt === null ? null : formatLocalTime(Date.parse(status.lastRunAt));
  if (status.troubleKind !== null && status.troubleKind !== 'failed')
    return time === null ? t`Stopped, never ran` : t`Stopped, last ran at ${time}`;
  if (time === null) return t`On, has not run yet`;
  return status.lastResult === 'ok' ? t`On, last ran at ${time}` : t`On, last run failed at ${time}`;
}
