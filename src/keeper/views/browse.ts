import { sessionOrder, type GroupId, type SortOrder } from '../../core/groups';
import { indexById, type Item, type Reason, type Session } from '../../core/items';
import { isWorkAtRisk, protectionOf } from '../../core/plan';
import type { ArchivedRow } from '../archive/listing';
import { isKeptCopied } from '../archive/upkeep';
import type { Context } from '../context';
import { isKeptElsewhere, type TrashItem } from '../removal/trash';
import { isGrowing, listingOf, projectKey, type Listing } from './overview';

export interface Row extends Session {
  title: string;
  path: string;
  due: boolean;
  /** The archive has a current copy, or the session is live and its copy is kept up to date. */
  kept: boolean;
  isGrowing: boolean;
  reasons: Reason[];
  resumable: boolean;
}

/** A row of the sidebar: a session in the store, or a copy with history that the store does not have. */
export type SidebarRow = { children: number } & ({ session: Row } | { copy: ArchivedRow; isEarlier: boolean });

export interface TrashRow extends TrashItem {
  title: string;
  path: string;
  kept: boolean;
}

export interface PageRequest {
  offset: number;
  limit: number;
}

export interface Page<T> {
  rows: T[];
  total: number;
}

const filters = {
  all: () => true,
  pinned: ({ pin }: Session) => pin !== null,
  removable: (session: Session) => protectionOf(session) === null,
  forgettable: (session: Session) => (protectionOf(session) ?? 'resume-only') === 'resume-only',
  abandoned: ({ state }: Session) => state === 'abandoned',
  atRiskHere: (session: Session, { sessionsHere }: Listing) => sessionsHere.has(session) && isWorkAtRisk(session),
};

export type SessionFilter = keyof typeof filters;

export async function rows(
  context: Context,
  request: PageRequest & { source: { filter: SessionFilter }; order: SortOrder },
): Promise<Page<Row>> {
  const listing = await listingOf(context);
  const passes = filters[request.source.filter];
  const sessions = listing.sessions.filter((session) => passes(session, listing)).sort(sessionOrder(request.order));
  return pageOf(context, sessions, request, rowMaker(context, listing));
}

export type SidebarSource = { groups: GroupId[] } | { project: string | null } | { parent: string } | { ids: string[] };

function keysOf(source: Exclude<SidebarSource, { ids: string[] }>): string[] {
  if ('groups' in source) return source.groups;
  return ['parent' in source ? `/${source.parent}` : projectKey(source.project)];
}

/** Sessions named in `selected` are included even if they lie beyond the page. */
export async function sidebarRows(
  context: Context,
  {
    source,
    order,
    limit,
    selected = [],
  }: { source: SidebarSource; order: SortOrder; limit: number; selected?: string[] },
): Promise<Page<SidebarRow>> {
  const listing = await listingOf(context);
  const { members, earlier } = listing;
  const rowOf = rowMaker(context, listing);
  const keys = 'ids' in source ? [...members.keys()] : keysOf(source);
  const named = new Set('ids' in source ? source.ids : selected);
  const sorted = keys
    .flatMap((key) => members.get(key) ?? [])
    .filter(({ id }) => !('ids' in source) || named.has(id))
    .sort(sessionOrder(order));
  const all = [...sorted, ...('parent' in source ? (earlier.get(source.parent) ?? []) : [])];
  const shown = all.filter(({ id }, position) => position < limit || named.has(id));
  const page = await pageOf(context, shown, { offset: 0, limit: Infinity }, (member): SidebarRow => {
    if ('generation' in member) return { copy: member, isEarlier: true, children: 0 };
    const children = (members.get(`/${member.id}`)?.length ?? 0) + (earlier.get(member.id)?.length ?? 0);
    return 'session' in member
      ? { session: rowOf(member.session), children }
      : { copy: member.copy, isEarlier: false, children };
  });
  return { ...page, total: all.length };
}

function rowMaker(context: Context, listing: Listing): (session: Session) => Row {
  const { store } = context;
  const { plan, due, titles } = listing;
  const verdicts = (listing.verdicts ??= indexById([...plan.keep, ...plan.remove]));
  const isCopiedAgain = isKeptCopied(context);
  return (session) => {
    const { id, fingerprint, copy, state } = session;
    const known = titles.get(id);
    const title = known?.fingerprint === fingerprint ? known.title : store.titleOf(id);
    titles.set(id, { fingerprint, title });
    return {
      ...session,
      title,
      path:
        (session.isResumeOnly ? store.archiving?.findCompanion(id) : undefined) ??
        store.pathOf({ id, kind: 'session' }),
      resumable: Boolean(store.transcripts?.resumeCommand?.(id)),
      due: due.has(id),
      isGrowing: isGrowing(session, context.now),
      kept: copy === 'current' || (copy === 'behind' && state === 'live' && isCopiedAgain(session)),
      reasons: verdicts.get(id)?.reasons ?? [],
    };
  };
}

export async function trashRows(context: Context, request: PageRequest): Promise<Page<TrashRow>> {
  const { trash, catalog } = await listingOf(context);
  return pageOf(context, trash, request, (item) => ({
    ...item,
    title: titleOfItem(context, item),
    path: context.store.trash.pathOf(item),
    kept: isKeptElsewhere(item, catalog),
  }));
}

export async function archiveRows(
  context: Context,
  request: PageRequest & { only?: 'deletable' | 'restorable' },
): Promise<Page<ArchivedRow>> {
  const { only } = request;
  const all = (await listingOf(context)).archive.filter(
    (row) => !only || (only === 'deletable' ? row.deletable : !row.inStore),
  );
  return pageOf(context, all, request, (row) => row);
}

export function titleOfItem(
  { store }: Context,
  item: Pick<Item, 'id' | 'kind' | 'title'> & { batch?: string },
): string {
  return item.title ?? (item.kind === 'leftover' ? item.id : store.titleOf(item.id, item.batch));
}

/** Titles cost a read of each log, so only the rows of a page get one. */
export async function pageOf<T, R>(
  { job }: Context,
  all: readonly T[],
  { offset, limit }: PageRequest,
  toRow: (member: T) => R,
): Promise<Page<R>> {
  const page: R[] = [];
  for (const member of all.slice(offset, offset + limit)) {
    await job.pause();
    page.push(toRow(member));
  }
  return { rows: page, total: all.length };
}
