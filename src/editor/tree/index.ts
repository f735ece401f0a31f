import { setTimeout as sleep } from 'node:timers/promises';
import { t } from '@vscode/l10n';
import * as vscode from 'vscode';
import { withSubagents } from '../../core/family';
import type { SortOrder } from '../../core/groups';
import { groupBy } from '../../core/items';
import type { SidebarFilter } from '../../keeper/views/browse';
import type { VerdictWatch } from '../protection/verdict-watch';
import { Queue } from '../queue';
import type { WorkspaceStores } from '../stores/workspace-stores';
import { onDidGainFocus, setContext } from '../ui/workbench';
import { Drafter } from './drafter';
import { registerMarks } from './marks';
import type { TreeNode } from './nodes';
import { Pages } from './pages';
import { ShownRow, ShownRows, type Drafts } from './shown-rows';
import { Stillness } from './stillness';

export const VIEW_ID = 'sessionKeeper.sessions';
const SORT_KEY = 'sortOrder';

/** The click that focuses the window may be on one of our buttons. By this time it has reached us. */
const FOCUSING_CLICK_MS = 500;

/** What the user is waiting to see: every change, or only those of the sessions with these ids. */
interface Asked {
  all: boolean;
  ids: Set<string>;
}

/** The sidebar. It redraws only the rows that have changed, and only when `Stillness` allows it or the user asks. */
export class SessionTree implements vscode.TreeDataProvider<ShownRow>, vscode.Disposable {
  private readonly changed = new vscode.EventEmitter<ShownRow[] | undefined>();
  readonly onDidChangeTreeData = this.changed.event;

  private readonly pages = new Pages();
  private readonly shown = new ShownRows();
  private readonly drafter = new Drafter(this.shown);
  private readonly stillness = new Stillness();
  private readonly view: vscode.TreeView<ShownRow>;
  private readonly subscriptions: vscode.Disposable[];
  private filter: SidebarFilter | undefined;
  private asked: Asked = { all: false, ids: new Set() };
  private timer: NodeJS.Timeout | undefined;
  private readonly updates = new Queue();

  constructor(
    private readonly stores: WorkspaceStores,
    private readonly verdicts: VerdictWatch,
    private readonly state: vscode.Memento,
  ) {
    const view = vscode.window.createTreeView(VIEW_ID, {
      treeDataProvider: this,
      canSelectMany: true,
      showCollapseAll: true,
    });
    this.view = view;
    this.subscriptions = [
      view,
      this.changed,
      registerMarks(),
      ...[stores, verdicts].map((source) => source.onDidChange(() => view.visible && this.update())),
      stores.onDidChangeSetup(() => this.catchUp()),
      view.onDidChangeVisibility(({ visible }) => {
        // A worktree may have come or gone meanwhile.
        if (visible) stores.others.forget();
        return this.catchUp();
      }),
      onDidGainFocus(() => this.catchUpOnFocus()),
      ...[view.onDidChangeSelection, view.onDidExpandElement, view.onDidCollapseElement].map((event) =>
        event(() => this.stillness.holdLists()),
      ),
    ];
    void stores.found.then(() => this.showChoices());
  }

  get order(): SortOrder {
    return this.state.get(SORT_KEY) === 'size' ? 'size' : 'age';
  }

  async sortBy(order: SortOrder): Promise<void> {
    await this.state.update(SORT_KEY, order);
    await this.showChoices();
  }

  async filterBy(filter: SidebarFilter | undefined): Promise<void> {
    this.filter = filter;
    await this.showChoices();
  }

  /** The row that was pressed makes way for the next session, which takes over the keyboard's focus. */
  async showMore(parentKey: string): Promise<void> {
    const position = this.shown.rows.get(parentKey)?.children?.indexOf(`${parentKey}//more`) ?? 0;
    this.pages.showMore(parentKey);
    await this.catchUp();
    const next = this.shown.rows.get(this.shown.rows.get(parentKey)?.children?.[position] ?? '');
    if (next) await this.view.reveal(next, { focus: true, select: true });
  }

  selectionWith(row: ShownRow): readonly ShownRow[] {
    return this.view.selection.includes(row) ? this.view.selection : [row];
  }

