import { basename } from 'node:path';
import { t } from '@vscode/l10n';
import { errorSentence } from '../../core/errors';
import type { SortOrder } from '../../core/groups';
import { totalBytes } from '../../core/items';
import { formatSize } from '../../core/sizes';
import { MINUTE } from '../../core/times';
import { describeKinds, describeOutOfReach, formatCount } from '../../core/wording/words';
import type { Page, PageRequest } from '../../keeper/library/pages';
import type { SidebarFilter, SidebarRow, SidebarSource } from '../../keeper/views/browse';
import type { Overview } from '../../keeper/views/overview';
import { folderOfCategory, type Category } from '../../stores/store';
import { keepingTroubles } from '../protection/troubles';
import { unacceptedRisk } from '../status-bar';
import type { StoreModel } from '../stores/store-model';
import type { WorkspaceStores } from '../stores/workspace-stores';
import type { NodeOf, TreeNode } from './nodes';
import { otherNodes, topNodes } from './store-nodes';

const PAGE_SIZE = 100;

/** How the user has set the view up. A `selected` session is listed even if it lies beyond the pages on show. */
export interface Choices {
  order: SortOrder;
  filter: SidebarFilter | undefined;
  selected: string[];
}

/** What belongs under each row of the sidebar. Long lists come from the keeper a page at a time. */
export class TreeContents {
  private readonly pagesShown = new Map<string, number>();
  private readonly loaded = new WeakMap<StoreModel, { stamp: string; lists: Map<string, TreeNode[]> }>();

  constructor(private readonly stores: WorkspaceStores) {}

  showMore(parentKey: string): void {
    this.pagesShown.set(parentKey, (this.pagesShown.get(parentKey) ?? 1) + 1);
  }

  async childrenOf(parent: TreeNode | undefined, { order, filter, selected }: Choices): Promise<TreeNode[]> {
    if (!parent) return topNodes(this.stores);
    if (parent.type === 'others') return otherNodes(this.stores);
    const { root, key } = parent;
    const store = this.stores.byRoot(root);
    if (store?.error !== undefined) return note(root, t`Cannot be read`, store.error, 'error');
    if (store?.place.known && !store.overview) await store.refresh();
    if (!store?.overview)
      return [
        { type: 'reading', root, key: `${root}//reading` },
        ...(store?.recalled ?? []).map((row): TreeNode => ({
          type: 'recalled',
          root,
          key: `${root}//recalled/${row.id}`,
          id: row.id,
          bytes: row.bytes,
          row,
        })),
      ];
    const { overview } = store;
    const sessions = (source: SidebarSource): Promise<TreeNode[]> =>
      this.paged(
        store,
        JSON.stringify([order, source, selected]),
        parent,
        ({ limit }) => store.call('sidebarRows', { limit, source, order, selected }),
        (row) => sessionNode(root, row),
      );

    switch (parent.type) {
      case 'store':
      case 'lost': {
        const notes = [
          ...keepingTroubles(store).flatMap(({ text, detail, command }) =>
            note(root, text, detail, 'warning', command),
          ),
          ...summaryOf(root, overview, filter),
          ...(parent.type === 'store' ? notesOn(root, overview) : []),
        ];
        if (filter) return [...notes, ...(await sessions({ filter }))];
        const listed =
          order === 'size'
            ? await sessions({ groups: overview.groups.map(({ id }) => id) })
            : overview.groups.map(({ id, count }): TreeNode => ({
                type: 'group',
                root,
                key: `${root}//${id}`,
                group: id,
                count,
              }));
        return [...notes, ...listed, ...otherProjects(root, overview), ...filesAndTrash(root, overview)];
      }
      case 'group':
        return sessions({ groups: [parent.group] });
      case 'projects':
        return overview.otherProjects
          .toSorted((a, b) => (order === 'size' ? b.bytes - a.bytes : 0))
          .map(({ folder, count, atRisk, bytes, updatedAt }) => ({
            type: 'project',
            root,
            key: `${root}//project/${folder ?? ''}`,
            folder,
            count,
            atRisk,
            bytes,
            isGrowing: overview.isBeingWritten && Date.now() - updatedAt < MINUTE,
          }));
      case 'project':
        return sessions({ project: parent.folder });
      case 'session':
      case 'archived':
        return sessions({ parent: parent.id });
      case 'files':
        return otherFiles(overview).map((category) => categoryNode(parent, category, overview.isBeingWritten));
      case 'category':
        return parent.category.places.map((place) =>
          categoryNode(
            parent,
            {
              ...parent.category,
              ...place,
              id: place.path,
              label: basename(place.path),
              places: [place],
              itemised: false,
            },
            overview.isBeingWritten,
          ),
        );
      case 'trash':
        return this.paged(
          store,
          key,
          parent,
          (page) => store.call('trashRows', page),
          (row) => ({ type: 'trashed', root, key: `${key}/${row.batch}/${row.id}`, id: row.id, batch: row.batch, row }),
        );
      default:
        return [];
    }
  }

  /** These sessions as they are now, wherever they belong. */
  async sessionsById(store: StoreModel, ids: string[]): Promise<NodeOf<'session' | 'archived'>[]> {
    const { rows } = await store
      .call('sidebarRows', { source: { ids }, order: 'age', limit: ids.length })
      .catch(() => ({ rows: [] }));
    return rows.map((row) => sessionNode(store.ref.root, row));
  }

