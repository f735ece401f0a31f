import { DAY, parseTime } from './times';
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

/** When this day begins and ends on this machine. `null` if the text is no day. */
export function dayOf(text: string): { start: number; end: number } | null {
  const utc = /^\d{4}[-/]?\d\d[-/]?\d\d$/.test(text.trim()) ? parseTime(text) : null;
  const local = (time: number): number => new Date(new Date(time).toISOString().slice(0, -1)).getTime();
  return utc === null ? null : { start: local(utc), end: local(utc + DAY) };
}

const INLINE = /(?<!\S)(?:(project|agent|since|until|changed|is):)?(?:"([^"]*)"(?!\S)|(\S+))/g;

/** Takes filters such as `project:shop` and quoted phrases out of what was typed. What is no valid filter stays as text. */
export function splitFilters(typed: string): { text: string; filters: Filters } {
  const filters: Filters = {};
  const text = typed.replace(
    INLINE,
    (whole, name: string | undefined, quoted: string | undefined, bare: string | undefined) => {
      const value = quoted ?? bare ?? '';
      const day = dayOf(value);
      if (name === undefined && quoted !== undefined) filters.phrases = [...(filters.phrases ?? []), quoted];
      else if (name === 'project' || name === 'agent' || name === 'changed') filters[name] = value;
      else if (name === 'since' && day) filters.since = day.start;
      else if (name === 'until' && day) filters.until = day.end;
      else if (name === 'is' && value === 'mine') filters.mine = true;
      else return whole;
      return '';
    },
  );
  return { text, filters };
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
