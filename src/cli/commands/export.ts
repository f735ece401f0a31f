import * as path from 'node:path';
import { Command } from '@commander-js/extra-typings';
import { groupBy } from '../../core/items';
import { mergeReports } from '../../core/job';
import { sentences } from '../../core/text';
import { describeNoStore } from '../../core/wording/search';
import { describeReplaced } from '../../core/wording/summaries';
import { sessionCount } from '../../core/wording/words';
import { perform } from '../../keeper/operations';
import type { Exported } from '../../keeper/transcripts/exporting';
import { callHome } from '../calling';
import { passedOverLines, reported, usageError } from '../output';
import { anywhere } from '../running';
import { searchOf, withFilters } from '../search-flags';

export const exportSessions = withFilters(new Command('export').arguments('<folder> [text...]'))
  .description('write a Markdown file for each session that a search finds, or for all')
  .option('--mask', 'replace what looks like a secret with ***')
  .action(
    anywhere(async (run, named, words, { mask, ...given }) => {
      if (named.trim() === '') throw usageError('Name a folder to export to.');
      const folder = path.resolve(named);
      const { request, unknownFilters } = await searchOf(run, words, given);
      const { problems, passedOver } = await callHome(run, 'prepareSearch', { first: request.first });
      const everything = { ...request, limit: Infinity, orAll: words.length === 0 };
      const { hits, hasNoStore } = await callHome(run, 'search', everything);

      const reports: Exported[] = [];
      let files: string[] = [];
      for (const found of groupBy(hits, ({ target }) => target.store.root).values()) {
        const [first] = found;
        if (!first || reports.at(-1)?.cancelled) break;
        const sessions = [
          ...new Map(found.map(({ id, generation }) => [`${id}/${generation}`, { id, generation }])).values(),
        ];
        const report = await perform('exportToFolder', first.target, { sessions, folder, mask, taken: files }, run);
        reports.push(report);
        files = files.concat(report.files);
      }

      const summary = sentences(
        files.length === 0 ? 'No session was exported.' : `Exported ${sessionCount(files.length)} to ${folder}.`,
        describeReplaced(reports),
        hasNoStore && describeNoStore(request.filters),
        files.length > 0 && !mask && 'They hold any secrets that the sessions do. Add --mask before you share them.',
      );
      const lines = [
        unknownFilters.map(({ message, advice }) => sentences(message, advice)),
        problems.map((each) => `Some history could not be read. ${each}`),
        passedOverLines(passedOver),
      ];
      const json = { files, unknownFilters, problems, passedOver };
      return reported(mergeReports(...reports), summary, json, { lines, troubled: problems.length > 0 });
    }),
  );
