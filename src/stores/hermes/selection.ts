import { t } from '@vscode/l10n';
import { compareText, groupBy, type KeepReason, type Session } from '../../core/items';
import { DAY, daysAfter, MINUTE } from '../../core/times';
import type { Census, SessionRow } from './census';

// Hermes' own rules for what a prune selects.

type Rows = ReadonlyMap<string, SessionRow>;
type Sessions = Pick<Census, 'rows' | 'build'>;

/** Hermes has no lock that lasts a session, so an open one counts as live for this long after its last activity. */
const LIVE_MS = 10 * MINUTE;

export const cutoffOf = (retentionDays: number | null, now: number): number =>
  retentionDays === null ? -Infinity : now - retentionDays * DAY;

const predecessorOf = ({ predecessorId }: SessionRow, rows: Rows): SessionRow | undefined =>
  predecessorId === null ? undefined : rows.get(predecessorId);

/** The pinned sessions, and all that continue them. */
function coveredByPins(rows: Rows): Set<SessionRow> {
  const successors = groupBy(rows.values(), (row) => predecessorOf(row, rows));
  const covered = new Set([...rows.values()].filter(({ pinned }) => pinned));
  for (const row of covered) for (const successor of successors.get(row) ?? []) covered.add(successor);
  return covered;
}

/** Why a session stays, whatever comes before and after it. */
function ownReasonOf(row: SessionRow, cutoff: number): KeepReason | undefined {
  if (row.pinned) return 'pinned';
  if (!row.hasEnded) return 'open';
  if (row.lastActiveAt === null) return 'undated';
  if (row.lastActiveAt >= cutoff) return 'within-limits';
  return row.endReason === 'startup_orphan_reap' && (row.endedAt ?? Infinity) >= cutoff ? 'no-end' : undefined;
}

/** Why each session stays. Those that a prune selects are absent. */
const reasonsToKeep = ({ rows, build }: Sessions, cutoff: number): Map<SessionRow, KeepReason> =>
  (build.prunesByStart ? reasonsByStart : reasonsByActivity)(rows, cutoff);

function reasonsByStart(rows: Rows, cutoff: number): Map<SessionRow, KeepReason> {
  const reasons = new Map<SessionRow, KeepReason>();
  for (const row of rows.values()) {
    if (!row.hasEnded) reasons.set(row, 'open');
    else if (row.rawStart === null) reasons.set(row, 'undated');
    else if (row.rawStart >= cutoff) reasons.set(row, 'within-limits');
  }
  return reasons;
}

function reasonsByActivity(rows: Rows, cutoff: number): Map<SessionRow, KeepReason> {
  const covered = coveredByPins(rows);
  const reasons = new Map<SessionRow, KeepReason>();
  for (const row of rows.values()) {
    const reason = covered.has(row) ? 'pinned' : ownReasonOf(row, cutoff);
    if (reason) reasons.set(row, reason);
  }
  for (const [row] of reasons) {
    const predecessor = predecessorOf(row, rows);
    if (predecessor && !reasons.has(predecessor)) reasons.set(predecessor, 'continued');
  }
  return reasons;
}

export interface Named {
  id: string;
  title: string;
  isPinned: boolean;
}

export interface Selection {
  dueCount: number;
  /** The sessions that only their chain of continuations keeps, pinned ones first. Some builds delete them. */
  chained: Named[];
  /** The due sessions that were used or continued since the cutoff. */
  stillUsed: Named[];
}

export function selectionOf(sessions: Sessions, cutoff: number): Selection {
  const [kept, used] = [reasonsToKeep(sessions, cutoff), reasonsByActivity(sessions.rows, cutoff)];
  const named = (reasons: Map<SessionRow, KeepReason>, test: (row: SessionRow, reason: KeepReason) => boolean) =>
    [...reasons]
      .filter(([row, reason]) => test(row, reason))
      .map(([{ id, title }, reason]) => ({ id, title, isPinned: reason === 'pinned' }))
      .sort((a, b) => Number(b.isPinned) - Number(a.isPinned) || compareText(a.id, b.id));
  return {
    dueCount: sessions.rows.size - kept.size,
    chained: sessions.build.prunesByStart ? [] : named(kept, (row) => !ownReasonOf(row, cutoff)),
    stillUsed: named(used, (row, reason) => !kept.has(row) && (reason === 'within-limits' || reason === 'continued')),
  };
}

/** `ownDays` is the limit of Hermes' auto-prune, or `null` if that deletes nothing. */
export function sessionsOf(sessions: Sessions, now: number, cutoff: number, ownDays: number | null): Session[] {
  const { rows, build } = sessions;
  const covered = coveredByPins(rows);
  const kept = reasonsToKeep(sessions, cutoff);
  const keptByOwner = ownDays === null ? undefined : reasonsToKeep(sessions, cutoffOf(ownDays, now));
  const successors = groupBy(rows.values(), ({ predecessorId }) => predecessorId);
  return [...rows.values()].map((row) => {
    const { id, lastActiveAt, hasMessages, stamp } = row;
    const isLive = row.heldUntil > now || Math.abs(now - (lastActiveAt ?? 0)) < LIVE_MS;
    const whileOpen = isLive ? 'live' : (lastActiveAt ?? now) < cutoff ? 'abandoned' : 'active';
    const isBusy = !build.prunesByStart && (row.hasQueuedWork || row.heldUntil > now);
    const ownReason = keptByOwner?.get(row);
    // The earlier part of a split conversation stays for as long as the later one does.
    const goesByAge = !ownReason || (ownReason === 'within-limits' && (build.prunesByStart || !successors.has(id)));
    const since = build.prunesByStart ? row.rawStart : lastActiveAt;
    return {
      id,
      parentId: row.isSubagent ? row.parentId : null,
      // Each turn shows in only one part of a split conversation, so its parts are copied together.
      needs: [predecessorOf(row, rows) ?? [], successors.get(id) ?? []].flat().map((part) => part.id),
      state: !row.hasEnded ? whileOpen : hasMessages ? 'completed' : 'empty',
      bytes: row.bytes,
      turns: row.turns,
      updatedAt: lastActiveAt,
      holdsWork: hasMessages,
      pin: covered.has(row) ? { by: row.pinned ? 'owner' : 'parent', reason: null } : null,
      risk: keptByOwner && !keptByOwner.has(row) && !isBusy ? t`its auto-prune is on` : null,
      deletesAt: ownDays !== null && since !== null && goesByAge ? daysAfter(since, ownDays) : null,
      problem: isBusy && !kept.has(row) ? t`Hermes does not prune a session while it is working on it.` : null,
      exemption: kept.get(row),
      fingerprint: [stamp, row.title, lastActiveAt, row.endedAt, row.pinned].join(),
      contentStamp: [stamp, row.title, row.endedAt].join(),
    };
  });
}
