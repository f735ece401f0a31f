import { indexById, oldestFirst, sessionItem, totalBytes } from './items';
import type { Item, KeepReason, Plan, RemoveReason, Session } from './items';
import type { SessionLimits } from './policy';
import { isInFuture, isOlderThan } from './times';

/** Why no route may remove this session, not even the user's own Delete. */
export function protectionOf(session: Session): 'live' | 'pinned' | 'unreadable' | 'resume-only' | null {
  if (session.state === 'live') return 'live';
  if (session.pin && !session.pin.onlyCopies) return 'pinned';
  if (session.isResumeOnly) return 'resume-only';
  return session.state === 'unreadable' ? 'unreadable' : null;
}

function exemptionOf(session: Session, now: number): KeepReason | null {
  const protection = protectionOf(session);
  if (protection) return protection;
  if (session.exemption) return session.exemption;
  if (session.updatedAt === null) return 'unreadable';
  // A wrong date would pass for the newest session and push real work over the limits.
  if (isInFuture(session.updatedAt, now)) return 'future';
  return session.state === 'active' ? 'active' : null;
}

/** Applies the limits in the order empty, count, age, size, each to the oldest sessions first. */
export function planByLimits(sessions: readonly Session[], limits: SessionLimits, now: number): Plan {
  const keep: Item[] = [];
  const candidates: Session[] = [];
  for (const session of sessions) {
    const exemption = exemptionOf(session, now);
    if (exemption) keep.push(sessionItem(session, [exemption]));
    else candidates.push(session);
  }
  candidates.sort(oldestFirst);

  const counted = candidates.filter(({ state }) => state !== 'empty');
  const beyondCount = new Set(counted.slice(0, Math.max(0, counted.length - (limits.maxSessions ?? Infinity))));
  const verdicts = candidates.map((session) => {
    const reasons: RemoveReason[] = [];
    if (session.state === 'empty') reasons.push('empty');
    if (beyondCount.has(session)) reasons.push('count');
    if (isOlderThan(session.updatedAt, limits.maxAgeDays, now)) reasons.push('age');
    if (session.state === 'abandoned') reasons.push('abandoned');
    return sessionItem(session, reasons);
  });

  const limitBytes = limits.maxSize ?? Infinity;
  const protectedBytes = totalBytes(keep.filter(({ reasons }) => !reasons.includes('future')));
  let remaining = protectedBytes + totalBytes(verdicts.filter(({ reasons }) => reasons.length === 0));
  const remove: Item[] = [];
  for (const item of verdicts) {
    if (item.reasons.length > 0) {
      remove.push(item);
    } else if (remaining > limitBytes) {
      remaining -= item.bytes ?? 0;
      remove.push({ ...item, reasons: ['size'] });
    } else {
      keep.push({ ...item, reasons: ['within-limits'] });
    }
  }
  return { keep, remove, sizeOutOfReach: protectedBytes > limitBytes ? { protectedBytes, limitBytes } : null };
}

/** Removes what was last updated strictly before the cutoff, unless something exempts it. */
export function planByCutoff(sessions: readonly Session[], cutoff: number, reason: RemoveReason): Plan {
  const plan = emptyPlan();
  for (const session of sessions.toSorted(oldestFirst)) {
    const isDue = session.updatedAt !== null && session.updatedAt < cutoff;
    const keeps = protectionOf(session) ?? session.exemption ?? (isDue ? null : 'within-limits');
    (keeps ? plan.keep : plan.remove).push(sessionItem(session, [keeps ?? reason]));
  }
  return plan;
}

export const emptyPlan = (): Plan => ({ keep: [], remove: [], sizeOutOfReach: null });

/** Adds parts of sessions to a plan. A part is removed with its session, and kept if that is protected. */
export function withParts(plan: Plan, parts: readonly Item[], sessions: readonly Session[]): Plan {
  const [going, byId] = [indexById(plan.remove), indexById(sessions)];
  const added = emptyPlan();
  for (const part of parts) {
    if (part.holder !== undefined && going.has(part.holder)) continue;
    const protection = protectionOfPart(part, byId);
    if (protection) added.keep.push({ ...part, reasons: [protection] });
    else added.remove.push(part);
  }
  return { ...plan, keep: [...plan.keep, ...added.keep], remove: [...added.remove, ...plan.remove] };
}

/** A pin does not protect a stale lock: it has no content, and blocks the pinned history's snapshots. */
export function protectionOfPart(
  { kind, holder }: Item,
  sessions: ReadonlyMap<string, Session>,
): ReturnType<typeof protectionOf> {
  const session = holder === undefined || kind === 'lock' ? undefined : sessions.get(holder);
  return session ? protectionOf(session) : null;
}

/** Moves the named items, and the parts of named sessions, to `keep`. Nothing else is removed in their place. */
export function spare(plan: Plan, ids: ReadonlySet<string>, reason: KeepReason = 'spared'): Plan {
  if (ids.size === 0) return plan;
  const stays = ({ id, kind, holder }: Item): boolean =>
    ids.has(id) || (holder !== undefined && kind !== 'lock' && ids.has(holder));
  const spared = plan.remove.filter(stays).map((item) => ({ ...item, reasons: [reason] }));
  return { ...plan, keep: [...plan.keep, ...spared], remove: plan.remove.filter((item) => !stays(item)) };
}

export const isWorkWithoutCopy = ({ holdsWork, copy }: Session): boolean => holdsWork && copy !== 'current';

/** Work that the owner will delete at its next start. Empty sessions, and those that the archive holds, are not worth a warning. */
export const isWorkAtRisk = (session: Session): boolean => session.risk !== null && isWorkWithoutCopy(session);
