export const MINUTE = 60_000;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;

/** Clocks of different machines differ a little, so a few minutes ahead is still the present. */
export const isInFuture = (time: number, now: number): boolean => time > now + 5 * MINUTE;

const ISO_TIME =
  /^(\d{4})[-/]?(\d\d)[-/]?(\d\d)(?:[T ](\d\d):?(\d\d)(?::?(\d\d)(?:[.,](\d+))?)?)? ?(?:Z|UTC|GMT|([+-])(\d\d):?(\d\d)?)?$/i;
const MAIL_TIME = /^(?:[a-z]{3}, )?(\d{1,2}) ([a-z]{3}) (\d{4}) (\d\d:\d\d(?::\d\d)? (?:GMT|UTC|[+-]\d{4}))$/i;
const MONTHS = ['jan', 'feb', 'mar', 'apr', 'may', 'jun', 'jul', 'aug', 'sep', 'oct', 'nov', 'dec'];

/** A fast path for the usual spelling. Days past the 28th need the full check. */
const PLAIN_TIME =
  /^2\d{3}-(0[1-9]|1[0-2])-(0[1-9]|1\d|2[0-8])T([01]\d|2[0-3]):[0-5]\d:[0-5]\d(\.\d{1,9})?(Z|\+00:00)$/;

/** `Date.parse` would take 31 February for a day in March. */
const respellMailTime = (text: string): string =>
  text.replace(MAIL_TIME, (_, day: string, month: string, year: string, clock: string) => {
    const number = String(MONTHS.indexOf(month.toLowerCase()) + 1);
    return `${year}-${number.padStart(2, '0')}-${day.padStart(2, '0')} ${clock}`;
  });

/**
 * Reads the unambiguous spellings of a time: ISO 8601 and its relatives, and RFC 2822. A time with no
 * offset is UTC. Anything else, such as 01/02/2026, is `null` rather than a guess.
 */
export function parseTime(text: string): number | null {
  if (PLAIN_TIME.test(text)) return Date.parse(text);
  const match = ISO_TIME.exec(respellMailTime(text.trim()));
  if (!match) return null;

  const part = (group: number): number => Number(match[group] ?? 0);
  const midnight = new Date(Date.UTC(part(1), part(2) - 1, part(3)));
  const isRealDay = midnight.getUTCFullYear() === part(1) && midnight.getUTCMonth() === part(2) - 1;
  if (!isRealDay || part(4) > 23 || part(5) > 59 || part(6) > 60 || part(9) > 23 || part(10) > 59) return null;
  const milliseconds = Number((match[7] ?? '').slice(0, 3).padEnd(3, '0'));
  const offset = (match[8] === '-' ? -1 : 1) * (part(9) * HOUR + part(10) * MINUTE);
  return midnight.getTime() + part(4) * HOUR + part(5) * MINUTE + part(6) * 1000 + milliseconds - offset;
}

export const UNITS = { minutes: MINUTE, hours: HOUR, days: DAY, weeks: 7 * DAY };

/** Parses `90m`, `12h`, `30d` or `2weeks` to milliseconds. A capital M is refused: it could mean months. */
export function parseDuration(text: string): number | undefined {
  const [, count, word] = /^(\d{1,7}) ?([a-z]+)$/.exec(text.trim()) ?? [];
  const unit = Object.entries(UNITS).find(([name]) => word !== undefined && name.startsWith(word));
  return unit && Number(count) * unit[1];
}

export const isMinutesOrMonths = (age: string): boolean => /^\s*\d+ ?m\s*$/.test(age);

export function isOlderThan(time: number | null, days: number | null, now: number): boolean {
  return time !== null && days !== null && time < now - days * DAY;
}

export const earliest = (times: readonly (number | null)[]): number | null =>
  times.reduce((first, time) => (time === null ? first : Math.min(first ?? time, time)), null);

export const isoTime = (time: number): string => new Date(time).toISOString();
export const timeOrNull = (time: number | null): string | null => (time === null ? null : isoTime(time));

/** `2026-12-25 14:05` in this machine's time zone. `Intl` would block the editor for 40 ms at its first use. */
export const formatLocalTime = (time: number): string =>
  isoTime(time - new Date(time).getTimezoneOffset() * MINUTE)
    .slice(0, 16)
    .replace('T', ' ');

/** `null` if the days are so many that no date can express it. */
export function daysAfter(time: number, days: number): number | null {
  const later = Math.round(time + days * DAY);
  return Number.isNaN(new Date(later).getTime()) ? null : later;
}
