import * as path from 'node:path';
import { t } from '@vscode/l10n';
import * as vscode from 'vscode';
import type { GroupId } from '../../core/groups';
import { totalBytes } from '../../core/items';
import { formatSize } from '../../core/sizes';
import { oneLine } from '../../core/text';
import { countOf, describeDisk, formatCount } from '../../core/words';
import type { Overview } from '../../keeper/browse';
import type { Tally } from '../../keeper/status';
import type { StoreModel } from '../store-model';
import type { NodeOf, TreeNode } from './nodes';
import { abilities, archivedItem, icon, sessionItem, tooltip, trashedItem } from './session-item';

const { Collapsed, Expanded } = vscode.TreeItemCollapsibleState;

const SHORT_GROUP = 20;

const describeTally = ({ count, bytes }: Tally): string => `${formatCount(count)} · ${formatSize(bytes)}`;

export function itemFor(node: TreeNode, store: StoreModel | undefined): vscode.TreeItem {
  const overview = store?.overview;
  if (node.type === 'note') return noteItem(node);
  if (node.type === 'unavailable') return unavailableItem(node.root);
  if (node.type === 'unmanaged') return unmanagedItem(node);
  if (node.type === 'store' && store) return storeItem(store);
  // The store has gone or failed since this node was made, and a redraw is on its way.
  if (!overview || node.type === 'store') return new vscode.TreeItem('');
  switch (node.type) {
    case 'group':
      return groupItem(node, overview);
    case 'session':
      return sessionItem(node.row, overview);
    case 'files':
      return filesItem(node, overview);
    case 'category':
      return categoryItem(node);
    case 'archive':
      return archiveItem(store, overview);
    case 'archived':
      return archivedItem(node.row, overview);
    case 'trash':
      return trashItem(node.tally, overview);
    case 'trashed':
      return trashedItem(node.row, overview);
    case 'more':
      return moreItem(node);
  }
}

