import assert from 'node:assert/strict';
import * as fs from 'node:fs';
import { survey } from '../../../../src/keeper/library/survey';
import { layoutOf } from '../../../../src/stores/codex';
import { isLocked } from '../../../../src/system/locks';
import { idsOf } from '../../../support/cli';
import { CodexHome, idOf } from '../../../support/codex-store';
import { ask, contextOf, pruneNow, reasonsOf, sessionOf } from '../../../support/keeper';
import { holdLock } from '../../../support/locks';
import { forgetNow, removeNow, tryEveryRoute } from '../../../support/routes';
import { scratchFolder, snapshot } from '../../../support/scratch';
import { execIn, holdSnapshot } from '../../../support/sqlite';

describe('removing from Codex', () => {
  let home: CodexHome;
  beforeEach(() => (home = new CodexHome()));

  const ids = (...numbers: number[]) => numbers.map(idOf);
  const listed = async () => idsOf((await survey(contextOf(home))).sessions);
  const files = () => Object.entries(snapshot(home.root, /^\.keeper/)).filter(([, what]) => !what.startsWith('folder'));
  const pruneOld = async () => (await pruneNow(home, { limits: { maxAgeDays: 30 } })).done.sort();
  const undo = () => ask(home, 'undo');

  it('prunes nothing until a limit is set', async () => {
    home.add(1, { ageDays: 400 });
    assert.deepEqual((await pruneNow(home)).done, []);
  });

  it('moves all files of a session and its subagents, and nothing else, and undoes that', async () => {
    home.add(1);
    home.add(1, { packed: true });
    home.add(1, { revert: 5, base: 1, archived: true });
    home.add(2, { parent: 1 });
    const staying = home.add(3, { ageDays: 1 });
    const before = files();
    assert.deepEqual(await pruneOld(), ids(1, 2));
    assert.deepEqual(
      files(),
      before.filter(([name]) => !name.includes('rollout') || staying.endsWith(name)),
    );
    await undo();
    assert.deepEqual(files(), before);
  });

  it('keeps what a fork points into, through a revert, an archived log and a compressed one', async () => {
    home.add(1);
    home.add(1, { revert: 5, base: 1 });
    home.add(2, { base: 5, forkOf: 1, archived: true });
    home.add(3, { base: 2, forkOf: 2, packed: true, ageDays: 1, project: '/work/blog' });
    home.add(4);
    assert.deepEqual((await sessionOf(home, idOf(2))).needs, ids(1));
    assert.deepEqual(await pruneOld(), ids(4));
    await tryEveryRoute(home, ids(1, 2), (route) => assert.equal(contextOf(home).store.sessionIds!().size, 3, route));
  });

  it('keeps a session that was forked after the preview', async () => {
    home.add(1);
    const { done } = await removeNow(home, ids(1), 'delete', () => home.add(2, { base: 1, forkOf: 1 }));
    assert.deepEqual([done, await listed()], [[], ids(1, 2)]);
  });

  it('restores a fork with what it needs, and with the names that Codex has forgotten', async () => {
    const logs = [home.add(1), home.add(1, { revert: 5, base: 1 }), home.add(2, { base: 5, forkOf: 1 })];
    const contents = () => logs.map((log) => fs.readFileSync(log));
    const before = contents();
    home.label(2, { name: 'Other way' });
    assert.deepEqual((await removeNow(home, ids(1, 2), 'archive')).done.sort(), ids(1, 2));
    home.label(2, {});
    await ask(home, 'restoreArchived', { items: [{ id: idOf(2) }] });
    assert.deepEqual([await listed(), contents()], [ids(1, 2), before]);
    assert.equal(contextOf(home).store.titleOf(idOf(2)), 'Other way');
  });

  describe('beside a log that cannot be read', () => {
    const spoil = (text: string) => `\0\0\0${text.slice(3)}`;
    const blocking = {
      'a fork whose first line is damaged': () => home.add(2, { base: 1, edit: spoil }),
      'a history of an unknown kind': () => home.add(2, { meta: { history_mode: 'woven' } }),
      'a base of an unknown shape': () => home.add(2, { meta: { history_base: { threads: ids(1) } } }),
      'a damaged compressed log': () => fs.writeFileSync(home.add(2, { packed: true }), 'not zstd at all, and long'),
      'a log with an unknown name': () => home.write('sessions/2026/rollout-next.jsonl', '{}'),
      'a linked folder of logs': () => fs.symlinkSync(scratchFolder(), home.path('sessions/2025'), 'junction'),
    };
    for (const [name, make] of Object.entries(blocking))
      it(`removes nothing, given ${name}`, async () => {
        home.add(1);
        make();
        await assert.rejects(pruneOld(), /may continue another session/);
        assert.ok((await listed()).includes(idOf(1)));
      });

    it('goes on if that log can continue no other', async () => {
      home.add(1);
      home.add(2, { edit: spoil });
      home.add(3, { edit: () => '' });
      home.add(4, { edit: (text) => text.slice(0, 50) });
      const cut = home.add(5, { packed: true });
      fs.truncateSync(cut, fs.statSync(cut).size - 250);
      assert.deepEqual([await pruneOld(), await listed()], [ids(1), ids(2, 3, 4, 5)]);
    });
  });

  it('is read-only if its sessions are a link', async () => {
    fs.symlinkSync(scratchFolder(), home.path('sessions'), 'junction');
    await assert.rejects(forgetNow(home, ids(1)), /links are not followed/);
  });

  describe('a session in use', () => {
    it('survives every route, with its subagent', async () => {
      const logs = [home.add(1), home.add(2, { parent: 1 })];
      home.add(3, { ageDays: 1 });
      await holdLock(home.lockOf(1));
      assert.equal((await sessionOf(home, idOf(1))).state, 'live');
      await tryEveryRoute(home, ids(1), (route) => assert.ok(logs.every(fs.existsSync), route));
    });

    it('stays if it is opened after the preview, and goes once only a stale lock file is left', async () => {
      home.add(1);
      let release = async () => {};
      const { done } = await removeNow(home, ids(1), 'delete', async () => (release = await holdLock(home.lockOf(1))));
      assert.deepEqual(done, []);
      await release();
      assert.deepEqual(await pruneOld(), ids(1));
    });

    it('is found by the real locks, both of which are held during a change', async () => {
      const [layout, coordination] = [layoutOf(home.root), home.path('thread-writer-locks/.coordination.lock')];
      const locks = [home.lockOf(1), coordination];
      for (const lock of locks) {
        const release = await holdLock(lock);
        await assert.rejects(layout.whileIdle(idOf(1), undefined, assert.fail), { code: 'live' });
        await release();
      }
      await layout.whileIdle(idOf(1), undefined, () => assert.deepEqual(locks.map(isLocked), [true, true]));
      assert.deepEqual(locks.map(isLocked), [false, false]);
    });

    it('is known by a recent write only if its version takes no lock', async () => {
      home.add(1, { legacy: true, ageDays: 0 });
      home.add(2, { legacy: true, ageDays: 1 });
      home.add(3, { ageDays: 0 });
      assert.deepEqual((await removeNow(home, ids(1, 2, 3))).done.sort(), ids(2, 3));
    });
  });

  describe("Codex's pins", () => {
    it('protect a session and its subagent on every route, and the database is never written', async () => {
      const logs = [home.add(1), home.add(2, { parent: 1 })];
      home.add(3);
      home.add(4, { ageDays: 1 });
      home.label(1, { section: 'Pinned' });
      home.label(3, { section: 'Later' });
      fs.renameSync(home.path('state_5.sqlite'), home.path('state_12.sqlite'));
      home.write('state_9.sqlite', 'what an update left behind');
      const before = snapshot(home.path('state_12.sqlite'));
      await tryEveryRoute(home, ids(1, 2), (route) => assert.ok(logs.every(fs.existsSync), route));
      assert.deepEqual([await listed(), snapshot(home.path('state_12.sqlite'))], [ids(1, 2, 4), before]);
    });

    it('count if set after the preview', async () => {
      home.add(1);
      const { skipped } = await removeNow(home, ids(1), 'delete', () => home.label(1, { section: 'Pinned' }));
      assert.deepEqual(reasonsOf(skipped), { [idOf(1)]: 'pinned' });
    });

    it('block removal while they cannot be read, but not in a version that has none', async () => {
      home.add(1);
      home.write('state_5.sqlite', 'no database, and longer than the header of one would be'.repeat(9));
      await assert.rejects(pruneOld(), /pins are unknown/);
      fs.rmSync(home.path('state_5.sqlite'));
      execIn(home.path('state_5.sqlite'), 'CREATE TABLE threads (id TEXT, title TEXT)');
      assert.deepEqual(await pruneOld(), ids(1));
    });
  });

  describe('its unused files', () => {
    const unused = ['logs_2.sqlite', 'logs_2.sqlite-wal', 'shell_snapshots/a.sh', 'tmp/arg0/one/helper'];
    const clean = async (meanwhile?: () => unknown) => {
      const { token } = await ask(home, 'openPreview', { of: 'policy', sessions: false, leftovers: true });
      await meanwhile?.();
      return (await ask(home, 'applyPreview', { token, operation: 'clean', permanent: false })).done;
    };
    beforeEach(() => {
      execIn(home.path('logs_2.sqlite'), 'PRAGMA journal_mode = WAL; CREATE TABLE logs (text)');
      for (const name of [...unused.slice(1), 'tmp/arg0/one/.lock', 'memories_1.sqlite', 'packages/codex'])
        home.write(name, '');
    });

    it('go with the database before its log, and come back', async () => {
      const before = files();
      assert.deepEqual(await clean(), unused);
      await undo();
      assert.deepEqual(files(), before);
    });

    it('stay while another process has the log database open', async () => {
      let close: (() => Promise<unknown>) | undefined;
      try {
        assert.deepEqual(await clean(async () => (close = await holdSnapshot(home.path('logs_2.sqlite')))), []);
      } finally {
        await close?.();
      }
    });

    for (const lock of ['tmp/arg0/one/.lock', `thread-writer-locks/${idOf(1)}.lock`])
      it(`stay while ${lock} is held`, async () => assert.deepEqual(await clean(() => holdLock(home.path(lock))), []));

    it("never put an old write-ahead log beside Codex's new database", async () => {
      await clean();
      home.write('logs_2.sqlite', 'new');
      await undo();
      assert.deepEqual(
        unused.filter((name) => !fs.existsSync(home.path(name))),
        ['logs_2.sqlite-wal'],
      );
    });
  });

  it('hands over the deletion of a fork before its parent', () => {
    const layout = layoutOf(home.root);
    const { commands, caveats } = layout.erasing!([...ids(1, 2), '--all']);
    const command = (id: string) => ({
      env: { CODEX_HOME: home.root },
      program: 'codex',
      args: ['delete', id, '--force'],
    });
    assert.deepEqual(commands, ids(2, 1).map(command));
    assert.match(caveats[0], /second copy/);
  });
});
