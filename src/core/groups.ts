import { passDown } from './family';
import { oldestFirst, type Session } from './items';

export const GROUPS = ['live', 'pinned', 'atRisk', 'due', 'unreadable', 'kept'] as const;
export type GroupId = (typeof GROUPS)[number];
export type SortOrder = 'age' | 'size';

export interface Placement {
  session: Session;
  /** The session's own group, which for a nested subagent may differ from the one it is shown in. */
  group: GroupId;
  shownIn: GroupId;
  /** The row it is nested under. */
  under: string | null;
}

/** These groups list exactly their own members, so a subagent leaves its parent to stand in one. */
const EXACT_GROUPS: readonly GroupId[] = ['live', 'atRisk', 'due', 'unreadable'];

export function placeSessions(
  sessions: readonly Session[],
  due: ReadonlySet<string>,
  isEndangered: (session: Session) => boolean,
): Placement[] {
  const groupOf = (session: Session): GroupId => {
    if (session.state === 'live') return 'live';
    // Before "pinned": a pin that the owner cannot see does not stop it.
    if (isEndangered(session)) return 'atRisk';
    if (session.pin) return 'pinned';
    if (session.state === 'unreadable') return 'unreadable';
    return due.has(session.id) ? 'due' : 'kept';
  };
  const nests = (child: GroupId, parentShownIn: GroupId): boolean =>
    child === parentShownIn ||
    (!EXACT_GROUPS.includes(child) && (parentShownIn === 'live' || !EXACT_GROUPS.includes(parentShownIn)));

  return passDown<Session, Placement>(sessions, (session, above) => {
    const group = groupOf(session);
    return above && nests(group, above.shownIn)
      ? { session, group, shownIn: above.shownIn, under: above.session.id }
      : { session, group, shownIn: group, under: null };
  });
}

export function sessionOrder(order: SortOrder): (a: Session, b: Session) => number {
  return (a, b) => (order === 'size' ? (b.bytes ?? -1) - (a.bytes ?? -1) : 0) || oldestFirst(b, a);
}
