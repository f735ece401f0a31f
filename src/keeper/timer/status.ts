import * as fs from 'node:fs';
import { t } from '@vscode/l10n';
import { errorSentence, throwIfCancelled } from '../../core/errors';
import { oneLine } from '../../core/text';
import { DAY, formatLocalTime, HOUR, timeOrNull } from '../../core/times';
import type { TimerStatus } from '../../core/wording/timer';
import type { HomeContext } from '../records/context';
import { renewLauncher, withLauncherLock } from './launcher';
import { awakeBetween, CLOCK_SKIPS_SLEEP, lastRunRecord, lastScheduled, momentNow, timerRecord } from './records';
import { isTaskRunning, scheduler, taskOf } from './task';

type Trouble = [kind: TimerStatus['troubleKind'], sentence: string | null];

/** If this fails, the launcher either works as before, or the timer soon shows as stopped. */
async function renewIfInstalled(home: HomeContext): Promise<void> {
  const isInstalled = (): boolean => fs.existsSync(timerRecord(home).path);
  try {
    if (isInstalled()) await withLauncherLock(home, () => isInstalled() && renewLauncher(home));
  } catch (error) {
    throwIfCancelled(error);
  }
}

function troubleOf(home: HomeContext, installed: boolean, schedulerProblem: string | null): Trouble {
  const turnedOn = timerRecord(home).read()?.turnedOn;
  if (!installed) {
    if (!turnedOn) return [null, null];
    if (schedulerProblem !== null) return ['stopped', t`The timer may have stopped. ${schedulerProblem}`];
    return ['removed', t`The timer has stopped, because its entry in the scheduler was removed or changed.`];
  }

  const noted = lastRunRecord(home).read();
  const run = noted && noted.at >= (turnedOn?.at ?? 0) ? noted : undefined;
  const scheduled = lastScheduled(noted);
  const hasRun = scheduled !== null && scheduled.at >= (turnedOn?.at ?? 0);
  const since = hasRun ? scheduled : turnedOn;
  const silentMs = since ? awakeBetween(since, momentNow(home)) : 0;
  // The first copy of a large history can take hours.
  if (since && silentMs > HOUR && (silentMs > DAY || !isTaskRunning(home))) {
    const time = formatLocalTime(since.at);
    const sentence = hasRun
      ? t`The timer has stopped: no run has finished since ${time}.`
      : t`The timer has never run since it was turned on at ${time}. Check that cron or Task Scheduler is running.`;
    return [CLOCK_SKIPS_SLEEP ? 'stopped' : 'late', sentence];
  }
  return run?.failure ? ['failed', t`The timer's last run failed. ${run.failure}`] : [null, null];
}

/** Also renews the launcher, which is how an update reaches it. */
export async function timerStatus(home: HomeContext): Promise<TimerStatus> {
  await renewIfInstalled(home);
  const task = taskOf(home);
  const { installed, schedulerProblem } = await askScheduler(home);
  const run = lastRunRecord(home).read();
  const scheduled = lastScheduled(run);
  const [troubleKind, trouble] = troubleOf(home, installed, schedulerProblem);
  const command = fs.existsSync(task.program) ? scheduler.commandFor(task) : null;
  return {
    hasScheduler: schedulerProblem === null,
    schedulerProblem,
    installed,
    command,
    lastRunAt: timeOrNull(run?.at ?? null),
    lastResult: run ? (run.failure ?? 'ok') : null,
    isFailureExplained: run?.isExplained ?? false,
    isRunByOthers:
      !installed && command !== null && scheduled !== null && awakeBetween(scheduled, momentNow(home)) <= HOUR,
    trouble,
    troubleKind,
  };
}

export const askScheduler = (home: HomeContext): Promise<Pick<TimerStatus, 'installed' | 'schedulerProblem'>> =>
  scheduler.has(taskOf(home)).then(
    (installed) => ({ installed, schedulerProblem: null }),
    (error: unknown) => ({ installed: false, schedulerProblem: errorSentence(error) }),
  );

/** Never throws, since the run itself is done. A run that could not be noted shows as a timer that has stopped. */
export async function noteTimerRun(
  home: HomeContext,
  { failure, isExplained, isByHand }: { failure: string | null; isExplained?: boolean; isByHand?: boolean },
): Promise<void> {
  try {
    const scheduled = isByHand ? lastScheduled(lastRunRecord(home).read()) : undefined;
    lastRunRecord(home).write({
      ...momentNow(home),
      failure: failure && oneLine(failure, 1000),
      isExplained,
      scheduled,
    });
    await renewIfInstalled(home);
  } catch {
    // There is nowhere left to report it.
  }
}
