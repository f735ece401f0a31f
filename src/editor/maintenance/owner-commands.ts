import { t } from '@vscode/l10n';
import * as vscode from 'vscode';
import { describeBackfill } from '../../core/backfill/outcomes';
import { KeeperError } from '../../core/errors';
import { describeLoss } from '../../core/wording/losses';
import type { Shell } from '../../core/shell';
import { sentences } from '../../core/text';
import { describeKinds } from '../../core/wording/words';
import type { HandedAction } from '../../stores/abilities';
import type { Messages } from '../ui/messages';
import { callWithProgress } from '../ui/progress';
import type { StoreHandle } from '../stores/store-model';

interface Scope {
  store: StoreHandle;
  messages: Messages;
}

const isWindows = process.platform === 'win32';
const shell = (): Shell => (isWindows || /pwsh|powershell/i.test(vscode.env.shell) ? 'powershell' : 'posix');

/** Each in a terminal of its own, where it cannot join a line that is still waiting. The user presses Enter. */
function typeInTerminal(name: string, command: string): void {
  const terminal = vscode.window.createTerminal({ name, shellPath: isWindows ? 'powershell.exe' : undefined });
  terminal.show();
  terminal.sendText(command, false);
}

export async function handOver(
  { store, messages }: Scope,
  owner: string,
  action: Exclude<HandedAction, 'prune'>,
  ids?: string[],
): Promise<void> {
  const { commands, caveats } = await store.call('handOver', { action, ids, shell: shell() });
  for (const command of commands) typeInTerminal(owner, command);
  messages.info(
    sentences(t`Only ${owner} changes this store. Its command is in the terminal: press Enter to send it.`, ...caveats),
  );
}

/** The real command is offered only after its dry run. */
const dryRunsTyped = new Set<string>();

export async function handOverPrune({ store, messages }: Scope): Promise<void> {
  const { owner, advice, policyText } = await callWithProgress(store, t`Reading ${store.ref.name}`, 'overview', {});
  const { commands, caveats } = await store.call('handOver', { action: 'prune', shell: shell() });
  const [dryRun = '', real = ''] = commands;
  if (advice.prunableSessions === 0) {
    messages.info(t`Nothing to prune. Policy: ${policyText}.`);
    return;
  }

  const question = t`Let ${owner} prune ${describeKinds({ session: advice.prunableSessions })}?`;
  const loss = describeLoss(await store.call('lossOf', { of: 'due' })).join('\n');
  const detail = [loss, t`You send ${owner}'s own command from a terminal, as a dry run first.`, ...caveats].join(
    '\n\n',
  );
  const [trying, pruning] = [t`Prepare Dry Run`, t`Prepare the Real Prune`];
  const typeReal = (): void => typeInTerminal(t`${owner} prune`, real);
  const backfilling = t`Backfill First`;
  const chosen = await messages.ask(question, detail, trying, dryRunsTyped.has(dryRun) ? pruning : backfilling);
  if (chosen === pruning) typeReal();
  if (chosen === undefined || chosen === pruning) return;
  if (chosen === backfilling) {
    const result = await callWithProgress(store, t`Backfilling ${store.ref.name}`, 'backfill', { mode: 'apply' });
    // The owner's prune cannot be told to spare a session.
    if (result.cancelled || result.outcomes.unreadable > 0)
      throw new KeeperError(
        'backfill-failed',
        t`No command was prepared, since the backfill is incomplete. ${describeBackfill(result)}`,
      );
    messages.info(describeBackfill(result));
  }
  typeInTerminal(t`${owner} dry run`, dryRun);
  dryRunsTyped.add(dryRun);
  messages.info(t`Press Enter in the terminal to see what ${owner} would delete. Then run Prune again, or:`, {
    [pruning]: typeReal,
  });
}
