import { Command } from '@commander-js/extra-typings';
import { meanwhile } from '../../core/meanwhile';
import { canBeQuoted, quoted, USUAL_SHELL } from '../../core/shell';
import { oneLine, sentences } from '../../core/text';
import { timeOrNull } from '../../core/times';
import { describeNoStore, factsOfHit, hitCount } from '../../core/wording/search';
import type { Hit, SearchRequest } from '../../keeper/search';
import { callHome, type Run } from '../calling';
import { countArgument } from '../flags';
import { indented, passedOverLines, pick, safeLines, usageError } from '../output';
import { anywhere, showProgress } from '../running';
import { searchOf, withFilters } from '../search-flags';

const LOOK_EVERY_MS = 400;
const EARLY_HITS = 5;
const TITLE_LENGTH = 70;

export const search = withFilters(new Command('search').arguments('[text...]'))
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
      const indexing = { problems, passedOver, whyUnsaved };
      const { hits, hasMore, hasNoStore } = await callHome(run, 'search', request);
      return {
        json: { hits: hits.map(hitJson), hasMore, unknownFilters, ...indexing, indexSaved: saved },
        lines: () => [
          hits.map(hitLines),
          unknownFilters.map(({ message, advice }) => sentences(message, advice)),
          problems.map((each) => `Some history could not be searched. ${each}`),
          passedOverLines(passedOver),
        ],
        summary: sentences(
          `${hitCount(hits.length)}.`,
          hasNoStore && `${describeNoStore(filters)} "session-keeper stores" lists them.`,
          hasMore && 'More sessions match: raise --limit, or add a filter.',
          hits.length > 0 && '"session-keeper resume ID" goes on with a session in its agent.',
          whyUnsaved,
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
    const lines = safeLines([
      'First hits, from the latest sessions:',
      '',
      hits.map(hitLines),
      'Indexing the rest…',
      '',
    ]);
    showProgress('');
    process.stderr.write(`${lines.join('\n')}\n`);
  };
}

const hitJson = (hit: Hit) => ({
  ...pick(hit, 'id', 'turn', 'snippet', 'isTakenBack', 'archived', 'generation', 'title', 'project'),
  at: timeOrNull(hit.at),
  updatedAt: timeOrNull(hit.updatedAt),
  agent: hit.target.store.kind,
  root: hit.target.store.root,
});

function hitLines(hit: Hit): string[] {
  const { turn, snippet, generation, title } = hit;
  const id = oneLine(hit.id);
  const word = /^\w[\w.:-]*$/.test(id) || !canBeQuoted(id, USUAL_SHELL) ? id : quoted(id, USUAL_SHELL);
  const show = sentences(
    'session-keeper show',
    word,
    generation !== null && `--copy ${generation}`,
    turn > 0 && `--turn ${turn}`,
  );
  return [`${oneLine(title, TITLE_LENGTH)} (${factsOfHit(hit).join(', ')})`, ...indented([snippet, show]), ''];
}
