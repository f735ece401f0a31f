import { t } from '@vscode/l10n';
import * as vscode from 'vscode';
import type { Problem, Remedy } from '../../core/verdict';
import type { Services } from '../invocation';
import { dropFromList } from '../stores/find-projects';
import { runTimerInTerminal } from '../timer/watch';
import { command } from '../ui/messages';
import { updateMirror } from './mirror';

/** What mends a problem, as part of its row in Protection. */
export function remedyOf(services: Services, { remedy, places: [root = ''] }: Problem) {
  const { scheduler, timer, messages } = services;
  const runTimer = { description: t`Run in Terminal`, run: () => runTimerInTerminal(timer.status?.command ?? '') };
  const remedies: Record<Remedy, { description: string; run: () => unknown }> = {
    setUp: { description: t`Keep All Sessions…`, run: command('setUp') },
    keep: { description: t`Turn On Keep Everything`, run: command('keepEverything', { root }) },
    verify: { description: t`Repair`, run: command('verify', { root }) },
    turnOnTimer: { description: t`Turn On the Timer`, run: command('turnOnTimer') },
    freeUpSpace: { description: t`Free Up Space…`, run: command('freeUpSpace', { root }) },
    startAfresh: { description: t`Start Afresh…`, run: command('startAfresh', { root }) },
    copyNow: { description: t`Copy Now`, run: () => scheduler.copyNow() },
    mirror: { description: t`Try Again`, run: () => updateMirror(services) },
    runTimer,
    startScheduler: runTimer,
    drop: { description: t`Take It Off the List`, run: () => dropFromList(services, root) },
    reveal: { description: t`Show Where`, run: () => messages.reveal(vscode.Uri.file(root)) },
  };
  return remedies[remedy];
}

export async function accept(services: Services, problem: Problem, accepts: boolean): Promise<void> {
  const { keeper, stores, verdicts, messages } = services;
  await keeper.call('acceptProblems', { problems: [problem], accepts });
  await stores.refresh();
  await verdicts.refresh();
  if (accepts)
    messages.info(t`This problem stays quiet from now on.`, { [t`Undo`]: () => accept(services, problem, false) });
}
