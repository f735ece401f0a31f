import { t } from '@vscode/l10n';
import * as vscode from 'vscode';
import type { Condition, SessionState } from '../../core/items';
import { isWorkAtRisk, protectionOf } from '../../core/plan';
import { formatSize } from '../../core/sizes';
import { oneLine } from '../../core/text';
import { formatLocalTime } from '../../core/times';
import { describePastReasons, describeReasons, formatAge, stateWord, turnCount } from '../../core/words';
import type { ArchivedRow } from '../../keeper/archive/listing';
import type { Overview, Row, TrashRow } from '../../keeper/browse';

/** Leaves room for the age and size in a sidebar of the default width. */
const LABEL_LENGTH = 26;

const STATE_ICONS: Record<SessionState, string> = {
  live: 'pulse',
  active: 'circle-large-outline',
  abandoned: 'debug-disconnect',
  completed: 'pass',
  empty: 'circle-slash',
  unreadable: 'question',
};

const CONDITION_ICONS: Record<Condition, string> = {
  attached: 'repo',
  blocked: 'lock',
  orphaned: 'debug-disconnect',
  unknown: 'question',
};

export const icon = (id: string, color?: string): vscode.ThemeIcon =>
  new vscode.ThemeIcon(id, color === undefined ? undefined : new vscode.ThemeColor(color));

/** Tooltips are plain strings, never Markdown, so nothing stored can become a link or an image. */
export const tooltip = (...paragraphs: (string | false | null | undefined)[][]): string =>
  paragraphs
    .map((lines) => lines.flatMap((line) => (line ? oneLine(line, 500) : [])).join('\n'))
    .filter(Boolean)
    .join('\n\n');

/** The words that `when` clauses in package.json match. */
export const abilities = (type: string, can: Record<string, boolean | undefined>): string =>
  [type, ...Object.keys(can).filter((name) => can[name])].join(' ');

function iconOf(row: Row, overview: Overview): vscode.ThemeIcon {
  if (row.condition === 'blocked') return icon(CONDITION_ICONS.blocked, 'problemsWarningIcon.foreground');
  if (row.state === 'live') return icon(STATE_ICONS.live, 'charts.green');
  if (isWorkAtRisk(row) && !overview.ownerMayDelete) return icon('warning', 'problemsWarningIcon.foreground');
  if (row.state === 'unreadable') return icon(STATE_ICONS.unreadable, 'list.errorForeground');
  return row.pin ? icon('pinned') : icon(row.condition ? CONDITION_ICONS[row.condition] : STATE_ICONS[row.state]);
}

function describePin({ pin }: Row, owner: string): string | null {
  if (!pin) return null;
  if (pin.by === 'parent') return t`Its parent's pin covers it.`;
  if (pin.by === 'owner') return pin.reason ? t`Pinned by ${owner}: ${pin.reason}.` : t`Pinned in ${owner}.`;
  return pin.reason && t`Pinned: ${pin.reason}`;
}

