import assert from 'node:assert/strict';
import { execFileSync, spawnSync } from 'node:child_process';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { perform } from '../../../../src/keeper/operations';
import { cli, idsOf } from '../../../support/cli';
import { jobCancelledAfter } from '../../../support/keeper';
import { contextOf } from '../../../support/keeper';
import { addFile, onMachine } from '../../../support/machine';
import { bytesUnder, scratchFolder, snapshot, writeFile } from '../../../support/scratch';
import { mountSmallDisk } from '../../../support/small-disk';
import { blocksUnder } from '../../../support/small-disk';
import { TestStore } from '../../../support/vtcode-store';

describe('finding projects', () => {
  let top: string;
  beforeEach(() => void (top = scratchFolder()));
  const project = (name: string, prompt = name, daysOld = 1) => {
    const store = new TestStore(path.join(top, name));
    return Object.assign(store, { id: store.add({ daysOld, turns: [{ prompt }] }) });
  };
  const rootsIn = ({ stores }) => stores.map(({ root }) => path.relative(top, path.dirname(root))).sort();

  it('skips dependencies, build output and links, changes nothing, and remembers the folder', () => {
    for (const name of ['a', 'a/packages/b', 'deep/.worktrees/c', 'a/node_modules/x', 'a/target/y', 'a/.git/z'])
      project(name);
    fs.symlinkSync(new TestStore().workspace, path.join(top, 'link'));
    fs.mkdirSync(path.join(top, 'linked'));
    fs.symlinkSync(new TestStore().root, path.join(top, 'linked/.vtcode'));
    writeFile(path.join(top, 'other-program/state.db'), 'not ours');
    const before = snapshot(top);
    const found = onMachine('stores', '--scan', top);
    assert.deepEqual([rootsIn(found), found.folders], [['a', 'a/packages/b', 'deep/.worktrees/c'], [top]]);
    assert.equal(onMachine('sweep', '--all', '--apply').exit, 0);
    assert.deepEqual(snapshot(top), before);

    project('later');
    onMachine('sweep', '--all', '--apply', '--if-due');
    assert.ok(rootsIn(onMachine('stores')).includes('later'));
    assert.deepEqual(onMachine('stores', '--drop', top).folders, []);
    assert.match(onMachine('stores', '--scan', path.join(top, 'typo')).error.message, /typo is not a folder/);
  });

  it('fails the scheduled pass once a remembered folder is gone', () => {
    onMachine('stores', '--scan', top);
    fs.rmdirSync(top);
    const { exit, searchFailure } = onMachine('sweep', '--all', '--apply', '--if-due');
    assert.deepEqual([exit, searchFailure.includes(top)], [1, true]);
  });

  it('stays on one volume', function () {
    const elsewhere = mountSmallDisk(this, '1m');
    new TestStore(path.join(elsewhere, 'far'));
    const mountPoint = path.join(project('near').workspace, 'mounted');
    fs.mkdirSync(mountPoint);
    execFileSync('mount', ['--bind', elsewhere, mountPoint]);
    try {
      assert.deepEqual(rootsIn(onMachine('stores', '--scan', top)), ['near']);
    } finally {
      spawnSync('umount', [mountPoint]);
    }
  });

  it("leaves an agent's home alone when the user's home is looked through", () => {
    top = process.env.HOME!;
    for (const name of ['code/shop', '.codex/worktrees/x']) project(name);
    writeFile(path.join(top, '.hermes/state.db'), '');
    fs.mkdirSync(path.join(top, 'agent-zero/usr/.time_travel/workspaces'), { recursive: true });
    assert.deepEqual(rootsIn(onMachine('stores', '--scan', top)), ['code/shop']);
  });

  it('remembers nothing after Cancel', async () => {
    project('a/b/c');
    const scan = perform('findProjects', { frontEnd: 'cli' }, { folders: [top] }, { job: jobCancelledAfter(2) });
    await assert.rejects(scan, { code: 'cancelled' });
    assert.deepEqual(onMachine('stores').folders, []);
  });

  it('finds the store of a worktree without a search, counts each byte once, and lists worktrees one by one', () => {
    const outer = project('shop');
    const inner = project('shop/.vtcode/worktrees/feature', 'narwhal work');
    addFile(outer, 'worktrees/feature/big.bin', 300_000);
    addFile(outer, 'worktrees/other/small.bin', 1000);
    assert.deepEqual(idsOf(cli(outer, 'search', 'narwhal').hits), [inner.id]);
    const bytes = onMachine('stores').stores.map((store) => store.bytes);
    assert.deepEqual(bytes, [bytesUnder(outer.root) - bytesUnder(inner.root), bytesUnder(inner.root)]);
    const worktrees = cli(outer, 'free').held.filter(({ label }) => label.startsWith('Worktrees'));
    assert.deepEqual(
      worktrees.map(({ label, bytes }) => [label, bytes]),
      [
        ['Worktrees / feature', blocksUnder(path.join(outer.root, 'worktrees/feature')) - blocksUnder(inner.root)],
        ['Worktrees / other', blocksUnder(path.join(outer.root, 'worktrees/other'))],
      ],
    );

    // Worktrees come and go, which is no failure, and their copies stay.
    onMachine('keep-everything', 'on', '--all');
    fs.rmSync(inner.workspace, { recursive: true });
    assert.equal(onMachine('sweep', '--all', '--apply').exit, 0);
    const { hits, problems } = cli(outer, 'search', 'narwhal');
    assert.deepEqual([idsOf(hits), problems], [[inner.id], []]);
  });

  it('runs no program in a found store, and still leaves what git tracks', () => {
    const store = project('clone', 'tracked', 90);
    const untracked = store.add({ daysOld: 91 });
    const git = (...args: string[]) => execFileSync('git', args, { cwd: store.workspace, stdio: 'ignore' });
    git('init');
    git('add', store.file(store.id));
    const [ran, path0] = [path.join(scratchFolder(), 'ran'), process.env.PATH];
    const fake = writeFile(path.join(scratchFolder(), 'git'), `#!/bin/sh\ntouch ${ran}\n`);
    fs.chmodSync(fake, 0o755);
    const withFakeGit = <T>(work: () => T): T => {
      process.env.PATH = `${path.dirname(fake)}:${path0}`;
      try {
        return work();
      } finally {
        process.env.PATH = path0;
      }
    };

    git('update-index', '--index-version', '4');
    withFakeGit(() => {
      onMachine('stores', '--scan', top);
      assert.match(onMachine('free', '--apply', '--also', 'sessions').problems[0], /unknown which files git tracks/);
    });
    assert.equal(store.ids().length, 2);
    git('update-index', '--index-version', '2');
    withFakeGit(() => {
      for (const command of ['status', 'list', 'verify']) assert.equal(onMachine(command, '--all').exit, 0);
      assert.equal(onMachine('sweep', '--all', '--apply').stores[0].hold, 'off');
      onMachine('free', '--apply', '--also', 'sessions');
      assert.deepEqual([store.has(store.id), store.has(untracked), fs.existsSync(ran)], [true, false, false]);
      cli(store, 'status');
      assert.ok(fs.existsSync(ran), 'Once the user names the store, git is asked.');
    });
  });

  it('gives a backup that it finds no approval, even while the original is out of reach', () => {
    const original = new TestStore();
    const id = original.add();
    cli(original, 'auto', 'on');
    fs.cpSync(original.workspace, path.join(top, 'backup'), { recursive: true });
    fs.rmSync(original.workspace, { recursive: true });
    const backup = new TestStore(path.join(top, 'backup'));
    const old = backup.add({ daysOld: 90 });
    onMachine('stores', '--scan', top);
    assert.equal(onMachine('sweep', '--all', '--apply').stores[0].hold, 'needs-approval');
    assert.deepEqual(backup.ids(), [id, old].sort());
  });

  it('does not bring back a store that the user has stopped managing', () => {
    const store = project('left');
    onMachine('stores', '--scan', top);
    cli(store, 'leave', '--apply');
    onMachine('sweep', '--all', '--apply');
    assert.deepEqual(onMachine('stores', '--scan', top).stores, []);
  });

  it('shows a store that is out of reach as unavailable, until it is dropped or comes back', () => {
    const [away, here] = [project('drive/away', 'quokka plan'), project('here')];
    cli(away, 'keep-everything', 'on');
    // Its records then name another device than that of the empty folder where the drive was mounted.
    const { identity } = contextOf(away).records;
    const unplug = () => {
      fs.renameSync(away.workspace, hidden);
      identity.write({ ...identity.read()!, signs: { ...identity.read()!.signs, folder: '0:1:1' } });
    };
    cli(here, 'status');
    const hidden = path.join(scratchFolder(), 'unplugged');
    unplug();

    const listed = onMachine('stores').stores.find(({ root }) => root === away.root);
    assert.deepEqual([listed.available, listed.bytes, listed.sessions], [false, null, null]);
    const search = cli(here, 'search', 'quokka');
    assert.deepEqual([search.hits.length, search.problems.length], [1, 1]);
    assert.match(search.problems[0], /^away is unavailable/);
    const swept = onMachine('sweep', '--all', '--apply');
    assert.equal(swept.exit, 1);
    assert.deepEqual(swept.stores.map(({ root, error }) => [root, error?.code]).sort(), [
      [away.root, 'no-store'],
      [here.root, undefined],
    ]);

    assert.deepEqual(rootsIn(onMachine('stores', '--drop', away.workspace)), ['here']);
    const after = cli(here, 'search', 'quokka');
    assert.deepEqual([after.hits, after.problems, onMachine('sweep', '--all', '--apply').exit], [[], [], 0]);
    assert.deepEqual(idsOf(cli(away, 'list', '--archived').sessions), [away.id]);
    fs.renameSync(hidden, away.workspace);
    assert.deepEqual(rootsIn(onMachine('stores')), ['drive/away', 'here']);
    unplug();
    assert.equal(onMachine('sweep', '--all', '--apply').exit, 1);
  });
});
