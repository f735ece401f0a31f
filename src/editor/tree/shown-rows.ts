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
  /** Rows on show that now belong elsewhere, or nowhere. Until they go, what they say must be true. */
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

const differ = (a: unknown, b: unknown): boolean => JSON.stringify(a) !== JSON.stringify(b);

/** Redrawing a store or a group redraws every row in it. */
const isHeading = ({ node, children }: ShownRow): boolean => children !== undefined && !('id' in node);

/** The rows that the editor has, and the least that it must redraw to catch up. */
export class ShownRows {
  top: string[] | undefined;
  readonly rows = new Map<string, ShownRow>();

  parentOf({ node: { key } }: ShownRow): ShownRow | undefined {
    return [...this.rows.values()].find(({ children }) => children?.includes(key));
  }

  topOf(row: ShownRow): ShownRow {
    const parent = this.parentOf(row);
    return parent ? this.topOf(parent) : row;
  }

  /** Takes every change. Returns the rows to redraw, where `undefined` stands for the whole tree. */
  takeAll({ top, rows }: Drafts): (ShownRow | undefined)[] {
    const redraw: (ShownRow | undefined)[] = this.top && differ(this.top, top) ? [undefined] : [];
    this.top = top;
    for (const key of this.rows.keys()) if (!rows.has(key)) this.rows.delete(key);
    for (const [key, draft] of rows) {
      const row = this.rows.get(key) ?? new ShownRow(draft.node, draft.item);
      if (differ(row.item, draft.item) || (row.children && differ(row.children, draft.children))) redraw.push(row);
      this.rows.set(key, Object.assign(row, { children: undefined }, draft));
    }
    return redraw;
  }

  /** Takes the changes of the rows that may be redrawn, and moves none. Returns the rows to redraw. */
  takeInPlace(drafts: Drafts, mayRedraw: (node: TreeNode) => boolean): ShownRow[] {
    const redraw: ShownRow[] = [];
    for (const [key, row] of this.rows) {
      const draft = drafts.rows.get(key) ?? drafts.leaving.get(key);
      if (!draft) continue;
      if (differ(row.item, draft.item)) {
        if (isHeading(row) || !mayRedraw(row.node)) continue;
        redraw.push(row);
      }
      Object.assign(row, { node: draft.node, item: draft.item });
    }
    this.takeOpenedLists(drafts);
    return redraw;
  }

  isBehind({ top, rows }: Drafts): boolean {
    const lags = ([key, { item, children }]: [string, ShownRow]): boolean =>
      differ([item, children], [rows.get(key)?.item, rows.get(key)?.children]);
    return differ(this.top, top) || [...this.rows].some(lags);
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
