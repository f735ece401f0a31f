import * as path from 'node:path';
import { t } from '@vscode/l10n';
import { isCancelled, KeeperError, unlessItFails } from '../../core/errors';
import { LATEST, matchesOf, onlyMatch, shortenerFor, SHORTEST, type Titled } from '../../core/id-matching';
import { compareText, indexById, oldestFirst, type Session } from '../../core/items';
import { emptyReport, noteSetback, type Report } from '../../core/job';
import { parseTime } from '../../core/times';
import { refusal } from '../../core/wording/refusals';
import type { TrashEntry } from '../../stores/store';
import { realPathOf } from '../../system/files';
import { archivedIds } from '../archive/copies';
import { isSessionId } from '../archive/wanted';
import { goneStores, knownTargets } from '../identity/known-stores';
import { openContext } from '../identity/opening';
import type { Context, HomeContext, Target } from '../records/context';
import { readJournal } from '../records/journal';
import { presenceIn, seenIn } from '../records/seen';
import { StoreRecords } from '../records/store-records';
import { Library, type Place } from './library';
import { openLibrary } from './opening';
import { titleOfItem } from './pages';
import { remainsIn } from './remains';

// What the user means by an id, which can be a part of one, and in which store.

/** `past` has the sessions that were once in the store. A pin's record can outlive its session too. */
export type IdSource = Place | 'past' | 'pins';
const EVERYWHERE: readonly IdSource[] = ['store', 'archive', 'trash', 'past', 'pins'];

/** An id appears once for each place that has it. Only those that `latest` may pick have a time. */
export function namedIn(context: Context, library: Library, among: readonly IdSource[]): Titled[] {
  const { store, records } = context;
  const sources: Record<IdSource, () => Titled[]> = {
    store: () =>
      library.sessions
        .toSorted((a, b) => oldestFirst(b, a))
        .map(({ id, updatedAt }) => ({ id, time: updatedAt, title: () => library.titleOf(id) })),
    archive: () =>
      Array.from(library.copies, ([id, [copy]]) => ({
        id,
        time: isSessionId(context, id) ? copy?.label?.updatedAt : null,
        title: () => copy?.label?.title,
      })),
    trash: () =>
      store.trash
        .list()
        .sort((a, b) => compareText(b.batch, a.batch) || compareText(b.id, a.id))
        .map((entry) => ({
          id: entry.id,
          time: among.includes('past') ? null : removalTimeOf(records, entry),
          title: () => titleOfItem(context, entry),
        })),
    past: () =>
      [
        ...Array.from(seenIn(records), ([id, { title }]) => ({ id, title })),
        ...remainsIn(context),
        ...readJournal(records).entries.flatMap(({ items }) => items),
      ].map(({ id, title }) => ({ id, title: () => title })),
    pins: () => Array.from(records.pinsForDisplay().keys(), (id) => ({ id, title: () => undefined })),
  };
  return among.flatMap((source) => sources[source]()).map((each) => ({ ...each, parents: library.parentsOf(each.id) }));
}

const removalTimeOf = (records: StoreRecords, { batch }: TrashEntry): number | null =>
  parseTime(records.removal(batch).peek()?.removedAt ?? '');

/** One store, in which ids are looked up. It is scanned only if a whole id does not settle the matter. */
class IdBook {
  private opened: Promise<Library> | undefined;
  private readonly isInStore: (id: string) => boolean;
  private archived: Set<string> | undefined;
  private readonly lists = new Map<readonly IdSource[], Titled[]>();

  constructor(readonly context: Context) {
    this.isInStore = presenceIn(context.store);
  }

  holds(id: string): boolean {
    const isArchived = (): boolean => (this.archived ??= new Set(archivedIds(this.context.records))).has(id);
    // The command itself reports a store that it cannot read.
    return [this.isInStore, isArchived].some((test) => unlessItFails(() => test(id)));
  }

  /** Unless `strictly`, a place that cannot be read is passed over. */
  async list(among: readonly IdSource[], { strictly = false } = {}): Promise<(Titled & { book: IdBook })[]> {
    const { context } = this;
    const passOver = (error: unknown): never[] => {
      if (strictly || isCancelled(error)) throw error;
      return [];
    };
    const library = among.includes('store')
      ? await (this.opened ??= openLibrary(context).then((opened) => opened.library)).catch(
          (error: unknown) => new Library(context, passOver(error)),
        )
      : new Library(context);
    try {
      if (!this.lists.has(among)) this.lists.set(among, namedIn(context, library, among));
    } catch (error) {
      passOver(error);
    }
    return (this.lists.get(among) ?? []).map((each) => ({ ...each, book: this }));
  }
}

const booksOf = ({ job }: HomeContext, targets: readonly Target[]): IdBook[] =>
  targets.flatMap((target) => unlessItFails(() => new IdBook(openContext(target, job))) ?? []);

async function listAll(books: readonly IdBook[], ...request: Parameters<IdBook['list']>): ReturnType<IdBook['list']> {
  const lists = [];
  for (const book of books) lists.push(await book.list(...request));
  return lists.flat();
}

/** Short ids are unique across the store, archive and history, so every command reads them the same way. */
export async function shortIds(
  home: HomeContext,
  { ids, stores }: { ids: string[]; stores: Target[] },
): Promise<(string | undefined)[]> {
  const known = await listAll(booksOf(home, stores), EVERYWHERE);
  return ids.map(shortenerFor(new Set(known.flatMap(({ id, parents = [] }) => [id, ...parents]))));
}

