import { join } from 'node:path';
import { t } from '@vscode/l10n';
import { totalBytes } from '../../core/items';
import { childPath, entriesOf } from '../../system/files';
import { KEEPER_FOLDER, trashCategory } from '../files/folder-trash';
import type { Category } from '../store';
import { GUARDS, SESSIONS } from './layout';

type Description = Pick<Category, 'label' | 'why' | 'itemised' | 'command'> & { holds: RegExp };

/** A path inside `.vtcode` belongs to the first category that matches. The last matches everything. */
const categories = (): Record<string, Description> => ({
  sessions: { holds: new RegExp(`^${SESSIONS}$`), label: t`Sessions`, why: t`Pruned by your limits.` },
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
  other: { holds: /^/, label: t`Settings and your files`, why: t`Never cleaned: unknown files are treated as yours.` },
});

/** All of `.vtcode` but the sessions, in pieces that each lie in one category. */
export function partsOf(root: string): string[] {
  return entriesOf(root).flatMap((entry) => {
    if (entry.name === SESSIONS) return [];
    try {
      // Tool output shares `context` with the user's notes, and each worktree is shown by itself.
      const isSplit = ['context', 'worktrees'].includes(entry.name) && entry.isDirectory();
      return isSplit ? entriesOf(childPath(root, entry.name)).map(({ name }) => `${entry.name}/${name}`) : entry.name;
    } catch {
      return entry.name;
    }
  });
}

/** Sorts measured paths into their categories, so that together they hold every byte. */
export function categorise(root: string, parts: readonly { path: string; bytes: number }[]): Category[] {
  const unsorted = new Set(parts);
  return Object.entries(categories()).flatMap(([id, { holds, ...description }]) => {
    const own = [...unsorted].filter((part) => holds.test(part.path) && unsorted.delete(part));
    const places = own.map(({ path, bytes }) => ({ path: join(root, path), bytes })).sort((a, b) => b.bytes - a.bytes);
    const listed = id === 'sessions' || id === 'trash';
    return own.length === 0 ? [] : { id, ...description, bytes: totalBytes(places), places, listed };
  });
}
