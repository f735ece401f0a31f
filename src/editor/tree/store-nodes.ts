import * as path from 'node:path';
import { t } from '@vscode/l10n';
import type { Fault } from '../../core/verdict';
import type { SizedStore } from '../../keeper/space/sizes';
import type { VerdictWatch } from '../protection/verdict-watch';
import type { StoreModel } from '../stores/store-model';
import type { WorkspaceStores } from '../stores/workspace-stores';
import type { TreeNode } from './nodes';

// The rows that stand for stores: the open project's and the added ones at the top, and all others under one row.

const failureIn = ({ state }: VerdictWatch, { target }: SizedStore): Fault | undefined =>
  state.stores.find(({ root }) => root === target.store.root)?.faults[0];

function nodeOf(verdicts: VerdictWatch, listed: SizedStore): TreeNode {
  const { target, available, name, figures, hasArchive } = listed;
  const { root, formerRoot = root } = target.store;
  const failure = failureIn(verdicts, listed);
  if (available) return { type: 'store', root, key: root, bytes: figures?.bytes, listed, failure };
  return hasArchive
    ? { type: 'lost', root, key: `${root}//lost` }
    : { type: 'unavailable', root: formerRoot, name, key: `${root}//gone` };
}

export const storeNode = ({ ref: { root, recordsId }, overview }: StoreModel): TreeNode =>
  recordsId === undefined
    ? { type: 'store', root, key: root, bytes: overview?.storeBytes, isGrowing: overview?.isBeingWritten }
    : { type: 'lost', root, key: `${root}//lost` };

/** A project that was deleted and left no archive has nothing to show. */
function elsewhereOf({ others }: WorkspaceStores): SizedStore[] {
  const here = new Set(others.inProject.map(({ ref }) => ref.root));
  return others.listed.filter(
    ({ target, available, isMissed, hasArchive }) =>
      !here.has(target.store.root) && (available || isMissed || hasArchive),
  );
}

/** A project with one store needs no row of its own. */
const projectNodes = (project: StoreModel[]): TreeNode[] =>
  project.length > 1
    ? [{ type: 'timeline', root: '', roots: project.map(({ ref }) => ref.root), key: '//project' }]
    : project.map(storeNode);

export async function topNodes(stores: WorkspaceStores, verdicts: VerdictWatch): Promise<TreeNode[]> {
  await stores.found;
  await stores.others.list();
  const [{ project }, elsewhere] = [stores, elsewhereOf(stores)];
  const own = [
    ...projectNodes(project),
    ...stores.all.filter((store) => !project.includes(store)).map(storeNode),
    ...stores.unavailable.map((root): TreeNode => ({
      type: 'unavailable',
      root,
      name: path.basename(root),
      key: `${root}//unavailable`,
    })),
    ...stores.unmanaged.map(({ root, name }): TreeNode => ({
      type: 'unmanaged',
      root,
      name,
      key: `${root}//unmanaged`,
    })),
  ];
  // The view shows its welcome, which has an offer of its own, only while it has no rows at all.
  if (own.length + elsewhere.length === 0) return [];
  const offers = stores.offered
    .filter(({ root }) => !stores.byRoot(root))
    .map(({ root, name }): TreeNode => ({ type: 'offer', root, name, key: `${root}//offer` }));
  // The sample store is no part of the machine's history.
  const isOnlySample = !verdicts.hasSubject && stores.all.every(({ place }) => place.sandbox);
  const first: TreeNode[] = isOnlySample
    ? []
    : [{ type: 'verdict', root: '', key: '//verdict', verdict: verdicts.verdict }];
  if (elsewhere.length === 0) return [...first, ...own, ...offers];
  const none: TreeNode = {
    type: 'note',
    root: '',
    key: '//none',
    text: t`No agent history in this workspace`,
    detail: '',
    icon: 'info',
  };
  const others: TreeNode = {
    type: 'others',
    root: '',
    key: '//others',
    count: elsewhere.length,
    unavailable: elsewhere.filter(({ isMissed }) => isMissed).length,
    hasTrouble: elsewhere.some((each) => failureIn(verdicts, each)),
  };
  return [...first, ...(own.length > 0 ? own : [none]), ...offers, others];
}

export async function otherNodes(stores: WorkspaceStores, verdicts: VerdictWatch): Promise<TreeNode[]> {
  await stores.others.listAndMeasure();
  return elsewhereOf(stores).map((each) => nodeOf(verdicts, each));
}
