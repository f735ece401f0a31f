import { t } from '@vscode/l10n';
import * as vscode from 'vscode';
import type { Problem, Remedy } from '../../core/verdict';
import type { Services } from '../invocation';
import { callerFromSettings, SECTION } from '../settings';
import { dropFromList } from '../stores/find-projects';
import { runTimerInTerminal } from '../timer/watch';
import { withProgress } from '../ui/progress';
import { revealPath } from '../ui/reveal';
import { updateMirror } from './mirror';

interface Mending {
  title: () => string;
  run(services: Services, root: string): unknown;
}

const command = (name: string, title: () => string): Mending => ({
  title,
  run: (_, root) => vscode.commands.executeCommand(`${SECTION}.${name}`, { root }),
});

async function copyNow({ scheduler, stores }: Services): Promise<void> {
  await withProgress(t`Copying sessions`, (options) => scheduler.copyAll(options));
  await stores.refresh();
}

const runTimer: Mending = {
  title: () => t`Run in Terminal`,
  run: ({ timer }) => runTimerInTerminal(timer.status?.command ?? ''),
};

const remedies: Record<Remedy, Mending> = {
  setUp: command('setUp', () => t`Keep All Sessions…`),
  keep: command('keepEverything', () => t`Turn On Keep Everything`),
  verify: command('verify', () => t`Repair`),
  turnOnTimer: command('turnOnTimer', () => t`Turn On the Timer`),
  freeUpSpace: command('freeUpSpace', () => t`Free Up Space…`),
  startAfresh: command('startAfresh', () => t`Start Afresh…`),
  copyNow: { title: () => t`Copy Now`, run: copyNow },
  mirror: { title: () => t`Try Again`, run: updateMirror },
  runTimer,
  startScheduler: runTimer,
  drop: { title: () => t`Take It Off the List`, run: dropFromList },
  reveal: { title: () => t`Show Where`, run: ({ messages }, place) => revealPath(vscode.Uri.file(place), messages) },
};

export const remedyTitle = ({ remedy }: Problem): string => remedies[remedy].title();

export const mend = (services: Services, { remedy, places: [place = ''] }: Problem): unknown =>
  remedies[remedy].run(services, place);

export async function accept(services: Services, problem: Problem, accepts: boolean): Promise<void> {
  const { client, stores, verdicts, messages } = services;
  await client.call('acceptProblems', callerFromSettings(), { problems: [problem], accepts });
  await stores.refresh();
  await verdicts.refresh();
  if (accepts)
    messages.info(t`This problem stays quiet from now on.`, { [t`Undo`]: () => accept(services, problem, false) });
}
