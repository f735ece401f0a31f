import { createHash } from 'node:crypto';
import { GROUPS, placeSessions, sessionOrder, type GroupId, type Placement, type SortOrder } from '../core/groups';
import { indexById, type Item, type Plan, type Reason, type Session } from '../core/items';
import { isWorkAtRisk, protectionOf } from '../core/plan';
import type { Store } from '../stores/store';
import { loosenApproval } from './answers';
import { listArchive, type ArchivedRow } from './archive/listing';
import type { Context } from './context';
import { statusOf, tally, type Status, type Tally } from './status';
import { survey } from './survey';
import { listTrash, type TrashItem } from './trash';

export interface Overview extends Status {
  groups: (Tally & { id: GroupId })[];
  /** Differs whenever any row would. */
  revision: string;
}

export interface Row extends Session {
  title: string;
  path: string;
  due: boolean;
  reasons: Reason[];
  subagents: number;
  resumable: boolean;
}

export interface TrashRow extends TrashItem {
  title: string;
  path: string;
}

export interface PageRequest {
  offset: number;
  limit: number;
}

export interface Page<T> {
  rows: T[];
  total: number;
}

/** The last overview's lists, from which its pages are cut. */
interface Listing {
  sessions: Session[];
  /** By group id for top rows, and by `/` and the parent's id for nested ones. */
  children: Map<string, Session[]>;
  plan: Plan;
  /** Made when a page first needs it. */
  verdicts?: Map<string, Item>;
  due: Set<string>;
  trash: TrashItem[];
  archive: ArchivedRow[];
}

const listings = new WeakMap<Store, Listing>();

export async function overview(
  context: Context,
  { fresh, changed }: { fresh?: boolean; changed?: string[] },
): Promise<Overview> {
  if (fresh) context.store.forget();
  const surveyed = await survey(context, changed);
  if (!surveyed.blocker) await loosenApproval(context, surveyed.policy);
  const trash = await listTrash(context);
  const status = await statusOf(context, surveyed, trash);
  const { sessions, plan } = surveyed;

  const due = new Set(status.blocked === null ? plan.remove.map(({ id }) => id) : []);
  const placements = placeSessions(sessions, due, (session) => !status.ownerMayDelete && isWorkAtRisk(session));
  const children = new Map<string, Session[]>();
  for (const { session, shownIn, under } of placements) {
    const key = under === null ? shownIn : `/${under}`;
    const siblings = children.get(key) ?? [];
    children.set(key, siblings);
    siblings.push(session);
  }
  listings.set(context.store, {
    sessions,
    children,
    plan,
    due,
    trash,
    archive: listArchive(context, sessions, surveyed.catalog),
  });

  const revision = createHash('sha1').update(JSON.stringify([status.policy, status.readOnly, status.blocked]));
  revision.update([...context.records.pinsForDisplay().keys()].join());
  revision.update(
    placements
      .map(
        ({ session, group }) =>
          `${session.fingerprint}${session.state}${session.copy ?? ''}${group}${session.pin?.reason ?? ''}`,
      )
      .join(),
  );
  return { ...status, groups: summarise(placements), revision: revision.digest('hex') };
}

function summarise(placements: readonly Placement[]): Overview['groups'] {
  return GROUPS.flatMap((id) => {
    // Finished subagents are nested under a live parent, but are not live.
    const members = placements.filter(({ shownIn, group }) => shownIn === id && (id !== 'live' || group === id));
    return members.length > 0 ? { id, ...tally(members.map(({ session }) => session)) } : [];
  });
}

async function listingOf(context: Context): Promise<Listing> {
  if (!listings.has(context.store)) await overview(context, {});
  return listings.get(context.store) as Listing;
}

const filters = {
  all: () => true,
  pinned: ({ pin }: Session) => pin !== null,
  removable: (session: Session) => protectionOf(session) === null,
  abandoned: ({ state }: Session) => state === 'abandoned',
  atRisk: isWorkAtRisk,
};

export type SessionFilter = keyof typeof filters;
export type RowSource = { group: GroupId } | { parent: string } | { filter: SessionFilter };

export async function rows(
  context: Context,
  request: PageRequest & { source: RowSource; order: SortOrder },
): Promise<Page<Row>> {
  const { store } = context;
  const listing = await listingOf(context);
  const { sessions, children, plan, due } = listing;
  const verdicts = (listing.verdicts ??= indexById([...plan.keep, ...plan.remove]));
  const { source } = request;
  const members =
    'filter' in source
      ? sessions.filter(filters[source.filter])
      : (children.get('group' in source ? source.group : `/${source.parent}`) ?? []);
  return pageOf(context, members.toSorted(sessionOrder(request.order)), request, (session) => ({
    ...session,
    title: store.titleOf(session.id),
    path: store.pathOf({ id: session.id, kind: 'session' }),
    resumable: Boolean(store.transcripts?.resumeCommand?.(session.id)),
    due: due.has(session.id),
    reasons: verdicts.get(session.id)?.reasons ?? [],
    subagents: children.get(`/${session.id}`)?.length ?? 0,
  }));
}

export async function trashRows(context: Context, request: PageRequest): Promise<Page<TrashRow>> {
  const { store } = context;
  return pageOf(context, (await listingOf(context)).trash, request, (item) => ({
    ...item,
    title: titleOfItem(context, item),
    path: store.trash.pathOf(item),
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
