import * as fs from 'node:fs';
import { t } from '@vscode/l10n';
import { errorCode } from '../../core/errors';
import type { TimerStatus } from '../../core/wording/timer';
import { localFolderOf } from '../../system/data-folder';
import { removeFile } from '../../system/entries';
import { starterOf } from '../../system/scheduler/task-scheduler';
import { isOurScript, writeScript } from '../../system/scripts';
import type { HomeContext } from '../records/context';
import { missingDataFolder } from '../records/missing-data-folder';
import { launcherOf, removeFormerLauncher, removeLauncher, renewLauncher, withLauncherLock } from './launcher';
import { commandOnPath } from './on-path';
import { momentNow, timerFolder, timerRecord } from './records';
import { askScheduler, timerStatus } from './status';
import { isTaskRunning, newTaskOf, scheduler, taskOf, taskScript } from './task';

export async function previewTimer(home: HomeContext) {
  const { schedulerProblem } = await askScheduler(home);
  return {
    /** What goes into the scheduler, and why it cannot. */
    entry: scheduler.entryFor(newTaskOf(home)),
    schedulerProblem,
    /** What else the user must do on this system. */
    caveat:
      process.platform === 'darwin'
        ? t`For projects in Documents, Desktop or Downloads, macOS needs you to give /usr/sbin/cron Full Disk Access, in System Settings under Privacy & Security.`
        : null,
    /** Where the scripts and the copy of the command line go. */
    programFolder: localFolderOf(home.dataFolder),
  };
}

/** Without a usable scheduler it still writes the scripts, so that the user can give the command to another one. */
async function turnOn(home: HomeContext): Promise<void> {
  const missing = missingDataFolder(home.dataFolder);
  if (missing) throw missing;
  const [task, record, script] = [newTaskOf(home), timerRecord(home), taskScript(home)];
  const { schedulerProblem } = await previewTimer(home);
  await withLauncherLock(home, async () => {
    renewLauncher(home);
    if (!record.read()) record.write({ turnedOn: null });
    const before = taskOf(home).program;
    // A scheduler of the user's own goes on with the script that it was given.
    if (schedulerProblem !== null) return writeScript(before, script);
    writeScript(task.program, script);
    await scheduler.write(task);
    if (before !== task.program) removeFile(before);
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
  if (![timerFolder(home), launcherOf(home)].some(fs.existsSync)) return removeEntry();
  await withLauncherLock(home, async () => {
    await removeEntry();
    for (const { program } of [taskOf(home), newTaskOf(home)]) [program, starterOf(program)].forEach(removeFile);
    if (isOurScript(commandOnPath())) {
      if (!missingDataFolder(home.dataFolder)) record.write({ turnedOn: null });
      return;
    }
    record.delete();
    if (isTaskRunning(home)) return;
    removeLauncher(home);
    removeFormerLauncher(home);
  });
}

export async function setTimer(home: HomeContext, { on }: { on: boolean }): Promise<TimerStatus> {
  await (on ? turnOn : turnOff)(home);
  return timerStatus(home);
}
