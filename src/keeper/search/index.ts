import * as path from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { errorCode, KeeperError } from '../../core/errors';
import type { Filters } from '../../core/search-filters';
import { indexTerms, matcherOf, parseQuery, snippetFinder, type IndexTerms, type Query } from '../../core/search-text';
import { DAY } from '../../core/times';
import type { Cursor, Passage } from '../../core/transcript/model';
import { realPathOf } from '../../system/files';
import { copiesOf, type CopiesById } from '../archive/copies';
import type { HomeContext, Target } from '../records/context';
import { deleteIndex } from '../records/index-files';
import { openTranscript, type Transcript } from '../transcripts/transcripts';
import { candidatesIn, cursorsOf, isInRange, withoutCommon } from './candidates';
import { IndexDatabase, isIndexDamaged } from './database';
import { changedIn, passagesOf, textsOf, type Searchable } from './documents';
import { isChangedFile, reachOf, type Reach } from './narrowing';
import { hasLostIndex, preparedFor, prepareSearch, type PreparedStore, type SearchScope } from './preparing';

const HITS_PER_SESSION = 3;

export interface Hit {
  id: string;
  turn: number;
  snippet: string;
  archived: boolean;
  generation: number | null;
  title: string;
  /** The agent's name. */
  owner: string;
  /** The project's name. */
  project: string;
  updatedAt: number | null;
  cursor: Cursor;
  target: Target;
}

export interface SearchRequest extends SearchScope {
  text: string;
  filters?: Filters;
  limit: number;
  /** The workspace's folders. In a store that spans projects, their sessions come first. */
  folders?: string[];
}

export interface Found {
  hits: Hit[];
  /** Further sessions match. */
  hasMore: boolean;
  /** What to mark in a hit's transcript. */
  words: string[];
  /** No known store has the project or the agent that the filters name. */
  hasNoStore?: boolean;
}

/** A document to check against its source. Without `cursors`, all of it is read. */
interface Lead {
  store: PreparedStore;
  document: Pick<Searchable, 'id' | 'generation' | 'updatedAt'>;
  isInPrompt: boolean;
  isInWorkspace?: boolean;
  cursors?: () => Iterable<Cursor>;
}

type Scored = { hit: Hit; score: number };
type Judge = (passage: Passage, lead: Lead) => { snippet: string; score: number } | undefined;

function judgeBy(query: Query, filters: Filters): Judge {
  const [matches, findSnippet, { changed, mine }] = [matcherOf(query), snippetFinder(query), filters];
  return (passage, { store, document, cursors }) => {
    const texts = textsOf(passage).slice(0, mine ? 1 : undefined);
    const isHit =
      texts.some(Boolean) &&
      // The index has applied the dates to its own rows.
      (cursors !== undefined || isInRange(passage.startedAt ?? document.updatedAt, filters)) &&
      (!changed || changedIn(passage).some((named) => isChangedFile(store, document.id, named, changed))) &&
      matches(texts.join('\n'));
    if (!isHit) return undefined;
    const { snippet, exactness, position } = findSnippet(texts);
    // Prompts rank above replies, and those above tool output.
    return { snippet, score: exactness + ([0.75, 0.5][position] ?? 0) };
  };
}

async function* passagesAt(transcript: Transcript, cursors: Iterable<Cursor>): AsyncGenerator<Passage> {
  for (const cursor of cursors) {
    for await (const passage of transcript.read(cursor)) {
      yield passage;
      break;
    }
  }
}

