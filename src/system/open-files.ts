import * as fs from 'node:fs';
import * as path from 'node:path';
import { t } from '@vscode/l10n';
import { errorCode, Refusal, unlessItFails } from '../core/errors';
import { waitingOutScanner } from './entries';
import { childPath, entriesOf, statOf } from './files';
import { runProgram } from './programs';
import { isWindows, NO_SHARING } from './windows';

// Windows tells whether a file is open: it then cannot be opened without sharing. A rename is no such test. It moves a
// file whose holder allows that, as Node and Rust do, and for a folder it fails without naming the file or the cause.

const JUST_WRITTEN_MS = 5000;

function isOpen(file: string): boolean {
  try {
    const open = (): void => fs.closeSync(fs.openSync(file, NO_SHARING));
    // A file that we have just written is probably held only by a virus scanner.
    if (Date.now() - fs.lstatSync(file).mtimeMs < JUST_WRITTEN_MS) waitingOutScanner(open);
    else open();
    return false;
  } catch (error) {
    return errorCode(error) === 'EBUSY';
  }
}

function firstOpen(target: string, entry: fs.Stats | fs.Dirent | undefined): string | undefined {
  if (!entry?.isDirectory()) return entry?.isFile() && isOpen(target) ? target : undefined;
  for (const child of orNone(() => entriesOf(target))) {
    const found = firstOpen(childPath(target, child.name), child);
    if (found !== undefined) return found;
  }
  return undefined;
}

/** On Windows, a file at or under `target` that a program has open. Links are not followed. */
export const openFileAt = (target: string): string | undefined =>
  isWindows ? firstOpen(target, statOf(target)) : undefined;

export function assertNotOpen(target: string): void {
  const file = openFileAt(target);
  if (file !== undefined) throw new Refusal('live', t`It is in use, since another program has this file open: ${file}`);
}

type Opened = [file: string, process: string];

const processName = (name: string, pid: string): string => t`${name} (process ${pid})`;

/** A process may end while we look, and another user's process or folder is closed to us. */
const orNone = <T>(read: () => T[]): T[] => unlessItFails(read) ?? [];

const openedOnLinux = (): Opened[] =>
  orNone(() => fs.readdirSync('/proc'))
    .filter((pid) => /^\d+$/.test(pid) && Number(pid) !== process.pid)
    .flatMap((pid) =>
      orNone(() => {
        const name = processName(fs.readFileSync(`/proc/${pid}/comm`, 'utf8').trim(), pid);
        const fileOf = (fd: string): Opened[] => orNone(() => [[fs.readlinkSync(`/proc/${pid}/fd/${fd}`), name]]);
        return fs.readdirSync(`/proc/${pid}/fd`).flatMap(fileOf);
      }),
    );

/** Each line of lsof's begins with a letter: `p` for a process's id, `c` for its name, and `n` for each of its files. */
async function openedOnMac(): Promise<Opened[]> {
  const { output } = await runProgram('/usr/sbin/lsof', ['-bnPw', '-Fpcn', '-d', '0-99999', '-p', `^${process.pid}`]);
  let [pid, name] = ['', ''];
  return output
    .toString()
    .split('\n')
    .flatMap((line): Opened[] => {
      if (line.startsWith('p')) pid = line.slice(1);
      if (line.startsWith('c')) name = line.slice(1);
      return line.startsWith('n') ? [[line.slice(1), processName(name, pid)]] : [];
    });
}

/** Tells which other process has a file open at or under a real path. Deleting such a file would free nothing. */
export async function openFiles(): Promise<(target: string) => string | undefined> {
  if (isWindows) return (target) => openFileAt(target) && t`another program`;
  const openers = new Map<string, string>();
  for (const [file, opener] of process.platform === 'darwin' ? await openedOnMac() : openedOnLinux())
    for (let above = file; !openers.has(above); above = path.dirname(above)) openers.set(above, opener);
  return (target) => openers.get(target);
}
