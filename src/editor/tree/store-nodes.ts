import * as path from 'node:path';
import { t } from '@vscode/l10n';
import * as vscode from 'vscode';
import type { SizedStore } from '../../keeper/space/sizes';
import { realOrSame } from '../../system/probes';
import { keepingTroubles } from '../protection/troubles';
import type { WorkspaceStores } from '../stores/workspace-stores';
import type { TreeNode } from './nodes';

// The rows that stand for stores: this workspace's at the top, and all others under one row.

function nodeOf(stores: WorkspaceStores, listed: SizedStore): TreeNode {
  const { target, available, name, figures, hasArchive } = listed;
  const { root, formerRoot = root } = target.store;
  const failure = stores.others.copyFailures.find((each) => each.root === root)?.message;
  if (available) return { type: 'store', root, key: root, bytes: figures?.bytes, listed, failure };
  return hasArchive
    ? { type: 'lost', root, key: `${root}//lost` }
    : { type: 'unavailable', root: formerRoot, name, key: `${root}//gone` };
}

/** A store that is gone from a folder of this workspace still belongs to it. */
async function sortOthers(stores: WorkspaceStores): Promise<Record<'here' | 'elsewhere', SizedStore[]>> {
  const folders = await Promise.all(vscode.workspace.workspaceFolders?.map(({ uri }) => realOrSame(uri.fsPath)) ?? []);
  const isHere = ({ target, hasArchive }: SizedStore): boolean =>
    hasArchive && folders.includes(path.dirname(target.store.root));
  const { listed } = stores.others;
  return { here: listed.filter(isHere), elsewhere: listed.filter((each) => !isHere(each)) };
}

export async function topNodes(stores: WorkspaceStores): Promise<TreeNode[]> {
  await stores.found;
  await stores.others.list();
  const { here, elsewhere } = await sortOthers(stores);
  const own = [
    ...stores.all.map(({ ref: { root }, overview }): TreeNode => ({
      type: 'store',
      root,
      key: root,
      bytes: overview?.storeBytes,
      isGrowing: overview?.isBeingWritten,
    })),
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
    ...here.map((each) => nodeOf(stores, each)),
  ];
  // The view shows its welcome, which has an offer of its own, only while it has no rows at all.
  if (own.length + elsewhere.length === 0) return [];
  const offers = stores.offered
    .filter(({ root }) => !stores.byRoot(root))
    .map(({ root, name }): TreeNode => ({ type: 'offer', root, name, key: `${root}//offer` }));
  if (elsewhere.length === 0) return [...own, ...offers];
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
    hasTrouble:
      stores.others.copyFailures.length > 0 || stores.others.lost.some((store) => keepingTroubles(store).length > 0),
  };
  return [...(own.length > 0 ? own : [none]), ...offers, others];
}

export async function otherNodes(stores: WorkspaceStores): Promise<TreeNode[]> {
  await stores.others.listAndMeasure();
  return (await sortOthers(stores)).elsewhere.map((each) => nodeOf(stores, each));
}
