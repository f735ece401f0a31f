import { t } from '@vscode/l10n';
import * as vscode from 'vscode';
import { describeBackfill } from '../../core/backfill/outcomes';
import { KeeperError } from '../../core/errors';
import { describeLoss } from '../../core/wording/losses';
import { sentences } from '../../core/text';
import { assertAllCopied, describeCopying } from '../../core/wording/summaries';
import { sessionCount } from '../../core/wording/words';
import type { Messages } from '../ui/messages';
import { callWithProgress, HandedOver } from '../ui/progress';
import { showAgentTerminal } from '../ui/terminal';

/** The user presses Enter. */
export const typeInTerminal = (name: string, command: string): void => showAgentTerminal(name).sendText(command, false);

/** Runs a command. If only the agent may make its change, the user gets the agent's own command instead. */
export async function showingOwnerCommands(messages: Messages, command: () => unknown): Promise<void> {
  try {
    await command();
  } catch (error) {
    if (!(error instanceof HandedOver)) throw error;
    const { action, owner, commands, caveats } = error.handover;
    if (action === 'prune') return offerPrune(error, messages);
    if (action === 'backfill') {
      offerBackfill(error, messages);
      return;
    }
    for (const each of commands) typeInTerminal(owner, each);
    messages.info(
      sentences(
        t`Only ${owner} changes this store. Its command is in the terminal: press Enter to send it.`,
        ...caveats,
      ),
    );
  }
}

function offerBackfill({ handover: { owner, commands, caveats } }: HandedOver, messages: Messages): void {
  const [preview = '', real = ''] = commands;
  typeInTerminal(t`${owner} preview`, preview);
  messages.info(sentences(t`Press Enter in the terminal to see what ${owner} would remember.`, ...caveats), {
    [t`Prepare the Real Backfill`]: () => typeInTerminal(t`${owner} backfill`, real),
  });
}

/** The real command is offered only after its dry run. */
const dryRunsTyped = new Set<string>();

async function offerPrune(
  { store, handover: { owner, commands, caveats, loss, uncopied = [] } }: HandedOver,
  messages: Messages,
): Promise<void> {
  const [dryRun = '', real = ''] = commands;
  // With nothing in our plan, the agent goes by rules that only it knows.
  const question = loss?.count ? t`Let ${owner} prune ${sessionCount(loss.count)}?` : t`Let ${owner} clean up?`;
  const detail = [
    ...(loss?.count ? [describeLoss(loss).join('\n')] : []),
    t`You send ${owner}'s own command from a terminal, as a dry run first.`,
    ...caveats,
  ].join('\n\n');
  const [trying, pruning] = [t`Prepare Dry Run`, t`Prepare the Real Prune`];
  const typeReal = (): void => typeInTerminal(t`${owner} prune`, real);
  const backfilling = t`Backfill First`;
  const copying = t`Copy First`;
  const buttons = [...(uncopied.length > 0 ? [copying] : []), trying, dryRunsTyped.has(dryRun) ? pruning : backfilling];
  const chosen = await messages.ask(question, detail, ...buttons);
  if (chosen === pruning) typeReal();
  if (chosen === undefined || chosen === pruning) return;
  if (chosen === copying) {
    const report = await callWithProgress(store, t`Copying sessions`, 'copySessions', { ids: uncopied });
    assertAllCopied(report);
    messages.info(describeCopying(report, owner));
  }
  if (chosen === backfilling) {
    const result = await callWithProgress(store, t`Backfilling ${store.ref.name}`, 'backfill', { mode: 'apply' });
    // The agent's prune cannot skip a session whose backfill failed, so stop here.
    if (result.cancelled || result.outcomes.unreadable > 0)
      throw new KeeperError(
        'backfill-failed',
        t`No command was prepared, since the backfill is incomplete. ${describeBackfill(result)}`,
      );
    messages.info(describeBackfill(result));
  }
  typeInTerminal(t`${owner} dry run`, dryRun);
  dryRunsTyped.add(dryRun);
  // The user is asked again, so that the caveats are in view beside the dry run's output.
  messages.info(t`Press Enter in the terminal to see what ${owner} would delete.`, {
    [t`Continue…`]: () => vscode.commands.executeCommand('sessionKeeper.prune', { root: store.ref.root }),
  });
}
