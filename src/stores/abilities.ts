import type { Estimate } from '../core/advice';
import type { Distrust } from '../core/backfill/outcomes';
import type { InstructionSpace } from '../core/backfill/rules';
import type { Item, Placed, Session } from '../core/items';
import type { Job, Report } from '../core/job';
import type { Policy, PolicyInput } from '../core/policy';
import type { Invocation } from '../core/shell';
import { MIB } from '../core/sizes';
import type { Message } from '../core/transcript/brief';
import type { Cursor, Facts, Passage } from '../core/transcript/model';
import type { Chunks } from '../system/chunks';
import type { Line } from '../system/lines';
import type { Learn, Recall } from './learning';
import type { PassedOver } from './passed-over';

/** What only some kinds of store can do. The editor offers what a store has. */
export interface Abilities {
  readonly pinMarkers?: PinMarkers;
  readonly repairs?: Repairs;
  readonly transcripts?: Transcripts;
  readonly archiving?: Archiving;
  readonly resumeFiles?: ResumeFiles;
  readonly relocating?: Relocating;
  readonly parts?: readonly Part[];
  readonly trim?: Trimming;
  readonly compacting?: Compacting;
  readonly handover?: Handover;
  /** As of the last scan, the agent's build has no pins to hand over. Our own then keep copies. */
  readonly lacksPins?: boolean;
  /** A file of ours, by its path inside the store, that the agent loads as project instructions. */
  readonly rulesFile?: readonly string[];
  /** The same, by its path inside a project, for a store that lies in none. Without either, that is `AGENTS.md`. */
  readonly projectRulesFile?: readonly string[];
  /** The room that the rules file shares with the agent's other instructions. */
  instructionSpace?(): InstructionSpace;
  readonly ownSettings?: OwnSettings;
  readonly ownAutoPrune?: OwnAutoPrune;
  /** The agent's cleanup follows rules that we cannot preview, so our plan is empty and Prune hands it over. */
  readonly prunesByOwnRules?: boolean;
  readonly sharedEstimate?: SharedEstimate;
  /** All of an agent's projects share it. Each session names its own, and limits apply to each project. */
  readonly spansProjects?: boolean;
  /** How the user can make the agent keep sessions for longer, in a sentence, and the line for its settings file. */
  readonly retentionHint?: { text: string; line: string; file: string };
  /** The agent's own commands that erase what it keeps of sessions that we have removed. */
  readonly erasing?: (ids: readonly string[]) => OwnerCommands;
  /** Whether space returns to the disk only when the store is compacted, as with a database. */
  readonly needsCompacting?: boolean;
  /** Whether the agent shows that it uses a session by locking a file, which raises no file event. */
  readonly locksSessions?: boolean;
}

export interface Moment {
  policy: Policy;
  now: number;
  job: Job;
  learn: Learn;
  choices?: Choices;
  /** For display only: the paths that a watcher saw change since the last scan. A store may then skip the rest. */
  changed?: readonly string[];
  /** False in an untrusted workspace, and in a store that was only found. */
  mayRunPrograms?: boolean;
}

/** Options for one operation. They are not part of the policy, so they need no approval. */
export interface Choices {
  /** The ids of the store's `parts` to prune, in place of the usual ones. */
  only?: string[];
  /** An exact cutoff, in place of all limits. */
  before?: number;
  /** As the user wrote it. */
  snippetBytes?: unknown;
}

/** Also names the sessions that were pinned so that the change does not make the agent delete any. */
export interface ShieldedReport extends Report {
  pinned: string[];
}

/** Pins that the owner's own retention can see. */
export interface PinMarkers {
  /** Never replaces a pin of the owner's. `by: 'parent'` marks a subagent for its parent's sake. */
  place(id: string, pin: { by: 'user' | 'parent'; reason: string | null }): void;
  /** Refuses with `owner-pin` if the marker is the owner's, unless told to remove that too. */
  lift(id: string, evenOwners: boolean): void;
  /** The sessions that the owner would delete at its next start, were these markers gone. */
  atRiskWithout(ids: ReadonlySet<string>, moment: Omit<Moment, 'policy'>): Promise<Set<string>>;
}

