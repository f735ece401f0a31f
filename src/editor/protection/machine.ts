import { access } from 'node:fs/promises';
import * as path from 'node:path';
import { t } from '@vscode/l10n';
import * as vscode from 'vscode';
import { errorCode, errorSentence } from '../../core/errors';
import { sentences } from '../../core/text';
import { MINUTE } from '../../core/times';
import { describeMachineKeeping } from '../../core/wording/summaries';
import { resolveDataFolder } from '../../system/data-folder';
import type { CallOptions } from '../../worker/client';
import { assertTrusted, type Services } from '../invocation';
import { callerFromSettings, SECTION } from '../settings';
import { withProgress } from '../ui/progress';

/** The first pass waits, so that it adds nothing to the editor's start. */
const FIRST_PASS_MS = MINUTE;
const PASS_EVERY_MS = 15 * MINUTE;

type Needs = Pick<Services, 'client' | 'stores' | 'messages'>;

/** A failure is announced once, and stays in the sidebar and the status bar until a pass succeeds. */
async function copyOthers({ client, stores, messages }: Needs, options?: CallOptions): Promise<void> {
  const first = stores.all.flatMap(({ target, place }) => (place.sandbox ? [] : target));
  const { failures } = await client.call(
    'copyOtherStores',
    callerFromSettings(),
    { first, unmanaged: stores.unmanagedRoots },
    options,
  );
  const news = failures.find(({ root }) => !stores.others.copyFailures.some((known) => known.root === root));
  if (news) messages.warn(t`${news.name}: some sessions may have no good copy. ${news.message}`);
  stores.others.copyFailures = failures;
  stores.others.forget();
  stores.announce();
}

/** Keeps the copies of other projects current while this window is open, once the user has chosen something for the machine. */
export function keepOthersCopied(needs: Needs): vscode.Disposable {
  const pass = async (): Promise<void> => {
    try {
      await access(path.join(resolveDataFolder(callerFromSettings().dataFolder), 'machine.json'));
      if (vscode.workspace.isTrusted) await copyOthers(needs);
    } catch (error) {
      if (!['ENOENT', 'cancelled'].includes(errorCode(error))) needs.messages.log.error(errorSentence(error));
    }
    timer &&= setTimeout(() => void pass(), PASS_EVERY_MS);
  };
  let timer: NodeJS.Timeout | undefined = setTimeout(() => void pass(), FIRST_PASS_MS);
  return {
    dispose() {
      clearTimeout(timer);
      timer = undefined;
    },
  };
}

export async function keepOnMachine(services: Services, on: boolean): Promise<void> {
  const { client, stores, messages, timer } = services;
  assertTrusted();
  await client.call('answerForMachine', callerFromSettings(), { on });
  await stores.refresh();
  if (!on) {
    messages.info(describeMachineKeeping(false));
    return;
  }
  await timer.refresh();
  const run = (command: string) => () => vscode.commands.executeCommand(`${SECTION}.${command}`);
  const needsTimer = !timer.status?.installed;
  messages.info(
    sentences(
      describeMachineKeeping(true),
      needsTimer && t`Nothing is copied while the editor is closed, unless the timer is on.`,
    ),
    {
      ...(needsTimer && { [t`Turn On the Timer`]: run('turnOnTimer') }),
      ...(!stores.others.machine?.folders.length && { [t`Find Projects…`]: run('findProjects') }),
    },
  );
  await withProgress(t`Copying the sessions of other projects`, (options) => copyOthers(services, options));
}
