import { t } from '@vscode/l10n';
import * as vscode from 'vscode';
import { isLow } from '../../core/advice';
import { cancellation, KeeperError } from '../../core/errors';
import { sentences } from '../../core/text';
import { describeHeld, describeUnseen } from '../../core/wording/space';
import { describeDisk } from '../../core/wording/words';
import type { Target } from '../../keeper/records/context';
import { resolveDataFolder } from '../../system/data-folder';
import { volumeOf, type Volume } from '../../system/disk';
import { assertTrusted, noHistory, type Services } from '../invocation';
import { showingOwnerCommands } from '../maintenance/owner-commands';
import { callerFromSettings } from '../settings';
import { handleFor } from '../stores/store-model';
import { nothingTicked } from '../ui/messages';
import { withoutIcons } from '../ui/plain-text';
import { callWithProgress, withProgress } from '../ui/progress';
import { showAgentTerminal } from '../ui/terminal';
import { chooseOffers } from './offers';
import { confirmAndTake, reviewOffers } from './steps';

/** A folder on the disk that is meant: the low one, else the only one, else the one that the user picks. */
async function chooseDisk(targets: readonly Target[]): Promise<string> {
  const disks = new Map<string, { disk: Volume; root: string; name: string }>();
  for (const { store } of targets) {
    const disk = await volumeOf(store.root);
    if (disk && !disks.has(disk.id)) disks.set(disk.id, { ...store, disk });
  }
  const data = resolveDataFolder(callerFromSettings().dataFolder);
  const dataDisk = await volumeOf(data);
  if (dataDisk && isLow(dataDisk) && !disks.has(dataDisk.id))
    disks.set(dataDisk.id, { disk: dataDisk, root: data, name: t`Session Keeper's data folder` });
  const low = [...disks.values()].filter(({ disk }) => isLow(disk));
  const choices = (low.length > 0 ? low : [...disks.values()]).map(({ disk, root, name }) => ({
    label: withoutIcons(t`The disk of ${name}`),
    description: describeDisk(disk),
    root,
  }));
  if (choices.length === 0) throw noHistory();
  const choice =
    choices.length === 1 ? choices[0] : await vscode.window.showQuickPick(choices, { placeHolder: t`Which disk?` });
  if (!choice) throw cancellation();
  return choice.root;
}

/** `root` is a store, or another folder, on the disk that is meant. */
export async function freeUpSpace(services: Services, root: string | undefined): Promise<void> {
  const { client, stores, messages } = services;
  assertTrusted();
  await stores.found;
  // Sample stores and real stores are never offered together.
  const meant = root === undefined && stores.all.length === 1 ? stores.all[0] : stores.byRoot(root ?? '');
  const sandbox = meant?.place.sandbox;
  const first = meant && sandbox !== undefined ? [meant.target] : await stores.others.targets();
  const folder = root ?? (await chooseDisk(first));

  await client.keepAlive(async () => {
    const space = await withProgress(t`Measuring agent history`, (options) =>
      client.call('spaceOn', { ...callerFromSettings(), sandbox }, { folder, first, toTake: true }, options),
    );
    for (const problem of space.problems) messages.log.warn(problem);
    if (space.problems.length > 0)
      messages.warn(t`Some history could not be counted in full. ${space.problems[0] ?? ''}`);
    if (space.offers.length === 0) {
      const nothing = t`No agent history on this disk can be freed now (${describeDisk(space.disk)}).`;
      const [text, unseen] = [sentences(nothing, describeHeld(space.held)), describeUnseen(space)];
      if (!unseen) throw new KeeperError('nothing-to-do', text);
      const setUp = () => vscode.commands.executeCommand('sessionKeeper.setUp');
      messages.warn(sentences(text, unseen), { [t`Look for More…`]: setUp });
      return;
    }
    const offers = await chooseOffers(space);
    const steps = await reviewOffers(
      client,
      offers.filter(({ isForOwner }) => !isForOwner),
    );
    if (steps.length > 0) await confirmAndTake(services, steps, folder);
    else if (!offers.some(({ isForOwner }) => isForOwner)) throw nothingTicked();
    const subject = { of: 'policy', sessions: true, leftovers: false } as const;
    for (const { target, name, command } of offers.filter(({ isForOwner }) => isForOwner))
      if (command) showAgentTerminal(name, command.cwd).sendText(command.line, false);
      else
        await showingOwnerCommands(messages, () =>
          callWithProgress(handleFor(client, target), t`Reading ${name}`, 'openPreview', subject),
        );
  });
}
