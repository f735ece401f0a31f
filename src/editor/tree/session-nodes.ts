import { t } from '@vscode/l10n';
import * as vscode from 'vscode';
import { describeOwnRules } from '../../core/advice';
import type { Condition, SessionState } from '../../core/items';
import { isWorkAtRisk, protectionOf } from '../../core/plan';
import { formatSize } from '../../core/sizes';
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
import type { ArchivedRow } from '../../keeper/library/archived';
import type { Row } from '../../keeper/library/rows';
import type { TrashRow } from '../../keeper/views/browse';
import { agentOf, originOf } from '../stores/origin';
import type { ReadStore, StoreModel } from '../stores/store-model';
import type { WorkspaceStores } from '../stores/workspace-stores';
import type { Subject } from '../subjects';
import { facts } from '../ui/plain-text';
import { onClick } from '../ui/workbench';
import { badgeOf, decorationOf, icon, iconOfMark, marksOf, wordsOfMarks, type Mark } from './marks';
import { abilities, tooltip, type TreeNode } from './nodes';
import type { Scene } from './scene';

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

function iconOf(row: Row, [mark]: readonly Mark[]): vscode.ThemeIcon {
  if (row.condition === 'blocked') return icon(CONDITION_ICONS.blocked, 'problemsWarningIcon.foreground');
  if (mark) return iconOfMark(mark);
  return icon(row.condition ? CONDITION_ICONS[row.condition] : (STATE_ICONS[row.state] ?? 'comment-discussion'));
}

/** Whose session a row is. It has a badge among the sessions of other agents, since a long title hides the words. */
export function bylineOf(stores: WorkspaceStores, store: StoreModel, folder?: string | null) {
  const [{ project }, agent] = [stores, agentOf(stores, store)];
  // Outside the project's timeline, the row above a session names its store.
  if (!project.includes(store)) return { origin: agent, differs: false };
  const origin = originOf(stores, store, folder);
  const isMixed = project.some(({ ref }) => ref.kind !== store.ref.kind);
  return { origin, badge: isMixed ? badgeOf(agent) : undefined, differs: isMixed || origin !== agent };
}

/** A narrow sidebar cuts a row's end, so what is most pressing, or tells it from its neighbours, comes first. */
function marked(marks: Mark[], [when, size]: (string | false | null)[], byline: ReturnType<typeof bylineOf>) {
  const [first, ...others] = wordsOfMarks(marks);
  const { origin, badge, differs } = byline;
  const description = facts(first, when, differs && origin, size, ...others, !differs && origin);
  return { description, resourceUri: decorationOf(marks[0], badge) };
}

const opening = (subject: Subject): vscode.Command => onClick('open', t`Open Transcript`, subject);

/** A session keeps its key when it is archived or restored, and so stays selected. */
const keyOf = (root: string, id: string): string => `${root}//session/${id}`;

function describePin({ pin }: Row, owner: string): string | null {
  if (!pin) return null;
  if (pin.by === 'parent') return t`It is pinned through its parent session.`;
  if (pin.by === 'owner') return pin.reason ? t`Pinned by ${owner}: ${pin.reason}.` : t`Pinned in ${owner}.`;
  return pin.reason && t`Pinned: ${pin.reason}`;
}

export function sessionNode(scene: Scene, store: ReadStore, row: Row): TreeNode {
  const [{ overview }, { root }, { id }] = [store, store.ref, row];
  const { features, owner, blocked } = overview;
  const atRisk = isWorkAtRisk(row) && !overview.ownerMayDelete;
  const marks = marksOf({
    pinned: row.pin !== null,
    live: row.state === 'live',
    atRisk,
    unreadable: row.state === 'unreadable',
    damaged: row.copyProblem !== undefined,
    kept: row.kept,
    due: row.due,
  });
  const size = scene.sizeOf(keyOf(root, id), row.bytes, row.isGrowing);
  const when =
    atRisk && features.retentionHint && row.deletesAt != null
      ? formatTimeLeft(row.deletesAt, Date.now())
      : formatAge(row.updatedAt, Date.now());
  const state = facts(
    (row.condition !== undefined || row.state in STATE_ICONS) && stateWord(row).toLowerCase(),
    row.isResumeOnly && t`resume file only`,
    row.state !== 'live' && when,
  );
  const byline = bylineOf(scene.stores, store, row.project);
  const reasons = describeReasons(row.reasons, overview.policy);
  const writable = overview.readOnly === null;
  const isRemovable = writable && features.removes && protectionOf(row) === null;
  // A pin whose marker is gone is worth placing again.
  const needsMarker = features.marksPins && row.risk !== null && !row.isResumeOnly;
  return {
    root,
    key: keyOf(root, id),
    id,
    row,
    session: row,
    label: titleWithKin(row),
    ...marked(marks, row.state === 'unreadable' ? [row.problem ?? null] : [state, size], byline),
    iconPath: iconOf(row, marks),
    command: features.reads ? opening({ root, id }) : undefined,
    tooltip: tooltip(
      [
        row.title,
        facts(byline.origin, stateWord(row), !row.isGrowing && row.turns !== null && turnCount(row.turns), size),
        !row.isGrowing && row.updatedAt !== null && t`Last updated ${formatLocalTime(row.updatedAt)}`,
      ],
      [
        blocked
          ? t`Nothing is pruned: ${blocked}`
          : row.due
            ? t`Due for pruning: ${reasons}.`
            : row.exemption === 'owners-rules' && !row.pin
              ? describeOwnRules()
              : t`Prune keeps it: ${reasons}.`,
        describePin(row, owner),
        row.pin?.by === 'user' && (features.spansProjects || row.pin.onlyCopies) && describeUnseenPin(overview),
        row.condition === 'blocked' &&
          t`A stale lock stops its snapshots from being saved. Prune or Clean Leftover Files removes the lock.`,
        row.risk && t`${owner}'s own cleanup will delete it: ${row.risk}.`,
        !row.isGrowing &&
          row.deletesAt != null &&
          t`By its age, ${owner} deletes it after ${formatLocalTime(row.deletesAt)}.`,
        row.copy && (row.kept ? t`The archive keeps a copy of it.` : t`The archive has an earlier copy.`),
        row.copyProblem,
        row.problem,
      ],
      id,
    ),
    contextValue: abilities('session', {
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
    }),
  };
}

