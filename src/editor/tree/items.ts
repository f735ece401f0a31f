import { t } from '@vscode/l10n';
import * as vscode from 'vscode';
import type { GroupId } from '../../core/groups';
import { CHECKPOINTS } from '../../core/items';
import { formatSize } from '../../core/sizes';
import { oneLine } from '../../core/text';
import type { Fault } from '../../core/verdict';
import { projectName } from '../../core/wording/agents';
import { copyCount, describeProof, projectCount } from '../../core/wording/summaries';
import { labelOf } from '../../core/wording/verdict';
import { formatCount, itemCount, sessionCount } from '../../core/wording/words';
import type { SizedStore } from '../../keeper/space/sizes';
import type { Overview } from '../../keeper/views/overview';
import { agentOf, originOf } from '../stores/origin';
import type { StoreModel } from '../stores/store-model';
import type { WorkspaceStores } from '../stores/workspace-stores';
import { facts } from '../ui/plain-text';
import { restOf } from './contents';
import { badgeOf, decorationOf, icon } from './marks';
import type { NodeOf, TreeNode } from './nodes';
import {
  abilities,
  archivedItem,
  recalledItem,
  sessionItem,
  sizeOf,
  tooltip,
  trashedItem,
  type Byline,
} from './session-item';
import type { Draft } from './shown-rows';
import { summaryItem, verdictItem } from './summary-item';

const { Collapsed, Expanded, None } = vscode.TreeItemCollapsibleState;

export function itemFor(node: TreeNode, stores: WorkspaceStores): vscode.TreeItem {
  return withIdentity(node, lookOf(node, stores));
}

/** The id keeps a row selected and expanded across redraws. A screen reader would otherwise get the tooltip for a name. */
function withIdentity({ key }: TreeNode, item: vscode.TreeItem): vscode.TreeItem {
  const label = [item.label, item.description]
    .flatMap((part) => (typeof part === 'string' && part !== '' ? part : []))
    .join(', ');
  return Object.assign(item, { id: key, accessibilityInformation: { label } });
}

/** For a row that stands for nothing any more, and keeps its place only so that the rows below it hold still. */
export function goneItem({ node, item: { label, collapsibleState } }: Draft): vscode.TreeItem {
  const isDue = node.type === 'note' && node.command === 'prune';
  return withIdentity(node, {
    label: isDue ? t`Nothing is due for pruning` : label,
    description: isDue ? '' : node.type === 'note' || node.type === 'summary' ? t`no longer applies` : t`gone`,
    iconPath: icon('dash', 'list.deemphasizedForeground'),
    collapsibleState,
  });
}

function lookOf(node: TreeNode, stores: WorkspaceStores): vscode.TreeItem {
  const all = stores.behind(node);
  switch (node.type) {
    case 'verdict':
      return verdictItem(node);
    case 'note':
      return noteItem(node);
    case 'unavailable':
      return unavailableItem(node);
    case 'others':
      return othersItem(node);
    case 'unmanaged':
      return unmanagedItem(node);
    case 'offer':
      return offerItem(node);
    case 'timeline':
      return timelineItem(stores, all);
    case 'stores':
      return storesItem(all);
    case 'summary':
      return summaryItem(
        node,
        all.flatMap(({ overview }) => overview ?? []),
      );
    case 'group':
      return groupItem(node);
    case 'more':
      return moreItem(node);
  }
  // If the store has gone or failed since this node was made, a redraw is on its way.
  const [store] = all;
  if (!store) return new vscode.TreeItem('');
  const { overview } = store;
  const byline = (folder?: string | null): Byline => bylineOf(stores, store, folder);
  if (node.type === 'reading')
    return { label: t`Reading…`, description: byline().origin, iconPath: icon('loading~spin') };
  if (node.type === 'recalled') return recalledItem(node, byline());
  if (node.type === 'store') return storeItem(node, store);
  if (node.type === 'share') return shareItem(node, store, byline());
  if (!overview) return new vscode.TreeItem('');
  switch (node.type) {
    case 'projects':
      return projectsItem(node, overview);
    case 'project':
      return projectItem(node);
    case 'session':
      return sessionItem(node, overview, byline(node.row.project));
    case 'files':
      return filesItem(node, overview);
    case 'category':
      return categoryItem(node, overview);
    case 'lost':
      return lostItem(store, overview);
    case 'archived':
      return archivedItem(node, overview, byline(node.seen.project));
    case 'trash':
      return trashItem(node, overview);
    case 'trashed':
      return trashedItem(node, overview, byline());
  }
}

/** Outside the project's timeline, the row above a session names its store. */
function bylineOf(stores: WorkspaceStores, store: StoreModel, folder: string | null | undefined): Byline {
  const [{ project }, agent] = [stores, agentOf(stores, store)];
  if (!project.includes(store)) return { origin: agent, differs: false };
  const origin = originOf(stores, store, folder);
  const isMixed = project.some(({ ref }) => ref.kind !== store.ref.kind);
  return { origin, badge: isMixed ? badgeOf(agent) : undefined, differs: isMixed || origin !== agent };
}

