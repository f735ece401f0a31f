import { passDown, withNeeded } from '../../core/family';
import {
  groupBy,
  indexById,
  oldestFirst,
  sessionItem,
  totalBytes,
  type Plan,
  type Reason,
  type Session,
} from '../../core/items';
import { emptyPlan, planByLimits, protectionOf } from '../../core/plan';
import type { SessionLimits } from '../../core/policy';

/** A session and its subagents as one, which is as protected and as recent as any of them. */
function asOne(head: Session, members: readonly Session[]): Session {
  const guarded = members.find((member) => protectionOf(member) !== null);
  const times = members.map(({ updatedAt }) => updatedAt ?? -Infinity);
  const updatedAt = times.reduce((latest, time) => Math.max(latest, time));
  return {
    ...head,
    state: guarded?.state ?? (members.some(({ holdsWork }) => holdsWork) ? 'completed' : head.state),
    pin: guarded?.pin ?? null,
    bytes: totalBytes(members),
    updatedAt: Number.isFinite(updatedAt) ? updatedAt : null,
  };
}

/**
 * Applies the limits to each project. Subagents go with their parent, and what a kept session needs stays. Those without
 * a parent have the limits to themselves, so that they push out none of the user's sessions.
 */
export function planByProject(
  sessions: readonly Session[],
  limits: SessionLimits,
  now: number,
  isSubagent: (id: string) => boolean,
): Plan {
  const plan = emptyPlan();
  const isUnlimited = (limits.maxSessions ?? limits.maxAgeDays ?? limits.maxSize) === null;
  if (isUnlimited)
    return { ...plan, keep: sessions.map((each) => sessionItem(each, [protectionOf(each) ?? 'no-limit'])) };

  const heads = passDown<Session, Session>(sessions, (session, above) => above ?? session);
  const families = groupBy(sessions, (session, place) => heads[place] ?? session);
  const asOnes = Array.from(families, ([head, members]) => asOne(head, members));
  const projects = [...groupBy(asOnes, ({ id, project }) => `${isSubagent(id)} ${project}`).values()];
  const plans = projects.map((project) => planByLimits(project, limits, now));
  const [going, staying] = [
    indexById(plans.flatMap(({ remove }) => remove)),
    indexById(plans.flatMap(({ keep }) => keep)),
  ];
  const headIds = new Map(sessions.map(({ id }, place) => [id, heads[place]?.id ?? id]));
  const headOf = (id: string): string => headIds.get(id) ?? id;
  const needsByHead = new Map(
    Array.from(families, ([head, members]) => [head.id, members.flatMap(({ needs = [] }) => needs.map(headOf))]),
  );
  const kept = withNeeded(staying.keys(), (id) => needsByHead.get(id));

  for (const session of sessions.toSorted(oldestFirst)) {
    const head = headOf(session.id);
    const [reason = 'needed'] = staying.get(head)?.reasons ?? [];
    const isForAnother = ['live', 'pinned', 'unreadable'].includes(reason) && session.updatedAt !== null;
    const why: Reason = protectionOf(session) ?? (isForAnother ? 'needed' : reason);
    if (kept.has(head)) plan.keep.push(sessionItem(session, [why]));
    else plan.remove.push(sessionItem(session, going.get(head)?.reasons ?? []));
  }
  return { ...plan, sizeOutOfReach: plans.find(({ sizeOutOfReach }) => sizeOutOfReach)?.sizeOutOfReach ?? null };
}
