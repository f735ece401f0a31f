import * as path from 'node:path';
import { errorCode, throwIfCancelled } from '../../core/errors';
import type { Filters } from '../../core/search-filters';
import { FIT, foldInPlace, matcherOf, parseQuery, snippetOf, type Term } from '../../core/search-text';
import { DAY } from '../../core/times';
import { patternsOf } from '../../core/transcript/marks';
import type { Cursor, Passage } from '../../core/transcript/model';
import { realPathOf } from '../../system/files';
import { copiesOf, type CopiesById } from '../archive/copies';
import type { HomeContext, Target } from '../records/context';
import { deleteIndex } from '../records/index-files';
import { openTranscript, type Transcript } from '../transcripts/transcripts';
import { candidatesIn, isInRange, placesOf } from './candidates';
import { IndexDatabase, isIndexDamaged, type Place } from './database';
import { changedIn, passagesOf, textsOf, type Searchable } from './documents';
import { isChangedFile, reachOf, type Reach } from './narrowing';
import { hasLostIndex, preparedFor, prepareSearch, type PreparedStore, type SearchScope } from './preparing';

const HITS_PER_SESSION = 3;

export interface Hit {
  id: string;
  turn: number;
  /** The turn's time, or else the session's. */
  at: number | null;
  snippet: string;
  /** What to mark in the transcript. */
  words: string[];
  /** Where those stand in the snippet. */
  marks: [start: number, end: number][];
  /** It has the very words, and no other form or longer word in their place. */
  isExact: boolean;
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
  /** Gives all of a session's hits, and not only its best. */
  everyHit?: boolean;
  /** With no text and no filter, it finds every session instead of none. */
  orAll?: boolean;
  /** Finds nothing while `prepareSearch` is only checking the index, since the whole answer will soon follow. */
  onlyIfIndexing?: boolean;
  /** The workspace's folders. In a store that spans projects, their sessions come first. */
  folders?: string[];
}

export interface Found {
  hits: Hit[];
  /** Further sessions match. */
  hasMore: boolean;
  /** No known store has the project or the agent that the filters name. */
  hasNoStore?: boolean;
}

/** A document to check against its source. Without `places`, all of it is read. */
interface Lead {
  store: PreparedStore;
  document: Pick<Searchable, 'id' | 'generation' | 'updatedAt'>;
  rank: number;
  isInWorkspace?: boolean;
  places?: () => Iterable<Place>;
}

type Scored = { hit: Hit; score: number };
type Judge = (
  passage: Passage,
  lead: Lead,
) => (Pick<Hit, 'snippet' | 'words' | 'isExact'> & { score: number }) | undefined;

function judgeBy(terms: readonly Term[], filters: Filters): Judge {
  const [matchIn, { changed, mine }] = [matcherOf(terms), filters];
  return (passage, { store, document }) => {
    if (!isInRange(passage.startedAt ?? document.updatedAt, filters)) return undefined;
    if (changed && !changedIn(passage).some((named) => isChangedFile(store, document.id, named, changed)))
      return undefined;
    const { prompts, replies, others } = textsOf(passage);
    const texts = mine ? prompts : [...prompts, ...replies, ...others];
    const match = matchIn(texts);
    if (!match) return undefined;
    const { snippet, isTogether } = snippetOf(texts[match.position] ?? '', match.terms);
    // Prompts rank above replies, and those above tool output.
    const speaker = match.position < prompts.length ? 0.75 : match.position < prompts.length + replies.length ? 0.5 : 0;
    const words = terms.length === 0 && changed ? [path.basename(changed)] : match.terms;
    return { snippet, words, isExact: match.fit === FIT.exact, score: 10 * match.fit + Number(isTogether) + speaker };
  };
}

const marksIn = (snippet: string, words: string[]): Hit['marks'] =>
  patternsOf({ words })
    .flatMap((pattern) => [...foldInPlace(snippet).matchAll(pattern)])
    .map(({ index, 0: { length } }): [number, number] => [index, index + length])
    .sort(([a], [b]) => a - b);

