import { existsSync } from 'node:fs';
import * as path from 'node:path';
import { t } from '@vscode/l10n';
import { errorSentence } from '../../core/errors';
import type { Condition, Item, KeepReason, Session } from '../../core/items';
import { MINUTE } from '../../core/times';
import { childPath, entriesOf, stampOf, statOf } from '../../system/files';
import { measure, type Measurement } from '../../system/measure';
import type { Moment } from '../abilities';
import { idOf, type Container } from './container';
import { labelOf, provenanceOf, type Provenance } from './provenance';
import { CHATS, PROJECTS, type Workspaces } from './workspaces';

export const REPOSITORY = 'repo.git';
export const LOCK = `${REPOSITORY}/index.lock`;
/** Agent Zero never treats a lock younger than this as stale. */
export const IN_USE_MS = 5 * MINUTE;
/** Newer Agent Zero builds check only the last path. We take the newest of all, which can only keep more. */
const ACTIVITY = [
  `${REPOSITORY}/refs/heads/current`,
  `${REPOSITORY}/packed-refs`,
  `${REPOSITORY}/HEAD`,
  REPOSITORY,
  '',
  'last_activity',
];

export const isHistoryId = (name: string): boolean => /^[\da-f]{32}$/.test(name);
export const isSetAside = (name: string): boolean => name.startsWith(`${REPOSITORY}.invalid`);

/** A stale lock or a set-aside repository, removed once it is old enough. */
export interface Debris extends Item {
  modifiedAt: number;
}

export interface History {
  session: Session;
  title: string;
  debris: Debris[];
  /** Whether Agent Zero, by its own rules, takes it for an orphan. */
  isOrphanToOwner: boolean;
}

interface Known {
  stamp: string;
  size: Measurement;
  setAsideBytes: Map<string, number>;
  provenance?: Provenance;
}

/** Reads histories without changing anything in them, since any change would count as activity. */
export class Histories {
  private readonly known = new Map<string, Known>();

  constructor(
    private readonly shadowRoot: string,
    private readonly container: Container,
  ) {}

  ids(): string[] {
    return entriesOf(this.shadowRoot).flatMap((entry) =>
      isHistoryId(entry.name) && !entry.isFile() ? entry.name : [],
    );
  }

  forget(): void {
    this.known.clear();
  }

  async read(id: string, workspaces: Workspaces, moment: Moment): Promise<History> {
    const unreadable = (problem: string): History => ({
      session: { ...blank(id), state: 'unreadable', problem },
      title: id,
      debris: [],
      isOrphanToOwner: false,
    });
    await moment.job.pause();
    const folder = childPath(this.shadowRoot, id);
    try {
      const link = [folder, childPath(folder, REPOSITORY)].find((each) => statOf(each)?.isSymbolicLink());
      return link === undefined
        ? await this.readFolder(id, folder, workspaces, moment)
        : unreadable(t`Links are not followed: ${link}`);
    } catch (error) {
      if (moment.job.signal.aborted) throw error;
      return unreadable(errorSentence(error));
    }
  }

