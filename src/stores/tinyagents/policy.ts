import { t } from '@vscode/l10n';
import { KeeperError } from '../../core/errors';
import { sessionItem, type Item, type Plan, type RemoveReason } from '../../core/items';
import { emptyPlan, planByCutoff, planByLimits, withParts } from '../../core/plan';
import type { PolicyInput, SessionLimits } from '../../core/policy';
import { DAY } from '../../core/times';
import type { Moment, Part } from '../abilities';
import { countLimit, readLimit, sizeLimit } from '../limits';
import type { Contents } from '../store';
import { isOrphaned, type Orphans } from './row-sets';
import { IN_USE_MS } from './sessions';

export const parsePolicy = (input: PolicyInput): SessionLimits => ({
  maxSessions: readLimit(input, 'maxSessions', countLimit, null),
  maxAgeDays: readLimit(input, 'maxAgeDays', countLimit, 90),
  maxSize: readLimit(input, 'maxSize', sizeLimit, null),
});

export const parts = (): Part[] => [
  {
    id: 'sessions',
    usual: true,
    label: t`Finished sessions`,
    detail: t`With their messages, tool calls and index rows`,
  },
  { id: 'run-events', usual: true, label: t`Run events`, detail: t`From finished runs only` },
  { id: 'telemetry', usual: true, label: t`Run telemetry`, detail: t`From finished runs only` },
  {
    id: 'orphans',
    usual: true,
    label: t`Rows without a session`,
    detail: t`Messages and tool calls whose session is gone`,
  },
  {
    id: 'tool-calls',
    usual: false,
    label: t`Tool calls on their own`,
    detail: t`From finished sessions that stay and are not pinned`,
  },
];

/** What a prune covers, and before when. No cutoff means that age removes nothing. */
export function scopeOf({ policy, now, choices }: Omit<Moment, 'job'>): { only: string[]; cutoff: number | null } {
  const known = parts().map(({ id }) => id);
  const only = choices?.only ?? parts().flatMap(({ id, usual }) => (usual ? id : []));
  const unknown = only.find((id) => !known.includes(id));
  if (unknown !== undefined) throw new KeeperError('usage', t`"${unknown}" is not one of ${known.join(', ')}.`);
  const { maxAgeDays } = parsePolicy(policy);
  return { only, cutoff: choices?.before ?? (maxAgeDays === null ? null : now - maxAgeDays * DAY) };
}

/** Those past the age limit also have that as a reason. Auto-prune takes no others. */
export function orphansDue(orphans: readonly Orphans[], moment: Omit<Moment, 'job'>): Item[] {
  const { only, cutoff } = scopeOf(moment);
  if (!only.includes('orphans')) return [];
  return orphans.flatMap(({ item, latestAt }) => {
    if (latestAt !== null && Math.abs(moment.now - latestAt) < IN_USE_MS) return [];
    const isOld = latestAt !== null && cutoff !== null && latestAt < cutoff;
    if (isOld) return { ...item, reasons: [...item.reasons, ageReason(moment)] };
    return moment.choices?.before === undefined ? item : [];
  });
}

const ageReason = ({ choices }: Pick<Moment, 'choices'>): RemoveReason =>
  choices?.before === undefined ? 'age' : 'before';

export function plan({ sessions, parts: oldRows = [] }: Contents, moment: Omit<Moment, 'job'>): Plan {
  const { policy, now, choices } = moment;
  // An empty session goes by age like any other, as under the owner's own rule.
  const alike = sessions.map((each) => (each.state === 'empty' ? { ...each, state: 'completed' as const } : each));
  const ofSessions = !scopeOf(moment).only.includes('sessions')
    ? { ...emptyPlan(), keep: sessions.map((session) => sessionItem(session, ['not-chosen'])) }
    : choices?.before === undefined
      ? planByLimits(alike, parsePolicy(policy), now)
      : planByCutoff(alike, choices.before, 'before');
  return withParts(
    ofSessions,
    oldRows.map((item) => (isOrphaned(item) ? item : { ...item, reasons: [ageReason(moment)] })),
    sessions,
  );
}
