import type { Item, ItemKind, Plan, Session } from '../core/items';
import type { Job, Report } from '../core/job';
import type { Policy, PolicyInput } from '../core/policy';
import type { Archiving, Moment, PinMarkers, Repairs, ShieldedReport, Transcripts } from './abilities';

export interface StoreRef {
  kind: string;
  /** The store's folder. Its parent is a real path; the folder itself may be a link. */
  root: string;
  /** What the user calls it, such as the project's name. */
  name: string;
}

/** How to find a kind of store. It runs in the extension host, so it may cost only a few `stat` calls. */
export interface Locator {
  /** A glob, relative to a workspace folder, of the files whose changes matter. */
  watch: string;
  find(folder: string): Promise<StoreRef | null>;
}

export interface Scan {
  sessions: Session[];
  /** All of the store, its trash included. */
  bytes: number;
  /** Why `bytes` is only a lower bound, if it is. */
  unmeasured: string | null;
  /** Together they hold every one of `bytes`. */
  categories: Category[];
}

export interface Category {
  id: string;
  label: string;
  bytes: number;
  /** When its files are cleaned, or why they never are. */
  why: string;
  /** Its content is listed elsewhere, as sessions and trash are. */
  listed: boolean;
}

export interface LeftoverSearch extends Moment {
  /** With all pins applied. */
  sessions: readonly Session[];
  /** The ids of sessions that are out of the store but not gone. */
  keptElsewhere: readonly string[];
  /** The SHA-256 of a file inside an archived session, if there is one. */
  archivedHash: (id: string, name: string) => Promise<string | undefined>;
  /** Take real locks to learn what is in use, at the price of disturbing the owner. */
  forRemoval: boolean;
}

/** Where removed items go: into a batch of the trash, or nowhere. */
export type Disposal = { batch: string } | 'permanent';

export interface TrashEntry {
  batch: string;
  kind: ItemKind;
  id: string;
}

/** One agent's history in one place. The keeper calls the changing methods only while it holds the store's lock. */
export interface Store {
  readonly ref: StoreRef;
  /** The agent's name, for messages. */
  readonly owner: string;
  readonly trash: Trash;
  readonly pinMarkers?: PinMarkers;
  readonly repairs?: Repairs;
  readonly transcripts?: Transcripts;
  readonly archiving?: Archiving;
  /** Whether space returns to the disk only when the store is compacted, as with a database. */
  readonly needsCompacting?: boolean;

  /** Fills in the defaults, and throws on an invalid value. Accepts its own result again. */
  parsePolicy(input: PolicyInput): Policy;
  describePolicy(policy: Policy): string;
  readOnlyCause(): string | null;

  /** May reuse what it has read before, until `forget`. */
  scan(moment: Moment): Promise<Scan>;
  forget(): void;
  plan(sessions: readonly Session[], policy: Policy, now: number): Plan;
  /** Dead files outside the sessions. */
  leftovers?(search: LeftoverSearch): Promise<Item[]>;
  /** The bytes of all content, where that differs from the size on disk and is costly to measure. */
  totalWeight?(job: Job): Promise<number>;
  has(item: Pick<Item, 'id' | 'kind'>): boolean;
  titleOf(id: string, trashBatch?: string): string;
  pathOf(item: Pick<Item, 'id' | 'kind'>): string;

  /**
   * Checks each item again under the owner's locks, and skips one that is in use, pinned or changed. `secure` runs
   * for each session under those locks, just before it goes; if it throws, the session stays.
   */
  remove(items: readonly Item[], disposal: Disposal, job: Job, secure?: (item: Item) => Promise<void>): Promise<Report>;
  /** Completes permanent deletions that a kill interrupted. */
  recover(): void;
}

export interface Trash {
  /** What is really there, whatever our records say. */
  list(): TrashEntry[];
  pathOf(entry: TrashEntry): string;
  sizeOf(entry: TrashEntry, job: Job): Promise<number | null>;
  /** Never overwrites. Pins, with `pinReason`, work that the owner would delete again. */
  restore(entries: readonly TrashEntry[], pinReason: string, moment: Moment): Promise<ShieldedReport>;
  purge(entries: readonly TrashEntry[], job: Job): Promise<Report>;
}