/** `done` names the sessions whose files were damaged or missing. */
export interface Repaired extends ShieldedReport {
  /** Sessions whose files were sound, and were only brought up to date. */
  updated?: string[];
  /** Where the owner has a search index of its own, the rows written to it. */
  ownerIndexRows?: number;
}

export interface Repairs {
  /** Rebuilds derived files that are wrong. If the user `named` the sessions, even where that breaks an audit pack. */
  reindex(ids: readonly string[], named: boolean, pinReason: string, moment: Moment): Promise<Repaired>;
  /** Closes abandoned sessions. */
  complete?(sessions: readonly Session[], pinReason: string, moment: Moment): Promise<ShieldedReport>;
}

/** Is given a log's lines in order. For one that rewinds, it returns the position where the turns taken back begin. */
export type RewindFinder = (line: Line) => number | undefined;

export interface Rewinds {
  /** The position need not be that of a line's beginning. */
  linesFrom(position: number): AsyncIterable<Iterable<Line>>;
  newFinder(): RewindFinder;
}

/** One session, open for reading. A position is a byte of a log, or the number of a record. */
export interface Reader {
  /** The position after the last byte or record. */
  end: number;
  /** How much there is to read. */
  bytes: number;
  facts(): Promise<Facts>;
  /** In bounded memory, from the beginning or from a passage's cursor. */
  read(from?: Cursor): AsyncIterable<Passage>;
  /** What is stored at a position, as text. */
  raw(at: number): Promise<string>;
  /** For a log that keeps the turns that were taken back. `withRewinds` marks them. */
  rewinds?: Rewinds;
}

/** What is left of a session whose log is gone. `Transcripts` opens it by its `id`. */
export interface Remains {
  id: string;
  sessionId: string;
  title: string;
  project: string | null;
  updatedAt: number | null;
  stamp: string;
}

export interface Transcripts {
  readonly remains?: { list(): Remains[]; find(id: string): Remains | undefined };
  /** Changes with what is read for a session from outside its own files and its resume file. */
  stampBeside?(id: string): string;
  /** The `ctime` of its log, which also shows an edit that keeps the log's size and time. */
  changedAt?(id: string): number | undefined;
  open(id: string, job: Job): Reader;
  /** Why a session's prompts are not the user's own words. Works for archived sessions too, unless `Archiving` has its own. */
  distrustOf(id: string): Distrust | null;
  /** What reopens a session in the store, when run in its project. `null` if the agent never could. */
  resumeCommand?(id: string): Invocation | null;
  /** For an agent whose program is often installed outside the PATH. */
  readonly findProgram?: () => string | undefined;
}

/** A larger one is neither read nor copied. */
export const MAX_RESUME_BYTES = 128 * MIB;

/** For an agent that resumes from a file outside the store, which it deletes whether or not the session is pinned. */
export interface ResumeFiles {
  /** Where the agent looks for it. `findResumeFile` also finds one that an earlier build left elsewhere. */
  pathOf(id: string): string;
  /** Whether one more file of this size fits, without making the agent delete another conversation's. */
  hasRoomFor(bytes: number): boolean;
  /** When the agent last wrote this file: `Infinity` if it does not say, and `null` if the file is of no use to the agent. */
  savedAt(file: Buffer): number | null;
  /** The file, or a new one, with these messages at its end. */
  withMessages(file: Buffer | undefined, facts: Facts, messages: readonly Message[]): Buffer;
}

/** Without `to` the session stays in its folder, and the agent only learns that it is back. */
export interface Relocation {
  id: string;
  to?: string;
}

/** For an agent that files its sessions by their project's path. */
export interface Relocating {
  /** What does not carry over to the new folder. */
  readonly caveat: string;
  /** Of these sessions, or of all that the agent has filed. */
  places(moment: Moment, ids?: readonly string[]): Promise<Placed[]>;
  /** Skips what is in use, and rewrites no byte of a log. `done` are those that moved. */
  relocate(relocations: readonly Relocation[], moment: Moment): Promise<Report>;
  /** The agent's memory of the project at `from`: each file's path, and the one that it needs for `to`. */
  memoryFiles?(from: string, to: string): [string, string][];
  /** Where this project's memory has the file that has this name in the copy of a memory. */
  memoryPathOf?(project: string, name: string): string;
}

