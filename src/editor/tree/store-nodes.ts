import { basename } from 'node:path';
import { t } from '@vscode/l10n';
import { formatSize } from '../../core/sizes';
import type { Fault } from '../../core/verdict';
import { projectName } from '../../core/wording/agents';
import { describeProof } from '../../core/wording/summaries';
import { labelOf } from '../../core/wording/verdict';
import { copyCount, formatCount, projectCount } from '../../core/wording/words';
import type { SizedStore } from '../../keeper/space/sizes';
import type { StoreRef } from '../../stores/store';
import { agentOf } from '../stores/origin';
import { isRead, type ReadStore, type StoreModel } from '../stores/store-model';
import type { WorkspaceStores } from '../stores/workspace-stores';
import { facts } from '../ui/plain-text';
import { decorationOf, icon, iconOrWarning } from './marks';
import { abilities, tooltip, type TreeNode } from './nodes';
import { noteNode, verdictNode } from './notes';
import type { Scene } from './scene';
import { bylineOf } from './session-nodes';
import { countAtRisk, restOf, timeline } from './timeline';

// The rows that stand for stores: the open project's and the added ones at the top, and all others under one row.

export async function topNodes(scene: Scene): Promise<TreeNode[]> {
  const { stores, verdicts } = scene;
  await stores.found;
  await stores.others.list();
  const [{ project }, elsewhere] = [stores, elsewhereOf(stores)];
  const own = [
    // A project with one store needs no row of its own.
    ...(project.length > 1 ? [projectNode(scene, project)] : project.map((store) => storeNode(scene, store))),
    ...stores.all.filter((store) => !project.includes(store)).map((store) => storeNode(scene, store)),
    ...stores.unavailable.map((root) => unavailableNode(root, basename(root), `${root}//unavailable`)),
    ...stores.unmanaged.map(unmanagedNode),
  ];
  // The view shows its welcome, which has an offer of its own, only while it has no rows at all.
  if (own.length + elsewhere.length === 0) return [];
  if (own.length === 0)
    own.push(noteNode({ root: '', text: t`No agent history in this workspace`, detail: '', icon: 'info' }));
  // The sample store is no part of the machine's history.
  const isOnlySample = !verdicts.hasSubject && stores.own.length === 0;
  return [
    ...(isOnlySample ? [] : [verdictNode(verdicts.verdict)]),
    ...own,
    ...stores.offered.filter(({ root }) => !stores.byRoot(root)).map(offerNode),
    ...(elsewhere.length > 0 ? [othersNode(scene, elsewhere)] : []),
  ];
}

/** The open project, once it has several stores. */
function projectNode(scene: Scene, all: StoreModel[]): TreeNode {
  const { stores } = scene;
  const list = { root: '', roots: all.map(({ ref }) => ref.root), key: '//project' };
  const storesNode: TreeNode = {
    ...list,
    key: '//project//stores',
    label: t`Stores`,
    description: formatCount(all.length),
    tooltip: t`Where these sessions lie. Each store has its own size, limits and protection.`,
    iconPath: icon('database'),
    children: () => all.map((store) => shareNode(scene, store)),
  };
  return {
    ...list,
    label: stores.folders.map(({ uri }) => projectName(uri.fsPath)).join(', '),
    description: [...new Set(all.map((store) => agentOf(stores, store)))].join(', '),
    tooltip: t`The sessions of this project, from all its agents and worktrees.`,
    iconPath: icon('repo'),
    contextValue: abilities('timeline', { writable: all.some(({ overview }) => overview?.readOnly === null) }),
    children: () => timeline(scene, list, all, storesNode),
    startsOpen: true,
  };
}

/** A store's row in a project that has several. Its sessions are in the project's timeline. */
function shareNode(scene: Scene, store: StoreModel): TreeNode {
  const { origin, badge } = bylineOf(scene.stores, store);
  const rest = isRead(store) ? restOf(scene, store) : [];
  return {
    ...storeNode(scene, store, origin),
    key: `${store.ref.root}//share`,
    resourceUri: decorationOf(undefined, badge),
    children: rest.length > 0 ? () => rest : undefined,
    startsOpen: false,
  };
}

function storeNode(scene: Scene, store: StoreModel, label = store.ref.name): TreeNode {
  const { ref, place, overview } = store;
  const list = { root: ref.root, key: ref.recordsId === undefined ? ref.root : `${ref.root}//lost` };
  const node = { ...list, label, children: () => timeline(scene, list, [store]) };
  if (ref.recordsId !== undefined) return { ...node, ...(isRead(store) && lookOfLost(store)) };
  const can = overview?.readOnly === null ? overview.features : undefined;
  const contextValue = abilities('store', {
    writable: can !== undefined,
    completable: can?.completes && overview?.abandoned !== 0,
    reindexable: can?.reindexes,
    cleanable: can?.cleans,
    compactable: can?.compacts,
    configurable: can?.configures,
    backfillable: overview?.features.reads,
    hasParts: Boolean(can?.parts.length),
    added: (place.added ?? place.sandbox) !== undefined || place.known !== undefined,
    leavable: can !== undefined && place.sandbox === undefined,
  });
  const look = isRead(store) && lookOfRead(scene, store, label);
  return { ...node, ...look, contextValue, iconPath: icon('database'), startsOpen: true };
}

