import * as path from 'node:path';
import { sessionOrder, type GroupId, type SortOrder } from '../../core/groups';
import type { Session } from '../../core/items';
import { isWorkAtRisk, protectionOf } from '../../core/plan';
import { titleWithKin } from '../../core/wording/words';
import { keepsEverything } from '../archive/wanted';
import { isOnlyCopy } from '../changes/objections';
import { listArchive, type ArchivedRow } from '../library/archived';
import { archiveAloneAfter } from '../library/opening';
import { pageOf, titleOfItem, type Page, type PageRequest } from '../library/pages';
import { rowMaker, type Row } from '../library/rows';
import { isKeptElsewhere, type TrashItem } from '../library/trash';
import type { Context } from '../records/context';
import { projectKey, sidebarOf, type Member, type Sidebar } from './overview';

/** A row of the sidebar: a session in the store, or a copy with history that the store does not have. */
export type SidebarRow = { children: number } & ({ session: Row } | { copy: ArchivedRow; isEarlier: boolean });

export interface TrashRow extends TrashItem {
  title: string;
  path: string;
  kept: boolean;
  /** Keep Everything keeps it from being deleted, since it may be the only copy. */
  isHeld: boolean;
}

const filters = {
  all: () => true,
  pinned: ({ pin }: Session) => pin !== null,
  removable: (session: Session) => protectionOf(session) === null,
  forgettable: (session: Session) => (protectionOf(session) ?? 'resume-only') === 'resume-only',
  abandoned: ({ state }: Session) => state === 'abandoned',
};

export type SessionFilter = keyof typeof filters;

export async function rows(
  context: Context,
  request: PageRequest & { source: { filter: SessionFilter }; order: SortOrder },
): Promise<Page<Row>> {
  const sidebar = await sidebarOf(context);
  const sessions = sidebar.surveyed.sessions.filter(filters[request.source.filter]).sort(sessionOrder(request.order));
  return searchedPageOf(context, sessions, request, rowMaker(context, sidebar.surveyed));
}

const sidebarFilters = {
  atRisk: (member: Member) => 'session' in member && isWorkAtRisk(member.session),
  pinned: ({ isPinned }: Member) => isPinned,
};

export type SidebarFilter = keyof typeof sidebarFilters;

export type SidebarSource =
  | { groups: GroupId[] }
  | { project: string | null }
  | { parent: string }
  | { ids: string[] }
  /** One flat list, so that no subagent that passes is hidden under a parent that does not. */
  | { filter: SidebarFilter };

function membersOf({ members, here }: Sidebar, source: SidebarSource): Member[] {
  if ('filter' in source) return here.filter(sidebarFilters[source.filter]);
  if ('groups' in source) return source.groups.flatMap((group) => members.get(group) ?? []);
  if (!('ids' in source))
    return members.get('parent' in source ? `/${source.parent}` : projectKey(source.project)) ?? [];
  const ids = new Set(source.ids);
  return [...members.values()].flat().filter(({ id }) => ids.has(id));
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
  const sidebar = await sidebarOf(context);
  const { members, earlier } = sidebar;
  const rowOf = rowMaker(context, sidebar.surveyed);
  const named = new Set('ids' in source ? source.ids : selected);
  const sorted = membersOf(sidebar, source).toSorted(sessionOrder(order));
  const all = [...sorted, ...('parent' in source ? (earlier.get(source.parent) ?? []) : [])];
  const shown = all.filter(({ id }, position) => position < limit || named.has(id));
  const page = await pageOf(context, shown, { offset: 0, limit: Infinity }, (member): SidebarRow => {
    if ('generation' in member) return { copy: member, isEarlier: true, children: 0 };
    const nested = (members.get(`/${member.id}`)?.length ?? 0) + (earlier.get(member.id)?.length ?? 0);
    const children = 'filter' in source ? 0 : nested;
    return 'session' in member
      ? { session: rowOf(member.session), children }
      : { copy: member.copy, isEarlier: false, children };
  });
  return { ...page, total: all.length };
}

export async function trashRows(context: Context, request: PageRequest): Promise<Page<TrashRow>> {
  const [{ trash, surveyed }, isKept] = [await sidebarOf(context), keepsEverything(context)];
  return searchedPageOf(context, trash, request, (item) => ({
    ...item,
    title: titleOfItem(context, item),
    path: context.store.trash.pathOf(item),
    kept: isKeptElsewhere(item, surveyed.copiesById),
    isHeld: isKept && isOnlyCopy(context, item, surveyed.copiesById),
  }));
}

export async function archiveRows(
  context: Context,
  request: PageRequest & { only?: 'deletable' | 'restorable' },
): Promise<Page<ArchivedRow>> {
  const { only } = request;
  const listed = await sidebarOf(context).then(
    ({ archive }) => archive,
    (failure: unknown) => listArchive(context, archiveAloneAfter(context, failure)),
  );
  const all = listed.filter((row) => !only || (only === 'deletable' ? row.deletable : !row.inStore));
  return searchedPageOf(context, all, request, (row) => row);
}

/** Like `pageOf`, but with `text` it looks through all of the list. `total` is then still that of the whole list. */
async function searchedPageOf<
  T,
  R extends Parameters<typeof titleWithKin>[0] & { id: string; project?: string | null },
>(context: Context, all: readonly T[], request: PageRequest, toRow: (member: T) => R): Promise<Page<R>> {
  const words = request.text?.toLowerCase().match(/\S+/g);
  if (!words) return pageOf(context, all, request, toRow);
  const hasWords = (text: string): boolean => words.every((word) => text.toLowerCase().includes(word));
  const [byTitle, byId]: [R[], R[]] = [[], []];
  for (const member of all) {
    await context.job.pause();
    const row = toRow(member);
    if (hasWords(row.title)) byTitle.push(row);
    else if (hasWords([titleWithKin(row), row.id, path.basename(row.project ?? '')].join(' '))) byId.push(row);
    if (byTitle.length === request.limit) break;
  }
  return { rows: [...byTitle, ...byId].slice(0, request.limit), total: all.length };
}
