import { t } from '@vscode/l10n';
import { projectName } from '../../core/wording/agents';
import { isSharedHome } from '../../stores/agents';
import { isSamePath, isWithin } from '../../system/probes';
import type { StoreModel } from './store-model';
import type { WorkspaceStores } from './workspace-stores';

/** The listing knows a store's agent before the store has been read, and where it cannot be. */
export const agentOf = ({ others }: WorkspaceStores, { overview, ref }: StoreModel): string =>
  overview?.owner ?? others.machine?.stores.find(({ target }) => target.store.root === ref.root)?.owner ?? ref.kind;

/**
 * Whose a row is in a list over several stores, such as "Codex in hotfix". The one open folder goes without saying.
 * `folder` is where a session of an agent's home worked.
 */
export function originOf(stores: WorkspaceStores, store: StoreModel, folder?: string | null): string {
  const { ref, place } = store;
  const agent = agentOf(stores, store);
  const open = stores.folders.length === 1 ? stores.folders[0] : undefined;
  if (isSharedHome(ref)) {
    const isOpen = open && folder && [open.uri.fsPath, open.real].some((each) => isSamePath(each, folder));
    return folder == null || isOpen ? agent : t`${agent} in ${projectName(folder)}`;
  }
  const isOpen = open && place.workspace && ref.name === projectName(open.real);
  return isOpen || ref.name === agent ? agent : t`${agent} in ${ref.name}`;
}

/** Whether a session belongs to another project than the open one. */
export function isElsewhere(stores: WorkspaceStores, store: StoreModel, folder?: string | null): boolean {
  if (folder == null) return !stores.all.includes(store) && !stores.project.includes(store);
  return !stores.folders.some(({ uri, real }) => isWithin(folder, uri.fsPath) || isWithin(folder, real));
}
