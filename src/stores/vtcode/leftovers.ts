import * as path from 'node:path';
import * as z from 'zod';
import { throwIfCancelled, unlessItFails } from '../../core/errors';
import { indexById, type Item, type RemoveReason } from '../../core/items';
import type { Job } from '../../core/job';
import { MIB } from '../../core/sizes';
import { HOUR, isOlderThan, MINUTE } from '../../core/times';
import { hashFile } from '../../system/chunks';
import { childPath, isRealFolder, peekJson, stampOf, statOf } from '../../system/files';
import { namesIn } from '../files/members';
import { isStrayFile } from '../files/strays';
import { anyOf, mentionsIn, pathsIn } from '../files/traces';
import type { LeftoverSearch } from '../store';
import { checkpointSet, isAnyReallyLive } from './checkpoints';
import { DERIVED, ID_PREFIX_LENGTH, LOG, sessionPath, SESSIONS } from './layout';
import { LEFTOVER_FOLDERS, leftoverPlaceOf, sessionHolding, TEMPORARY } from './leftover-places';
import { parsePolicy } from './owner-retention';
import { allResumeFiles, listResumeFiles } from './resume-archive';
import { listFolders } from './scanner';
import { sharingOf } from './sharing';

const envelopeSchema = z.object({ session_id: z.string() });

/** Finds files outside the sessions' own data that are certainly unused. Any doubt keeps a file. */
export async function findLeftovers(root: string, search: LeftoverSearch): Promise<Item[]> {
  const { job, now, forRemoval, withCheckpoints } = search;
  // For display, the scan that found `search.sessions` is recent enough.
  const { folders } = await listFolders(root, { ...search, changed: forRemoval ? undefined : [] });
  const isAnyLive = (): boolean =>
    search.sessions.some(({ state }) => state === 'live') || (forRemoval && isAnyReallyLive(root, folders));
  const candidates = [
    ...LEFTOVER_FOLDERS.flatMap((folder) => unlessItFails(() => namesIn(root, folder)) ?? []),
    ...folders.flatMap(({ id, temporaries }) => temporaries.map((name) => `${SESSIONS}/${id}/${name}`)),
  ];
  const [judge, items] = [judgeOf(root, search, isAnyLive), new Array<Item>()];
  for (const id of candidates.filter((name) => !isStrayFile(name)).sort()) {
    await job.pause();
    try {
      const stats = statOf(path.join(root, id));
      const reason = stats?.isFile() && (await judge(id, stats.mtimeMs));
      if (stats && reason)
        items.push({ id, kind: 'leftover', bytes: stats.size, reasons: [reason], fingerprint: stampOf(stats) });
    } catch (error) {
      // What we cannot read, we keep.
      throwIfCancelled(error);
    }
  }
  const unused = await withoutForksHistory(root, items, job);
  const set = withCheckpoints && (await checkpointSet(root, job));
  const isOld = set && isOlderThan(set.newestAt, parsePolicy(search.policy).maxAgeDays, now);
  return isOld && !isAnyLive() ? [...unused, set.item] : unused;
}

/** A fork's messages and its summary give the model the path of what its parent saved at a compaction. */
async function withoutForksHistory(root: string, items: Item[], job: Job): Promise<Item[]> {
  const orphans = new Set(items.flatMap(({ id, reasons }) => (reasons.includes('orphan') ? path.basename(id) : [])));
  const saved = [...orphans].filter((name) => name.endsWith('.jsonl'));
  if (saved.length === 0) return items;
  const pointers = [
    ...(await allResumeFiles(job)).flatMap(({ file, parentId }) => (parentId === undefined ? [] : file)),
    ...pathsIn(root, 'history').filter((file) => file.endsWith('.memory.json') && !orphans.has(path.basename(file))),
  ];
  const { found, isWhole } = await mentionsIn(pointers, anyOf(saved), job);
  const isNeeded = (name: string): boolean => saved.includes(name) && (!isWhole || found.has(name));
  return items.filter(({ id }) => !isNeeded(path.basename(id).replace(/\.memory\.json$/, '.jsonl')));
}

