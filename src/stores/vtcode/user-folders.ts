import { homedir } from 'node:os';
import * as path from 'node:path';
import { parse } from 'smol-toml';
import * as z from 'zod';
import { unlessItFails } from '../../core/errors';
import { readSettingsText } from '../../system/settings-files';

// Where VT Code keeps what belongs to the user rather than to one workspace.

const macFolder = (): string => path.join(homedir(), 'Library/Application Support/com.vinhnx.vtcode');
const windowsFolder = (): string => path.join(process.env.APPDATA ?? homedir(), 'vinhnx/vtcode');

/** A relative path in an XDG variable is ignored. */
const xdgFolder = (given = '', usual: string): string =>
  path.join(path.isAbsolute(given) ? given : path.join(homedir(), usual), 'vtcode');

export function stateFolder(): string {
  if (process.platform === 'darwin') return path.join(macFolder(), 'state');
  if (process.platform === 'win32') return path.join(windowsFolder(), 'state');
  return xdgFolder(process.env.XDG_STATE_HOME, '.local/state');
}

export function configFolder(): string {
  if (process.env.VTCODE_CONFIG) return process.env.VTCODE_CONFIG;
  if (process.platform === 'darwin') return macFolder();
  if (process.platform === 'win32') return path.join(windowsFolder(), 'config');
  return xdgFolder(process.env.XDG_CONFIG_HOME, '.config');
}

export function cacheFolder(): string {
  if (process.platform === 'darwin') return path.join(homedir(), 'Library/Caches/com.vinhnx.vtcode');
  if (process.platform === 'win32') return path.join(windowsFolder(), 'cache');
  return xdgFolder(process.env.XDG_CACHE_HOME, '.cache');
}

/** Earlier builds kept settings and state together here. */
export const earlierFolder = (): string => process.env.VTCODE_HOME || path.join(homedir(), '.vtcode');

/** The nearest settings of the store's workspace, or of the user, that can be read and fit the schema. */
export const configured = <T>(root: string, schema: z.ZodType<T>): T | undefined =>
  [path.dirname(root), root, configFolder(), earlierFolder()]
    .map((folder) => unlessItFails(() => schema.parse(parse(readSettingsText(path.join(folder, 'vtcode.toml')) ?? ''))))
    .find(Boolean);
