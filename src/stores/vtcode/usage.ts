import { t } from '@vscode/l10n';
import { childPath, entriesOf } from '../../system/files';
import { KEEPER_FOLDER, trashCategory } from '../folder-trash';
import type { Category } from '../store';
import { GUARDS, SESSIONS } from './layout';

type Description = Pick<Category, 'label' | 'why'> & { holds: RegExp };

/** A path inside `.vtcode` belongs to the first category that matches. The last matches everything. */
const categories = (): Record<string, Description> => ({
  sessions: { holds: new RegExp(`^${SESSIONS}$`), label: t`Sessions`, why: t`Pruned by your limits.` },
  trash: { holds: new RegExp(`^\\${KEEPER_FOLDER}`), ...trashCategory([]) },
  history: {
    holds: /^history$/,
    label: t`Compaction history`,
    why: t`VT Code reads these on resume. A file is cleaned once its session is gone.`,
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
    why: t`Never cleaned: rewind needs them, and they refer to each other.`,
  },
  worktrees: { holds: /^worktrees$/, label: t`Worktrees`, why: t`Never cleaned: they may contain uncommitted work.` },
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
      // Tool output shares this folder with the user's notes.
      const isShared = entry.name === 'context' && entry.isDirectory();
      return isShared ? entriesOf(childPath(root, entry.name)).map(({ name }) => `${entry.name}/${name}`) : entry.name;
    } catch {
      return entry.name;
    }
  });
}

function categoryOf(relativePath: string): string {
  return Object.entries(categories()).find(([, { holds }]) => holds.test(relativePath))?.[0] ?? 'other';
}

/** Sums measured paths into their categories, so that together they hold every byte. */
export function categorise(root: string, parts: readonly { path: string; bytes: number }[]): Category[] {
  const sums = new Map<string, number>();
  for (const { path, bytes } of parts) sums.set(categoryOf(path), (sums.get(categoryOf(path)) ?? 0) + bytes);
  return Object.entries(categories()).flatMap(([id, { label, why }]) => {
    const bytes = sums.get(id);
    const places = parts.flatMap((part) =>
      categoryOf(part.path) === id ? { ...part, path: childPath(root, part.path) } : [],
    );
    return bytes === undefined ? [] : { id, label, why, bytes, places, listed: id === 'sessions' || id === 'trash' };
  });
}
