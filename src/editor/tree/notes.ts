import { t } from '@vscode/l10n';
import { groupBy } from '../../core/items';
import { formatSize } from '../../core/sizes';
import { describeVerdict, isUrgent, type Remedy, type Verdict } from '../../core/verdict';
import { describeRisk } from '../../core/wording/agents';
import { labelOf, problemCount } from '../../core/wording/verdict';
import { countOf, describeKinds, describeOutOfReach, formatCount } from '../../core/wording/words';
import type { SidebarFilter } from '../../keeper/views/browse';
import type { Overview } from '../../keeper/views/overview';
import { isSafe, unacceptedRisk } from '../protection/risk';
import { originOf } from '../stores/origin';
import type { StoreModel } from '../stores/store-model';
import type { WorkspaceStores } from '../stores/workspace-stores';
import { facts } from '../ui/plain-text';
import { onClick } from '../ui/workbench';
import { icon, iconOrWarning } from './marks';
import { abilities, tooltip, type ListOwner, type TreeNode } from './nodes';

/** The sidebar's first row. A click opens Protection, which has a remedy for each problem. */
export function verdictNode(verdict: Verdict | undefined): TreeNode {
  const node = { type: 'note', root: '', key: '//verdict', command: onClick('protection', t`Protection`) } as const;
  if (!verdict) return { ...node, label: t`Checking history…`, iconPath: icon('loading~spin') };
  const { safe, headline, details, problems } = verdict;
  return {
    ...node,
    label: safe ? headline : problemCount(problems.length),
    description: facts(!safe && headline, ...details),
    iconPath: safe ? icon('verified') : icon('warning', problems.some(isUrgent) ? 'list.warningForeground' : undefined),
    tooltip: tooltip(...describeVerdict(verdict)),
    contextValue: 'verdict',
  };
}

function remedyFor({ features }: Overview): string {
  if (features.savesAtRisk && !features.marksPins) return t`Pin them, or turn on Keep Everything, to keep a copy.`;
  return features.prunesItself
    ? t`To keep them, pin them or turn off auto-prune.`
    : t`To keep them, pin them or turn on Keep Everything.`;
}

/** Says how many sessions are at risk and how many are pinned. A click shows only those, and another shows all again. */
export function summaryNodes(list: ListOwner, overviews: Overview[], filter: SidebarFilter | undefined): TreeNode[] {
  const risky = overviews.filter((overview) => unacceptedRisk(overview) > 0);
  const atRisk = risky.reduce((sum, overview) => sum + unacceptedRisk(overview), 0);
  const pinned = overviews.reduce((sum, { here }) => sum + here.pinned, 0);
  // Where an agent deletes, the row is there even with nothing at risk, so that pinning the last session moves no row.
  if (atRisk + pinned === 0 && !overviews.some((each) => isSafe(each) && each.here.count > 0)) return [];
  const kind = overviews.every(({ features }) => features.sessionKind === 'history') ? 'history' : 'session';
  // Where the user has turned the warning off, sessions may be at risk all the same.
  const tellsOfRisk = atRisk > 0 || (overviews.some(isSafe) && overviews.every(({ here }) => here.workAtRisk === 0));
  const command = filter
    ? onClick('showAll', t`Select this to show all sessions again.`)
    : atRisk > 0
      ? onClick('showAtRisk', t`Select this to show only the sessions at risk.`)
      : pinned > 0
        ? onClick('showPinned', t`Select this to show only the pinned sessions.`)
        : undefined;
  const risks = risky.map((overview) => [describeRisk(unacceptedRisk(overview), overview), remedyFor(overview)]);
  const writable = risky.filter(({ readOnly }) => readOnly === null);
  const riskLabel = atRisk > 0 ? t`${countOf(kind, atRisk)} at risk` : t`No sessions at risk`;
  const node: TreeNode = {
    ...list,
    type: 'note',
    key: `${list.key}//summary`,
    label: tellsOfRisk ? riskLabel : t`${countOf(kind, pinned)} pinned`,
    description: facts(tellsOfRisk && pinned > 0 && t`${formatCount(pinned)} pinned`),
    iconPath: iconOrWarning(tellsOfRisk ? 'shield' : 'pinned', atRisk > 0),
    tooltip: tooltip(...risks, command?.title),
    contextValue: abilities('summary', {
      savable: writable.some(({ features }) => features.savesAtRisk),
      keepsSome: writable.some(({ features, archive }) => features.archives && !archive.keepEverything),
    }),
    command,
  };
  return [node];
}

