import { spawnSync } from 'node:child_process';
import { once } from 'node:events';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { parseArgs } from 'node:util';
import which from 'which';
import { CLI } from './cli';
import { codeServerCommand, INSTALL_CODE_SERVER, QUIET_SETTINGS, startCodeServer } from './code-server';
import { makeDemo } from './demo';
import { holdLock, releaseLocks } from './locks';
import { PROJECT, scratchEnvironment, scratchFolder, writeFile } from './scratch';

// `npm start`: shows the extension at work on a demo workspace, or on the folder given.

async function main(): Promise<void> {
  const { values, positionals } = parseArgs({
    allowPositionals: true,
    options: { 'demo-in': { type: 'string' }, 'no-open': { type: 'boolean' } },
  });
  const home = values['demo-in'] ? path.resolve(values['demo-in']) : scratchFolder();
  const given = positionals[0] && path.resolve(process.env.INIT_CWD ?? '.', positionals[0]);
  const workspace = given || path.join(home, 'shop');
  if (!fs.existsSync(workspace) && given) throw new Error(`No such folder: ${given}`);
  if (!fs.existsSync(workspace)) {
    const { store, live } = makeDemo(workspace);
    if (process.platform !== 'win32') await holdLock(store.file(live, 'session.lock'));
  }

  const env = { ...process.env, ...scratchEnvironment(home) };
  for (const command of ['status', 'prune']) {
    console.log(`\n$ session-keeper ${command}`);
    spawnSync(process.execPath, [CLI, command, '--dir', workspace], { env, stdio: 'inherit' });
  }
  console.log(`\nThis run keeps its records in ${env.SESSION_KEEPER_HOME}.`);
  if (!values['no-open']) await openEditor(workspace, home);
}

async function openEditor(workspace: string, home: string): Promise<void> {
  const hasDisplay = process.platform !== 'linux' || process.env.DISPLAY || process.env.WAYLAND_DISPLAY;
  const desktop = hasDisplay && which.sync('code', { nothrow: true });
  if (desktop) {
    const userData = path.join(home, 'user-data');
    writeFile(path.join(userData, 'User/settings.json'), JSON.stringify(QUIET_SETTINGS));
    const args = ['--wait', `--user-data-dir=${userData}`, `--extensions-dir=${path.join(home, 'extensions')}`];
    args.push(`--extensionDevelopmentPath=${PROJECT}`, workspace);
    const shell = process.platform === 'win32';
    const quote = (word: string): string => (shell ? `"${word}"` : word);
    const env = { ...process.env, SESSION_KEEPER_HOME: scratchEnvironment(home).SESSION_KEEPER_HOME };
    if (spawnSync(quote(desktop), args.map(quote), { env, shell, stdio: 'inherit' }).status === 0) return;
  }
  if (!codeServerCommand) {
    console.log(`\nTo see it in an editor, put VS Code's "code" command on your PATH, or install code-server:`);
    return console.log(`  ${INSTALL_CODE_SERVER}`);
  }
  if (spawnSync('npm run package', { cwd: PROJECT, shell: true }).status !== 0)
    throw new Error('"npm run package" failed.');
  const server = await startCodeServer({ home });
  console.log(`\nOpen ${server.urlOf(workspace)}\nCtrl+C stops the editor.`);
  await Promise.race(['SIGINT', 'SIGTERM', 'SIGHUP'].map((signal) => once(process, signal)));
  await server.stop();
}

main()
  .catch((error) => {
    console.error(error.message);
    process.exitCode = 1;
  })
  .finally(releaseLocks);
