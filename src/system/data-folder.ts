import { createHash } from 'node:crypto';
import { lstatSync } from 'node:fs';
import { homedir } from 'node:os';
import * as path from 'node:path';
import { t } from '@vscode/l10n';
import envPaths from 'env-paths';
import { KeeperError } from '../core/errors';
import { comparablePath, isFolder, isWithin, withHome } from './probes';

const NAME = 'session-keeper';

/** The snap and the Flatpak of an editor point XDG_DATA_HOME at a folder that is deleted with the editor. */
function editorsDataFolder(): string | undefined {
  const given = process.env.XDG_DATA_HOME ?? '';
  const isEditors = ['snap', '.var/app'].some((place) => isWithin(given, path.join(homedir(), place)));
  return isEditors ? path.join(given, NAME) : undefined;
}

export function usualDataFolder(): string {
  if (editorsDataFolder() === undefined) return envPaths(NAME, { suffix: '' }).data;
  // Both kinds of package keep the user's own value, under these names.
  const own = process.env.HOST_XDG_DATA_HOME || process.env.XDG_DATA_HOME_VSCODE_SNAP_ORIG;
  return path.join(own || path.join(homedir(), '.local/share'), NAME);
}

/** Earlier releases used the editor's folder. It serves until it has been moved, which leaves a link in its place. */
export function unmovedDataFolder(): string | undefined {
  const folder = editorsDataFolder();
  return folder !== undefined && lstatSync(folder, { throwIfNoEntry: false })?.isDirectory() ? folder : undefined;
}

/** The variable wins over the setting, so that an editor and a cron job given the same one agree. */
export function resolveDataFolder(setting?: string): string {
  const fromEnvironment = process.env.SESSION_KEEPER_HOME;
  if (fromEnvironment) return path.resolve(withHome(fromEnvironment));
  if (!setting?.trim()) return unmovedDataFolder() ?? usualDataFolder();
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
