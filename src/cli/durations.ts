import { KeeperError } from '../core/errors';
import { DAY, HOUR, MINUTE, parseTime } from '../core/times';

const UNITS = { minutes: MINUTE, hours: HOUR, days: DAY, weeks: 7 * DAY };
type Unit = keyof typeof UNITS;

/** Parses `90m`, `12h`, `30d` or `2weeks` to milliseconds. A capital M is refused: it could mean months. */
export function parseDuration(text: string): number | undefined {
  const [, count, word] = /^(\d{1,7}) ?([a-z]+)$/.exec(text.trim()) ?? [];
  const unit = Object.entries(UNITS).find(([name]) => word !== undefined && name.startsWith(word));
  return unit && Number(count) * unit[1];
}

/** A duration as a number of `unit`. Other text, such as a bare number, is left for the limit's own check. */
export function inUnit(unit: Unit, text: string): string {
  const duration = parseDuration(text);
  if (duration === undefined) return text;
  // Rounding down would remove more than was asked, and could give 0, which is no limit.
  if (duration % UNITS[unit] !== 0) throw new KeeperError('usage', `${text} is not a whole number of ${unit}.`);
  return String(duration / UNITS[unit]);
}

/** Parses a time, or a duration that is counted back from `now`. */
export function cutoffOf(text: string, now = Date.now()): number {
  if (/^\s*\d+ ?m\s*$/.test(text))
    throw new KeeperError('usage', `"${text}" could mean minutes or months. Give an age such as 6min or 180d.`);
  const duration = parseDuration(text);
  const time = duration === undefined ? parseTime(text) : now - duration;
  if (time !== null) return time;
  throw new KeeperError(
    'usage',
    `"${text}" is not a cutoff. Give an age such as 30d, or a time such as 2026-12-25T08:00:00Z.`,
  );
}
