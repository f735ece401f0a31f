import type { Session } from '../core/items';
import type { Job, Report } from '../core/job';
import type { Policy } from '../core/policy';
import type { Cursor, Facts, Passage } from '../core/transcript/model';
import type { Chunks } from '../system/chunks';
import type { Line } from '../system/lines';

// What only some kinds of store can do. The editor offers what a store has.

export interface Moment {
  policy: Policy;
  now: number;
  job: Job;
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
}

export interface Repairs {
  /** Rebuilds derived files that are wrong. Those of `named` sessions are rebuilt even where that has a cost. */
  reindex(ids: readonly string[], named: boolean, pinReason: string, moment: Moment): Promise<ShieldedReport>;
  /** Closes abandoned sessions. */
  complete(sessions: readonly Session[], pinReason: string, moment: Moment): Promise<ShieldedReport>;
}

/** A session's raw record, in the store or in an archive. */
export interface TranscriptSource extends Omit<Facts, 'model'> {
  logBytes: number;
  firstTurn: number;
  log(from: number): Chunks;
  /** What the owner keeps about the session outside the store. */
  companion(): Promise<Buffer | undefined>;
}

export interface Transcripts {
  sourceOf(id: string, job: Job): TranscriptSource;
  factsOf(source: TranscriptSource): Promise<Facts>;
  /** In bounded memory, from the beginning or from a passage's cursor. */
  read(source: TranscriptSource, from?: Cursor): AsyncIterable<Passage>;
  /** A shell command that reopens the session, where the owner still can. */
  resumeCommand(id: string): string | null;
}

/** For stores whose sessions are folders, each with a log that grows at its end and may be cut at its front. */
export interface Archiving {
  readonly logName: string;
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
