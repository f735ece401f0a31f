import { basename } from 'node:path';
import { t } from '@vscode/l10n';
import { GROUPS, sessionOrder, type SortOrder } from '../../core/groups';
import { groupBy, totalBytes } from '../../core/items';
import { formatSize } from '../../core/sizes';
import { MINUTE } from '../../core/times';
import type { Remedy } from '../../core/verdict';
import { labelOf } from '../../core/wording/verdict';
import { describeKinds, describeOutOfReach, formatCount } from '../../core/wording/words';
import type { SidebarFilter, SidebarRow, SidebarSource } from '../../keeper/views/browse';
import type { Overview } from '../../keeper/views/overview';
import { folderOfCategory, type Category } from '../../stores/store';
import { isSafe, unacceptedRisk } from '../protection/risk';
import type { VerdictWatch } from '../protection/verdict-watch';
import { originOf } from '../stores/origin';
import type { StoreModel } from '../stores/store-model';
import type { WorkspaceStores } from '../stores/workspace-stores';
import type { NodeOf, TreeNode } from './nodes';
import { Pages } from './pages';
import { otherNodes, storeNode, topNodes } from './store-nodes';

/** How the user has set the view up. A `selected` session is listed even if it lies beyond the pages on show. */
export interface Choices {
  order: SortOrder;
  filter: SidebarFilter | undefined;
  selected: string[];
}

type Read = StoreModel & { overview: Overview };

const isRead = (store: StoreModel): store is Read => store.overview !== undefined;

/** What belongs under each row of the sidebar. */
export class TreeContents {
  readonly pages = new Pages();

  constructor(
    private readonly stores: WorkspaceStores,
    private readonly verdicts: VerdictWatch,
  ) {}

  async childrenOf(parent: TreeNode | undefined, choices: Choices): Promise<TreeNode[]> {
    if (!parent) return topNodes(this.stores, this.verdicts);
    const all = this.stores.behind(parent);
    switch (parent.type) {
      case 'others':
        return otherNodes(this.stores, this.verdicts);
      case 'store':
      case 'lost':
      case 'timeline':
        return this.timeline(parent, all, choices);
      case 'stores':
        return all.map((store) => ({ ...storeNode(store), type: 'share', key: `${store.ref.root}//share` }));
      case 'group':
        return this.sessions(parent, all, { groups: [parent.group] }, choices);
      case 'project':
        return this.sessions(parent, all, { project: parent.folder }, choices);
      case 'session':
      case 'archived':
        return this.sessions(parent, all, { parent: parent.id }, choices);
      case 'trash':
        return this.trash(parent, all);
      default:
        return all.filter(isRead).flatMap(({ overview }) => partsOf(parent, overview, choices.order));
    }
  }

  /** These sessions as they are now, wherever they belong. */
  async sessionsById(store: StoreModel, ids: string[]): Promise<NodeOf<'session' | 'archived'>[]> {
    const { rows } = await store
      .call('sidebarRows', { source: { ids }, order: 'age', limit: ids.length })
      .catch(() => ({ rows: [] }));
    return rows.map((row) => sessionNode(store.ref.root, row));
  }

  /** What needs attention in these stores, and then their sessions as one list. */
  private async timeline(parent: TreeNode, all: StoreModel[], choices: Choices): Promise<TreeNode[]> {
    const { root } = parent;
    const [only] = all;
    // The project's rows keep their keys when it gains a second store, or loses it.
    const key = only && this.stores.project.includes(only) ? '//project' : parent.key;
    if (parent.type === 'store' && parent.listed && only && !only.overview && !only.error) await only.refresh();
    const read = all.filter(isRead);
    const isMerged = parent.type === 'timeline';
    const notes = (notesOf: (store: StoreModel) => Note[]): TreeNode[] =>
      isMerged ? this.mergedNotes(all, notesOf) : all.flatMap(notesOf);
    const top = [
      ...notes(troublesOf),
      ...summaryOf({ ...parent, key }, read, choices.filter),
      ...notes(notesOn),
      ...(isMerged ? [{ ...parent, type: 'stores' as const, key: `${key}//stores` }] : []),
      ...all.flatMap(readingOf),
    ];
    if (choices.filter) return [...top, ...(await this.sessions(parent, read, { filter: choices.filter }, choices))];
    const groups = groupsOf({ ...parent, key }, read);
    const none = groups.length === 0 && read.length === all.length ? note(root, noSessions(read), '', 'info') : [];
    return [
      ...top,
      ...none,
      ...(choices.order === 'size' ? await this.sessions(parent, read, { groups: [...GROUPS] }, choices) : groups),
      ...(isMerged ? [] : read.flatMap(({ overview }) => restOf(root, overview))),
      ...read.flatMap((store) => trashOf(store, isMerged ? originOf(this.stores, store) : undefined)),
    ];
  }

