import * as fs from 'node:fs';
import { homedir } from 'node:os';
import * as path from 'node:path';
import { t } from '@vscode/l10n';
import { KeeperError } from '../../core/errors';
import { realPathOf, statOf } from '../../system/files';
import { findProgram, foldersOnPath } from '../../system/programs';
import { isOurScript, scriptIn, scriptText, writeScript } from '../../system/scripts';
import type { HomeContext } from '../records/context';
import { launcherOf, renewLauncher, withLauncherLock } from './launcher';
import { timerRecord } from './records';

const NAME = 'session-keeper';
/** Windows puts this folder on each user's PATH, as most Linux systems do with the other. */
const FOLDER = process.platform === 'win32' ? 'AppData/Local/Microsoft/WindowsApps' : '.local/bin';

export const commandOnPath = (): string => scriptIn(path.join(homedir(), FOLDER), NAME);

/** Why typing its name would not start it. */
function caveatOf(file: string): string | null {
  const folder = path.dirname(file);
  if (!foldersOnPath().map(realPathOf).includes(realPathOf(folder)))
    return t`Add ${folder} to your PATH to run it by name.`;
  const first = findProgram(NAME, { orScript: true }) ?? file;
  return isOurScript(realPathOf(first)) ? null : t`${first} comes earlier on your PATH, and runs in its place.`;
}

export async function installCommandLine(home: HomeContext): Promise<{ file: string; caveat: string | null }> {
  const file = commandOnPath();
  if (statOf(file) && !isOurScript(file))
    throw new KeeperError('name-taken', t`${file} exists, and Session Keeper did not write it. Move it away first.`);
  await withLauncherLock(home, () => {
    renewLauncher(home);
    // The record makes the editor renew the launcher after an update.
    if (!timerRecord(home).read()) timerRecord(home).write({ turnedOn: null });
    fs.mkdirSync(path.dirname(file), { recursive: true });
    writeScript(file, scriptText({ program: launcherOf(home) }));
  });
  return { file, caveat: caveatOf(file) };
}
