import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { AgentZeroHome } from '../../../support/agent-zero-store';
import { cli, idsOf } from '../../../support/cli';
import { ask } from '../../../support/keeper';
import { readJson, scratchFolder, snapshot, writeFile } from '../../../support/scratch';
import { TinyStore } from '../../../support/tinyagents-store';
import { TestStore } from '../../../support/vtcode-store';

const git = (folder: string, ...args: string[]) =>
  execFileSync('git', ['-c', 'user.name=Test', '-c', 'user.email=test@example.invalid', ...args], {
    cwd: folder,
    stdio: 'pipe',
  });
const recordFolders = (): string[] => {
  const stores = path.join(process.env.SESSION_KEEPER_HOME!, 'stores');
  return fs.readdirSync(stores).map((name) => path.join(stores, name));
};

describe('a store that changes its place', () => {
  let store: TestStore;
  let ids: Record<'pinned' | 'archived' | 'trashed', string>;
  const beside = (name: string): string => path.join(path.dirname(store.workspace), name);
  const renamed = (name: string, from = store): TestStore => (
    fs.renameSync(from.workspace, beside(name)),
    new TestStore(beside(name), store.now + 1000)
  );
  const copied = (name: string): TestStore => (
    execFileSync('cp', ['-a', store.workspace, beside(name)]),
    new TestStore(beside(name), store.now + 2000)
  );
  const stateOf = (place: { workspace: string }) => {
    const { keepEverything, autoPrune } = cli(place, 'status');
    return { keepEverything, approved: autoPrune.approved, archive: idsOf(cli(place, 'list', '--archived').sessions) };
  };
  const everything = () => ({ keepEverything: true, approved: true, archive: Object.values(ids).sort() });
  const inherited = { keepEverything: true, approved: false, archive: [] };
  /** Leaves the records and the store as release 0.1.0 did, with no sign to know the store by. */
  const asReleased = (place: TestStore): void => {
    fs.rmSync(path.join(place.root, '.keeper/id.json'), { force: true });
    for (const file of recordFolders().map((folder) => path.join(folder, 'store.json')))
      writeFile(file, JSON.stringify({ version: 1, store: readJson(file).store }));
  };

  beforeEach(async () => {
    store = new TestStore();
    const add = (prompt: string, daysOld: number) => store.add({ daysOld, turns: [{ prompt }] });
    ids = { pinned: add('Always feed the tapir', 3), archived: add('Walrus', 2), trashed: add('Okapi', 80) };
    await ask(store, 'setKeepEverything', { on: true });
    await ask(store, 'pin', { ids: [ids.pinned], reason: 'Mine' });
    cli(store, 'archive', ids.archived);
    await ask(store, 'answer', { given: 'on' });
    await ask(store, 'upkeep', { prunes: 'ifDue' });
  });

  it('is followed by everything after a rename, and the cron line for the old path says where it went', () => {
    const moved = renamed('shop-v2');
    const { exit, error } = cli(store, 'sweep', '--apply');
    assert.deepEqual([exit, error.message.includes(`has moved to ${moved.root}`)], [1, true]);
    assert.deepEqual(stateOf(moved), everything());
    assert.equal(cli(moved, 'search', 'tapir').hits.length, 1);
    assert.deepEqual(cli(moved, 'undo').restored, [ids.trashed]);
    const added = moved.add();
    assert.deepEqual(cli(moved, 'sweep', '--apply').copied, [added]);
    assert.equal(cli(moved, 'history').totals.vanished, 0);
  });

  it('is known by its mark on another disk, and by its sessions without one, and needs a new approval', () => {
    const marked = copied('other-disk');
    fs.rmSync(store.workspace, { recursive: true });
    assert.deepEqual(stateOf(marked), { ...everything(), approved: false });
    cli(marked, 'auto', 'on');

    asReleased(marked);
    const unmarked = renamed('third', marked);
    assert.deepEqual(stateOf(unmarked), { ...everything(), approved: false });
    const old = unmarked.add({ daysOld: 90 });
    assert.deepEqual([cli(unmarked, 'sweep', '--apply').hold, unmarked.has(old)], ['needs-approval', true]);
    cli(unmarked, 'auto', 'on');
    assert.deepEqual(cli(unmarked, 'sweep', '--apply').removed, [old]);
  });

  it('follows when the data folder and the project are carried to a new machine', () => {
    const laptop = scratchFolder();
    execFileSync('cp', ['-r', process.env.SESSION_KEEPER_HOME!, store.workspace, laptop]);
    fs.rmSync(store.workspace, { recursive: true });
    process.env.SESSION_KEEPER_HOME = path.join(laptop, 'data');
    const there = { workspace: path.join(laptop, 'shop') };
    assert.deepEqual([stateOf(there), cli(there, 'status').copies.verified], [{ ...everything(), approved: false }, 0]);
    assert.deepEqual([cli(there, 'verify').damaged, cli(there, 'status').copies.verified], [[], 3]);
  });

  it('is followed through a link at its old path, also by a search from elsewhere', () => {
    const moved = renamed('moved');
    fs.symlinkSync(moved.workspace, store.workspace);
    assert.equal(cli({ workspace: scratchFolder() }, 'search', 'tapir').hits.length, 1);
    assert.deepEqual([stateOf(store), recordFolders().length], [everything(), 1]);
  });

  it('keeps its records when a new clone takes its path, whichever is opened first', () => {
    const moved = renamed('shop-old');
    const clone = new TestStore(store.workspace, store.now + 5000);
    clone.add();
    assert.deepEqual([stateOf(clone), cli(clone, 'status').relinkOffer], [inherited, store.root]);
    assert.equal(cli(clone, 'search', 'walrus').hits.length, 1);
    assert.deepEqual(
      [stateOf(moved), stateOf(clone), cli(clone, 'status').relinkOffer],
      [everything(), inherited, null],
    );
  });

  it('keeps its records from release 0.1.0 when a new project takes its path and is opened first', () => {
    asReleased(store);
    const moved = renamed('shop-old');
    // Folders get their birth time from a clock that ticks only every few milliseconds.
    execFileSync('sleep', ['0.02']);
    const clone = new TestStore(store.workspace, store.now + 5000);
    clone.add();
    assert.deepEqual([stateOf(clone), stateOf(moved)], [inherited, { ...everything(), approved: false }]);
  });

  it('is followed through a link alone, when it shares nothing with its records from release 0.1.0', () => {
    asReleased(store);
    const moved = renamed('moved');
    fs.rmSync(moved.root, { recursive: true });
    fs.symlinkSync(moved.workspace, store.workspace);
    const added = new TestStore(moved.workspace, store.now + 5000).add();
    assert.deepEqual(cli(store, 'sweep', '--apply').copied, [added]);
    assert.deepEqual(cli(moved, 'restore', ids.archived).restored, [ids.archived]);
  });

  it('can still be restored from and relinked after one session is restored into a new clone', () => {
    fs.rmSync(store.workspace, { recursive: true });
    const clone = new TestStore(store.workspace, store.now + 5000);
    for (const id of [ids.archived, ids.pinned]) assert.deepEqual(cli(clone, 'restore', id).restored, [id]);
    assert.deepEqual(
      [cli(clone, 'status').relinkOffer, cli(clone, 'relink', store.workspace).archived],
      [store.root, 3],
    );
  });

  it('keeps its records apart from those of its copy when both move', () => {
    const copy = copied('copy');
    const own = copy.add();
    cli(copy, 'archive', own);
    const before = stateOf(copy);
    const [moved, movedCopy] = [renamed('one'), renamed('two', copy)];
    assert.deepEqual([stateOf(moved), stateOf(movedCopy)], [everything(), before]);
  });

  it('names a damaged store.json after a move, and does not start afresh', () => {
    const moved = renamed('moved');
    cli(moved, 'list');
    const file = writeFile(path.join(recordFolders()[0], 'store.json'), '{');
    const { exit, error } = cli(moved, 'sweep', '--apply');
    assert.deepEqual([exit, error.message.includes(file)], [1, true]);
    fs.rmSync(file);
    assert.deepEqual(stateOf(moved), { ...everything(), approved: false });
  });

  it('is followed when its project is renamed without a .vtcode', () => {
    fs.rmSync(store.root, { recursive: true });
    fs.renameSync(store.workspace, beside('bare'));
    const bare = { workspace: beside('bare') };
    assert.deepEqual(idsOf(cli(bare, 'list', '--archived').sessions), everything().archive);
    assert.deepEqual([cli(bare, 'restore', ids.archived).restored, stateOf(bare)], [[ids.archived], everything()]);
  });

  it('stays the same store when only .vtcode is deleted and made again', () => {
    fs.rmSync(store.root, { recursive: true });
    assert.equal(cli(store, 'sweep', '--apply').hold, 'gone');
    assert.equal(cli(store, 'show', ids.archived).title, 'Walrus');
    new TestStore(store.workspace, store.now + 5000).add();
    assert.deepEqual(stateOf(store), everything());
  });

  it('gives a copy or a worktree Keep Everything and no approval, and looking at one changes nothing in it', () => {
    const copy = copied('copy');
    const before = snapshot(copy.root);
    assert.deepEqual([stateOf(copy), stateOf(store), snapshot(copy.root)], [inherited, everything(), before]);

    git(store.workspace, 'init', '-q');
    git(store.workspace, 'commit', '-q', '--allow-empty', '-m', 'First');
    git(store.workspace, 'worktree', 'add', '-q', beside('branch'));
    assert.deepEqual(stateOf(new TestStore(beside('branch'))), inherited);

    // The copy is another store, so Forget names its files and leaves them.
    cli(copy, 'sweep', '--apply');
    cli(store, 'unpin', ids.pinned);
    const [{ path: file }] = cli(copy, 'list', '--archived').sessions;
    assert.ok(cli(store, 'forget', ids.pinned, '--apply').otherFiles.includes(file) && fs.existsSync(file));
    assert.match(cli(store, 'forget', ids.trashed, '--apply').otherFiles.join(), /copy\/\.vtcode\/\.keeper\/trash/);
  });

  it('grants nothing for a mark that it does not know, or for ids that any project has', () => {
    store.add({ id: 'traj-trajectory' });
    cli(store, 'list');
    fs.rmSync(store.workspace, { recursive: true });
    const stranger = new TestStore(beside('stranger'));
    stranger.add({ id: 'traj-trajectory' });
    writeFile(path.join(stranger.root, '.keeper/id.json'), `{"version":1,"id":"${path.basename(recordFolders()[0])}"}`);
    assert.deepEqual(stateOf(stranger), { ...inherited, keepEverything: false });
  });

  it('asks about a fresh clone once, and relinks it by hand even before it has a store', async () => {
    const other = new TestStore(beside('one'), store.now + 7000);
    const clones = ['two', 'three'].map((name, n) => new TestStore(beside(name), store.now + 8000 + n * 1000));
    for (const [n, { workspace }] of [other, ...clones].entries()) {
      git(workspace, 'init', '-q');
      git(workspace, 'remote', 'add', 'origin', n ? 'https://example.invalid/a/b' : 'git@example.invalid:a/b.git');
    }
    cli(other, 'archive', other.add());
    assert.equal(cli(clones[0], 'status').relinkOffer, null);
    fs.rmSync(other.workspace, { recursive: true });
    const { relinkOffer: from } = await ask(clones[0], 'overview', {});
    await ask(clones[0], 'declineRelink', { from: from! });
    assert.deepEqual(
      clones.map((clone) => cli(clone, 'status').relinkOffer),
      [null, other.root],
    );

    const bare = { workspace: path.dirname(writeFile(beside('bare/README.md'), '')) };
    assert.match(cli(bare, 'relink', store.workspace).error.message, /no records of a store that is gone/);
    fs.rmSync(store.workspace, { recursive: true });
    assert.equal(cli(bare, 'relink', `${store.workspace}/`).archived, 3);
    assert.deepEqual(cli(bare, 'restore', ids.archived).restored, [ids.archived]);
    assert.deepEqual(stateOf(bare), { ...everything(), approved: false });
    assert.equal(cli(bare, 'relink', store.workspace).archived, 3);
    assert.match(cli(clones[0], 'relink', store.workspace).error.message, /already belong to/);
  });

  it('joins records that were split over two paths, loses no copy, and restores the fullest', () => {
    const grow = (place: TestStore, turns: number) => {
      fs.rmSync(place.file(ids.archived), { recursive: true, force: true });
      const prompts = Array.from({ length: turns }, (_, n) => ({ prompt: `Turn ${n}` }));
      new TestStore(place.workspace, store.now).add({ id: ids.archived, daysOld: 2, turns: prompts });
      cli(place, 'archive', ids.archived);
    };
    grow(store, 3);
    cli(store, 'backfill', '--apply');
    const diary = path.join(recordFolders()[0], 'backfill/diary.md');
    fs.appendFileSync(diary, '\nMy own note\n');
    asReleased(store);
    // The release knew nothing of the first records while it worked at the second path.
    const [first, aside] = [recordFolders()[0], path.join(scratchFolder(), 'first')];
    fs.renameSync(first, aside);
    const moved = renamed('second');
    grow(moved, 2);
    const later = moved.add({ turns: [{ prompt: 'Always walk the llama' }] });
    cli(moved, 'pin', later);
    cli(moved, 'backfill', '--apply');
    asReleased(moved);
    fs.renameSync(aside, first);

    const archive = cli(moved, 'list', '--archived').sessions;
    assert.deepEqual(
      archive
        .filter(({ id }) => id === ids.archived)
        .map(({ turns }) => turns)
        .sort(),
      [1, 2, 3],
    );
    const [joined, ...others] = recordFolders();
    assert.deepEqual([others, idsOf(readJson(path.join(joined, 'pins.json')).pins)], [[], [ids.pinned, later].sort()]);
    assert.match(fs.readFileSync(path.join(joined, 'backfill/diary.md'), 'utf8'), /tapir[^]*My own note[^]*llama/);
    assert.deepEqual([cli(moved, 'status').keepEverything, cli(moved, 'status').autoPrune.approved], [true, false]);
    assert.equal(cli(moved, 'history').totals.removedSessions, 4);
    cli(moved, 'restore', ids.archived);
    assert.deepEqual(cli(moved, 'undo').restored, [ids.trashed]);
    assert.equal(readJson(moved.file(ids.archived, 'manifest.json')).turn_count, 3);
  });
});

describe('the stores of other agents', () => {
  for (const [kind, build] of Object.entries({
    tinyagents: (folder: string) => new TinyStore(folder).add({ daysOld: 100 }),
    'agent-zero': (folder: string) => {
      const home = new AgentZeroHome(folder);
      home.attached('projects/anchor');
      home.orphan('projects/one', { hoursIdle: 48 });
    },
  }))
    it(`keep their Undo, but not their approval, after a move to another disk: ${kind}`, () => {
      const [before, after] = ['before', 'after'].map((name) => ({ workspace: path.join(scratchFolder(), name) }));
      build(before.workspace);
      cli(before, 'auto', 'on');
      const { removed } = cli(before, 'sweep', '--apply');
      assert.equal(removed.length, 1);
      execFileSync('cp', ['-a', before.workspace, after.workspace]);
      fs.rmSync(before.workspace, { recursive: true });
      assert.deepEqual([cli(after, 'status').autoPrune.approved, cli(after, 'undo').restored], [false, removed]);
    });
});