export function sessionItem(row: Row, overview: Overview): vscode.TreeItem {
  const { Collapsed, None } = vscode.TreeItemCollapsibleState;
  const item = new vscode.TreeItem(oneLine(row.title, LABEL_LENGTH), row.subagents > 0 ? Collapsed : None);
  const size = formatSize(row.bytes);
  const reasons = describeReasons(row.reasons, overview.policy);
  const isSubagent = row.parentId !== null;
  item.description =
    row.state === 'unreadable'
      ? oneLine(row.problem ?? '')
      : [formatAge(row.updatedAt, Date.now()), size, row.condition && stateWord(row).toLowerCase()]
          .filter(Boolean)
          .join(' · ');
  item.iconPath = iconOf(row, overview);
  item.tooltip = tooltip(
    [
      row.title,
      [stateWord(row), isSubagent && t`subagent`, row.turns !== null && turnCount(row.turns), size]
        .filter(Boolean)
        .join(' · '),
      row.updatedAt !== null && t`Last updated ${formatLocalTime(row.updatedAt)}`,
    ],
    [
      overview.blocked
        ? t`Nothing is pruned: ${overview.blocked}`
        : row.due
          ? t`Due for pruning: ${reasons}.`
          : t`Prune keeps it: ${reasons}.`,
      describePin(row, overview.owner),
      row.condition === 'blocked' && t`A stale lock blocks all its snapshots. Prune or Clean Leftovers removes that.`,
      row.risk && t`${overview.owner}'s own cleanup will delete it: ${row.risk}.`,
      row.copy && (row.copy === 'current' ? t`The archive has a current copy.` : t`The archive has an earlier copy.`),
      row.problem,
    ],
    [row.id],
  );
  item.accessibilityInformation = {
    label: [row.title, stateWord(row), row.pin && t`pinned`, item.description].filter(Boolean).join(', '),
  };
  const writable = overview.readOnly === null;
  const { features } = overview;
  const isRemovable = writable && features.removes && protectionOf(row) === null;
  // A pin whose marker is gone is worth placing again.
  const needsMarker = features.marksPins && row.risk !== null;
  item.contextValue = abilities('session', {
    writable,
    readable: features.reads,
    pinnable: writable && (!row.pin || needsMarker),
    annotatable: writable && features.removes,
    unpinnable: writable && row.pin !== null && !needsMarker,
    deletable: isRemovable,
    archivable: isRemovable && features.archives,
    trimmable: isRemovable && features.trims,
    reindexable: writable && features.reindexes && !features.handsOver,
    resumable: row.resumable && vscode.workspace.isTrusted,
    completable: writable && features.completes && row.state === 'abandoned',
  });
  return item;
}

export function trashedItem(row: TrashRow, overview: Overview): vscode.TreeItem {
  const item = new vscode.TreeItem(oneLine(row.title, LABEL_LENGTH));
  item.description = formatSize(row.bytes);
  item.iconPath = icon(
    { session: 'comment-discussion', history: 'repo', leftover: 'file', lock: 'lock', rows: 'table' }[row.kind],
  );
  item.tooltip = tooltip(
    [row.title],
    row.removedAt === null || row.expiresAt === null
      ? [t`Session Keeper has no record of removing it here, so it never expires.`]
      : [
          t`Removed ${formatLocalTime(row.removedAt)}`,
          t`Expires ${formatLocalTime(row.expiresAt)}`,
          describePastReasons(row.reasons),
        ],
    [row.id],
  );
  item.contextValue = abilities('trashed', { writable: overview.readOnly === null });
  return item;
}

export function archivedItem(row: ArchivedRow, overview: Overview): vscode.TreeItem {
  const item = new vscode.TreeItem(oneLine(row.title, LABEL_LENGTH));
  const size = formatSize(row.bytes);
  item.description =
    row.problem === null
      ? `${row.inStore ? t`copy` : formatAge(row.updatedAt, Date.now())} · ${size}`
      : oneLine(row.problem);
  item.iconPath =
    row.problem === null ? icon(row.inStore ? 'copy' : 'archive') : icon('question', 'list.errorForeground');
  item.tooltip = tooltip(
    [
      row.title,
      t`${size}, compressed from ${formatSize(row.originalBytes)}`,
      row.updatedAt !== null && t`Last updated ${formatLocalTime(row.updatedAt)}`,
      row.archivedAt !== null && t`Archived ${formatLocalTime(row.archivedAt)}`,
    ],
    [
      row.inStore ? t`A copy of a session that is still in the store.` : t`This history is only in the archive.`,
      row.pinned && t`It is pinned.`,
      row.earlierParts > 0 && t`It includes early turns that ${overview.owner} has cut from the log.`,
      row.hasResumeFile && t`It includes ${overview.owner}'s resume file.`,
      row.problem,
    ],
    [row.id],
  );
  const writable = overview.readOnly === null;
  item.contextValue = abilities('archived', {
    restorable: writable && !row.inStore,
    erasable: writable && row.deletable,
    held: writable && row.pinned && !row.inStore,
  });
  return item;
}