  /** What several stores say alike, such as that the workspace is not trusted, is said once. */
  private mergedNotes(all: StoreModel[], notesOf: (store: StoreModel) => Note[]): Note[] {
    const notes = all.flatMap((store) =>
      notesOf(store).map((each) => ({ ...each, origin: originOf(this.stores, store) })),
    );
    const alike = groupBy(notes, ({ key, text, detail, command }) => (command ? key : text + detail));
    return [...alike.values()].flatMap(([first, ...others]) =>
      first ? { ...first, origin: others.length > 0 ? undefined : first.origin } : [],
    );
  }

  private sessions(parent: TreeNode, stores: StoreModel[], source: SidebarSource, { order, selected }: Choices) {
    const compare = sessionOrder(order);
    return this.pages.under(parent, {
      name: JSON.stringify([order, source, selected]),
      stores,
      async load(store, limit) {
        const { rows, total } = await store.call('sidebarRows', { limit, source, order, selected });
        return { rows: rows.map((row) => sessionNode(store.ref.root, row)), total };
      },
      // Each store gives its own first rows in order, so the first of all are among them.
      merge: (nodes, limit) =>
        stores.length === 1
          ? nodes
          : nodes
              .flatMap((node) => (node.type === 'session' || node.type === 'archived' ? node : []))
              .sort((a, b) => compare(a.type === 'session' ? a.row : a.seen, b.type === 'session' ? b.row : b.seen))
              .filter(({ id }, position) => position < limit || selected.includes(id)),
    });
  }

