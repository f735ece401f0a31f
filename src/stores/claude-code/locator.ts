import { homedir } from 'node:os';
import * as path from 'node:path';
import { t } from '@vscode/l10n';
import { foldersIn, isFolder, realOrSame, those, withHome } from '../../system/probes';
import type { Locator } from '../store';

export const PROJECTS = 'projects';
/** It has a file for each running process. */
export const PROCESSES = 'sessions';
export const USUAL_NAME = '.claude';
const IN_HOME = [USUAL_NAME, path.join('.config', 'claude')];
/** What an absolute path looks like once Claude Code has made a folder's name of it. */
const SLUG = /^(-|[A-Za-z]--)[\w-]*$/;

const hasHistory = async (root: string): Promise<boolean> =>
  (await foldersIn(path.join(root, PROJECTS))).some((folder) => SLUG.test(path.basename(folder)));

/** A project's own `.claude` holds only settings, and many folders have a `projects` of another kind. */
const isRoot = async (root: string): Promise<boolean> =>
  (await isFolder(root, 'shell-snapshots')) || (await isFolder(root, 'session-env')) || hasHistory(root);

export const claudeCodeLocator: Locator = {
  kind: 'claude-code',
  variables: ['CLAUDE_CONFIG_DIR', 'CLAUDE_CODE_TMPDIR', 'XDG_CACHE_HOME', 'SESSION_KEEPER_CLAUDE_MANAGED_DIR'],
  isSharedHome: true,
  historyFolders: [PROJECTS, PROCESSES, 'todos'],
  habit: () => t`Claude Code deletes conversations after 30 days.`,
  hasHistory,
  async find(folder, named) {
    if (!named) return [];
    const places = await Promise.all(['', ...IN_HOME].map((name) => realOrSame(path.join(folder, name))));
    const roots = await those([...new Set(places)], isRoot);
    return roots.map((root) => ({ kind: 'claude-code', root, name: 'Claude Code' }));
  },
  usualFolders() {
    const given = withHome(process.env.CLAUDE_CONFIG_DIR?.trim() ?? '');
    return Promise.resolve([given || [], IN_HOME.map((name) => path.join(homedir(), name))].flat());
  },
};