/** A session's log, in the store or in an archive. */
export interface LogSource extends Omit<Facts, 'model'> {
  logBytes: number;
  firstTurn: number;
  log(from: number): Chunks;
  /** What the owner keeps about the session outside the store. */
  resumeFile(): Promise<Buffer | undefined>;
  /** The prompt in the owner's checkpoint of this number. A copy has those that it needs among its `others`. */
  promptOf?: (checkpoint: number) => string | undefined;
  /** The session's files besides the log, by their names as members. */
  others?: {
    id: string;
    job: Job;
    isEmpty: boolean;
    bytes: number;
    names(): Promise<string[]>;
    read(name: string): Chunks;
  };
}

/** One file or folder of a session. `name` is its path inside the session's folder in an archive, and empty for that folder. */
export type Member = { name: string; type: 'file' | 'directory' | 'other' } & (
  | { path: string }
  | { content: Buffer }
  /** Too large for memory, so it is made as it is read. */
  | { stream: (job: Job) => Chunks }
);

export type Trashed = Pick<Session, 'turns' | 'updatedAt' | 'project' | 'placedAt' | 'parentId' | 'needs'> &
  Pick<LogSource, 'firstTurn' | 'startedAt'> & { isFork?: boolean };

/** History that is no session. It is only ever copied and restored, and `Archiving` takes its ids like a session's. */
export interface OtherHistory {
  /** What the store has now, each in the form that a copy needs. */
  list(): Session[];
  /** By the id alone, so it also answers for a copy. Nothing for a session's id. */
  about(id: string): { kind: OtherKind; sessionId?: string } | undefined;
}

/** `remains` are the files of a session whose log is gone. */
export type OtherKind = 'memory' | 'prompts' | 'remains';

/** For stores whose sessions can be copied, each as a list of files of which one is its log. */
export interface Archiving {
  readonly logName: string;
  sourceOf(id: string, job: Job): LogSource;
  readerOf(source: LogSource): Reader;
  /** Where only a copy's content tells why its prompts are not the user's own words. */
  distrustOf?(source: LogSource): Promise<Distrust | null>;
  /** Differs once a session, a resume file or a place that is passed over has changed. It costs much less than a scan. */
  changeStamp(moment: Omit<Moment, 'policy'>): Promise<string>;
  accepts(id: string): boolean;
  /** Each folder comes before what is in it. Links are listed, never followed. */
  membersOf(id: string): Iterable<Member>;
  /** For a store whose trash has each session as a folder of its members, so that it can be copied from there. */
  describeTrashed?(id: string, folder: string, job: Job): Promise<Trashed>;
  /** The agent rewrites it as it works, and it is no conversation. So it does not keep an earlier copy from being dropped. */
  isBookkeeping(name: string): boolean;
  /** The agent deletes it early, so a new copy takes it over from the last one. */
  isShortLived?(name: string): boolean;
  /** For a file that is rewritten whole: a test for whether the later one holds all of the earlier. */
  comparerFor?(name: string): ((earlier: Chunks, later: Chunks) => Promise<boolean>) | undefined;
  /**
   * Reads what the `wanted` sessions' logs have gained, to learn which files outside their own they name. A scan never
   * does that. Returns whether the next scan gives other content stamps. `ids` are all sessions.
   */
  followLogs?(ids: readonly string[], wanted: ReadonlySet<string>, moment: Pick<Moment, 'learn'>): Promise<boolean>;
  /** Of a copy's members, where those that a removal leaves may lie now. `project` is the session's. */
  sharedPathsOf?(names: readonly string[], project: string | null): string[];
  readonly otherHistory?: OtherHistory;
  findResumeFile?(id: string): string | undefined;
  /** The conversations of these projects that have a resume file, but are not among `inStore`. */
  resumeOnly?(
    projects: readonly string[],
    inStore: readonly Session[],
    moment: Omit<Moment, 'policy'>,
  ): Promise<{ sessions: Session[]; passedOver: PassedOver[] }>;
  /** Whether the later file has all the prompts of the earlier. `unusable` if it has none, as when truncated, and `moved` if only its project differs. */
  compareResumeFiles?(earlier: Buffer, later: Buffer): 'continues' | 'differs' | 'unusable' | 'moved';
  /** The ids that this session's parent could have, whether or not they exist. */
  parentsOf?(id: string): string[];
  /** Whether a file at this path inside the store is named after the session. Other sessions can share the name. */
  isTraceOf?(file: string, id: string): boolean;
  /** Unpacks each session beside the store, then moves it in as a restore from the trash does. Without it, copies are for reading. */
  receive?(
    ids: readonly string[],
    unpack: (id: string, folder: string) => Promise<void>,
    pinReason: string,
    moment: Moment,
  ): Promise<ShieldedReport>;
}

