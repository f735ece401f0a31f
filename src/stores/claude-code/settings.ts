import { spawnSync } from 'node:child_process';
import { userInfo } from 'node:os';
import * as path from 'node:path';
import { t } from '@vscode/l10n';
import * as z from 'zod';
import { errorCode, errorSentence } from '../../core/errors';
import { MINUTE } from '../../core/times';
import { entriesOf, parseJson, statOf } from '../../system/files';
import { readSettingsText } from '../../system/settings-files';
import { isWindows } from '../../system/windows';
import { maybe, text } from '../fields';

export const SETTINGS = 'settings.json';
export const LOCAL_SETTINGS = 'settings.local.json';
const PROFILE = 'com.anthropic.claudecode.plist';
const MANAGED_FOLDERS: Partial<Record<NodeJS.Platform, string>> = {
  darwin: '/Library/Application Support/ClaudeCode',
  win32: 'C:\\Program Files\\ClaudeCode',
};

const settingsSchema = z.looseObject({
  cleanupPeriodDays: z.number().positive().optional(),
  desktopSessionCleanupPeriodDays: maybe(z.number()),
  plansDirectory: text,
});

/** What one source of Claude Code's settings says about its cleanup and its plans. Nothing else in it is kept. */
export interface Settings {
  /** A file or a registry key. */
  place: string;
  days?: number | undefined;
  desktopDays?: number | undefined;
  plansFolder?: string | undefined;
  /** Claude Code rejects the file or its limit. */
  isInvalid?: boolean;
  /** Why we cannot tell what it says. */
  doubt?: string;
  namesHelper?: boolean;
}

/** `undefined` if there is no such source, or nothing is set in it. */
export function settingsIn(place: string, read = readSettingsText): Settings | undefined {
  try {
    const all = settingsSchema.safeParse(parseJson(read(place)?.trim() || '{}')).data;
    if (!all) return { place, isInvalid: true };
    if (Object.keys(all).length === 0) return undefined;
    const { cleanupPeriodDays: days, desktopSessionCleanupPeriodDays: desktopDays } = all;
    return { place, days, desktopDays, plansFolder: all.plansDirectory, namesHelper: all.policyHelper != null };
  } catch (error) {
    // A log can name a project that no folder could be called.
    const isNoPath = ['ENAMETOOLONG', 'ERR_INVALID_ARG_VALUE'].includes(errorCode(error));
    return isNoPath ? undefined : { place, doubt: errorSentence(error) };
  }
}

function outputOf(program: string, args: string[]): string | undefined {
  const { error, status, stdout } = spawnSync(program, args, { encoding: 'utf8', timeout: MINUTE, windowsHide: true });
  if (error) throw error;
  return status === 0 ? stdout : undefined;
}

/** One that cannot be converted gives a text that is no JSON, and so counts as invalid. */
const readProfile = (file: string): string | undefined =>
  statOf(file) && (outputOf('/usr/bin/plutil', ['-convert', 'json', '-o', '-', file]) ?? '?');

function readRegistry(key: string): string | undefined {
  const program = path.join(process.env.SystemRoot ?? 'C:\\Windows', 'System32', 'reg.exe');
  return /\sREG_(?:EXPAND_)?SZ\s+([^]*)/.exec(outputOf(program, ['query', key, '/v', 'Settings']) ?? '')?.[1];
}

/** The later of the files overrides the earlier. */
function inManagedFiles(folder: string): Settings | undefined {
  const dropIns = path.join(folder, 'managed-settings.d');
  let files: string[];
  try {
    files = entriesOf(dropIns).flatMap(({ name }) => (/^[^.].*\.json$/.test(name) ? path.join(dropIns, name) : []));
  } catch (error) {
    return { place: dropIns, doubt: errorSentence(error) };
  }
  const all = [path.join(folder, 'managed-settings.json'), ...files.sort()].flatMap((file) => settingsIn(file) ?? []);
  const deciding =
    all.find(({ doubt, isInvalid, namesHelper }) => doubt ?? isInvalid ?? namesHelper) ??
    all.findLast(({ days }) => days !== undefined) ??
    all[0];
  return deciding && { ...deciding, desktopDays: all.findLast((each) => each.desktopDays !== undefined)?.desktopDays };
}

/** Of the administrator's sources, only the first that sets anything applies. */
export function managedSettings(root: string): Settings | undefined {
  // This folder stands for all of the machine's sources.
  const given = process.env.SESSION_KEEPER_CLAUDE_MANAGED_DIR?.trim();
  const inProfile = (...folders: string[]) => settingsIn(path.join(...folders, PROFILE), readProfile);
  const inRegistry = (hive: string) =>
    isWindows && !given ? settingsIn(`${hive}\\SOFTWARE\\Policies\\ClaudeCode`, readRegistry) : undefined;
  const profiles = given || (process.platform === 'darwin' ? '/Library/Managed Preferences' : undefined);
  const found =
    settingsIn(path.join(root, 'remote-settings.json')) ??
    (profiles && !given ? inProfile(profiles, userInfo().username) : undefined) ??
    (profiles ? inProfile(profiles) : inRegistry('HKLM')) ??
    inManagedFiles(given || (MANAGED_FOLDERS[process.platform] ?? '/etc/claude-code')) ??
    inRegistry('HKCU');
  if (found?.namesHelper) return { ...found, doubt: t`It names a policyHelper program, which can set any limit.` };
  return found?.isInvalid ? { place: found.place, doubt: t`It is not valid.` } : found;
}
