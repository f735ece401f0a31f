import { t } from '@vscode/l10n';
import * as vscode from 'vscode';
import { sentences } from '../../core/text';
import { paragraphs } from '../../core/wording/layout';
import { TIMER_MINUTES } from '../../system/scheduler/scheduler';
import type { Services } from '../invocation';

export async function turnOnTimer({ keeper, messages, timer }: Services): Promise<void> {
  const { entry, schedulerProblem, caveat, programFolder } = await keeper.call('previewTimer', undefined);
  const purpose = t`Every ${TIMER_MINUTES} minutes, even while the editor is closed, the timer copies the sessions that you keep and runs auto-prune where you have turned it on.`;
  const copyNote = t`A copy of the command line is kept in ${programFolder}.`;
  if (schedulerProblem === null) {
    const where = t`This entry is added to your schedule, and the others stay as they are:`;
    const detail = paragraphs(purpose, where, entry, sentences(copyNote, caveat));
    await messages.confirm(t`Turn on the timer?`, detail, t`Turn On`);
  } else {
    const detail = sentences(schedulerProblem, t`You can give its command to another scheduler.`, copyNote);
    await messages.confirm(t`The timer cannot be turned on.`, detail, t`Copy Command`);
  }

  const { installed, command } = await keeper.call('setTimer', { on: true });
  await timer.refresh();
  if (installed) {
    messages.info(t`The timer is on. It runs within ${TIMER_MINUTES} minutes.`);
  } else {
    await vscode.env.clipboard.writeText(command ?? '');
    messages.info(t`The command is on the clipboard. Have your scheduler run it every ${TIMER_MINUTES} minutes.`);
  }
}

export async function turnOffTimer({ keeper, messages, timer }: Services): Promise<void> {
  await keeper.call('setTimer', { on: false });
  await timer.refresh();
  messages.info(t`The timer is off.`);
}

export async function installCommandLine({ keeper, messages }: Services): Promise<void> {
  const { file, caveat } = await keeper.call('installCommandLine', undefined);
  const installed = t`Installed the command line as ${file}.`;
  if (caveat === null) messages.info(sentences(installed, t`Try "session-keeper --help" in a terminal.`));
  else messages.warn(sentences(installed, caveat));
}