/** While the first scan runs: a row that says so, and the sessions that the catalog has. */
export function readingNodes({ stores }: Scene, store: StoreModel): TreeNode[] {
  if (store.overview ?? store.error) return [];
  const [{ root }, byline] = [store.ref, bylineOf(stores, store)];
  const look = { label: t`Reading…`, description: byline.origin, iconPath: icon('loading~spin') };
  const recalled = (store.recalled ?? []).map(({ id, title, updatedAt, bytes }) => ({
    root,
    key: `${root}//recalled/${id}`,
    id,
    label: title ?? id,
    ...marked([], [formatAge(updatedAt, Date.now()), formatSize(bytes)], byline),
    iconPath: icon('comment-discussion'),
    command: opening({ root, id }),
    contextValue: 'recalled readable',
  }));
  return [{ type: 'reading', root, key: `${root}//reading`, ...look }, ...recalled];
}

const KIND_ICONS = { session: 'comment-discussion', history: 'repo', leftover: 'file', lock: 'lock', rows: 'table' };

export function trashedNode({ stores }: Scene, store: StoreModel, row: TrashRow): TreeNode {
  const [{ root }, { id, batch, removedAt, expiresAt }] = [store.ref, row];
  return {
    root,
    key: `${root}//trash/${batch}/${id}`,
    id,
    batch,
    row,
    label: row.title,
    ...marked(marksOf({ kept: row.kept }), [formatSize(row.bytes)], { ...bylineOf(stores, store), differs: false }),
    iconPath: icon(KIND_ICONS[row.kind]),
    tooltip: tooltip(
      row.title,
      removedAt === null || expiresAt === null
        ? t`Session Keeper has no record of removing it here, so it never expires.`
        : [
            t`Removed ${formatLocalTime(removedAt)}`,
            t`Expires ${formatLocalTime(expiresAt)}`,
            describePastReasons(row.reasons),
          ],
      [
        row.kept && t`The archive keeps a copy of it, also after the trash is emptied.`,
        row.isHeld && refusal('only-copy').message,
      ],
      id,
    ),
    contextValue: abilities('trashed', { writable: store.overview?.readOnly === null }),
  };
}

export function archivedNode({ stores }: Scene, store: ReadStore, row: ArchivedRow, isEarlier: boolean): TreeNode {
  const [{ root }, { id, generation }] = [store.ref, row];
  const { features, owner, readOnly } = store.overview;
  const [size, byline, writable] = [formatSize(row.bytes), bylineOf(stores, store, row.project), readOnly === null];
  const marks = marksOf({
    unreadable: row.problem !== null && !row.isDamaged,
    damaged: row.isDamaged,
    archived: true,
    pinned: row.pinned && !isEarlier,
  });
  const details =
    row.problem === null
      ? [!row.inStore && formatAge(row.updatedAt, Date.now()), facts(size, row.lacks !== null && t`incomplete`)]
      : [row.problem];
  return {
    root,
    key: isEarlier ? `${root}//copy/${generation}/${id}` : keyOf(root, id),
    id,
    generation,
    isEarlier,
    label: !isEarlier ? titleWithKin(row) : row.inStore ? t`Archived copy` : t`Earlier copy: ${row.title}`,
    ...marked(marks, details, byline),
    iconPath: iconOfMark(marks[0] ?? 'archived'),
    command: opening({ root, id, generation }),
    tooltip: tooltip(
      [
        row.title,
        facts(byline.origin, t`${size}, compressed from ${formatSize(row.originalBytes)}`),
        row.updatedAt !== null && t`Last updated ${formatLocalTime(row.updatedAt)}`,
        row.archivedAt !== null && t`Archived ${formatLocalTime(row.archivedAt)}`,
      ],
      [
        row.inStore ? t`A copy of a session that is still in the store.` : t`This history is only in the archive.`,
        !features.restores && describeReadOnlyCopies(owner),
        row.pinned && t`It is pinned.`,
        row.earlierParts > 0 && t`It includes early turns that ${owner} has cut from the log.`,
        row.hasResumeFile && t`It includes ${owner}'s resume file.`,
        row.lacks,
        row.problem,
      ],
      id,
    ),
    contextValue: abilities('archived', {
      writable,
      restorable: writable && !row.inStore && features.restores,
      resumable: writable && !isEarlier && features.resumes && features.restores,
      erasable: writable && row.deletable,
      held: writable && row.pinned && !row.inStore,
      forgettable: writable && !isEarlier && !row.deletable && features.removes,
    }),
  };
}
