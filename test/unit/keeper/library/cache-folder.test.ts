import assert from 'node:assert/strict';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { cacheFolderOf } from '../../../../src/keeper/records/cache-folder';
import { filesHolding } from '../../../support/archive';
import { cli, idsOf } from '../../../support/cli';
import { scratchFolder, writeFile } from '../../../support/scratch';
import { TestStore } from '../../../support/vtcode-store';

const cachesIn = (folder: string): string[] =>
  fs.readdirSync(folder, { recursive: true, encoding: 'utf8' }).filter((name) => name.endsWith('.db'));

describe('the caches', () => {
  let store: TestStore;
  let id: string;
  let home: string;
  let data: string;
  const found = (): string[] => idsOf(cli(store, 'search', 'pangolin').hits);
  beforeEach(() => {
    home = process.env.HOME!;
    data = process.env.SESSION_KEEPER_HOME = path.join(home, '.local/share/session-keeper');
    store = new TestStore();
    id = store.add({ turns: [{ prompt: 'pangolin' }] });
    cli(store, 'list');
  });

  it('lie outside the usual data folder, and come back after the system has wiped them', () => {
    const former = writeFile(path.join(data, 'search-3/index.db'), 'of an earlier build');
    for (let round = 0; round < 2; round++) {
      assert.deepEqual([found(), cli(store, 'list').exit], [[id], 0]);
      assert.deepEqual([cachesIn(data), fs.existsSync(former)], [[], false]);
      assert.equal(cachesIn(path.join(home, '.cache')).length, 2);
      fs.rmSync(path.join(home, '.cache'), { recursive: true });
    }
  });

  for (const [name, args] of Object.entries({ Forget: () => ['forget', id], 'Stop Managing': () => ['leave'] }))
    it(`lose a session's text to ${name}, even from a process with another home`, () => {
      found();
      assert.equal(filesHolding(cacheFolderOf(data), 'pangolin').length, 2);
      process.env.HOME = scratchFolder();
      assert.equal(cli(store, ...args(), '--apply').exit, 0);
      assert.deepEqual(filesHolding(home, 'pangolin'), []);
    });

  it('follow a Forget that could not reach them, as in a container that shares only the data folder', () => {
    found();
    const [caches, aside] = [path.join(home, '.cache'), path.join(scratchFolder(), 'caches')];
    fs.renameSync(caches, aside);
    cli(store, 'forget', id, '--apply');
    fs.rmSync(caches, { recursive: true });
    fs.renameSync(aside, caches);
    assert.equal(filesHolding(home, 'pangolin').length, 2);
    cli(store, 'sweep', '--apply');
    assert.deepEqual(filesHolding(home, 'pangolin'), []);
  });

  it('lose a session’s text to Forget after the data folder was moved behind a link', () => {
    found();
    const moved = path.join(scratchFolder(), 'data');
    fs.renameSync(data, moved);
    fs.symlinkSync(moved, data);
    assert.equal(cli(store, 'forget', id, '--apply').exit, 0);
    assert.deepEqual([filesHolding(path.join(home, '.cache'), 'pangolin'), filesHolding(moved, 'pangolin')], [[], []]);
  });

  it('go when the user gives up their data folder', () => {
    fs.rmSync(data, { recursive: true });
    cli(store, 'relink', '--afresh');
    assert.deepEqual(filesHolding(home, 'pangolin'), []);
  });

  it('stay inside a data folder that the user chose, tagged for backup programs', () => {
    const before = cachesIn(home);
    const chosen = (process.env.SESSION_KEEPER_HOME = scratchFolder());
    assert.deepEqual([found(), cachesIn(home)], [[id], before]);
    assert.ok(cachesIn(chosen).length > 0 && cachesIn(chosen).every((name) => name.startsWith('keeper-cache')));
    assert.match(fs.readFileSync(path.join(chosen, 'keeper-cache/CACHEDIR.TAG'), 'utf8'), /^Signature: 8a477f59/);
  });

  it('are the same for every spelling of a data folder', () => {
    const link = path.join(scratchFolder(), 'link');
    fs.symlinkSync(data, link);
    assert.equal(cacheFolderOf(link), cacheFolderOf(data));
  });
});
