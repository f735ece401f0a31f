import { randomBytes } from 'node:crypto';
import { t } from '@vscode/l10n';
import { isDiskFull, KeeperError, unlessDiskFails, unlessDiskFull } from '../../core/errors';
import { DAY, HOUR, isoTime, parseTime } from '../../core/times';
import { bootNow, clockGainSince, runningTime, uptimeMs } from '../../system/clock';
import { statOf } from '../../system/files';
import { redated } from '../library/trash';
import { scheduleOf, type Context } from '../records/context';
import { journalPath } from '../records/journal';
import type { RemovalRecord } from '../records/store-records';

// Our record of each removal to the trash. The caller holds the store's lock.

/** A name is a time, and sorts after all earlier names even if the clock has been set back. Undo relies on that. */
function nextBatchName(earlier: readonly string[], now: number): string {
  const timeOf = (name: string): number => parseTime(name.replace(/(\d{3}Z)-.*/, '.$1')) ?? 0;
  const time = earlier.reduce((latest, name) => Math.max(latest, timeOf(name) + 1), now);
  return `${isoTime(time).replace(/[-:.]/g, '')}-${randomBytes(3).toString('hex')}`;
}

/** Records the batch before anything moves, so that Undo finds the items even after a kill. */
export function openBatch(context: Context, items: RemovalRecord['items']): string {
  const { records } = context;
  // A clock that has been set back must not shorten the time for Undo.
  const lastWrites = [records.catalog.path, journalPath(records)].map((file) => statOf(file)?.mtimeMs ?? 0);
  const now = Math.max(Date.now(), ...lastWrites.map((time) => Math.floor(time) - HOUR));
  const batch = nextBatchName(records.recordedBatches(), now);
  const record = records.removal(batch);
  try {
    const expiresAt = isoTime(now + scheduleOf(context).trashDays * DAY);
    record.write({ removedAt: isoTime(now), expiresAt, boot: bootNow(now), items });
  } catch (error) {
    if (!isDiskFull(error)) throw error;
    throw new KeeperError(
      'disk-full',
      t`There is no room to record a removal in ${records.folder}, so nothing was moved. Permanent deletion needs no such record.`,
    );
  }
  return batch;
}

/** Time enough for a wrong clock to be put right. */
const DOUBT_MS = 6 * HOUR;

/**
 * Nothing before the batch's date. Then it may go at once if the uptime bears the clock out. Otherwise the system has been
 * off or the clock has jumped, and it goes only after the system has run for a while.
 */
function overdueOf({ expiresAt, boot, overdue }: RemovalRecord, now: number): RemovalRecord['overdue'] {
  // A pretended `now` moves the uptime too.
  const [date, uptime] = [Date.parse(expiresAt), uptimeMs() + Math.max(0, now - Date.now())];
  if (now < date) return undefined;
  if (boot && uptime >= date - boot.at) return { uptime, leftMs: 0 };
  return { uptime, leftMs: overdue ? Math.max(0, overdue.leftMs - runningTime(overdue.uptime, uptime)) : DOUBT_MS };
}

export function expiredBatches({ records, now }: Context): string[] {
  return records.recordedBatches().filter((batch) => {
    const record = records.removal(batch).peek();
    return record && overdueOf(redated(record), now)?.leftMs === 0;
  });
}

/** Saves the wait so far, and the dates that a jump ahead has moved, since a restart would lose both. Earlier dates are never saved. */
export function noteTimeInTrash({ records, now }: Context): void {
  for (const file of records.recordedBatches().map((batch) => records.removal(batch))) {
    const saved = file.peek();
    if (!saved) continue;
    const record = clockGainSince(saved.boot) > 0 ? redated(saved) : saved;
    const overdue = overdueOf(redated(saved), now);
    if (record !== saved || overdue?.leftMs !== saved.overdue?.leftMs)
      unlessDiskFull(() => file.write({ ...record, overdue }));
  }
}

/** Deletes the records of empty batches. The caller holds the lock, so no batch is about to be filled. */
export function dropSpentRecords({ store, records }: Context): void {
  const inUse = new Set([...store.trash.list().map(({ batch }) => batch), ...store.trash.unreadable.keys()]);
  for (const batch of records.recordedBatches()) {
    if (!inUse.has(batch) && records.removal(batch).peek()) unlessDiskFails(() => records.removal(batch).delete());
  }
}
