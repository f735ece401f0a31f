import { execFileSync, spawnSync } from 'node:child_process';
import * as fs from 'node:fs';
import { homedir, tmpdir } from 'node:os';
import * as path from 'node:path';
import which from 'which';
import { PROJECT } from '../support/scratch';

// One scratch Wine for a whole run. Mocha's workers learn of it through the environment.

const VSIX = path.join(PROJECT, 'session-keeper-win32-x64.vsix');
export const INSTALLED = 'Програми 程序';

/** Wine links the Windows user's folders into HOME, and reads file names by the locale. */
export const wineEnvironment = (scratch: string): NodeJS.ProcessEnv => ({
  PATH: process.env.PATH,
  HOME: scratch,
  LC_ALL: 'C.UTF-8',
  WINEPREFIX: path.join(scratch, 'prefix'),
  WINEDEBUG: '-all',
  // Without this it offers to download .NET and a browser.
  WINEDLLOVERRIDES: 'mscoree,mshtml,winemenubuilder.exe=',
});

/**
 * Arguments for `setarch`. Linux puts a process's heap at a random address, and now and then on one that Debian's Wine
 * needs, which then fails to start. So Wine and its children run with fixed addresses.
 */
export const WINE = ['--addr-no-randomize', 'wine'];

let scratch: string | undefined;

export function mochaGlobalSetup(): void {
  const node = process.env.WINDOWS_NODE ?? path.join(homedir(), '.cache/session-keeper/windows-node/node.exe');
  if (!which.sync('wine', { nothrow: true }) || !fs.existsSync(node)) {
    if (process.env.REQUIRE_WINE === '1') throw new Error(`These tests need wine, and ${node}.`);
    return;
  }
  scratch = fs.realpathSync(fs.mkdtempSync(path.join(tmpdir(), 'session-keeper-wine-')));
  const options = { env: wineEnvironment(scratch), stdio: 'ignore' } as const;
  fs.mkdirSync(path.join(scratch, 'prefix'));
  // It would otherwise start anew for each command.
  execFileSync('wineserver', ['--persistent=600'], options);
  execFileSync('setarch', [...WINE, 'winecfg', '-v', 'win10'], options);
  execFileSync('unzip', ['-q', VSIX, 'extension/dist/*', '-d', path.join(scratch, INSTALLED)]);
  Object.assign(process.env, { WINE_SCRATCH: scratch, WINDOWS_NODE: node });
}

export function mochaGlobalTeardown(): void {
  if (scratch === undefined) return;
  for (const flag of ['--kill', '--wait']) spawnSync('wineserver', [flag], { env: wineEnvironment(scratch) });
  fs.rmSync(scratch, { recursive: true, force: true });
}
