import { homedir, tmpdir } from 'node:os';
import * as path from 'node:path';
import { t } from '@vscode/l10n';
import { DAY } from '../../core/times';
import { isWindows } from '../../system/windows';
import type { PileRow } from '../files/piles';
import { QUIET_MS } from './liveness';
import { ID } from './names';

/** Where Claude Code has its temporary folder, and that folder's name. */
export const temporaryFolder = (): [parent: string, name: string] => [
  process.env.CLAUDE_CODE_TMPDIR || (process.platform === 'darwin' ? '/private/tmp' : tmpdir()),
  process.getuid ? `claude-${process.getuid()}` : 'claude',
];

function cachesFolder(): string {
  if (isWindows) return process.env.LOCALAPPDATA || path.join(homedir(), 'AppData', 'Local');
  if (process.platform === 'darwin') return path.join(homedir(), 'Library', 'Caches');
  return process.env.XDG_CACHE_HOME || path.join(homedir(), '.cache');
}

export function piles(): PileRow[] {
  const [parent, temporary] = temporaryFolder();
  const rule = {
    reason: 'output',
    unchangedMs: DAY,
    waitsFor: 'session',
    loses: t`You keep only what the conversations quote of it.`,
  } as const;
  const taskOutput: PileRow = {
    id: 'task-output',
    label: t`Output of background tasks`,
    why: t`It can go once its session has ended and it is a day old.`,
    outside: [parent],
    pattern: `${temporary}/.+/(${ID})/tasks/.+\\.output`,
    holds: 'files',
    rule,
  };
  return [
    { ...taskOutput, whose: 'present' },
    { ...taskOutput, pattern: `${temporary}/.+/tasks/.+\\.output` },
    // All of a user's homes share the temporary folder, and we cannot see what runs or is pinned in another one.
    {
      ...taskOutput,
      id: 'unclaimed-task-output',
      label: t`Task output of sessions that are gone or in another home`,
      why: t`Its session may still run in another Claude Code home, so it can go once it is 30 days old.`,
      whose: 'absent',
      isUncertain: true,
      rule: { ...rule, unchangedMs: 30 * DAY },
    },
    {
      id: 'mcp-logs',
      label: t`Logs of MCP servers`,
      why: t`Each can go once it is a day old.`,
      outside: [cachesFolder()],
      pattern: `claude-cli-nodejs/${isWindows ? 'Cache/' : ''}.+/mcp-logs-.+/.+`,
      holds: 'files',
      rule: { reason: 'diagnostics', unchangedMs: DAY },
    },
    {
      id: 'debug-logs',
      label: t`Debug logs`,
      why: t`Each can go once its session has ended, unless that is pinned.`,
      pattern: `debug/(${ID})\\.txt`,
      holds: 'files',
      inSessions: true,
      rule: { reason: 'diagnostics', unchangedMs: QUIET_MS, waitsFor: 'session' },
    },
    {
      id: 'plugin-clones',
      label: t`Abandoned plugin downloads`,
      why: t`Free Up Space takes each once it is a day old, while Claude Code is not running.`,
      pattern: 'plugins/cache/temp_.+',
      holds: 'folders',
      rule: { reason: 'download', unchangedMs: DAY, waitsFor: 'agent' },
    },
    {
      id: 'file-history',
      label: t`Earlier versions of edited files`,
      why: t`Rewind needs them. They can go once their session has ended, unless it is pinned or still lacks its copy.`,
      pattern: `file-history/(${ID})`,
      holds: 'folders',
      inSessions: true,
      whose: 'present',
      rule: {
        reason: 'rewind',
        unchangedMs: QUIET_MS,
        waitsFor: 'session',
        loses: t`Rewind will no longer restore files in those sessions.`,
      },
    },
  ];
}
