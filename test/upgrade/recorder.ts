import assert from 'node:assert/strict';
import { fork, spawnSync } from 'node:child_process';
import { on, once } from 'node:events';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { readJson, scratchFolder, writeFile } from '../support/scratch';
import { DAY, type TestStore } from '../support/vtcode-store';
import { environmentOf, WRITTEN_AT } from './fixture';

// The scratch home in which a release is recorded, and the ways to run it there. Importing this sets the clock back.

if (!process.argv[2]) throw new Error("Give the path of a release's dist folder.");
export const manifest = readJson(path.resolve(process.argv[2], '../package.json'));
export const home = scratchFolder();
Object.assign(process.env, environmentOf(home));

// A date in the past makes the fixture old from its first day, so a test that leans on the present fails at once.
export const start = Date.parse(WRITTEN_AT);
const behind = Date.now() - start;
Date.now = () => start;

// The timer names its copy of a build after the time of this file, and every later build must count as newer.
const dist = path.join(scratchFolder(), 'dist');
export const cli = path.join(dist, 'cli.js');
fs.cpSync(process.argv[2], dist, { recursive: true });
fs.utimesSync(cli, start / 1000, start / 1000);

const preload = (code: string): string[] => ['--require', writeFile(path.join(scratchFolder(), 'first.cjs'), code)];
const setClock = preload(`const { now } = Date; Date.now = () => now() - ${behind};`);

export const originals: Record<string, unknown> = {};

/** The writers leave some files with the real time. */
export function backdate(folder: string): void {
  for (const name of fs.readdirSync(folder, { recursive: true, encoding: 'utf8' })) {
    const file = path.join(folder, name);
    if (fs.statSync(file).mtimeMs > start + DAY) fs.utimesSync(file, start / 1000 - 3600, start / 1000 - 3600);
  }
}

interface Run {
  workspace: string;
  /** Code that runs in the release's process before the release does. */
  first?: string;
  node?: string;
  env?: Record<string, string>;
  /** The exit code or the signal that it must end with. */
  ending?: number | string;
}

/** Runs the release's command line, and returns its JSON. */
export function release({ workspace, first, node = process.execPath, env, ending = 0 }: Run, ...args: string[]) {
  backdate(workspace);
  const { status, signal, stdout, stderr } = spawnSync(
    node,
    [...setClock, ...(first ? preload(first) : []), cli, '--dir', workspace, '--json', ...args],
    { env: { ...process.env, ...env }, encoding: 'utf8' },
  );
  assert.equal(status ?? signal, ending, `${args.join(' ')}: ${stdout}${stderr}`);
  return JSON.parse(stdout || '{}');
}

/** Some records only the editor writes, such as its settings. It does so through the worker. */
export async function inEditor({ root, workspace }: TestStore, operation: string, request: object, settings = {}) {
  const worker = fork(path.join(dist, 'worker.js'), { execArgv: setClock, serialization: 'advanced' });
  const store = { kind: 'vtcode', root, name: path.basename(workspace) };
  const target = { store, frontEnd: 'editor', trusted: true, limits: {}, ...settings };
  worker.send({ type: 'call', id: 1, operation, target, request });
  try {
    for await (const [{ type, message, result }] of on(worker, 'message')) {
      assert.notEqual(type, 'error', message);
      if (type === 'result') return result;
    }
  } finally {
    worker.disconnect();
    await once(worker, 'exit');
  }
}
