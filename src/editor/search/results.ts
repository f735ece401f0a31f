import { t } from '@vscode/l10n';
import * as vscode from 'vscode';
import { groupBy } from '../../core/items';
import { splitFilters } from '../../core/search-filters';
import { oneLine, sentences } from '../../core/text';
import { hitCount } from '../../core/wording/search';
import { sessionCount } from '../../core/wording/words';
import type { Hit } from '../../keeper/search';
import { PlainHandle } from '../handles';
import { Queue } from '../queue';
import type { TranscriptView } from '../transcript/view';
import { SECTION, setContext } from '../ui/workbench';
import { keyOf, moreNode, registerCounts, sessionNodes, type ResultNode } from './result-items';
import { find, prepare, type Searcher } from './searching';

const VIEW_ID = `${SECTION}.results`;
/** There are this many at first. Show More doubles that. */
const HITS = 300;

/** The hits of the last search, by session. They stay as they are until the user searches again, unless a session goes. */
export class SearchResults implements vscode.TreeDataProvider<ResultNode>, vscode.Disposable {
  typed = '';
  private readonly changed = new vscode.EventEmitter<undefined>();
  readonly onDidChangeTreeData = this.changed.event;
  private readonly subscriptions: vscode.Disposable[] = [this.changed];
  private readonly checks = new Queue();
  private view: vscode.TreeView<ResultNode> | undefined;
  private searching = new AbortController();
  private limit = HITS;
  private hits: Hit[] = [];
  private sessions: ResultNode[] = [];
  private state: { isSearching?: boolean; isCut?: boolean; isPartial?: boolean } = {};
  /** The key of the hit that was opened last. */
  private current: string | undefined;

  constructor(private readonly services: Searcher & { transcripts: TranscriptView }) {}

  getTreeItem = ({ item }: ResultNode): vscode.TreeItem => item;
  getParent = ({ parent }: ResultNode): ResultNode | undefined => parent;
  getChildren = (node?: ResultNode): ResultNode[] =>
    node ? (node.children ?? []) : [...this.sessions, ...(this.state.isCut ? [moreNode()] : [])];

  /** Lists the hits that are known and opens the chosen one, and then looks for all the others. */
  async show(typed: string, known: Hit[], chosen: Hit | undefined): Promise<void> {
    this.searching.abort();
    Object.assign(this, { typed, limit: HITS, current: undefined });
    await setContext({ hasResults: true });
    this.view ??= this.createView();
    this.draw(known, { isSearching: true });
    if (chosen) await this.open(keyOf(chosen));
    else await vscode.commands.executeCommand(`${VIEW_ID}.focus`);
    this.refresh().catch(this.services.messages.error);
  }

  /** A newer search, or Clear, cancels this one. */
  async refresh(): Promise<void> {
    const { services, typed, limit } = this;
    this.searching.abort();
    const { signal } = (this.searching = new AbortController());
    const look = async (state: SearchResults['state']): Promise<void> => {
      const { hits, hasMore } = await find(services, typed, { limit, everyHit: true }, signal);
      if (signal.aborted) return;
      this.draw(hits, { ...state, isCut: hasMore || hits.length >= limit });
      if (this.view?.visible) await this.select();
    };
    await vscode.window.withProgress({ location: { viewId: VIEW_ID } }, async () => {
      const { problems, passedOver } = await prepare(services, { signal }, async () => {
        if (!this.state.isCut) await look({ isSearching: true });
      });
      await look({ isPartial: problems.length + passedOver.length > 0 });
    });
  }

  showMore(): Promise<void> {
    this.limit *= 2;
    return this.refresh();
  }

  /** Goes round at either end. */
  async step(by: 1 | -1): Promise<void> {
    const keys = this.hitNodes.map(({ item }) => item.id);
    const position = keys.indexOf(this.current);
    await this.open(keys.at(position < 0 ? Math.min(by, 0) : (position + by) % keys.length));
  }

  async open(key: unknown): Promise<void> {
    const { keeper, transcripts } = this.services;
    const { hit } = this.hitNodes.find(({ item }) => item.id === key) ?? {};
    if (!hit) return;
    this.current = keyOf(hit);
    const { target, id, generation, cursor, words } = hit;
    const store = new PlainHandle(keeper, target);
    await Promise.all([this.select(), transcripts.open(store, { id, generation }, { cursor, words })]);
  }

  async clear(): Promise<void> {
    this.searching.abort();
    this.typed = '';
    this.draw([], {});
    await setContext({ hasResults: false });
  }

  dispose(): void {
    this.searching.abort();
    vscode.Disposable.from(...this.subscriptions).dispose();
  }

  private get hitNodes(): ResultNode[] {
    return this.sessions.flatMap(({ children = [] }) => children);
  }

  private createView(): vscode.TreeView<ResultNode> {
    const view = vscode.window.createTreeView(VIEW_ID, { treeDataProvider: this, showCollapseAll: true });
    const following = this.services.stores.onDidChange(() => this.checks.request(() => this.dropGone()));
    this.subscriptions.push(view, registerCounts(), following);
    return view;
  }

  private async select(): Promise<void> {
    const node = this.hitNodes.find(({ item }) => item.id === this.current);
    // The editor refuses a row that a newer drawing has replaced meanwhile, and that drawing selects its own.
    if (node) await this.view?.reveal(node).then(undefined, () => undefined);
  }

  private draw(hits: Hit[], state: SearchResults['state']): void {
    Object.assign(this, { hits, state, sessions: sessionNodes(hits) });
    const [count, sessions] = [hitCount(hits.length), sessionCount(this.sessions.length)];
    const message = sentences(
      state.isCut ? t`The first ${count}, in ${sessions}.` : t`${count} in ${sessions}.`,
      state.isSearching && t`Still searching…`,
      state.isPartial && t`Some history was not searched. The log says which.`,
      ...splitFilters(this.typed).unknownFilters.map((filter) => filter.message),
    );
    if (this.view) Object.assign(this.view, { message, description: oneLine(this.typed) });
    this.changed.fire(undefined);
  }

  /** A forgotten session's text must not stay on the screen, whichever window or command removed it. */
  private async dropGone(): Promise<void> {
    const { client } = this.services.keeper;
    for (const [root, own] of groupBy(this.hits, ({ target }) => target.store.root)) {
      const ids = [...new Set(own.map(({ id }) => id))];
      const gone = own[0] ? await client.call('goneAmong', own[0].target, { ids }).catch((): string[] => []) : [];
      const left = this.hits.filter(({ id, target }) => target.store.root !== root || !gone.includes(id));
      if (gone.length > 0) this.draw(left, this.state);
    }
  }
}
