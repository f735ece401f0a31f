import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { applyProposal } from '../../src/keeper/changes/apply';
import { reindex } from '../../src/keeper/maintenance/repairs';
import { cli, CLI, idsOf } from '../support/cli';
import { contextOf, jobCancelledAfter, proposePrune } from '../support/keeper';
import { eventually } from '../support/scratch';
import { fillDisk, mountSmallDisk } from '../support/small-disk';
import { holdWriteLock, openFilesUnder } from '../support/sqlite';
import { daysAgo, TinyStore } from '../support/tinyagents-store';

describe('a tinyagents store beside its owner, under kills and on a full disk', () => {
  const messages = Array.from({ length: 30 }, (_, n) => `message number ${n}`);
  const filled = (count: number, store = new TinyStore()): TinyStore => {
    store.addMany(count, (n) => ({ daysOld: 100 + n / 1000, messages, calls: 3 }));
    return store;
  };

  it('waits for a writer that holds the lock for 300 ms, and names one that never lets go', async () => {
    const store = filled(2);
    const proposal = await proposePrune(contextOf(store));
    const before = store.dump();
    const release = await holdWriteLock(store.file);
    const { failed, exit } = cli(store, 'prune', '--apply');
    await release();
    assert.deepEqual([exit, failed.map(({ reason }) => reason)], [1, ['database-busy', 'database-busy']]);
    assert.deepEqual(store.dump(), before);

    const ended = await holdWriteLock(store.file, 300);
    assert.equal(
      (await applyProposal(contextOf(store), proposal, { operation: 'prune', permanent: false })).done.length,
      2,
    );
    await ended();
  });

  it('costs a running owner no commit and no error through a prune, a reindex and an undo', async () => {
    const store = filled(600);
    const live = store.add({ status: 'running', messages: [], calls: 0 });
    const stop = await store.startOwner(live);
    const results = [cli(store, 'prune', '--apply'), cli(store, 'reindex'), cli(store, 'undo')];
    const { commits, errors } = await stop();
    assert.deepEqual([errors, results.map(({ exit }) => exit), results[0].removed.length], [[], [0, 0, 0], 600]);
    assert.ok(commits > 10);
    for (const table of ['session_messages', 'sessions_fts'])
      assert.deepEqual(store.column(`SELECT count(*) FROM ${table} WHERE content = 'beat'`), [commits]);
    store.assertSound();
  });

  it('refuses to compact, or to rebuild a large index, while the owner writes', async () => {
    const store = filled(1000);
    // Old dates, so that only the commits themselves give the owner away.
    const stop = await store.startOwner(store.add({ status: 'running', daysOld: 5 }), daysAgo(5));
    const refused = [cli(store, 'compact', '--apply'), cli(store, 'reindex')];
    assert.deepEqual((await stop()).errors, []);
    assert.deepEqual(
      refused.map(({ error }) => error.code),
      ['owner-writing', 'owner-writing'],
    );
    assert.deepEqual([cli(store, 'reindex').exit, cli(store, 'compact', '--apply').exit], [0, 0]);
    store.add({ status: 'running', daysOld: 0 });
    assert.equal(cli(store, 'compact', '--apply').error.code, 'owner-writing');
  });

  it('stops at Cancel with whole sessions on both sides', async () => {
    const store = filled(600);
    const before = store.dump();
    const proposal = await proposePrune(contextOf(store));
    const { done, cancelled } = await applyProposal(contextOf(store, {}, jobCancelledAfter(1)), proposal, {
      operation: 'prune',
      permanent: false,
    });
    assert.ok(cancelled && done.length > 0 && done.length < 600);
    assert.equal(store.counts().session_messages, 30 * (600 - done.length));
    cli(store, 'undo');
    assert.deepEqual(store.dump(), before);
  });

  it('keeps the old index, and lets go of the file, when a reindex is cancelled', async () => {
    const store = filled(100);
    const before = store.dump();
    // The scan before it counts the 100 sessions, so only the rows of the index reach this number.
    const context = contextOf(store, {}, jobCancelledAfter(101));
    await assert.rejects(reindex(context, {}), { code: 'cancelled' });
    await eventually(() => openFilesUnder(store.root).length === 0, 1000);
    assert.deepEqual(store.dump(), before);
  });

  it('loses nothing when a prune or an undo is killed', async () => {
    const store = filled(1200);
    const before = store.dump();
    const count = () => store.column('SELECT count(*) FROM sessions')[0] as number;
    const killMidway = async (...args: string[]): Promise<void> => {
      const start = count();
      const child = spawn(process.execPath, [CLI, '--dir', store.workspace, ...args]);
      const exited = once(child, 'exit');
      await eventually(() => count() !== start);
      child.kill('SIGKILL');
      await exited;
      store.assertSound();
      const [listed, trashed] = [idsOf(cli(store, 'list').sessions), idsOf(cli(store, 'trash').items)];
      assert.ok(listed.length > 0 && trashed.length > 0, 'the kill came midway');
      assert.equal(new Set([...listed, ...trashed]).size, 1200);
      assert.deepEqual([listed.length + trashed.length, store.counts().session_messages], [1200, 30 * listed.length]);
    };
    await killMidway('prune', '--apply');
    assert.equal(cli(store, 'history').entries[0].items.length, 1200 - count());
    cli(store, 'prune', '--apply');
    await killMidway('undo');
    while (cli(store, 'undo').restored.length > 0);
    assert.deepEqual(store.dump(), before);
  });

  it('says how much room is needed on a full disk, and can still empty the trash', function () {
    const disk = mountSmallDisk(this, '16m');
    const store = filled(40, new TinyStore(path.join(disk, 'bot')));
    cli(store, 'trim', 'session-1', '--keep-last', '1', '--apply');
    const before = store.dump();
    fillDisk(disk);
    for (const command of [
      ['prune', '--apply'],
      ['prune', '--apply', '--permanent'],
      ['compact', '--apply'],
      ['reindex'],
    ])
      assert.match(cli(store, ...command).error.message, /needs about \d+ MB of free space, and its disk has 0 B/);
    assert.ok(cli(store, 'trash', '--empty').freedBytes > 0);
    fs.rmSync(path.join(disk, 'filler'));
    assert.deepEqual(store.dump(), before);
  });
});
