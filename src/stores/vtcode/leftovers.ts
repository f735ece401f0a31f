import * as path from 'node:path';
import * as z from 'zod';
import { throwIfCancelled } from '../../core/errors';
import { indexById, type Item, type RemoveReason, type Session } from '../../core/items';
import type { Job } from '../../core/job';
import { MIB } from '../../core/sizes';
import { HOUR, isOlderThan, MINUTE } from '../../core/times';
import { hashFile } from '../../system/chunks';
import { childPath, entriesOf, isRealFolder, peekJson, stampOf, statOf } from '../../system/files';
import { readLines } from '../../system/lines';
import { isStrayFile } from '../files/strays';
import { anyOf, mentionsIn, pathsIn } from '../files/traces';
import type { LeftoverSearch } from '../store';
import { checkpointSet, isAnyReallyLive } from './checkpoints';
import type { Folder } from './folder';
import { DERIVED, ID_PREFIX_LENGTH, LOG, sessionPath, SESSIONS } from './layout';
import { LEFTOVER_FOLDERS, leftoverPlaceOf, sessionHolding, TEMPORARY, type Place } from './leftover-places';
import { parsePolicy } from './policy';
import { allResumeFiles, listResumeFiles } from './resume-archive';

const envelopeSchema = z.object({ session_id: z.string() });

interface Candidate {
  /** Relative to `.vtcode`, with forward slashes. */
  id: string;
  file: string;
  name: string;
  modifiedAt: number;
}

/** Finds files outside the sessions' own data that are certainly unused. Any doubt keeps a file. */
export class LeftoverFinder {
  private readonly limits;
  private readonly sessions: Map<string, Session>;
  /** History files are named after the beginning of an id, so they can belong to several sessions. */
  private readonly prefixes: { known: Set<string>; protected: Set<string> };
  private spoolsInUse: Promise<Set<string> | 'all'> | undefined;

  constructor(
    private readonly root: string,
    private readonly folders: readonly Folder[],
    private readonly search: LeftoverSearch,
  ) {
    this.limits = parsePolicy(search.policy);
    this.sessions = indexById(search.sessions);
    const prefixOf = (id: string): string => id.replace(/\.memory$/, '').slice(0, ID_PREFIX_LENGTH);
    // A migrated copy is named after the file, but is not the session that the file belongs to.
    const owners = search.sessions.filter(({ id, pin, state }) => !id.endsWith('.memory') && (pin || state === 'live'));
    // VT Code can resume a session whose folder is gone, and then reads its history files.
    this.prefixes = {
      known: new Set(
        [...this.sessions.keys(), ...search.keptElsewhere, ...listResumeFiles().files.keys()].map(prefixOf),
      ),
      protected: new Set(owners.map(({ id }) => prefixOf(id))),
    };
  }

  async find(): Promise<Item[]> {
    const items: Item[] = [];
    for (const id of this.candidateIds()) {
      await this.search.job.pause();
      const place = leftoverPlaceOf(id);
      const file = path.join(this.root, id);
      try {
        const stats = place && statOf(file);
        if (!place || !stats?.isFile()) continue;
        const reason = await this.judge(place, { id, file, name: path.basename(file), modifiedAt: stats.mtimeMs });
        if (reason)
          items.push({ id, kind: 'leftover', bytes: stats.size, reasons: [reason], fingerprint: stampOf(stats) });
      } catch (error) {
        throwIfCancelled(error);
        // What we cannot read, we keep.
      }
    }
    const unused = await this.withoutForksHistory(items);
    return this.search.withCheckpoints ? [...unused, ...(await this.oldCheckpoints())] : unused;
  }

  /** A fork's messages and its summary give the model the path of what its parent saved at a compaction. */
  private async withoutForksHistory(items: Item[]): Promise<Item[]> {
    const { job } = this.search;
    const orphans = new Set(items.flatMap(({ id, reasons }) => (reasons.includes('orphan') ? path.basename(id) : [])));
    const saved = [...orphans].filter((name) => name.endsWith('.jsonl'));
    if (saved.length === 0) return items;
    const pointers = [
      ...(await allResumeFiles(job)).flatMap(({ file, parentId }) => (parentId === undefined ? [] : file)),
      ...pathsIn(this.root, 'history').filter(
        (file) => file.endsWith('.memory.json') && !orphans.has(path.basename(file)),
      ),
    ];
    const { found, isWhole } = await mentionsIn(pointers, anyOf(saved), job);
    const isNeeded = (name: string): boolean => saved.includes(name) && (!isWhole || found.has(name));
    return items.filter(({ id }) => !isNeeded(path.basename(id).replace(/\.memory\.json$/, '.jsonl')));
  }

  private async oldCheckpoints(): Promise<Item[]> {
    const { job, now } = this.search;
    const set = await checkpointSet(this.root, job);
    return set && isOlderThan(set.newestAt, this.limits.maxAgeDays, now) && !this.isAnyLive() ? [set.item] : [];
  }

