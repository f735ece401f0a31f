import * as path from 'node:path';
import type { Command } from '@commander-js/extra-typings';
import { splitFilters } from '../core/search-filters';
import { realPathOf, statOf } from '../system/files';
import type { Run } from './calling';
import { periodOf } from './durations';
import { startOf, storesFor, targetOf } from './find-store';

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

export async function searchOf(run: Run, words: string[], { phrase, since, until, ...others }: FilterFlags) {
  const { flags } = run;
  const { text, unknownFilters, ...typed } = splitFilters(phrase ? '' : words.join(' '), flags.now);
  const filters = { ...typed.filters, ...others, ...periodOf({ since, until }, flags.now) };
  if (phrase) filters.phrases = [words.join(' ')];

  if (filters.project && /^\.{1,2}$|[\\/]/.test(filters.project) && statOf(filters.project))
    filters.project = realPathOf(path.resolve(filters.project));

  const first = (await storesFor(run)).map((store) => targetOf(store, flags));
  return { request: { first, text, filters, folders: [startOf(flags)] }, unknownFilters };
}
