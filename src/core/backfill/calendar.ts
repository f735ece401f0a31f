import { t } from '@vscode/l10n';
import { KeeperError, unlessItFails } from '../errors';
import { parseTime } from '../times';

export interface Range {
  /** Days as `YYYY-MM-DD`, both inclusive. */
  from?: string;
  to?: string;
  /** The most days in a preview, a digest or one batch. */
  limitDays?: number;
  timezone?: string;
}

export interface Calendar {
  dayOf(time: number): string;
  includes(day: string): boolean;
  limitDays: number;
}

export function calendarOf(range: Range): Calendar {
  const usage = (message: string): KeeperError => new KeeperError('usage', message);
  const [from, to] = [range.from, range.to].map((given) => {
    const day = given?.trim();
    if (day === undefined || (/^\d{4}-\d\d-\d\d$/.test(day) && parseTime(day) !== null)) return day;
    throw usage(t`"${day}" is not a day. Give one such as 2026-03-01.`);
  });
  if (from !== undefined && to !== undefined && from > to)
    throw usage(t`The first day, ${from}, is after the last, ${to}.`);
  const { limitDays = 92, timezone: timeZone } = range;
  if (!Number.isInteger(limitDays) || limitDays < 1) throw usage(t`The day limit must be a whole number, at least 1.`);

  const format = unlessItFails(
    () => new Intl.DateTimeFormat('en-US', { timeZone, year: 'numeric', month: '2-digit', day: '2-digit' }),
  );
  if (!format) throw usage(t`"${timeZone ?? ''}" is not a time zone. Give one such as Europe/Paris.`);
  return {
    limitDays,
    includes: (day) => day >= (from ?? '') && (to === undefined || day <= to),
    dayOf(time) {
      const [month = '', day = '', year = ''] = format.format(time).split('/');
      return `${year.padStart(4, '0')}-${month}-${day}`;
    },
  };
}
