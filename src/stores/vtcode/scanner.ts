import { sep } from 'node:path';
import { t } from '@vscode/l10n';
import type { Session, SessionState } from '../../core/items';
import type { Job } from '../../core/job';
import { isOlderThan } from '../../core/times';
import { childPath, entriesOf, statOf } from '../../system/files';
import { lockedInodes } from '../../system/lock-list';
import { isLocked } from '../../system/locks';
import { readFolder, unreadableFolder, type Folder } from './folder';
import { fingerprintOf } from './footprint';
import { isWrittenWithoutLock } from './guard';
import { LOCK, possibleParents, sessionPath, SESSIONS } from './layout';
import { describeRisks, judgeAsOwner, type Exposed } from './owner-retention';

export interface Folders {
  folders: Folder[];
  /** The ids of sessions whose lock is held. */
  locked: Set<string>;
  /** Plain files and links among the session folders. */
  strayBytes: number;
}

/** Reads the session folders, again only those whose fingerprint has changed. */
export class Scanner {
  private known = new Map<string, Folder>();

  constructor(private readonly root: string) {}

  forget(): void {
    this.known = new Map();
  }

  /**
   * With `changed`, a closed session that none of those paths lies in is not even looked at. A pinned one always is:
   * a watcher can lose an event, and its marker must come back.
   */
  async list(job: Job, changed?: readonly string[]): Promise<Folders> {
    const entries = entriesOf(childPath(this.root, SESSIONS));
    // Folders the locks takes some 10 ms, so start it before reading the folders.
    const listedLocks = lockedInodes();
    const touched = changed && this.sessionsHolding(changed);
    const found = new Map<string, Folder>();
    let strayBytes = 0;
    for (const entry of entries) {
      if (entry.isDirectory()) {
        const known = touched?.has(entry.name) === false ? this.known.get(entry.name) : undefined;
        let folder = known?.readable && known.closed && !known.marker ? known : null;
        if (!folder) {
          await job.pause();
          folder = await this.read(entry.name, job);
        }
        if (folder) found.set(folder.id, folder);
        continue;
      }
      const path = sessionPath(this.root, entry.name);
      strayBytes += statOf(path)?.size ?? 0;
      if (entry.isSymbolicLink()) {
        found.set(entry.name, unreadableFolder(entry.name, t`It is a link, and links are not followed.`));
      }
    }
    this.known = found;
    const folders = [...found.values()];
    return { folders, locked: this.findLocked(folders, await listedLocks), strayBytes };
  }

  async read(id: string, job: Job): Promise<Folder | null> {
    const path = sessionPath(this.root, id);
    const known = this.known.get(id);
    try {
      if (known?.readable && known.fingerprint === fingerprintOf(path)) return known;
    } catch {
      // The full read below reports the error.
    }
    return readFolder(path, id, job);
  }

  /** `undefined` if a path could stand for all of them, as when a whole folder was replaced. */
  private sessionsHolding(paths: readonly string[]): Set<string> | undefined {
    const prefix = sessionPath(this.root, '');
    if (paths.some((file) => prefix.startsWith(file + sep))) return undefined;
    return new Set(
      paths.flatMap((file) => (file.startsWith(prefix) ? (file.slice(prefix.length).split(sep)[0] ?? []) : [])),
    );
  }

  /**
   * For display only. Trying a free lock can make VT Code's own attempt fail, so we try only those that the
   * system lists as held or, without such a list, those of unclosed sessions.
   */
  private findLocked(folders: readonly Folder[], listed: ReadonlySet<number> | null): Set<string> {
    const isHeld = ({ id, lock, closed }: Folder): boolean => {
      if (typeof lock !== 'number') return lock === 'odd';
      return (listed ? listed.has(lock) : !closed) && isLocked(childPath(sessionPath(this.root, id), LOCK));
    };
    return new Set(folders.filter(isHeld).map(({ id }) => id));
  }
}

export function exposedIn({ folders, locked }: Pick<Folders, 'folders' | 'locked'>): Exposed[] {
  const exposed: Exposed[] = [];
  for (const { id, summary, marker } of folders) {
    if (summary && !marker && !locked.has(id))
      exposed.push({ id, turn_count: summary.turn_count, status: summary.status, updated_at: summary.updated_at });
  }
  return exposed;
}

export function sessionsOf(listing: Folders, maxAgeDays: number | null, now: number): Session[] {
  const { doomed } = judgeAsOwner(exposedIn(listing), now);
  const risks = describeRisks();
  const ids = new Set(listing.folders.map(({ id }) => id));
  const stateOf = (folder: Folder): SessionState => {
    if (listing.locked.has(folder.id)) return 'live';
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

  return listing.folders.map((folder) => {
    const state = stateOf(folder);
    const risk = doomed.get(folder.id);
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
      problem: problemOf(folder, state),
      fingerprint: folder.fingerprint,
      contentStamp: folder.contentStamp,
    };
  });
}
