import { homedir } from 'node:os';
import * as path from 'node:path';
import { t } from '@vscode/l10n';
import { describeDropping, describeFinding } from '../../core/wording/summaries';
import type { Services } from '../invocation';
import { command } from '../ui/messages';
import { answered, iconButton, pickFolder, showMenu } from '../ui/picks';
import { workspacePaths } from '../ui/workbench';

export async function dropFromList({ keeper, stores, messages }: Services, place: string): Promise<void> {
  const shown = stores.byRoot(place)?.ref.formerRoot ?? place;
  messages.info(describeDropping(shown, await keeper.call('dropFromList', { place })));
  await stores.refresh();
}

async function chooseFolder(services: Services): Promise<void> {
  const { stores } = services;
  await stores.others.listAgain();
  const remembered = stores.others.machine?.folders ?? [];
  const nearby = workspacePaths().map((folder) => path.dirname(folder));
  const stop = iconButton('close', t`Stop Looking Here`);
  const browse = async () =>
    findProjects(services, (await answered(pickFolder(t`Find projects under this folder`))).fsPath);
  const placeholder = t`Choose a folder that holds your projects. It is looked through again from time to time`;
  await showMenu(t`Find Projects`, placeholder, [
    ...[...new Set([...remembered, ...nearby, homedir()])].map((folder) => ({
      icon: 'folder',
      label: folder,
      run: () => findProjects(services, folder),
      ...(remembered.includes(folder) && {
        description: t`remembered`,
        buttons: [{ ...stop, run: () => dropFromList(services, folder) }],
      }),
    })),
    { icon: 'folder-opened', label: t`Browse…`, run: browse },
  ]);
}

/** Asks for a folder unless it is given one. */
export async function findProjects(services: Services, folder: unknown): Promise<void> {
  const { keeper, stores, messages } = services;
  if (typeof folder !== 'string') return chooseFolder(services);
  await keeper.call('leaveAlone', { roots: stores.unmanagedRoots });
  const title = t`Looking through folders in ${folder}`;
  const finding = await keeper.callWithProgress(title, 'findProjects', { folders: [folder] });
  stores.others.forget({ sizes: true });
  await stores.others.list();
  stores.announce();
  messages.info(describeFinding(finding), {
    [t`Show Sizes`]: finding.count > 0 && command('showStorage'),
    [t`Keep All Sessions…`]: finding.count > 0 && !stores.others.machine?.keepEverything && command('setUp'),
  });
}