  /** A list is asked for again only when its store has changed, or after a minute. */
  private async paged<R>(
    store: StoreModel,
    name: string,
    { root, key }: TreeNode,
    load: (request: PageRequest) => Promise<Page<R>>,
    toNode: (row: R) => TreeNode,
  ): Promise<TreeNode[]> {
    const stamp = `${store.overview?.revision ?? ''} ${Math.floor(Date.now() / MINUTE)}`;
    const known = this.loaded.get(store);
    const lists = known?.stamp === stamp ? known.lists : new Map<string, TreeNode[]>();
    this.loaded.set(store, { stamp, lists });
    const limit = PAGE_SIZE * (this.pagesShown.get(key) ?? 1);
    const listed = lists.get(`${limit} ${name}`);
    if (listed) return listed;
    try {
      const { rows, total } = await load({ offset: 0, limit });
      const nodes = rows.map(toNode);
      if (total > rows.length)
        nodes.push({ type: 'more', root, key: `${key}//more`, parentKey: key, remaining: total - rows.length });
      lists.set(`${limit} ${name}`, nodes);
      return nodes;
    } catch (error) {
      return [
        {
          type: 'note',
          root,
          key: `${key}//error`,
          text: t`Cannot be read`,
          detail: errorSentence(error),
          icon: 'error',
        },
      ];
    }
  }
}

function sessionNode(root: string, row: SidebarRow): NodeOf<'session' | 'archived'> {
  const { children } = row;
  // A session keeps its key when it is archived or restored, and so stays selected.
  const keyOf = (id: string): string => `${root}//session/${id}`;
  if ('session' in row) {
    const { id, bytes, isGrowing } = row.session;
    return { type: 'session', root, key: keyOf(id), id, bytes, isGrowing, row: row.session, children };
  }
  const { copy: seen, isEarlier } = row;
  const { id, generation } = seen;
  const key = isEarlier ? `${root}//copy/${generation}/${id}` : keyOf(id);
  return { type: 'archived', root, key, id, generation, bytes: seen.bytes, seen, isEarlier, children };
}

const note = (root: string, text: string, detail: string | null, icon: string, command?: string): TreeNode[] =>
  detail === null
    ? []
    : [{ type: 'note', root, key: `${root}//${icon}/${command ?? text}`, text, detail, icon, command }];

/** Where an agent deletes, the row is there even with nothing at risk, so that pinning the last session moves no row. */
function summaryOf(root: string, overview: Overview, filter: Choices['filter']): TreeNode[] {
  const { here, features } = overview;
  const isNeeded =
    unacceptedRisk(overview) + here.pinned > 0 || (features.savesAtRisk && here.count > 0 && here.workAtRisk === 0);
  return isNeeded ? [{ type: 'summary', root, key: `${root}//summary`, filter }] : [];
}

function notesOn(root: string, overview: Overview): TreeNode[] {
  const { readOnly, blocked, auto, notes, features, groups, due } = overview;
  const dueDetail = due.kept > 0 ? t`${formatSize(due.bytes)} · ${formatCount(due.kept)} kept` : formatSize(due.bytes);
  const dueWhere = features.spansProjects ? t`in all projects · ${dueDetail}` : dueDetail;
  const approval = auto.hold === 'needs-approval' ? t`Select this to review and approve its limits.` : null;
  return [
    ...note(root, t`Read-only`, readOnly, 'lock'),
    ...note(root, t`Removal is blocked`, blocked, 'error'),
    ...note(root, t`Auto-prune is paused`, approval, 'debug-pause', 'turnOnAutoPrune'),
    ...note(root, t`Over the size limit`, describeOutOfReach(overview), 'warning'),
    ...notes.flatMap(({ text, detail, remedy }) =>
      note(root, text, detail, remedy ? 'info' : 'warning', readOnly === null ? remedy : undefined),
    ),
    ...note(
      root,
      features.spansProjects
        ? t`No sessions in this workspace`
        : features.sessionKind === 'history'
          ? t`No histories`
          : t`No sessions`,
      groups.length === 0 ? '' : null,
      'info',
    ),
    ...note(
      root,
      t`${describeKinds(due.counts)} due for pruning`,
      due.count > 0 ? dueWhere : null,
      'clear-all',
      'prune',
    ),
  ];
}

function otherProjects(root: string, { otherProjects: projects }: Overview): TreeNode[] {
  const atRisk = projects.reduce((sum, project) => sum + project.atRisk, 0);
  return projects.length > 0
    ? [{ type: 'projects', root, key: `${root}//projects`, count: projects.length, atRisk }]
    : [];
}

function categoryNode({ root, key }: TreeNode, category: Category, isGrowing: boolean): TreeNode {
  const { id, bytes } = category;
  return {
    type: 'category',
    root,
    key: `${key}/${id}`,
    bytes,
    isGrowing,
    category,
    row: { path: folderOfCategory(category) },
  };
}

const otherFiles = ({ categories }: Overview): Category[] =>
  categories.filter(({ listed, bytes }) => !listed && bytes > 0).sort((a, b) => b.bytes - a.bytes);

function filesAndTrash(root: string, overview: Overview): TreeNode[] {
  const [otherBytes, { count, bytes }] = [totalBytes(otherFiles(overview)), overview.trash];
  const nodes: TreeNode[] = [];
  if (otherBytes > 0)
    nodes.push({ type: 'files', root, key: `${root}//files`, bytes: otherBytes, isGrowing: overview.isBeingWritten });
  if (count > 0) nodes.push({ type: 'trash', root, key: `${root}//trash`, count, bytes });
  return nodes;
}
