import { indexById, type Session } from './items';

type Member = Pick<Session, 'id' | 'parentId'>;

/** The session's parent, its parent's parent and so on. A loop in stored data ends the walk. */
export function ancestorsOf<T extends Member>(session: T, byId: ReadonlyMap<string, T>): T[] {
  const ancestors = new Set<T>();
  let parent = session.parentId === null ? undefined : byId.get(session.parentId);
  while (parent && parent !== session && !ancestors.has(parent)) {
    ancestors.add(parent);
    parent = parent.parentId === null ? undefined : byId.get(parent.parentId);
  }
  return [...ancestors];
}

/** The named sessions and all their subagents. */
export function withSubagents<T extends Member>(sessions: readonly T[], ids: ReadonlySet<string>): T[] {
  const byId = indexById(sessions);
  return sessions.filter((session) => ids.has(session.id) || ancestorsOf(session, byId).some(({ id }) => ids.has(id)));
}

/** Adds the user's recorded pins to those found in the store, and lets each pin cover its subagents. */
export function applyPins(
  sessions: readonly Session[],
  recorded: ReadonlyMap<string, { reason: string | null }>,
): Session[] {
  const byId = indexById(sessions);
  return sessions.map((session) => {
    if (session.pin?.by === 'owner') return session;
    const record = recorded.get(session.id);
    if (record) return { ...session, pin: { by: 'user', reason: record.reason } };
    if (session.pin) return session;
    const covered = ancestorsOf(session, byId).some(({ id, pin }) => pin !== null || recorded.has(id));
    return covered ? { ...session, pin: { by: 'parent', reason: null } } : session;
  });
}
