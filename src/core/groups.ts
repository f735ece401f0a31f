import { passDown } from './family';
import { compareText, type Session } from './items';
import { DAY } from './times';

/** In the sidebar's order. */
export const GROUPS = ['today', 'yesterday', 'week', 'month', 'older'] as const;
export type GroupId = (typeof GROUPS)[number];
export type SortOrder = 'age' | 'size';

/** All that decides a session's place in the sidebar. Its state does not, so that a pin moves no row. */
export type Placeable = Pick<Session, 'id' | 'parentId' | 'updatedAt' | 'bytes'>;

export interface Placement<T> {
  member: T;
  /** For a nested subagent, the group of the row that it is under. */
  group: GroupId;
  under: string | null;
}

/** Days begin at midnight in this machine's time zone. */
function dateGrouper(now: number): (time: number | null) => GroupId {
  const midnight = new Date(now).setHours(0, 0, 0, 0);
  const starts: [GroupId, number][] = [
    ['today', midnight],
    ['yesterday', new Date(midnight - 1).setHours(0, 0, 0, 0)],
    ['week', midnight - 7 * DAY],
    ['month', midnight - 30 * DAY],
  ];
  return (time) => starts.find(([, start]) => time !== null && time >= start)?.[0] ?? 'older';
}

/** Gives each session one place: under its parent if it is a subagent, and otherwise in the group of its date. */
export function placeSessions<T extends Placeable>(members: readonly T[], now: number): Placement<T>[] {
  const groupOfDate = dateGrouper(now);
  return passDown<T, Placement<T>>(members, (member, above) => ({
    member,
    group: above?.group ?? groupOfDate(member.updatedAt),
    under: above?.member.id ?? null,
  }));
}

type Sortable = Pick<Session, 'id' | 'updatedAt' | 'bytes'>;

export function sessionOrder(order: SortOrder): (a: Sortable, b: Sortable) => number {
  return (a, b) =>
    (order === 'size' ? (b.bytes ?? -1) - (a.bytes ?? -1) : 0) ||
    (b.updatedAt ?? 0) - (a.updatedAt ?? 0) ||
    compareText(b.id, a.id);
}
