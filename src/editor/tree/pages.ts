import { t } from '@vscode/l10n';
import { errorSentence } from '../../core/errors';
import { MINUTE } from '../../core/times';
import type { Page } from '../../keeper/library/pages';
import type { StoreModel } from '../stores/store-model';
import type { TreeNode } from './nodes';

const PAGE_SIZE = 100;

interface List {
  /** Tells a store's lists apart. */
  name: string;
  stores: readonly StoreModel[];
  load(store: StoreModel, limit: number): Promise<Page<TreeNode>>;
  /** Makes one page of the first rows of each store. */
  merge?(nodes: TreeNode[], limit: number): TreeNode[];
}

/** The sidebar's long lists, which come from the keeper a page at a time. */
export class Pages {
  private readonly pagesShown = new Map<string, number>();
  private readonly loaded = new WeakMap<StoreModel, { stamp: string; lists: Map<string, Page<TreeNode>> }>();

  showMore(parentKey: string): void {
    this.pagesShown.set(parentKey, (this.pagesShown.get(parentKey) ?? 1) + 1);
  }

  /** A store that fails gets a row that says so, and hides no other store's rows. */
  async under({ root, key }: TreeNode, list: List): Promise<TreeNode[]> {
    const limit = PAGE_SIZE * (this.pagesShown.get(key) ?? 1);
    const failures: TreeNode[] = [];
    const pages = await Promise.all(
      list.stores.map((store) =>
        this.pageOf(store, list, limit).catch((error: unknown) => {
          const [{ root }, text, detail] = [store.ref, t`Cannot be read`, errorSentence(error)];
          failures.push({ type: 'note', root, key: `${key}//error/${root}`, text, detail, icon: 'error' });
          return { rows: [], total: 0 };
        }),
      ),
    );
    const rows = pages.flatMap((page) => page.rows);
    const nodes = list.merge?.(rows, limit) ?? rows;
    const remaining = pages.reduce((sum, { total }) => sum + total, 0) - nodes.length;
    if (remaining > 0) nodes.push({ type: 'more', root, key: `${key}//more`, parentKey: key, remaining });
    return [...failures, ...nodes];
  }

  /** A list is asked for again only when its store has changed, or after a minute. */
  private async pageOf(store: StoreModel, list: List, limit: number): Promise<Page<TreeNode>> {
    const stamp = `${store.overview?.revision ?? ''} ${Math.floor(Date.now() / MINUTE)}`;
    const known = this.loaded.get(store);
    const lists = known?.stamp === stamp ? known.lists : new Map<string, Page<TreeNode>>();
    this.loaded.set(store, { stamp, lists });
    const name = `${limit} ${list.name}`;
    const page = lists.get(name) ?? (await list.load(store, limit));
    lists.set(name, page);
    return page;
  }
}
