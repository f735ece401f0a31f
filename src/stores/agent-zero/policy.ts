import { t } from '@vscode/l10n';
import { oldestFirst, sessionItem, type Item, type Plan, type Reason, type Session } from '../../core/items';
import { emptyPlan, protectionOf, withParts } from '../../core/plan';
import type { Policy, PolicyInput } from '../../core/policy';
import { DAY, daysAfter, HOUR, MINUTE } from '../../core/times';
import { dayCount, formatCount } from '../../core/wording/words';
import type { Moment } from '../abilities';
import { atLeastOrNone, countLimit, onlyLimits, readLimit } from '../limits';
import type { Contents } from '../store';
import type { Debris } from './histories';

/** With retention off, each is `null`. */
type Limits = Record<'maxAgeDays' | 'orphanGraceHours' | 'staleMinutes', number | null>;

export function parsePolicy(input: PolicyInput): Limits {
  onlyLimits(input, ['maxAgeDays', 'orphanGraceHours', 'staleMinutes'], 'Agent Zero');
  return {
    maxAgeDays: readLimit(input, 'maxAgeDays', countLimit, null),
    orphanGraceHours: readLimit(input, 'orphanGraceHours', atLeastOrNone(1), 24),
    staleMinutes: readLimit(input, 'staleMinutes', atLeastOrNone(5), 30),
  };
}

export function describePolicy(policy: Policy): string {
  const { maxAgeDays, orphanGraceHours, staleMinutes } = parsePolicy(policy);
  const limits = [
    orphanGraceHours && t`orphans for ${formatCount(orphanGraceHours)} h`,
    staleMinutes && t`stale locks for ${formatCount(staleMinutes)} min`,
    maxAgeDays && t`idle histories for ${dayCount(maxAgeDays)}`,
  ].filter(Boolean);
  return limits.length > 0 ? t`keep ${limits.join(', ')}` : t`keep everything, since retention is off`;
}

/** When it passes the limit that holds for it, if one does. */
export function expiryOf({ updatedAt }: Session, isOrphan: boolean, policy: PolicyInput): number | null {
  const { maxAgeDays, orphanGraceHours } = parsePolicy(policy);
  const days = isOrphan ? orphanGraceHours && (orphanGraceHours * HOUR) / DAY : maxAgeDays;
  return updatedAt === null || days === null ? null : daysAfter(updatedAt, days);
}

export function dueDebris(debris: readonly Debris[], policy: Policy, now: number): Item[] {
  const { orphanGraceHours, staleMinutes } = parsePolicy(policy);
  return debris.flatMap(({ modifiedAt, ...item }) => {
    const [limit, unit] = item.kind === 'lock' ? [staleMinutes, MINUTE] : [orphanGraceHours, HOUR];
    return limit !== null && now - modifiedAt > limit * unit ? item : [];
  });
}

export function plan({ sessions, parts = [] }: Contents, { policy, now }: Omit<Moment, 'job'>): Plan {
  const histories = emptyPlan();
  for (const session of sessions.toSorted(oldestFirst)) {
    const isOrphan = session.condition === 'orphaned';
    const keeps = protectionOf(session) ?? session.exemption;
    const goes = !keeps && now > (expiryOf(session, isOrphan, policy) ?? Infinity);
    const stays = policy.orphanGraceHours === null ? 'retention-off' : isOrphan ? 'grace' : 'attached';
    const reason: Reason = goes ? (isOrphan ? 'orphaned' : 'age') : (keeps ?? stays);
    (goes ? histories.remove : histories.keep).push(sessionItem(session, [reason]));
  }
  return withParts(histories, parts, sessions);
}