  private async readFolder(
    id: string,
    folder: string,
    workspaces: Workspaces,
    { now, job, policy, mayRunPrograms = false }: Moment,
  ): Promise<History> {
    const times = this.activityOf(id);
    const lock = statOf(path.join(folder, LOCK));
    const setAsides = entriesOf(folder)
      .filter((entry) => entry.isDirectory() && isSetAside(entry.name))
      .map(({ name }) => name);
    const stamp = [...times, stampOf(lock)].join();
    let known = this.known.get(id);
    if (known?.stamp !== stamp || known.size.error) {
      known = { stamp, size: await measure(folder, job), setAsideBytes: new Map() };
      for (const name of setAsides) known.setAsideBytes.set(name, (await measure(childPath(folder, name), job)).bytes);
      this.known.set(id, known);
    }
    const workspace = workspaces.paths.get(id);
    const provenance =
      workspace === undefined
        ? (known.provenance ??= await provenanceOf(id, childPath(folder, REPOSITORY), mayRunPrograms))
        : {};
    const updatedAt = Math.floor(Math.max(...times));
    const successor = this.successorOf(provenance, updatedAt, workspaces);
    const name = workspace === undefined ? (provenance.label ?? t`Unnamed ${id.slice(0, 8)}`) : labelOf(workspace);
    const title = successor === undefined ? name : t`${name}, perhaps now ${labelOf(successor)}`;
    const standing = (workspace ?? successor) === undefined ? this.standingOf(provenance, workspaces) : 'attached';
    const exemption: KeepReason | undefined = workspaces.doubt !== null || standing === 'unknown' ? 'doubt' : undefined;

    const part = (name: string, kind: Item['kind'], bytes: number, label: string): Debris[] => {
      const stats = statOf(path.join(folder, name));
      const found = { id: `${id}/${name}`, kind, bytes, holder: id, title: label, fingerprint: stampOf(stats) };
      return stats
        ? [{ ...found, reasons: [kind === 'lock' ? 'stale-lock' : 'set-aside'], modifiedAt: stats.mtimeMs }]
        : [];
    };
    const { setAsideBytes, size } = known;
    const debris = [
      ...(lock?.isFile() ? part(LOCK, 'lock', 0, t`Stale lock of ${title}`) : []),
      ...setAsides.flatMap((name) => part(name, 'leftover', setAsideBytes.get(name) ?? 0, t`${title}: ${name}`)),
    ];
    const isBlocked = lock?.isFile() && now - lock.mtimeMs > (policy.staleMinutes ?? 30) * MINUTE;
    const isLive = Math.abs(now - Math.max(updatedAt, lock?.mtimeMs ?? 0)) < IN_USE_MS;
    const session: Session = {
      ...blank(id),
      state: size.error ? 'unreadable' : isLive ? 'live' : standing === 'orphaned' ? 'abandoned' : 'active',
      condition: standing === 'attached' && isBlocked ? 'blocked' : standing,
      bytes: size.error ? null : size.bytes,
      problem: size.error ? errorSentence(size.error) : null,
      updatedAt,
      exemption,
      fingerprint: [stamp, standing, exemption].join(),
    };
    return {
      session,
      title,
      debris: standing === 'attached' && !size.error ? debris : [],
      isOrphanToOwner: standing !== 'unknown' && (workspace === undefined || workspaces.former.has(id)),
    };
  }

  /** The project that a gone one was renamed to. Its folder was there at the time, with these files but no history. */
  private successorOf({ workspace, files = [] }: Provenance, lastActiveAt: number, { paths }: Workspaces) {
    if (!workspace?.startsWith(`${PROJECTS}/`)) return undefined;
    return [...paths.values()].find((project) => {
      const [folder, history] = [this.container.hostPathOf(project), childPath(this.shadowRoot, idOf(project))];
      // A file system without times of birth gives 0, and then the files alone decide.
      return (
        project.startsWith(`${PROJECTS}/`) &&
        (statOf(history)?.birthtimeMs || Infinity) > lastActiveAt &&
        (statOf(folder)?.birthtimeMs ?? Infinity) <= lastActiveAt &&
        files.some((file) => existsSync(path.join(folder, file)))
      );
    });
  }

  /** When Agent Zero last worked on any history. */
  lastActivity(): number {
    return this.ids().reduce((latest, id) => Math.max(latest, ...this.activityOf(id)), 0);
  }

  private activityOf(id: string): number[] {
    return ACTIVITY.map((file) => statOf(path.join(this.shadowRoot, id, file))?.mtimeMs ?? 0);
  }

  /** The condition of a history that matches none of the workspaces found. */
  private standingOf({ workspace, hasSnapshots }: Provenance, workspaces: Workspaces): Condition {
    const { doubt, hasNoProjects, hasNoChats, isWorkdirUnsure } = workspaces;
    // The workdir may be set where we cannot see it, or the host may have changed a name's case.
    if (workspace !== undefined && this.container.resolve(workspace).isFolder) return 'attached';
    const mayBeUnmounted =
      (hasNoProjects && (workspace ?? PROJECTS).startsWith(PROJECTS)) || (hasNoChats && workspace?.startsWith(CHATS));
    const isOfProjectOrChat = [PROJECTS, CHATS].some((top) => workspace?.startsWith(`${top}/`));
    const mayBeWorkdir = isWorkdirUnsure && hasSnapshots && !isOfProjectOrChat;
    return doubt !== null || mayBeUnmounted || mayBeWorkdir ? 'unknown' : 'orphaned';
  }
}

const blank = (id: string): Session => ({
  id,
  kind: 'history',
  parentId: null,
  state: 'active',
  bytes: null,
  turns: null,
  updatedAt: null,
  holdsWork: true,
  pin: null,
  risk: null,
  problem: null,
  fingerprint: '',
  contentStamp: '',
});
