import { createHash } from 'node:crypto';
import { homedir } from 'node:os';
import * as path from 'node:path';
import { t } from '@vscode/l10n';
import envPaths from 'env-paths';
import { KeeperError } from '../core/errors';
import { comparablePath, isFolder, withHome } from './probes';

export const usualDataFolder = (): string => envPaths('session-keeper', { suffix: '' }).data;

/** The variable wins over the setting, so that an editor and a cron job given the same one agree. */
export function resolveDataFolder(setting?: string): string {
  const fromEnvironment = process.env.SESSION_KEEPER_HOME;
  if (fromEnvironment) return path.resolve(withHome(fromEnvironment));
  if (!setting?.trim()) return usualDataFolder();
  const folder = withHome(setting.trim());
  if (path.isAbsolute(folder)) return folder;
  throw new KeeperError('invalid-setting', t`dataFolder is "${setting}", but must be an absolute path.`);
}

export const hasBeenUsed = async (dataFolder: string): Promise<boolean> =>
  (await isFolder(dataFolder)) || isFolder(localFolderOf(dataFolder));

/** Exists only while the timer or the command on PATH is installed, so the editor can tell that from one `stat`. */
export const timerRecordIn = (dataFolder: string): string => path.join(dataFolder, 'timer', 'timer.json');

/**
 * What must be at hand while the data folder's disk is away: the note that it exists, and the timer's program. The place
 * depends on no XDG variable, since cron, a shell and an editor may each have others.
 */
export function localFolderOf(dataFolder: string): string {
  const state = process.platform === 'win32' ? 'AppData/Local/session-keeper/State' : '.local/state/session-keeper';
  const hash = createHash('sha256').update(comparablePath(path.resolve(dataFolder)));
  return path.join(homedir(), state, hash.digest('hex').slice(0, 12));
}
