import type { Context } from '../keeper/context';
import { handOver } from '../keeper/maintenance/owner-commands';
import type { HandedAction } from '../stores/abilities';
import type { Outcome } from './output';

/** Prints the owner's commands. Where a change was asked for, the exit code says that none was made. */
export function handedOver(
  context: Context,
  action: HandedAction,
  ids: string[],
  json: object,
  asked: boolean,
): Outcome {
  const handover = handOver(context, { action, ids, shell: process.platform === 'win32' ? 'powershell' : 'posix' });
  const { commands, caveats } = handover;
  const { owner } = context.store;
  return {
    json: { ...json, handover },
    lines: () => [
      `Nothing was changed: only ${owner} writes to this store. Run${commands.length > 1 ? ' these in turn' : ''}:`,
      ...commands.map((command) => `  ${command}`),
      ...caveats,
    ],
    troubled: asked,
  };
}