/** Gives why a file may go, by its path inside `.vtcode` and its modification time. */
function judgeOf(root: string, search: LeftoverSearch, isAnyLive: () => boolean) {
  const { job, now, archivedHash } = search;
  const [limits, sessions] = [parsePolicy(search.policy), indexById(search.sessions)];
  // History files are named after the beginning of an id, so they can belong to several sessions.
  const prefixOf = (id: string): string => id.replace(/\.memory$/, '').slice(0, ID_PREFIX_LENGTH);
  // VT Code can resume a session whose folder is gone, and then reads its history files.
  const known = new Set([...sessions.keys(), ...search.keptElsewhere, ...listResumeFiles().files.keys()].map(prefixOf));
  // A migrated copy is named after the file, but is not the session that the file belongs to.
  const owners = search.sessions.filter(({ id, pin, state }) => !id.endsWith('.memory') && (pin || state === 'live'));
  const guarded = new Set(owners.map(({ id }) => prefixOf(id)));
  let spoolsInUse: Promise<Set<string> | 'all'> | undefined;

  /** VT Code's migration copies such a file into a session, which it then deletes unless that is pinned. */
  async function hasCopy(file: string, id: string, copyName: string): Promise<boolean> {
    const copy = path.join(sessionPath(root, id), DERIVED, copyName);
    const isPinned = sessions.get(id)?.pin && isRealFolder(root, [SESSIONS, id, DERIVED]) && statOf(copy)?.isFile();
    const copyHash = isPinned ? await hashFile(copy, job) : await archivedHash(id, `${DERIVED}/${copyName}`);
    return copyHash !== undefined && copyHash === (await hashFile(file, job));
  }

  async function judgeHistory(file: string, name: string, modifiedAt: number): Promise<RemoveReason | null> {
    const isEnvelope = name.endsWith('.json');
    const owner = isEnvelope ? envelopeSchema.safeParse(peekJson(file, 16 * MIB)).data?.session_id : undefined;
    const prefixes = [...name.slice(0, ID_PREFIX_LENGTH + 1).matchAll(/[_.]/g)].map(({ index }) =>
      name.slice(0, index),
    );
    if (owner !== undefined) prefixes.push(owner.slice(0, ID_PREFIX_LENGTH));

    if (prefixes.some((prefix) => guarded.has(prefix))) return null;
    if (isEnvelope && (await hasCopy(file, path.basename(name, '.json'), 'memory.json'))) return 'copied';
    if (prefixes.some((prefix) => known.has(prefix)) || (isEnvelope && owner === undefined)) return null;
    return now - modifiedAt > limits.orphanGraceHours * HOUR ? 'orphan' : null;
  }

  function isAbandonedWrite(id: string): boolean {
    const holder = sessionHolding(id);
    const session = sessions.get(holder ?? '');
    if (holder !== undefined && (!session || session.pin || ['live', 'unreadable'].includes(session.state)))
      return false;
    // On Windows the target is removed before the rename, and the temporary file is then the only copy.
    return statOf(path.join(root, id, '..', path.basename(id).replace(TEMPORARY, '$1')))?.isFile() === true;
  }

  async function findSpoolsInUse(): Promise<Set<string> | 'all'> {
    if (isAnyLive()) return 'all';
    const logs = search.sessions.flatMap(({ id, pin }) => (pin ? childPath(sessionPath(root, id), LOG) : []));
    const { found, isWhole } = await mentionsIn(logs, sharingOf(root).mention, job);
    return isWhole ? found : 'all';
  }

  return async (id: string, modifiedAt: number): Promise<RemoveReason | null> => {
    const [file, name, place] = [path.join(root, id), path.basename(id), leftoverPlaceOf(id)];
    if (place === 'envelope' || place === 'compacted') return judgeHistory(file, name, modifiedAt);
    if (place === 'rotatedLog') {
      const migrated = path.basename(name, '.jsonl').replace('trajectory-', 'traj-');
      if (await hasCopy(file, migrated, 'trajectory.jsonl')) return 'copied';
      return isOlderThan(modifiedAt, limits.maxAgeDays, now) ? 'age' : null;
    }
    if (now - modifiedAt <= limits.staleMinutes * MINUTE) return null;
    if (place === 'temporary') return isAbandonedWrite(id) ? 'temporary' : null;
    const inUse = place === 'spool' ? await (spoolsInUse ??= findSpoolsInUse()) : 'all';
    return inUse === 'all' || inUse.has(name) ? null : 'spool';
  };
}