async function* passagesAt(transcript: Transcript, places: Iterable<Place>): AsyncGenerator<Passage> {
  for (const { cursor, at } of places) {
    for await (const passage of transcript.read(cursor)) {
      yield { ...passage, startedAt: at };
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
  const { store, document, places } = lead;
  const { id, generation, updatedAt } = document;
  // Recent work wins a tie, and this workspace comes before all others.
  const bonus = 0.2 / (1 + Math.max(0, now - (updatedAt ?? 0)) / DAY / 30) + (lead.isInWorkspace ? 1000 : 0);
  try {
    await job.pause();
    const transcript = await openTranscript({ ...store.context, job }, { ...document, skipsRewinds: true }, () => {
      if (!catalogs.has(store)) catalogs.set(store, copiesOf(store.context.records));
      return catalogs.get(store)?.get(id);
    });
    const { title, archived, project, agent } = transcript.header;
    if (archived && generation === null) return;
    for await (const passage of places ? passagesAt(transcript, places()) : passagesOf(transcript)) {
      const { turn, cursor, startedAt } = passage;
      const verdict = judge(passage, lead);
      const hit = verdict && {
        id,
        turn,
        at: startedAt ?? updatedAt,
        snippet: verdict.snippet,
        words: verdict.words,
        marks: marksIn(verdict.snippet, verdict.words),
        isExact: verdict.isExact,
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
    throwIfCancelled(error);
  }
}

function leadsIn(
  stores: readonly PreparedStore[],
  index: IndexDatabase | undefined,
  terms: readonly Term[],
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
    const { document, rank } = candidate;
    const { store, lacked } = byId.get(document.store) ?? {};
    if (index && store && !lacked?.has(document.key))
      indexed.push({
        store,
        document: document.facts,
        rank,
        places: () => placesOf(index, candidate),
      });
  }
  return [...indexed, ...stores.flatMap((store) => store.unindexed.map((document) => ({ store, document, rank: 0 })))];
}

/** Every session gets one hit before any gets a second, so that a long one cannot hide the others. */
async function collect(
  home: HomeContext,
  leads: readonly Lead[],
  judge: Judge,
  { limit, perSession, hasWords }: { limit: number; perSession: number; hasWords: boolean },
): Promise<Pick<Found, 'hits' | 'hasMore'>> {
  // Without words, the parts of a long turn have nothing to tell them apart.
  const nameOf = ({ hit }: Scored): string => `${hit.turn} ${hasWords ? hit.snippet : ''}`;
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
      sessions.set(key, { said: new Set([nameOf(first)]), sources: [source] });
    }
    for (const { said, sources } of sessions.values()) {
      // A session's other copies come first, since they may be another conversation under a reused id.
      for (const source of sources.toReversed()) {
        for (let next; said.size < perSession && scored.length < limit && (next = (await source.next()).value);) {
          const { size } = said;
          if (said.add(nameOf(next)).size > size) scored.push(next);
        }
      }
    }
  } finally {
    for (const source of opened) await source.return();
  }
  return { hits: scored.sort((a, b) => b.score - a.score).map(({ hit }) => hit), hasMore };
}

async function searchOnce(
  home: HomeContext,
  reach: Reach,
  terms: readonly Term[],
  filters: Filters,
  { limit, everyHit }: Pick<SearchRequest, 'limit' | 'everyHit'>,
) {
  const sources: { stores: PreparedStore[]; index: IndexDatabase | undefined }[] = [];
  try {
    for (const dataFolder of new Set(reach.stores.map(({ context }) => context.dataFolder))) {
      const stores = reach.stores.filter(({ context }) => context.dataFolder === dataFolder);
      sources.push({ stores, index: openIfUsable(dataFolder, stores) });
    }
    const leads = sources
      .flatMap(({ stores, index }) => leadsIn(stores, index, terms, filters))
      .filter(({ store, document }) => reach.covers(store, document.id));
    for (const lead of leads) lead.isInWorkspace = reach.isInWorkspace(lead.store, lead.document.id);
    leads.sort(
      (a, b) =>
        Number(b.isInWorkspace) - Number(a.isInWorkspace) ||
        b.rank - a.rank ||
        (b.document.updatedAt ?? 0) - (a.document.updatedAt ?? 0),
    );
    const hasWords = terms.length > 0;
    const perSession = everyHit || (filters.changed && !hasWords) ? Infinity : hasWords ? HITS_PER_SESSION : 1;
    return await collect(home, leads, judgeBy(terms, filters), { limit, perSession, hasWords });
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
  { text, filters: given = {}, limit, everyHit, orAll, onlyIfIndexing, folders = [], ...scope }: SearchRequest,
): Promise<Found> {
  const changed = given.changed?.replaceAll('\\', '/').replace(/^\.\//, '');
  const filters = {
    ...given,
    changed: changed && path.isAbsolute(changed) ? realPathOf(changed).replaceAll('\\', '/') : changed,
  };
  const terms = parseQuery(text, filters.phrases);
  const narrows = [filters.project, filters.agent, filters.since, filters.until, filters.mine, changed].some(Boolean);
  const isNeedless = onlyIfIndexing && !preparedFor(home, scope)?.some(({ isIndexing }) => isIndexing);
  if (isNeedless || (terms.length === 0 && !narrows && !orAll)) return { hits: [], hasMore: false };
  const run = async (): Promise<Found> => {
    const reach = reachOf(home, preparedFor(home, scope) ?? [], filters, folders);
    const hasNoStore = reach.stores.length === 0 && (filters.project ?? filters.agent) !== undefined;
    return { ...(await searchOnce(home, reach, terms, filters, { limit, everyHit })), hasNoStore };
  };
  if (hasLostIndex(home)) await prepareSearch(home, scope);
  return run().catch(async (error: unknown) => {
    if (!isIndexDamaged(error)) throw error;
    deleteIndex(home.dataFolder);
    await prepareSearch(home, scope);
    return run();
  });
}
