import { homedir } from 'node:os';
import { t } from '@vscode/l10n';
import * as vscode from 'vscode';
import { SNOOZE_MS, snoozeEndOf } from '../../core/advice';
import { sentences } from '../../core/text';
import { paragraphs } from '../../core/wording/layout';
import { describeSetup, describeSetupDone } from '../../core/wording/setup';
import { locatorOf } from '../../stores/agents';
import { goesWithContainer } from '../../system/container';
import { assertTrusted, showNews, type Services } from '../invocation';
import { command } from '../ui/messages';
import { pickFolder } from '../ui/picks';
import { SECTION } from '../ui/workbench';

const OFFER_SETTING = 'offerSetup';
const LATER_KEY = 'setupLater';

/** Asks once in a window, as soon as there is history to keep and the workspace is trusted. */
export function offerSetup(services: Services, memory: vscode.Memento): vscode.Disposable {
  let hasAsked = false;
  const ask = (): void => void (hasAsked ||= showOffer(services, memory));
  ask();
  return vscode.Disposable.from(services.verdicts.onDidChange(ask), services.stores.onDidChangeSetup(ask));
}

/** Only on a machine where nobody has answered yet. Returns whether it was shown. */
function showOffer({ stores, verdicts, messages }: Services, memory: vscode.Memento): boolean {
  const settings = vscode.workspace.getConfiguration(SECTION);
  const { keepEverything, homes, stores: states } = verdicts.state;
  const isSnoozed = snoozeEndOf(memory.get(LATER_KEY, 0), Date.now()) !== null;
  if (settings.get(OFFER_SETTING) === false || isSnoozed || keepEverything !== undefined || !verdicts.verdict)
    return false;
  const unwanted = new Set(verdicts.verdict.accepted.flatMap(({ places }) => places));
  const isUnkept = (root: string): boolean =>
    !unwanted.has(root) && !states.some((each) => each.root === root && each.keeps);
  const [habit] = [
    ...stores.own.flatMap(({ ref }) => (isUnkept(ref.root) ? (locatorOf(ref)?.habit?.() ?? []) : [])),
    ...homes.flatMap((home) => (isUnkept(home.root) ? home.habit : [])),
  ];
  if (habit === undefined || !vscode.workspace.isTrusted) return false;
  messages.info(sentences(habit, t`Session Keeper can keep a copy of every session on this machine.`), {
    [t`Keep All Sessions…`]: command('setUp'),
    [t`Later`]: () =>
      memory.update(LATER_KEY, Date.now() + SNOOZE_MS).then(() => messages.note(t`You will be asked again in a week.`)),
    [t`Don't Ask Again`]: () =>
      settings
        .update(OFFER_SETTING, false, vscode.ConfigurationTarget.Global)
        .then(() => messages.note(t`You will not be asked again. Protection still offers it.`)),
  });
  return true;
}

/** One confirmation, and then all that it lists. `scan` replaces the suggested folder. */
export async function setUp(services: Services, scan?: string[]): Promise<void> {
  const { keeper, stores, verdicts, messages } = services;
  assertTrusted();
  await verdicts.refresh();
  const first = stores.ownTargets;
  const projects = stores.folders.length > 0 ? stores.folders.map(({ real }) => real) : [homedir()];
  const plan = await keeper.call('previewSetup', { first, scan, projects, withTimer: true });
  const [yes, withoutTimer, otherFolder] = [t`Keep All Sessions`, t`Without the Timer`, t`Other Folder…`];
  const answer = await vscode.window.showInformationMessage(
    t`Keep every session on this machine?`,
    { modal: true, detail: paragraphs(...describeSetup(plan, goesWithContainer(plan.dataFolder))) },
    yes,
    ...(plan.timer?.schedulerProblem === null ? [withoutTimer] : []),
    otherFolder,
  );
  if (answer === otherFolder) {
    const folder = await pickFolder(t`Find projects under this folder`);
    return setUp(services, folder ? [folder.fsPath] : scan);
  }
  if (answer === undefined) return;

  const request = { plan: answer === withoutTimer ? { ...plan, timer: null } : plan };
  const { copied, timerProblem } = await keeper
    .callWithProgress(t`Copying the sessions of all stores`, 'setUp', request)
    .finally(() => showNews(services, { fresh: false }));
  const { verdict } = verdicts;
  const done = sentences(describeSetupDone(copied, timerProblem), verdict && `${verdict.summary}.`);
  const offer = { [t`Choose a Second Place…`]: !verdicts.state.mirror?.folder && command('chooseMirror') };
  if (verdict?.safe) messages.info(done, offer);
  else messages.warn(done, { [t`Show Problems`]: command('protection'), ...offer });
}
