import { basename } from 'node:path';
import { t } from '@vscode/l10n';
import { GROUPS, sessionOrder, type GroupId } from '../../core/groups';
import { CHECKPOINTS, totalBytes } from '../../core/items';
import { formatSize } from '../../core/sizes';
import { MINUTE } from '../../core/times';
import { projectName } from '../../core/wording/agents';
import { itemCount, projectCount, sessionCount } from '../../core/wording/words';
import type { SidebarRow, SidebarSource } from '../../keeper/views/browse';
import type { Overview } from '../../keeper/views/overview';
import { folderOfCategory, type Category } from '../../stores/store';
import { originOf } from '../stores/origin';
import { isRead, type ReadStore, type StoreModel } from '../stores/store-model';
import { facts } from '../ui/plain-text';
import { icon, iconOrWarning } from './marks';
import { abilities, tooltip, type ListOwner, type TreeNode } from './nodes';
import { mergedNotes, noteNode, notesOn, summaryNodes, troublesOf } from './notes';
import type { Scene } from './scene';
import { archivedNode, readingNodes, sessionNode, trashedNode } from './session-nodes';

/** What needs attention in these stores, and then their sessions as one list. Only a list over several has `storesNode`. */
export async function timeline(scene: Scene, parent: ListOwner, all: StoreModel[], storesNode?: TreeNode) {
  const { stores, filter, order } = scene;
  // The project's rows keep their keys when it gains a second store, or loses it.
  const list = all[0] && stores.project.includes(all[0]) ? { ...parent, key: '//project' } : parent;
  const read = all.filter(isRead);
  const overviews = read.map(({ overview }) => overview);
  const notes = (notesOf: typeof notesOn) =>
    (storesNode ? mergedNotes(stores, all, notesOf) : all.flatMap(notesOf)).map(noteNode);
  const top = [
    ...notes(troublesOf),
    ...summaryNodes(list, overviews, filter),
    ...notes(notesOn),
    ...(storesNode ? [storesNode] : []),
    ...all.flatMap((store) => readingNodes(scene, store)),
  ];
  if (filter) return [...top, ...(await sessions(scene, parent.key, read, { filter }))];
  const groups = groupNodes(scene, list, read);
  if (groups.length === 0 && read.length === all.length)
    top.push(noteNode({ root: parent.root, text: noSessions(overviews), detail: '', icon: 'info' }));
  const rest = [
    ...(storesNode ? [] : read.flatMap((store) => restOf(scene, store))),
    ...read.flatMap((store) => trashNode(scene, store, storesNode && originOf(stores, store))),
  ];
  const listed = order === 'size' ? await sessions(scene, parent.key, read, { groups: [...GROUPS] }) : groups;
  return [...top, ...listed, ...rest];
}

function noSessions(overviews: Overview[]): string {
  if (overviews.some(({ features }) => features.spansProjects)) return t`No sessions in this workspace`;
  return overviews[0]?.features.sessionKind === 'history' ? t`No histories` : t`No sessions`;
}

function groupNodes(scene: Scene, list: ListOwner, all: ReadStore[]): TreeNode[] {
  const labels: Record<GroupId, string> = {
    today: t`Today`,
    yesterday: t`Yesterday`,
    week: t`Previous 7 Days`,
    month: t`Previous 30 Days`,
    older: t`Older`,
  };
  return GROUPS.flatMap((group) => {
    const countIn = ({ overview }: ReadStore): number => overview.groups.find(({ id }) => id === group)?.count ?? 0;
    const [key, stores] = [`${list.key}//${group}`, all.filter((store) => countIn(store) > 0)];
    if (stores.length === 0) return [];
    return {
      type: 'group',
      root: list.root,
      roots: stores.map(({ ref }) => ref.root),
      key,
      label: labels[group],
      description: sessionCount(stores.reduce((sum, store) => sum + countIn(store), 0)),
      children: () => sessions(scene, key, stores, { groups: [group] }),
      startsOpen: true,
    };
  });
}

const shownOf = (row: SidebarRow) => ('session' in row ? row.session : row.copy);

/** The sessions of these stores under the row with this `key`. */
function sessions(scene: Scene, key: string, stores: StoreModel[], source: SidebarSource): Promise<TreeNode[]> {
  const { order, selected } = scene;
  const compare = sessionOrder(order);
  return scene.pages.under(key, {
    name: JSON.stringify([order, source, selected]),
    stores,
    load: (store, limit) => store.call('sidebarRows', { limit, source, order, selected }),
    nodesOf(rows, limit) {
      // Each store gives its own first rows in order, so the first of all are among them.
      if (stores.length > 1)
        rows = rows
          .sort((a, b) => compare(shownOf(a.row), shownOf(b.row)))
          .filter(({ row }, position) => position < limit || selected.includes(shownOf(row).id));
      return rows.flatMap(({ store, row }) => nodeOfRow(scene, store, row));
    },
  });
}

