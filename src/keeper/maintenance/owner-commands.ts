import { t } from '@vscode/l10n';
import { KeeperError } from '../../core/errors';
import { commandLine, type Shell } from '../../core/shell';
import type { HandedAction } from '../../stores/abilities';
import { fallbackPolicyOf, policyOf, type Context } from '../context';
import { assertWritable } from '../locking';

export interface Handing {
  /** A dry run, where there is one, comes first. */
  commands: string[];
  caveats: string[];
}

/** The owner's own commands for a change that we must not make. We never run them. */
export function handOver(
  context: Context,
  { action, ids = [], shell }: { action: HandedAction; ids?: string[]; shell: Shell },
): Handing {
  const { store } = context;
  if (!store.handover) throw new KeeperError('unsupported', t`This store is not changed through commands.`);
  assertWritable(context);
  const unknown = ids.find((id) => !store.has({ id, kind: 'session' }));
  if (unknown !== undefined) throw new KeeperError('missing', t`${unknown} is not in the store.`);
  const policy = action === 'prune' ? policyOf(context) : fallbackPolicyOf(context);
  const { commands, caveats } = store.handover(action, { ids, policy });
  return { commands: commands.map((command) => commandLine(command, shell)), caveats };
}
