import { sep } from 'node:path';
import { t } from '@vscode/l10n';
import { unlessItFails } from '../../core/errors';
import { CHECKPOINTS, type Session, type SessionState } from '../../core/items';
import type { Job } from '../../core/job';
import { isOlderThan } from '../../core/times';
import { compiled } from '../../system/compiled';
import { childPath, entriesOf, isRealFolder, statOf } from '../../system/files';
import { lockedInodes } from '../../system/lock-list';
import { isLocked } from '../../system/locks';
import type { Moment } from '../abilities';
import type { Topic } from '../learning';
import { checkpointStamp } from './beside';
import { folderSchema, readFolder, unreadableFolder, type Folder } from './folder';
import { fingerprintOf } from './footprint';
import { isWrittenWithoutLock } from './guard';
import { LOCK, possibleParents, sessionPath, SESSIONS } from './layout';
import { describeRisks, expiryOf, judgeAsOwner, parsePolicy, type Exposed } from './owner-retention';
import { listResumeFiles } from './resume-archive';

/** `locked` are the ids of the sessions whose lock is held. */
type Folders = { folders: Folder[]; locked: Set<string> };

const savedSchema = compiled(folderSchema);
/** Stands for a folder that went between the listing and the reading. */
const GONE = unreadableFolder('', '');

const isAtRest = ({ readable, closed, marker }: Folder): boolean => readable && closed && !marker;

/** The session's present fingerprint, or one that matches nothing if `known` must be read again in any case. */
const fingerprintSince = (root: string, { id, readable }: Folder): string =>
  (readable ? unlessItFails(() => fingerprintOf(sessionPath(root, id))) : undefined) ?? 'unreadable';

/** One session as it is now. `null` if it has gone. */
export const readAgain = async (root: string, id: string, known: Folder | undefined, job: Job) =>
  known && fingerprintSince(root, known) === known.fingerprint ? known : readFolder(sessionPath(root, id), id, job);

/**
 * With `changed`, a closed session that none of those paths lies in is not even looked at. A pinned one always is:
 * a watcher can lose an event, and its marker must come back.
 */
export async function listFolders(root: string, { learn, changed }: Pick<Moment, 'learn' | 'changed'>) {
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
  // Plain files and links among the session folders.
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

export const exposedIn = ({ folders, locked }: Folders): Exposed[] =>
  folders.flatMap(({ id, summary, marker }) => (summary && !marker && !locked.has(id) ? { id, ...summary } : []));

export function sessionsOf(
  root: string,
  listed: Folders,
  { policy, now }: Moment,
  sharedStampOf: (id: string) => string,
): Session[] {
  const { maxAgeDays } = parsePolicy(policy);
  const { doomed } = judgeAsOwner(exposedIn(listed), now);
  const [risks, resumeFiles] = [describeRisks(), listResumeFiles().files];
  const ids = new Set(listed.folders.map(({ id }) => id));
  const hasCheckpoints = isRealFolder(root, [CHECKPOINTS]);
  const stateOf = (folder: Folder, holdsWork: boolean): SessionState => {
    if (listed.locked.has(folder.id)) return 'live';
    if (!folder.readable) return 'unreadable';
    if (isWrittenWithoutLock(folder, now)) return 'live';
    if (folder.closed) return holdsWork ? 'completed' : 'empty';
    return isOlderThan(folder.updatedAt, maxAgeDays, now) ? 'abandoned' : 'active';
  };
  const problemOf = (folder: Folder, state: SessionState): string | null => {
    if (folder.lock === 'odd') return t`Its ${LOCK} is not a regular file, so it counts as in use.`;
    // A live session's metadata always lags.
    return state === 'live' && folder.readable ? null : folder.problem;
  };

  return listed.folders.map((folder) => {
    const { id, bytes, turns, updatedAt, marker, summary, fingerprint, contentStamp } = folder;
    // A killed turn's prompt is only in its checkpoint. It can be all of a session's work, and its title.
    const checkpoints = hasCheckpoints ? checkpointStamp(root, id) : '';
    const holdsWork = folder.holdsWork || checkpoints !== '';
    const [state, risk] = [stateOf(folder, holdsWork), doomed.get(id)];
    const goesByAge = (risk ?? 'age') === 'age' && !marker && !listed.locked.has(id);
    return {
      id,
      parentId: possibleParents(id).find((parent) => ids.has(parent)) ?? null,
      state,
      bytes,
      turns,
      updatedAt,
      holdsWork,
      pin: marker,
      risk: risk ? risks[risk] : null,
      deletesAt: goesByAge && summary ? expiryOf(summary) : null,
      problem: problemOf(folder, state),
      fingerprint,
      contentStamp: contentStamp && contentStamp + sharedStampOf(id) + checkpoints,
      titleStamp: fingerprint + (resumeFiles.get(id)?.stamp ?? '') + (turns === 0 ? checkpoints : ''),
    };
  });
}
