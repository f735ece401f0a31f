import { readdir } from 'node:fs/promises';
import { homedir } from 'node:os';
import * as path from 'node:path';
import { t } from '@vscode/l10n';
import { realOrSame, those, withHome } from '../../system/probes';
import type { Locator } from '../store';

export const HOME = '.codex';
export const SESSIONS = 'sessions';
export const ARCHIVED = 'archived_sessions';
export const LOCKS = 'thread-writer-locks';
export const NAME_LIST = 'session_index.jsonl';
export const SQLITE_HOME = 'CODEX_SQLITE_HOME';
export const DESKTOP_STATE = '.codex-global-state.json';
/** The number changes with Codex's versions. */
export const STATE_DATABASE = /^state_(\d+)\.sqlite$/;

const namesIn = (...parts: string[]): Promise<string[]> => readdir(path.join(...parts)).catch(() => []);

/** A project's own `.codex` has settings but no history, and other programs have a `sessions` folder too. */
async function isRoot(root: string): Promise<boolean> {
  const names = await namesIn(root);
  if (names.some((name) => STATE_DATABASE.test(name) || name === LOCKS)) return true;
  if (path.basename(root) === HOME) return names.includes(SESSIONS) || names.includes(ARCHIVED);
  const hasCodexFile = ['config.toml', 'history.jsonl', NAME_LIST].some((name) => names.includes(name));
  return hasCodexFile && (await namesIn(root, SESSIONS)).some((name) => /^\d{4}$/.test(name));
}

export const codexLocator: Locator = {
  kind: 'codex',
  variables: ['CODEX_HOME', SQLITE_HOME],
  isSharedHome: true,
  historyFolders: [SESSIONS, LOCKS, ARCHIVED],
  habit: () => t`Codex keeps no backup of its conversations.`,
  hasHistory: async (root) => (await namesIn(root, SESSIONS)).length + (await namesIn(root, ARCHIVED)).length > 0,
  async find(folder, named) {
    if (!named) return [];
    const [root] = await those([folder, path.join(folder, HOME)], isRoot);
    return root === undefined ? [] : [{ kind: 'codex', root: await realOrSame(root), name: 'Codex' }];
  },
  usualFolders() {
    const given = withHome(process.env.CODEX_HOME?.trim() ?? '');
    return Promise.resolve([...(given ? [given] : []), path.join(homedir(), HOME)]);
  },
};
