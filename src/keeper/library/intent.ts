import * as z from 'zod';
import { errorSentence, unlessDiskFails, unlessDiskFull } from '../../core/errors';
import { totalBytes } from '../../core/items';
import type { Report } from '../../core/job';
import { isoTime } from '../../core/times';
import type { Departure } from '../../stores/abilities';
import { removeStaleTemporaries } from '../../system/writing';
import { copiesOf } from '../archive/copies';
import { tidyArchive } from '../archive/removing';
import type { Context } from '../records/context';
import { deleteOldIndex } from '../records/index-files';
import { addShrinkage, addToTotals, appendToJournal, entrySchema, type JournalEntry } from '../records/journal';
import { assertWritable, withStoreLock } from '../records/locking';
import { seenIn } from '../records/seen';
import { withMaskedTitle } from '../records/store-records';

const intentSchema = entrySchema.extend({
  /** The trash batch that the items go to. */
  batch: z.string().optional(),
  items: z.array(entrySchema.shape.items.element.extend({ batch: z.string().optional(), copy: z.string().optional() })),
});

/** An operation about to start. Items that it takes out of the trash name their batch, and copies their file. */
export type Intent = Omit<z.infer<typeof intentSchema>, 'at'>;

export interface Journaled {
  /** Why the journal lacks this operation, if it does. */
  unrecorded: string | null;
}

const intentFile = ({ records }: Context) => records.file('intent.json', intentSchema, { disposable: true });

export const hasOpenIntent = (context: Context): boolean => intentFile(context).peek() !== undefined;

/**
 * Runs a move or a deletion and journals it. The intent is written first, so that after a kill the next run can tell
 * our removals from the agent's. On a full disk we skip the intent, since deleting makes room.
 */
export async function journaled<R extends Report & { freedBytes?: number }>(
  context: Context,
  intent: Intent,
  run: () => Promise<R>,
): Promise<R & Journaled & { moved: Intent['items'] }> {
  const entry = { ...intent, items: intent.items.map(withMaskedTitle), at: isoTime(Date.now()) };
  if (intent.items.length > 0) unlessDiskFull(() => intentFile(context).write(entry));
  const report = await (intent.items.length > 0 ? countingSpace(context, run) : run());
  const done = new Set(report.done);
  const hasLeftTrash = trashCheck(context, intent);
  const isWhole = !report.cancelled && report.failed.length === 0;
  // One id can be in the trash twice.
  const moved = intent.items.filter((item) => done.has(item.id) && (item.batch === undefined || hasLeftTrash(item)));
  return {
    ...report,
    moved,
    unrecorded: conclude(
      context,
      { ...entry, items: moved, freedBytes: report.freedBytes ?? entry.freedBytes },
      isWhole,
    ),
  };
}

/**
 * Runs a change, and counts the space that it frees in a database. The files are measured, since removing, restoring and
 * reindexing can all make them grow, and getting that back is no gain. The caller holds the lock.
 */
export async function countingSpace<R>(
  { store: { compacting }, records }: Context,
  change: () => Promise<R>,
): Promise<R> {
  if (!compacting) return change();
  const before = compacting.sizes().database;
  try {
    return await change();
  } finally {
    try {
      const { database, trash } = compacting.sizes();
      addShrinkage(records, before - database, trash);
    } catch {
      // A total that cannot be saved must not hide the outcome of the change.
    }
  }
}

function trashCheck({ store }: Context, { items }: Intent): (item: Intent['items'][number]) => boolean {
  const entries = items.some(({ batch }) => batch !== undefined) ? store.trash.list() : [];
  const present = new Set(entries.map(({ batch, id }) => `${batch}/${id}`));
  return ({ batch = '', id }) => !present.has(`${batch}/${id}`);
}

/** Journals what an interrupted operation really did. Returns any error as text. The caller holds the lock. */
export function settleIntent(context: Context): string | null {
  const intent = intentFile(context).peek();
  if (!intent) return null;
  const hasLeftTrash = trashCheck(context, intent);
  const { store, records } = context;
  const trashed = new Set(store.trash.list().flatMap(({ batch, id }) => (batch === intent.batch ? id : [])));
  const copiesById = copiesOf(records);
  // The agent may have deleted a missing item itself, so check the trash or the archive where possible.
  const items = intent.items.filter((item) => {
    if (item.batch !== undefined) return hasLeftTrash(item);
    if (intent.operation === 'delete-archive')
      return !copiesById.get(item.id)?.some(({ file }) => file === (item.copy ?? file));
    if (intent.to === 'store') return store.has(item);
    if (intent.to === 'trash' && item.kind !== 'lock') return trashed.has(item.id);
    return !store.has(item) && (intent.to !== 'archive' || item.kind !== 'session' || copiesById.has(item.id));
  });
  return conclude(context, { ...intent, items, interrupted: true }, false);
}

function conclude(context: Context, entry: Intent & Pick<JournalEntry, 'at'>, isWhole: boolean): string | null {
  const { records } = context;
  try {
    const seen = seenIn(records);
    const items = entry.items.map(({ id, kind, bytes, reasons, title, holder, rows }) => ({
      id,
      kind,
      bytes,
      reasons,
      holder,
      rows,
      title: title ?? seen.get(id)?.title,
    }));
    const { at, operation, to, freedBytes, interrupted } = entry;
    appendToJournal(records, { at, operation, to, items, freedBytes, interrupted });
    // The space of a database is counted from its files, by `countingSpace`.
    addToTotals(records, context.store.compacting ? { ...entry, freedBytes: 0 } : entry);
    // Until the intent is deleted, the next run repeats the steps above, which is safe.
    intentFile(context).delete();
    context.store.recordDeparture?.(departureOf(entry, isWhole));
    return null;
  } catch (error) {
    return errorSentence(error);
  }
}

function departureOf({ operation, to, items, freedBytes }: Intent, isWhole: boolean): Departure {
  const byPolicy = ['sweep', 'prune', 'clean', 'free-space'].includes(operation);
  const counts = byPolicy && (items.length > 0 || (operation === 'sweep' && isWhole));
  return {
    items,
    freedBytes: to === 'nowhere' ? (freedBytes ?? totalBytes(items)) : 0,
    sweep: counts ? (isWhole && operation !== 'clean' ? 'whole' : 'partial') : null,
  };
}

/** Runs a change under the store's lock, after checking that it is writable and recovering from any killed run. */
export async function changeStore<T>(context: Context, change: () => T | Promise<T>): Promise<T> {
  assertWritable(context);
  return withStoreLock(context, () => {
    const { store, records } = context;
    store.recover?.();
    unlessDiskFails(() => tidyArchive(records));
    removeStaleTemporaries(records.pathOf('removals'));
    unlessDiskFails(() => deleteOldIndex(context.dataFolder, records));
    settleIntent(context);
    return change();
  });
}
