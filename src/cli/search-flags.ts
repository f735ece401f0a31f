import * as path from 'node:path';
import type { Command } from '@commander-js/extra-typings';
import { dayOf, splitFilters } from '../core/search-filters';
import { realPathOf, statOf } from '../system/files';
import { cutoffOf } from './durations';
import { startOf, storesFor, targetOf } from './find-store';
import type { Run } from './running';

// What `search` and `export` share.

export const withFilters = <A extends unknown[]>(command: Command<A>) =>
  command
    .option('--phrase', 'the words must stand together, in this order')
    .option('--project <name>', "only this project, by its name or its folder's path")
    .option('--agent <kind>', 'only this agent, such as vtcode or hermes')
    .option('--since <day>', 'from this day on, such as 2026-12-01, yesterday or 30d')
    .option('--until <day>', 'up to and including this day')
    .option('--mine', 'only in your own prompts')
    .option('--changed <path>', 'only turns that changed this file: an absolute path, or the end of one');

type FilterFlags = ReturnType<ReturnType<typeof withFilters>['opts']>;

export const periodOf = ({ since, until }: { since?: string; until?: string }, now: number | undefined) => ({
  ...(since !== undefined && { since: dayOf(since, now)?.start ?? cutoffOf(since, now) }),
  ...(until !== undefined && { until: dayOf(until, now)?.end ?? cutoffOf(until, now) }),
});

export async function searchOf({ flags, job }: Run, words: string[], { phrase, since, until, ...others }: FilterFlags) {
  const { text, unknownFilters, ...typed } = splitFilters(phrase ? '' : words.join(' '), flags.now);
  const filters = { ...typed.filters, ...others };
  if (phrase) filters.phrases = [words.join(' ')];
  Object.assign(filters, periodOf({ since, until }, flags.now));
  if (filters.project && /^\.{1,2}$|[\\/]/.test(filters.project) && statOf(filters.project))
    filters.project = realPathOf(path.resolve(filters.project));

  const first = (await storesFor(flags, job)).map((store) => targetOf(store, flags));
  return { request: { first, text, filters, folders: [startOf(flags)] }, unknownFilters };
}
