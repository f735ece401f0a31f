import type { RemoveReason } from '../../core/items';
import type { Job, Report } from '../../core/job';
import type { Invocation } from '../../core/shell';
import type { Chunks } from '../../system/chunks';
import { isLocal } from '../../system/probes';
import type { LogSource, Moment, Reader, Relocating, Relocation, Transcripts } from '../abilities';
import type { CategoryKind, LeftoverSearch, Locator, PassedOver, Scan, Store, Trace } from '../store';
import type { Description } from './description';
import type { Scanned, SessionFiles } from './measuring';
import type { PileRow, Running } from './piles';

// What a kind of store must say about itself to get scanning, the trash and the archive from `FileStore`.
// A "name" is a path inside the store's folder, with forward slashes. It comes from a directory entry.

/** History that is no session. It is copied and restored like one, and never removed. */
export interface OtherFiles extends Omit<SessionFiles, 'log'> {
  title: string;
  project: string | null;
}

/** What the agent keeps about a session outside its files. */
export interface Standing {
  isLive: boolean;
  /** A name that the user gave it. It is saved with each copy, like the agent's pin. */
  name?: string | undefined;
  isPinned?: boolean;
  /** When the agent will delete it, if it will. */
  deletesAt?: number | null;
  /** Set once that time is near. It completes "its own cleanup will delete it: …". */
  risk?: string | null;
}

type Standings = Pick<Scan, 'notes' | 'blocker'> & { of: (session: Scanned) => Standing };

/** A session's files for reading, whether they lie in the store or in an archive. */
export interface SessionSource extends Pick<LogSource, 'logBytes' | 'log' | 'startedAt' | 'updatedAt'> {
  id: string;
  /** Its log is gone. In its place are its lines of the prompt history, if there are any. */
  isRemains: boolean;
  /** False if the log is all that there is. */
  hasOthers: boolean;
  /** About how large its other files are. */
  otherBytes: number;
  /** The names of its other files, sorted. Folders are listed by the files in them. */
  others(): Promise<string[]>;
  /** Yields nothing for a name that is not among them. */
  read: (name: string) => Chunks;
}

/** The session `id` began as a copy of the session `of`. */
export interface Copy {
  id: string;
  of: string;
}

export interface Layout extends Pick<Store, 'owner' | 'projectRulesFile' | 'retentionHint' | 'erasing'> {
  /** The agent deletes by modification time, so whatever comes back gets the present one. */
  readonly renewsOnReturn?: boolean;
  /** Why nothing may be changed, as in a layout that we do not know. It costs only a few `stat` calls. */
  readOnlyCause(): string | null;

  /** From directory entries. No link is followed, and no name belongs to two sessions. */
  list(): { sessions: SessionFiles[]; passedOver: PassedOver[] };
  /** Besides the prompt history, as of the last `list`. The ids are those of `other-history.ts`, and `owns` knows them too. */
  otherHistory?(): OtherFiles[];
  /** A cheap stamp that changes when the agent starts a session, which may point into another. */
  startStamp?(): string;
  isId(id: string): boolean;
  /** Whether a file of this name can be one of that session's. A restore writes nowhere else. */
  owns(id: string, name: string): boolean;
  /** The agent rewrites it as it works, and it is no conversation. */
  isBookkeeping?(name: string): boolean;
  /** A file of a session that Free Up Space takes by itself, before it goes on to the session. */
  isDiagnostic?(name: string): boolean;
  /** The agent deletes it while the session stays. */
  isShortLived?(name: string): boolean;
  /** Its files in the folders that all sessions share. */
  readonly sharing: Sharing;
  /** The names of the logs that can mention those. */
  logsOf(files: SessionFiles): string[];
  /** Reads only the ends of a long log. It may throw, which makes the session unreadable. `placeOf` says where a file lies while it is in the trash. */
  describe(files: SessionFiles, placeOf: (name: string) => string): Description;
  /** Called once for each scan, and it disturbs the agent as little as it can. */
  standings(sessions: readonly Scanned[], moment: Pick<Moment, 'now'>): Standings | Promise<Standings>;
  /**
   * Runs a short change under the agent's locks. It throws `refusal('live')` if the session is in use now, and on a
   * removal `refusal('pinned')` if the agent pins it. `session` is absent when one is being restored.
   */
  whileIdle(id: string, session: Scanned | undefined, change: () => void): void | Promise<void>;

  readerOf(source: SessionSource, job: Job): Reader;
  resumeCommand(session: Scanned): Invocation | null;
  readonly findProgram: Transcripts['findProgram'];
  readonly relocating: Pick<Relocating, 'caveat' | 'memoryFiles' | 'memoryPathOf'> & {
    relocate(sessions: readonly (Scanned & Relocation)[], moment: Moment): Promise<Report>;
  };

  /** For a file or folder that belongs to no session. It may lie at any depth. */
  categoryOf(name: string): CategoryKind;
  /** Single files that nothing needs any more. With `forRemoval`, it checks for real that none is in use. */
  leftovers(search: LeftoverSearch): { name: string; reason: RemoveReason; title?: string; holder?: string }[];
  /** Whether `leftovers` could give this name. A restore writes nowhere else. */
  isLeftoverPlace(name: string): boolean;
  readonly locator: Locator;
  /** `projects` are the folders that its sessions worked in. */
  piles(projects: string[]): PileRow[];
  running(search: LeftoverSearch): Running;
  /** What holds the text of these sessions, besides their listed files. `logs` are those of all sessions that have any. */
  traces(
    ids: readonly string[],
    logs: ReadonlyMap<string, string[]>,
    job: Job,
    movedOf: (id: string) => SharedEntry[],
  ): Promise<Trace[]>;
  /** Which of these sessions hold a copy of which others' text. */
  copies(sessions: readonly Scanned[], job: Job): Promise<Copy[]>;
}

export type SharedEntry = [name: string, path: string];

export interface Sharing {
  folders: readonly string[];
  /** For the files that a project's settings put into the project. */
  moved?: {
    /** Each has a name of its own in a copy, since the store can have another file of its usual name. */
    filesIn(project: string): SharedEntry[];
    /** The name that it would have had in those folders. Any other name stays as it is. */
    usualNameOf(name: string): string;
  };
  /** Global. Its first group is a key that a log mentions. */
  mention: RegExp;
  /** Whether a file of this name can be a shared one. A restore writes nowhere else. */
  isPlace(name: string): boolean;
  /** What selects an entry of those folders: a key in a session's log, or a session's id. */
  keysOf(name: string): string[];
}

/** The folders on this machine among those that sessions name, each once. */
export const localProjects = (named: readonly (string | null | undefined)[]): string[] =>
  [...new Set(named)].flatMap((project) => (project && isLocal(project) ? project : [])).sort();
