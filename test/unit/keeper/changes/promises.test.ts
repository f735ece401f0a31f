import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { copyEach } from '../../../../src/keeper/keeping/refreshing';
import { survey } from '../../../../src/keeper/library/survey';
import { expireTrash } from '../../../../src/keeper/upkeep/upkeep';
import { ClaudeHome, typed } from '../../../support/claude-code-store';
import { cli, idsOf } from '../../../support/cli';
import { CodexHome, idOf, turn } from '../../../support/codex-store';
import { flipByte } from '../../../support/damage';
import { ask, contextOf, reasonsOf } from '../../../support/keeper';
import { deleteNow, forgetNow, removeNow } from '../../../support/routes';
import { readJson, scratchFolder, snapshot, writeFile } from '../../../support/scratch';
import { TinyStore } from '../../../support/tinyagents-store';
import { DAY, TestStore, writeResumeFile } from '../../../support/vtcode-store';

const data = (): string => process.env.SESSION_KEEPER_HOME!;
const recordsLike = (name: RegExp): string[] =>
  fs
    .readdirSync(data(), { recursive: true, encoding: 'utf8' })
    .flatMap((file) => (name.test(file) ? path.join(data(), file) : []));
const expire = (store) => ask(store, 'upkeep', { prunes: 'ifDue' }, { now: Date.now() + 8 * DAY });
const archivedIn = (store): string[] => idsOf(cli(store, 'list', '--archived').sessions);

