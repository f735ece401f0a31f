import { unlessDiskFails } from '../../core/errors';
import { withSubagents } from '../../core/family';
import type { Session } from '../../core/items';
import { changeEach, quietly } from '../../core/job';
import { isoTime } from '../../core/times';
import type { ScanOptions } from '../library/opening';
import { survey, type Survey } from '../library/survey';
import type { Context } from '../records/context';
import { assertWritable, tryUnderLock } from '../records/locking';
import type { PinRecord } from '../records/store-records';

function unmarked({ store }: Context, { asScanned }: Survey, pins: ReadonlyMap<string, PinRecord>): Session[] {
  return store.pinMarkers ? withSubagents(asScanned, new Set(pins.keys())).filter(({ pin }) => pin === null) : [];
}

/** Surveys the store and restores missing pin files: the agent may delete them, and a new subagent has none. */
export async function surveyAndRestorePins(context: Context, options?: ScanOptions): Promise<Survey> {
  const { store, records, job } = context;
  const surveyed = await survey(context, options);
  if (unmarked(context, surveyed, records.pinsForDisplay()).length === 0) return surveyed;
  // If this fails the session shows as at risk, and Pin names the cause.
  const placed = await tryUnderLock(context, () => {
    assertWritable(context);
    const pins = records.pins();
    return changeEach(unmarked(context, surveyed, pins), quietly(job), ({ id }) => {
      const record = pins.get(id);
      store.pinMarkers?.place(id, record ? { by: 'user', reason: record.reason } : { by: 'parent', reason: null });
    });
  });
  return placed?.done.length ? survey(context) : surveyed;
}

/** Gives the subagents of newly pinned sessions their pin files. */
export async function coverSubagents(context: Context, pinned: readonly string[]): Promise<void> {
  if (pinned.length > 0 && !context.job.signal.aborted) await surveyAndRestorePins(context);
}

/** The caller holds the store's lock. Without a reason, an existing record keeps the one it has. */
export function recordPins(
  { records }: Context,
  ids: readonly string[],
  reason: string | null,
  isAutomatic?: true,
): void {
  if (ids.length === 0) return;
  const pins = records.pins();
  const pinnedAt = isoTime(Date.now());
  for (const id of ids) {
    const known = pins.get(id);
    // A pin that the user has asked for by name never becomes an automatic one.
    const origin = { isAutomatic: isAutomatic && (known ? known.isAutomatic : true) };
    pins.set(id, { pinnedAt, ...known, id, reason: reason ?? known?.reason ?? null, ...origin });
  }
  records.savePins(pins);
}

/** Records pins that a change added automatically. Their markers already exist, so disk errors are ignored. */
export function recordShieldingPins(context: Context, ids: readonly string[], reason: string): void {
  unlessDiskFails(() => recordPins(context, ids, reason, true));
}
