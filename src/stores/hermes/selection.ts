import { t } from '@vscode/l10n';
import type { KeepReason, Session } from '../../core/items';
import { DAY, MINUTE } from '../../core/times';
import type { SessionRow } from './census';

// Hermes' own rules for what a prune selects, as its newest builds have them.

type Rows = ReadonlyMap<string, SessionRow>;

/** Hermes has no lock that lasts a session, so an open one counts as live for this long after its last activity. */
const LIVE_MS = 10 * MINUTE;

export const cutoffOf = (retentionDays: number | null, now: number): number =>
  retentionDays === null ? -Infinity : now - retentionDays * DAY;

/** The session that this one continues after a compression. */
function predecessorOf(row: SessionRow, rows: Rows): SessionRow | undefined {
  const parent = row.parentId === null ? undefined : rows.get(row.parentId);
  const isFork = [row.branchedFrom, row.delegateFrom, row.resetFrom].includes(row.parentId);
  return parent?.endReason === 'compression' && row.source !== 'tool' && !isFork ? parent : undefined;
}

export const isSubagent = ({ source, parentId, delegateFrom }: SessionRow): boolean =>
  source === 'subagent' || source === 'tool' || (parentId !== null && delegateFrom === parentId);

/** The pinned sessions, and all that continue them. */
function coveredByPins(rows: Rows): Set<SessionRow> {
  const successors = new Map<SessionRow | undefined, SessionRow[]>();
  for (const row of rows.values()) {
    const siblings = successors.get(predecessorOf(row, rows)) ?? [];
    successors.set(predecessorOf(row, rows), siblings);
    siblings.push(row);
  }
  const covered = new Set([...rows.values()].filter(({ pinned }) => pinned));
  for (const row of covered) for (const successor of successors.get(row) ?? []) covered.add(successor);
  return covered;
}

/** Why each session stays. Those that a prune selects are absent. */
function reasonsToKeep(rows: Rows, covered: ReadonlySet<SessionRow>, cutoff: number): Map<SessionRow, KeepReason> {
  const reasons = new Map<SessionRow, KeepReason>();
  for (const row of rows.values()) {
    if (covered.has(row)) reasons.set(row, 'pinned');
    else if (!row.hasEnded) reasons.set(row, 'open');
    else if (row.lastActiveAt === null) reasons.set(row, 'undated');
    else if (row.lastActiveAt >= cutoff) reasons.set(row, 'within-limits');
    else if (row.endReason === 'startup_orphan_reap' && (row.endedAt ?? Infinity) >= cutoff) reasons.set(row, 'no-end');
  }
  for (const [row] of reasons) {
    const predecessor = predecessorOf(row, rows);
    if (predecessor && !reasons.has(predecessor)) reasons.set(predecessor, 'continued');
  }
  return reasons;
}

/** `ownCutoff` is the cutoff of Hermes' auto-prune, or `null` if that is off. */
export function sessionsOf(rows: Rows, now: number, cutoff: number, ownCutoff: number | null): Session[] {
  const covered = coveredByPins(rows);
  const kept = reasonsToKeep(rows, covered, cutoff);
  const keptByOwner = ownCutoff === null ? undefined : reasonsToKeep(rows, covered, ownCutoff);
  return [...rows.values()].map((row) => {
    const { id, lastActiveAt, hasMessages, stamp } = row;
    const isLive = row.heldUntil > now || Math.abs(now - (lastActiveAt ?? 0)) < LIVE_MS;
    const whileOpen = isLive ? 'live' : (lastActiveAt ?? now) < cutoff ? 'abandoned' : 'active';
    const isBusy = row.hasQueuedWork || row.heldUntil > now;
    return {
      id,
      parentId: isSubagent(row) ? row.parentId : null,
      state: !row.hasEnded ? whileOpen : hasMessages ? 'completed' : 'empty',
      bytes: row.bytes,
      turns: row.turns,
      updatedAt: lastActiveAt,
      holdsWork: hasMessages,
      pin: covered.has(row) ? { by: row.pinned ? 'owner' : 'parent', reason: null } : null,
      risk: keptByOwner && !keptByOwner.has(row) && !isBusy ? t`its auto-prune is on` : null,
      problem: isBusy && !kept.has(row) ? t`Hermes does not prune a session while it is working on it.` : null,
      exemption: kept.get(row),
      fingerprint: [stamp, row.title, lastActiveAt, row.endedAt, row.pinned].join(),
      contentStamp: `${stamp},${row.title}`,
    };
  });
}
