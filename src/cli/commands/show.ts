import type { Command } from '@commander-js/extra-typings';
import { printable } from '../../core/text';
import type { Target } from '../../keeper/context';
import { perform } from '../../keeper/operations';
import type { StoreRef } from '../../stores/store';
import { callerFor, nearestOf, storesFor } from '../find-store';
import { countArgument, type StoreFlags } from '../flags';
import { anywhere } from '../running';

export const targetsOf = (stores: StoreRef[], flags: StoreFlags): Target[] =>
  stores.map((store) => ({ ...callerFor(flags), store, limits: {}, trusted: true }));

export const show = (program: Command) =>
  program
    .command('show <id>')
    .description('print a transcript')
    .option('--markdown', 'as Markdown')
    .option('--raw <byte>', "only the log's line at this offset", countArgument)
    .option('--generation <number>', 'this archived copy', countArgument)
    .action(
      anywhere(async ({ flags, job }, typed, { markdown, raw: at, generation }) => {
        const stores = await storesFor(flags, job);
        const scope = { nearest: targetsOf(nearestOf(stores, flags), flags), others: targetsOf(stores, flags) };
        const { target, id } = await perform(
          'findTranscript',
          callerFor(flags),
          { ...scope, typed, generation },
          { job },
        );
        const format = flags.json ? 'json' : markdown ? 'markdown' : 'plain';
        if (at === undefined) return perform('transcriptText', target, { id, generation, format }, { job });
        const raw = await perform('rawLine', target, { id, generation, at }, { job });
        return { json: { id, raw }, summary: printable(raw) };
      }),
    );