function timelineItem(stores: WorkspaceStores, all: StoreModel[]): vscode.TreeItem {
  const item = new vscode.TreeItem(
    oneLine(stores.folders.map(({ uri }) => projectName(uri.fsPath)).join(', ')),
    Expanded,
  );
  item.description = [...new Set(all.map((store) => agentOf(stores, store)))].join(', ');
  item.tooltip = t`The sessions of this project, from all its agents and worktrees.`;
  item.iconPath = icon('repo');
  item.contextValue = abilities('timeline', { writable: all.some(({ overview }) => overview?.readOnly === null) });
  return item;
}

function storesItem(all: StoreModel[]): vscode.TreeItem {
  const item = new vscode.TreeItem(t`Stores`, Collapsed);
  item.description = formatCount(all.length);
  item.tooltip = t`Where these sessions lie. Each store has its own size, limits and protection.`;
  item.iconPath = icon('database');
  return item;
}

function shareItem(node: TreeNode, store: StoreModel, { origin, badge }: Byline): vscode.TreeItem {
  const { overview, ref } = store;
  const item = overview && ref.recordsId !== undefined ? lostItem(store, overview) : storeItem(node, store, origin);
  item.label = oneLine(origin);
  item.collapsibleState = overview && restOf(ref.root, overview).length > 0 ? Collapsed : None;
  item.resourceUri = decorationOf(undefined, badge);
  return item;
}

function unavailableItem({ root, name }: NodeOf<'unavailable'>): vscode.TreeItem {
  const item = new vscode.TreeItem(oneLine(name));
  item.description = t`unavailable`;
  item.tooltip = tooltip(
    [root],
    [t`No store is there now. It may have moved, or be on a drive that is not connected.`],
  );
  item.iconPath = icon('debug-disconnect');
  item.contextValue = 'unavailable added';
  return item;
}

function othersItem({ count, unavailable, hasTrouble }: NodeOf<'others'>): vscode.TreeItem {
  const item = new vscode.TreeItem(t`Other Projects`, Collapsed);
  item.description = facts(projectCount(count), unavailable > 0 && t`${formatCount(unavailable)} unavailable`);
  item.tooltip = t`The stores on this machine that are not in this workspace, the largest first.`;
  item.iconPath = hasTrouble ? icon('warning', 'list.warningForeground') : icon('folder-library');
  item.contextValue = 'others';
  return item;
}

function unmanagedItem({ root, name }: NodeOf<'unmanaged'>): vscode.TreeItem {
  const item = new vscode.TreeItem(oneLine(name));
  item.description = t`not managed`;
  item.tooltip = tooltip([root], [t`Session Keeper does not look at this store.`]);
  item.iconPath = icon('circle-slash');
  item.contextValue = 'unmanaged';
  return item;
}

function offerItem({ root, name }: NodeOf<'offer'>): vscode.TreeItem {
  const item = new vscode.TreeItem(oneLine(name));
  item.description = t`found, not added`;
  item.tooltip = tooltip([root], [t`Add this store to see and keep its sessions. Nothing in it is read until then.`]);
  item.iconPath = icon('database', 'list.deemphasizedForeground');
  item.contextValue = 'offer';
  return item;
}

const countAtRisk = (count: number): string | false => count > 0 && t`${sessionCount(count)} at risk`;

function projectsItem({ count, atRisk }: NodeOf<'projects'>, { owner }: Overview): vscode.TreeItem {
  const item = new vscode.TreeItem(t`In Other Projects`, Collapsed);
  item.description = facts(countAtRisk(atRisk), projectCount(count));
  item.tooltip = t`The projects outside this workspace that ${owner} has worked in.`;
  return item;
}

function projectItem(node: NodeOf<'project'>): vscode.TreeItem {
  const item = new vscode.TreeItem(oneLine(projectName(node.folder)), Collapsed);
  item.description = facts(countAtRisk(node.atRisk), sessionCount(node.count), sizeOf(node));
  item.tooltip = tooltip([node.folder ?? t`These sessions do not say which folder they worked in.`]);
  item.iconPath = node.atRisk > 0 ? icon('warning', 'list.warningForeground') : icon('repo');
  if (node.folder !== null) item.contextValue = 'otherProject';
  return item;
}

