import { createHash } from 'node:crypto';
import { GROUPS, placeSessions, type GroupId, type Placeable, type Placement } from '../../core/groups';
import { tally, type Item, type Plan, type Session, type Tally } from '../../core/items';
import { isWorkAtRisk } from '../../core/plan';
import { MINUTE } from '../../core/times';
import type { Store } from '../../stores/store';
import { distrustListing } from '../archive/copies';
import { parentsOf } from '../archive/kin';
import { loosenApproval } from '../changes/approval';
import { surveyAndRestorePins } from '../keeping/markers';
import { listArchive, type ArchivedRow } from '../library/archived';
import { saveSessions } from '../library/saving';
import type { Survey } from '../library/survey';
import { listTrash, type TrashItem } from '../library/trash';
import type { Context } from '../records/context';
import { projectRows, splitByProject, type ProjectRow } from './other-projects';
import { statusOf, type Status } from './status';

export const isGrowing = ({ state, updatedAt }: Session, now: number): boolean =>
  state === 'live' || Math.abs(now - (updatedAt ?? 0)) < MINUTE;

export interface Overview extends Status {
  groups: { id: GroupId; count: number }[];
  /** The workspace's share of a store that spans projects. For any other store, all of it. */
  here: Tally & { workAtRisk: number; pinned: number };
  otherProjects: ProjectRow[];
  /** An agent is at work, so sizes and the order of rows keep changing. */
  isBeingWritten: boolean;
  /** Changes whenever any row changes. */
  revision: string;
}

export type Member = Placeable & { project: string | null; isAtRisk: boolean; isPinned: boolean } & (
    { session: Session } | { copy: ArchivedRow }
  );

/** The lists from the last overview, which later requests page through. */
export interface Sidebar {
  sessions: Session[];
  /** The rows of this workspace, nested ones included. */
  here: Member[];
  /** By group id or `projectKey` for top rows, and by `/` and the parent's id for nested ones. */
  members: Map<string, Member[]>;
  /** By session id, the copies that hold history which the session's own row lacks. */
  earlier: Map<string, ArchivedRow[]>;
  plan: Plan;
  verdicts?: Map<string, Item>;
  due: Set<string>;
  trash: TrashItem[];
  archive: ArchivedRow[];
  catalog: Survey['catalog'];
  /** A title costs a read of the log, so it is remembered until the session changes. */
  titles: Map<string, { fingerprint: string; title: string; isFork: boolean }>;
}

const listings = new WeakMap<Store, Sidebar>();

export const projectKey = (folder: string | null): string => `@${folder ?? ''}`;

function addTo<T>(lists: Map<string, T[]>, key: string, member: T): void {
  const list = lists.get(key) ?? [];
  lists.set(key, list);
  list.push(member);
}

