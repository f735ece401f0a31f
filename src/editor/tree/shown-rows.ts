import type * as vscode from 'vscode';
import type { TreeNode } from './nodes';

/** A row as it should be now. `children` holds keys, and is unset until the row is opened. */
export interface Draft {
  node: TreeNode;
  item: vscode.TreeItem;
  children?: string[];
}

/** The rows as they should be now, by key. */
export interface Drafts {
  top: string[];
  rows: Map<string, Draft>;
  /** Sessions on show that now belong in a closed group or on a later page. Until they go, their rows must be true. */
  leaving: Map<string, Draft>;
}

/** The editor knows a row by this object, so it stays the same while the row changes or moves. */
export class ShownRow implements Draft {
  children?: string[];

  constructor(
    public node: TreeNode,
    public item: vscode.TreeItem,
  ) {}
}

interface Changes {
  /** The rows to redraw. `undefined` stands for the whole tree. */
  redraw: (ShownRow | undefined)[];
  /** Whether a whole list has changed, or a row is waiting. Such a change was made only if lists may change. */
  listChanged: boolean;
}

const differ = (a: unknown, b: unknown): boolean => JSON.stringify(a) !== JSON.stringify(b);

/** The rows that the editor has, and the least that it must redraw to catch up. */
export class ShownRows {
  top: string[] | undefined;
  readonly rows = new Map<string, ShownRow>();

  catchUp(drafts: Drafts, listsMayChange: boolean): Changes {
    const redraw: Changes['redraw'] = [];
    let listChanged = this.top !== undefined && differ(this.top, drafts.top);
    if (listChanged && listsMayChange) redraw.push(undefined);
    for (const [key, row] of this.rows) {
      const draft = drafts.rows.get(key) ?? (listsMayChange ? undefined : drafts.leaving.get(key));
      if (!draft) continue;
      // Redrawing a store or a group redraws every row in it, so that counts as a change of its list.
      const isHeading = row.children !== undefined && !('id' in row.node);
      const looksDifferent = differ(row.item, draft.item);
      const changesList =
        (isHeading && looksDifferent) || (row.children !== undefined && differ(row.children, draft.children));
      // A redrawn row loses a click that is under way on its buttons, so it waits too unless its actions have changed.
      const canWait = isHeading ? changesList : looksDifferent && row.item.contextValue === draft.item.contextValue;
      const waits = canWait && !listsMayChange;
      listChanged ||= changesList || waits;
      if (waits) continue;
      if (looksDifferent || (changesList && listsMayChange)) redraw.push(row);
      row.node = draft.node;
      row.item = draft.item;
    }
    if (listsMayChange) this.takeAllLists(drafts);
    else this.takeOpenedLists(drafts);
    return { redraw, listChanged };
  }

  private takeAllLists({ top, rows }: Drafts): void {
    this.top = top;
    for (const key of this.rows.keys()) if (!rows.has(key)) this.rows.delete(key);
    for (const [key, { node, item, children }] of rows)
      this.rows.set(key, Object.assign(this.rows.get(key) ?? new ShownRow(node, item), { children }));
  }

  /** A row that the user has just opened cannot wait. A session that is still on show elsewhere moves here later. */
  private takeOpenedLists({ top, rows }: Drafts): void {
    const add = (key: string): boolean => {
      const draft = rows.get(key);
      if (!draft || this.rows.has(key)) return false;
      this.rows.set(key, new ShownRow(draft.node, draft.item));
      return true;
    };
    this.top ??= top.filter(add);
    for (const [key, row] of this.rows) row.children ??= rows.get(key)?.children?.filter(add);
  }
}
