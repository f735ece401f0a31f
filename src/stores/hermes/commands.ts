import { t } from '@vscode/l10n';
import { KeeperError } from '../../core/errors';
import type { Handover } from '../abilities';
import { profileOf } from './locator';

export const pinWarning = (): string =>
  t`Older Hermes builds ignore pins. Yours respects them if "hermes sessions prune --help" lists --include-pinned.`;

/** The home and the profile are always named, or Hermes' `active_profile` could send a command to another store. */
export const handoverFor =
  (home: string): Handover =>
  (action, { ids, policy }) => {
    const { root, profile } = profileOf(home);
    if (profile.startsWith('-') || (profile === 'default' && root !== home))
      throw new KeeperError('unquotable', t`Hermes cannot be pointed at a profile folder named "${profile}".`);
    const command = (...args: string[]) => ({
      env: { HERMES_HOME: root },
      program: 'hermes',
      args: ['-p', profile, 'sessions', ...args],
    });
    switch (action) {
      case 'prune': {
        if (policy.retentionDays == null)
          throw new KeeperError('nothing-to-do', t`Without an age limit nothing is pruned.`);
        // Auto-prune and our plan include archived sessions, which the command otherwise skips.
        const prune = ['prune', '--older-than', String(policy.retentionDays), '--include-archived'];
        return {
          commands: [command(...prune, '--dry-run'), command(...prune, '--yes')],
          caveats: [
            t`Hermes has no undo.`,
            pinWarning(),
            t`Close Hermes first. The space returns only after compacting.`,
          ],
        };
      }
      case 'pin':
      case 'unpin':
        return {
          commands: [command(action, ...(ids.some((id) => id.startsWith('-')) ? ['--'] : []), ...ids)],
          caveats: [t`The pin applies to the whole conversation, but not to its branches or subagents.`, pinWarning()],
        };
      case 'repair':
        return {
          commands: [command('repair')],
          caveats: [t`Hermes makes a backup copy first, which takes as much room again.`],
        };
      case 'compact':
        return {
          commands: [command('optimize')],
          caveats: [t`Close Hermes first. It may need free space of twice the file's size.`],
        };
    }
  };
