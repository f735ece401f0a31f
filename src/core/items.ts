export type SessionState = 'live' | 'active' | 'abandoned' | 'completed' | 'empty' | 'unreadable';

/** What a store lists: conversations, or the snapshot histories of workspaces. Both are a `Session` here. */
export type SessionKind = 'session' | 'history';
/** How a history relates to its workspace. */
export type Condition = 'attached' | 'blocked' | 'orphaned' | 'unknown';

export interface Pin {
  /** `owner` is the agent's own pin; `parent` is inherited from a pinned parent session. */
  by: 'user' | 'owner' | 'parent';
  reason: string | null;
  /** Only the agent removes from this store, and it knows nothing of this pin. So the pin keeps a copy, and no more. */
  onlyCopies?: true;
}

/** Throughout, `null` means unknown, never zero. Times are epoch milliseconds. */
export interface Session {
  id: string;
  kind?: SessionKind;
  parentId: string | null;
  /** Set by a store whose agent erases `parentId` when the parent goes. The keeper then remembers it. */
  startedAt?: number;
  /** In a store that all of an agent's projects share: the folder that it worked in. */
  project?: string | null;
  /** The folder that its log still names, if the project has moved on to `project`. The keeper fills this in. */
  loggedProject?: string | null;
  placedAt?: Placed['placedAt'];
  /** The sessions whose files it points into. They stay for as long as it does. */
  needs?: string[];
  /** When the agent will delete it, where that follows from its age alone. */
  deletesAt?: number | null;
  state: SessionState;
  condition?: Condition;
  bytes: number | null;
  turns: number | null;
  updatedAt: number | null;
  /** False only where we have seen that there is nothing in it. */
  holdsWork: boolean;
  pin: Pin | null;
  /** Why the owner will delete it at its next start, if it will. */
  risk: string | null;
  /** Why this store exempts it from all limits. The user can still delete it. */
  exemption?: KeepReason;
  /** What is wrong with its files, if anything. */
  problem: string | null;
  /** Differs whenever the session has changed on disk. */
  fingerprint: string;
  /** Differs when its content has, but not after a pin or a restore. */
  contentStamp: string;
  /** Set where the title costs a read. It differs once the title may have changed. */
  titleStamp?: string;
  /** Whether the archive has a copy, and whether that holds all of it. The keeper fills this in. */
  copy?: 'current' | 'behind';
  /** What is wrong with one of its copies, if one is damaged. The keeper fills this in. */
  copyProblem?: string;
  /** It has no folder in the store, only the agent's resume file. Only Forget removes that. */
  isResumeOnly?: boolean;
  rows?: RowCounts;
}

/** The folder that an agent has filed a session under. */
export interface Placed extends Pick<Session, 'id' | 'project' | 'updatedAt'> {
  /** When it was moved to that folder, if it was. */
  placedAt?: number | null;
}

/** How many database rows an item consists of, by table. */
export type RowCounts = Record<string, number>;

/** Why something can go from one of an agent's piles. Only Free Up Space takes these, and always for good. */
const PILE_REASONS = ['diagnostics', 'download', 'output', 'rewind'] as const;
export type PileReason = (typeof PILE_REASONS)[number];
export const isFromPile = ({ reasons }: Item): boolean => PILE_REASONS.some((reason) => reasons.includes(reason));

export type RemoveReason =
  | PileReason
  | 'empty'
  | 'count'
  | 'age'
  | 'before'
  | 'trimmed'
  | 'abandoned'
  | 'size'
  | 'chosen'
  | 'expired'
  | 'orphan'
  | 'cache'
  | 'copied'
  | 'spool'
  | 'temporary'
  | 'remade'
  | 'checkpoints'
  | 'orphaned'
  | 'stale-lock'
  | 'set-aside';
export type KeepReason =
  | 'live'
  | 'pinned'
  | 'unreadable'
  | 'resume-only'
  | 'active'
  | 'future'
  | 'within-limits'
  | 'spared'
  | 'tracked'
  | 'out-of-reach'
  | 'open'
  | 'undated'
  | 'no-end'
  | 'continued'
  | 'not-chosen'
  | 'attached'
  | 'grace'
  | 'doubt'
  | 'retention-off'
  | 'needed'
  | 'only-copy'
  | 'no-limit'
  | 'owners-rules';
