import * as path from 'node:path';
import type { Command } from '@commander-js/extra-typings';
import { dayOf } from '../../core/search-filters';
import { oneLine, sentences } from '../../core/text';
import { formatLocalTime, timeOrNull } from '../../core/times';
import type { Hit } from '../../keeper/search';
import { realPathOf, statOf } from '../../system/files';
import { cutoffOf } from '../durations';
import { startOf, storesFor, targetOf } from '../find-store';
import { countArgument, usageError } from '../flags';
import { passedOverLines } from '../output';
import { anywhere, callHome } from '../running';

export const search = (program: Command) =>
  program
    .command('search [text...]')
    .description('search every known store and its archive')
    .option('--phrase', 'the words must stand together, in this order')
    .option('--project <name>', "only this project, by its name or its folder's path")
    .option('--agent <kind>', 'only this agent, such as vtcode or hermes')
    .option('--since <day>', 'from this day on, such as 2026-12-01 or 30d')
    .option('--until <day>', 'up to and including this day')
    .option('--mine', 'only in your own prompts')
    .option('--changed <path>', 'only turns that changed this file: an absolute path, or the end of one')
    .option('--limit <count>', 'how many hits to show', countArgument, 20)
    .action(
      anywhere(async (run, words, { limit, phrase, since, until, project, ...others }) => {
        const { flags, job } = run;
        const text = words.join(' ');
        if (
          words.length === 0 &&
          [since, until, project, ...Object.values(others)].every((given) => given === undefined)
        )
          throw usageError('Give some text, or a filter such as --changed.');
        const filters = {
          ...others,
          project:
            project &&
            (/^\.{1,2}$|[\\/]/.test(project) && statOf(project) ? realPathOf(path.resolve(project)) : project),
          phrases: phrase ? [text] : [],
          since: since === undefined ? undefined : (dayOf(since)?.start ?? cutoffOf(since, flags.now)),
          until: until === undefined ? undefined : (dayOf(until)?.end ?? cutoffOf(until, flags.now)),
        };
        const first = (await storesFor(flags, job)).map((store) => targetOf(store, flags));
        const { problems, passedOver, saved, whyUnsaved } = await callHome(run, 'prepareSearch', { first });
        const { hits, hasMore, hasNoStore } = await callHome(run, 'search', {
          first,
          text: phrase ? '' : text,
          filters,
          limit,
          folders: [startOf(flags)],
        });
        return {
          json: { hits: hits.map(hitJson), hasMore, problems, passedOver, indexSaved: saved, whyUnsaved },
          lines: () => [
            ...hits.flatMap(hitLines),
            ...problems.map((each) => `Some history could not be searched. ${oneLine(each)}`),
            ...passedOverLines(passedOver),
          ],
          summary: sentences(
            hits.length === 1 ? '1 hit.' : `${hits.length} hits.`,
            hasNoStore && 'No known store has that project or agent. "session-keeper stores" lists them.',
            hasMore && 'More sessions match: raise --limit, or add a filter.',
            whyUnsaved && oneLine(whyUnsaved),
          ),
        };
      }),
    );

const hitJson = ({ id, turn, snippet, archived, generation, title, updatedAt, project, target: { store } }: Hit) => ({
  id,
  turn,
  snippet,
  archived,
  generation,
  title,
  updatedAt: timeOrNull(updatedAt),
  project,
  agent: store.kind,
  root: store.root,
});

function hitLines({ id, turn, snippet, archived, title, updatedAt, project, owner }: Hit): string[] {
  const day = updatedAt !== null && formatLocalTime(updatedAt).slice(0, 10);
  const facts = [owner, project, day, `turn ${turn}`, archived && 'archived'].filter(Boolean);
  return [oneLine(`${title} (${facts.join(', ')})`), `  ${snippet}`, `  ${oneLine(id)}`, ''];
}
