import { dirname } from 'node:path';
import type { Item, ItemKind, Placed, Plan, Session, SessionKind } from '../core/items';
import { emptyReport, type Job, type Report } from '../core/job';
import type { Policy, PolicyInput } from '../core/policy';
import type { Abilities, Departure, Moment, ShieldedReport } from './abilities';
import type { PassedOver } from './passed-over';

export interface StoreRef {
  kind: string;
  /** The store's folder. Its parent is a real path; the folder itself may be a link. */
  root: string;
  /** What the user calls it, such as the project's name. */
  name: string;
  /** Found by a file name that other programs use too. If its content is foreign, it is no store. */
  unsure?: boolean;
  /** Only for a store that is gone, since no path finds its records. */
  recordsId?: string;
  /** Where that store was, if another has taken its place. Nothing exists at `root` then. */
  formerRoot?: string;
}

/** How to find a kind of store. It runs in the extension host, so it may cost only a few `stat` calls. */
export interface Locator {
  kind: string;
  /** The environment variables that tell where the agent keeps its files. */
  variables?: string[];
  /** A glob, relative to a workspace folder, of the files whose changes matter. Absent if no workspace holds one. */
  watch?: string;
  /** Outside a workspace only a store's top is watched, and these folders directly in it: in depth, for a shared home. */
  historyFolders?: string[];
  /** The name of the file or folder that gives a store away in a search through folders. Absent if it must be named. */
  telltale?: string;
  /** The telltale stands above several stores, as an agent's settings do above its agents. */
  isTelltaleOfMany?: boolean;
  /** Its stores span projects. `find` gives one only if it is `named`, and the general limits never apply to it. */
  isSharedHome?: boolean;
  /** Whether the store is the agent's own and no project's, so that a new one at its path is the same store. A shared home is. */
  isAgentHome?(root: string): boolean;
  /** The folder inside such a store that holds whole projects, which can have stores of their own. */
  projectsFolder?: string;
  /** Nearest first. `folder` is a real path. If the user `named` it, weaker signs of a store are enough. */
  find(folder: string, named: boolean): Promise<StoreRef[]>;
  /** Folders outside any workspace where the owner tends to keep one. */
  usualFolders?(): Promise<string[]>;
  /** What the agent does with old conversations unless it is told otherwise. Absent if its history cannot be kept. */
  habit?(): string;
  /** For a home that is there before the agent's first conversation. */
  hasHistory?(root: string): Promise<boolean>;
}

/** What a plan is made from. */
export interface Contents {
  sessions: Session[];
  /** What is past its limit and is not a session, such as old rows. Pins are not yet considered. */
  parts?: Item[];
}

export interface Scan extends Contents {
  /** All of the store, its trash included. */
  bytes: number;
  /** Why `bytes` is only a lower bound, if it is. */
  unmeasured: string | null;
  /** These add up to `bytes`. */
  categories: Category[];
  /** For databases: about what removing these items and then compacting frees, beside a compaction's `slackBytes`. */
  reclaimOf?: (items: readonly Item[]) => number;
  notes?: Note[];
  /** Places that may hold history, but from which no session could be listed. Nothing in them gets a copy. */
  passedOver?: PassedOver[];
  /** Something that we cannot read could protect any session, so nothing may be removed. */
  blocker?: Error;
}

export type { PassedOver };

/** Something about the whole store that the user should see. */
export interface Note {
  text: string;
  detail: string;
  remedy?: 'reindex' | 'compact' | 'prune' | 'configureRetention';
}

export interface Category {
  id: string;
  label: string;
  bytes: number;
  /** When its files are cleaned, or why they never are. */
  why: string;
  /** Its content is listed elsewhere, as sessions and trash are. */
  listed: boolean;
  /** The files and folders that hold its bytes, by absolute path. They add up to `bytes`. */
  places: { path: string; bytes: number }[];
  /** Each place is a thing of its own to the user, as a worktree is, and is shown by name. */
  itemised?: boolean;
  /** The agent's own command that clears what it no longer needs of them. It runs in the project's folder. */
  command?: string;
}

/** What a file or folder that belongs to no session is. */
export type CategoryKind = Pick<Category, 'id' | 'label' | 'why' | 'itemised' | 'command'>;

/** Where to look for a category's files: the folder of its items, or else its largest place. */
export function folderOfCategory({ places, itemised }: Category): string {
  const largest = places.toSorted((a, b) => b.bytes - a.bytes)[0]?.path ?? '';
  return itemised ? dirname(largest) : largest;
}

/** A place where the agent leaves files that can grow to gigabytes, in its store or outside it. */
export interface Pile extends Pick<Category, 'id' | 'label' | 'why' | 'itemised'> {
  /** What is lost with its items, if anything. */
  loses?: string;
  /** It may not be this store's at all, so what stays of it is counted after every store, and not as history. */
  isUncertain?: boolean;
  /** One has an `item` if it may go now, and `openIn` if that process has it open. */
  entries: { path: string; volume: string; item?: Item; openIn?: string }[];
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
  /** Also offer the whole set of checkpoints, if it may go. */
  withCheckpoints: boolean;
}

