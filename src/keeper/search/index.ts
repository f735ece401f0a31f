import * as path from 'node:path';
import { errorCode, throwIfCancelled } from '../../core/errors';
import type { Filters } from '../../core/search-filters';
import { FIT, matcherOf, parseQuery, snippetOf, type Term } from '../../core/search-text';
import { DAY } from '../../core/times';
import { matchesIn, patternsOf } from '../../core/transcript/marks';
import type { Cursor } from '../../core/transcript/model';
import { realPathOf } from '../../system/files';
import { copiesOf, type CopiesById } from '../archive/copies';
import type { Context, HomeContext, Target } from '../records/context';
import { deleteIndex } from '../records/index-files';
import { findTranscript, openTranscript } from '../transcripts/transcripts';
import { candidatesIn, isInRange, textsOf } from './candidates';
import { IndexDatabase, isIndexDamaged } from './database';
import { passagesOf, type Searchable } from './documents';
import { isChangedFile, reachOf, type Reach } from './narrowing';
import { textOf, type PassageText } from './passage-text';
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
  /** The user later rewound the conversation to before it. */
  isTakenBack: boolean;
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

/** A document that may have hits. Without `texts` from the index, its source is read. */
interface Lead {
  store: PreparedStore;
  document: Pick<Searchable, 'id' | 'generation' | 'updatedAt'>;
  rank: number;
  isInWorkspace?: boolean;
  texts?: Iterable<PassageText>;
}

type Scored = { hit: Hit; score: number };
type Judge = (
  passage: PassageText,
  lead: Lead,
) => (Pick<Hit, 'snippet' | 'words' | 'isExact'> & { score: number }) | undefined;

function judgeBy(terms: readonly Term[], filters: Filters): Judge {
  const [matchIn, { changed, mine }] = [matcherOf(terms), filters];
  return (passage, { store, document }) => {
    if (!isInRange(passage.startedAt ?? document.updatedAt, filters)) return undefined;
    if (changed && !passage.changed.some((named) => isChangedFile(store, document.id, named, changed)))
      return undefined;
    const { prompts, replies, others } = passage;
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

/** A session that has gone or cannot be read gives no hit. `prepareSearch` reports what cannot be read. */
async function* textsInSource(context: Context, document: Lead['document']): AsyncGenerator<PassageText> {
  try {
    for await (const passage of passagesOf(await openTranscript(context, document))) yield textOf(passage);
  } catch (error) {
    throwIfCancelled(error);
  }
}

/** Reads only as far as the caller asks for hits. */
async function* hitsOf(
  { job, now }: HomeContext,
  lead: Lead,
  judge: Judge,
  catalogs: Map<PreparedStore, CopiesById>,
): AsyncGenerator<Scored, void> {
  const { store, document } = lead;
  const { id, generation, updatedAt } = document;
  const context = { ...store.context, job };
  const { target } = context;
  // Recent work wins a tie, and this workspace comes before all others.
  const bonus = 0.2 / (1 + Math.max(0, now - (updatedAt ?? 0)) / DAY / 30) + (lead.isInWorkspace ? 1000 : 0);
  const found = await findTranscript(context, document, () => {
    if (!catalogs.has(store)) catalogs.set(store, copiesOf(context.records));
    return catalogs.get(store)?.get(id);
  }).catch(throwIfCancelled);
  // The session may have gone since it was indexed.
  if (!found || (found.archived && generation === null)) return;
  const { title, archived } = found;
  const project = store.projects ? found.project : target.store.name;
  const session = { id, generation, archived, title, owner: context.store.owner, project, updatedAt, target };
  for await (const passage of lead.texts ?? textsInSource(context, document)) {
    await job.pause();
    const verdict = judge(passage, lead);
    if (!verdict) continue;
    const [{ turn, cursor, startedAt, isTakenBack }, { score, ...shown }] = [passage, verdict];
    const marks = matchesIn(shown.snippet, patternsOf(shown)).map(({ start, end }): [number, number] => [start, end]);
    const hit = { ...session, ...shown, marks, turn, cursor, at: startedAt ?? updatedAt, isTakenBack };
    yield { hit, score: score + bonus };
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
      indexed.push({ store, document: document.facts, rank, texts: textsOf(index, candidate) });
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

/** Follows `prepareSearch`, and uses what that has indexed so far. */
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
