import { t } from '@vscode/l10n';
import * as vscode from 'vscode';
import { cancellation } from '../../core/errors';
import { totalBytes } from '../../core/items';
import { formatSize, parseSize } from '../../core/sizes';
import { areRivals, cheapestWay, tierOf, type Space } from '../../core/space';
import { sentences } from '../../core/text';
import { describeHeld, describeHolders, offerLabel } from '../../core/wording/space';
import { itemCount } from '../../core/wording/words';
import type { OpenOffer } from '../../keeper/space/space';
import { SECTION } from '../settings';
import { withoutIcons, withoutLinks } from '../ui/plain-text';

type Row = vscode.QuickPickItem & { offer?: OpenOffer };

function rowOf(offer: OpenOffer): Row {
  const { kind, bytes, name, count, loses, isForOwner } = offer;
  const isOneThing = ['index', 'compact', 'checkpoints'].includes(kind);
  return {
    label: `${offerLabel(offer)} · ${formatSize(bytes)}`,
    description: withoutIcons(isOneThing ? name : `${name} · ${itemCount(count)}`),
    detail:
      sentences(loses, isForOwner && t`The agent's own command is typed in a terminal, for you to run.`) || undefined,
    offer,
  };
}

async function askForTarget(): Promise<number | null> {
  const typed = await vscode.window.showInputBox({
    title: t`Free Up Space`,
    prompt: t`How much should be freed? The cheapest way there is then ticked.`,
    placeHolder: '5GB',
    ignoreFocusOut: true,
    validateInput: (text) => (text === '' || parseSize(text) ? undefined : t`Give a size with a unit, such as 5GB.`),
  });
  return parseSize(typed ?? '');
}

/** What loses nothing starts ticked. With a `target`, the cheapest way to it does. */
export async function chooseOffers(space: Space<OpenOffer>, target: number | null = null): Promise<OpenOffer[]> {
  const { offers, disk, held } = space;
  const headings = [t`Loses nothing`, t`Archives, and loses nothing`, t`Loses something`];
  const rows = headings.flatMap((label, tier): Row[] => [
    { label, kind: vscode.QuickPickItemKind.Separator },
    ...offers.filter((offer) => tierOf(offer) === tier).map(rowOf),
  ]);
  const start = target === null ? offers.filter(({ loses }) => loses === null) : cheapestWay(offers, target);
  const isOutOfReach = target !== null && totalBytes(start) < target;
  const setTarget = { iconPath: new vscode.ThemeIcon('target'), tooltip: t`Set a Target…` };
  const overview = { iconPath: new vscode.ThemeIcon('graph'), tooltip: t`Storage Overview` };

  const pick = vscode.window.createQuickPick<Row>();
  let ticked = start;
  const show = (): void => {
    const [bytes, goal] = [totalBytes(ticked), formatSize(target)];
    const after = formatSize(disk.freeBytes + bytes);
    pick.title =
      target === null
        ? t`About ${formatSize(bytes)} selected. The disk will have ${after} free.`
        : t`About ${formatSize(bytes)} selected. Your target is ${goal}.`;
  };
  const tick = (): void => void (pick.selectedItems = rows.filter(({ offer }) => offer && ticked.includes(offer)));
  pick.canSelectMany = pick.ignoreFocusOut = pick.matchOnDescription = true;
  pick.items = rows;
  pick.buttons = [setTarget, overview];
  pick.placeholder = isOutOfReach
    ? t`${formatSize(target)} is out of reach`
    : t`Tick what should go. You confirm before anything is deleted`;
  // VS Code before 1.108 has no `prompt`, and ignores it.
  Object.assign(pick, { prompt: withoutLinks(sentences(describeHolders(space), describeHeld(held))) });
  tick();
  show();
  const pressed = await new Promise<vscode.QuickInputButton | 'accept' | undefined>((resolve) => {
    pick.onDidChangeSelection((selected) => {
      const now = selected.flatMap(({ offer }) => offer ?? []);
      // Of two offers for the same sessions, the one ticked last stands. Ticked together, archiving does.
      const isNew = (offer: OpenOffer): boolean => !ticked.includes(offer);
      const yields = (offer: OpenOffer, rival: OpenOffer): boolean =>
        isNew(offer) === isNew(rival) ? offer.kind === 'sessions' : isNew(rival);
      ticked = now.filter((offer) => !now.some((rival) => areRivals(offer, rival) && yields(offer, rival)));
      if (ticked.length < now.length) tick();
      show();
    });
    pick.onDidTriggerButton(resolve);
    pick.onDidAccept(() => resolve('accept'));
    pick.onDidHide(() => resolve(undefined));
    pick.show();
  }).finally(() => pick.dispose());

  if (pressed === setTarget) return chooseOffers(space, (await askForTarget()) ?? target);
  if (pressed === overview) await vscode.commands.executeCommand(`${SECTION}.showStorage`);
  if (pressed !== 'accept') throw cancellation();
  return offers.filter((offer) => ticked.includes(offer));
}