/** The id at the end of a path into the store, taken from the current folder or from the project. */
function idInPath({ store }: Context, given: string): string | undefined {
  const inside = realPathOf(store.ref.root) + path.sep;
  const leadsInside = (from: string): boolean =>
    (realPathOf(path.resolve(from, path.dirname(given))) + path.sep).startsWith(inside);
  return path.basename(given) !== given && ['.', path.dirname(store.ref.root)].some(leadsInside)
    ? path.basename(given)
    : undefined;
}

const withoutLastSlash = (text: string): string => text.replace(path.sep === '/' ? /(?<=.)\/+$/ : /(?<=.)[\\/]+$/, '');

export interface IdSearch {
  typed: string[];
  /** The places that the command acts on. */
  among?: readonly IdSource[];
  /** The stores where the user stands. */
  nearest: Target[];
  /** Where to look for an id that those lack. */
  beyond?: 'known stores' | 'gone stores';
  kind?: string;
  /** Only a command that can lose nothing may take the beginning of an id, or one that many stores have, for a session in another store. */
  effect?: 'reads' | 'restores';
}

/** Without a `target`, no store has it. The command then reports the text as missing. */
export interface FoundId {
  id: string;
  target?: Target;
}

/** Turns what the user typed into whole ids, each with its store. */
export async function findIds(home: HomeContext, search: IdSearch): Promise<FoundId[]> {
  const { typed, among = EVERYWHERE, nearest, beyond, kind, effect } = search;
  const [isHarmless, onlyReads] = [effect !== undefined, effect === 'reads'];
  const here = booksOf(home, nearest);
  const farTargets = (): Target[] =>
    beyond === undefined ? [] : beyond === 'gone stores' ? goneStores(home) : knownTargets(home, { withDropped: true });
  let others: IdBook[] | undefined;
  const elsewhere = (): IdBook[] =>
    (others ??= booksOf(
      home,
      farTargets().filter(({ store }) => (kind ?? store.kind) === store.kind),
    ).filter((book) => !here.some(({ context }) => context.records === book.context.records)));
  const mayReach = (id: string, { context }: IdBook): boolean => isHarmless || !context.store.isCommonId?.(id);
  const found = (id: string, book: IdBook | undefined): FoundId => ({ id, target: book?.context.target });

  async function find(text: string): Promise<FoundId> {
    const given = withoutLastSlash(text);
    for (const id of [text, given]) {
      const holder = here.find((book) => book.holds(id));
      if (holder) return found(id, holder);
    }
    // A removed session's whole id is no prefix of another, and a change to it never reaches its twin in another store.
    const known = await listAll(here, EVERYWHERE);
    const remembered = known.find(({ id, parents }) => id === given || parents?.includes(given));
    const holders =
      remembered && !isHarmless ? [] : elsewhere().filter((book) => book.holds(given) && mayReach(given, book));
    if (remembered ?? holders.length > 0)
      return found(given, onlyHolder(given, holders, onlyReads) ?? remembered?.book);

    const match = onlyMatch(given, matchesOf(given, await listAll(here, among, { strictly: true })));
    if (given === LATEST) return found(match?.id ?? given, match?.book);
    if (match) {
      // A prefix of a parent's id means the parent, even if the command can reach only its subagent.
      const parents = known.filter(({ id }) => match.parents?.includes(id));
      return found((matchesOf(given, [match, ...parents])[0] ?? match).id, match.book);
    }
    for (const book of here) {
      const id = idInPath(book.context, given);
      if (id !== undefined) return found(id, book);
    }

    // A short id that was printed for this store never means another project's session.
    const ours = indexById(matchesOf(given, known));
    const candidates = (await listAll(elsewhere(), among)).filter(
      ({ id, book }) =>
        (ours.size === 0 || ours.has(id)) &&
        mayReach(id, book) &&
        (isHarmless || id === given || (given.length >= SHORTEST && id.endsWith(given))),
    );
    const far = onlyMatch(given, matchesOf(given, candidates));
    const books = new Set(candidates.flatMap(({ id, book }) => (id === far?.id ? book : [])));
    return found(far?.id ?? given, onlyHolder(given, [...books], onlyReads));
  }

  const ids: FoundId[] = [];
  for (const text of typed) ids.push(await find(text));
  return [...new Map(ids.map((each) => [`${each.target?.store.root ?? ''} ${each.id}`, each])).values()];
}

/** A copied project has the same ids as its original. A store that is there comes before one that is gone. */
function onlyHolder(given: string, holders: readonly IdBook[], anyWillDo = false): IdBook | undefined {
  const present = holders.filter(({ context }) => context.store.ref.recordsId === undefined);
  const roots = present.map(({ context }) => context.store.ref.root).join(', ');
  if (present.length > 1 && !anyWillDo)
    throw new KeeperError(
      'ambiguous',
      t`"${given}" is in several stores, so nothing was done. Choose one with --dir: ${roots}.`,
    );
  return present[0] ?? holders[0];
}

/** User input is only matched against scanned sessions, never used as a path. Unknown ids go in the report. */
export function select(sessions: readonly Session[], ids: readonly string[]): { chosen: Session[]; report: Report } {
  const byId = indexById(sessions);
  const report = emptyReport();
  const chosen: Session[] = [];
  for (const id of new Set(ids)) {
    const session = byId.get(id);
    if (session) chosen.push(session);
    else noteSetback(report, id, refusal('missing'));
  }
  return { chosen, report };
}
