import { unlessDiskFails } from '../../core/errors';
import { withSubagents } from '../../core/family';
import type { Session } from '../../core/items';
import { changeEach } from '../../core/job';
import { isoTime } from '../../core/times';
import type { Context } from '../context';
import { assertWritable, ifConvenient } from '../locking';
import type { PinRecord } from '../records/store-records';

type Pins = ReadonlyMap<string, PinRecord>;

/** The owner removes markers without asking who wrote them, and new subagents start without one. */
async function placeMissingMarkers(context: Context, scanned: readonly Session[]): Promise<boolean> {
  const { pinMarkers } = context.store;
  const pins = context.records.pins();
  const job = { ...context.job, progress: () => undefined };
  const { done } = await changeEach(unmarked(context, scanned, pins), job, ({ id }) => {
    const record = pins.get(id);
    pinMarkers?.place(id, record ? { by: 'user', reason: record.reason } : { by: 'parent', reason: null });
  });
  return done.length > 0;
}

function unmarked({ store }: Context, scanned: readonly Session[], pins: Pins): Session[] {
  const pinned = new Set(pins.keys());
  if (!store.pinMarkers || pinned.size === 0) return [];
  return withSubagents(scanned, pinned).filter(({ pin }) => pin === null);
}

/** Upkeep during a survey, where it is allowed and the store is free. Tells whether anything was written. */
export async function restoreMarkers(context: Context, scanned: readonly Session[], pins: Pins): Promise<boolean> {
  if (unmarked(context, scanned, pins).length === 0) return false;
  // If this fails the session shows as at risk, and Pin names the cause.
  const placed = await ifConvenient(context, () => {
    assertWritable(context);
    return placeMissingMarkers(context, scanned);
  });
  return placed ?? false;
}

/** The caller holds the store's lock. Without a reason, an existing record keeps the one it has. */
export function recordPins({ records }: Context, ids: readonly string[], reason: string | null): void {
  if (ids.length === 0) return;
  const pins = records.pins();
  const pinnedAt = isoTime(Date.now());
  for (const id of ids) pins.set(id, { pinnedAt, ...pins.get(id), id, reason: reason ?? pins.get(id)?.reason ?? null });
  records.savePins(pins);
}

/** For pins that a change has placed on its own. Their markers stand, so the disk must not fail the change. */
export function recordShieldingPins(context: Context, ids: readonly string[], reason: string): void {
  unlessDiskFails(() => recordPins(context, ids, reason));
}
