import assert from 'node:assert/strict';
import { once } from 'node:events';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { MessageChannel, receiveMessageOnPort, Worker } from 'node:worker_threads';
import { overview } from '../../../../src/keeper/views/browse';
import { footprintOf } from '../../../../src/stores/vtcode/footprint';
import { createJob } from '../../../../src/system/jobs';
import { isRunning } from '../../../../src/system/processes';
import { KeeperClient } from '../../../../src/worker/client';
import { contextOf, targetOf } from '../../../support/keeper';
import { eventually, PROJECT, scratchFolder, writeFile } from '../../../support/scratch';
import { TestStore } from '../../../support/vtcode-store';

const THREAD = 'footprint-thread.js';

describe('the second thread of a large first scan', () => {
  let store: TestStore;
  before(() => {
    store = new TestStore();
    const oddities = [
      (id: string) => store.pinAsBlocker(id),
      (id: string) => writeFile(store.file(id, 'derived/a/b/memory.json'), '{}'),
      (id: string) =>
        writeFile(store.file(id, 'manifest.json'), `\ufeff${fs.readFileSync(store.file(id, 'manifest.json'))}`),
      (id: string) => writeFile(store.file(id, 'manifest.json'), '{"torn'),
      (id: string) => fs.rmSync(store.file(id, 'manifest.json')),
      (id: string) => fs.rmSync(store.file(id, 'events.jsonl')),
    ];
    for (let n = 0; n < 1280; n++) {
      const id = store.add({ daysOld: 1 + n / 100 });
      oddities[n % 10]?.(id);
    }
  });

  it('measures as the first does, and passes over a session that has gone', async () => {
    const ids = store.ids().slice(0, 64);
    const { port1, port2: port } = new MessageChannel();
    const workerData = { root: store.root, ids: [...ids, 'gone'], port, dismissed: new Int32Array(1) };
    await once(
      new Worker(path.join(PROJECT, 'dist', THREAD), { workerData, transferList: [port], execArgv: [] }),
      'exit',
    );
    const measured = [1, 2].flatMap(() => JSON.parse(receiveMessageOnPort(port1)!.message));
    const expected = await Promise.all(
      ids.toReversed().map(async (id) => [id, await footprintOf(store.file(id), createJob())]),
    );
    assert.deepEqual(measured, JSON.parse(JSON.stringify(expected)));
  });

  for (const [name, script] of [
    ['works', undefined],
    ['fails', 'throw new Error()'],
    ['hangs', 'for (;;);'],
  ]) {
    it(`changes no result and keeps no process alive when it ${name}`, async () => {
      const dist = scratchFolder();
      fs.cpSync(path.join(PROJECT, 'dist'), dist, { recursive: true, filter: (file) => !file.endsWith('.map') });
      if (script) writeFile(path.join(dist, THREAD), script);
      const client = new KeeperClient(path.join(dist, 'worker.js'), assert.fail);
      const answer = client.call('overview', targetOf(store), {});
      const pid = client.pid!;
      const shared = await answer.finally(() => client.dispose());
      await eventually(() => !isRunning(pid));
      const alone = await overview(contextOf(store), { fresh: true });
      assert.equal(shared.sessions.count, 1280);
      assert.deepEqual(
        [shared.revision, shared.groups, shared.storeBytes],
        [alone.revision, alone.groups, alone.storeBytes],
      );
    });
  }
});