export interface TraceSearch extends Pick<Moment, 'job' | 'learn'> {
  /** The ids of all other sessions, in the store or out of it. */
  staying: readonly string[];
  /** The folder that holds the store, and those that once did. */
  projects: readonly string[];
}

/** A file or a folder of the agent's, by its absolute path. */
export interface Trace {
  path: string;
  /** Set if it is that session's alone, and no link leads to it. Forget deletes those, and names the rest. */
  holder?: string;
}

/** Where removed items go: into a batch of the trash, or nowhere. */
export type Disposal = { batch: string } | 'permanent';

export interface TrashEntry {
  batch: string;
  kind: ItemKind;
  id: string;
  /** The item in the same batch that this one was split from. They share their dates. */
  partOf?: string;
}

/** One agent's history in one place. The keeper calls the changing methods only while it holds the store's lock. */
export interface Store extends Abilities {
  readonly ref: StoreRef;
  /** The agent's name, for messages. */
  readonly owner: string;
  readonly sessionKind?: SessionKind;
  readonly trash: Trash;

  /** Fills in the defaults, and throws on an invalid value. Accepts its own result again. */
  parsePolicy(input: PolicyInput): Policy;
  describePolicy(policy: Policy): string;
  readOnlyCause(): string | null;

  scan(moment: Moment): Promise<Scan>;
  /** Drops what it has measured, so that the next scan measures anew. */
  dropMeasurements(): void;
  /** Pure. The sessions have all pins applied. */
  plan(contents: Contents, moment: Omit<Moment, 'job'>): Plan;
  /** Unused files outside the sessions. */
  leftovers?(search: LeftoverSearch): Promise<Item[]>;
  piles?(search: LeftoverSearch): Promise<Pile[]>;
  /** Only in a store that is made of files: all the files and folders that go with an item. */
  filesOf?(item: Pick<Item, 'id' | 'kind'>): string[];
  has(item: Pick<Item, 'id' | 'kind'>): boolean;
  /** For stores where one listing is much quicker than `has` for every session. */
  sessionIds?(): Set<string>;
  /** Whether unrelated stores can have a session of this id, so that sharing it does not show a move or a copy. */
  isCommonId?(id: string): boolean;
  titleOf(id: string, trashBatch?: string): string;
  /** Whether it branched off another session, whose title it often has. */
  isFork?(id: string): boolean;
  /** Where it spans projects: the folder that this session's log names. */
  placeOf?(id: string): Placed | undefined;
  pathOf(item: Pick<Item, 'id' | 'kind'>): string;
  /** What else holds the text of these sessions, besides the files that `remove` takes. They may be gone already. */
  tracesOf?(ids: readonly string[], search: TraceSearch): Promise<Trace[]>;
  /** The other sessions that hold a copy of their text, as forks do. */
  forksOf?(ids: readonly string[], search: TraceSearch): Promise<string[]>;

  /**
   * Checks each item again under the owner's locks, and skips one that is in use, pinned or changed. `secure` runs
   * for each session under those locks, just before it goes; if it throws, the session stays. A store with a `handover` has none.
   */
  remove?(
    items: readonly Item[],
    disposal: Disposal,
    moment: Moment,
    secure?: (item: Item) => Promise<void>,
  ): Promise<Report>;
  recordDeparture?(departure: Departure): void;
  /** Whether a kill has left a session's files half moved, so that even a list needs `recover` first. */
  isInterrupted?(): boolean;
  /** Finishes, or takes back, what a kill interrupted. */
  recover?(): void;
}

/** The arguments of `Store.remove`. */
export type Removal = Parameters<NonNullable<Store['remove']>>;

export interface Returned extends ShieldedReport {
  /** How many rows of the restored sets had to stay in the trash. */
  rowsLeft?: number;
}

export interface Trash {
  /** What is really there, whatever our records say. */
  list(): TrashEntry[];
  /** The batches that the last `list` had to leave out, with the cause. */
  readonly unreadable: ReadonlyMap<string, unknown>;
  pathOf(entry: TrashEntry): string;
  sizeOf(entry: TrashEntry, job: Job): Promise<number | null>;
  /** The sessions that this one cannot be resumed without, and the one that started it as a subagent. */
  kinOf?(entry: TrashEntry): { needs: string[]; parentId?: string } | undefined;
  /** Never overwrites. Pins, with `pinReason`, work that the owner would delete again. */
  restore(entries: readonly TrashEntry[], pinReason: string, moment: Moment): Promise<Returned>;
  /** Returns `freedBytes` if that differs from the sum of the items. */
  purge(entries: readonly TrashEntry[], job: Job): Promise<Report & { freedBytes?: number }>;
  /** Takes the trash's own folder out of the store, if it is empty. */
  dismantle(): void;
}

/** For a store from which we remove nothing. */
export const NO_TRASH: Trash = {
  list: () => [],
  unreadable: new Map(),
  pathOf: () => '',
  sizeOf: () => Promise.resolve(null),
  restore: () => Promise.resolve({ ...emptyReport(), pinned: [] }),
  purge: () => Promise.resolve(emptyReport()),
  dismantle: () => undefined,
};
