import { t } from '@vscode/l10n';
import * as vscode from 'vscode';
import type { SortOrder } from '../../core/groups';
import { formatSize } from '../../core/sizes';
import { MINUTE } from '../../core/times';
import { describeKinds, describeOutOfReach } from '../../core/words';
import type { Page, PageRequest, RowSource } from '../../keeper/browse';
import { SECTION } from '../settings';
import type { StoreModel } from '../store-model';
import type { WorkspaceStores } from '../workspace-stores';
import { itemFor } from './items';
import type { TreeNode } from './nodes';

export const VIEW_ID = 'sessionKeeper.sessions';
const PAGE_SIZE = 100;
const SORT_KEY = 'sortOrder';

/** The sidebar. It holds only the rows on show, and asks the keeper for each page. */
export class SessionTree implements vscode.TreeDataProvider<TreeNode>, vscode.Disposable {
  private readonly changed = new vscode.EventEmitter<undefined>();
  readonly onDidChangeTreeData = this.changed.event;

  private readonly pagesShown = new Map<string, number>();
  private readonly subscriptions: vscode.Disposable[];
  private drawn = '';

  constructor(
    private readonly stores: WorkspaceStores,
    private readonly state: vscode.Memento,
  ) {
    const view = vscode.window.createTreeView(VIEW_ID, {
      treeDataProvider: this,
      canSelectMany: true,
      showCollapseAll: true,
    });
    this.subscriptions = [view, this.changed, stores.onDidChange(() => this.redrawIfChanged())];
    void stores.found.then(() => this.showOrder());
  }

  get order(): SortOrder {
    return this.state.get(SORT_KEY) === 'size' ? 'size' : 'age';
  }

  async sortBy(order: SortOrder): Promise<void> {
    await this.state.update(SORT_KEY, order);
    await this.showOrder();
    this.changed.fire(undefined);
  }

  showMore(parentKey: string): void {
    this.pagesShown.set(parentKey, (this.pagesShown.get(parentKey) ?? 1) + 1);
    this.changed.fire(undefined);
  }

  getTreeItem(node: TreeNode): vscode.TreeItem {
    const store = this.stores.byRoot(node.root);
    const item = itemFor(node, store);
    // A stable id keeps selection and expansion across redraws.
    item.id = node.key;
    if ((node.type === 'session' && store?.overview?.features.reads) || node.type === 'archived') {
      const subject = {
        root: node.root,
        id: node.id,
        generation: node.type === 'archived' ? node.generation : undefined,
      };
      item.command = { title: t`Open Transcript`, command: 'sessionKeeper.open', arguments: [subject] };
    }
    return item;
  }

  async getChildren(parent?: TreeNode): Promise<TreeNode[]> {
    if (!parent) {
      await this.stores.found;
      const lost = (await this.stores.lost()).filter(({ overview }) => overview?.archive.count);
      return [
        ...this.stores.all.map(({ ref: { root } }): TreeNode => ({ type: 'store', root, key: root })),
        ...this.stores.unavailable.map((root): TreeNode => ({
          type: 'unavailable',
          root,
          key: `${root}//unavailable`,
        })),
        ...this.stores.unmanaged.map(({ root, name }): TreeNode => ({
          type: 'unmanaged',
          root,
          name,
          key: `${root}//unmanaged`,
        })),
        ...lost.map(({ ref: { root } }): TreeNode => ({ type: 'archive', root, key: `${root}//lost` })),
      ];
    }
    const store = this.stores.byRoot(parent.root);
    if (!store) return [];
    const { root } = parent;
    switch (parent.type) {
      case 'store':
        return storeChildren(store);
      case 'group':
        return this.sessions(store, parent, { group: parent.group });
      case 'session':
        return this.sessions(store, parent, { parent: parent.id });
      case 'files':
        return parent.categories.map((category) => ({
          type: 'category',
          root,
          key: `${parent.key}/${category.id}`,
          category,
        }));
      case 'archive':
        return this.paged(
          parent,
          (request) => store.call('archiveRows', request),
          (row) => ({
            type: 'archived',
            root,
            key: `${parent.key}/${row.generation}/${row.id}`,
            id: row.id,
            generation: row.generation,
            seen: row,
            row,
          }),
        );
      case 'trash':
        return this.paged(
          parent,
          (request) => store.call('trashRows', request),
          (row) => ({
            type: 'trashed',
            root,
            key: `${parent.key}/${row.batch}/${row.id}`,
            id: row.id,
            batch: row.batch,
            row,
          }),
        );
      default:
        return [];
    }
  }

