import * as fs from 'node:fs';
import { errorCode } from '../../core/errors';
import type { TimerStatus } from '../../core/wording/timer';
import { isOurScript, writeScript } from '../../system/scripts';
import type { HomeContext } from '../records/context';
import { makePrivateFolder } from '../records/record-file';
import { removeLauncher, renewLauncher, withLauncherLock } from './launcher';
import { commandOnPath } from './on-path';
import { momentNow, timerFolder, timerRecord } from './records';
import { askScheduler, timerStatus } from './status';
import { isTaskRunning, scheduler, taskOf, taskScript } from './task';

export interface TimerPreview {
  /** What goes into the scheduler. */
  entry: string;
  /** Why it cannot go there. */
  schedulerProblem: string | null;
  /** Where the scripts and the copy of the command line go. */
  dataFolder: string;
}

export async function previewTimer(home: HomeContext): Promise<TimerPreview> {
  const { schedulerProblem } = await askScheduler(home);
  return { entry: scheduler.entryFor(taskOf(home)), schedulerProblem, dataFolder: home.dataFolder };
}

/** Without a usable scheduler it still writes the scripts, so that the user can give the command to another one. */
async function turnOn(home: HomeContext): Promise<void> {
  const [task, record, script] = [taskOf(home), timerRecord(home), taskScript(home)];
  const { schedulerProblem } = await previewTimer(home);
  await withLauncherLock(home, async () => {
    renewLauncher(home);
    makePrivateFolder(timerFolder(home));
    writeScript(task.program, script);
    if (!record.read()) record.write({ turnedOn: null });
    if (schedulerProblem !== null) return;
    await scheduler.write(task);
    record.write({ turnedOn: momentNow(home) });
  });
}

/** A scheduler that cannot be used is a failure only if it may still hold our entry. */
async function turnOff(home: HomeContext): Promise<void> {
  const record = timerRecord(home);
  const [wasOn, { schedulerProblem }] = [record.peek()?.turnedOn, await askScheduler(home)];
  const removeEntry = (): Promise<void> =>
    scheduler.write(null).catch((error: unknown) => {
      const mayRemain = schedulerProblem === null || (wasOn && errorCode(error) !== 'no-scheduler');
      if (mayRemain) throw error;
    });
  if (!fs.existsSync(timerFolder(home))) return removeEntry();
  await withLauncherLock(home, async () => {
    await removeEntry();
    fs.rmSync(taskOf(home).program, { force: true });
    if (isOurScript(commandOnPath())) return record.write({ turnedOn: null });
    record.delete();
    if (!isTaskRunning(home)) removeLauncher(home);
  });
}

export async function setTimer(home: HomeContext, { on }: { on: boolean }): Promise<TimerStatus> {
  await (on ? turnOn : turnOff)(home);
  return timerStatus(home);
}