  private isAnyLive(): boolean {
    const { sessions, forRemoval } = this.search;
    return sessions.some(({ state }) => state === 'live') || (forRemoval && isAnyReallyLive(this.root, this.folders));
  }

  private candidateIds(): string[] {
    const inFolder = (folder: string): string[] => {
      try {
        const entries = isRealFolder(this.root, folder.split('/')) ? entriesOf(path.join(this.root, folder)) : [];
        return entries.map(({ name }) => `${folder}/${name}`);
      } catch {
        return [];
      }
    };
    const inSessions = this.folders.flatMap(({ id, temporaries }) =>
      temporaries.map((name) => `${SESSIONS}/${id}/${name}`),
    );
    return [...LEFTOVER_FOLDERS.flatMap(inFolder), ...inSessions].filter((id) => !isStrayFile(id)).sort();
  }

  private async judge(place: Place, candidate: Candidate): Promise<RemoveReason | null> {
    const { now } = this.search;
    const isStale = now - candidate.modifiedAt > this.limits.staleMinutes * MINUTE;
    switch (place) {
      case 'envelope':
      case 'compacted':
        return this.judgeHistory(candidate);
      case 'rotatedLog':
        if (
          await this.hasCopy(
            candidate,
            `traj-${candidate.name.slice('trajectory-'.length, -'.jsonl'.length)}`,
            'trajectory.jsonl',
          )
        )
          return 'copied';
        return isOlderThan(candidate.modifiedAt, this.limits.maxAgeDays, now) ? 'age' : null;
      case 'spool': {
        const inUse = isStale ? await (this.spoolsInUse ??= this.findSpoolsInUse()) : 'all';
        return inUse === 'all' || inUse.has(candidate.name) ? null : 'spool';
      }
      case 'terminalIndex':
        return null;
      case 'temporary':
        return isStale && this.isAbandonedWrite(candidate) ? 'temporary' : null;
    }
  }

  private async judgeHistory(candidate: Candidate): Promise<RemoveReason | null> {
    const { name, file, modifiedAt } = candidate;
    const isEnvelope = name.endsWith('.json');
    const owner = isEnvelope ? envelopeSchema.safeParse(peekJson(file, 16 * MIB)).data?.session_id : undefined;
    const prefixes = Array.from(name.slice(0, ID_PREFIX_LENGTH + 1).matchAll(/[_.]/g), ({ index }) =>
      name.slice(0, index),
    );
    if (owner !== undefined) prefixes.push(owner.slice(0, ID_PREFIX_LENGTH));

    if (prefixes.some((prefix) => this.prefixes.protected.has(prefix))) return null;
    if (isEnvelope && (await this.hasCopy(candidate, name.slice(0, -'.json'.length), 'memory.json'))) return 'copied';
    if (prefixes.some((prefix) => this.prefixes.known.has(prefix))) return null;
    if (isEnvelope && owner === undefined) return null;
    return this.search.now - modifiedAt > this.limits.orphanGraceHours * HOUR ? 'orphan' : null;
  }

  /** VT Code's migration copies such a file into a session, which it then deletes unless that is pinned. */
  private async hasCopy({ file }: Candidate, id: string, copyName: string): Promise<boolean> {
    const { job, archivedHash } = this.search;
    const copy = path.join(sessionPath(this.root, id), DERIVED, copyName);
    const isPinned =
      this.sessions.get(id)?.pin && isRealFolder(this.root, [SESSIONS, id, DERIVED]) && statOf(copy)?.isFile();
    const copyHash = isPinned ? await hashFile(copy, job) : await archivedHash(id, `${DERIVED}/${copyName}`);
    return copyHash !== undefined && copyHash === (await hashFile(file, job));
  }

  private isAbandonedWrite({ id, file, name }: Candidate): boolean {
    const holder = sessionHolding(id);
    const session = holder === undefined ? undefined : this.sessions.get(holder);
    if (holder !== undefined && (!session || session.pin || ['live', 'unreadable'].includes(session.state)))
      return false;
    // On Windows the target is removed before the rename, and the temporary file is then the only copy.
    return statOf(path.join(path.dirname(file), TEMPORARY.exec(name)?.[1] ?? name))?.isFile() === true;
  }

  private async findSpoolsInUse(): Promise<Set<string> | 'all'> {
    const { sessions, job } = this.search;
    if (this.isAnyLive()) return 'all';

    const names = new Set<string>();
    for (const { id } of sessions.filter(({ pin }) => pin)) {
      const log = childPath(sessionPath(this.root, id), LOG);
      if (statOf(log)?.isFile()) await collectSpoolNames(log, names, job);
    }
    return names;
  }
}

async function collectSpoolNames(log: string, names: Set<string>, job: Job): Promise<void> {
  for (const { bytes } of readLines(log)) {
    await job.pause();
    if (!bytes.includes('"spool_path"')) continue;
    for (const [, name = ''] of bytes.toString().matchAll(/"spool_path":\s*"(?:[^"]*[\\/])?([^"\\/]+)"/g))
      names.add(name);
  }
}
