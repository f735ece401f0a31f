import { t } from '@vscode/l10n';
import {
  COUNTED_KINDS,
  type ItemKind,
  type KindCounts,
  type Plan,
  type Reason,
  type RowCounts,
  type Session,
  type SessionState,
} from '../items';
import type { Policy, SessionLimits } from '../policy';
import { formatSize, type DiskSpace } from '../sizes';
import { oneLine } from '../text';
import { DAY, HOUR, MINUTE } from '../times';

export const formatCount = (count: number): string => String(count).replace(/\B(?=(\d{3})+$)/g, ',');
export const sessionCount = (n: number): string => (n === 1 ? t`1 session` : t`${formatCount(n)} sessions`);
export const itemCount = (n: number): string => (n === 1 ? t`1 item` : t`${formatCount(n)} items`);
export const turnCount = (n: number): string => (n === 1 ? t`1 turn` : t`${formatCount(n)} turns`);
export const lineCount = (n: number): string => (n === 1 ? t`1 line` : t`${formatCount(n)} lines`);
export const rowCount = (n: number): string => (n === 1 ? t`1 row` : t`${formatCount(n)} rows`);
export const copyCount = (n: number): string => (n === 1 ? t`1 copy` : t`${formatCount(n)} copies`);
export const projectCount = (n: number): string => (n === 1 ? t`1 project` : t`${formatCount(n)} projects`);
export const dayCount = (n: number): string => (n === 1 ? t`1 day` : t`${formatCount(n)} days`);

/** Short enough for a row in the sidebar. */
export function formatAge(time: number | null, now: number): string {
  if (time === null) return t`unknown age`;
  const age = now - time;
  if (age < -5 * MINUTE) return t`future date`;
  if (age < MINUTE) return t`now`;
  if (age < HOUR) return t`${Math.floor(age / MINUTE)}m`;
  return age < DAY ? t`${Math.floor(age / HOUR)}h` : t`${Math.floor(age / DAY)}d`;
}

/** A fork or a subagent often has its parent's title. The mark goes in front, where a narrow list still shows it. */
export const titleWithKin = (row: {
  title: string;
  isFork?: boolean;
  isSubagent?: boolean;
  parentId?: string | null;
}): string =>
  (row.isSubagent ?? row.parentId) ? t`Subagent: ${row.title}` : row.isFork ? t`Fork: ${row.title}` : row.title;

export function stateWord({ state, condition }: Pick<Session, 'state' | 'condition'>): string {
  if (condition && state !== 'unreadable' && (state !== 'live' || condition === 'blocked'))
    return { attached: t`Attached`, blocked: t`Blocked`, orphaned: t`Orphaned`, unknown: t`Unmatched` }[condition];
  const words: Record<SessionState, string> = {
    live: t`Live`,
    active: t`Not closed`,
    abandoned: t`Abandoned`,
    completed: t`Completed`,
    empty: t`Empty`,
    unreadable: t`Unreadable`,
  };
  return words[state];
}

const reasonPhrases: Record<Reason, (policy: Policy) => string> = {
  empty: () => t`nothing was done in it`,
  count: ({ maxSessions }) => t`beyond the newest ${sessionCount(maxSessions ?? 0)}`,
  age: ({ maxAgeDays, retentionDays }) => t`older than ${dayCount(maxAgeDays ?? retentionDays ?? 0)}`,
  before: () => t`from before the cutoff`,
  trimmed: () => t`not among the last messages`,
  abandoned: () => t`never closed`,
  size: ({ maxSize }) => t`over the ${formatSize(maxSize ?? 0)} size limit`,
  chosen: () => t`you chose it`,
  orphan: () => t`its session is gone, and this may be all that is left of it`,
  expired: () => t`its time in the trash is up`,
  cache: () => t`a cached file that nothing is using`,
  copied: () => t`a pinned or archived session has a verified copy`,
  spool: () => t`tool output that nothing is using`,
  temporary: () => t`left by an interrupted write`,
  remade: () => t`the agent makes it again when it needs it`,
  diagnostics: () => t`a diagnostic log that nothing is using`,
  download: () => t`left by a plugin update that broke off`,
  output: () => t`the output of a background task that has ended`,
  rewind: () => t`earlier versions of edited files; rewind will no longer restore them`,
  checkpoints: () => t`all are past the age limit; rewind will no longer work`,
  orphaned: () => t`its workspace is gone`,
  'stale-lock': () => t`stale lock that blocks snapshots; removing it cannot be undone`,
  'set-aside': () => t`a corrupt repository that was set aside`,
  attached: () => t`its workspace exists`,
  grace: () => t`its workspace is gone, but it is within the grace period`,
  doubt: () => t`it is unknown which workspaces still exist`,
  'no-limit': () => t`no limit is set`,
  needed: () => t`a session that stays depends on it`,
  'only-copy': () => t`Keep Everything is on, and it may be the only copy`,
  'owners-rules': () => t`only the agent knows what its cleanup takes`,
  'retention-off': () => t`retention is off`,
  'out-of-reach': () => t`removing it would not meet the size limit`,
  tracked: () => t`git tracks it`,
  live: () => t`it is in use`,
  pinned: () => t`it is pinned`,
  unreadable: () => t`it cannot be read`,
  'resume-only': () => t`it exists only as the agent's resume file`,
  active: () => t`it was never closed and is within the age limit`,
  open: () => t`it has not ended`,
  undated: () => t`it has no usable date`,
  'no-end': () => t`its end is not recorded, or is recent`,
  continued: () => t`a later session continues it and is kept`,
  'not-chosen': () => t`this prune does not include sessions`,
  future: () => t`its date is in the future`,
  'within-limits': () => t`it is within your limits`,
  spared: () => t`you chose to keep it`,
};

