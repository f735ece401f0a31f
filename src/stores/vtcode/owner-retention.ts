import { t } from '@vscode/l10n';
import { compareText } from '../../core/items';
import type { PolicyInput } from '../../core/policy';
import { DAY, daysAfter, isOlderThan, isoTime, parseTime } from '../../core/times';
import { readFileLimits } from '../limits';
import type { Summary } from './manifest';

// Fixed in VT Code. These are the rules of its current builds, faults included; 0.147 deletes less.
const OWNER_MAX_SESSIONS = 50;
const OWNER_MAX_AGE_DAYS = 30;
const RFC_3339 = /^\d{4}-\d\d-\d\d[Tt ]\d\d:\d\d:\d\d(\.\d+)?([Zz]|[+-]\d\d:\d\d)$/;

/** A session that VT Code's retention considers: it has no marker, no held lock, and a manifest that it can read. */
export interface Exposed extends Summary {
  id: string;
}

/** `doomed` gives the reason for each. `survivors` count towards VT Code's limit, and are kept. */
export function judgeAsOwner(sessions: readonly Exposed[], now: number) {
  // No offset moves a time by two days, so most need no parsing.
  const safeFrom = isoTime(now - (OWNER_MAX_AGE_DAYS - 2) * DAY).slice(0, 10);
  const isExpired = ({ updated_at }: Exposed): boolean =>
    updated_at < safeFrom && RFC_3339.test(updated_at) && isOlderThan(parseTime(updated_at), OWNER_MAX_AGE_DAYS, now);

  const doomed = new Map<string, keyof ReturnType<typeof describeRisks>>();
  const counted: Exposed[] = [];
  for (const session of sessions) {
    if (session.status === 'active' && !isExpired(session)) continue;
    if (session.turn_count === 0) doomed.set(session.id, 'no-turns');
    else counted.push(session);
  }
  counted.sort((a, b) => compareText(b.updated_at, a.updated_at) || compareText(b.id, a.id));
  for (const [rank, session] of counted.entries()) {
    if (isExpired(session)) doomed.set(session.id, 'age');
    else if (rank >= OWNER_MAX_SESSIONS) doomed.set(session.id, 'count');
  }
  return { doomed, survivors: counted.filter(({ id }) => !doomed.has(id)) };
}

/** When it passes the age limit. VT Code never expires a time that it cannot parse. */
export function expiryOf({ updated_at }: Summary): number | null {
  const time = RFC_3339.test(updated_at) ? parseTime(updated_at) : null;
  return time === null ? null : daysAfter(time, OWNER_MAX_AGE_DAYS);
}

export const describeRisks = () => ({
  'no-turns': t`it has no finished turn`,
  count: t`it is beyond the newest ${OWNER_MAX_SESSIONS} sessions`,
  age: t`it is older than ${OWNER_MAX_AGE_DAYS} days`,
});

/**
 * Tells which of a series of manifest changes would make VT Code delete a session that it now keeps. The caller must pin
 * such a session. It then no longer counts, so it pushes no other out.
 */
export function exposureWatch(sessions: readonly Exposed[], now: number): (changed: Exposed) => boolean {
  const verdict = judgeAsOwner(sessions, now);
  return (changed) => {
    const others = verdict.survivors.filter(({ id }) => id !== changed.id);
    const after = judgeAsOwner([...others, changed], now);
    const exposes = [...after.doomed.keys()].some((id) => id !== changed.id || !verdict.doomed.has(id));
    verdict.survivors = exposes ? others : after.survivors;
    return exposes;
  };
}

/** Our limits are VT Code's own, unless the user sets others. */
export const parsePolicy = (input: PolicyInput) =>
  readFileLimits(input, { maxSessions: OWNER_MAX_SESSIONS, maxAgeDays: OWNER_MAX_AGE_DAYS });