function lookOfRead(scene: Scene, { ref, overview }: ReadStore, label: string): Partial<TreeNode> {
  const { owner, storeBytes, isBeingWritten, unmeasured, auto, archive } = overview;
  const size = scene.sizeOf(ref.root, storeBytes, isBeingWritten);
  return {
    description: facts(!label.startsWith(owner) && owner, unmeasured === null || isBeingWritten ? size : `${size}+`),
    tooltip: tooltip(ref.root, [
      unmeasured === null ? t`${size} in all` : t`At least ${size}. ${unmeasured}`,
      t`Policy: ${overview.policyText}`,
      auto.problem === undefined && (auto.on ? t`Auto-prune is on` : t`Auto-prune is off`),
      archive.keepEverything && t`Keep Everything is on`,
      archive.count > 0 && describeProof(archive),
    ]),
  };
}

/** For a store that was moved or deleted, and of which only the archive is left. */
function lookOfLost({ ref, place: { isMissed }, overview: { archive, features } }: ReadStore): Partial<TreeNode> {
  const root = ref.formerRoot ?? ref.root;
  return {
    description: facts(
      isMissed && t`unavailable`,
      t`archive only`,
      copyCount(archive.count),
      formatSize(archive.bytes),
    ),
    iconPath: iconOrWarning('archive', archive.damaged > 0),
    tooltip: tooltip([
      isMissed ? t`${root} is on a drive that is not connected.` : t`${root} was deleted, or has moved.`,
      features.restores
        ? t`Its archived sessions can still be read and restored.`
        : t`Its archived sessions can still be read.`,
    ]),
    contextValue: 'lost',
  };
}

const unavailableNode = (root: string, label: string, key: string): TreeNode => ({
  root,
  key,
  label,
  description: t`unavailable`,
  tooltip: tooltip(root, t`No store is there now. It may have moved, or be on a drive that is not connected.`),
  iconPath: icon('debug-disconnect'),
  contextValue: 'unavailable added',
});

const unmanagedNode = ({ root, name }: StoreRef): TreeNode => ({
  root,
  key: `${root}//unmanaged`,
  label: name,
  description: t`not managed`,
  tooltip: tooltip(root, t`Session Keeper does not look at this store.`),
  iconPath: icon('circle-slash'),
  contextValue: 'unmanaged',
});

const offerNode = ({ root, name }: StoreRef): TreeNode => ({
  root,
  key: `${root}//offer`,
  label: name,
  description: t`found, not added`,
  tooltip: tooltip(root, t`Add this store to see and keep its sessions. Nothing in it is read until then.`),
  iconPath: icon('database', 'list.deemphasizedForeground'),
  contextValue: 'offer',
});

/** A project that was deleted and left no archive has nothing to show. */
function elsewhereOf({ others }: WorkspaceStores): SizedStore[] {
  const here = new Set(others.inProject.map(({ ref }) => ref.root));
  return others.listed.filter(
    ({ target, available, isMissed, hasArchive }) =>
      !here.has(target.store.root) && (available || isMissed || hasArchive),
  );
}

const failureIn = ({ verdicts }: Scene, { target }: SizedStore): Fault | undefined =>
  verdicts.state.stores.find(({ root }) => root === target.store.root)?.faults[0];

function othersNode(scene: Scene, elsewhere: SizedStore[]): TreeNode {
  const missed = elsewhere.filter(({ isMissed }) => isMissed).length;
  const hasTrouble = elsewhere.some((each) => failureIn(scene, each));
  return {
    root: '',
    key: '//others',
    label: t`Other Projects`,
    description: facts(projectCount(elsewhere.length), missed > 0 && t`${formatCount(missed)} unavailable`),
    tooltip: t`The stores on this machine that are not in this workspace, the largest first.`,
    iconPath: iconOrWarning('folder-library', hasTrouble),
    contextValue: 'others',
    async children() {
      await scene.stores.others.listAndMeasure();
      return elsewhereOf(scene.stores).flatMap((listed) => otherNode(scene, listed));
    },
  };
}

/** A store of another project is read only once its row is opened. */
function otherNode(scene: Scene, listed: SizedStore): TreeNode | [] {
  const { target, available, name, owner, figures, problem, keepEverything, hasArchive } = listed;
  const { root, formerRoot = root } = target.store;
  if (!available && !hasArchive) return unavailableNode(formerRoot, name, `${root}//gone`);
  const store = scene.stores.byRoot(root);
  if (!store) return [];
  if (!available) return storeNode(scene, store);
  const failure = failureIn(scene, listed);
  const size = problem === null ? figures && formatSize(figures.bytes) : t`cannot be read`;
  const trouble = failure ? labelOf(failure) : countAtRisk(figures?.workAtRisk ?? 0);
  return {
    ...storeNode(scene, store),
    description: facts(size, trouble, owner !== target.store.name && owner),
    tooltip: tooltip(root, [problem ?? failure?.message, keepEverything && t`Keep Everything is on`]),
    iconPath: iconOrWarning('database', failure !== undefined),
    startsOpen: false,
    async children() {
      if (!store.overview && !store.error) await store.refresh();
      return timeline(scene, { root, key: root }, [store]);
    },
  };
}
