import * as fs from 'node:fs';
import * as path from 'node:path';
import { storeVariables } from '../../stores/agents';
import { localFolderOf } from '../../system/data-folder';
import { tryLockFolder } from '../../system/locks';
import { foldersOnPath } from '../../system/programs';
import { crontab } from '../../system/scheduler/crontab';
import type { Task } from '../../system/scheduler/scheduler';
import { taskScheduler } from '../../system/scheduler/task-scheduler';
import { scriptIn, scriptText } from '../../system/scripts';
import type { HomeContext } from '../records/context';
import { launcherOf } from './launcher';
import { timerFolder } from './records';

/** Git finds its settings through HOME and XDG_CONFIG_HOME, which is among the stores' variables. */
const CARRIED = ['HOME', 'SESSION_KEEPER_MANAGED_DIR', ...storeVariables()];

export const scheduler = process.platform === 'win32' ? taskScheduler : crontab;

const ARGS = ['sweep', '--all', '--apply', '--if-due'];

/** Its script lies outside the data folder, so that a run can say when that folder's disk is away. */
export const newTaskOf = ({ dataFolder }: HomeContext): Task => ({
  program: scriptIn(localFolderOf(dataFolder), 'run'),
  args: ARGS,
});

/** An entry that release 0.2.0 wrote starts a script in the data folder, and stands until the timer is turned on again. */
export function taskOf(home: HomeContext): Task {
  const former = scriptIn(timerFolder(home), 'run');
  return fs.existsSync(former) ? { program: former, args: ARGS } : newTaskOf(home);
}

/** The variables go in a script, since a crontab line is limited to 1,000 characters and PATH alone can be longer. */
export function taskScript(home: HomeContext): string {
  const variables: Record<string, string> = { SESSION_KEEPER_HOME: home.dataFolder };
  for (const name of CARRIED) if (process.env[name]) variables[name] = process.env[name];
  if (foldersOnPath().length > 0) variables.PATH = foldersOnPath().join(path.delimiter);
  return scriptText({ program: launcherOf(home), args: ['--unless-locked', timerFolder(home)], variables });
}

/** A scheduled run holds the lock on the timer's folder until it ends. */
export function isTaskRunning(home: HomeContext): boolean {
  const folder = timerFolder(home);
  if (!fs.existsSync(folder)) return false;
  const release = tryLockFolder(folder, () => `${folder}.lock`);
  release?.();
  return release === null;
}
