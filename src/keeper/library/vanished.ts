import * as path from 'node:path';
import { sessionOrder } from '../../core/groups';
import { indexById, oldestFirst } from '../../core/items';
import { isoTime } from '../../core/times';
import { statOf } from '../../system/files';
import type { Context } from '../records/context';
import { addToTotals, appendToJournal, isOutsideStore, readJournal, type JournalEntry } from '../records/journal';
import { tryUnderLock } from '../records/locking';
import { presenceIn, SEEN, seenIn } from '../records/seen';
import { hasOpenIntent } from './intent';
import { Library } from './library';

/** Each title can cost a read of a log. So a large store has them only for its oldest sessions, which go next, and its latest. */
const TITLED_AT_EACH_END = 200;

/**
 * Remembers the present sessions, and journals those that something else has removed. `since` is when the scan began,
 * or `null` if a change of ours was under way then.
 */
export async function noteSessions(context: Context, library: Library, since: number | null): Promise<void> {
  const { store, records, job } = context;
  // The sessions of a project that has moved did not vanish, and their ids help us to find it again.
  if (since === null || !statOf(path.dirname(store.ref.root))) return;
  const seen = records.catalog.table(SEEN);
  const sessions = library.inFolder.sort(oldestFirst);
  for (const [rank, { id, bytes, updatedAt, state, project }] of sessions.entries()) {
    const [known, empty] = [seen.get(id), state === 'empty'];
    const isTitled = rank < TITLED_AT_EACH_END || rank >= sessions.length - TITLED_AT_EACH_END;
    const isSame = known?.bytes === bytes && known.updatedAt === updatedAt && known.empty === empty;
    if (isSame && (known.title !== undefined || !isTitled)) continue;
    await job.pause();
    const title = isTitled ? library.titleOf(id) : known?.title;
    seen.set(id, { since: known?.since ?? since, bytes, updatedAt, empty, title, project });
  }
  if (seen.rows.size > sessions.length) await tryUnderLock(context, () => journalVanished(context, library));
}

function journalVanished(context: Context, library: Library): void {
  const { store, records } = context;
  if (hasOpenIntent(context)) return;
  // The scan was made without the lock, so each absence is checked against the store.
  const [seen, exists, scanned] = [records.catalog.table(SEEN), presenceIn(store), indexById(library.inFolder)];
  const gone = new Map([...seen.rows].filter(([id]) => !scanned.has(id) && !exists(id)));
  const departures = new Map<string, number>();
  for (const { at, operation, to, items } of readJournal(records).entries.toReversed())
    for (const { id } of isOutsideStore(operation) ? [] : items)
      departures.set(id, to === 'store' ? -1 : Date.parse(at));
  const trashed = indexById(store.trash.list());
  const items = [...gone]
    .filter(([id, { empty, since }]) => !empty && !trashed.has(id) && (departures.get(id) ?? -1) < since)
    .map(([id, { bytes, title }]) => ({
      id,
      kind: store.sessionKind ?? 'session',
      bytes,
      reasons: library.copies.has(id) ? ['archived'] : [],
      title,
    }));
  const entry: JournalEntry = { at: isoTime(Date.now()), operation: 'vanished', to: 'unknown', items };
  appendToJournal(records, entry);
  seen.keepOnly((id) => !gone.has(id));
  addToTotals(records, entry);
}

/** A smaller store is scanned so quickly that rows from the catalog would only flicker. */
const RECALL_FROM_SESSIONS = 1000;
const RECALLED_ROWS = 100;

export interface RecalledSession {
  id: string;
  title: string | null;
  updatedAt: number | null;
  bytes: number | null;
}

/** The latest sessions of a large store as they were last seen, to show while its first scan runs. */
export function recalledSessions({ records }: Context): RecalledSession[] {
  const all = Array.from(seenIn(records), ([id, { title = null, updatedAt, bytes }]) => ({
    id,
    title,
    updatedAt,
    bytes,
  }));
  return all.length < RECALL_FROM_SESSIONS ? [] : all.sort(sessionOrder('age')).slice(0, RECALLED_ROWS);
}
