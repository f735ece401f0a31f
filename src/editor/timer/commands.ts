import { t } from '@vscode/l10n';
import * as vscode from 'vscode';
import { sentences } from '../../core/text';
import { TIMER_MINUTES } from '../../system/scheduler/scheduler';
import type { Services } from '../invocation';
import { callerFromSettings } from '../settings';

export async function turnOnTimer({ client, messages, timer }: Services): Promise<void> {
  const caller = callerFromSettings();
  const { entry, schedulerProblem, caveat, programFolder } = await client.call('previewTimer', caller, undefined);
  const purpose = t`Every ${TIMER_MINUTES} minutes, even while the editor is closed, the timer copies the sessions that you keep and runs auto-prune where you have turned it on.`;
  const copyNote = t`A copy of the command line is kept in ${programFolder}.`;
  const isConfirmed = await (schedulerProblem === null
    ? messages.confirm(
        t`Turn on the timer?`,
        [
          purpose,
          t`This entry is added to your schedule, and the others stay as they are:`,
          entry,
          sentences(copyNote, caveat),
        ].join('\n\n'),
        t`Turn On`,
      )
    : messages.confirm(
        t`The timer cannot be turned on.`,
        sentences(schedulerProblem, t`You can give its command to another scheduler.`, copyNote),
        t`Copy Command`,
      ));
  if (!isConfirmed) return;

  const { installed, command } = await client.call('setTimer', caller, { on: true });
  await timer.refresh();
  if (installed) {
    messages.info(t`The timer is on. It runs within ${TIMER_MINUTES} minutes.`);
  } else {
    await vscode.env.clipboard.writeText(command ?? '');
    messages.info(t`The command is on the clipboard. Have your scheduler run it every ${TIMER_MINUTES} minutes.`);
  }
}

export async function turnOffTimer({ client, messages, timer }: Services): Promise<void> {
  await client.call('setTimer', callerFromSettings(), { on: false });
  await timer.refresh();
  messages.info(t`The timer is off.`);
}

export async function installCommandLine({ client, messages }: Services): Promise<void> {
  const { file, caveat } = await client.call('installCommandLine', callerFromSettings(), undefined);
  const installed = t`Installed the command line as ${file}.`;
  if (caveat === null) messages.info(sentences(installed, t`Try "session-keeper --help" in a terminal.`));
  else messages.warn(sentences(installed, caveat));
}
