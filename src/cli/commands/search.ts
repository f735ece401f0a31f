import type { Command } from '@commander-js/extra-typings';
import { meanwhile } from '../../core/meanwhile';
import { canBeQuoted, quoted, USUAL_SHELL } from '../../core/shell';
import { oneLine, sentences } from '../../core/text';
import { formatLocalTime, timeOrNull } from '../../core/times';
import { describeNoStore, hitCount } from '../../core/wording/search';
import type { Hit, SearchRequest } from '../../keeper/search';
import { countArgument, usageError } from '../flags';
import { passedOverLines } from '../output';
import { anywhere, callHome, showProgress, type Run } from '../running';
import { searchOf, withFilters } from '../search-flags';

const LOOK_EVERY_MS = 400;
const EARLY_HITS = 5;
const TITLE_LENGTH = 70;

export const search = (program: Command) =>
  withFilters(program.command('search [text...]'))
    .description('search every known store and its archive')
    .option('--limit <count>', 'how many hits to show', countArgument, 20)
    .action(
      anywhere(async (run, words, { limit, ...given }) => {
        const { flags } = run;
        if (words.length === 0 && Object.keys(given).every((name) => name === 'phrase'))
          throw usageError('Give some text, or a filter such as --changed.');
        const { request: sought, unknownFilters } = await searchOf(run, words, given);
        const { first, filters } = sought;
        const request = { ...sought, limit };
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
    const early = { ...request, limit: Math.min(request.limit, EARLY_HITS), onlyIfIndexing: true };
    // The final search reports whatever is wrong.
    const { hits } = await callHome(run, 'search', early).catch(() => ({ hits: [] }));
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
  isTakenBack,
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
  isTakenBack,
  archived,
  generation,
  title,
  updatedAt: timeOrNull(updatedAt),
  project,
  agent: store.kind,
  root: store.root,
});

function hitLines(hit: Hit): string[] {
  const { id, turn, at, snippet, isTakenBack, archived, generation, title, project, owner } = hit;
  const day = at !== null && formatLocalTime(at).slice(0, 10);
  const facts = [
    owner,
    project,
    day,
    turn > 0 && `turn ${turn}`,
    isTakenBack && 'taken back',
    archived && 'archived',
  ].filter(Boolean);
  const name = oneLine(id);
  const word = /^\w[\w.:-]*$/.test(name) || !canBeQuoted(name, USUAL_SHELL) ? name : quoted(name, USUAL_SHELL);
  const show = [
    'session-keeper show',
    word,
    generation !== null && `--copy ${generation}`,
    turn > 0 && `--turn ${turn}`,
  ];
  return [
    oneLine(`${oneLine(title, TITLE_LENGTH)} (${facts.join(', ')})`),
    `  ${snippet}`,
    `  ${sentences(...show)}`,
    '',
  ];
}
