import * as path from 'node:path';
import { t } from '@vscode/l10n';
import { parse } from 'smol-toml';
import * as z from 'zod';
import { KeeperError, unlessItFails } from '../../core/errors';
import { MIB } from '../../core/sizes';
import { decodeText, entriesOf, parseJson, readBytes, realPathOf, statOf } from '../../system/files';
import { withHome } from '../../system/probes';
import { readSettingsText } from '../../system/settings-files';
import { DESKTOP_STATE, SQLITE_HOME, STATE_DATABASE } from './locator';

// Where Codex keeps its pins. Each function throws if a place that should have them cannot be read.

const configSchema = z.object({ sqlite_home: z.string().optional() });
const desktopSchema = z.object({ 'pinned-thread-ids': z.array(z.string()).nullish() });
/** Codex makes these only beside a state database. */
const SIGN_OF_STATE = /^(state_\d+\.sqlite-wal|thread_history_\d+\.sqlite)$/;

const unknown = (message: string): KeeperError => new KeeperError('unknown-pins', message);

/** Nothing else is taken from the settings. A parser's message would quote them, and they can hold keys. */
function configuredFolder(root: string): { folder: string; by: string } | undefined {
  const file = path.join(root, 'config.toml');
  let given: string | undefined;
  try {
    const text = readSettingsText(file) ?? '';
    if (text.includes('sqlite_home')) given = configSchema.parse(parse(text)).sqlite_home;
  } catch {
    throw unknown(t`${file} cannot be read, and may say where they are. Repair it.`);
  }
  const [value, by] = given ? [given, file] : [process.env[SQLITE_HOME]?.trim(), SQLITE_HOME];
  return value ? { folder: path.resolve(root, withHome(value)), by } : undefined;
}

/** Where the settings move the terminal's log to, if they do and can be read. */
export function configuredLogFolder(root: string): string[] {
  const given = unlessItFails(() => parse(readSettingsText(path.join(root, 'config.toml')) ?? '').log_dir);
  const folders = typeof given === 'string' ? [path.resolve(root, withHome(given))] : [];
  return folders.filter((folder) => folder !== path.join(root, 'log'));
}

/** The desktop app can have a set of its own, and need not have the terminal's environment. */
export const usualDatabaseFolders = (root: string): string[] => [root, path.join(root, 'sqlite')];

export const databaseFolders = (root: string): string[] => [
  ...new Set([configuredFolder(root)?.folder ?? [], usualDatabaseFolders(root)].flat()),
];

/** The newest in each folder, since earlier numbers are what an update left behind. The one in use comes first. */
export function stateDatabases(root: string): string[] {
  const numberOf = (name: string): number => Number(STATE_DATABASE.exec(name)?.[1] ?? -1);
  const configured = configuredFolder(root);
  return databaseFolders(root).flatMap((folder) => {
    const names = entriesOf(folder).map(({ name }) => name);
    const [newest = ''] = names.sort((a, b) => numberOf(b) - numberOf(a));
    if (numberOf(newest) >= 0) return path.join(folder, newest);
    if (folder === configured?.folder)
      throw unknown(
        t`${configured.by} puts its databases in ${folder}, which has none. Connect that drive, start Codex once, or correct sqlite_home.`,
      );
    if (!configured && folder === root && names.some((name) => SIGN_OF_STATE.test(name)))
      throw unknown(t`Its state database is missing from ${folder}. Put it back, or start Codex once.`);
    return [];
  });
}

/** Early builds of the desktop app keep their pins only here. */
export function desktopPins(root: string): string[] {
  const file = path.join(root, DESKTOP_STATE);
  if (!statOf(file)) return [];
  try {
    return (
      desktopSchema.parse(parseJson(decodeText(readBytes(realPathOf(file), 256 * MIB))))['pinned-thread-ids'] ?? []
    );
  } catch {
    throw unknown(t`${file} cannot be read. Repair it, or move it away if you have no pins in the desktop app.`);
  }
}