  dispose(): void {
    vscode.Disposable.from(...this.subscriptions).dispose();
  }

  private showOrder(): Thenable<unknown> {
    return vscode.commands.executeCommand('setContext', `${SECTION}.sortOrder`, this.order);
  }

  private sessions(store: StoreModel, parent: TreeNode, source: RowSource): Promise<TreeNode[]> {
    return this.paged(
      parent,
      (request) => store.call('rows', { ...request, source, order: this.order }),
      (row) => ({ type: 'session', root: parent.root, key: `${parent.key}/${row.id}`, id: row.id, row }),
    );
  }

  private async paged<R>(
    { root, key }: TreeNode,
    load: (request: PageRequest) => Promise<Page<R>>,
    toNode: (row: R) => TreeNode,
  ): Promise<TreeNode[]> {
    const { rows, total } = await load({ offset: 0, limit: PAGE_SIZE * (this.pagesShown.get(key) ?? 1) });
    const nodes = rows.map(toNode);
    const remaining = total - rows.length;
    return remaining > 0 ? [...nodes, { type: 'more', root, key: `${key}//more`, parentKey: key, remaining }] : nodes;
  }

  /** A redraw closes any open tooltip, so a scan that found nothing new causes none. */
  private redrawIfChanged(): void {
    const shown = this.stores.shown.map(({ ref, error, overview }) => [ref.root, error, { ...overview, disk: null }]);
    const drawn = JSON.stringify([
      shown,
      this.stores.unavailable,
      this.stores.unmanaged,
      Math.floor(Date.now() / MINUTE),
    ]);
    if (drawn !== this.drawn) this.changed.fire(undefined);
    this.drawn = drawn;
  }
}

function storeChildren({ ref: { root }, overview, error }: StoreModel): TreeNode[] {
  const note = (text: string, detail: string | null, icon: string, command?: string): TreeNode[] =>
    detail === null ? [] : [{ type: 'note', root, key: `${root}//${command ?? text}`, text, detail, icon, command }];
  if (error !== undefined) return note(t`Cannot be read`, error, 'error');
  if (!overview) return note(t`Reading…`, '', 'loading~spin');

  const { otherDue } = overview;
  const nodes: TreeNode[] = [
    ...note(t`Read-only`, overview.readOnly, 'lock'),
    ...note(t`Removal is blocked`, overview.blocked, 'error'),
    ...note(
      t`Auto-prune is paused`,
      overview.auto.hold === 'needs-approval' ? t`Select this to review its limits.` : null,
      'debug-pause',
      'turnOnAutoPrune',
    ),
    ...note(t`Over the size limit`, describeOutOfReach(overview), 'warning'),
    ...overview.notes.flatMap(({ text, detail, remedy }) =>
      note(text, detail, remedy ? 'info' : 'warning', overview.readOnly === null ? remedy : undefined),
    ),
    ...note(
      overview.features.sessionKind === 'history' ? t`No histories` : t`No sessions`,
      overview.sessions.count === 0 ? '' : null,
      'info',
    ),
    ...note(
      t`${describeKinds(otherDue.counts)} due`,
      otherDue.count > 0 ? formatSize(otherDue.bytes) : null,
      'clear-all',
      'prune',
    ),
    ...overview.groups.map((tally): TreeNode => ({
      type: 'group',
      root,
      key: `${root}//${tally.id}`,
      group: tally.id,
      tally,
    })),
  ];
  const categories = overview.categories
    .filter(({ listed, bytes }) => !listed && bytes > 0)
    .sort((a, b) => b.bytes - a.bytes);
  if (categories.length > 0) nodes.push({ type: 'files', root, key: `${root}//files`, categories });
  if (overview.archive.count > 0) nodes.push({ type: 'archive', root, key: `${root}//archive` });
  if (overview.trash.count > 0) nodes.push({ type: 'trash', root, key: `${root}//trash`, tally: overview.trash });
  return nodes;
}