  private trash(parent: TreeNode, stores: StoreModel[]): Promise<TreeNode[]> {
    const { root, key } = parent;
    return this.pages.under(parent, {
      name: key,
      stores,
      async load(store, limit) {
        const { rows, total } = await store.call('trashRows', { offset: 0, limit });
        const nodes = rows.map((row): TreeNode => {
          const { id, batch } = row;
          return { type: 'trashed', root, key: `${key}/${batch}/${id}`, id, batch, row };
        });
        return { rows: nodes, total };
      },
    });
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

function groupsOf({ root, key }: TreeNode, stores: Read[]): TreeNode[] {
  return GROUPS.flatMap((group) => {
    const countIn = ({ overview }: Read): number => overview.groups.find(({ id }) => id === group)?.count ?? 0;
    const roots = stores.filter((store) => countIn(store) > 0).map(({ ref }) => ref.root);
    const count = stores.reduce((sum, store) => sum + countIn(store), 0);
    return count > 0 ? { type: 'group', root, roots, key: `${key}//${group}`, group, count } : [];
  });
}

function readingOf({ ref: { root }, overview, error, recalled = [] }: StoreModel): TreeNode[] {
  if (overview ?? error) return [];
  return [
    { type: 'reading', root, key: `${root}//reading` },
    ...recalled.map((row): TreeNode => {
      const { id, bytes } = row;
      return { type: 'recalled', root, key: `${root}//recalled/${id}`, id, bytes, row };
    }),
  ];
}

type Note = NodeOf<'note'>;

const note = (root: string, text: string, detail: string | null, icon: string, command?: string): Note[] =>
  detail === null
    ? []
    : [{ type: 'note', root, key: `${root}//${icon}/${command ?? text}`, text, detail, icon, command }];

/** Where an agent deletes, the row is there even with nothing at risk, so that pinning the last session moves no row. */
function summaryOf({ root, roots, key }: TreeNode, stores: Read[], filter: Choices['filter']): TreeNode[] {
  const isNeeded = stores.some(
    ({ overview }) =>
      unacceptedRisk(overview) + overview.here.pinned > 0 || (isSafe(overview) && overview.here.count > 0),
  );
  return isNeeded ? [{ type: 'summary', root, roots, key: `${key}//summary`, filter }] : [];
}

function noSessions(stores: Read[]): string {
  if (stores.some(({ overview }) => overview.features.spansProjects)) return t`No sessions in this workspace`;
  return stores[0]?.overview.features.sessionKind === 'history' ? t`No histories` : t`No sessions`;
}

/** The other remedies are the machine's, and Protection has them. */
const STORE_REMEDIES: Partial<Record<Remedy, string>> = {
  verify: 'verify',
  startAfresh: 'startAfresh',
  drop: 'relink',
};

const troublesOf = ({ ref: { root }, error, overview }: StoreModel): Note[] => [
  ...note(root, t`Cannot be read`, error ?? null, 'error'),
  ...(overview?.state.faults ?? []).flatMap((fault) =>
    note(root, labelOf(fault), fault.message, 'warning', STORE_REMEDIES[fault.remedy]),
  ),
];

function notesOn({ ref: { root, recordsId }, overview }: StoreModel): Note[] {
  if (!overview || recordsId !== undefined) return [];
  const { readOnly, blocked, auto, notes, features, due } = overview;
  const dueDetail = due.kept > 0 ? t`${formatSize(due.bytes)} · ${formatCount(due.kept)} kept` : formatSize(due.bytes);
  const dueWhere = features.spansProjects ? t`in all projects · ${dueDetail}` : dueDetail;
  const approval = auto.hold === 'needs-approval' ? t`Select this to review and approve its limits.` : null;
  return [
    ...note(root, t`Read-only`, readOnly, 'lock'),
    ...note(root, t`Removal is blocked`, blocked === overview.missingRecords ? null : blocked, 'error'),
    ...note(root, t`Auto-prune is paused`, approval, 'debug-pause', 'turnOnAutoPrune'),
    ...note(root, t`Over the size limit`, describeOutOfReach(overview), 'warning'),
    ...notes.flatMap(({ text, detail, remedy }) =>
      note(root, text, detail, remedy ? 'info' : 'warning', readOnly === null ? remedy : undefined),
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

/** What a store holds besides this project's sessions and the trash. */
export function restOf(root: string, overview: Overview): TreeNode[] {
  const { otherProjects: projects, isBeingWritten: isGrowing } = overview;
  const atRisk = projects.reduce((sum, project) => sum + project.atRisk, 0);
  const bytes = totalBytes(otherFiles(overview));
  const nodes: TreeNode[] = [];
  if (projects.length > 0)
    nodes.push({ type: 'projects', root, key: `${root}//projects`, count: projects.length, atRisk });
  if (bytes > 0) nodes.push({ type: 'files', root, key: `${root}//files`, bytes, isGrowing });
  return nodes;
}

/** The rows under those of `restOf`, and under a store's own row in a project that has several. */
function partsOf(parent: TreeNode, overview: Overview, order: SortOrder): TreeNode[] {
  const { root } = parent;
  switch (parent.type) {
    case 'share':
      return restOf(root, overview);
    case 'projects':
      return overview.otherProjects
        .toSorted((a, b) => (order === 'size' ? b.bytes - a.bytes : 0))
        .map(({ updatedAt, ...project }) => ({
          ...project,
          type: 'project',
          root,
          key: `${root}//project/${project.folder ?? ''}`,
          isGrowing: overview.isBeingWritten && Date.now() - updatedAt < MINUTE,
        }));
    case 'files':
      return otherFiles(overview).map((category) => categoryNode(parent, category, overview.isBeingWritten));
    case 'category':
      return parent.category.places.map((place) => {
        const alone = { ...place, id: place.path, label: basename(place.path), places: [place], itemised: false };
        return categoryNode(parent, { ...parent.category, ...alone }, overview.isBeingWritten);
      });
    default:
      return [];
  }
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

function trashOf({ ref: { root }, overview }: Read, origin: string | undefined): TreeNode[] {
  const { count, bytes } = overview.trash;
  return count > 0 ? [{ type: 'trash', root, key: `${root}//trash`, count, bytes, origin }] : [];
}
