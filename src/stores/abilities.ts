import type { Distrust } from '../core/backfill/outcomes';
import type { Item, Session } from '../core/items';
import type { Job, Report } from '../core/job';
import type { Policy, PolicyInput } from '../core/policy';
import type { Invocation } from '../core/shell';
import type { Cursor, Facts, Passage } from '../core/transcript/model';
import type { Chunks } from '../system/chunks';
import type { Line } from '../system/lines';

// What only some kinds of store can do. The editor offers what a store has.

export interface Moment {
  policy: Policy;
  now: number;
  job: Job;
  choices?: Choices;
  /** For display only: the paths that a watcher saw change since the last scan. A store may then skip the rest. */
  changed?: readonly string[];
  /** False in an untrusted workspace. */
  mayRunPrograms?: boolean;
}

/** What holds for one operation and is no part of a policy, so needs no approval. */
export interface Choices {
  /** The ids of the store's `parts` to prune, in place of the usual ones. */
  only?: string[];
  /** An exact cutoff, in place of all limits. */
  before?: number;
  /** As the user wrote it. */
  snippetBytes?: unknown;
}

/** A report on changes that could expose sessions to the owner's retention, with those pinned to prevent it. */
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
  /** Rebuilds derived files that are wrong. Those of `named` sessions are rebuilt even where that has a cost. */
  reindex(ids: readonly string[], named: boolean, pinReason: string, moment: Moment): Promise<Repaired>;
  /** Closes abandoned sessions. */
  complete?(sessions: readonly Session[], pinReason: string, moment: Moment): Promise<ShieldedReport>;
}

/** One session, open for reading. A position is a byte of a log, or the number of a record. */
export interface Reader {
  /** The position after the last. */
  end: number;
  /** How much there is to read. */
  bytes: number;
  facts(): Promise<Facts>;
  /** In bounded memory, from the beginning or from a passage's cursor. */
  read(from?: Cursor): AsyncIterable<Passage>;
  /** What is stored at a position, as text. */
  raw(at: number): Promise<string>;
}

export interface Transcripts {
  open(id: string, job: Job): Reader;
  /** Why a session's prompts, in the store or archived, are not the owner's words. */
  distrustOf(id: string): Distrust | null;
  /** A shell command that reopens the session, where the owner still can. */
  resumeCommand?(id: string): string | null;
}

/** A session's log, in the store or in an archive. */
export interface LogSource extends Omit<Facts, 'model'> {
  logBytes: number;
  firstTurn: number;
  log(from: number): Chunks;
  /** What the owner keeps about the session outside the store. */
  companion(): Promise<Buffer | undefined>;
}

/** For stores whose sessions are folders, each with a log that grows at its end and may be cut at its front. */
export interface Archiving {
  readonly logName: string;
  sourceOf(id: string, job: Job): LogSource;
  readerOf(source: LogSource): Reader;
  accepts(id: string): boolean;
  folderOf(id: string): string;
  findCompanion(id: string): string | undefined;
  companionPlace(id: string): string;
  /** Whether the later file holds all the prompts of the earlier. `unusable` if it holds none, as when it is torn. */
  compareCompanions(earlier: Buffer, later: Buffer): 'continues' | 'differs' | 'unusable';
  /** The ids of which this one may be a subagent, whether or not they exist. */
  parentsOf(id: string): string[];
  /** Files in the store, outside the session's folder, that may hold parts of its conversation. */
  tracesOf(id: string): string[];
  /** A copy that holds this file is not replaced by one without it. */
  isIrreplaceable(name: string): boolean;
  /** Whether the owner may put such a line before what it keeps of a log that it cuts. */
  isCarriedOver(line: Line): boolean;
  /** Has each session unpacked beside the store, then moves it in as a restore from the trash does. */
  receive(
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

export interface Compacting {
  preview(): CompactionPreview;
  /** Refuses without room, or while the owner is writing. Gives the real sizes. */
  run(job: Job): Promise<{ before: number; after: number }>;
}

export type HandedAction = 'prune' | 'pin' | 'unpin' | 'repair' | 'compact';

/** For a store that only its owner may change. We word the commands, and the user runs them. */
export type Handover = (
  action: HandedAction,
  subject: { ids: readonly string[]; policy: Policy },
) => {
  /** A dry run, where there is one, comes first. */
  commands: Invocation[];
  caveats: string[];
};

/** Limits that the owner's own settings hold. Ours then do not apply. */
export interface OwnSettings {
  readonly file: string;
  /** With `problem`, the limits are what the owner would fall back to, and serve display only. */
  read(): {
    limits: PolicyInput;
    problem: string | null;
    /** Where the owner has a schedule, which ours then shares. */
    sweeps?: { isOff: boolean; intervalHours: number; lastAt: string | undefined };
  };
  /** Where we can edit them. */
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

/** What really left the store or its trash, for an owner that keeps its own account of that. */
export interface Departure {
  items: readonly (Pick<Item, 'id' | 'kind' | 'holder'> & { reasons: readonly string[] })[];
  freedBytes: number;
  /** Whether the policy was applied, and whether that went without a failure or Cancel. */
  sweep: 'whole' | 'partial' | null;
}

export interface AutoPrune {
  on: boolean;
  origin: 'default' | 'user' | 'administrator';
  /** False also where the answer cannot be read: then we never ask. */
  undecided: boolean;
  /** Why the answer cannot be read. `on` is then false, and says nothing. */
  problem?: string;
  snoozedUntil: number | null;
}

/** Where the owner prunes by itself and holds the answer. Our sweeps then take nothing. */
export interface OwnAutoPrune {
  read(now: number): AutoPrune;
  /** Both refuse where an administrator has decided. */
  save(on: boolean): void;
  snooze(until: number): void;
  /** What turning it on would do. */
  describe(policy: Policy): string;
}
