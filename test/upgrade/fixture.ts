import { execFile, execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { readJson, scratchEnvironment, scratchFolder } from '../support/scratch';

export const FIXTURE = path.join(__dirname, 'stored-0.1.0.tar.gz');
/** What the stores held before the release removed it. */
export const ORIGINALS = path.join(__dirname, 'stored-0.1.0.json');
export const RELEASED = path.join(__dirname, 'released.json');

/** The release wrote the fixture with its clock set to this. */
export const WRITTEN_AT = '2025-03-01T12:00:00Z';
/** Commands judge as of an hour later, so that no age or expiry depends on when the tests run. */
export const NOW = '2025-03-01T13:00:00Z';

export const FOLDERS = { vtcode: 'shop', tinyagents: 'bot', 'agent-zero': 'a0-data', hermes: '.hermes' };
export type Kind = keyof typeof FOLDERS;

export const sha256 = (content: string | Buffer): string => createHash('sha256').update(content).digest('hex');

export const recordsOf = (home: string, root: string): string =>
  path.join(home, 'data/stores', sha256(root).slice(0, 24));

/** A new home with the fixture in it. Records are keyed by the store's path, so they are moved to the new one's key. */
export function unpack(home = scratchFolder(), spelled = (file: string) => file): string {
  execFileSync('tar', ['-xpzf', FIXTURE, '--no-same-owner', '-C', home]);
  for (const key of fs.readdirSync(path.join(home, 'data/stores'))) {
    const file = path.join(home, 'data/stores', key, 'store.json');
    const text = fs.readFileSync(file, 'utf8');
    const { root } = readJson(file).store;
    const moved = spelled(root.replace(/^.*\/session-keeper-\w+/, home));
    fs.writeFileSync(file, text.replace(JSON.stringify(root), JSON.stringify(moved)));
    fs.renameSync(path.dirname(file), recordsOf(home, moved));
  }
  return home;
}

/** The mode, time to the second and content of a file, or of each file under a folder. */
export function filesIn(target: string): Record<string, string> {
  const names = fs.statSync(target).isDirectory()
    ? fs.readdirSync(target, { recursive: true, encoding: 'utf8' })
    : [''];
  return Object.fromEntries(
    names.sort().map((name) => {
      const file = path.join(target, name);
      const stats = fs.statSync(file);
      const mode = (stats.mode & 0o777).toString(8);
      if (stats.isDirectory()) return [name, `${mode} folder`];
      return [name, `${mode} ${Math.floor(stats.mtimeMs / 1000)} ${sha256(fs.readFileSync(file)).slice(0, 16)}`];
    }),
  );
}

/** Does not block, so that several homes can be worked on at once. */
export function runIn(home: string, cli: string, args: string[]): Promise<{ exit: unknown; stdout: string }> {
  const env = { ...process.env, ...scratchEnvironment(home) };
  return new Promise((resolve) =>
    execFile(process.execPath, [cli, ...args], { env, cwd: home }, (error, stdout) =>
      resolve({ exit: error ? (error.code ?? error.signal) : 0, stdout }),
    ),
  );
}

/** The path of every key, such as `sessions[].pin.reason`. */
function keysOf(value: unknown, at = ''): string[] {
  if (Array.isArray(value)) return value.flatMap((each) => keysOf(each, `${at}[]`));
  if (typeof value !== 'object' || value === null) return [];
  return Object.entries(value).flatMap(([key, inner]) => {
    const here = at ? `${at}.${key}` : key;
    return [here, ...keysOf(inner, here)];
  });
}

export interface Printed {
  line: string;
  exit: unknown;
  errorCode?: string;
  keys: string;
}

/** Runs the command lines in turn on one store of a fresh copy of the fixture. */
export async function play(cli: string, kind: Kind, lines: string[]): Promise<Printed[]> {
  const home = unpack();
  const printed: Printed[] = [];
  for (const line of lines) {
    const common = ['--dir', FOLDERS[kind], '--kind', kind, '--now', NOW, '--json'];
    const { exit, stdout } = await runIn(home, cli, [...common, ...line.split(' ')]);
    const json = JSON.parse(stdout || '{}');
    printed.push({ line, exit, errorCode: json.error?.code, keys: [...new Set(keysOf(json))].sort().join(' ') });
  }
  return printed;
}

/** The flags in a command's help, with `<>` after one that takes a value and `<...>` after one that takes several. */
export async function flagsOf(cli: string, command: string): Promise<string[]> {
  const { stdout } = await runIn(scratchFolder(), cli, [command, '--help']);
  // An unknown command gets the general help.
  if (!new RegExp(`^Usage: session-keeper (\\S+\\|)?${command}[ |\\n]`).test(stdout))
    throw new Error(`There is no command "${command}".`);
  return [...stdout.matchAll(/^ {2}(?:-\w, )?(--[\w-]+)( <[^>]*?(\.\.\.)?>)?/gm)].map(([, flag, value, several]) =>
    value ? `${flag} <${several ?? ''}>` : flag,
  );
}

interface Manifest {
  contributes: { commands: { command: string }[]; configuration: Section | Section[] };
}
type Section = { properties: Record<string, Record<string, unknown>> };

export const commandsOf = ({ contributes }: Manifest): string[] => contributes.commands.map(({ command }) => command);

export const settingsOf = ({ contributes }: Manifest) =>
  [contributes.configuration]
    .flat()
    .flatMap(({ properties }) => Object.entries(properties))
    .map(([id, setting]) => ({ id, type: setting.type, default: setting.default, scope: setting.scope }));
