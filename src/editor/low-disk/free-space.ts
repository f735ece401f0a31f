import { t } from '@vscode/l10n';
import { isLow } from '../../core/advice';
import { sentences } from '../../core/text';
import { describeHeld, describeUnseen } from '../../core/wording/space';
import { describeDisk } from '../../core/wording/words';
import type { Target } from '../../keeper/records/context';
import { volumeOf, type Volume } from '../../system/disk';
import { PlainHandle } from '../handles';
import { assertTrusted, noHistory, type Services } from '../invocation';
import { showingOwnerCommands } from '../maintenance/owner-commands';
import { callerFromSettings, dataFolder } from '../settings';
import { command, nothingTicked, nothingToDo } from '../ui/messages';
import { chooseIfSeveral } from '../ui/picks';
import { withProgress } from '../ui/progress';
import { typeInTerminal } from '../ui/workbench';
import { chooseOffers } from './offers';
import { confirmAndTake, reviewOffers } from './steps';

/** A folder on the disk that is meant: the low one, else the only one, else the one that the user picks. */
async function chooseDisk(targets: readonly Target[]): Promise<string> {
  const disks = new Map<string, { disk: Volume; root: string; name: string }>();
  for (const { store } of targets) {
    const disk = await volumeOf(store.root);
    if (disk && !disks.has(disk.id)) disks.set(disk.id, { ...store, disk });
  }
  const data = dataFolder();
  const dataDisk = await volumeOf(data);
  if (dataDisk && isLow(dataDisk) && !disks.has(dataDisk.id))
    disks.set(dataDisk.id, { disk: dataDisk, root: data, name: t`Session Keeper's data folder` });
  const low = [...disks.values()].filter(({ disk }) => isLow(disk));
  const choices = (low.length > 0 ? low : [...disks.values()]).map(({ disk, root, name }) => ({
    label: t`The disk of ${name}`,
    description: describeDisk(disk),
    root,
  }));
  if (choices.length === 0) throw noHistory();
  return (await chooseIfSeveral(choices, { placeHolder: t`Which disk?` })).root;
}

/** `root` is a store, or another folder, on the disk that is meant. */
export async function freeUpSpace(services: Services, root: string | undefined): Promise<void> {
  const { keeper, stores, messages } = services;
  const { client } = keeper;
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
      if (!unseen) throw nothingToDo(text);
      messages.warn(sentences(text, unseen), { [t`Look for More…`]: command('setUp') });
      return;
    }
    const offers = await chooseOffers(space);
    const [ours, owners] = [offers.filter((each) => !each.isForOwner), offers.filter((each) => each.isForOwner)];
    const steps = await reviewOffers(keeper, ours);

    if (steps.length > 0) await confirmAndTake(services, steps, folder);
    else if (owners.length === 0) throw nothingTicked();
    const subject = { of: 'policy', sessions: true, leftovers: false } as const;
    for (const { target, name, command: own } of owners)
      if (own) typeInTerminal(name, own.line, own.cwd);
      else
        await showingOwnerCommands(messages, () =>
          new PlainHandle(keeper, target).callWithProgress(t`Reading ${name}`, 'openPreview', subject),
        );
  });
}
