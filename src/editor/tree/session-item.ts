import { t } from '@vscode/l10n';
import * as vscode from 'vscode';
import { describeOwnRules } from '../../core/advice';
import type { Condition, SessionState } from '../../core/items';
import { isWorkAtRisk, protectionOf } from '../../core/plan';
import { formatSize } from '../../core/sizes';
import { oneLine } from '../../core/text';
import { formatLocalTime } from '../../core/times';
import { describeReadOnlyCopies, describeUnseenPin, formatTimeLeft } from '../../core/wording/agents';
import { refusal } from '../../core/wording/refusals';
import {
  describePastReasons,
  describeReasons,
  formatAge,
  stateWord,
  titleWithKin,
  turnCount,
} from '../../core/wording/words';
import type { Row } from '../../keeper/library/rows';
import type { Overview } from '../../keeper/views/overview';
import { facts } from '../ui/plain-text';
import { decorationOf, icon, iconOfMark, marksOf, wordsOfMarks, type Mark } from './marks';
import type { NodeOf, TreeNode } from './nodes';

const { Collapsed, None } = vscode.TreeItemCollapsibleState;

const STATE_ICONS: Partial<Record<SessionState, string>> = {
  active: 'circle-large-outline',
  abandoned: 'debug-disconnect',
  empty: 'circle-slash',
};

const CONDITION_ICONS: Record<Condition, string> = {
  attached: 'repo',
  blocked: 'lock',
  orphaned: 'debug-disconnect',
  unknown: 'question',
};

/** Tooltips are plain strings, never Markdown, so nothing stored can become a link or an image. */
export const tooltip = (...paragraphs: (string | false | null | undefined)[][]): string =>
  paragraphs
    .map((lines) => lines.flatMap((line) => (line ? oneLine(line, 500) : [])).join('\n'))
    .filter(Boolean)
    .join('\n\n');

/** The words that `when` clauses in package.json match. */
export const abilities = (type: string, can: Record<string, boolean | undefined>): string =>
  [type, ...Object.keys(can).filter((name) => can[name])].join(' ');

function iconOf(row: Row, [mark]: readonly Mark[]): vscode.ThemeIcon {
  if (row.condition === 'blocked') return icon(CONDITION_ICONS.blocked, 'problemsWarningIcon.foreground');
  if (mark) return iconOfMark(mark);
  return icon(row.condition ? CONDITION_ICONS[row.condition] : (STATE_ICONS[row.state] ?? 'comment-discussion'));
}

export const sizeOf = ({ bytes = null, isGrowing }: TreeNode): string =>
  formatSize(bytes) + (isGrowing && bytes !== null ? '+' : '');

/** Whose session a row is. It has a badge among the sessions of other agents, since a long title hides the words. */
export interface Byline {
  origin: string;
  badge?: string;
  /** Other rows of its list may have another origin. */
  differs: boolean;
}

/** A narrow sidebar cuts a row's end, so what is most pressing, or tells it from its neighbours, comes first. */
function markedItem(
  title: string,
  marks: readonly Mark[],
  [when, size]: (string | false | null)[],
  byline?: Byline,
  children = 0,
) {
  const item = new vscode.TreeItem(oneLine(title), children > 0 ? Collapsed : None);
  const [first, ...others] = wordsOfMarks(marks);
  const { origin, badge, differs } = byline ?? {};
  item.description = oneLine(facts(first, when, differs && origin, size, ...others, !differs && origin));
  item.resourceUri = decorationOf(marks[0], badge);
  return item;
}

const opening = (subject: object): vscode.Command => ({
  title: t`Open Transcript`,
  command: 'sessionKeeper.open',
  arguments: [subject],
});

function describePin({ pin }: Row, owner: string): string | null {
  if (!pin) return null;
  if (pin.by === 'parent') return t`It is pinned through its parent session.`;
  if (pin.by === 'owner') return pin.reason ? t`Pinned by ${owner}: ${pin.reason}.` : t`Pinned in ${owner}.`;
  return pin.reason && t`Pinned: ${pin.reason}`;
}