/** Something that the user should know of a store. A click runs `remedy`. */
export interface Note {
  root: string;
  text: string;
  detail: string;
  icon: string;
  remedy?: string;
  /** Whose it is, where the rows above it do not say. */
  origin?: string;
  key?: string;
}

export const noteNode = ({ root, text, detail, icon: iconId, remedy, origin, key }: Note): TreeNode => ({
  type: 'note',
  root,
  key: key ?? `${root}//${iconId}/${remedy ?? text}`,
  label: text,
  labelWhenGone: remedy === 'prune' ? t`Nothing is due for pruning` : undefined,
  description: facts(origin, detail),
  tooltip: tooltip([text, facts(origin, detail)]),
  iconPath: icon(iconId),
  command: remedy === undefined ? undefined : onClick(remedy, text, { root }),
});

export const unreadable = (root: string, detail: string): Note => ({
  root,
  text: t`Cannot be read`,
  detail,
  icon: 'error',
});

/** The other remedies are the machine's, and Protection has them. */
const STORE_REMEDIES: Partial<Record<Remedy, string>> = {
  verify: 'verify',
  startAfresh: 'startAfresh',
  drop: 'relink',
};

export function troublesOf({ ref: { root }, error, overview }: StoreModel): Note[] {
  if (error !== undefined) return [unreadable(root, error)];
  return (overview?.state.faults ?? []).map((fault) => ({
    root,
    text: labelOf(fault),
    detail: fault.message,
    icon: 'warning',
    remedy: STORE_REMEDIES[fault.remedy],
  }));
}

export function notesOn({ ref: { root, recordsId }, overview }: StoreModel): Note[] {
  if (!overview || recordsId !== undefined) return [];
  const { readOnly, blocked, auto, notes, features, due } = overview;
  const note = (text: string, detail: string | null, icon: string, remedy?: string): Note[] =>
    detail === null ? [] : [{ root, text, detail, icon, remedy }];
  const kept = due.kept > 0 && t`${formatCount(due.kept)} kept`;
  const dueDetail =
    due.count > 0 ? facts(features.spansProjects && t`in all projects`, formatSize(due.bytes), kept) : null;
  const approval = auto.hold === 'needs-approval' ? t`Select this to review and approve its limits.` : null;
  return [
    ...note(t`Read-only`, readOnly, 'lock'),
    ...note(t`Removal is blocked`, blocked === overview.missingRecords ? null : blocked, 'error'),
    ...note(t`Auto-prune is paused`, approval, 'debug-pause', 'turnOnAutoPrune'),
    ...note(t`Over the size limit`, describeOutOfReach(overview), 'warning'),
    ...notes.flatMap(({ text, detail, remedy }) =>
      note(text, detail, remedy ? 'info' : 'warning', readOnly === null ? remedy : undefined),
    ),
    ...note(t`${describeKinds(due.counts)} due for pruning`, dueDetail, 'clear-all', 'prune'),
  ];
}

/** What several stores say alike, such as that the workspace is not trusted, is said once. */
export function mergedNotes(
  stores: WorkspaceStores,
  all: StoreModel[],
  notesOf: (store: StoreModel) => Note[],
): Note[] {
  const notes = all.flatMap((store) => notesOf(store).map((each) => ({ ...each, origin: originOf(stores, store) })));
  const alike = groupBy(notes, ({ root, text, detail, icon, remedy }) =>
    remedy ? root + icon + remedy : text + detail,
  );
  return [...alike.values()].flatMap(([first, ...others]) =>
    first ? { ...first, origin: others.length > 0 ? undefined : first.origin } : [],
  );
}
