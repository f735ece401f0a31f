import { errorCode, errorSentence } from '../../core/errors';
import { parseQuery, snippetFinder, type Query } from '../../core/search-text';
import { DAY } from '../../core/times';
import type { Cursor } from '../../core/transcript/model';
import { describeUnavailable } from '../../core/wording/summaries';
import { loadSqlJs } from '../../system/sql-js';
import { openContext, type Context, type HomeContext, type Target } from '../context';
import { documentsOf, type Document } from '../views/documents';
import { listStores } from '../machine/listing';
import type { Match } from './shard';
import { StoreIndex, type IndexState } from './store-index';

/** Only this many of a store's latest matches are ranked, which bounds the time for a very common word. */
const CANDIDATES = 500;
const HITS_PER_SESSION = 3;

export interface Hit {
  id: string;
  turn: number;
  snippet: string;
  archived: boolean;
  generation: number | null;
  title: string;
  updatedAt: number | null;
  cursor: Cursor;
  target: Target;
}

export interface SearchScope {
  /** This workspace's stores, which come first. All others ever opened follow. */
  first: Target[];
}

const indexes = new Map<string, StoreIndex>();

async function indexOf({ records }: Context): Promise<StoreIndex> {
  const sql = await loadSqlJs();
  const index = indexes.get(records.folder) ?? new StoreIndex(sql, records);
  indexes.set(records.folder, index);
  return index;
}

const readableIn = async (context: Context): Promise<Document[]> =>
  (await documentsOf(context)).filter(({ problem }) => problem === null);

/** Reindexes the named sessions, or all, even if the index looks current. */
export async function rebuildIndex(context: Context, ids?: readonly string[]): Promise<IndexState> {
  const named = ids && new Set(ids);
  return (await indexOf(context)).update(await readableIn(context), context.job, {
    distrust: (id) => named?.has(id) ?? true,
  });
}

/** Updates every store's index. A store that cannot be read is reported and skipped. */
export async function prepareSearch(
  home: HomeContext,
  scope: SearchScope & { onlyFirst?: boolean },
): Promise<IndexState> {
  const result = { rows: 0, saved: true, problems: [] as string[] };
  const listed = scope.onlyFirst
    ? scope.first.map((target) => ({ target, isMissed: false }))
    : await listStores(home, scope);
  for (const { target, isMissed } of listed) {
    if (isMissed) result.problems.push(describeUnavailable(target.store));
    try {
      const context = openContext(target, home.job);
      const { rows, saved, problems } = await (
        await indexOf(context)
      ).update(await readableIn(context), home.job, { warm: true });
      result.rows += rows;
      result.saved &&= saved;
      result.problems.push(...problems);
    } catch (error) {
      if (errorCode(error) === 'cancelled') throw error;
      result.problems.push(errorSentence(error));
    }
  }
  return result;
}

/** Searches the indexes as they are, even while `prepareSearch` is still building them. */
export async function search(
  home: HomeContext,
  { text, limit, ...scope }: SearchScope & { text: string; limit: number },
): Promise<Hit[]> {
  const query = parseQuery(text);
  if (query.phrases.length === 0) return [];
  const targets = (await listStores(home, scope)).map(({ target }) => target);
  for (let retries = 0; ; retries++) {
    const here = bestHits(home, targets.slice(0, scope.first.length), query, limit);
    const hits = [...here, ...bestHits(home, targets.slice(scope.first.length), query, limit - here.length)];
    // Another window may have replaced a shard under us.
    if (retries === 2 || !targets.some((target) => loadedIndex(home, target)?.isIncomplete)) return hits;
    await prepareSearch(home, scope);
  }
}

function loadedIndex({ job }: HomeContext, target: Target): StoreIndex | undefined {
  try {
    return indexes.get(openContext(target, job).records.folder);
  } catch {
    // `prepareSearch` has reported why this store cannot be opened.
    return undefined;
  }
}

type Candidate = Match & { target: Target; index: StoreIndex };

function candidatesIn(home: HomeContext, target: Target, query: Query, most: number): Candidate[] {
  const index = loadedIndex(home, target);
  const candidates: Candidate[] = [];
  for (const shard of index?.searchOrder ?? []) {
    if (!index || candidates.length >= most) break;
    for (const match of index.unlessBroken(shard, () => shard.find(query, most - candidates.length)) ?? []) {
      const ageDays = Math.max(0, home.now - (match.piece.updatedAt ?? 0)) / DAY;
      // Recent work wins a tie, and so does a session over its own archived copy.
      const bonus = 0.3 / (1 + ageDays / 30) + (match.piece.generation === null ? 0.01 : 0);
      if (index.isLive(match.piece)) candidates.push({ ...match, score: match.score + bonus, target, index });
    }
  }
  return candidates;
}

function bestHits(home: HomeContext, targets: readonly Target[], query: Query, limit: number): Hit[] {
  if (limit <= 0) return [];
  const candidates = targets
    .flatMap((target) => candidatesIn(home, target, query, Math.max(CANDIDATES, 4 * limit)))
    .sort((a, b) => b.score - a.score);
  const findSnippet = snippetFinder(query);
  const turnsShown = new Map<string, string[]>();
  const hits: { hit: Hit; score: number }[] = [];
  for (const { shard, piece, row, score, target, index } of candidates) {
    if (hits.length === limit) break;
    const session = `${target.store.root}/${piece.id}`;
    const turns = turnsShown.get(session) ?? [];
    const stored = turns.length < HITS_PER_SESSION ? index.unlessBroken(shard, () => shard.rows(row, 1)[0]) : undefined;
    if (!stored) continue;
    const { snippet, exactness, position } = findSnippet(stored.texts);
    // Skip a hit that an archived copy repeats. Compare the text, since a reused id can be another session.
    const said = `${stored.turn} ${snippet}`;
    if (turns.includes(said)) continue;
    turnsShown.set(session, [...turns, said]);
    const { id, generation, title, updatedAt } = piece;
    const hit = {
      id,
      turn: stored.turn,
      snippet,
      archived: generation !== null,
      generation,
      title,
      updatedAt,
      cursor: stored.cursor,
      target,
    };
    // Prompts and replies rank above tool output.
    hits.push({ hit, score: score + exactness + (position < 2 ? 0.5 : 0) });
  }
  return hits.sort((a, b) => b.score - a.score).map(({ hit }) => hit);
}
