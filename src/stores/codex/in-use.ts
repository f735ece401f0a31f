import * as path from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { MINUTE } from '../../core/times';
import { refusal } from '../../core/wording/refusals';
import { entriesOf, statOf, unlessMissing } from '../../system/files';
import { lockedInodes } from '../../system/lock-list';
import { isLocked, tryLock, type Release } from '../../system/locks';
import type { Scanned } from '../files/measuring';
import { isLegacy } from './ends';
import { LOCKS } from './locator';
import { logsOf } from './logs';

const COORDINATION = '.coordination.lock';
/** Codex holds that lock only for the moment in which it opens or closes a session. */
const COORDINATION_WAIT_MS = 1000;
const POLL_MS = 20;
const RECENT_WRITE = 10 * MINUTE;

/** The ids of the sessions that Codex has open. Where the system lists its locks, none is touched. */
export async function lockedSessions(root: string): Promise<Set<string>> {
  const inodes = await lockedInodes();
  const isHeld = (file: string): boolean => (inodes ? inodes.has(statOf(file)?.ino ?? -1) : isLocked(file));
  return new Set(sessionLocks(root).flatMap((file) => (isHeld(file) ? path.basename(file, '.lock') : [])));
}

export const sessionLocks = (root: string): string[] =>
  entriesOf(path.join(root, LOCKS)).flatMap(({ name }) => (name === COORDINATION ? [] : path.join(root, LOCKS, name)));

/** Earlier versions take no lock, so their logs count as in use for a while after each write. */
export function isWrittenWithoutLock(root: string, session: Scanned, now: number): boolean {
  if (session.isJustRestored || Math.abs(now - session.modifiedAt) >= RECENT_WRITE) return false;
  return logsOf(session).some((log) => isLegacy(root, log));
}

/**
 * An idle session has no lock file, so the coordination lock is what keeps Codex from opening it, or from compressing it,
 * during the change. We never make a lock file: where there is none, nobody holds it.
 */
export async function whileLocked(root: string, id: string, change: () => void): Promise<void> {
  const lock = (name: string): Release | null | undefined =>
    unlessMissing(() => tryLock(path.join(root, LOCKS, name), 'exclusive'));
  let coordination = lock(COORDINATION);
  for (let waited = 0; coordination === null && waited < COORDINATION_WAIT_MS; waited += POLL_MS) {
    await setTimeout(POLL_MS);
    coordination = lock(COORDINATION);
  }
  let own: Release | null | undefined;
  try {
    if (coordination === null || (own = lock(`${id}.lock`)) === null) throw refusal('live');
    change();
  } finally {
    own?.();
    coordination?.();
  }
}