/** Something that a prune can be confined to. */
export interface Part {
  id: string;
  label: string;
  detail: string;
  /** Whether a plain prune includes it. */
  usual: boolean;
}

/** Selects all but the last messages of a session. `null` if it has no more than those. */
export type Trimming = (id: string, keepLast: number) => Item | null;

export interface CompactionPreview {
  /** With the write-ahead log. */
  bytes: number;
  /** At least this much is unused. */
  slackBytes: number;
  roomNeeded: number;
}

/** Real sizes, with the write-ahead log. */
export interface Compacted {
  before: number;
  after: number;
  /** The part of `after` that returns once a reader, which began meanwhile, has closed the database. */
  pendingBytes: number;
}

export interface Compacting {
  preview(): CompactionPreview;
  /** The size of the database with its log, and of the trash's files. It opens none of them. */
  sizes(): { database: number; trash: number };
  /** Refuses without room, on a damaged file, or while another program writes or reads. */
  run(job: Job): Promise<Compacted>;
}

export type HandedAction = 'prune' | 'pin' | 'unpin' | 'compact' | 'backfill';

export interface OwnerCommands {
  /** A dry run, where there is one, comes first. */
  commands: Invocation[];
  caveats: string[];
}

/** For a store that only its owner may change. We word the commands that the owner has, and the user runs them. */
export type Handover = Partial<
  Record<HandedAction, (subject: { ids: readonly string[]; policy: Policy }) => OwnerCommands>
>;

/** Limits from the agent's own settings, which replace ours. */
export interface OwnSettings {
  readonly file: string;
  /** With `problem`, the limits are what the owner would fall back to, and serve display only. */
  read(): {
    limits: PolicyInput;
    problem: string | null;
    /** The agent's own pruning schedule, if it has one. Our auto-prune follows it. */
    sweeps?: { isOff: boolean; intervalHours: number; lastAt: string | undefined };
  };
  /** Absent if we cannot edit these settings. */
  fields?(): SettingsField[];
  /** Checks each value, and keeps the file's other keys. */
  save?(changes: Record<string, unknown>): void;
}

export interface SettingsField {
  key: string;
  label: string;
  value: number | boolean;
  minimum?: number;
}

/** What was removed from the store or its trash, for an agent that keeps its own totals. */
export interface Departure {
  items: readonly (Pick<Item, 'id' | 'kind' | 'holder'> & { reasons: readonly string[] })[];
  freedBytes: number;
  /** `null` unless the policy was applied; `partial` after a failure or Cancel. */
  sweep: 'whole' | 'partial' | null;
}

export interface AutoPrune {
  on: boolean;
  origin: 'default' | 'user' | 'administrator';
  /** False also if the setting cannot be read, so that we do not ask then. */
  undecided: boolean;
  /** Why the setting cannot be read. Ignore `on` then. */
  problem?: string;
  snoozedUntil: number | null;
  /** When the agent last pruned by itself, if it has done so although nobody has set its auto-prune. */
  ranAt?: number;
}

/** For an agent with its own auto-prune setting. Our auto-prune then removes nothing. */
export interface OwnAutoPrune {
  /** It does not open the store, so what only the store can tell is as of the last scan. */
  read(now: number, recall?: Recall): AutoPrune;
  /** `save` and `snooze` refuse if an administrator has decided. */
  save(on: boolean): void;
  snooze(until: number): void;
  /** What turning it on would do. */
  describe(recall?: Recall): string;
}

/** For an agent that saves its own estimate of what a prune would free. */
export interface SharedEstimate {
  /** The one for this policy, scaled to the present size. It does not open the store. */
  read(policy: Policy): { estimate: Estimate; storeBytes: number; at: number } | undefined;
  /** Call it after a scan. It keeps the file's other keys. */
  save(estimate: Estimate, policy: Policy, now: number): void;
}
