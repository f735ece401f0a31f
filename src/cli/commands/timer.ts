import { existsSync } from 'node:fs';
import { Argument, Option, type Command } from '@commander-js/extra-typings';
import { describeTimer } from '../../core/wording/timer';
import { perform } from '../../keeper/operations';
import { tryLockFolder } from '../../system/locks';
import { TIMER_MINUTES } from '../../system/scheduler/scheduler';
import type { Outcome } from '../output';
import { anywhere, type Run } from '../running';

export const timer = (program: Command) =>
  program
    // The timer's script passes this, so that runs do not pile up behind a long one. Scripts outlive releases, so it must stay.
    .addOption(new Option('--unless-locked <folder>').hideHelp().argParser(lockOrExit))
    .command('timer')
    .description(`run "sweep --all --apply --if-due" every ${TIMER_MINUTES} minutes, from cron or Task Scheduler`)
    .addArgument(new Argument('[action]').choices(['on', 'off', 'status'] as const).default('status' as const))
    .action(anywhere((run, action) => (action === 'on' ? turnOn(run) : show(run, action))));

/** The lock is held until the process ends. If the folder's disk is away, the command goes on to say so. */
function lockOrExit(folder: string): true {
  if (!existsSync(folder) || tryLockFolder(folder, () => `${folder}.lock`)) return true;
  process.stderr.write('session-keeper: Nothing was done, because the last run has not finished yet.\n');
  process.exit(0);
}

const callerOf = ({ now }: Run['flags']) => ({ frontEnd: 'cli', now }) as const;

async function turnOn({ flags, job }: Run): Promise<Outcome> {
  const { entry, caveat } = await perform('previewTimer', callerOf(flags), undefined, { job });
  const status = await perform('setTimer', callerOf(flags), { on: true }, { job });
  const { installed, schedulerProblem, command } = status;
  const lines = installed
    ? ['The timer is on. This entry is now in your schedule:', `  ${entry}`, ...(caveat === null ? [] : [caveat])]
    : [
        `The timer is off. ${schedulerProblem ?? 'The scheduler did not keep the entry.'}`,
        `Another scheduler can run this every ${TIMER_MINUTES} minutes:`,
        `  ${command ?? ''}`,
      ];
  return { json: { ...status, entry, caveat }, lines: () => lines, troubled: !installed };
}

async function show({ flags, job }: Run, action: 'off' | 'status'): Promise<Outcome> {
  const status = await (action === 'off'
    ? perform('setTimer', callerOf(flags), { on: false }, { job })
    : perform('timerStatus', callerOf(flags), undefined, { job }));
  const lines = [
    `Timer: ${describeTimer(status)}`,
    status.command && `Command: ${status.command}`,
    status.trouble ?? status.schedulerProblem,
    status.troubleKind === 'late' && 'If this machine has just woken up, the next run puts that right.',
    status.troubleKind === 'removed' && 'Run "timer on" to put it back, or "timer off" to leave it off.',
  ];
  return { json: status, lines: () => lines.filter((line) => typeof line === 'string') };
}
