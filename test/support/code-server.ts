import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import * as fs from 'node:fs';
import { homedir } from 'node:os';
import * as path from 'node:path';
import which from 'which';
import { PROJECT, readJson, scratchEnvironment, scratchFolder, writeFile } from './scratch';

export const VSIX = path.join(PROJECT, 'session-keeper.vsix');
const DEFAULT_PREFIX = '.cache/session-keeper/code-server';
export const INSTALL_CODE_SERVER = `micromamba create -y -p ~/${DEFAULT_PREFIX} -c conda-forge code-server=4.114.0`;

/** Looked up once, before the tests move HOME. */
export const codeServerCommand: string[] | undefined = (() => {
  const onPath = which.sync('code-server', { nothrow: true });
  const prefixes = [
    process.env.CODE_SERVER_PREFIX,
    path.join(homedir(), DEFAULT_PREFIX),
    onPath && path.resolve(onPath, '../..'),
  ];
  for (const prefix of prefixes) {
    // conda-forge's wrapper script picks the wrong Node and splits arguments, so we go past it.
    const entry = prefix && path.join(prefix, 'share/code-server/out/node/entry.js');
    if (entry && fs.existsSync(entry)) return [path.join(prefix, 'bin/node'), entry];
  }
  return onPath ? [onPath] : undefined;
})();

export interface ServerOptions {
  /** A scratch folder for the editor's settings and extensions. */
  home: string;
  askForTrust?: boolean;
}

export interface WindowOptions {
  /** The scratch home of the window's extensions and terminals. */
  home?: string;
  settings?: object;
  env?: Record<string, string>;
}

export const QUIET_SETTINGS = {
  'workbench.startupEditor': 'none',
  'chat.disableAIFeatures': true,
  'workbench.secondarySideBar.defaultVisibility': 'hidden',
  'workbench.tips.enabled': false,
  'git.enabled': false,
  'sessionKeeper.offerSetup': false,
  'telemetry.telemetryLevel': 'off',
};

const MACHINE_SETTINGS = [readJson(path.join(PROJECT, 'package.json')).contributes.configuration]
  .flat()
  .flatMap(({ properties }) => Object.keys(properties).filter((name) => properties[name].scope === 'machine'));

/** The extensions folder as the editor's own installer left it. Installing takes seconds, so later editors get a copy. */
let installed: string | undefined;

/** The server hands its own environment to each new window's extensions. This reads it anew at every connection. */
const followEnvironment = (file: string): string => `
  require('node:diagnostics_channel').subscribe('net.server.socket', () => {
    const { set, unset } = JSON.parse(require('node:fs').readFileSync(${JSON.stringify(file)}, 'utf8'));
    for (const name of unset) delete process.env[name];
    Object.assign(process.env, set);
  });`;

/**
 * The editor reads a workspace file and its own cache of that file at once, and opens no folder if an empty cache
 * answers last. So the cache is filled first, as an earlier window would have. It goes by a hash of the file's address.
 */
function cacheWorkspaceFile(userData: string, origin: string, file: string): void {
  const address = origin.replace('http', 'vscode-remote') + file;
  const id = [...address].reduce((hash, letter) => (hash * 31 + letter.charCodeAt(0)) | 0, 149417).toString(16);
  const cache = path.join(userData, 'User/caches/CachedConfigurations/workspaces', id, 'workspace.json');
  writeFile(cache, JSON.stringify({ content: fs.readFileSync(file, 'utf8') }));
}

export type CodeServer = Awaited<ReturnType<typeof startCodeServer>>;

/** Serves a real VS Code on loopback, with our VSIX installed. */
export async function startCodeServer({ home, askForTrust }: ServerOptions) {
  const [program, ...entry] = codeServerCommand!;
  const userData = path.join(home, 'user-data');
  const extensions = path.join(home, 'extensions');
  const common = [...entry, '--user-data-dir', userData, '--disable-telemetry', '--disable-update-check'];
  const inherited = Object.entries(process.env).filter(([name]) => !/^(VSCODE_|CODE_SERVER_|PORT$)/.test(name));
  const options = { env: { ...Object.fromEntries(inherited), ...scratchEnvironment(home), EXTENSIONS_GALLERY: '{}' } };
  const environmentFile = path.join(userData, 'environment.json');
  let earlierVariables: string[] = [];

  function prepareWindow({ home: windowHome = home, settings: given, env }: WindowOptions): void {
    const settings = { ...QUIET_SETTINGS, ...given };
    const set = { ...scratchEnvironment(windowHome), ...env };
    writeFile(environmentFile, JSON.stringify({ set, unset: earlierVariables }));
    earlierVariables = Object.keys(set);
    writeFile(path.join(userData, 'User/settings.json'), JSON.stringify(settings));
    // In a remote window, the user's own file counts for these only until the editor has learnt their scope.
    const forMachine = Object.entries(settings).filter(([name]) => MACHINE_SETTINGS.includes(name));
    writeFile(path.join(userData, 'Machine/settings.json'), JSON.stringify(Object.fromEntries(forMachine)));
  }
  prepareWindow({});
  const install = (folder: string): string => {
    execFileSync(program, [...common, '--extensions-dir', folder, '--install-extension', VSIX], {
      ...options,
      stdio: 'pipe',
    });
    return folder;
  };
  // The installer also lists the extensions that a test has put in the folder, and a copy would not.
  if (fs.existsSync(extensions)) install(extensions);
  else {
    if (!installed || !fs.existsSync(installed)) installed = install(scratchFolder());
    fs.cpSync(installed, extensions, { recursive: true });
  }

  const serve = ['--extensions-dir', extensions, '--bind-addr', '127.0.0.1:0', '--auth', 'none', '--disable-proxy'];
  if (!askForTrust) serve.push('--disable-workspace-trust');
  const preload = writeFile(path.join(userData, 'environment.cjs'), followEnvironment(environmentFile));
  const server = spawn(program, [...common, ...serve], {
    // A terminal's shell outlives the server for a moment, and would save its history into a folder that is being removed.
    env: { ...options.env, HISTFILE: '/dev/null', NODE_OPTIONS: `--require ${JSON.stringify(preload)}` },
    detached: true,
    stdio: ['ignore', 'pipe', 'pipe'],
  });
  const exited = once(server, 'exit');
  let output = '';
  const origin = await new Promise<string>((resolve, reject) => {
    const read = (chunk: Buffer): void => {
      const found = /http:\/\/127\.0\.0\.1:\d+/.exec((output += chunk));
      if (found) resolve(found[0]);
    };
    server.stdout.on('data', read);
    server.stderr.on('data', read);
    void exited.then(() => reject(new Error(`code-server ended:\n${output}`)));
  });

  return {
    origin,
    userData,
    extensions,
    prepareWindow,
    urlOf(opened: string): string {
      const isWorkspaceFile = opened.endsWith('.code-workspace');
      if (isWorkspaceFile) cacheWorkspaceFile(userData, origin, opened);
      return `${origin}/?${isWorkspaceFile ? 'workspace' : 'folder'}=${encodeURIComponent(opened)}`;
    },
    async stop() {
      // It leads a process group of its own, which holds its extension hosts too.
      process.kill(-server.pid!, 'SIGKILL');
      await exited;
    },
  };
}