export const describeReasons = (reasons: readonly Reason[], policy: Policy): string =>
  reasons.map((reason) => reasonPhrases[reason](policy)).join(', ');

/** For the journal, whose entries outlive the policy that they were made under. */
export function describePastReasons(reasons: readonly string[]): string {
  const phrases = new Map<string, (policy: Policy) => string>([
    ...Object.entries(reasonPhrases),
    ['count', () => t`beyond the count limit`],
    ['age', () => t`past the age limit`],
    ['size', () => t`over the size limit`],
    ['stale-lock', () => t`it blocked all snapshots`],
    ['checkpoints', () => t`all were past the age limit`],
    ['archived', () => t`the archive has a copy`],
    ['expired', () => t`its time in the trash was up`],
  ]);
  return reasons.map((reason) => phrases.get(reason)?.({}) ?? oneLine(reason)).join(', ');
}

export function describeOutOfReach({ sizeOutOfReach: reach }: Pick<Plan, 'sizeOutOfReach'>): string | null {
  return (
    reach &&
    t`The ${formatSize(reach.limitBytes)} size limit cannot be met: live, pinned, unclosed and unreadable sessions alone take ${formatSize(reach.protectedBytes)}.`
  );
}

export const describeAmount = ({ counts, bytes }: { counts: KindCounts; bytes: number }): string =>
  `${describeKinds(counts)} (${formatSize(bytes)})`;

export const describeDisk = ({ freeBytes, totalBytes, purgeableBytes }: DiskSpace): string =>
  purgeableBytes
    ? t`${formatSize(freeBytes)} free of ${formatSize(totalBytes)}, and ${formatSize(purgeableBytes)} that macOS can purge`
    : t`${formatSize(freeBytes)} free of ${formatSize(totalBytes)}`;

const kindCounts: Record<keyof KindCounts, (count: number) => string> = {
  session: sessionCount,
  history: (n) => (n === 1 ? t`1 history` : t`${formatCount(n)} histories`),
  leftover: (n) => (n === 1 ? t`1 leftover file` : t`${formatCount(n)} leftover files`),
  lock: (n) => (n === 1 ? t`1 stale lock` : t`${formatCount(n)} stale locks`),
  rows: (n) => (n === 1 ? t`1 record` : t`${formatCount(n)} records`),
  checkpoints: () => t`the checkpoints`,
};

export const countOf = (kind: ItemKind, count: number): string => kindCounts[kind](count);

export const listOf = (parts: readonly string[]): string =>
  parts.length < 2 ? parts.join() : t`${parts.slice(0, -1).join(', ')} and ${parts.at(-1) ?? ''}`;

export function describeKinds(counts: Partial<KindCounts>): string {
  return listOf(COUNTED_KINDS.flatMap((kind) => (counts[kind] ? kindCounts[kind](counts[kind]) : []))) || t`nothing`;
}

export function describeRows(rows: RowCounts): string | null {
  const tables = Object.entries(rows).flatMap(([table, count]) => (count > 0 ? t`${rowCount(count)} of ${table}` : []));
  return tables.length === 0 ? null : t`That is ${listOf(tables)}.`;
}

export function describeLimits({ maxSessions, maxAgeDays, maxSize }: SessionLimits, unlimited: string): string {
  const limits = [
    maxSessions && sessionCount(maxSessions),
    maxAgeDays && dayCount(maxAgeDays),
    maxSize && formatSize(maxSize),
  ].filter(Boolean);
  return limits.length > 0 ? t`keep at most ${limits.join(', ')}` : unlimited;
}