function unavailableItem(folder: string): vscode.TreeItem {
  const item = new vscode.TreeItem(oneLine(path.basename(folder)));
  item.description = t`unavailable`;
  item.tooltip = tooltip(
    [folder],
    [t`No store is there now. It may have moved, or be on a drive that is not connected.`],
  );
  item.iconPath = icon('debug-disconnect');
  item.contextValue = 'unavailable added';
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

function storeItem({ ref, place, overview }: StoreModel): vscode.TreeItem {
  const item = new vscode.TreeItem(oneLine(ref.name), Expanded);
  item.iconPath = icon('database');
  const can = overview?.readOnly === null ? overview.features : undefined;
  item.contextValue = abilities('store', {
    writable: can !== undefined,
    completable: can?.completes && overview?.abandoned !== 0,
    keepsEverything: can?.archives && overview?.archive.keepEverything,
    keepsSome: can?.archives && !overview?.archive.keepEverything,
    riskAccepted: can?.archives && overview?.ownerMayDelete,
    reindexable: can?.reindexes,
    cleanable: can?.cleans,
    compactable: can?.compacts,
    configurable: can?.configures,
    backfillable: overview?.features.reads,
    backfilled: Boolean(overview?.diary),
    hasParts: Boolean(can?.parts.length),
    added: (place.added ?? place.sandbox) !== undefined,
    leavable: can !== undefined && place.sandbox === undefined,
  });
  if (!overview) return item;
  const size = formatSize(overview.storeBytes);
  item.description = `${overview.owner} · ${size}${overview.unmeasured === null ? '' : '+'}`;
  item.tooltip = tooltip(
    [ref.root],
    [
      overview.unmeasured === null ? t`${size} in all` : t`At least ${size}. ${overview.unmeasured}`,
      `${countOf(overview.features.sessionKind, overview.sessions.count)}: ${formatSize(overview.sessions.bytes)}`,
      overview.disk && t`Disk: ${describeDisk(overview.disk)}`,
      t`Policy: ${overview.policyText}`,
      overview.auto.problem === undefined && (overview.auto.on ? t`Auto-prune is on` : t`Auto-prune is off`),
    ],
  );
  return item;
}

function groupItem(
  { group, tally }: NodeOf<'group'>,
  { owner, policyText, readOnly, groups, features }: Overview,
): vscode.TreeItem {
  const looks: Record<GroupId, [label: string, help: string]> = {
    live: [t`Live`, t`${owner} is using these now. They are never changed.`],
    pinned: [t`Pinned`, t`Session Keeper never removes these.`],
    atRisk: [
      t`At Risk`,
      t`${owner} will delete these for good at its next start, unless you pin them or turn on Keep Everything.`,
    ],
    due: [
      t`Due for Pruning`,
      features.handsOver
        ? t`${owner}'s prune would delete these for good. Policy: ${policyText}.`
        : t`Prune would move these to the trash. Policy: ${policyText}.`,
    ],
    unreadable: [t`Unreadable`, t`These are kept as they are. Each row names the cause.`],
    kept: [features.sessionKind === 'history' ? t`Kept` : t`Recent`, t`Prune keeps these. Policy: ${policyText}.`],
  };
  const [label, help] = looks[group];
  const buriesOthers = tally.count > SHORT_GROUP && groups.at(-1)?.id !== group;
  const item = new vscode.TreeItem(label, group === 'due' || buriesOthers ? Collapsed : Expanded);
  item.description = describeTally(tally);
  item.tooltip = help;
  item.contextValue = abilities(`group-${group}`, { writable: readOnly === null });
  return item;
}

function filesItem({ categories }: NodeOf<'files'>, { readOnly, features }: Overview): vscode.TreeItem {
  const item = new vscode.TreeItem(features.isDatabase ? t`Other Data` : t`Other Files`, Collapsed);
  item.description = formatSize(totalBytes(categories));
  item.tooltip = t`Everything else in the store. Each row says when it goes, or why it never does.`;
  const writable = readOnly === null;
  item.contextValue = abilities('files', {
    cleanable: writable && features.cleans,
    compactable: writable && features.compacts,
  });
  return item;
}

function categoryItem({ category: { label, bytes, why } }: NodeOf<'category'>): vscode.TreeItem {
  const item = new vscode.TreeItem(label);
  item.description = `${formatSize(bytes)} · ${why}`;
  item.tooltip = why;
  item.iconPath = icon('files');
  return item;
}

function archiveItem({ ref, place }: StoreModel, { archive }: Overview): vscode.TreeItem {
  const folder = place.workspace ?? place.added ?? place.sandbox;
  const item = new vscode.TreeItem(folder ? t`Archive` : oneLine(ref.name), Collapsed);
  item.description = folder ? describeTally(archive) : t`archive only · ${describeTally(archive)}`;
  item.iconPath = folder ? undefined : icon('archive');
  item.tooltip = tooltip(
    [
      !folder && t`${ref.root} has been moved or deleted.`,
      t`Compressed copies in the data folder. No prune or sweep removes them.`,
    ],
    [archive.keepEverything && t`Keep Everything is on.`],
  );
  item.contextValue = 'archive';
  return item;
}

function trashItem(tally: Tally, { readOnly }: Overview): vscode.TreeItem {
  const item = new vscode.TreeItem(t`Trash`, Collapsed);
  item.description = describeTally(tally);
  item.tooltip = t`These can be restored. They take up space until they expire or you empty the trash.`;
  item.contextValue = abilities('trash', { writable: readOnly === null });
  return item;
}

function noteItem({ root, text, detail, icon: iconId, command }: NodeOf<'note'>): vscode.TreeItem {
  const item = new vscode.TreeItem(text);
  item.description = oneLine(detail);
  item.tooltip = tooltip([detail || text]);
  item.iconPath = icon(iconId);
  if (command) item.command = { title: text, command: `sessionKeeper.${command}`, arguments: [{ root }] };
  return item;
}

function moreItem(node: NodeOf<'more'>): vscode.TreeItem {
  const item = new vscode.TreeItem(t`Show more`);
  item.description = t`${formatCount(node.remaining)} left`;
  item.iconPath = icon('ellipsis');
  item.command = { title: t`Show more`, command: 'sessionKeeper.showMore', arguments: [node.parentKey] };
  return item;
}
