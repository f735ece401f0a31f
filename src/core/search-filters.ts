import { t } from '@vscode/l10n';
import { oneLine } from './text';
import { DAY, formatLocalTime, isMinutesOrMonths, parseDuration, parseTime } from './times';
import type { Entry } from './transcript/model';

export interface Filters {
  /** Each must occur word for word. */
  phrases?: string[];
  /** A project's name or folder. */
  project?: string;
  agent?: string;
  /** Times, of which `until` is excluded. */
  since?: number;
  until?: number;
  /** Only the user's own words. */
  mine?: boolean;
  /** A file that the turn changed: an absolute path, or the end of one. */
  changed?: string;
}

/** When this day, `today` or `yesterday` begins and ends on this machine. `null` if the text is no day. */
export function dayOf(text: string, now = Date.now()): { start: number; end: number } | null {
  const daysAgo = ['today', 'yesterday'].indexOf(text.trim().toLowerCase());
  const day = daysAgo < 0 ? text.trim() : formatLocalTime(now).slice(0, 10);
  const utc = /^\d{4}[-/]?\d\d[-/]?\d\d$/.test(day) ? parseTime(day) : null;
  if (utc === null) return null;
  const local = (days: number): number => new Date(new Date(utc + days * DAY).toISOString().slice(0, -1)).getTime();
  return { start: local(-Math.max(0, daysAgo)), end: local(1 - Math.max(0, daysAgo)) };
}

/** A day, a time, or an age that is counted back from `now`. */
function spanOf(text: string, now: number): ReturnType<typeof dayOf> {
  const age = isMinutesOrMonths(text.toLowerCase()) ? undefined : parseDuration(text.toLowerCase());
  const time = age === undefined ? parseTime(text) : now - age;
  return dayOf(text, now) ?? (time === null ? null : { start: time, end: time });
}

/** What a filter asks for, or else a sentence that says what would be understood. */
function filterOf(name: string, value: string, now: number): Filters | string {
  switch (name) {
    case 'project':
    case 'agent':
    case 'changed':
      return value === '' ? t`It needs a name, with no space after the colon.` : { [name]: value };
    case 'since':
    case 'until': {
      const span = spanOf(value, now);
      if (!span) return t`It takes a day such as 2026-12-01, today or yesterday, or an age such as 7d.`;
      return name === 'since' ? { since: span.start } : { until: span.end };
    }
    case 'is':
      return value.toLowerCase() === 'mine' ? { mine: true } : t`Only is:mine is known.`;
    default:
      return t`The filters are project:, agent:, since:, until:, changed: and is:mine.`;
  }
}

/** `std::vec`, `https://host` and `C:\temp` have no name in this sense, and nor has `error:` before a space. */
const INLINE =
  /(?<!\S)(?:(project|agent|since|until|changed|is|[a-z]{2,}(?=:\S)):(?!:|\/\/))?(?:"([^"]*)"(?!\S)|(\S*))/gi;

/** It stays in the text to search for, since `node:fs` looks the same. */
export interface UnknownFilter {
  typed: string;
  message: string;
  advice: string;
}

export interface TypedSearch {
  text: string;
  filters: Filters;
  unknownFilters: UnknownFilter[];
}

/** Takes filters such as `project:shop` and quoted phrases out of what was typed. */
export function splitFilters(typed: string, now = Date.now()): TypedSearch {
  const filters: Filters = {};
  const unknownFilters: UnknownFilter[] = [];
  const text = typed.replace(INLINE, (whole, name?: string, quoted?: string, bare?: string) => {
    if (name === undefined && quoted === undefined) return whole;
    const value = quoted ?? bare ?? '';
    const filter =
      name === undefined ? { phrases: [...(filters.phrases ?? []), value] } : filterOf(name.toLowerCase(), value, now);
    if (typeof filter !== 'string') {
      Object.assign(filters, filter);
      return '';
    }
    const message = t`"${oneLine(whole, 60)}" is not understood as a filter, and is searched as text.`;
    unknownFilters.push({ typed: whole, message, advice: filter });
    return whole;
  });
  return { text, filters, unknownFilters };
}

const EDITING_TOOL = /write|edit|patch|replace|(create|delete)_?file/i;

/** The files that an entry changed, as the agent named them, with forward slashes. */
export function pathsChangedBy({ kind, label = '', text, failed }: Entry): string[] {
  const named = (pattern: RegExp): string[] => Array.from(text.matchAll(pattern), ([, file = '']) => file);
  if (failed || (kind !== 'change' && kind !== 'tool')) return [];
  const paths =
    kind === 'change'
      ? text
          .replace(/ \+\d+ −\d+$/, '')
          .split('\n')
          .map((line) => line.replace(/ \((add|delete)\)$/, ''))
      : [
          ...named(/\*\*\* (?:Add|Update|Delete) File: (.+)/g),
          ...(EDITING_TOOL.test(label) ? named(/^(?:file_?)?path: (.+)/gim) : []),
        ];
  return paths.map((file) => file.trim().replaceAll('\\', '/')).filter(Boolean);
}