describe('a kept store', () => {
  for (const [name, makeStore] of Object.entries({
    'VT Code': () => new TestStore(),
    tinyagents: () => new TinyStore(),
  })) {
    it(`copies a session that no sweep has seen before it is pruned for good: ${name}`, () => {
      const store = makeStore();
      store.add({ daysOld: 1 });
      cli(store, 'keep-everything', 'on');
      const late = store.add({ daysOld: 400 });
      assert.deepEqual(cli(store, 'prune', '--apply', '--permanent').removed, [late]);
      assert.deepEqual(cli(store, 'restore', late).restored, [late]);
    });

    it(`lets trash expire only while its copy is sound, and says why not: ${name}`, async () => {
      const store = makeStore();
      const [rotten, sound] = [store.add({ daysOld: 400 }), store.add({ daysOld: 401 })];
      cli(store, 'keep-everything', 'on');
      cli(store, 'prune', '--apply');
      flipByte(recordsLike(new RegExp(`copies.${rotten}@`))[0]);
      const expired = await expireTrash(contextOf(store, { now: Date.now() + 8 * DAY }));
      assert.deepEqual([expired.done, reasonsOf(expired.skipped)], [[sound], { [rotten]: 'only-copy' }]);
      if (store instanceof TinyStore) {
        assert.deepEqual(reasonsOf(cli(store, 'trash', '--empty').skipped), { [rotten]: 'only-copy' });
        assert.deepEqual(cli(store, 'forget', rotten, '--apply').forgotten, [rotten]);
      } else {
        // Now that the damage is known, the session is copied from the trash.
        assert.deepEqual(
          [(await expire(store)).expired.done, cli(store, 'restore', rotten).restored],
          [[rotten], [rotten]],
        );
      }
      assert.deepEqual(cli(store, 'trash').items, []);
    });
  }

  it('does not take an older copy for a copy of what is in the trash', async () => {
    const store = new TestStore();
    const id = store.add({ daysOld: 40 });
    for (const command of ['pin', 'unpin']) cli(store, command, id);
    writeFile(store.file(id, 'derived/memory.json'), '{"later":true}');
    await removeNow(store, [id]);
    cli(store, 'keep-everything', 'on');
    assert.deepEqual(
      [(await deleteNow(store, { of: 'trash' })).done, cli(store, 'restore', id).restored],
      [[id], [id]],
    );
    assert.deepEqual(readJson(store.file(id, 'derived/memory.json')), { later: true });
  });

  it('copies an older state from the trash as an earlier copy', async () => {
    const store = new TestStore();
    const id = store.add({ daysOld: 9, turns: [{ prompt: 'The first try' }] });
    await removeNow(store, [id]);
    store.add({ id, daysOld: 1, turns: [{ prompt: 'The second try' }] });
    cli(store, 'keep-everything', 'on');
    assert.deepEqual(cli(store, 'trash', '--empty').removed, [id]);
    assert.deepEqual([cli(store, 'search', 'first').hits.length, cli(store, 'sweep', '--apply').copied], [1, []]);
  });

  const agents = {
    'VT Code': () => {
      const store = new TestStore();
      return { store, id: store.add({ turns: [{ prompt: 'Count the plums' }] }) };
    },
    'Claude Code': () => {
      const store = new ClaudeHome();
      const id = store.add([typed('Count the plums')]);
      store.file(`file-history/${id}/a@v1`);
      return { store, id };
    },
    ...Object.fromEntries(
      [false, true].map((packed) => [
        packed ? 'Codex, compressed' : 'Codex',
        () => {
          const store = new CodexHome();
          store.add(1, { records: turn('Count the plums'), packed });
          return { store, id: idOf(1) };
        },
      ]),
    ),
  };
  for (const [name, make] of Object.entries(agents))
    it(`copies what was in the trash before it was kept: ${name}`, async () => {
      const { store, id } = make();
      const facts = (...more: string[]) =>
        cli({ workspace: store.root }, 'list', ...more).sessions.map(({ title, turns, updatedAt, project }) => [
          title,
          turns,
          updatedAt,
          project ?? null,
        ]);
      const [files, listed] = [
        () => Object.keys(snapshot(store.root, /\.keeper|sqlite|locks|guards|session\.lock/)),
        facts(),
      ];
      const before = files();
      const { trashedBytes } = await removeNow(store, [id]);
      await ask(store, 'setKeepEverything', { on: true });
      const { done, freedBytes } = (await expire(store)).expired;
      assert.deepEqual([done, freedBytes < trashedBytes, facts('--archived')], [[id], true, listed]);
      await ask(store, 'restoreArchived', { items: [{ id }] });
      assert.deepEqual([files(), facts()], [before, listed]);
    });

  it('lets an empty session go, and cleans no remains of a conversation', async () => {
    const store = new TestStore();
    const empty = store.add({ daysOld: 2, turns: [] });
    const remains = 'history/session-gone_0004_20261101T080000Z.jsonl';
    writeFile(path.join(store.root, remains), '{"role":"user"}\n', Date.now() - 40 * DAY);
    assert.deepEqual(idsOf(cli(store, 'clean').remove), [remains]);
    cli(store, 'keep-everything', 'on');
    const { remove, keep } = cli(store, 'clean', '--apply');
    assert.deepEqual([remove, keep.map(({ id, reasons }) => [id, reasons])], [[], [[remains, ['only-copy']]]]);
    await removeNow(store, [empty]);
    assert.deepEqual((await expire(store)).expired.done, [empty]);
  });

  it('cleans the remains of a conversation once they are copied, and diagnostics at once', async () => {
    const home = new ClaudeHome();
    const [id, run] = [home.add(), (...args: string[]) => cli({ workspace: home.root }, ...args)];
    fs.rmSync(home.logOf(id));
    home.add();
    run('keep-everything', 'on');
    const [edit, debug] = [`file-history/${id}/a@v1`, `debug/${id}.txt`];
    for (const name of [edit, debug]) home.file(name);
    const first = run('clean', '--apply');
    assert.deepEqual([first.removed, /1 item stays/.test(first.cautions[0])], [[debug], true]);
    run('sweep', '--apply');
    assert.deepEqual(run('clean', '--apply').removed, [edit]);
    assert.deepEqual((await expire(home)).expired.done.sort(), [debug, edit]);
  });

  it('says that a copy stays of what is deleted for good, and what stops Stop Managing', async () => {
    const store = new TinyStore();
    await removeNow(store, [store.add()]);
    store.add({ daysOld: 400 });
    cli(store, 'keep-everything', 'on');
    assert.match(cli(store, 'prune', '--permanent').cautions[0], /archive keeps a copy of each session/);
    assert.match(cli(store, 'leave').obstacle, /turn Keep Everything off/);
    assert.equal(cli(store, 'leave', '--apply').error.code, 'only-copy');
  });

  it('does not take a copy from after a trim for one of the trimmed messages', async () => {
    const store = new TinyStore();
    const ids = [1, 2].map(() => store.add({ messages: ['xyzzy', 'Done.', 'And now?', 'Done again.'] }));
    cli(store, 'keep-everything', 'on');
    for (const id of ids) cli(store, 'trim', id, '--keep-last', '2', '--apply');
    cli(store, 'sweep', '--apply');
    await deleteNow(store, { of: 'archive', items: [{ id: ids[0], generation: 1 }] });
    const { done, skipped } = await deleteNow(store, { of: 'trash' });
    assert.deepEqual([done.length, Object.values(reasonsOf(skipped))], [1, ['only-copy']]);
    assert.equal(cli(store, 'trash').items[0].holder, ids[0]);
  });

  it('copies a session before its messages are trimmed', () => {
    const store = new TinyStore();
    cli(store, 'keep-everything', 'on');
    const id = store.add({ messages: ['xyzzy', 'Done.', 'And now?', 'Done again.'] });
    assert.equal(cli(store, 'trim', id, '--keep-last', '2', '--apply', '--permanent').removedMessages, 2);
    assert.match(JSON.stringify(cli(store, 'show', id, '--copy', '1')), /xyzzy/);
  });
});

