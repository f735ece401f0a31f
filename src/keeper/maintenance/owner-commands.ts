import { t } from '@vscode/l10n';
import { KeeperError } from '../../core/errors';
import { indexById } from '../../core/items';
import { emptyReport } from '../../core/job';
import { isWorkWithoutCopy } from '../../core/plan';
import { commandLine } from '../../core/shell';
import type { Loss } from '../../core/wording/losses';
import type { HandedAction, OwnerCommands } from '../../stores/abilities';
import { asTyped } from '../../system/programs';
import { closePreview, openPreview, previewLoss, proposalFor, type Subject } from '../changes/previews';
import { pin, unpin } from '../keeping/pins';
import { copyPinned } from '../keeping/refreshing';
import { survey } from '../library/survey';
import { fallbackPolicyOf, policyOf, shellOf, type Context } from '../records/context';
import { onlyByOwner } from '../records/features';
import { assertWritable } from '../records/locking';
import { reindex } from './repairs';

/** The agent's own commands for a change that we must not make. The user runs them, and we never do. */
export interface Handing {
  action: HandedAction;
  owner: string;
  /** A dry run, where there is one, comes first. */
  commands: string[];
  caveats: string[];
  /** For the editor's question before a prune. */
  loss?: Loss;
  /** For a prune, the sessions that it would delete although they hold work that has no copy. */
  uncopied?: string[];
}

function handOver(context: Context, action: HandedAction, ids: readonly string[] | 'at-risk' = []): Handing {
  const { store } = context;
  const word = store.handover?.[action];
  if (!word || ids === 'at-risk') throw onlyByOwner(store);
  assertWritable(context);
  const unknown = ids.find((id) => !store.has({ id, kind: 'session' }));
  if (unknown !== undefined) throw new KeeperError('missing', t`${unknown} is not in the store.`);
  const policy = action === 'prune' ? policyOf(context) : fallbackPolicyOf(context);
  return { action, owner: store.owner, ...inShell(context, word({ ids, policy })) };
}

function inShell({ caller }: Context, { commands, caveats }: OwnerCommands): Pick<Handing, 'commands' | 'caveats'> {
  return { commands: commands.map((command) => commandLine(asTyped(command), shellOf(caller))), caveats };
}

/** What erases the agent's own second copy of sessions that we have forgotten, if it keeps one. */
export const erasingCommands = (context: Context, { ids }: { ids: string[] }): ReturnType<typeof inShell> | null =>
  context.store.erasing && ids.length > 0 ? inShell(context, context.store.erasing(ids)) : null;

/** The agent's own backfill fills its own memory, which ours never touches. */
export const ownersBackfill = (context: Context): { handover: Handing } => ({
  handover: handOver(context, 'backfill'),
});

async function lacksPins(context: Context): Promise<boolean> {
  if (context.store.lacksPins !== undefined) await survey(context);
  return context.store.lacksPins ?? false;
}

/** Keep Everything does not excuse them, since the agent does not wait for our copies. */
function uncopiedIn(token: string): string[] {
  const { plan, sessions } = proposalFor(token);
  const going = indexById(plan.remove);
  return sessions.filter((session) => going.has(session.id) && isWorkWithoutCopy(session)).map(({ id }) => id);
}

/** These replace the usual operations for a store that only its agent may change. */
export const byOwner = {
  pin: async (context: Context, request: Parameters<typeof pin>[1]) =>
    (await lacksPins(context))
      ? { ...(await pin(context, request)), copies: await copyPinned(context) }
      : { ...emptyReport(), handover: handOver(context, 'pin', request.ids) },
  /** Our own pins outlast an upgrade of the agent to a build that has some. */
  unpin: async (context: Context, request: Parameters<typeof unpin>[1]) =>
    (await lacksPins(context)) || request.ids.some((id) => context.records.pins().has(id))
      ? unpin(context, request)
      : { ...emptyReport(), handover: handOver(context, 'unpin', request.ids) },
  previewCompaction: (context: Context) => ({ handover: handOver(context, 'compact') }),
  /** Only our own search index is rebuilt. */
  reindex,
  openPreview: async (context: Context, subject: Subject) => {
    const preview = await openPreview(context, subject);
    if (subject.of !== 'policy' || !subject.sessions || (preview.count === 0 && !context.store.prunesByOwnRules))
      return preview;
    if (subject.keep?.length)
      throw new KeeperError('usage', t`${context.store.owner} can keep a session only if it is pinned.`);
    // The command line goes on to print the plan, while the editor shows only the agent's command.
    const uncopied = uncopiedIn(preview.token);
    const loss = context.caller.frontEnd === 'editor' ? await previewLoss(context, preview) : undefined;
    if (loss) closePreview(context, preview);
    return {
      ...preview,
      handover: { ...handOver(context, 'prune'), uncopied, loss: loss && { ...loss, withoutCopy: uncopied.length } },
    };
  },
};
