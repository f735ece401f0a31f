import { t } from '@vscode/l10n';
import * as vscode from 'vscode';
import { errorCode, KeeperError } from '../../core/errors';
import { describeDropping } from '../../core/wording/summaries';
import { findStores, findUsualFolders, isSharedHome } from '../../stores/agents';
import { isWithin, withHome } from '../../system/probes';
import type { Services } from '../invocation';
import { addedFolders, saveAddedFolders } from '../settings';
import { rootOf } from '../subjects';
import { VIEW_ID } from '../tree';
import { nothingToDo } from '../ui/messages';
import { choose, pickFolder } from '../ui/picks';
import { dropFromList } from './find-projects';

async function chooseFolder({ stores }: Services): Promise<string | undefined> {
  const suggested = (await findUsualFolders())
    .filter(({ stores: found }) => found.some(({ root }) => !stores.byRoot(root)))
    .map(({ folder, stores: found }) => ({
      icon: 'database',
      label: folder,
      description: found.map((ref) => (isSharedHome(ref) ? ref.name : `${ref.kind}: ${ref.name}`)).join(', '),
      folder,
    }));
  const browse = { icon: 'folder-opened', label: t`Browse…`, folder: undefined };
  const placeHolder = suggested.length > 0 ? t`Found in the usual places` : t`No other store is in the usual places`;
  const { folder } = await choose([...suggested, browse], { title: t`Add Store`, placeHolder });
  return folder ?? (await pickFolder(t`Choose the folder that holds the store`, t`Add Store`))?.fsPath;
}

/** Asks for a folder unless `given` is a path. */
export async function addStore(services: Services, given: unknown): Promise<void> {
  const folder = typeof given === 'string' ? given : await chooseFolder(services);
  if (folder === undefined) return;
  if ((await findStores(folder, { named: true })).length === 0)
    throw new KeeperError('no-store', t`${folder} holds no store that Session Keeper knows.`);
  await saveAddedFolders([...new Set([...addedFolders(), folder])]);
  await services.stores.discover();
  await vscode.commands.executeCommand(`${VIEW_ID}.focus`);
}

/** Without a row, as from the view's welcome, it declines all that are on offer. */
export async function declineOffered({ stores, messages }: Services, row: unknown): Promise<void> {
  const named = rootOf(row);
  await stores.decline(named === undefined ? stores.offered.map(({ root }) => root) : [named]);
  messages.note(t`This will not be offered again. Add Store still adds it.`);
}

/** Nothing reads the store afterwards, not even the timer. Its files, its trash and our records of it stay. */
export async function removeStore(services: Services, given: unknown): Promise<void> {
  const { keeper, stores, messages } = services;
  const root = rootOf(given);
  const isKnownAndGone = stores.others.listed.some(
    ({ available, target: { store } }) => !available && [store.root, store.formerRoot].includes(root ?? ''),
  );
  if (root !== undefined && isKnownAndGone && !addedFolders().includes(root)) return dropFromList(services, root);
  const store = stores.byRoot(root ?? '');
  if (store?.place.sandbox) return stores.setSample(false);
  const all = addedFolders();
  if (all.length === 0 && !store) throw nothingToDo(t`No store has been added.`);
  const choices = all.map((folder) => ({ label: folder, folder }));
  const folder = store?.place.added ?? root ?? (await choose(choices, { title: t`Remove Store from List` })).folder;

  const models = stores.shown.filter(
    (each) => !each.place.workspace && (each === store || each.place.added === folder),
  );
  // The missing stores of that folder would otherwise come back under Other Projects.
  const missing = (stores.others.machine?.stores ?? []).flatMap(({ available, target }) =>
    !available && isWithin(target.store.root, withHome(folder)) ? target.store.root : [],
  );
  await saveAddedFolders(all.filter((each) => each !== folder));
  await stores.decline(models.flatMap(({ ref }) => (isSharedHome(ref) ? ref.root : [])));
  // A scan that ended after the drop would put its store back on the list.
  await Promise.all(models.map((model) => model.stop()));
  for (const place of [...missing, ...models.map(({ ref }) => ref.root)])
    await keeper.call('dropFromList', { place }).catch((error: unknown) => {
      if (errorCode(error) !== 'no-store') throw error;
    });
  await stores.refresh();
  messages.info(describeDropping(folder, { what: 'store', archive: null }));
}

export async function trySample({ stores, messages }: Services): Promise<void> {
  await stores.setSample(true);
  await vscode.commands.executeCommand(`${VIEW_ID}.focus`);
  messages.info(
    t`The Sample store is invented and temporary. Pin, prune and undo as you like: nothing real is touched.`,
  );
}