describe('a preview', () => {
  it('skips what would now lose more than it showed', async () => {
    const store = new TestStore();
    const id = store.add({ daysOld: 40 });
    for (const command of ['pin', 'unpin']) cli(store, command, id);
    await removeNow(store, [id]);
    const { skipped } = await deleteNow(store, { of: 'trash' }, () => fs.rmSync(recordsLike(/copies.session/)[0]));
    assert.deepEqual(reasonsOf(skipped), { [id]: 'changed' });
  });

  it('does not count the parent of a fork that the user keeps', async () => {
    const home = new CodexHome();
    home.add(1);
    home.add(2, { base: 1, forkOf: 1 });
    home.add(3);
    const prune = (...more: string[]) => cli({ workspace: home.root }, 'prune', '--max-age-days', '9', ...more);
    const { token } = await ask(home, 'openPreview', { of: 'delete', ids: [1, 2].map(idOf) });
    const { rows } = await ask(home, 'previewRows', { token, offset: 0, limit: 9 });
    assert.deepEqual(rows.find(({ id }) => id === idOf(1))!.neededBy, [idOf(2)]);
    const { remove, removed, skipped } = prune('--keep', idOf(2), '--apply');
    assert.deepEqual([idsOf(remove), removed, skipped], [[idOf(3)], [idOf(3)], []]);
  });
});

describe('a clock that was wrong', () => {
  async function pruneWithClockOff(store: TestStore, days: number): Promise<void> {
    const { now } = Date;
    Date.now = () => now() + days * DAY;
    await removeNow(store, store.ids()).finally(() => (Date.now = now));
  }

  it('does not shorten the time in the trash if it had been set back', async () => {
    const store = new TestStore();
    const id = store.add({ daysOld: 400 });
    cli(store, 'list');
    await pruneWithClockOff(store, -30);
    // As after a restart, or on another system than Linux.
    for (const file of recordsLike(/removals.+json$/))
      writeFile(file, JSON.stringify({ ...readJson(file), boot: undefined }));
    assert.deepEqual([cli(store, 'sweep', '--apply').expired, cli(store, 'undo').restored], [[], [id]]);
  });

  it('does not empty the trash by jumping ahead', async function () {
    if (process.platform !== 'linux') this.skip();
    const store = new TestStore();
    const id = store.add({ daysOld: 400 });
    await removeNow(store, [id]);
    const { now } = Date;
    Date.now = () => now() + 30 * DAY;
    const { expired } = await ask(store, 'upkeep', { prunes: 'now' }).finally(() => (Date.now = now));
    const daysLeft = Math.round((Date.parse(cli(store, 'trash').items[0].expiresAt) - Date.now()) / DAY);
    assert.deepEqual([expired.done, daysLeft, cli(store, 'undo').restored], [[], 7, [id]]);
  });

  describe('after a restart, or on a system that does not name its runs', () => {
    let store: TestStore, id: string;
    /** The clock is off by `days`, and the system has run for `hours` more. */
    async function expiredAt(days: number, hours: number): Promise<string[]> {
      const { now } = Date;
      Date.now = () => now() + days * DAY;
      const pass = ask(store, 'upkeep', { prunes: 'now' }, { now: Date.now() + (hours * DAY) / 24 });
      return (await pass.finally(() => (Date.now = now))).expired.done;
    }

    beforeEach(async () => {
      store = new TestStore();
      id = store.add({ daysOld: 400 });
      await removeNow(store, [id]);
      for (const file of recordsLike(/removals.+json$/))
        writeFile(file, JSON.stringify({ ...readJson(file), boot: { ...readJson(file).boot, id: '' } }));
    });

    it('empties the trash only six hours of running after a pass has found it due', async () => {
      const passes = [await expiredAt(30, 0), await expiredAt(60, 0), await expiredAt(60, 5), await expiredAt(60, 6.1)];
      assert.deepEqual(passes, [[], [], [], [id]]);
    });

    it('goes on with that wait after a restart', async () => {
      assert.deepEqual(await expiredAt(30, 0), []);
      for (const file of recordsLike(/removals.+json$/))
        writeFile(file, JSON.stringify({ ...readJson(file), overdue: { uptime: 9999 * DAY, leftMs: DAY / 24 } }));
      assert.deepEqual(await expiredAt(30, 1.1), [id]);
    });

    it('begins that wait anew once the clock has been right', async () => {
      const passes = [await expiredAt(30, 0), await expiredAt(0, 7), await expiredAt(30, 8)];
      assert.deepEqual([passes, cli(store, 'undo').restored], [[[], [], []], [id]]);
    });

    it('does not wait if the system has run for the whole time', async () => {
      assert.deepEqual([await expiredAt(0, 6.9 * 24), await expiredAt(0, 7.01 * 24)], [[], [id]]);
    });
  });
});

