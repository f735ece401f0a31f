import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { pathToFileURL } from 'node:url';
import { PROJECT, scratchFolder, writeFile } from '../support/scratch';
import { assertMainJob, commandLine, pruneDatabase } from './main-job';

// Taken before the hooks move HOME, so that npm finds its settings and its cache.
const npmEnvironment = Object.fromEntries(
  Object.entries(process.env).filter(([name]) => !/^npm_(lifecycle|package|config_local_prefix)/.test(name)),
);
const npm = (cwd: string, ...args: string[]): string =>
  execFileSync('npm', args, { cwd, env: npmEnvironment, encoding: 'utf8', stdio: 'pipe' });

describe("the command line's package", () => {
  function install(what: string) {
    const folder = path.dirname(writeFile(path.join(scratchFolder(), 'package.json'), '{}'));
    npm(folder, 'install', '--no-audit', '--no-fund', what);
    const run = commandLine(path.join(folder, 'node_modules/.bin/session-keeper'));
    return { run, dist: path.join(folder, 'node_modules/session-keeper/dist') };
  }

  it("does the main job from npm's tarball, and without its native parts says what it cannot do", async () => {
    const folder = scratchFolder();
    npm(PROJECT, 'pack', '--pack-destination', folder);
    const { run, dist } = install(path.join(folder, fs.readdirSync(folder)[0]));
    await assertMainJob(run);
    assert.equal(pruneDatabase(run).removed.length, 1);
    fs.rmSync(path.join(dist, 'native'), { recursive: true });
    // Without the native SQLite there is no index, and a search reads the sessions themselves.
    await assertMainJob(run, 0);
    assert.match(pruneDatabase(run).error.message, /native SQLite did not load.*Other stores still work/);
  });

  it('does the main job when installed from a git URL', async () => {
    const { run } = install(`git+${pathToFileURL(PROJECT).href}`);
    await assertMainJob(run);
    assert.equal(pruneDatabase(run).removed.length, 1);
  });
});