export async function overview(
  context: Context,
  { fresh, changed }: { fresh?: boolean; changed?: string[] },
): Promise<Overview> {
  const { store, now } = context;
  if (fresh) store.forget();
  if (fresh) distrustListing(context.records);
  const surveyed = await surveyAndRestorePins(context, changed);
  if (!surveyed.blocker) await loosenApproval(context, surveyed.policy);
  const trash = await listTrash(context);
  const status = await statusOf(context, surveyed, trash);
  const { sessions, plan, catalog } = surveyed;
  const archive = listArchive(context, sessions, catalog);

  const due = new Set(status.blocked === null ? plan.remove.map(({ id }) => id) : []);
  const { listed, earlier } = oneRowEach(context, { sessions, archive, trash, catalog }, !status.ownerMayDelete);
  const placements = placeSessions(listed, now);
  const members = new Map<string, Member[]>();
  const { here, elsewhere } = splitByProject(context, placements);
  for (const { member, group, under } of here) addTo(members, under === null ? group : `/${under}`, member);
  for (const [folder, placed] of elsewhere)
    for (const { member, under } of placed) addTo(members, under === null ? projectKey(folder) : `/${under}`, member);
  const own = here.flatMap(({ member }) => ('session' in member ? member.session : []));
  const titles = (fresh ? undefined : listings.get(store)?.titles) ?? new Map<string, never>();
  listings.set(store, {
    sessions,
    here: here.map(({ member }) => member),
    members,
    earlier,
    plan,
    due,
    trash,
    archive,
    catalog,
    titles,
  });

  const revision = createHash('sha1')
    .update(JSON.stringify([status.policy, status.readOnly, status.blocked, status.trash, status.archive]))
    .update([...context.records.pinsForDisplay().keys()].join())
    .update(here.map(({ group }) => group).join())
    .update([...elsewhere.keys()].join())
    .update(
      sessions
        .map(
          ({ id, fingerprint, state, copy, copyProblem, pin, deletesAt, risk }) =>
            `${fingerprint}${state}${copy ?? ''}${copyProblem ?? ''}${pin?.by ?? ''}${pin?.reason ?? ''}${deletesAt ?? ''}${risk ?? ''}${due.has(id) ? '!' : ''}`,
        )
        .join(),
    )
    .digest('hex');
  context.afterAnswer?.(() => saveSessions(context, surveyed.asScanned, revision));
  const isBeingWritten = sessions.some((session) => isGrowing(session, now));
  return {
    ...status,
    groups: countGroups(here),
    here: {
      ...tally(own),
      ...(!store.spansProjects && { bytes: status.storeBytes }),
      workAtRisk: own.filter(isWorkAtRisk).length,
      pinned: here.filter(({ member }) => member.isPinned).length,
    },
    otherProjects: projectRows(elsewhere),
    isBeingWritten,
    revision,
  };
}

/** Gives each session one row. It is listed as archived only if it is in neither the store nor the trash. */
function oneRowEach(
  context: Context,
  { sessions, archive, trash, catalog }: Pick<Sidebar, 'sessions' | 'archive' | 'trash' | 'catalog'>,
  warnsOfRisk: boolean,
): { listed: Member[]; earlier: Sidebar['earlier'] } {
  const present = new Set(sessions.map(({ id }) => id));
  const trashed = new Set(trash.map(({ id }) => id));
  const onlyArchived = new Map<string, ArchivedRow>();
  const earlier = new Map<string, ArchivedRow[]>();
  for (const copy of archive.toSorted(
    (a, b) => Number(b.isFullest) - Number(a.isFullest) || b.generation - a.generation,
  )) {
    const { id, inStore, earlierParts, problem } = copy;
    if (!present.has(id) && !onlyArchived.has(id) && !trashed.has(id)) onlyArchived.set(id, copy);
    else if (!inStore || earlierParts > 0 || problem !== null) addTo(earlier, id, copy);
  }
  const parentOf = (id: string): string | null =>
    onlyArchived.size === 0
      ? null
      : (parentsOf(context, catalog, id).find((each) => present.has(each) || onlyArchived.has(each)) ?? null);
  const listed = [
    ...sessions.map((session): Member => {
      const { id, parentId, updatedAt, bytes, pin, project = null } = session;
      const isAtRisk = warnsOfRisk && isWorkAtRisk(session);
      return {
        id,
        parentId: parentId ?? parentOf(id),
        updatedAt,
        bytes,
        isAtRisk,
        isPinned: pin !== null,
        project,
        session,
      };
    }),
    ...Array.from(onlyArchived.values(), (copy): Member => {
      const { id, updatedAt, bytes, pinned, project } = copy;
      return { id, parentId: parentOf(id), updatedAt, bytes, isAtRisk: false, isPinned: pinned, project, copy };
    }),
  ];
  return { listed, earlier };
}

function countGroups(placements: readonly Placement<Member>[]): Overview['groups'] {
  return GROUPS.flatMap((id) => {
    const count = placements.filter(({ group }) => group === id).length;
    return count > 0 ? { id, count } : [];
  });
}

export async function sidebarOf(context: Context): Promise<Sidebar> {
  if (!listings.has(context.store)) await overview(context, {});
  return listings.get(context.store) as Sidebar;
}