describe('records that are missing', () => {
  const losses = {
    'the pins': () => fs.rmSync(recordsLike(/pins\.json$/)[0]),
    'the choices': () => fs.rmSync(recordsLike(/answers\.json$/)[0]),
    'the whole store': () => fs.rmSync(recordsLike(/^stores.\w+$/)[0], { recursive: true }),
  };
  for (const [name, lose] of Object.entries(losses))
    it(`block removal until the user's word: ${name}`, () => {
      const home = new ClaudeHome();
      const [pinned] = [home.add(undefined, { daysOld: 9 }), home.add()];
      const run = (...args: string[]) => cli({ workspace: home.root }, ...args);
      run('pin', pinned);
      run('keep-everything', 'on');
      lose();
      const prune = () => run('prune', '--max-age-days', '5', '--apply', '--permanent');
      for (const { error } of [prune(), run('sweep', '--apply'), run('forget', pinned, '--apply')])
        assert.deepEqual([error.code, error.message.includes('relink --afresh')], ['missing-records', true]);
      // Making a new choice is not that word.
      run('keep-everything', 'off');
      assert.deepEqual([prune().error.code, run('list').sessions.length], ['missing-records', 2]);
      assert.deepEqual([run('relink', '--afresh').wasMissing, run('relink', '--afresh').wasMissing], [true, false]);
      assert.deepEqual(prune().removed, name === 'the choices' ? [] : [pinned]);
    });

  it("are not given to a backup while the project's drive is away", () => {
    const top = scratchFolder();
    const store = new TestStore(path.join(top, 'drive/shop'));
    const stored = store.add();
    cli(store, 'archive', stored);
    cli(store, 'auto', 'on');
    const old = store.add({ daysOld: 60 });
    execFileSync('cp', ['-a', path.join(top, 'drive'), path.join(top, 'backup')]);
    const backup = new TestStore(path.join(top, 'backup/shop'));
    fs.renameSync(path.join(top, 'drive'), path.join(top, 'unplugged'));
    const { autoPrune, relinkOffer } = cli(backup, 'status');
    assert.deepEqual([autoPrune.approved, relinkOffer, archivedIn(backup)], [false, store.root, []]);
    assert.equal(cli(backup, 'prune', '--apply').error.code, 'missing-records');
    fs.renameSync(path.join(top, 'unplugged'), path.join(top, 'drive'));
    cli(store, 'sweep', '--all', '--apply');
    assert.deepEqual([store.has(old), backup.has(old), archivedIn(store)], [false, true, [stored]]);
  });

  it('are not missed by a copy of a project whose original has gone', () => {
    const store = new TestStore();
    cli(store, 'pin', store.add());
    const [old, copy] = [store.add({ daysOld: 60 }), { workspace: `${store.workspace}-copy` }];
    execFileSync('cp', ['-a', store.workspace, copy.workspace]);
    cli(copy, 'list');
    cli(store, 'leave', '--apply');
    assert.deepEqual(cli(copy, 'prune', '--apply').removed, [old]);
  });

  it("leave an agent's home that was made anew without its approval", () => {
    const home = new ClaudeHome();
    home.add();
    const run = (...args: string[]) => cli({ workspace: home.root }, ...args);
    run('auto', 'on', '--max-sessions', '1');
    fs.renameSync(home.root, `${home.root}-old`);
    new ClaudeHome(home.workspace).add();
    assert.equal(run('status').autoPrune.approved, false);
  });
});

