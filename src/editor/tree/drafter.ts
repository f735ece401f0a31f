import { formatSize, MIB } from '../../core/sizes';
import { goneItem, itemOf, type TreeNode } from './nodes';
import type { Scene } from './scene';
import type { Draft, Drafts, ShownRows } from './shown-rows';
import { topNodes } from './store-nodes';
import { nodeOfRow } from './timeline';

const grewSlightly = (before: number, after: number): boolean =>
  after > before && after - before < Math.max(MIB, before / 20);

/** Works out how every row that the editor has, or is about to ask for, should look now. */
export class Drafter {
  /** The keys of the rows whose children the editor has asked for. */
  readonly opened = new Set<string>();
  /** By key, the size that each row had in the last draft. */
  private sizes = new Map<string, number | null>();

  constructor(private readonly shown: ShownRows) {}

  /** Unless the user `isWaiting`, a growing row keeps its size while that is nearly right, which spares a redraw. */
  async draftAll(setting: Omit<Scene, 'sizeOf'>, isWaiting: boolean): Promise<Drafts> {
    const earlier = this.sizes;
    this.sizes = new Map();
    const sizeOf: Scene['sizeOf'] = (key, bytes, isGrowing) => {
      const before = isGrowing && !isWaiting && earlier.get(key);
      const size = before && grewSlightly(before, bytes ?? 0) ? before : bytes;
      this.sizes.set(key, size);
      return formatSize(size) + (isGrowing && size !== null ? '+' : '');
    };
    const scene = { ...setting, sizeOf };
    const groups = (): string => JSON.stringify(scene.stores.shown.map(({ overview }) => overview?.groups));
    const [groupsBefore, rows] = [groups(), new Map<string, Draft>()];
    const top = await this.draft(await topNodes(scene), rows);
    const leaving = await this.draftLeaving(scene, rows);
    // If a session changes group meanwhile, it could be in two lists or in none, so the draft is made again.
    return groups() === groupsBefore ? { top, rows, leaving } : this.draftAll(setting, isWaiting);
  }

  /** Adds these rows, and all that is open under them, to `drafts`. Gives their keys. */
  private async draft(all: TreeNode[], drafts: Drafts['rows']): Promise<string[]> {
    // The store can change between two lists, which could then both name one session.
    const nodes = all.filter(({ key }) => !drafts.has(key));
    for (const node of nodes) {
      const draft: Draft = { node, item: itemOf(node) };
      drafts.set(node.key, draft);
      const isOpen = node.startsOpen || this.shown.rows.get(node.key)?.children || this.opened.has(node.key);
      if (node.children && isOpen) draft.children = await this.draft(await node.children(), drafts);
    }
    return nodes.map(({ key }) => key);
  }

  /** A session that has only moved to another list is shown as it is now. */
  private async draftLeaving(scene: Scene, drafts: Drafts['rows']): Promise<Drafts['leaving']> {
    const nodes = [...this.shown.rows.values()].flatMap(({ node }) => (drafts.has(node.key) ? [] : node));
    const leaving: Drafts['leaving'] = new Map(nodes.map((node) => [node.key, { node, item: goneItem(node) }]));
    for (const store of scene.stores.shown) {
      const ids = nodes.flatMap(({ root, id }) => (root === store.ref.root && id !== undefined ? id : []));
      if (ids.length === 0) continue;
      const request = { source: { ids }, order: 'age', limit: ids.length } as const;
      const { rows } = await store.call('sidebarRows', request).catch(() => ({ rows: [] }));
      for (const node of rows.flatMap((row) => nodeOfRow(scene, store, scene.filter ? { ...row, children: 0 } : row)))
        leaving.set(node.key, { node, item: itemOf(node) });
    }
    return leaving;
  }
}
