import { basename } from 'node:path';
import { t } from '@vscode/l10n';
import { KeeperError, Refusal } from '../../core/errors';
import { refusal } from '../../core/wording/refusals';
import { MINUTE } from '../../core/times';
import { childPath, statOf } from '../../system/files';
import { tryLock, type LockMode, type Release } from '../../system/locks';
import type { Folder } from './folder';
import { GUARDS, LOCK, sessionPath } from './layout';

/** VT Code 0.147 takes no lock, so an unclosed session that has none counts as live for this long after a write. */
const RECENT_WRITE = 10 * MINUTE;

export function isWrittenWithoutLock(folder: Folder, now: number): boolean {
  return folder.lock === null && folder.openWriteAt !== null && Math.abs(now - folder.openWriteAt) < RECENT_WRITE;
}

/** We never make a lock or a guard file: where there is none, nobody holds it. */
function lockIfPresent(file: string, mode: LockMode): Release | undefined {
  const stats = statOf(file);
  if (!stats) return undefined;
  if (!stats.isFile()) throw new Refusal('live', t`Its lock is not a regular file, so it counts as in use: ${file}`);
  const release = tryLock(file, mode);
  if (!release) throw refusal('live');
  return release;
}

export function lockGuard(root: string, id: string, mode: LockMode): Release | undefined {
  const guards = childPath(root, GUARDS);
  const stats = statOf(guards);
  if (stats?.isSymbolicLink()) throw new KeeperError('link', t`Links are not followed: ${guards}`);
  return stats && lockIfPresent(childPath(guards, id), mode);
}

export function realFolder(root: string, id: string): string {
  const folder = sessionPath(root, id);
  const isEntryName = basename(folder) === id && id !== '.' && id !== '..';
  const stats = isEntryName ? statOf(folder) : undefined;
  if (!stats) throw refusal('missing');
  if (!stats.isDirectory()) throw new Refusal('link', t`It is a link, and links are not followed.`);
  return folder;
}

/** Runs a change while holding what VT Code's own retention holds: the guard, then the session's lock. */
export async function whileIdle<T>(root: string, id: string, change: (folder: string) => T | Promise<T>): Promise<T> {
  const releaseGuard = lockGuard(root, id, 'exclusive');
  let releaseLock: Release | undefined;
  try {
    const folder = realFolder(root, id);
    releaseLock = lockIfPresent(childPath(folder, LOCK), 'exclusive');
    return await change(folder);
  } finally {
    releaseLock?.();
    releaseGuard?.();
  }
}

/** A pin change shares the guard with an open session, so live sessions can be pinned. */
export function whileGuarded(root: string, id: string, change: (folder: string) => void): void {
  const release = lockGuard(root, id, 'shared');
  try {
    change(realFolder(root, id));
  } finally {
    release?.();
  }
}
