import assert from 'node:assert/strict';
import { execFileSync, spawnSync } from 'node:child_process';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { pathToFileURL } from 'node:url';
import { idsOf } from '../support/cli';
import { holdLock } from '../support/locks';
import { PROJECT, scratchFolder, writeFile } from '../support/scratch';
import { TinyStore } from '../support/tinyagents-store';
import { TestStore } from '../support/vtcode-store';

// Taken before the hooks move HOME, so that npm finds its settings and its cache.
const npmEnvironment = Object.fromEntries(
  Object.entries(process.env).filter(([name]) => !/^npm_(lifecycle|package|config_local_prefix)/.test(name)),
);
const npm = (cwd: string, ...args: string[]): string =>
  execFileSync('npm', args, { cwd, env: npmEnvironment, encoding: 'utf8', stdio: 'pipe' });

describe('the packages', () => {
  it('has a VSIX with only what runs, its notices, and the native parts of six platforms', () => {
    const files = npm(PROJECT, 'exec', '--', 'vsce', 'ls', '--no-dependencies').trim().split('\n');
    assert.deepEqual(
      files.filter(
        (file) =>
          !/^(dist\/(?!.*\.map$)|media\/|l10n\/|docs\/images\/.*png|package(\.nls)?\.json|README|LICENSE)/.test(file),
      ),
      [],
    );
    const natives = ['linux', 'darwin', 'win32'].flatMap((os) =>
      ['x64', 'arm64'].flatMap((cpu) => [
        `prebuilds/${os}-${cpu}/`,
        ...(os === 'linux' ? [`koffi-linux-${cpu}/`] : []),
      ]),
    );
    assert.deepEqual(
      natives.filter((part) => !files.some((file) => file.includes(part) && file.endsWith('.node'))),
      [],
    );
    const notices = fs.readFileSync(
      path.join(
        PROJECT,
        files.find((file) => file.includes('NOTICES'))!,
      ),
      'utf8',
    );
    for (const name of ['zod', 'sql.js', 'koffi', '@photostructure/sqlite', 'yaml'])
      assert.match(notices, new RegExp(`^${name} \\d`, 'm'));
  });

  function install(what: string) {
    const folder = path.dirname(writeFile(path.join(scratchFolder(), 'package.json'), '{}'));
    npm(folder, 'install', '--no-audit', '--no-fund', what);
    const run = ({ workspace }: { workspace: string }, ...args: string[]) =>
      JSON.parse(
        spawnSync(path.join(folder, 'node_modules/.bin/session-keeper'), ['--dir', workspace, '--json', ...args], {
          encoding: 'utf8',
        }).stdout,
      );
    return { run, dist: path.join(folder, 'node_modules/session-keeper/dist') };
  }

  async function assertMainJob(run: ReturnType<typeof install>['run'], indexedRows = 3): Promise<void> {
    const store = new TestStore();
    const [old, pinned, live] = [1, 2, 3].map(() => store.add({ daysOld: 40 }));
    await holdLock(store.file(live, 'session.lock'));
    run(store, 'pin', pinned);
    assert.deepEqual([run(store, 'prune', '--apply').removed, run(store, 'undo').restored], [[old], [old]]);
    assert.deepEqual(
      [run(store, 'reindex').indexedRows, idsOf(run(store, 'search', 'cart').hits).includes(old)],
      [indexedRows, true],
    );
  }

  function pruneDatabase(run: ReturnType<typeof install>['run']) {
    const store = new TinyStore();
    store.add({ daysOld: 100 });
    return run(store, 'prune', '--apply');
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
