import { lstat } from 'node:fs/promises';
import { homedir } from 'node:os';
import * as path from 'node:path';
import { t } from '@vscode/l10n';
import { realOrSame } from '../../system/probes';
import type { Locator } from '../store';

const STORE_FOLDER = '.vtcode';

/** Earlier builds kept user-wide state in a folder of the same name, which is no workspace's store. */
async function isUserState(root: string): Promise<boolean> {
  const homes = [path.join(await realOrSame(homedir()), STORE_FOLDER)];
  if (process.env.VTCODE_HOME) homes.push(await realOrSame(process.env.VTCODE_HOME));
  return homes.includes(root);
}

export const vtcodeLocator: Locator = {
  kind: 'vtcode',
  variables: [
    'VTCODE_HOME',
    'VTCODE_CONFIG',
    'VT_SESSION_DIR',
    'VT_SESSION_MAX_AGE_DAYS',
    'APPDATA',
    'XDG_CACHE_HOME',
    'XDG_CONFIG_HOME',
    'XDG_STATE_HOME',
  ],
  watch: `{${STORE_FOLDER},${STORE_FOLDER}/**}`,
  historyFolders: ['sessions'],
  telltale: STORE_FOLDER,
  projectsFolder: 'worktrees',
  habit: () => t`VT Code deletes sessions for good beyond the newest 50, or after 30 days.`,
  async find(given) {
    const project = path.basename(given) === STORE_FOLDER ? path.dirname(given) : given;
    const root = path.join(project, STORE_FOLDER);
    const stats = await lstat(root).catch(() => null);
    if (!stats || stats.isFile() || (await isUserState(root))) return [];
    return [{ kind: 'vtcode', root, name: path.basename(project) || project }];
  },
};