  /** Call when a command is run on a row. */
  holdStill(): void {
    this.stillness.holdRows();
  }

  /** Shows every change, since the user is waiting to see a result. */
  async catchUp(): Promise<void> {
    if (!this.view.visible) return;
    this.asked.all = true;
    await this.update();
  }

  /** Shows what has become of these sessions and their subagents, and moves no row. */
  async redraw(ids: readonly string[]): Promise<void> {
    for (const id of ids) this.asked.ids.add(id);
    await this.update();
  }

  getTreeItem({ item }: ShownRow): vscode.TreeItem {
    return item;
  }

  getParent(row: ShownRow): ShownRow | undefined {
    return this.shown.parentOf(row);
  }

  async getChildren(parent?: ShownRow): Promise<ShownRow[]> {
    const keys = (): string[] | undefined => (parent ? parent.children : this.shown.top);
    if (parent) this.drafter.opened.add(parent.node.key);
    if (!keys()) await this.update();
    return keys()?.flatMap((key) => this.shown.rows.get(key) ?? []) ?? [];
  }

  dispose(): void {
    clearTimeout(this.timer);
    vscode.Disposable.from(...this.subscriptions).dispose();
  }

  /** The editor tells an extension when the window gets the focus, but not when a view does. */
  private async catchUpOnFocus(): Promise<void> {
    const { endsAt } = this.stillness;
    await sleep(FOCUSING_CLICK_MS);
    if (this.stillness.endsAt === endsAt) await this.catchUp();
  }

  private async showChoices(): Promise<void> {
    const { order: sortOrder, filter } = this;
    this.view.message =
      filter && { atRisk: t`Only sessions at risk are shown.`, pinned: t`Only pinned sessions are shown.` }[filter];
    await setContext({ sortOrder, filter });
  }

  private update(): Promise<void> {
    return this.updates.request(async () => {
      const { asked, stores, verdicts, pages, order, filter } = this;
      this.asked = { all: false, ids: new Set() };
      const selected = this.view.selection.flatMap(({ node }) => node.session?.id ?? []);
      this.apply(await this.drafter.draftAll({ stores, verdicts, pages, order, filter, selected }, asked.all), asked);
    });
  }

  private apply(drafts: Drafts, asked: Asked): void {
    clearTimeout(this.timer);
    if (asked.all || this.stillness.mayMoveRows() || this.isFilling()) return this.applyAll(drafts, asked.all);
    // A subagent shares its parent's pin, and the notes above the list count the pins.
    const sessions = [...this.shown.rows.values()].flatMap(({ node }) => node.session ?? []);
    const ids = new Set([...asked.ids, ...withSubagents(sessions, asked.ids).map(({ id }) => id)]);
    const isAsked = ({ id, type }: TreeNode): boolean => (id ? ids.has(id) : ids.size > 0 && type === 'note');
    const redraw = this.shown.takeInPlace(drafts, (node) => this.stillness.mayRedrawRows() || isAsked(node));
    if (redraw.length > 0) this.changed.fire(redraw);
    if (this.shown.isBehind(drafts))
      this.timer = setTimeout(() => void this.update(), this.stillness.endsAt - Date.now());
  }

  /** Whether the tree is still waiting for a store to be read, or has no session that the user could be pressing. */
  private isFilling(): boolean {
    const nodes = Array.from(this.shown.rows.values(), ({ node }) => node);
    return nodes.some(({ type }) => type === 'reading') || !nodes.some((node) => 'id' in node);
  }

  private applyAll(drafts: Drafts, isAsked: boolean): void {
    const redraw = this.shown.takeAll(drafts);
    const lists = redraw.filter((row) => !row || row.children);
    if (isAsked || lists.length > 0 || this.stillness.endsAt === 0) this.stillness.holdLists();
    // The editor keeps a row selected on its way to another list only if both lists are redrawn as one.
    const listsByTop = groupBy(lists, (row) => row && this.shown.topOf(row));
    const tops = this.view.selection.map((row) => this.shown.topOf(row));
    const rows = [...new Set([...redraw, ...tops.filter((top) => (listsByTop.get(top)?.length ?? 0) > 1)])];
    if (rows.length > 0) this.changed.fire(rows.every((row) => row instanceof ShownRow) ? rows : undefined);
  }
}
