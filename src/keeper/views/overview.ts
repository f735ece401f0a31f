import { createHash } from 'node:crypto';
import { GROUPS, placeSessions, type GroupId, type Placeable, type Placement } from '../../core/groups';
import { groupBy, indexById, tally, type Session, type Tally } from '../../core/items';
import { isWorkAtRisk } from '../../core/plan';
import { archivedIds, distrustListing } from '../archive/copies';
import { loosenApproval } from '../changes/approval';
import { surveyAndRestorePins } from '../keeping/markers';
import { listArchive, onlyArchived, type ArchivedRow } from '../library/archived';
import { Library } from '../library/library';
import { isGrowing } from '../library/rows';
import type { Survey } from '../library/survey';
import { listTrash, type TrashItem } from '../library/trash';
import type { Context } from '../records/context';
import { projectRows, splitByProject, type ProjectRow } from './other-projects';
import { statusOf, type Status } from './status';
import { isWithin } from '../../system/probes';
import { knownStores } from '../records/store-records';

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
  surveyed: Survey;
  /** The rows of this workspace, nested ones included. */
  here: Member[];
  /** By group id or `projectKey` for top rows, and by `/` and the parent's id for nested ones. */
  members: Map<string, Member[]>;
  /** By session id, the copies that hold history which the session's own row lacks. */
  earlier: Map<string, ArchivedRow[]>;
  trash: TrashItem[];
  archive: ArchivedRow[];
}

export const projectKey = (folder: string | null): string => `@${folder ?? ''}`;

export async function overview(
  context: Context,
  { fresh, changed }: { fresh?: boolean; changed?: string[] },
): Promise<Overview> {
  const { store, now } = context;
  if (fresh) store.dropMeasurements();
  if (fresh) distrustListing(context.records);
  if (fresh) context.records.catalog.doubt();
  const surveyed = await surveyAndRestorePins(context, { changed, firstHand: fresh });
  if (!surveyed.blocker) await loosenApproval(context, surveyed.policy);
  const trash = await listTrash(context);
  const status = await statusOf(context, surveyed, trash);
  const { sessions, plan, library } = surveyed;
  const archive = listArchive(context, library);

  const due = new Set(status.blocked === null ? plan.remove.map(({ id }) => id) : []);
  const { listed, earlier } = oneRowEach(library, ownCopies(context, archive), !status.ownerMayDelete);
  const { here, elsewhere } = splitByProject(context, placeSessions(listed, now));
  const rows = [
    ...here.map(({ member, group, under }) => ({ member, key: under === null ? group : `/${under}` })),
    ...[...elsewhere].flatMap(([folder, placed]) =>
      placed.map(({ member, under }) => ({ member, key: under === null ? projectKey(folder) : `/${under}` })),
    ),
  ];
  const members = new Map(
    Array.from(
      groupBy(rows, ({ key }) => key),
      ([key, under]) => [key, under.map(({ member }) => member)],
    ),
  );
  const own = here.flatMap(({ member }) => ('session' in member ? member.session : []));
  const sidebar: Sidebar = { surveyed, here: here.map(({ member }) => member), members, earlier, trash, archive };
  context.records.catalog.remember('sidebar', store.ref.root, sidebar);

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

/** Once a worktree is gone, its subagent has a row under its parent, in the store that held the worktree. */
function ownCopies({ store: { ref }, dataFolder }: Context, archive: ArchivedRow[]): ArchivedRow[] {
  if (ref.recordsId === undefined) return archive;
  const root = ref.formerRoot ?? ref.root;
  const outer = knownStores(dataFolder).filter(
    ({ identity: { store } }) => store.root !== root && isWithin(root, store.root),
  );
  const takenOver = new Set(outer.flatMap(({ records }) => archivedIds(records)));
  return archive.filter(({ id }) => !takenOver.has(id));
}

/** Gives each session one row. It is listed as archived only if it is in neither the store nor the trash. */
function oneRowEach(
  library: Library,
  archive: readonly ArchivedRow[],
  warnsOfRisk: boolean,
): { listed: Member[]; earlier: Sidebar['earlier'] } {
  const archived = indexById(onlyArchived(library, archive));
  const addsToItsRow = (copy: ArchivedRow): boolean =>
    archived.get(copy.id) !== copy && (!copy.inStore || copy.earlierParts > 0 || copy.problem !== null);
  const parentOf = (id: string): string | null =>
    archived.size === 0
      ? null
      : (library.parentsOf(id).find((each) => library.session(each) ?? archived.has(each)) ?? null);
  const listed = [
    ...library.sessions.map((session): Member => {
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
    ...Array.from(archived.values(), (copy): Member => {
      const { id, updatedAt, bytes, pinned, project } = copy;
      return { id, parentId: parentOf(id), updatedAt, bytes, isAtRisk: false, isPinned: pinned, project, copy };
    }),
  ];
  return {
    listed,
    earlier: groupBy(
      archive
        .filter(addsToItsRow)
        .sort((a, b) => Number(b.isFullest) - Number(a.isFullest) || b.generation - a.generation),
      ({ id }) => id,
    ),
  };
}

function countGroups(placements: readonly Placement<Member>[]): Overview['groups'] {
  return GROUPS.flatMap((id) => {
    const count = placements.filter(({ group }) => group === id).length;
    return count > 0 ? { id, count } : [];
  });
}

export async function sidebarOf(context: Context): Promise<Sidebar> {
  const recall = () => context.records.catalog.recall<Sidebar>('sidebar', context.store.ref.root);
  if (!recall()) await overview(context, {});
  return recall() as Sidebar;
}
