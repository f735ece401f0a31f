import { KeeperError } from '../core/errors';
import { DAY, HOUR, MINUTE } from '../core/times';

const UNITS = { minutes: MINUTE, hours: HOUR, days: DAY, weeks: 7 * DAY };
type Unit = keyof typeof UNITS;

/** Reads `90m`, `12h`, `30d`, `2w` and the words that they begin, in milliseconds. A capital M could mean months. */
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
