import { execFile, execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { readJson, scratchEnvironment, scratchFolder } from '../support/scratch';
import { typesOf, type Types } from './json-types';

export const fixtureOf = (release: string): string => path.join(__dirname, `stored-${release}.tar.gz`);
/** What the stores held before the release removed it. */
export const originalsOf = (release: string): string => path.join(__dirname, `stored-${release}.json`);
export const interfaceOf = (release: string): string =>
  path.join(__dirname, release === '0.1.0' ? 'released.json' : `released-${release}.json`);

/** The release wrote the fixture with its clock set to this. */
export const WRITTEN_AT = '2025-03-01T12:00:00Z';
/** Commands judge as of an hour later, so that no age or expiry depends on when the tests run. */
export const NOW = '2025-03-01T13:00:00Z';

export const FOLDERS = { vtcode: 'shop', tinyagents: 'bot', 'agent-zero': 'a0-data', hermes: '.hermes' };
export type Kind = keyof typeof FOLDERS;

/** The further stores of the fixtures since 0.2.0. */
export const PLACES = {
  /** Every shape that a copy can have. */
  lab: 'lab',
  /** Copies that verifying found damaged. */
  attic: 'attic',
  /** The release followed it from `draft`. */
  moved: 'novel',
  /** It was deleted, and only its records remain. */
  lost: 'ruin',
  /** The same, and the user has taken it off the list. */
  dropped: 'scrap',
  /** Each has the name of the lost store. The user has said that the second is another project. */
  namesake: 'again/ruin',
  stranger: 'other/ruin',
  /** It moved without any sign, so its approval has lapsed. */
  lapsed: 'clone',
  /** A search of `code` found it, and nobody has opened it. */
  found: 'code/found',
  /** The user has stopped managing it. */
  left: 'code/left',
  /** The release was killed in a prune of each of these two. */
  killed: 'halted',
  killedClaude: 'laptop/.claude',
  claude: '.claude',
  codex: '.codex',
  openclaw: '.openclaw/agents/main',
};

export const claudeId = (number: number): string => `c1a0de00-0000-4000-8000-${String(number).padStart(12, '0')}`;

export const sha256 = (content: string | Buffer): string => createHash('sha256').update(content).digest('hex');

const keyOf = (root: string): string => sha256(root).slice(0, 24);
export const recordsOf = (home: string, root: string): string => path.join(home, 'data/stores', keyOf(root));

/** A fixture is recorded in a scratch folder under /tmp. */
const OLD_HOME = /\/tmp\/session-keeper-\w{6}/g;
const OLD_PATH_IN_JSON = new RegExp(`"${OLD_HOME.source}([^"]*)"`, 'g');

/** The folder's device, inode and birth time, as 0.2.0 noted them. */
function signOf(folder: string): string {
  const { dev, ino, birthtimeNs } = fs.lstatSync(folder, { bigint: true });
  return `${dev}:${ino}:${birthtimeNs}`;
}

/**
 * A new home with a release's fixture in it, as if the release had run there. So the paths in its records and scripts
 * become this home's, and the signs those of the unpacked folders. The databases, which are caches, stay stale.
 */
export function unpack(release: string, home = scratchFolder(), spelled = (file: string) => file): string {
  execFileSync('tar', ['-xpzf', fixtureOf(release), '--no-same-owner', '-C', home]);
  const data = path.join(home, 'data');
  const here = (old: string): string => old.replace(OLD_HOME, () => home);
  const edit = (file: string, change: (text: string) => string): void => {
    const text = fs.readFileSync(file, 'utf8');
    if (change(text) !== text) fs.writeFileSync(file, change(text));
  };

  const keys = new Map<string, string>();
  for (const key of fs.readdirSync(path.join(data, 'stores'))) {
    const file = path.join(data, 'stores', key, 'store.json');
    const { store, formerRoots = [], signs } = readJson(file);
    const root = here(store.root);
    if (signs?.folder && fs.existsSync(root))
      edit(file, (text) => text.replace(signs.folder, signOf(root)).replace(signs.project, signOf(path.dirname(root))));
    // Records are keyed by the path at which the store was first seen.
    const first = [store.root, ...formerRoots].find((each) => keyOf(each) === key);
    keys.set(key, keyOf(spelled(here(first))));
    fs.renameSync(path.dirname(file), path.join(data, 'stores', keys.get(key)!));
  }
  for (const name of fs.readdirSync(data, { recursive: true, encoding: 'utf8' }))
    if (name.endsWith('.json'))
      edit(path.join(data, name), (text) =>
        text
          .replace(OLD_PATH_IN_JSON, (_, rest) => JSON.stringify(spelled(home + rest)))
          .replace(/(?<=")\w{24}(?=")/g, (key) => keys.get(key) ?? key),
      );
  for (const name of ['crontab.txt', 'data/timer/run', 'data/command-line/session-keeper'])
    if (fs.existsSync(path.join(home, name))) edit(path.join(home, name), here);
  return home;
}

/** Since 0.2.0 a fixture has a `bin/crontab`, which keeps its lines in the home's `crontab.txt`. */
export function environmentOf(home: string): Record<string, string> {
  const scratch = scratchEnvironment(home);
  return { ...scratch, PATH: [path.join(home, 'bin'), scratch.PATH].join(path.delimiter) };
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
  const env = { ...process.env, ...environmentOf(home) };
  return new Promise((resolve) =>
    execFile(process.execPath, [cli, ...args], { env, cwd: home }, (error, stdout) =>
      resolve({ exit: error ? (error.code ?? error.signal) : 0, stdout }),
    ),
  );
}

/** Command lines that run in turn on one store of a fresh copy of a fixture. */
export interface Script {
  fixture: string;
  dir: string;
  kind?: string;
  lines: string[];
}

export interface Printed {
  line: string;
  exit: unknown;
  errorCode?: string;
  types: Types;
}

/** A `--dir` or `--now` in a line wins. */
export async function play(cli: string, { fixture, dir, kind, lines }: Script): Promise<Printed[]> {
  const home = unpack(fixture);
  const printed: Printed[] = [];
  for (const line of lines) {
    const common = ['--dir', dir, ...(kind ? ['--kind', kind] : []), '--now', NOW, '--json'];
    const { exit, stdout } = await runIn(home, cli, [...common, ...line.split(' ')]);
    const json = JSON.parse(stdout || '{}');
    printed.push({ line, exit, errorCode: json.error?.code, types: typesOf(json) });
  }
  return printed;
}

/** The scripts with which 0.1.0 was recorded. */
export const firstScripts = () =>
  Object.entries<{ line: string; exit: number; errorCode?: string; keys: string }[]>(
    readJson(interfaceOf('0.1.0')).json,
  ).map(([kind, steps]) => ({ fixture: '0.1.0', dir: FOLDERS[kind as Kind], kind, steps }));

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
