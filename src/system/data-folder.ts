import * as path from 'node:path';
import { t } from '@vscode/l10n';
import envPaths from 'env-paths';
import { KeeperError } from '../core/errors';
import { withHome } from './probes';

/** The variable wins over the setting, so that an editor and a cron job given the same one agree. */
export function resolveDataFolder(setting?: string): string {
  const fromEnvironment = process.env.SESSION_KEEPER_HOME;
  if (fromEnvironment) return path.resolve(withHome(fromEnvironment));
  if (!setting?.trim()) return envPaths('session-keeper', { suffix: '' }).data;
  const folder = withHome(setting.trim());
  if (path.isAbsolute(folder)) return folder;
  throw new KeeperError('invalid-setting', t`dataFolder is "${setting}", but must be an absolute path.`);
}

/** Exists only while the timer or the command on PATH is installed, so the editor can tell that from one `stat`. */
export const timerRecordIn = (dataFolder: string): string => path.join(dataFolder, 'timer', 'timer.json');
