import { tmpdir } from 'node:os';
import { t } from '@vscode/l10n';
import { DAY } from '../../core/times';
import type { PileRow } from '../files/piles';
import { configuredLogFolder } from './pin-places';

export const LOG_DATABASE = /^logs_\d+\.sqlite(?:-wal|-shm)?$/;

export function piles(root: string, projects: string[]): PileRow[] {
  const diagnostics = {
    why: t`Can go while Codex is not running. That includes its daemon, its app and editors.`,
    holds: 'files',
    rule: { reason: 'diagnostics', unchangedMs: 0, waitsFor: 'agent' },
  } as const;
  const terminalLog = { ...diagnostics, id: 'terminal-log', label: t`Log of the terminal interface` };
  const onlyCounted = { holds: 'folders', isUncertain: true, itemised: true } as const;
  return [
    {
      id: 'plugin-clones',
      label: t`Abandoned plugin downloads`,
      why: t`Free Up Space takes each once it is a day old.`,
      pattern: '\\.tmp/marketplaces/\\.staging/marketplace-upgrade-.+',
      holds: 'folders',
      rule: { reason: 'download', unchangedMs: DAY },
    },
    { ...diagnostics, id: 'logs', label: t`Diagnostic logs`, pattern: LOG_DATABASE.source },
    { ...terminalLog, pattern: 'log/codex-tui\\.log' },
    { ...terminalLog, pattern: 'codex-tui\\.log', outside: configuredLogFolder(root) },
    {
      id: 'worktrees',
      label: t`Worktrees`,
      why: t`They may hold uncommitted work. Remove one in the Codex app, or with "git worktree remove".`,
      pattern: 'worktrees/.+/.+',
      holds: 'folders',
      itemised: true,
    },
    {
      ...onlyCounted,
      id: 'git-objects',
      label: t`Git objects of projects that the Codex app takes snapshots of`,
      why: t`They hold your own commits too, so only git may remove any.`,
      outside: projects,
      pattern: '\\.git/objects',
      signs: ['../refs/codex'],
      itemised: false,
    },
    {
      ...onlyCounted,
      id: 'temporary-repositories',
      label: t`Repositories in the temporary folder`,
      why: t`Runs with many agents leave such copies, but nothing marks one as Codex's, and it may hold work.`,
      outside: [tmpdir()],
      pattern: '.+',
      signs: ['.git'],
    },
    {
      ...onlyCounted,
      id: 'temporary-diffs',
      label: t`Git data in the temporary folder`,
      why: t`The Codex app leaves such folders when it is killed, but any program may use that name.`,
      outside: [tmpdir()],
      pattern: 'tmp\\..+',
      signs: ['index', 'objects'],
    },
  ];
}