/** Reads only as far as the caller asks for hits. */
async function* hitsOf(
  { job, now }: HomeContext,
  lead: Lead,
  judge: Judge,
  catalogs: Map<PreparedStore, CopiesById>,
): AsyncGenerator<Scored, void> {
  const { store, document, cursors } = lead;
  const { id, generation, updatedAt } = document;
  // Recent work wins a tie, and this workspace comes before all others.
  const bonus = 0.2 / (1 + Math.max(0, now - (updatedAt ?? 0)) / DAY / 30) + (lead.isInWorkspace ? 1000 : 0);
  try {
    await job.pause();
    const transcript = await openTranscript({ ...store.context, job }, document, () => {
      if (!catalogs.has(store)) catalogs.set(store, copiesOf(store.context.records));
      return catalogs.get(store)?.get(id);
    });
    const { title, archived, project, agent } = transcript.header;
    if (archived && generation === null) return;
    for await (const passage of cursors ? passagesAt(transcript, cursors()) : passagesOf(transcript)) {
      const { turn, cursor } = passage;
      const verdict = judge(passage, lead);
      const hit = verdict && {
        id,
        turn,
        snippet: verdict.snippet,
        archived,
        generation,
        title,
        owner: agent,
        project: store.projects ? project : store.context.target.store.name,
        updatedAt,
        cursor,
        target: store.context.target,
      };
      if (hit) yield { hit, score: verdict.score + bonus };
    }
  } catch (error) {
    // A session that has gone or cannot be read gives no hit. `prepareSearch` reports what cannot be read.
    if (['cancelled', 'too-few-hits'].includes(errorCode(error))) throw error;
  }
}

function leadsIn(
  stores: readonly PreparedStore[],
  index: IndexDatabase | undefined,
  terms: IndexTerms,
  filters: Filters,
): Lead[] {
  const byId = new Map(
    stores.map((store) => [
      store.context.records.id,
      { store, lacked: new Set(store.unindexed.map(({ key }) => key)) },
    ]),
  );
  const indexed: Lead[] = [];
  for (const candidate of index ? candidatesIn(index, terms, filters) : []) {
    const { document, prompts } = candidate;
    const { store, lacked } = byId.get(document.store) ?? {};
    if (index && store && !lacked?.has(document.key))
      indexed.push({
        store,
        document: document.facts,
        isInPrompt: prompts.length > 0,
        cursors: () => cursorsOf(index, candidate),
      });
  }
  return [
    ...indexed,
    ...stores.flatMap((store) => store.unindexed.map((document) => ({ store, document, isInPrompt: false }))),
  ];
}

/** Every session gets one hit before any gets a second, so that a long one cannot hide the others. */
async function collect(
  home: HomeContext,
  leads: readonly Lead[],
  judge: Judge,
  limit: number,
  perSession: number,
): Promise<Pick<Found, 'hits' | 'hasMore'>> {
  const scored: Scored[] = [];
  const sessions = new Map<string, { said: Set<string>; sources: AsyncGenerator<Scored, void>[] }>();
  const opened: AsyncGenerator<Scored, void>[] = [];
  const catalogs = new Map<PreparedStore, CopiesById>();
  let hasMore = false;
  try {
    for (const lead of leads) {
      const key = `${lead.store.context.records.id}/${lead.document.id}`;
      const source = hitsOf(home, lead, judge, catalogs);
      opened.push(source);
      if (sessions.get(key)?.sources.push(source)) continue;
      const { value: first } = await source.next();
      if (!first) continue;
      if ((hasMore = scored.length >= limit)) break;
      scored.push(first);
      sessions.set(key, { said: new Set([`${first.hit.turn} ${first.hit.snippet}`]), sources: [source] });
    }
    for (const { said, sources } of sessions.values()) {
      // A session's other copies come first, since they may be another conversation under a reused id.
      for (const source of sources.toReversed()) {
        for (let next; said.size < perSession && scored.length < limit && (next = (await source.next()).value);) {
          const { size } = said;
          if (said.add(`${next.hit.turn} ${next.hit.snippet}`).size > size) scored.push(next);
        }
      }
    }
  } finally {
    for (const source of opened) await source.return();
  }
  return { hits: scored.sort((a, b) => b.score - a.score).map(({ hit }) => hit), hasMore };
}

