import { t } from '@vscode/l10n';
import { KeeperError } from '../../core/errors';
import type { Invocation } from '../../core/shell';
import type { Handover } from '../abilities';
import { profileOf } from './locator';
import type { Build } from './schema';
import type { Selection } from './selection';
import { dryRunChecks, pinWarning } from './warnings';

/** The home and the profile are always named, or Hermes' `active_profile` could send a command to another store. */
function commandIn(home: string, ...args: string[]): Invocation | null {
  const { root, profile } = profileOf(home);
  if (profile.startsWith('-') || (profile === 'default' && root !== home)) return null;
  return { env: { HERMES_HOME: root }, program: 'hermes', args: ['-p', profile, ...args] };
}

export const resumeCommand = (home: string, id: string): Invocation | null =>
  id.startsWith('-') ? null : commandIn(home, 'chat', '--resume', id);

export function handoverFor(home: string, build: () => Build, select: (retentionDays: number) => Selection): Handover {
  const command = (...args: string[]): Invocation => {
    const invocation = commandIn(home, 'sessions', ...args);
    if (invocation) return invocation;
    throw new KeeperError(
      'unquotable',
      t`Hermes cannot be pointed at a profile folder named "${profileOf(home).profile}".`,
    );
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
