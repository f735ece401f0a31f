import { t } from '@vscode/l10n';
import { KeeperError } from '../../core/errors';
import { quoted, unquotable } from '../../core/shell';
import { MINUTE } from '../../core/times';
import { findProgram, runProgram } from '../programs';
import { TIMER_MINUTES, type Scheduler, type Task } from './scheduler';

const MARK = '# session-keeper timer';
/** The second wording is BusyBox's. */
const NO_CRONTAB = /no crontab for |can't open '[^/']+': No such file/;

const isOurs = (line: string): boolean => line.trimEnd().endsWith(MARK);

/** Lines are held as Latin-1, one character for each byte, so that entries in any encoding are written back as they were. */
const asBytes = (text: string): string => Buffer.from(text).toString('latin1');

function crontabProgram(): string {
  const program = findProgram('crontab');
  if (program) return program;
  throw new KeeperError('no-scheduler', t`This machine has no scheduler: the crontab program was not found.`);
}

const unreadable = (cause: string): KeeperError =>
  new KeeperError('scheduler-failed', t`Your crontab cannot be read (${cause}).`);

async function list(): Promise<string> {
  const { output, failure } = await runProgram(crontabProgram(), ['-l']);
  if (failure !== null && (output.length > 0 || !NO_CRONTAB.test(failure))) throw unreadable(failure);
  return output.toString('latin1');
}

const escaped = (text: string): string => text.replaceAll('\r', '\\r').replaceAll('\b', '\\b');

/** Debian lists a carriage return as `\r` and a backspace as `\b`. Only an editor is given the true bytes. */
async function readExactly(): Promise<string> {
  const listed = await list();
  if (!/\\[rb]/.test(listed)) return listed;
  const { output, failure } = await runProgram(crontabProgram(), ['-e'], {
    variables: { VISUAL: 'cat', EDITOR: 'cat' },
  });
  const exact = output.toString('latin1');
  if (escaped(exact) !== escaped(listed)) throw unreadable(failure ?? t`two readings of it differ`);
  return exact;
}

/** Each line keeps its line break. */
const linesOf = (text: string): string[] => text.split(/(?<=\n)/);

function commandFor({ program, args }: Task): string {
  // Debian's cron halves a doubled backslash and the others do not, so no spelling suits them all.
  if (program.includes('\\')) throw unquotable(program);
  // Cron ends a command at a bare `%`. Outside the quotes, `\%` means the same to cron and to a shell.
  return [quoted(program, 'posix').replaceAll('%', "'\\%'"), ...args].join(' ');
}

/** Cron would mail any output to the user. */
const entryFor = (task: Task): string => `*/${TIMER_MINUTES} * * * * ${commandFor(task)} >/dev/null 2>&1 ${MARK}`;

export const crontab: Scheduler = {
  commandFor,
  entryFor,

  async has(task) {
    const active = linesOf(await list()).filter((line) => isOurs(line) && !line.trimStart().startsWith('#'));
    return active.some((line) => line.includes(asBytes(commandFor(task))));
  },

  async write(task) {
    const before = await readExactly();
    const others = linesOf(before)
      .filter((line) => !isOurs(line))
      .join('');
    const text = task ? `${others.replace(/[^\n]$/, '$&\n')}${asBytes(entryFor(task))}\n` : others;
    if (text === before) return;
    // macOS asks the user's permission for this, and waits for the answer.
    const options = { input: Buffer.from(text, 'latin1'), timeout: 10 * MINUTE };
    const { failure } = await runProgram(crontabProgram(), ['-'], options);
    if (failure !== null) throw new KeeperError('scheduler-failed', t`Your crontab was not changed (${failure}).`);
  },
};
