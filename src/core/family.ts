import { groupBy, indexById, type Session } from './items';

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

/**
 * A value for each session, made from its parent's, in linear time however long the chains. A loop in stored data is
 * cut where it closes, or with `roundLoops` gone round once first, so that each member hears from all the others.
 */
export function passDown<T extends Member, V>(
  sessions: readonly T[],
  make: (session: T, above: V | undefined) => V,
  { roundLoops = false } = {},
): V[] {
  const byId = indexById(sessions);
  const values = new Map<T, V>();
  const chain = new Set<T>();
  return sessions.map((session) => {
    if (session.parentId === null && !values.has(session)) values.set(session, make(session, undefined));
    if (values.has(session)) return values.get(session) as V;
    let next: T | undefined = session;
    for (
      ;
      next && !values.has(next) && !chain.has(next);
      next = next.parentId === null ? undefined : byId.get(next.parentId)
    )
      chain.add(next);
    let above = next && values.get(next);
    const downwards = [...chain].reverse();
    if (roundLoops && next)
      for (const member of downwards.slice(0, downwards.indexOf(next) + 1)) above = make(member, above);
    for (const member of downwards) values.set(member, (above = make(member, above)));
    chain.clear();
    return values.get(session) as V;
  });
}

/** The named sessions and all their subagents. */
export function withSubagents<T extends Member>(sessions: readonly T[], ids: ReadonlySet<string>): T[] {
  if (ids.size === 0) return [];
  const included = passDown<T, boolean>(sessions, ({ id }, above = false) => above || ids.has(id), {
    roundLoops: true,
  });
  return sessions.filter((_, position) => included[position]);
}

/** These ids, and all that they need, at any remove. */
export function withNeeded(ids: Iterable<string>, needsOf: (id: string) => Iterable<string> | undefined): Set<string> {
  const all = new Set(ids);
  for (const id of all) for (const needed of needsOf(id) ?? []) all.add(needed);
  return all;
}

/** Adds the user's recorded pins to those found in the store, and lets each pin cover its subagents. */
export function applyPins(
  sessions: readonly Session[],
  recorded: ReadonlyMap<string, { reason: string | null }>,
): Session[] {
  if (recorded.size === 0 && sessions.every(({ pin }) => pin === null)) return [...sessions];
  return passDown<Session, Session>(
    sessions,
    (session, parent) => {
      if (session.pin?.by === 'owner') return session;
      const record = recorded.get(session.id);
      if (record) return { ...session, pin: { by: 'user', reason: record.reason } };
      return !session.pin && parent?.pin ? { ...session, pin: { by: 'parent', reason: null } } : session;
    },
    { roundLoops: true },
  );
}

/** As `applyPins`, for a store whose agent decides alone what its own pins cover and what it deletes. */
export function applyCopyingPins(
  sessions: readonly Session[],
  recorded: ReadonlyMap<string, { reason: string | null }>,
): Session[] {
  const covered = new Set(withSubagents(sessions, new Set(recorded.keys())));
  return sessions.map((session) => {
    if (session.pin || !covered.has(session)) return session;
    const record = recorded.get(session.id);
    return { ...session, pin: { by: record ? 'user' : 'parent', reason: record?.reason ?? null, onlyCopies: true } };
  });
}

/** The graph of subagents and forks among some sessions. */
export class Family {
  private subagents: Map<string, { id: string }[]> | undefined;

  constructor(
    private readonly ids: readonly string[],
    private readonly parentsOf: (id: string) => readonly string[],
    readonly needsOf: (id: string) => readonly string[],
  ) {}

  /** At any depth. */
  subagentsOf(parents: Iterable<string>): Set<string> {
    const links = () => this.ids.flatMap((id) => this.parentsOf(id).map((parent) => ({ id, parent })));
    const subagents = (this.subagents ??= groupBy(links(), ({ parent }) => parent));
    const under = (parent: string): string[] => subagents.get(parent)?.map(({ id }) => id) ?? [];
    return withNeeded([...parents].flatMap(under), under);
  }

  /** The sessions that those which stay point into, at any remove. */
  neededWithout(going: ReadonlySet<string> = new Set()): Set<string> {
    return withNeeded(
      this.ids.flatMap((id) => (going.has(id) ? [] : this.needsOf(id))),
      this.needsOf,
    );
  }

  /** These sessions, then the subagents and the needed sessions that must come back with them. */
  withAbsentKin(ids: Iterable<string>, isAbsent: (id: string) => boolean): string[] {
    return [...withNeeded(ids, (id) => [...this.needsOf(id), ...this.subagentsOf([id])].filter(isAbsent))];
  }
}
