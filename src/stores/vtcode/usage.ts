import { t } from '@vscode/l10n';
import { childPath, entriesOf } from '../../system/files';
import { KEEPER_FOLDER, trashCategory } from '../files/folder-trash';
import { pathsIn } from '../files/traces';
import { usageOf } from '../files/usage';
import type { CategoryKind } from '../store';
import { GUARDS, SESSIONS } from './layout';

type Description = Omit<CategoryKind, 'id'> & { holds: RegExp };

/** A path inside `.vtcode` belongs to the first category that matches. */
const categories = (): Record<string, Description> => ({
  trash: { holds: new RegExp(`^\\${KEEPER_FOLDER}`), ...trashCategory([]) },
  history: {
    holds: /^history$/,
    label: t`Compaction history`,
    why: t`VT Code reads these on resume. A file can be cleaned once its session and its forks are gone, and may then be all that is left of them.`,
  },
  logs: {
    holds: /^logs$/,
    label: t`Telemetry logs`,
    why: t`Rotated logs are cleaned past the age limit. The current one always stays.`,
  },
  spools: {
    holds: /^(context\/tool_outputs|tool-output|terminals)$/,
    label: t`Tool output`,
    why: t`Cleaned while no session is live, unless a pinned session refers to it.`,
  },
  checkpoints: {
    holds: /^checkpoints$/,
    label: t`Checkpoints`,
    why: t`Rewind needs them. Running "vtcode cleanup-snapshots" in the project clears the old ones. You can remove them all once no session is live and the newest is past the age limit.`,
    command: 'vtcode cleanup-snapshots',
  },
  worktrees: {
    holds: /^worktrees(\/|$)/,
    label: t`Worktrees`,
    why: t`Never cleaned: they may contain uncommitted work.`,
    itemised: true,
  },
  guards: {
    holds: new RegExp(`^${GUARDS}$`),
    label: t`Session guards`,
    why: t`Never cleaned: VT Code's locking depends on them.`,
  },
  documents: {
    holds: /^(tasks|plans|state|traces)$/,
    label: t`Tasks and plans`,
    why: t`Never cleaned: people edit and commit these.`,
  },
  generated: {
    holds: /^(mcp|index|ipc|code_temp|README\.md|ide-context\..*)$/,
    label: t`Generated files`,
    why: t`Never cleaned: VT Code maintains them.`,
  },
});

function kindOf(name: string): CategoryKind {
  const [id, description] = Object.entries(categories()).find(([, { holds }]) => holds.test(name)) ?? [];
  if (id && description) return { id, ...description };
  return { id: 'other', label: t`Settings and your files`, why: t`Never cleaned: unknown files are treated as yours.` };
}

/** All of `.vtcode`, in pieces that each lie in one category. */
export function placesInProject(root: string, sessionBytes: number): Parameters<typeof usageOf>[1] {
  const others = entriesOf(root).flatMap((entry) => {
    // Tool output shares `context` with the user's notes, and each worktree is shown by itself.
    if (['context', 'worktrees'].includes(entry.name) && entry.isDirectory()) return pathsIn(root, entry.name);
    return entry.name === SESSIONS ? [] : childPath(root, entry.name);
  });
  return { sessions: [{ path: childPath(root, SESSIONS), bytes: sessionBytes }], others, kindOf };
}
