import assert from 'node:assert/strict';
import { execFileSync, spawnSync } from 'node:child_process';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { CLI, cli, runCli } from '../../support/cli';
import { contextOf } from '../../support/keeper';
import { scratchFolder, snapshot, writeFile } from '../../support/scratch';
import { handToOrdinaryUser } from '../../support/users';
import { DAY, TestStore } from '../../support/vtcode-store';

describe('ordinary mistakes', () => {
  let store: TestStore;
  beforeEach(() => void (store = new TestStore()));
  const dataFiles = () => {
    const folder = process.env.SESSION_KEEPER_HOME!;
    return fs.readdirSync(folder, { recursive: true, encoding: 'utf8' }).map((name) => path.join(folder, name));
  };
  const noteTexts = () => cli(store, 'status').notes.map(({ text }) => text);

  describe('one run under a clock that was ahead', () => {
    function runAhead(days: number, ...args: string[]): void {
      const script = `const now = Date.now; Date.now = () => now() + ${days * DAY};`;
      const clock = writeFile(path.join(scratchFolder(), 'clock.cjs'), script);
      execFileSync(process.execPath, ['--require', clock, CLI, '--dir', store.workspace, ...args]);
    }

    it('does not change the order in which Undo takes removals back', () => {
      const first = store.add({ daysOld: 50 });
      runAhead(1, 'prune', '--apply');
      const second = store.add({ daysOld: 50 });
      cli(store, 'prune', '--apply');
      assert.deepEqual([cli(store, 'undo').restored, cli(store, 'undo').restored], [[second], [first]]);
    });

    it('does not stop auto-prune, which then keeps its interval again', () => {
      store.add({ daysOld: 400 });
      cli(store, 'auto', 'on');
      runAhead(365, 'sweep', '--apply');
      const old = store.add({ daysOld: 50 });
      assert.deepEqual(cli(store, 'sweep', '--apply', '--if-due').removed, [old]);
      assert.equal(cli(store, 'sweep', '--apply', '--if-due').hold, 'not-due');
    });

    it('does not make Later last for longer than a week', () => {
      store.add();
      runAhead(365, 'auto', 'later');
      assert.equal(cli(store, 'status').autoPrune.snoozedUntil, null);
      cli(store, 'auto', 'later');
      assert.notEqual(cli(store, 'status').autoPrune.snoozedUntil, null);
    });
  });

  it('expands ~ in SESSION_KEEPER_HOME, and names the records that 0.1.0 left in a folder of that name', () => {
    const id = store.add();
    process.env.SESSION_KEEPER_HOME = '~/keeper';
    spawnSync(process.execPath, [CLI, 'archive', id], { cwd: store.workspace });
    assert.deepEqual(fs.readdirSync(store.workspace), ['.vtcode']);
    assert.ok(
      Object.keys(snapshot(path.join(process.env.HOME!, 'keeper'))).some((name) => name.includes('archive/copies/')),
    );
    assert.deepEqual(noteTexts(), []);

    fs.mkdirSync(path.join(store.workspace, '~/keeper/stores'), { recursive: true });
    assert.deepEqual(noteTexts(), ['Some records are in a folder named ~']);
  });

  it('warns of a data folder inside a work tree, unless that is the home folder', () => {
    store.add();
    for (const folder of [store.workspace, process.env.HOME!]) execFileSync('git', ['init', '-q', folder]);
    assert.deepEqual(noteTexts(), []);
    process.env.SESSION_KEEPER_HOME = path.join(store.workspace, 'records');
    assert.deepEqual(noteTexts(), ['The data folder is inside a git work tree']);
  });

  it("leaves nothing of root's in a user's data folder", function () {
    const [pinned, old] = [
      store.add({ turns: [{ prompt: 'Always use tabs in this project' }] }),
      store.add({ daysOld: 50 }),
    ];
    const uid = handToOrdinaryUser([store.workspace]);
    if (uid === undefined) this.skip();
    for (const args of [
      ['pin', pinned],
      ['backfill', '--apply'],
      ['search', 'tabs'],
      ['prune', '--apply'],
    ])
      assert.equal(cli(store, ...args).exit, 0, args.join(' '));
    assert.deepEqual(
      dataFiles().filter((file) => fs.statSync(file).uid !== uid),
      [],
    );
    assert.deepEqual(cli({ workspace: store.workspace, uid }, 'undo').restored, [old]);
  });

  it('masks a key from a first prompt in our records, and in a journal that 0.1.0 wrote', () => {
    const key = `sk-proj-${'Invented0'.repeat(5)}`;
    const holdingKey = () =>
      dataFiles().filter((file) => fs.statSync(file).isFile() && fs.readFileSync(file).includes(key));
    const history = () => runCli(['--dir', store.workspace, 'history']).stdout;
    for (const how of [[], ['--permanent']]) {
      store.add({ daysOld: 60, turns: [{ prompt: `Use ${key} to call the API` }] });
      cli(store, 'status');
      assert.deepEqual(holdingKey(), []);
      cli(store, 'prune', '--apply', ...how);
      assert.deepEqual(holdingKey(), []);
    }
    assert.match(history(), /Use \*\*\* to call the API/);

    const journal = contextOf(store).records.pathOf('journal.jsonl');
    writeFile(journal, fs.readFileSync(journal, 'utf8').replaceAll('***', key));
    assert.match(history(), /Use \*\*\* to call the API/);
    assert.ok(!history().includes(key));
  });
});
