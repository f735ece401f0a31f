import assert from 'node:assert/strict';
import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { eventually, scratchEnvironment, scratchFolder } from '../support/scratch';
import { INSTALLED, WINE, wineEnvironment } from './prefix';

const scratch = (): string => process.env.WINE_SCRATCH!;
const node = (): string => process.env.WINDOWS_NODE!;

/** Wine's drive Z: is the root folder. */
export const spelled = (file: string): string => `Z:${file.replaceAll('/', '\\')}`;
export const local = (file: string): string => file.slice(2).replaceAll('\\', '/');
/** As VS Code spells it. */
export const withSmallDrive = (file: string): string => `z${spelled(file).slice(1)}`;

export const inPrefix = (...names: string[]): string => path.join(scratch(), 'prefix', ...names);
export const inHome = (...names: string[]): string => path.join(process.env.HOME!, ...names);

/** Its tests get a home, and so a data folder, with spaces and three scripts in its name. */
export function describeOnWindows(title: string, tests: () => void): void {
  describe(`on Windows, ${title}`, () => {
    before(function () {
      if (!process.env.WINE_SCRATCH) this.skip();
    });
    beforeEach(() => {
      const home = path.join(scratchFolder(), 'Zoë Петрова 山田');
      fs.mkdirSync(home);
      Object.assign(process.env, scratchEnvironment(home));
    });
    tests();
  });
}

export interface Start {
  cwd?: string;
  variables?: Record<string, string>;
}

/** Windows' Node cannot write to a Unix pipe, so the output goes through a file. */
export function runOnWindows(program: string, args: string[], { cwd = inHome(), variables }: Start = {}) {
  const own = Object.entries(scratchEnvironment(inHome())).filter(([, value]) => value.startsWith(inHome()));
  const all = { ...Object.fromEntries(own.map(([name, value]) => [name, spelled(value)])), ...variables };
  const env = { ...wineEnvironment(scratch()), WINDOWS_VARIABLES: JSON.stringify(all) };
  const files = ['out', 'err'].map((name) => path.join(scratchFolder(), name));
  const fds = files.map((file) => fs.openSync(file, 'w'));
  const { status } = spawnSync('setarch', [...WINE, program, ...args], {
    cwd,
    env,
    stdio: ['ignore', ...fds],
    timeout: 120_000,
  });
  fds.forEach((fd) => fs.closeSync(fd));
  const [stdout, stderr] = files.map((file) => fs.readFileSync(file, 'utf8'));
  return { status, stdout, stderr };
}

/** Runs the packaged command line, and returns its JSON with the exit code as `exit`. */
export function cliWith(start: Start, ...args: string[]) {
  const script = spelled(path.join(scratch(), INSTALLED, 'extension/dist/cli.js'));
  const preload = ['--require', spelled(path.join(__dirname, 'stricter.cjs'))];
  const { status, stdout, stderr } = runOnWindows(node(), [...preload, script, '--json', ...args], start);
  if (!stdout) throw new Error(`No output from ${args.join(' ')}, exit ${status}: ${stderr}`);
  return { ...JSON.parse(stdout), exit: status };
}

export const cli = ({ workspace }: { workspace: string }, ...args: string[]) =>
  cliWith({}, '--dir', spelled(workspace), ...args);

/** Runs commands that must succeed. It changes the case of the drive letter from each to the next, in every path. */
export function commandsOn(folder: string) {
  let count = 0;
  return (...args: string[]) => {
    const spell = count++ % 2 ? spelled : withSmallDrive;
    const result = cliWith(
      { variables: { SESSION_KEEPER_HOME: spell(inHome('data')) } },
      '--dir',
      spell(folder),
      ...args,
    );
    assert.equal(result.exit, 0, `${args.join(' ')}: ${JSON.stringify(result)}`);
    return result;
  };
}

/** Node and Rust let others rename and delete a file that they have open. Most other programs do not. */
export type Sharing = 'shared' | 'unshared';

const HOLDER = `const fs = require('fs'), [file, flags, sign] = process.argv.slice(1);
  fs.openSync(file, Number(flags));
  fs.writeFileSync(sign, '');
  setInterval(() => fs.existsSync(sign) || process.exit(), 20);`;

/** Another Windows process has the file open meanwhile. */
export async function whileOpen(file: string, sharing: Sharing, work: () => void): Promise<void> {
  const sign = path.join(scratchFolder(), 'held');
  const flags = String(fs.constants.O_RDWR | (sharing === 'shared' ? 0 : 0x10000000));
  const holder = spawn('setarch', [...WINE, node(), '-e', HOLDER, spelled(file), flags, spelled(sign)], {
    env: wineEnvironment(scratch()),
    stdio: 'ignore',
  });
  const ended = once(holder, 'exit');
  await eventually(() => fs.existsSync(sign));
  try {
    work();
  } finally {
    fs.rmSync(sign);
    await ended;
  }
}
