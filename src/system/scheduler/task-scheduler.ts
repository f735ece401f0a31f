import * as fs from 'node:fs';
import { userInfo } from 'node:os';
import { t } from '@vscode/l10n';
import { KeeperError } from '../../core/errors';
import { escapeHtml } from '../../core/html';
import { unquotable } from '../../core/shell';
import { removeFile } from '../entries';
import { runProgram } from '../programs';
import { systemProgram } from '../windows';
import { writeAtomically } from '../writing';
import { TIMER_MINUTES, type Scheduler, type Task } from './scheduler';

/** All users of a machine share one list of task names. */
const taskName = (): string => `Session Keeper (${userInfo().username})`;

function schtasks(action: string, ...args: string[]): ReturnType<typeof runProgram> {
  const program = systemProgram('schtasks.exe');
  if (fs.existsSync(program)) return runProgram(program, [action, '/tn', taskName(), ...args]);
  throw new KeeperError('no-scheduler', t`This machine has no scheduler: ${program} was not found.`);
}

async function change(action: string, ...args: string[]): Promise<void> {
  const { failure } = await schtasks(action, ...args, '/f');
  if (failure !== null) throw new KeeperError('scheduler-failed', t`Task Scheduler refused the change (${failure}).`);
}

function commandFor({ program, args }: Task): string {
  // Task Scheduler and cmd.exe act on these even inside quotes.
  if (/[%&^]/.test(program)) throw unquotable(program);
  return [`"${program}"`, ...args].join(' ');
}

export const starterOf = (program: string): string => program.replace(/\.cmd$/, '.js');

/** Starts the task without a console window, and hands on its exit code. The file is read as ASCII. */
export function starterText(task: Task): string {
  const escaped = (unit: string): string => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`;
  const command = JSON.stringify(commandFor(task)).replace(/[^ -~]/g, escaped);
  return `// Written by Session Keeper.\r\nWScript.Quit(new ActiveXObject("WScript.Shell").Run(${command}, 0, true));\r\n`;
}

/**
 * The flags of `schtasks` limit the command to 262 characters, and cannot make a task run on battery. `conhost --headless`
 * would also hide the window, but it drops the exit code, and security products take it for an attack. The engine is
 * named, since an editor may have claimed `.js` files.
 */
const definitionOf = (task: Task): string => `<?xml version="1.0" encoding="UTF-16"?>
<Task version="1.2" xmlns="http://schemas.microsoft.com/windows/2004/02/mit/task">
  <Triggers>
    <TimeTrigger>
      <StartBoundary>2020-01-01T00:00:00</StartBoundary>
      <Repetition><Interval>PT${TIMER_MINUTES}M</Interval></Repetition>
    </TimeTrigger>
  </Triggers>
  <Settings>
    <DisallowStartIfOnBatteries>false</DisallowStartIfOnBatteries>
    <StopIfGoingOnBatteries>false</StopIfGoingOnBatteries>
  </Settings>
  <Actions>
    <Exec>
      <Command>${escapeHtml(systemProgram('wscript.exe'))}</Command>
      <Arguments>//B //E:JScript "${escapeHtml(starterOf(task.program))}"</Arguments>
    </Exec>
  </Actions>
</Task>`;

export const taskScheduler: Scheduler = {
  commandFor,
  entryFor: (task) => t`Task "${taskName()}", every ${TIMER_MINUTES} minutes: ${commandFor(task)}`,

  // Errors are in the user's language, so any failure counts as "no such task". No other task can come to harm by that.
  async has() {
    const { output, failure } = await schtasks('/query', '/xml');
    return failure === null && !output.includes('<Enabled>false</Enabled>');
  },

  async write(task) {
    if (!task) {
      if ((await schtasks('/query')).failure === null) await change('/delete');
      return;
    }
    writeAtomically(starterOf(task.program), starterText(task));
    const file = `${task.program}.xml`;
    fs.writeFileSync(file, `\ufeff${definitionOf(task)}`, 'utf16le');
    await change('/create', '/xml', file).finally(() => removeFile(file));
  },
};