export type Reason = RemoveReason | KeepReason;

export const ITEM_KINDS = ['session', 'history', 'leftover', 'lock', 'rows'] as const;
export type ItemKind = (typeof ITEM_KINDS)[number];

/** One thing that a plan keeps or removes. */
export interface Item {
  /** A session's id, a leftover's path inside the store, or for rows `<table>#<first>-<last>`. */
  id: string;
  kind: ItemKind;
  bytes: number | null;
  reasons: Reason[];
  fingerprint: string;
  /** For items other than sessions, whose ids mean nothing to the user. */
  title?: string;
  /** The session that it is a part of, whose pin and use protect it. */
  holder?: string;
  rows?: RowCounts;
}

export interface Plan {
  keep: Item[];
  /** Oldest first. */
  remove: Item[];
  /** Set when sessions that must stay are larger than the size limit by themselves. */
  sizeOutOfReach: { protectedBytes: number; limitBytes: number } | null;
}

export function sessionItem({ id, kind = 'session', bytes, fingerprint, rows }: Session, reasons: Reason[]): Item {
  return rows ? { id, kind, bytes, reasons, fingerprint, rows } : { id, kind, bytes, reasons, fingerprint };
}

export const isSession = ({ kind }: Pick<Item, 'kind'>): boolean => kind === 'session' || kind === 'history';

/** The id of the leftover that is a store's whole set of checkpoints. It goes only if the user names it. */
export const CHECKPOINTS = 'checkpoints';
export const isCheckpoints = ({ id, kind }: Pick<Item, 'id' | 'kind'>): boolean =>
  kind === 'leftover' && id === CHECKPOINTS;

export function totalBytes(things: Iterable<{ bytes: number | null }>): number {
  let total = 0;
  for (const { bytes } of things) total += bytes ?? 0;
  return total;
}

export function indexById<T extends { id: string }>(things: readonly T[]): Map<string, T> {
  const index = new Map<string, T>();
  for (const thing of things) index.set(thing.id, thing);
  return index;
}

/** Node 20 lacks `Map.groupBy`. */
export function groupBy<T, K>(things: Iterable<T>, keyOf: (thing: T, place: number) => K): Map<K, T[]> {
  const groups = new Map<K, T[]>();
  let place = 0;
  for (const thing of things) {
    const key = keyOf(thing, place++);
    if (!groups.get(key)?.push(thing)) groups.set(key, [thing]);
  }
  return groups;
}

export const compareText = (a: string, b: string): number => (a < b ? -1 : a > b ? 1 : 0);

export const oldestFirst = (a: Session, b: Session): number =>
  (a.updatedAt ?? 0) - (b.updatedAt ?? 0) || compareText(a.id, b.id);

export const COUNTED_KINDS = [...ITEM_KINDS, CHECKPOINTS] as const;
export type KindCounts = Record<(typeof COUNTED_KINDS)[number], number>;

export function countRows(things: Iterable<{ rows?: RowCounts }>): RowCounts {
  const counts: RowCounts = {};
  for (const { rows = {} } of things)
    for (const [table, count] of Object.entries(rows)) counts[table] = (counts[table] ?? 0) + count;
  return counts;
}

export const tableOf = ({ id }: Pick<Item, 'id'>): string => id.slice(0, id.indexOf('#'));

/** A set of rows counts as the number of rows in its own table. */
export function countKinds(items: readonly Pick<Item, 'id' | 'kind' | 'rows'>[]): KindCounts {
  const counts = Object.fromEntries(COUNTED_KINDS.map((kind) => [kind, 0])) as KindCounts;
  for (const item of items)
    counts[isCheckpoints(item) ? CHECKPOINTS : item.kind] +=
      item.kind === 'rows' ? (item.rows?.[tableOf(item)] ?? 1) : 1;
  return counts;
}

export const countsAny = (counts: Partial<KindCounts>): boolean => Object.values(counts).some(Boolean);

export interface Tally {
  count: number;
  bytes: number;
}

export const tally = (things: readonly { bytes: number | null }[]): Tally => ({
  count: things.length,
  bytes: totalBytes(things),
});
