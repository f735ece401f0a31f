import { homedir } from 'node:os';
import * as path from 'node:path';
import { t } from '@vscode/l10n';
import * as vscode from 'vscode';
import { describeDropping, describeFinding } from '../../core/wording/summaries';
import type { Services } from '../invocation';
import { callerFromSettings, SECTION } from '../settings';
import { answerOf } from '../ui/button-pick';
import { withoutIcons } from '../ui/plain-text';
import { withProgress } from '../ui/progress';

type Choice = vscode.QuickPickItem & { folder?: string };

export async function dropFromList({ client, stores, messages }: Services, place: string): Promise<void> {
  const shown = stores.byRoot(place)?.ref.formerRoot ?? place;
  messages.info(describeDropping(shown, await client.call('dropFromList', callerFromSettings(), { place })));
  await stores.refresh();
}

async function chooseFolder(services: Services): Promise<string | undefined> {
  const { stores } = services;
  await stores.others.listAgain();
  const remembered = stores.others.machine?.folders ?? [];
  const nearby = vscode.workspace.workspaceFolders?.map(({ uri }) => path.dirname(uri.fsPath)) ?? [];
  const stop = { iconPath: new vscode.ThemeIcon('close'), tooltip: t`Stop Looking Here` };
  const pick = vscode.window.createQuickPick<Choice>();
  pick.title = t`Find Projects`;
  pick.placeholder = t`Choose a folder that holds your projects. It is looked through again from time to time`;
  pick.items = [
    ...[...new Set([...remembered, ...nearby, homedir()])].map((folder) => ({
      label: `$(folder) ${withoutIcons(folder)}`,
      ...(remembered.includes(folder) && { description: t`remembered`, buttons: [stop] }),
      folder,
    })),
    { label: `$(folder-opened) ${t`Browse…`}` },
  ];
  const { choice, byButton } = await answerOf(pick);
  if (byButton && choice?.folder !== undefined) return dropFromList(services, choice.folder).then(() => undefined);
  if (!choice || choice.folder !== undefined) return choice?.folder;
  const options = { title: t`Find projects under this folder`, canSelectFiles: false, canSelectFolders: true };
  return (await vscode.window.showOpenDialog(options))?.[0]?.fsPath;
}

/** Asks for a folder unless `given` is a path. */
export async function findProjects(services: Services, given: unknown): Promise<void> {
  const { client, stores, messages } = services;
  const folder = typeof given === 'string' ? given : await chooseFolder(services);
  if (folder === undefined) return;
  await client.call('leaveAlone', callerFromSettings(), { roots: stores.unmanagedRoots });
  const finding = await withProgress(t`Looking through folders in ${folder}`, (options) =>
    client.call('findProjects', callerFromSettings(), { folders: [folder] }, options),
  );
  stores.others.forget({ sizes: true });
  await stores.others.list();
  stores.announce();
  const run = (command: string) => () => vscode.commands.executeCommand(`${SECTION}.${command}`);
  messages.info(
    describeFinding(finding),
    finding.count === 0
      ? {}
      : {
          [t`Show Sizes`]: run('showStorage'),
          ...(!stores.others.machine?.keepEverything && { [t`Keep All Sessions…`]: run('setUp') }),
        },
  );
}
