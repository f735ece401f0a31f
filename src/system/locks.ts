import { spawnSync } from 'node:child_process';
import * as fs from 'node:fs';
import { constants as os } from 'node:os';
import { t } from '@vscode/l10n';
import { errorCode, KeeperError, unlessItFails } from '../core/errors';
import { PRIVATE_FILE, SAFE_OPEN } from './files';
import { findProgram } from './programs';
import { NO_SHARING } from './windows';

export type LockMode = 'exclusive' | 'shared';
/** Lets go of the lock. The system does the same when we are killed, so none is ever stranded. */
export type Release = () => void;

/** Whether the lock was taken. */
type Flock = (fd: number, mode: LockMode) => boolean;

const LOCK_FLAGS = { shared: 1, exclusive: 2, nonBlocking: 4 };
const BSD_OPEN_FLAGS = { shared: 0x10, exclusive: 0x20 };

const cannotLock = (cause: string): KeeperError =>
  new KeeperError('no-locks', t`File locks do not work here (${cause}), so nothing can be changed safely.`);

// eslint-disable-next-line @typescript-eslint/no-require-imports -- loaded on first use, and may be missing
const loadKoffi = () => require('koffi') as typeof import('koffi');

function flockThroughLibc(): Flock {
  const koffi = loadKoffi();
  const flock = koffi.load(null).func('int flock(int fd, int operation)') as (fd: number, operation: number) => number;
  return (fd, mode) => {
    if (flock(fd, LOCK_FLAGS[mode] | LOCK_FLAGS.nonBlocking) === 0) return true;
    if (koffi.errno() === os.errno.EWOULDBLOCK) return false;
    if (koffi.errno() === os.errno.EBADF) throw cannotLock(t`this volume locks only files that we may write to`);
    throw cannotLock(`flock, errno ${koffi.errno()}`);
  };
}

let flockProgram: string | undefined;

/** The lock belongs to the open file, so it outlives the program that took it for us. */
export const flockThroughProgram: Flock = (fd, mode) => {
  flockProgram ??= findProgram('flock');
  if (flockProgram === undefined) throw cannotLock(t`neither the native module nor the flock program is available`);
  const { status, error } = spawnSync(flockProgram, ['-n', mode === 'shared' ? '-s' : '-x', '3'], {
    stdio: ['ignore', 'ignore', 'ignore', fd],
  });
  if (status === 0 || status === 1) return status === 0;
  throw cannotLock(error?.message ?? `flock, exit ${status}`);
};

let chosenFlock: Flock | undefined;

function flock(fd: number, mode: LockMode): boolean {
  chosenFlock ??= unlessItFails(flockThroughLibc) ?? flockThroughProgram;
  return chosenFlock(fd, mode);
}

/**
 * NFS gives an exclusive lock only on a file that is open for writing. Opening it so changes neither its bytes nor its
 * times. A folder cannot be opened so, and need not be: NFS locks it on this machine only.
 */
function openToLock(file: string, mode: LockMode): number {
  try {
    return fs.openSync(file, SAFE_OPEN | (mode === 'exclusive' ? fs.constants.O_RDWR : fs.constants.O_RDONLY));
  } catch (error) {
    if (!['EISDIR', 'EACCES', 'EPERM', 'EROFS'].includes(errorCode(error))) throw error;
    return fs.openSync(file, SAFE_OPEN);
  }
}

/** Takes `flock(2)` on an existing file or folder without waiting. `null` if someone else holds it. */
export function tryLock(file: string, mode: LockMode): Release | null {
  if (process.platform === 'win32') return isReadableOnWindows(file) ? () => undefined : null;
  if (process.platform === 'darwin') return tryOpen(file, SAFE_OPEN | BSD_OPEN_FLAGS[mode], 'EAGAIN');
  const fd = openToLock(file, mode);
  let held = false;
  try {
    held = flock(fd, mode);
    return held ? () => fs.closeSync(fd) : null;
  } finally {
    if (!held) fs.closeSync(fd);
  }
}

/**
 * A lock among our own processes. It is on the folder itself, which needs no write and so works on a
 * full disk. Windows cannot lock a folder, and opens `standIn` without sharing instead.
 */
export function tryLockFolder(folder: string, standIn: () => string): Release | null {
  if (process.platform !== 'win32') return tryLock(fs.realpathSync(folder), 'exclusive');
  return tryOpen(standIn(), fs.constants.O_CREAT | fs.constants.O_RDWR | NO_SHARING, 'EBUSY');
}

function tryOpen(file: string, flags: number, heldCode: string): Release | null {
  try {
    const fd = fs.openSync(file, flags, PRIVATE_FILE);
    return () => fs.closeSync(fd);
  } catch (error) {
    if (errorCode(error) === heldCode) return null;
    throw errorCode(error) === 'ENOTSUP' ? cannotLock(t`this volume has none`) : error;
  }
}

/** Only probes. On Windows our own handle would block our rename, and the agent's handle already does. */
function isReadableOnWindows(file: string): boolean {
  try {
    fs.readFileSync(file);
    return true;
  } catch (error) {
    if (errorCode(error) === 'EBUSY') return false;
    throw error;
  }
}

/** Takes the lock for an instant. A lock that cannot be tried counts as held. */
export function isLocked(file: string): boolean {
  try {
    const release = tryLock(file, 'exclusive');
    release?.();
    return release === null;
  } catch (error) {
    return errorCode(error) !== 'ENOENT';
  }
}

/** `F_GETLK`, `F_WRLCK`, and the place of `l_type` in `struct flock`, whose other fields at zero mean the whole file. */
const LOCK_QUERY =
  process.platform === 'darwin' ? { command: 7, write: 3, typeAt: 20 } : { command: 5, write: 1, typeAt: 0 };
const UNLOCKED = 2;

/**
 * Whether another process has this SQLite database open, which in WAL mode always holds a lock on it. Asking takes no lock,
 * and unlike the system's list it sees into other containers. If it cannot be asked, the answer is yes.
 * This process must have no connection to the file.
 */
export function isDatabaseOpen(file: string): boolean {
  let fd: number | undefined;
  try {
    fd = fs.openSync(file, process.platform === 'win32' ? NO_SHARING : SAFE_OPEN);
    if (process.platform === 'win32') return false;
    const query = Buffer.alloc(32);
    query.writeInt16LE(LOCK_QUERY.write, LOCK_QUERY.typeAt);
    const fcntl = loadKoffi().load(null).func('int fcntl(int fd, int command, ...)');
    return fcntl(fd, LOCK_QUERY.command, 'void *', query) !== 0 || query.readInt16LE(LOCK_QUERY.typeAt) !== UNLOCKED;
  } catch (error) {
    return errorCode(error) !== 'ENOENT';
  } finally {
    if (fd !== undefined) fs.closeSync(fd);
  }
}
