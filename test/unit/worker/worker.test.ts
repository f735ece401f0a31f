import assert from 'node:assert/strict';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { readJournal } from '../../../src/keeper/records/journal';
import { isRunning } from '../../../src/system/processes';
import { KeeperClient } from '../../../src/worker/client';
import { contextOf, targetOf } from '../../support/keeper';
import { holdLock } from '../../support/locks';
import { eventually, PROJECT, snapshot } from '../../support/scratch';
import { TestStore } from '../../support/vtcode-store';

describe('the worker', () => {
  let store: TestStore;
  let client: KeeperClient;
  beforeEach(() => {
    store = new TestStore();
    client = new KeeperClient(path.join(PROJECT, 'dist/worker.js'), console.error, 100);
  });
  afterEach(() => client.dispose());

  it('starts on demand and ends when idle', async () => {
    assert.equal(client.pid, undefined);
    await client.call('overview', targetOf(store), {});
    const pid = client.pid!;
    assert.ok(isRunning(pid));
    await eventually(() => !isRunning(pid));
  });

  it('notes a vanished session after its answer, and before the next', async () => {
    const [, doomed] = [store.add(), store.add({ turns: [{ prompt: 'Soon gone' }] })];
    const history = await client.keepAlive(async () => {
      await client.call('overview', targetOf(store), {});
      await client.call('lostStores', { frontEnd: 'editor' }, undefined);
      fs.rmSync(store.file(doomed), { recursive: true });
      await client.call('overview', targetOf(store), {});
      await client.call('lostStores', { frontEnd: 'editor' }, undefined);
      return readJournal(contextOf(store).records).entries;
    });
    assert.deepEqual(
      history.map(({ operation, items }) => [operation, items.map(({ id, title }) => [id, title])]),
      [['vanished', [[doomed, 'Soon gone']]]],
    );
  });

  it('applies a preview less what was unticked or left unlisted', async () => {
    const ids = [40, 41, 42, 43].map((daysOld) => store.add({ daysOld }));
    const removal = await client.keepAlive(async () => {
      const { token } = await client.call('openPreview', targetOf(store), {
        of: 'policy',
        sessions: true,
        leftovers: false,
      });
      store.add({ daysOld: 99 });
      return client.call('applyPreview', targetOf(store), {
        token,
        ticks: { listed: 3, unticked: [ids[0]], rest: false },
        operation: 'prune',
        permanent: false,
      });
    });
    assert.deepEqual(removal.done, [ids[2], ids[1]]);
  });

  it('waits for the store, can be cancelled meanwhile, and reports its own death', async () => {
    await holdLock(store.root);
    const cancel = new AbortController();
    const waiting = client.call('undo', targetOf(store), undefined, { signal: cancel.signal });
    const doomed = client.call('undo', targetOf(store), undefined);
    await client.call('overview', targetOf(store), {});
    cancel.abort();
    await assert.rejects(waiting, { code: 'cancelled' });
    process.kill(client.pid!, 'SIGKILL');
    await assert.rejects(doomed, { code: 'worker-stopped' });
    assert.equal((await client.call('overview', targetOf(store), {})).sessions.count, 0);
  });

  it('loses nothing if it dies in the middle of a prune, and the next one carries on', async () => {
    const ids = Array.from({ length: 600 }, () => store.add({ daysOld: 40 })).sort();
    const before = snapshot(path.join(store.root, 'sessions'), /retention-pin/);
    const pruning = client.keepAlive(async () => {
      const { token } = await client.call('openPreview', targetOf(store), {
        of: 'policy',
        sessions: true,
        leftovers: false,
      });
      const watcher = fs.watch(path.join(store.root, 'sessions'), () => {
        watcher.close();
        process.kill(client.pid!, 'SIGKILL');
      });
      const ticks = { listed: 0, unticked: [], rest: true };
      return client.call('applyPreview', targetOf(store), { token, ticks, operation: 'prune', permanent: false });
    });
    await assert.rejects(pruning, { code: 'worker-stopped' });
    const moved = ids.filter((id) => !store.has(id));
    assert.ok(moved.length > 0 && moved.length < ids.length, `${moved.length} were moved`);

    const { done } = await client.call('undo', targetOf(store));
    assert.deepEqual(done.sort(), moved);
    assert.deepEqual(snapshot(path.join(store.root, 'sessions'), /retention-pin/), before);
  });
});