/** Ends a search that has read many passages for few hits. */
function impatient(judge: Judge): Judge {
  let missesLeft = 10;
  return (passage, lead) => {
    const verdict = judge(passage, lead);
    if (lead.cursors) missesLeft += verdict ? 2 : -1;
    if (missesLeft < 0) throw new KeeperError('too-few-hits', '');
    return verdict;
  };
}

async function searchOnce(home: HomeContext, reach: Reach, query: Query, filters: Filters, limit: number) {
  const sources: { stores: PreparedStore[]; index: IndexDatabase | undefined }[] = [];
  const find = (terms: IndexTerms, judge: Judge) => {
    const leads = sources
      .flatMap(({ stores, index }) => leadsIn(stores, index, terms, filters))
      .filter(({ store, document }) => reach.covers(store, document.id));
    for (const lead of leads) lead.isInWorkspace = reach.isInWorkspace(lead.store, lead.document.id);
    const rank = ({ isInWorkspace, isInPrompt }: Lead): number => 2 * Number(isInWorkspace) + Number(isInPrompt);
    leads.sort((a, b) => rank(b) - rank(a) || (b.document.updatedAt ?? 0) - (a.document.updatedAt ?? 0));
    return collect(home, leads, judge, limit, query.terms.length > 0 ? HITS_PER_SESSION : 1);
  };
  try {
    for (const dataFolder of new Set(reach.stores.map(({ context }) => context.dataFolder))) {
      const stores = reach.stores.filter(({ context }) => context.dataFolder === dataFolder);
      sources.push({ stores, index: openIfUsable(dataFolder, stores) });
    }
    const [terms, judge] = [indexTerms(query), judgeBy(query, filters)];
    const fewer = sources.reduce((left, { index }) => (index ? withoutCommon(index, left) : left), terms);
    if (isDeepStrictEqual(fewer, terms)) return await find(terms, judge);
    // A word can be common elsewhere and rare here. Then the index is asked for it after all.
    return await find(fewer, impatient(judge)).catch((error: unknown) => {
      if (errorCode(error) !== 'too-few-hits') throw error;
      return find(terms, judge);
    });
  } finally {
    for (const { index } of sources) index?.close();
  }
}

/** If the index could not be opened while preparing either, all documents are already marked to be read. */
function openIfUsable(dataFolder: string, stores: readonly PreparedStore[]): IndexDatabase | undefined {
  try {
    return IndexDatabase.open(dataFolder);
  } catch (error) {
    if (
      isIndexDamaged(error) ||
      (errorCode(error) === 'database-busy' && stores.every(({ unindexed }) => unindexed.length === 0))
    )
      throw error;
    return undefined;
  }
}

/** Follows `prepareSearch`, and uses what that has indexed so far. Each hit is checked against its source. */
export async function search(
  home: HomeContext,
  { text, filters: given = {}, limit, folders = [], ...scope }: SearchRequest,
): Promise<Found> {
  const changed = given.changed?.replaceAll('\\', '/').replace(/^\.\//, '');
  const filters = {
    ...given,
    changed: changed && path.isAbsolute(changed) ? realPathOf(changed).replaceAll('\\', '/') : changed,
  };
  const query = parseQuery(text, filters.phrases);
  const words = query.terms.length === 0 && changed ? [path.basename(changed)] : query.terms;
  const narrows = [filters.project, filters.agent, filters.since, filters.until, filters.mine, changed].some(Boolean);
  if (query.terms.length === 0 && !narrows) return { hits: [], hasMore: false, words };
  const run = async (): Promise<Found> => {
    const reach = reachOf(home, preparedFor(home, scope) ?? [], filters, folders);
    const hasNoStore = reach.stores.length === 0 && (filters.project ?? filters.agent) !== undefined;
    return { ...(await searchOnce(home, reach, query, filters, limit)), words, hasNoStore };
  };
  if (hasLostIndex(home)) await prepareSearch(home, scope);
  return run().catch(async (error: unknown) => {
    if (!isIndexDamaged(error)) throw error;
    deleteIndex(home.dataFolder);
    await prepareSearch(home, scope);
    return run();
  });
}
