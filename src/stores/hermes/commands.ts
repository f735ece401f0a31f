import { t } from '@vscode/l10n';
import { KeeperError } from '../../core/errors';
import type { Handover } from '../abilities';
import { profileOf } from './locator';
import type { Build } from './schema';
import type { Selection } from './selection';
import { dryRunChecks, pinWarning } from './warnings';

/** The home and the profile are always named, or Hermes' `active_profile` could send a command to another store. */
export function handoverFor(home: string, build: () => Build, select: (retentionDays: number) => Selection): Handover {
  const { root, profile } = profileOf(home);
  const command = (...args: string[]) => {
    if (profile.startsWith('-') || (profile === 'default' && root !== home))
      throw new KeeperError('unquotable', t`Hermes cannot be pointed at a profile folder named "${profile}".`);
    return { env: { HERMES_HOME: root }, program: 'hermes', args: ['-p', profile, 'sessions', ...args] };
  };
  const pinning = (action: string, ids: readonly string[]) => ({
    commands: [command(action, ...(ids.some((id) => id.startsWith('-')) ? ['--'] : []), ...ids)],
    caveats: [t`The pin applies to the whole conversation, but not to its branches or subagents.`, pinWarning(build())],
  });
  return {
    prune({ policy }) {
      if (policy.retentionDays == null)
        throw new KeeperError('nothing-to-do', t`Without an age limit nothing is pruned.`);
      // Auto-prune and our plan include archived sessions, which the command otherwise skips.
      const prune = ['prune', '--older-than', String(policy.retentionDays), '--include-archived'];
      return {
        commands: [command(...prune, '--dry-run'), command(...prune, '--yes')],
        caveats: [
          t`Hermes has no undo.`,
          ...dryRunChecks(select(policy.retentionDays)),
          pinWarning(build()),
          t`Close Hermes first. The space returns only after compacting.`,
        ],
      };
    },
    pin: ({ ids }) => pinning('pin', ids),
    unpin: ({ ids }) => pinning('unpin', ids),
    compact: () => ({
      commands: [command('optimize')],
      caveats: [t`Close Hermes first. It may need free space of twice the file's size.`],
    }),
  };
}