function storeItem(node: TreeNode, { ref, place, overview }: StoreModel, name = ref.name): vscode.TreeItem {
  const { listed, failure } = node.type === 'store' ? node : {};
  const item = new vscode.TreeItem(oneLine(name), listed ? Collapsed : Expanded);
  item.iconPath = failure === undefined ? icon('database') : icon('warning', 'list.warningForeground');
  const can = overview?.readOnly === null ? overview.features : undefined;
  item.contextValue = abilities('store', {
    writable: can !== undefined,
    completable: can?.completes && overview?.abandoned !== 0,
    reindexable: can?.reindexes,
    cleanable: can?.cleans,
    compactable: can?.compacts,
    configurable: can?.configures,
    backfillable: overview?.features.reads,
    hasParts: Boolean(can?.parts.length),
    added: (place.added ?? place.sandbox) !== undefined || place.known !== undefined,
    leavable: can !== undefined && place.sandbox === undefined,
  });
  if (listed) return Object.assign(item, lookOfOther(listed, failure));
  if (!overview) return item;
  const size = sizeOf(node);
  item.description = facts(
    !name.startsWith(overview.owner) && overview.owner,
    `${size}${overview.unmeasured === null || node.isGrowing ? '' : '+'}`,
  );
  item.tooltip = tooltip(
    [ref.root],
    [
      overview.unmeasured === null ? t`${size} in all` : t`At least ${size}. ${overview.unmeasured}`,
      t`Policy: ${overview.policyText}`,
      overview.auto.problem === undefined && (overview.auto.on ? t`Auto-prune is on` : t`Auto-prune is off`),
      overview.archive.keepEverything && t`Keep Everything is on`,
      overview.archive.count > 0 && describeProof(overview.archive),
    ],
  );
  return item;
}

function lookOfOther(
  { target, owner, figures, problem, keepEverything }: SizedStore,
  failure?: Fault,
): vscode.TreeItem {
  const size = problem === null ? figures && formatSize(figures.bytes) : t`cannot be read`;
  const trouble = failure ? labelOf(failure) : countAtRisk(figures?.workAtRisk ?? 0);
  return {
    description: facts(size, trouble, owner !== target.store.name && owner),
    tooltip: tooltip(
      [target.store.root],
      [problem ?? failure?.message ?? false, keepEverything && t`Keep Everything is on`],
    ),
  };
}

function groupItem({ group, count }: NodeOf<'group'>): vscode.TreeItem {
  const labels: Record<GroupId, string> = {
    today: t`Today`,
    yesterday: t`Yesterday`,
    week: t`Previous 7 Days`,
    month: t`Previous 30 Days`,
    older: t`Older`,
  };
  const item = new vscode.TreeItem(labels[group], Expanded);
  item.description = sessionCount(count);
  return item;
}

function filesItem(node: NodeOf<'files'>, { readOnly, features }: Overview): vscode.TreeItem {
  const item = new vscode.TreeItem(features.isDatabase ? t`Other Data` : t`Other Files`, Collapsed);
  item.description = sizeOf(node);
  item.tooltip = t`Everything else in the store. Each row says when it goes, or why it never does.`;
  const writable = readOnly === null;
  item.contextValue = abilities('files', {
    cleanable: writable && features.cleans,
    compactable: writable && features.compacts,
  });
  return item;
}

function categoryItem(node: NodeOf<'category'>, { readOnly }: Overview): vscode.TreeItem {
  const { id, label, why, itemised } = node.category;
  const item = new vscode.TreeItem(oneLine(label), itemised ? Collapsed : undefined);
  item.contextValue = abilities('category', { cleanable: readOnly === null && id === CHECKPOINTS });
  item.description = `${sizeOf(node)} · ${why}`;
  item.tooltip = why;
  item.iconPath = icon('files');
  return item;
}

function lostItem({ ref, place }: StoreModel, { archive, features }: Overview): vscode.TreeItem {
  const item = new vscode.TreeItem(oneLine(ref.name), Collapsed);
  item.description = facts(
    place.isMissed && t`unavailable`,
    t`archive only`,
    copyCount(archive.count),
    formatSize(archive.bytes),
  );
  item.iconPath = archive.damaged > 0 ? icon('warning', 'list.warningForeground') : icon('archive');
  item.tooltip = tooltip([
    place.isMissed
      ? t`${ref.formerRoot ?? ref.root} is on a drive that is not connected.`
      : t`${ref.formerRoot ?? ref.root} was deleted, or has moved.`,
    features.restores
      ? t`Its archived sessions can still be read and restored.`
      : t`Its archived sessions can still be read.`,
  ]);
  item.contextValue = 'lost';
  return item;
}

function trashItem(node: NodeOf<'trash'>, { readOnly }: Overview): vscode.TreeItem {
  const item = new vscode.TreeItem(t`Trash`, Collapsed);
  item.description = oneLine(facts(node.origin, itemCount(node.count), sizeOf(node)));
  item.tooltip = t`These can be restored. They take up space until they expire or you empty the trash.`;
  item.contextValue = abilities('trash', { writable: readOnly === null });
  return item;
}

function noteItem({ root, origin, text, detail, icon: iconId, command }: NodeOf<'note'>): vscode.TreeItem {
  const item = new vscode.TreeItem(text);
  item.description = oneLine(facts(origin, detail));
  item.tooltip = tooltip([text, facts(origin, detail)]);
  item.iconPath = icon(iconId);
  if (command) item.command = { title: text, command: `sessionKeeper.${command}`, arguments: [{ root }] };
  return item;
}

function moreItem(node: NodeOf<'more'>): vscode.TreeItem {
  const item = new vscode.TreeItem(t`Show More`);
  item.description = t`${formatCount(node.remaining)} left`;
  item.iconPath = icon('ellipsis');
  item.command = { title: t`Show More`, command: 'sessionKeeper.showMore', arguments: [node.parentKey] };
  return item;
}