describe('Forget', () => {
  it('deletes the resume file, so that neither a waiting sweep nor a later one copies it', async () => {
    const store = new TestStore();
    const id = store.add({ turns: [{ prompt: 'xyzzy' }] });
    const file = writeResumeFile(id, [['xyzzy', 'Done.']], store.workspace);
    const { sessions, copiesById } = await survey(contextOf(store));
    assert.deepEqual(cli(store, 'forget', id).files, [file]);
    assert.deepEqual([(await forgetNow(store, [id])).resumeFiles, fs.existsSync(file)], [[], false]);
    assert.deepEqual((await copyEach(contextOf(store), sessions, copiesById)).done, []);
    cli(store, 'leave', '--apply');
    assert.deepEqual([cli(store, 'keep-everything', 'on').copied, archivedIn(store)], [[], []]);
  });

  it('only names a plan, a file that git tracks, and one that its preview did not show', async () => {
    const home = new ClaudeHome();
    const [planned, plan] = [home.add([typed('Plan it', { slug: 'roadmap' })]), home.file('plans/roadmap.md')];
    assert.deepEqual([(await forgetNow(home, [planned])).otherFiles, fs.existsSync(plan)], [[plan], true]);

    const store = new TestStore();
    const id = store.add();
    const save = (turn: number) =>
      writeFile(
        path.join(store.root, `history/${id.slice(0, 32)}_000${turn}_20261101T080000Z.jsonl`),
        `{"session_id":"${id}"}\n`,
      );
    const tracked = save(1);
    execFileSync('sh', ['-c', 'git init -q && git add -A'], { cwd: store.workspace });
    const shown = save(2);
    const preview = await ask(store, 'previewForgetting', { ids: [id] });
    const late = save(3);
    const { deletedFiles, otherFiles } = await ask(store, 'forget', preview);
    assert.deepEqual([deletedFiles, otherFiles.sort()], [[shown], [tracked, late]]);
  });

  it('takes its first prompt out of the journal, also as the title of a fork that is gone', () => {
    const home = new CodexHome();
    home.add(1, { records: turn('xyzzy') });
    home.add(2, { base: 1, forkOf: 1 });
    const run = (...args: string[]) => cli({ workspace: home.root }, ...args);
    run('prune', '--max-age-days', '9', '--keep', idOf(1), '--apply', '--permanent');
    assert.match(JSON.stringify(run('history')), /xyzzy/);
    run('forget', idOf(1), '--apply');
    assert.doesNotMatch(JSON.stringify(run('history')), /xyzzy/);
  });

  it('offers the fork that holds a session back', () => {
    const home = new CodexHome();
    home.add(1);
    home.add(2, { base: 1, forkOf: 1 });
    const { sessions, forks } = cli({ workspace: home.root }, 'forget', idOf(1));
    assert.deepEqual([sessions, forks], [[], [idOf(2)]]);
  });

  it('spares the copies of a session that was pinned or came back after the preview', async () => {
    const store = new TestStore();
    const id = store.add();
    cli(store, 'archive', id);
    const preview = await ask(store, 'previewForgetting', { ids: [id] });
    cli(store, 'restore', id);
    const { done, skipped } = await ask(store, 'forget', preview);
    assert.deepEqual([done, reasonsOf(skipped), archivedIn(store)], [[], { [id]: 'changed' }, [id]]);
  });
});