/** If the store has failed since the row was read, there is no node, and a redraw is on its way. */
export function nodeOfRow(scene: Scene, store: StoreModel, row: SidebarRow): TreeNode[] {
  if (!isRead(store)) return [];
  const node =
    'session' in row ? sessionNode(scene, store, row.session) : archivedNode(scene, store, row.copy, row.isEarlier);
  if (row.children > 0) node.children = () => sessions(scene, node.key, [store], { parent: shownOf(row).id });
  return [node];
}

function trashNode(scene: Scene, store: ReadStore, origin: string | undefined): TreeNode | [] {
  const [{ root }, { trash, readOnly }] = [store.ref, store.overview];
  const key = `${root}//trash`;
  if (trash.count === 0) return [];
  return {
    root,
    key,
    label: t`Trash`,
    description: facts(origin, itemCount(trash.count), formatSize(trash.bytes)),
    tooltip: t`These can be restored. They take up space until they expire or you empty the trash.`,
    contextValue: abilities('trash', { writable: readOnly === null }),
    children: () =>
      scene.pages.under(key, {
        name: key,
        stores: [store],
        load: (_, limit) => store.call('trashRows', { offset: 0, limit }),
        nodesOf: (rows) => rows.map(({ row }) => trashedNode(scene, store, row)),
      }),
  };
}

/** What a store holds besides this project's sessions and the trash. */
export const restOf = (scene: Scene, store: ReadStore): TreeNode[] =>
  [otherProjectsNode(scene, store), filesNode(scene, store)].flat();

export const countAtRisk = (count: number): string | false => count > 0 && t`${sessionCount(count)} at risk`;

function otherProjectsNode(scene: Scene, store: ReadStore): TreeNode | [] {
  const [{ root }, { otherProjects: projects, owner, isBeingWritten }] = [store.ref, store.overview];
  const nodeOf = ({ folder, count, atRisk, bytes, updatedAt }: (typeof projects)[number]): TreeNode => {
    const key = `${root}//project/${folder ?? ''}`;
    const size = scene.sizeOf(key, bytes, isBeingWritten && Date.now() - updatedAt < MINUTE);
    return {
      root,
      key,
      folder,
      label: projectName(folder),
      description: facts(countAtRisk(atRisk), sessionCount(count), size),
      tooltip: tooltip(folder ?? t`These sessions do not say which folder they worked in.`),
      iconPath: iconOrWarning('repo', atRisk > 0),
      contextValue: folder === null ? undefined : 'otherProject',
      children: () => sessions(scene, key, [store], { project: folder }),
    };
  };
  if (projects.length === 0) return [];
  return {
    root,
    key: `${root}//projects`,
    label: t`In Other Projects`,
    description: facts(
      countAtRisk(projects.reduce((sum, { atRisk }) => sum + atRisk, 0)),
      projectCount(projects.length),
    ),
    tooltip: t`The projects outside this workspace that ${owner} has worked in.`,
    children: () => projects.toSorted((a, b) => (scene.order === 'size' ? b.bytes - a.bytes : 0)).map(nodeOf),
  };
}

function filesNode(scene: Scene, { ref: { root }, overview }: ReadStore): TreeNode | [] {
  const { features, isBeingWritten } = overview;
  const [key, writable] = [`${root}//files`, overview.readOnly === null];
  const nodeOf = (parentKey: string, category: Category): TreeNode => {
    const { id, label, why, bytes, places, itemised } = category;
    const own = `${parentKey}/${id}`;
    const partOf = (place: (typeof places)[number]): TreeNode =>
      nodeOf(own, {
        ...category,
        ...place,
        id: place.path,
        label: basename(place.path),
        places: [place],
        itemised: false,
      });
    return {
      root,
      key: own,
      row: { path: folderOfCategory(category) },
      label,
      description: facts(scene.sizeOf(own, bytes, isBeingWritten), why),
      tooltip: why,
      iconPath: icon('files'),
      contextValue: abilities('category', { cleanable: writable && id === CHECKPOINTS }),
      children: itemised ? () => places.map(partOf) : undefined,
    };
  };
  const categories = overview.categories.filter(({ listed, bytes }) => !listed && bytes > 0);
  if (categories.length === 0) return [];
  return {
    root,
    key,
    label: features.isDatabase ? t`Other Data` : t`Other Files`,
    description: scene.sizeOf(key, totalBytes(categories), isBeingWritten),
    tooltip: t`Everything else in the store. Each row says when it goes, or why it never does.`,
    contextValue: abilities('files', {
      cleanable: writable && features.cleans,
      compactable: writable && features.compacts,
    }),
    children: () => categories.sort((a, b) => b.bytes - a.bytes).map((category) => nodeOf(key, category)),
  };
}
