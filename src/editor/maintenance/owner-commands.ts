import { t } from '@vscode/l10n';
import { describeBackfill } from '../../core/backfill/outcomes';
import { KeeperError } from '../../core/errors';
import { sentences } from '../../core/text';
import { paragraphs } from '../../core/wording/layout';
import { describeLoss } from '../../core/wording/losses';
import { assertAllCopied } from '../../core/wording/refusals';
import { describeCopying } from '../../core/wording/summaries';
import { sessionCount } from '../../core/wording/words';
import { HandedOver } from '../handles';
import { command, type Messages } from '../ui/messages';
import { typeInTerminal } from '../ui/workbench';

/** Runs a command. If only the agent may make its change, the user gets the agent's own command instead. */
export async function showingOwnerCommands(messages: Messages, command: () => unknown): Promise<void> {
  try {
    await command();
  } catch (error) {
    if (!(error instanceof HandedOver)) throw error;
    if (error.handover.action === 'prune') await offerPrune(error, messages);
    else if (error.handover.action === 'backfill') offerBackfill(error, messages);
    else typeCommands(error, messages);
  }
}

function typeCommands({ handover: { owner, commands, caveats } }: HandedOver, messages: Messages): void {
  for (const each of commands) typeInTerminal(owner, each);
  const advice = t`Only ${owner} changes this store. Its command is in the terminal: press Enter to send it.`;
  messages.info(sentences(advice, ...caveats));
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

function offerPrune({ store, handover }: HandedOver, messages: Messages): Promise<unknown> {
  const { owner, commands, caveats, loss, uncopied = [] } = handover;
  const [dryRun = '', real = ''] = commands;
  function typeDryRun(): void {
    typeInTerminal(t`${owner} dry run`, dryRun);
    dryRunsTyped.add(dryRun);
    // The user is asked again, so that the caveats are in view beside the dry run's output.
    messages.info(t`Press Enter in the terminal to see what ${owner} would delete.`, {
      [t`Continue…`]: command('prune', { root: store.ref.root }),
    });
  }
  async function copyFirst(): Promise<void> {
    const report = await store.callWithProgress(t`Copying sessions`, 'copySessions', { ids: uncopied });
    assertAllCopied(report);
    messages.info(describeCopying(report, owner));
    typeDryRun();
  }
  async function backfillFirst(): Promise<void> {
    const result = await store.callWithProgress(t`Backfilling ${store.ref.name}`, 'backfill', { mode: 'apply' });
    const summary = describeBackfill(result);
    // The agent's prune cannot skip a session whose backfill failed, so stop here.
    if (result.cancelled || result.outcomes.unreadable > 0)
      throw new KeeperError(
        'backfill-failed',
        t`No command was prepared, since the backfill is incomplete. ${summary}`,
      );
    messages.info(summary);
    typeDryRun();
  }

  // With nothing in our plan, the agent goes by rules that only it knows.
  const question = loss?.count ? t`Let ${owner} prune ${sessionCount(loss.count)}?` : t`Let ${owner} clean up?`;
  const how = t`You send ${owner}'s own command from a terminal, as a dry run first.`;
  return messages.ask<unknown>(question, paragraphs(loss?.count ? describeLoss(loss) : [], how, ...caveats), {
    [t`Copy First`]: uncopied.length > 0 && copyFirst,
    [t`Prepare Dry Run`]: typeDryRun,
    [t`Prepare the Real Prune`]: dryRunsTyped.has(dryRun) && (() => typeInTerminal(t`${owner} prune`, real)),
    [t`Backfill First`]: !dryRunsTyped.has(dryRun) && backfillFirst,
  });
}
