import * as path from 'node:path';
import { t } from '@vscode/l10n';
import { KeeperError } from '../../core/errors';
import type { Invocation } from '../../core/shell';
import type { Handover } from '../abilities';
import { stateFolderOf } from './locator';
import type { SessionInfo } from './sources';

/** The state folder and the agent are always named, or a command could reach another store than the one on show. */
function commandIn(root: string, ...args: string[]): Invocation | null {
  const state = stateFolderOf(root);
  // OpenClaw rewrites any other name, and would then work on the agent that has the rewritten one.
  if (state === undefined || !/^[a-z0-9][a-z0-9_-]*$/.test(path.basename(root))) return null;
  return { env: { OPENCLAW_STATE_DIR: state }, program: 'openclaw', args };
}

/** A key names its agent, and leads only to the session's present transcript. One from before a reset cannot be reopened. */
export const resumeCommand = (root: string, { key, isCurrent }: SessionInfo): Invocation | null =>
  isCurrent && key?.startsWith(`agent:${path.basename(root)}:`) ? commandIn(root, 'tui', '--session', key) : null;

export function handoverFor(root: string): Handover {
  const agent = path.basename(root);
  const command = (...args: string[]): Invocation => {
    const invocation = commandIn(root, ...args);
    if (invocation) return invocation;
    throw new KeeperError(
      'unquotable',
      t`OpenClaw cannot be pointed at ${root}, which is not one of its agents' folders.`,
    );
  };
  const cleanup = (flag: string) => command('sessions', 'cleanup', '--agent', agent, flag);
  const backfill = (...flags: string[]) => command('memory', 'session-backfill', '--agent', agent, ...flags);
  return {
    prune: () => ({
      commands: [cleanup('--dry-run'), cleanup('--enforce')],
      caveats: [
        t`OpenClaw goes by session.maintenance in its own settings. Its dry run is the only preview, and it has no undo.`,
      ],
    }),
    compact: () => ({
      commands: [command('doctor', '--session-sqlite', 'compact', '--session-sqlite-agent', agent)],
      caveats: [t`Stop OpenClaw's gateway first. It may need free space of twice the file's size.`],
    }),
    backfill: () => ({
      commands: [backfill(), backfill('--apply')],
      caveats: [t`OpenClaw also trusts a reply that follows a shell command such as curl, so read its preview first.`],
    }),
  };
}
