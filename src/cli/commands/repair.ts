import { Command } from '@commander-js/extra-typings';
import { describeCompletion, describeReindex } from '../../core/wording/summaries';
import { countArgument, refuseFutureNow } from '../flags';
import { onSessions } from '../named-sessions';
import { reported } from '../output';

/** `undefined` stands for every session. */
const namedOrAll = (ids: string[]): string[] | undefined => (ids.length > 0 ? ids : undefined);

export const reindex = new Command('reindex')
  .arguments('[id...]')
  .description("rebuild the agent's own indexes, and our search index")
  .option('--metadata-only', 'leave our search index to the next search')
  .option('--snippet-bytes <count>', 'tinyagents: how much of each message is indexed (2000)', countArgument)
  .action(
    onSessions({ among: ['store'] }, async (run, ids, { metadataOnly }) => {
      const report = await run.call('reindex', { ids: namedOrAll(ids), metadataOnly });
      const { done: repaired, updated = [], pinned, indexedRows: searchRows, ownerIndexRows } = report;
      const json = { repaired, updated, pinned, indexedRows: ownerIndexRows ?? searchRows, searchRows };
      // Scripts may read this field for a store that only its agent changes.
      const handover = run.features.removes ? undefined : { commands: [], caveats: [] };
      return reported(report, describeReindex(report, run.owner), { ...json, handover }, { named: ids.length > 0 });
    }),
  );

export const complete = new Command('complete')
  .arguments('[id...]')
  .description('mark abandoned sessions as completed')
  .action(
    onSessions({ among: ['store'] }, async (run, ids) => {
      refuseFutureNow(run.flags);
      const report = await run.call('markCompleted', { ids: namedOrAll(ids) });
      const json = { completed: report.done, pinned: report.pinned };
      return reported(report, describeCompletion(report, run.owner), json, { named: ids.length > 0 });
    }),
  );
