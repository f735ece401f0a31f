import { oldestFirst, type Session } from '../../core/items';
import { copiesOf, listCopies, type CopiesById } from '../archive/copies';
import {
  deleteCatalog,
  hasUnsavedFiles,
  isSaveDue,
  recallSessions,
  saveCatalog,
  type RecalledSession,
} from '../archive/saved-catalog';
import type { Context } from '../records/context';
import { tryUnderLock } from '../records/locking';
import { viewRoster } from '../records/seen';

// When the catalog is written to disk. That happens under the store's lock, so that it cannot undo a Forget.

/** A smaller store is scanned so quickly that rows from the catalog would only flicker. */
const RECALL_FROM_SESSIONS = 1000;
const RECALLED_ROWS = 100;

export async function saveLabels(context: Context, catalog: CopiesById, { now = false } = {}): Promise<void> {
  const { records } = context;
  if ((now || isSaveDue(records, catalog.size)) && hasUnsavedFiles(records, catalog))
    await tryUnderLock(context, () => saveCatalog(records, { catalog: copiesOf(records) }));
}

const savedRevisions = new WeakMap<object, string>();

/** Saves a large store's sessions, the latest first, for the next window to show before its scan ends. */
export async function saveSessions(context: Context, sessions: readonly Session[], revision?: string): Promise<void> {
  const { records, store } = context;
  const saved = savedRevisions.get(records);
  const isDue =
    revision === undefined || saved === undefined || (saved !== revision && isSaveDue(records, sessions.length));
  if (!isDue || (sessions.length < RECALL_FROM_SESSIONS && saved === undefined)) return;
  await tryUnderLock(context, async () => {
    const roster = viewRoster(records);
    const rows = sessions
      .filter(({ id }) => roster.has(id))
      .sort((a, b) => oldestFirst(b, a))
      .map(({ id, updatedAt, bytes }, rank) => ({
        id,
        updatedAt,
        bytes,
        title: roster.get(id)?.title ?? (rank < RECALLED_ROWS ? store.titleOf(id) : null),
      }));
    await saveCatalog(records, { sessions: rows });
    savedRevisions.set(records, revision ?? '');
  });
}

/** Writes the catalog afresh, from what is on the disk now. When each copy was verified carries over. */
export async function rebuildCatalog(context: Context, sessions: readonly Session[]): Promise<void> {
  await tryUnderLock(context, () => deleteCatalog(context.records));
  await saveLabels(context, listCopies(context.records), { now: true });
  await saveSessions(context, sessions);
}

/** What to show of a large store while its first scan runs. */
export async function recalledSessions({ records }: Context): Promise<RecalledSession[]> {
  const { rows, total } = await recallSessions(records, RECALLED_ROWS);
  return total >= RECALL_FROM_SESSIONS ? rows : [];
}
