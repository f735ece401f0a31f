import { indexById, type Session } from '../../core/items';
import type { StoreRecords } from '../records/store-records';
import type { Library } from './library';

// Some agents erase a subagent's only mark when its parent goes. Its prompts would then pass for the user's own words,
// so we note each link while it is there. An id can be used again, and the start tells two such sessions apart.

/** Gives the parent that a session had when we last saw it with one. */
export function notedParents(records: StoreRecords): (id: string, startedAt?: number | null) => string | undefined {
  const links = indexById(records.parents.peek()?.links ?? []);
  return (id, startedAt) => (links.get(id)?.startedAt === startedAt ? links.get(id)?.parentId : undefined);
}

export function withNotedParents(records: StoreRecords, sessions: Session[]): Session[] {
  if (sessions.every(({ startedAt }) => startedAt === undefined)) return sessions;
  const [parentOf, byId] = [notedParents(records), indexById(sessions)];
  return sessions.map((session) => {
    const parentId = session.parentId === null ? parentOf(session.id, session.startedAt) : undefined;
    if (parentId === undefined) return session;
    const isIdReused = (byId.get(parentId)?.startedAt ?? 0) > (session.startedAt ?? 0);
    return isIdReused ? session : { ...session, parentId };
  });
}

/** A link is kept for as long as the store, the archive or the trash has its subagent. */
export function noteParents(records: StoreRecords, library: Library): void {
  try {
    const [before, parentOf] = [records.parents.read()?.links ?? [], notedParents(records)];
    const added = library.sessions.flatMap(({ id, startedAt, parentId }) =>
      startedAt === undefined || parentId === null || parentOf(id, startedAt) === parentId
        ? []
        : { id, startedAt, parentId },
    );
    const isAnywhere = (id: string): boolean =>
      library.session(id) !== undefined || library.copies.has(id) || library.find(id).trashed.length > 0;
    const kept = before.filter(({ id }) => isAnywhere(id));
    if (added.length > 0 || kept.length < before.length)
      records.parents.write({ links: [...indexById([...kept, ...added]).values()] });
  } catch {
    // Browsing must work on a full disk. The next survey tries again.
  }
}