export function sessionItem(node: NodeOf<'session'>, overview: Overview, byline: Byline): vscode.TreeItem {
  const { root, id, row, children } = node;
  const isLive = row.state === 'live';
  const atRisk = isWorkAtRisk(row) && !overview.ownerMayDelete;
  const marks = marksOf({
    pinned: row.pin !== null,
    live: isLive,
    atRisk,
    unreadable: row.state === 'unreadable',
    damaged: row.copyProblem !== undefined,
    kept: row.kept,
    due: row.due,
  });
  const size = sizeOf(node);
  const when =
    atRisk && overview.features.retentionHint && row.deletesAt != null
      ? formatTimeLeft(row.deletesAt, Date.now())
      : formatAge(row.updatedAt, Date.now());
  const details =
    row.state === 'unreadable'
      ? [row.problem ?? null]
      : [
          facts(
            (row.condition !== undefined || row.state in STATE_ICONS) && stateWord(row).toLowerCase(),
            row.isResumeOnly && t`resume file only`,
            !isLive && when,
          ),
          size,
        ];
  const item = markedItem(titleWithKin(row), marks, details, byline, children);
  const reasons = describeReasons(row.reasons, overview.policy);
  item.iconPath = iconOf(row, marks);
  if (overview.features.reads) item.command = opening({ root, id });
  item.tooltip = tooltip(
    [
      row.title,
      facts(byline.origin, stateWord(row), !row.isGrowing && row.turns !== null && turnCount(row.turns), size),
      !row.isGrowing && row.updatedAt !== null && t`Last updated ${formatLocalTime(row.updatedAt)}`,
    ],
    [
      overview.blocked
        ? t`Nothing is pruned: ${overview.blocked}`
        : row.due
          ? t`Due for pruning: ${reasons}.`
          : row.exemption === 'owners-rules' && !row.pin
            ? describeOwnRules()
            : t`Prune keeps it: ${reasons}.`,
      describePin(row, overview.owner),
      row.pin?.by === 'user' && (overview.features.spansProjects || row.pin.onlyCopies) && describeUnseenPin(overview),
      row.condition === 'blocked' &&
        t`A stale lock stops its snapshots from being saved. Prune or Clean Leftover Files removes the lock.`,
      row.risk && t`${overview.owner}'s own cleanup will delete it: ${row.risk}.`,
      !row.isGrowing &&
        row.deletesAt != null &&
        t`By its age, ${overview.owner} deletes it after ${formatLocalTime(row.deletesAt)}.`,
      row.copy && (row.kept ? t`The archive keeps a copy of it.` : t`The archive has an earlier copy.`),
      row.copyProblem,
      row.problem,
    ],
    [row.id],
  );
  const writable = overview.readOnly === null;
  const { features } = overview;
  const isRemovable = writable && features.removes && protectionOf(row) === null;
  // A pin whose marker is gone is worth placing again.
  const needsMarker = features.marksPins && row.risk !== null && !row.isResumeOnly;
  item.contextValue = abilities('session', {
    writable,
    readable: features.reads,
    pinnable: writable && features.pins && (!row.pin || needsMarker),
    annotatable: writable && features.removes,
    unpinnable: writable && features.pins && row.pin !== null && !needsMarker,
    deletable: isRemovable,
    forgettable: writable && protectionOf(row) === 'resume-only',
    archivable: isRemovable && features.restores,
    trimmable: isRemovable && features.trims,
    reindexable: writable && features.reindexes && features.removes && !row.isResumeOnly,
    resumable: row.resumable && vscode.workspace.isTrusted,
    completable: writable && features.completes && row.state === 'abandoned',
  });
  return item;
}

export function recalledItem(node: NodeOf<'recalled'>, byline: Byline): vscode.TreeItem {
  const { root, id, row } = node;
  const item = markedItem(row.title ?? id, [], [formatAge(row.updatedAt, Date.now()), sizeOf(node)], byline);
  item.iconPath = icon('comment-discussion');
  item.command = opening({ root, id });
  item.contextValue = abilities('recalled', { readable: true });
  return item;
}

export function trashedItem({ row }: NodeOf<'trashed'>, overview: Overview, byline: Byline): vscode.TreeItem {
  const marks = marksOf({ kept: row.kept });
  const item = markedItem(row.title, marks, [formatSize(row.bytes)], { ...byline, differs: false });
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
    [
      row.kept && t`The archive keeps a copy of it, also after the trash is emptied.`,
      row.isHeld && refusal('only-copy').message,
    ],
    [row.id],
  );
  item.contextValue = abilities('trashed', { writable: overview.readOnly === null });
  return item;
}

export function archivedItem(node: NodeOf<'archived'>, overview: Overview, byline: Byline): vscode.TreeItem {
  const { root, id, generation, seen: row, isEarlier, children } = node;
  const size = sizeOf(node);
  const marks = marksOf({
    unreadable: row.problem !== null && !row.isDamaged,
    damaged: row.isDamaged,
    archived: true,
    pinned: row.pinned && !isEarlier,
  });
  const title = !isEarlier ? titleWithKin(row) : row.inStore ? t`Archived copy` : t`Earlier copy: ${row.title}`;
  const details =
    row.problem === null
      ? [!row.inStore && formatAge(row.updatedAt, Date.now()), size, row.lacks !== null && t`incomplete`]
      : [row.problem];
  const item = markedItem(title, marks, details, byline, children);
  item.iconPath = iconOfMark(marks[0] ?? 'archived');
  item.command = opening({ root, id, generation });
  item.tooltip = tooltip(
    [
      row.title,
      facts(byline.origin, t`${size}, compressed from ${formatSize(row.originalBytes)}`),
      row.updatedAt !== null && t`Last updated ${formatLocalTime(row.updatedAt)}`,
      row.archivedAt !== null && t`Archived ${formatLocalTime(row.archivedAt)}`,
    ],
    [
      row.inStore ? t`A copy of a session that is still in the store.` : t`This history is only in the archive.`,
      !overview.features.restores && describeReadOnlyCopies(overview.owner),
      row.pinned && t`It is pinned.`,
      row.earlierParts > 0 && t`It includes early turns that ${overview.owner} has cut from the log.`,
      row.hasResumeFile && t`It includes ${overview.owner}'s resume file.`,
      row.lacks,
      row.problem,
    ],
    [row.id],
  );
  const writable = overview.readOnly === null;
  item.contextValue = abilities('archived', {
    writable,
    restorable: writable && !row.inStore && overview.features.restores,
    resumable: writable && !isEarlier && overview.features.resumes && overview.features.restores,
    erasable: writable && row.deletable,
    held: writable && row.pinned && !row.inStore,
    forgettable: writable && !isEarlier && !row.deletable && overview.features.removes,
  });
  return item;
}
