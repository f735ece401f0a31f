import { t } from '@vscode/l10n';
import * as vscode from 'vscode';
import { cancellation } from '../../core/errors';
import { totalBytes } from '../../core/items';
import { formatSize, parseSize } from '../../core/sizes';
import { areRivals, cheapestWay, takenTogether, tierOf, type Space } from '../../core/space';
import { sentences } from '../../core/text';
import {
  describeHeld,
  describeHolders,
  describeLackOfRoom,
  describeUnseen,
  offerLabel,
} from '../../core/wording/space';
import { itemCount } from '../../core/wording/words';
import type { OpenOffer } from '../../keeper/space/space';
import { answerOf, askForText, iconButton, plainRow, separator, type PickRow } from '../ui/picks';
import { facts, withoutLinks } from '../ui/plain-text';
import { runCommand } from '../ui/workbench';

type Row = PickRow & { offer?: OpenOffer };

function rowOf(offer: OpenOffer): Row {
  const { kind, bytes, name, count, loses, isForOwner, command, label } = offer;
  const isOneThing = ['index', 'compact'].includes(kind) || (kind === 'checkpoints' && (command ?? !label));
  const byOwner = isForOwner && t`The agent's own command is typed in a terminal, for you to run.`;
  return {
    label: `${offerLabel(offer)} · ${command ? t`up to ${formatSize(bytes)}` : formatSize(bytes)}`,
    description: facts(name, !isOneThing && itemCount(count)),
    detail: sentences(describeLackOfRoom(offer), ...(command ? [byOwner, loses] : [loses, byOwner])) || undefined,
    offer,
  };
}

export async function askForSize(prompt: string): Promise<number | null> {
  const typed = await askForText({
    title: t`Free Up Space`,
    prompt,
    placeHolder: '5GB',

    validateInput: (text) => (text === '' || parseSize(text) ? undefined : t`Give a size with a unit, such as 5GB.`),
  });
  return parseSize(typed ?? '');
}

/** What the notice promised starts ticked. With a `target`, the cheapest way to it does, cut down to what that needs. */
export async function chooseOffers(space: Space<OpenOffer>, target: number | null = null): Promise<OpenOffer[]> {
  const { disk, held } = space;
  const start =
    target === null
      ? space.offers.filter(({ isSuggested }) => isSuggested)
      : cheapestWay(
          space.offers.filter(({ isForOwner }) => !isForOwner),
          target,
        );
  const offers = space.offers.map(
    (offer) => start.find(({ units: [unit] }) => unit && offer.units.includes(unit)) ?? offer,
  );
  const isOutOfReach = target !== null && totalBytes(start) < target;
  const unseen = describeUnseen(space);
  const setTarget = plainRow({
    icon: 'target',
    label: t`Set a Target…`,
    description: t`Ticks the cheapest way to a size`,
  });
  const lookFurther = plainRow({ icon: 'search', label: t`Look for More…`, description: unseen || '' });
  const actions = unseen ? [setTarget, lookFurther] : [setTarget];
  const rows = [t`Loses nothing`, t`Archives`, t`Loses something`].flatMap((heading, tier): Row[] => [
    separator(heading),
    ...offers.filter((offer) => tierOf(offer) === tier).map((offer) => plainRow(rowOf(offer))),
  ]);
  const overview = iconButton('graph', t`Storage Overview`);

  const pick = vscode.window.createQuickPick<Row>();
  let ticked = start;
  const show = (): void => {
    const [bytes, goal] = [totalBytes(takenTogether(ticked)), formatSize(target)];
    const after = formatSize(disk.freeBytes + bytes);
    pick.title =
      target === null
        ? t`About ${formatSize(bytes)} selected. The disk will have ${after} free.`
        : t`About ${formatSize(bytes)} selected. Your target is ${goal}.`;
  };
  const tick = (): void => void (pick.selectedItems = rows.filter(({ offer }) => offer && ticked.includes(offer)));
  pick.canSelectMany = pick.ignoreFocusOut = pick.matchOnDescription = true;
  pick.items = [...actions, ...rows];
  pick.buttons = [overview];
  pick.placeholder = isOutOfReach
    ? t`${formatSize(target)} is out of reach`
    : t`Tick what should go. You confirm before anything is deleted`;
  // VS Code before 1.108 has no `prompt`, and ignores it.
  Object.assign(pick, { prompt: withoutLinks(sentences(describeHolders(space), describeHeld(held))) });
  tick();
  show();
  const pressed = await answerOf<vscode.QuickInputButton | Row | 'accept'>(pick, (resolve) => {
    pick.onDidChangeSelection((selected) => {
      // A row that stands for an action runs when it is ticked, though not when the box above the list ticks all rows.
      const action = actions.find((row) => selected.includes(row));
      if (action && selected.length === ticked.length + 1) resolve(action);
      const now = selected.flatMap(({ offer }) => offer ?? []);
      // Of two offers for the same sessions, the one ticked last stands. Ticked together, archiving does.
      const isNew = (offer: OpenOffer): boolean => !ticked.includes(offer);
      const yields = (offer: OpenOffer, rival: OpenOffer): boolean =>
        isNew(offer) === isNew(rival) ? offer.kind === 'sessions' : isNew(rival);
      ticked = now.filter((offer) => !now.some((rival) => areRivals(offer, rival) && yields(offer, rival)));
      if (ticked.length < selected.length) tick();
      show();
    });
    pick.onDidTriggerButton(resolve);
    pick.onDidAccept(() => resolve('accept'));
  });

  const prompt = t`How much should be freed? The cheapest way there is then ticked.`;
  if (pressed === setTarget) return chooseOffers(space, (await askForSize(prompt)) ?? target);
  if (pressed === lookFurther) await runCommand('setUp');
  if (pressed === overview) await runCommand('showStorage');
  if (pressed !== 'accept') throw cancellation();
  return takenTogether(offers.filter((offer) => ticked.includes(offer)));
}
