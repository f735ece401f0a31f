import { t } from '@vscode/l10n';
import { HOUR, isInFuture, parseTime } from './times';
import { dayCount, formatCount } from './wording/words';

export interface Schedule {
  sweepIntervalHours: number;
  trashDays: number;
  archiveOnSweep: boolean;
}

/** Due at once if the last time is missing, unreadable, has no offset, or was written by a clock that was ahead. */
export function nextSweepAt(lastSweepAt: string | undefined, { sweepIntervalHours }: Schedule, now: number): number {
  const last = lastSweepAt !== undefined && /(Z|[+-]\d\d:?\d\d)$/i.test(lastSweepAt) ? parseTime(lastSweepAt) : null;
  return last === null || isInFuture(last, now) ? 0 : last + sweepIntervalHours * HOUR;
}

export function describeAutoPrune(
  { sweepIntervalHours: hours, trashDays, archiveOnSweep }: Schedule,
  policyText: string,
): string {
  const every = hours === 1 ? t`hour` : t`${formatCount(hours)} hours`;
  const fate = archiveOnSweep
    ? t`Pruned sessions are archived.`
    : t`Pruned items stay in the trash for ${dayCount(trashDays)}.`;
  return t`Auto-prune runs every ${every} while the editor is open or the timer is on, to ${policyText}. Live and pinned sessions stay. ${fate}`;
}
