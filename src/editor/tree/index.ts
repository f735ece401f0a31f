import * as vscode from 'vscode';
import type { SortOrder } from '../../core/groups';
import { MIB } from '../../core/sizes';
import { SECTION } from '../settings';
import type { WorkspaceStores } from '../stores/workspace-stores';
import { TreeContents } from './contents';
import { itemFor } from './items';
import { registerMarks } from './marks';
import type { TreeNode } from './nodes';
import { ShownRows, type Draft, type Drafts, type ShownRow } from './shown-rows';

export const VIEW_ID = 'sessionKeeper.sessions';
const SORT_KEY = 'sortOrder';

// While the editor redraws a list, it cannot tell us which of its rows was clicked. A moving row can also slip from
// under the pointer. So a row's actions change at once, but all else waits this long after a click or a list's change.
const STILL_MS = 4000;

const grewSlightly = (before: number, after: number): boolean =>
  after > before && after - before < Math.max(MIB, before / 20);

/** The sidebar. It redraws only the rows that have changed. */
export class SessionTree implements vscode.TreeDataProvider<ShownRow>, vscode.Disposable {
  private readonly changed = new vscode.EventEmitter<ShownRow[] | undefined>();
  readonly onDidChangeTreeData = this.changed.event;

  private readonly contents: TreeContents;
  private readonly shown = new ShownRows();
  /** The keys of the rows whose children the editor has asked for. */
  private readonly opened = new Set<string>();
  private readonly view: vscode.TreeView<ShownRow>;
  private readonly subscriptions: vscode.Disposable[];
  private shownOrder: SortOrder | undefined;
  private stillUntil = 0;
  private timer: NodeJS.Timeout | undefined;
  private running: Promise<unknown> = Promise.resolve();
  private queued: Promise<void> | undefined;

  constructor(
    private readonly stores: WorkspaceStores,
    private readonly state: vscode.Memento,
  ) {
    this.contents = new TreeContents(stores);
    const view = vscode.window.createTreeView(VIEW_ID, {
      treeDataProvider: this,
      canSelectMany: true,
      showCollapseAll: true,
    });
    const updateIfVisible = (): unknown => view.visible && this.update();
    this.view = view;
    this.subscriptions = [
      view,
      this.changed,
      registerMarks(),
      stores.onDidChange(updateIfVisible),
      view.onDidChangeVisibility(updateIfVisible),
      ...[view.onDidChangeSelection, view.onDidExpandElement, view.onDidCollapseElement].map((event) =>
        event(() => this.holdStill()),
      ),
    ];
    void stores.found.then(() => this.showOrder());
  }

  get order(): SortOrder {
    return this.state.get(SORT_KEY) === 'size' ? 'size' : 'age';
  }

  async sortBy(order: SortOrder): Promise<void> {
    await this.state.update(SORT_KEY, order);
    await this.showOrder();
    await this.catchUp();
  }

  showMore(parentKey: string): Promise<void> {
    this.contents.showMore(parentKey);
    return this.catchUp();
  }

  /** The user is at work in the tree, and may be about to click again. */
  holdStill(): void {
    this.stillUntil = Date.now() + STILL_MS;
  }

  /** The user is waiting to see a result. */
  async catchUp(): Promise<void> {
    this.stillUntil = 0;
    if (this.view.visible) await this.update();
  }

  getTreeItem({ item }: ShownRow): vscode.TreeItem {
    return item;
  }

  async getChildren(parent?: ShownRow): Promise<ShownRow[]> {
    const keys = (): string[] | undefined => (parent ? parent.children : this.shown.top);
    if (parent) this.opened.add(parent.node.key);
    if (!keys()) await this.update();
    return keys()?.flatMap((key) => this.shown.rows.get(key) ?? []) ?? [];
  }

  dispose(): void {
    clearTimeout(this.timer);
    vscode.Disposable.from(...this.subscriptions).dispose();
  }

  private showOrder(): Thenable<unknown> {
    return vscode.commands.executeCommand('setContext', `${SECTION}.sortOrder`, this.order);
  }

