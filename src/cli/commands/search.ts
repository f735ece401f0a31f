import * as path from 'node:path';
import type { Command } from '@commander-js/extra-typings';
import { meanwhile } from '../../core/meanwhile';
import { dayOf, splitFilters } from '../../core/search-filters';
import { canBeQuoted, quoted } from '../../core/shell';
import { oneLine, sentences } from '../../core/text';
import { formatLocalTime, timeOrNull } from '../../core/times';
import { describeNoStore, hitCount } from '../../core/wording/search';
import type { Hit, SearchRequest } from '../../keeper/search';
import { realPathOf, statOf } from '../../system/files';
import { cutoffOf } from '../durations';
import { startOf, storesFor, targetOf } from '../find-store';
import { countArgument, usageError } from '../flags';
import { passedOverLines } from '../output';
import { anywhere, callHome, showProgress, type Run } from '../running';

const LOOK_EVERY_MS = 500;
const EARLY_HITS = 5;
const SHELL = process.platform === 'win32' ? 'powershell' : 'posix';

export const search = (program: Command) =>
  program
    .command('search [text...]')
    .description('search every known store and its archive')
    .option('--phrase', 'the words must stand together, in this order')
    .option('--project <name>', "only this project, by its name or its folder's path")
    .option('--agent <kind>', 'only this agent, such as vtcode or hermes')
    .option('--since <day>', 'from this day on, such as 2026-12-01, yesterday or 30d')
    .option('--until <day>', 'up to and including this day')
    .option('--mine', 'only in your own prompts')
    .option('--changed <path>', 'only turns that changed this file: an absolute path, or the end of one')
    .option('--limit <count>', 'how many hits to show', countArgument, 20)
    .action(
      anywhere(async (run, words, { limit, phrase, since, until, ...others }) => {
        const { flags, job } = run;
        if (words.length === 0 && [since, until, ...Object.values(others)].every((given) => given === undefined))
          throw usageError('Give some text, or a filter such as --changed.');
        const { text, unknownFilters, ...typed } = splitFilters(phrase ? '' : words.join(' '), flags.now);
        const filters = { ...typed.filters, ...others };
        if (phrase) filters.phrases = [words.join(' ')];
        if (since !== undefined) filters.since = dayOf(since, flags.now)?.start ?? cutoffOf(since, flags.now);
        if (until !== undefined) filters.until = dayOf(until, flags.now)?.end ?? cutoffOf(until, flags.now);
        if (filters.project && /^\.{1,2}$|[\\/]/.test(filters.project) && statOf(filters.project))
          filters.project = realPathOf(path.resolve(filters.project));

        const first = (await storesFor(flags, job)).map((store) => targetOf(store, flags));
        const request = { first, text, filters, limit, folders: [startOf(flags)] };
        const preparing = callHome(run, 'prepareSearch', { first });
        const state = await (flags.json ? preparing : meanwhile(preparing, LOOK_EVERY_MS, earlyHits(run, request)));
        const { problems, passedOver, saved, whyUnsaved } = state;
        const { hits, hasMore, hasNoStore } = await callHome(run, 'search', request);
        return {
          json: {
            hits: hits.map(hitJson),
            hasMore,
            unknownFilters,
            problems,
            passedOver,
            indexSaved: saved,
            whyUnsaved,
          },
          lines: () => [
            ...hits.flatMap(hitLines),
            ...unknownFilters.map(({ message, advice }) => sentences(message, advice)),
            ...problems.map((each) => `Some history could not be searched. ${oneLine(each)}`),
            ...passedOverLines(passedOver),
          ],
          summary: sentences(
            `${hitCount(hits.length)}.`,
            hasNoStore && `${describeNoStore(filters)} "session-keeper stores" lists them.`,
            hasMore && 'More sessions match: raise --limit, or add a filter.',
            hits.length > 0 && '"session-keeper resume ID" goes on with a session in its agent.',
            whyUnsaved && oneLine(whyUnsaved),
          ),
        };
      }),
    );

/** Shows the first hits once, while the index is still being built. Standard output gets only the final ones. */
function earlyHits(run: Run, request: SearchRequest): () => Promise<void> {
  let wereShown = false;
  return async () => {
    if (wereShown) return;
    const { hits } = await callHome(run, 'search', { ...request, limit: Math.min(request.limit, EARLY_HITS) });
    if (!(wereShown = hits.length > 0)) return;
    const lines = ['First hits, from the latest sessions:', '', ...hits.flatMap(hitLines), 'Indexing the rest…', ''];
    showProgress('');
    process.stderr.write(`${lines.join('\n')}\n`);
  };
}

const hitJson = ({
  id,
  turn,
  at,
  snippet,
  archived,
  generation,
  title,
  updatedAt,
  project,
  target: { store },
}: Hit) => ({
  id,
  turn,
  at: timeOrNull(at),
  snippet,
  archived,
  generation,
  title,
  updatedAt: timeOrNull(updatedAt),
  project,
  agent: store.kind,
  root: store.root,
});

function hitLines({ id, turn, at, snippet, archived, generation, title, project, owner }: Hit): string[] {
  const day = at !== null && formatLocalTime(at).slice(0, 10);
  const facts = [owner, project, day, turn > 0 && `turn ${turn}`, archived && 'archived'].filter(Boolean);
  const name = oneLine(id);
  const word = /^\w[\w.:-]*$/.test(name) || !canBeQuoted(name, SHELL) ? name : quoted(name, SHELL);
  const show = [
    'session-keeper show',
    word,
    generation !== null && `--copy ${generation}`,
    turn > 0 && `--turn ${turn}`,
  ];
  return [oneLine(`${title} (${facts.join(', ')})`), `  ${snippet}`, `  ${sentences(...show)}`, ''];
}
