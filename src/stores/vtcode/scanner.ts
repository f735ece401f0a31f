import { sep } from 'node:path';
import { t } from '@vscode/l10n';
import type { Session, SessionState } from '../../core/items';
import type { Job } from '../../core/job';
import { isOlderThan } from '../../core/times';
import { compiled } from '../../system/compiled';
import { childPath, entriesOf, statOf } from '../../system/files';
import { lockedInodes } from '../../system/lock-list';
import { isLocked } from '../../system/locks';
import type { Moment } from '../abilities';
import type { Topic } from '../learning';
import { folderSchema, readFolder, unreadableFolder, type Folder } from './folder';
import { fingerprintOf } from './footprint';
import { isWrittenWithoutLock } from './guard';
import { LOCK, possibleParents, sessionPath, SESSIONS } from './layout';
import { describeRisks, expiryOf, judgeAsOwner, type Exposed } from './owner-retention';
import { listResumeFiles } from './resume-archive';

export interface Folders {
  folders: Folder[];
  /** The ids of sessions whose lock is held. */
  locked: Set<string>;
  /** Plain files and links among the session folders. */
  strayBytes: number;
}

const savedSchema = compiled(folderSchema);
/** Stands for a folder that went between the listed and the reading. */
const GONE = unreadableFolder('', '');

const isAtRest = ({ readable, closed, marker }: Folder): boolean => readable && closed && !marker;

/** The session's present fingerprint, or one that matches nothing if `known` must be read again in any case. */
function fingerprintSince(root: string, known: Folder): string {
  try {
    return known.readable ? fingerprintOf(sessionPath(root, known.id)) : 'unreadable';
  } catch {
    // The full reading reports the error.
    return 'unreadable';
  }
}

/** One session as it is now. `null` if it has gone. */
export const readAgain = async (
  root: string,
  id: string,
  known: Folder | undefined,
  job: Job,
): Promise<Folder | null> =>
  known && fingerprintSince(root, known) === known.fingerprint ? known : readFolder(sessionPath(root, id), id, job);

/**
 * With `changed`, a closed session that none of those paths lies in is not even looked at. A pinned one always is:
 * a watcher can lose an event, and its marker must come back.
 */
export async function listFolders(
  root: string,
  { learn, changed }: Pick<Moment, 'learn' | 'changed'>,
): Promise<Folders> {
  const entries = entriesOf(childPath(root, SESSIONS));
  // Listing the locks takes some 10 ms, so start it before reading the folders.
  const listedLocks = lockedInodes();
  const touched = changed && sessionsHolding(root, changed);
  const topic: Topic<{ id: string }, Folder> = {
    name: 'sessions',
    schema: savedSchema,
    fingerprintOf: ({ id }, known) =>
      touched?.has(id) === false && isAtRest(known) ? known.fingerprint : fingerprintSince(root, known),
    describe: async ({ id }, job) => (await readFolder(sessionPath(root, id), id, job)) ?? GONE,
    // The fingerprint misses an edit to a marker, or to any file but VT Code's own.
    isLasting: (folder) => folder.readable && !folder.marker && folder.isPlain,
  };
  const ids = entries.filter((entry) => entry.isDirectory()).map(({ name }) => ({ id: name }));
  const folders = (await learn(topic, ids)).filter((folder) => folder !== GONE);
  let strayBytes = 0;
  for (const entry of entries.filter((each) => !each.isDirectory())) {
    strayBytes += statOf(sessionPath(root, entry.name))?.size ?? 0;
    if (entry.isSymbolicLink())
      folders.push(unreadableFolder(entry.name, t`It is a link, and links are not followed.`));
  }
  return { folders, locked: findLocked(root, folders, await listedLocks), strayBytes };
}

/** `undefined` if a path could stand for all of them, as when a whole folder was replaced. */
function sessionsHolding(root: string, paths: readonly string[]): Set<string> | undefined {
  const prefix = sessionPath(root, '');
  if (paths.some((file) => prefix.startsWith(file + sep))) return undefined;
  return new Set(
    paths.flatMap((file) => (file.startsWith(prefix) ? (file.slice(prefix.length).split(sep)[0] ?? []) : [])),
  );
}

/**
 * For display only. Trying a free lock can make VT Code's own attempt fail, so we try only those that the
 * system lists as held or, without such a list, those of unclosed sessions.
 */
function findLocked(root: string, folders: readonly Folder[], listed: ReadonlySet<number> | null): Set<string> {
  const isHeld = ({ id, lock, closed }: Folder): boolean => {
    if (typeof lock !== 'number') return lock === 'odd';
    return (listed ? listed.has(lock) : !closed) && isLocked(childPath(sessionPath(root, id), LOCK));
  };
  return new Set(folders.filter(isHeld).map(({ id }) => id));
}

export function exposedIn({ folders, locked }: Pick<Folders, 'folders' | 'locked'>): Exposed[] {
  const exposed: Exposed[] = [];
  for (const { id, summary, marker } of folders) {
    if (summary && !marker && !locked.has(id))
      exposed.push({ id, turn_count: summary.turn_count, status: summary.status, updated_at: summary.updated_at });
  }
  return exposed;
}

export function sessionsOf(listed: Folders, maxAgeDays: number | null, now: number): Session[] {
  const { doomed } = judgeAsOwner(exposedIn(listed), now);
  const [risks, resumeFiles] = [describeRisks(), listResumeFiles().files];
  const ids = new Set(listed.folders.map(({ id }) => id));
  const stateOf = (folder: Folder): SessionState => {
    if (listed.locked.has(folder.id)) return 'live';
    if (!folder.readable) return 'unreadable';
    if (isWrittenWithoutLock(folder, now)) return 'live';
    if (folder.closed) return folder.holdsWork ? 'completed' : 'empty';
    return isOlderThan(folder.updatedAt, maxAgeDays, now) ? 'abandoned' : 'active';
  };
  const problemOf = (folder: Folder, state: SessionState): string | null => {
    if (folder.lock === 'odd') return t`Its ${LOCK} is not a regular file, so it counts as in use.`;
    // A live session's metadata always lags.
    return state === 'live' && folder.readable ? null : folder.problem;
  };

  return listed.folders.map((folder) => {
    const state = stateOf(folder);
    const risk = doomed.get(folder.id);
    const goesByAge = (risk ?? 'age') === 'age' && !folder.marker && !listed.locked.has(folder.id);
    return {
      id: folder.id,
      parentId: possibleParents(folder.id).find((id) => ids.has(id)) ?? null,
      state,
      bytes: folder.bytes,
      turns: folder.turns,
      updatedAt: folder.updatedAt,
      holdsWork: folder.holdsWork,
      pin: folder.marker,
      risk: risk ? risks[risk] : null,
      deletesAt: goesByAge && folder.summary ? expiryOf(folder.summary) : null,
      problem: problemOf(folder, state),
      fingerprint: folder.fingerprint,
      contentStamp: folder.contentStamp,
      titleStamp: folder.fingerprint + (resumeFiles.get(folder.id)?.stamp ?? ''),
    };
  });
}