  /** One update runs, and at most one waits. */
  private update(): Promise<void> {
    this.queued ??= this.running.then(async () => {
      this.queued = undefined;
      const { order } = this;
      this.apply(await this.draftAll(order), order);
    });
    this.running = this.queued.catch(() => undefined);
    return this.queued;
  }

  /** If a session changes group meanwhile, it could be in two lists or in none, so the draft is made again. */
  private async draftAll(order: SortOrder): Promise<Drafts> {
    const groups = (): string => JSON.stringify(this.stores.all.map(({ overview }) => overview?.groups));
    const before = groups();
    const rows = new Map<string, Draft>();
    const top = await this.draft(undefined, order, rows);
    const leaving = await this.draftLeaving(rows);
    return groups() === before ? { top, rows, leaving } : this.draftAll(order);
  }

  /** Adds the rows under `parent` to `drafts`, and gives their keys. */
  private async draft(parent: TreeNode | undefined, order: SortOrder, drafts: Drafts['rows']): Promise<string[]> {
    const selected = this.view.selection.flatMap(({ node }) => (node.type === 'session' ? node.id : []));
    // The store can change between two lists, which could then both name one session.
    const nodes = (await this.contents.childrenOf(parent, order, selected)).filter(({ key }) => !drafts.has(key));
    for (const current of nodes) {
      const before = this.shown.rows.get(current.key);
      const bytes = before?.node.bytes;
      const node =
        bytes && current.isGrowing && grewSlightly(bytes, current.bytes ?? 0) ? { ...current, bytes } : current;
      const draft: Draft = { node, item: itemFor(node, this.stores.byRoot(node.root)) };
      drafts.set(node.key, draft);
      const { collapsibleState: state } = draft.item;
      if (
        state === vscode.TreeItemCollapsibleState.Expanded ||
        (state && (before?.children || this.opened.has(node.key)))
      )
        draft.children = await this.draft(node, order, drafts);
    }
    // Sessions that are being written keep overtaking each other, which is no reason to move them.
    const keys = new Set(nodes.map(({ key }) => key));
    const isBeingWritten = parent && this.stores.byRoot(parent.root)?.overview?.isBeingWritten;
    const shown = isBeingWritten && order === this.shownOrder ? this.shown.rows.get(parent.key)?.children : undefined;
    return shown?.length === keys.size && shown.every((key) => keys.has(key)) ? shown : [...keys];
  }

  private async draftLeaving(drafts: Drafts['rows']): Promise<Drafts['leaving']> {
    const leaving: Drafts['leaving'] = new Map();
    const nodes = [...this.shown.rows.values()].flatMap(({ node }) =>
      node.type === 'session' && !drafts.has(node.key) ? node : [],
    );
    for (const store of this.stores.all) {
      const ids = nodes.filter(({ root }) => root === store.ref.root).map(({ id }) => id);
      for (const node of ids.length > 0 ? await this.contents.sessionsById(store, ids) : [])
        leaving.set(node.key, { node, item: itemFor(node, store), children: this.shown.rows.get(node.key)?.children });
    }
    return leaving;
  }

  private apply(drafts: Drafts, order: SortOrder): void {
    const waitMs = this.stillUntil - Date.now();
    const { redraw, listChanged } = this.shown.catchUp(drafts, waitMs <= 0);
    clearTimeout(this.timer);
    if (waitMs <= 0) this.shownOrder = order;
    if (listChanged && waitMs > 0) this.timer = setTimeout(() => void this.update(), waitMs);
    const isStarting = this.stores.all.some(({ overview, error }) => !overview && error === undefined);
    if (listChanged && waitMs <= 0 && !isStarting) this.holdStill();

    const rows = redraw.filter((row) => row !== undefined);
    // The editor keeps a row selected on its way to another list only if both lists are redrawn as one.
    const storesOfSelection = this.view.selection.flatMap(({ node: { root } }) =>
      rows.filter(({ node, children }) => node.root === root && children).length > 1
        ? (this.shown.rows.get(root) ?? [])
        : [],
    );
    if (redraw.includes(undefined)) this.changed.fire(undefined);
    else if (rows.length > 0) this.changed.fire([...new Set([...rows, ...(waitMs <= 0 ? storesOfSelection : [])])]);
  }
}
