import { existsSync } from 'node:fs';
import { Argument, Command, Option } from '@commander-js/extra-typings';
import { describeTimer } from '../../core/wording/timer';
import { tryLockFolder } from '../../system/locks';
import { TIMER_MINUTES } from '../../system/scheduler/scheduler';
import { callHome, type Run } from '../calling';
import { complain, type Outcome } from '../output';
import { anywhere } from '../running';

// The timer's script passes this, so that runs do not pile up behind a long one. Scripts outlive releases, so it must stay.
export const unlessLocked = new Option('--unless-locked <folder>').hideHelp().argParser(lockOrExit);

export const timer = new Command('timer')
  .description(`run "sweep --all --apply --if-due" every ${TIMER_MINUTES} minutes, from cron or Task Scheduler`)
  .addArgument(new Argument('[action]').choices(['on', 'off', 'status'] as const).default('status' as const))
  .action(anywhere((run, action) => (action === 'on' ? turnOn(run) : show(run, action))));

/** The lock is held until the process ends. If the folder's disk is away, the command goes on to say so. */
function lockOrExit(folder: string): true {
  if (!existsSync(folder) || tryLockFolder(folder, () => `${folder}.lock`)) return true;
  complain('Nothing was done, because the last run has not finished yet.');
  process.exit(0);
}

async function turnOn(run: Run): Promise<Outcome> {
  const { entry, caveat } = await callHome(run, 'previewTimer', undefined);
  const status = await callHome(run, 'setTimer', { on: true });
  const { installed, schedulerProblem, command } = status;
  const lines = installed
    ? ['The timer is on. This entry is now in your schedule:', `  ${entry}`, caveat]
    : [
        `The timer is off. ${schedulerProblem ?? 'The scheduler did not keep the entry.'}`,
        `Another scheduler can run this every ${TIMER_MINUTES} minutes:`,
        `  ${command ?? ''}`,
      ];
  return { json: { ...status, entry, caveat }, verbatim: lines, troubled: !installed };
}

async function show(run: Run, action: 'off' | 'status'): Promise<Outcome> {
  const status = await (action === 'off'
    ? callHome(run, 'setTimer', { on: false })
    : callHome(run, 'timerStatus', undefined));
  const lines = [
    `Timer: ${describeTimer(status)}`,
    status.command && `Command: ${status.command}`,
    status.trouble ?? status.schedulerProblem,
    status.troubleKind === 'late' && 'If this machine has just woken up, the next run puts that right.',
    status.troubleKind === 'removed' && 'Run "timer on" to put it back, or "timer off" to leave it off.',
  ];
  return { json: status, verbatim: lines };
}
