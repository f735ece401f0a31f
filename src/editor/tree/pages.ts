import { t } from '@vscode/l10n';
import { errorSentence } from '../../core/errors';
import { MINUTE } from '../../core/times';
import { formatCount } from '../../core/wording/words';
import type { Page } from '../../keeper/library/pages';
import type { StoreModel } from '../stores/store-model';
import { onClick } from '../ui/workbench';
import { icon } from './marks';
import type { TreeNode } from './nodes';
import { noteNode, unreadable } from './notes';

const PAGE_SIZE = 100;

interface List<R> {
  /** Tells a store's lists apart. */
  name: string;
  stores: readonly StoreModel[];
  load(store: StoreModel, limit: number): Promise<Page<R>>;
  /** Makes one page of the first rows of each store. */
  nodesOf(rows: { store: StoreModel; row: R }[], limit: number): TreeNode[];
}

/** The sidebar's long lists, which come from the keeper a page at a time. */
export class Pages {
  private readonly pagesShown = new Map<string, number>();
  private readonly loaded = new WeakMap<StoreModel, { stamp: string; lists: Map<string, Page<unknown>> }>();

  showMore(parentKey: string): void {
    this.pagesShown.set(parentKey, (this.pagesShown.get(parentKey) ?? 1) + 1);
  }

  /** A store that fails gets a row that says so, and hides no other store's rows. */
  async under<R>(key: string, list: List<R>): Promise<TreeNode[]> {
    const limit = PAGE_SIZE * (this.pagesShown.get(key) ?? 1);
    const failures: TreeNode[] = [];
    const pages = await Promise.all(
      list.stores.map(async (store) => {
        const { rows, total } = await this.pageOf(store, list, limit).catch((error: unknown) => {
          const { root } = store.ref;
          failures.push(noteNode({ ...unreadable(root, errorSentence(error)), key: `${key}//error/${root}` }));
          return { rows: [], total: 0 };
        });
        return { rows: rows.map((row) => ({ store, row })), total };
      }),
    );
    const rows = pages.flatMap((page) => page.rows);
    const nodes = list.nodesOf(rows, limit);
    const remaining = pages.reduce((sum, { total }) => sum + total, 0) - nodes.length;
    const [label, description] = [t`Show More`, t`${formatCount(remaining)} left`];
    const more = { label, description, iconPath: icon('ellipsis'), command: onClick('showMore', label, key) };
    return [...failures, ...nodes, ...(remaining > 0 ? [{ ...more, root: '', key: `${key}//more` }] : [])];
  }

  /** A list is asked for again only when its store has changed, or after a minute. */
  private async pageOf<R>(store: StoreModel, list: List<R>, limit: number): Promise<Page<R>> {
    const stamp = `${store.overview?.revision ?? ''} ${Math.floor(Date.now() / MINUTE)}`;
    const known = this.loaded.get(store);
    const lists = known?.stamp === stamp ? known.lists : new Map<string, Page<unknown>>();
    this.loaded.set(store, { stamp, lists });
    const name = `${limit} ${list.name}`;
    const page = (lists.get(name) as Page<R> | undefined) ?? (await list.load(store, limit));
    lists.set(name, page);
    return page;
  }
}
