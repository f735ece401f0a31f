import { errorCode } from '../core/errors';
import { withSubagents } from '../core/family';
import type { Session } from '../core/items';
import { changeEach } from '../core/job';
import { isoTime } from '../core/times';
import { assertWritable, tryLockStore, type Context } from './context';

/** The owner removes markers without asking who wrote them, and new subagents start without one. */
export async function placeMissingMarkers(context: Context, scanned: readonly Session[]): Promise<boolean> {
  const { pinMarkers } = context.store;
  const pins = context.records.pins();
  const job = { ...context.job, progress: () => undefined };
  const { done } = await changeEach(unmarked(context, scanned), job, ({ id }) => {
    const record = pins.get(id);
    pinMarkers?.place(id, record ? { by: 'user', reason: record.reason } : { by: 'parent', reason: null });
  });
  return done.length > 0;
}

function unmarked({ store, records }: Context, scanned: readonly Session[]): Session[] {
  const pinned = new Set(records.pins().keys());
  if (!store.pinMarkers || pinned.size === 0) return [];
  return withSubagents(scanned, pinned).filter(({ pin }) => pin === null);
}

/** Upkeep during a survey, where it is allowed and the store is free. Tells whether anything was written. */
export async function restoreMarkers(context: Context, scanned: readonly Session[]): Promise<boolean> {
  let release;
  try {
    if (unmarked(context, scanned).length === 0) return false;
    assertWritable(context);
    release = tryLockStore(context);
    return release !== null && (await placeMissingMarkers(context, scanned));
  } catch (error) {
    if (errorCode(error) === 'cancelled') throw error;
    // The session then shows as at risk, and Pin names the cause.
    return false;
  } finally {
    release?.();
  }
}

/** The caller holds the store's lock. Without a reason, an existing record keeps the one it has. */
export function recordPins({ records }: Context, ids: readonly string[], reason: string | null): void {
  if (ids.length === 0) return;
  const pins = records.pins();
  const pinnedAt = isoTime(Date.now());
  for (const id of ids) pins.set(id, { pinnedAt, ...pins.get(id), id, reason: reason ?? pins.get(id)?.reason ?? null });
  records.savePins(pins);
}
