import { dayOf } from '../core/search-filters';
import { isMinutesOrMonths, parseDuration, parseTime, UNITS } from '../core/times';
import { usageError } from './output';

/** A duration as a number of `unit`. Other text, such as a bare number, is left for the limit's own check. */
export function inUnit(unit: keyof typeof UNITS, text: string): string {
  const duration = parseDuration(text);
  if (duration === undefined) return text;
  // Rounding down would remove more than was asked, and could give 0, which is no limit.
  if (duration % UNITS[unit] !== 0) throw usageError(`${text} is not a whole number of ${unit}.`);
  return String(duration / UNITS[unit]);
}

/** Parses a time, or a duration that is counted back from `now`. */
export function cutoffOf(text: string, now: number | undefined): number {
  if (isMinutesOrMonths(text))
    throw usageError(`"${text}" could mean minutes or months. Give an age such as 6min or 180d.`);
  const duration = parseDuration(text);
  const time = duration === undefined ? parseTime(text) : (now ?? Date.now()) - duration;
  if (time !== null) return time;
  throw usageError(`"${text}" is not a cutoff. Give an age such as 30d, or a time such as 2026-12-25T08:00:00Z.`);
}

export const periodOf = ({ since, until }: { since?: string; until?: string }, now: number | undefined) => ({
  ...(since !== undefined && { since: dayOf(since, now)?.start ?? cutoffOf(since, now) }),
  ...(until !== undefined && { until: dayOf(until, now)?.end ?? cutoffOf(until, now) }),
});
