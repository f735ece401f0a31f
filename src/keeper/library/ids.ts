import * as path from 'node:path';
import { LATEST, matchesOf, onlyMatch, shortenerFor, type Titled } from '../../core/id-matching';
import { indexById, oldestFirst, type Session } from '../../core/items';
import { emptyReport, noteSetback, type Report } from '../../core/job';
import { refusal } from '../../core/wording/refusals';
import type { StoreRef } from '../../stores/store';
import { realPathOf } from '../../system/files';
import { copiesOf } from '../archive/copies';
import { loadCatalog } from '../archive/saved-catalog';
import { lostStores } from '../identity/known-stores';
import { openContext } from '../identity/opening';
import { fallbackPolicyOf, momentOf, type Context } from '../records/context';
import { readJournal } from '../records/journal';
import { presenceIn, viewRoster } from '../records/seen';
import { titleOfItem } from './pages';
import { resumeOnlyIn } from './resume-only';
import { listTrash } from './trash';

type Listing = (context: Context) => Titled[] | Promise<Titled[]>;

/** Where ids are found. Listing them changes nothing. */
const places = {
  async store(context) {
    const { sessions } = await context.store.scan(momentOf(context, fallbackPolicyOf(context)));
    return [...sessions, ...(await resumeOnlyIn(context, sessions, copiesOf(context.records)))]
      .toSorted((a, b) => oldestFirst(b, a))
      .map(({ id, parentId, updatedAt }) => ({
        id,
        parents: parentId === null ? undefined : [parentId],
        time: updatedAt,
        title: () => context.store.titleOf(id),
      }));
  },
  archive: ({ records }) =>
    Array.from(copiesOf(records), ([id, [copy]]) => ({
      id,
      time: copy?.label?.updatedAt,
      title: () => copy?.label?.title,
    })),
  trash: async (context) =>
    (await listTrash(context)).map((item) => ({
      id: item.id,
      time: item.removedAt,
      title: () => titleOfItem(context, item),
    })),
  /** A pin's record can outlive its session. */
  pins: ({ records }) => Array.from(records.pinsForDisplay().keys(), (id) => ({ id, title: () => undefined })),
  /** Sessions that are or once were in the store. They have no time, so `latest` never picks one. */
  past: async (context): Promise<Titled[]> => [
    ...(await places.trash(context)).map((item) => ({ ...item, time: null })),
    ...[
      ...viewRoster(context.records).values(),
      ...readJournal(context.records).entries.flatMap(({ items }) => items),
    ].map(({ id, title }) => ({ id, title: () => title })),
  ],
} satisfies Record<string, Listing>;

export type Place = keyof typeof places;
const EVERYWHERE: readonly Place[] = ['store', 'archive', 'past', 'pins'];

/** An id appears once for each place that has it. */
export async function namedIn(context: Context, among: readonly Place[]): Promise<Titled[]> {
  await loadCatalog(context.records);
  const found: Titled[][] = [];
  for (const place of among) found.push(await places[place](context));
  return found
    .flat()
    .map((each) => ({ ...each, parents: each.parents ?? context.store.archiving?.parentsOf(each.id) }));
}

/** Like `namedIn`, but across stores, and skipping any place that cannot be read. */
async function readableIn(contexts: readonly Context[], among: readonly Place[]): Promise<Titled[]> {
  const found: Titled[][] = [];
  for (const context of contexts)
    for (const place of among) found.push(await namedIn(context, [place]).catch(() => []));
  for (const { job } of contexts) await job.pause();
  return found.flat();
}

/** Short ids are unique across the store, archive and history, so every command reads them the same way. */
export async function shortIds(context: Context, { ids }: { ids: string[] }): Promise<(string | undefined)[]> {
  const known = await readableIn([context], EVERYWHERE);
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

/** Whether the store or its archive has exactly this id. It needs no scan. */
function holderTest({ store, records }: Context, typed: ReadonlySet<string>): (id: string) => boolean {
  const isInStore = presenceIn(store);
  let archived: ReadonlyMap<string, unknown> | undefined;
  return (id) => {
    try {
      return isInStore(id) || (archived ??= copiesOf(records, typed)).has(id);
    } catch {
      // The command itself reports a store that it cannot read.
      return false;
    }
  };
}

/**
 * Turns what the user typed into whole ids, from the places that the command acts on. `elsewhere` is tried for what
 * nothing `here` matches. Text that matches nothing is returned, for the command to report as missing.
 */
export async function resolveIds(
  here: readonly Context[],
  typed: readonly string[],
  among: readonly Place[],
  elsewhere: readonly Context[] = [],
): Promise<string[]> {
  const spellings = new Set([...typed, ...typed.map(withoutLastSlash)]);
  const holders = [...here, ...elsewhere].map((context) => holderTest(context, spellings));
  let known: Titled[] | undefined, usable: Titled[] | undefined;

  async function resolve(text: string): Promise<string> {
    const given = withoutLastSlash(text);
    const held = [text, given].find((id) => holders.some((holds) => holds(id)));
    if (held !== undefined) return held;
    // Check all known ids first, so that a removed session's full id is not taken as a prefix of another.
    known ??= await readableIn(here, EVERYWHERE);
    if (known.some(({ id, parents }) => id === given || parents?.includes(given))) return given;

    usable ??= (await Promise.all(here.map((context) => namedIn(context, among)))).flat();
    const match = onlyMatch(given, matchesOf(given, usable));
    if (given === LATEST) return match?.id ?? given;
    if (match) {
      // A prefix of a parent's id means the parent, even if the command can reach only its subagent.
      const parents = known.filter(({ id }) => match.parents?.includes(id));
      return (matchesOf(given, [match, ...parents])[0] ?? match).id;
    }
    const inPath = here.map((context) => idInPath(context, given)).find(Boolean);
    if (inPath !== undefined) return inPath;

    // A short id that was printed for this store never means another project's session.
    const ours = new Set(matchesOf(given, known).map(({ id }) => id));
    const others = (await readableIn(elsewhere, among)).filter(({ id }) => ours.size === 0 || ours.has(id));
    return onlyMatch(given, matchesOf(given, others))?.id ?? given;
  }

  const ids = new Set<string>();
  for (const text of typed) ids.add(await resolve(text));
  return [...ids];
}

export const wholeIds = (
  context: Context,
  { typed, among = EVERYWHERE }: { typed: string[]; among?: readonly Place[] },
): Promise<string[]> => resolveIds([context], typed, among);

/** Looks in this store's own archive, then in those of projects that have moved or are gone. */
export async function findArchived(
  context: Context,
  { typed, generation }: { typed: string[]; generation?: number },
): Promise<{ items: { id: string; generation?: number }[]; from?: StoreRef }> {
  const lost = lostStores(context)
    .filter(({ store }) => store.kind === context.store.ref.kind)
    .map((target) => openContext(target, context.job));
  const ids = await resolveIds([context], typed, ['archive'], lost);
  const holds = ({ records }: Context): boolean => copiesOf(records, new Set(ids)).size > 0;
  const from = holds(context) ? undefined : lost.find(holds);
  return { items: ids.map((id) => ({ id, generation })), from: from?.store.ref };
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
