import * as vscode from 'vscode';
import { MIB } from '../../core/sizes';
import type { WorkspaceStores } from '../stores/workspace-stores';
import type { Choices, TreeContents } from './contents';
import { goneItem, itemFor } from './items';
import type { TreeNode } from './nodes';
import type { Draft, Drafts, ShownRows } from './shown-rows';

/** Unless the user asked for it, a draft keeps the size on show while that is nearly right, which spares a redraw. */
type Request = Choices & { isAsked: boolean };

const grewSlightly = (before: number, after: number): boolean =>
  after > before && after - before < Math.max(MIB, before / 20);

/** Works out how every row that the editor has, or is about to ask for, should look now. */
export class Drafter {
  /** The keys of the rows whose children the editor has asked for. */
  readonly opened = new Set<string>();

  constructor(
    private readonly stores: WorkspaceStores,
    private readonly contents: TreeContents,
    private readonly shown: ShownRows,
  ) {}

  /** If a session changes group meanwhile, it could be in two lists or in none, so the draft is made again. */
  async draftAll(choices: Request): Promise<Drafts> {
    const groups = (): string => JSON.stringify(this.stores.shown.map(({ overview }) => overview?.groups));
    const before = groups();
    const rows = new Map<string, Draft>();
    const top = await this.draft(undefined, choices, rows);
    const leaving = await this.draftLeaving(rows, choices);
    return groups() === before ? { top, rows, leaving } : this.draftAll(choices);
  }

  /** Adds the rows under `parent` to `drafts`, and gives their keys. */
  private async draft(parent: TreeNode | undefined, choices: Request, drafts: Drafts['rows']): Promise<string[]> {
    // The store can change between two lists, which could then both name one session.
    const nodes = (await this.contents.childrenOf(parent, choices)).filter(({ key }) => !drafts.has(key));
    for (const current of nodes) {
      const before = this.shown.rows.get(current.key);
      const bytes = choices.isAsked ? undefined : before?.node.bytes;
      const node =
        bytes && current.isGrowing && grewSlightly(bytes, current.bytes ?? 0) ? { ...current, bytes } : current;
      const draft: Draft = { node, item: itemFor(node, this.stores) };
      drafts.set(node.key, draft);
      const { collapsibleState: state } = draft.item;
      if (
        state === vscode.TreeItemCollapsibleState.Expanded ||
        (state && (before?.children || this.opened.has(node.key)))
      )
        draft.children = await this.draft(node, choices, drafts);
    }
    return nodes.map(({ key }) => key);
  }

  private async draftLeaving(drafts: Drafts['rows'], { filter }: Choices): Promise<Drafts['leaving']> {
    const rows = [...this.shown.rows.values()].filter(({ node }) => !drafts.has(node.key));
    const leaving: Drafts['leaving'] = new Map(
      rows.map((row) => [row.node.key, { node: row.node, item: goneItem(row) }]),
    );
    for (const store of this.stores.shown) {
      const ids = rows.flatMap(({ node }) => (node.root === store.ref.root && 'id' in node ? node.id : []));
      for (const found of ids.length > 0 ? await this.contents.sessionsById(store, ids) : []) {
        const node = filter ? { ...found, children: 0 } : found;
        leaving.set(node.key, { node, item: itemFor(node, this.stores) });
      }
    }
    return leaving;
  }
}
