import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { KeeperClient } from '../../src/worker/client';
import { targetOf } from '../support/keeper';
import { PROJECT } from '../support/scratch';
import { eventLine, TestStore, turnEvents } from '../support/vtcode-store';
import { compare, freshData, MB, median, medianOf, ms, print, timed, timedCli, withWorker } from './measuring';
import { fillLog, storeOf } from './stores';
import { proseWriter } from './text';

/** The user and system time of all threads of a process, which Linux counts in hundredths of a second. */
function cpuOf(pid: number | undefined): number {
  const fields = fs.readFileSync(`/proc/${pid}/stat`, 'utf8').split(') ')[1].split(' ');
  return 10 * (Number(fields[11]) + Number(fields[12]));
}

async function liveLog(): Promise<void> {
  freshData();
  const [store, { text }] = [new TestStore(), proseWriter(3)];
  const log = store.file(store.add({ daysOld: 0, turns: [], closed: false, old: true }), 'events.jsonl');
  fillLog(log, 200 * MB, text);
  const client = new KeeperClient(path.join(PROJECT, 'dist/worker.js'), console.error);
  await client.keepAlive(async () => {
    const cpuFor = async (copy: () => Promise<{ done: string[] }>): Promise<number> => {
      const before = cpuOf(client.pid);
      assert.equal((await copy()).done.length, 1);
      return cpuOf(client.pid) - before;
    };
    await client.call('overview', targetOf(store), {});
    const first = await cpuFor(() => client.call('setKeepEverything', targetOf(store), { on: true }));
    const refreshes = [];
    for (let turn = 0; turn < 64; turn++) {
      const events = turnEvents(
        { prompt: text(200), reply: text(3000), command: 'ls', output: text(20_000) },
        turn,
        undefined,
      );
      fs.appendFileSync(log, events.map((event) => eventLine(event)).join(''));
      refreshes.push(await cpuFor(() => client.call('copyIfKept', targetOf(store), undefined)));
    }
    const [usual, worst] = [median(refreshes), Math.max(...refreshes)];
    const what = `CPU for one turn on 200 MB (${ms(usual)}, worst ${ms(worst)} / ${ms(first)})`;
    print(what, `${((100 * usual) / first).toFixed(1)}%`, 'at most 3%');
  });
  client.dispose();
}

async function firstCopy(store: TestStore, sessions: number): Promise<number> {
  freshData();
  fs.rmSync(path.join(store.root, '.keeper'), { recursive: true, force: true });
  execFileSync('sync');
  const { time, json } = await timedCli(store.workspace, 'keep-everything', 'on');
  assert.equal((json.copied as string[]).length, sessions);
  return time;
}

async function undo(): Promise<[undo: number, prune: number]> {
  freshData();
  const store = storeOf(5000);
  const times: [number, number] = [0, 0];
  await withWorker(undefined, '', async (client) => {
    await client.call('describeStore', targetOf(store), undefined);
    times[1] = await timed(async () => {
      const { token } = await client.call('openPreview', targetOf(store), {
        of: 'policy',
        sessions: true,
        leftovers: false,
      });
      await client.call('applyPreview', targetOf(store), { token, operation: 'prune', permanent: false });
    });
    assert.equal(store.ids().length, 50);
    times[0] = await timed(() => client.call('undo', targetOf(store)));
    assert.equal(store.ids().length, 5000);
  });
  return times;
}

export async function keeping(): Promise<void> {
  await liveLog();
  await compare('undo of 4,950 / their prune', 'at most 2', 5, undo);

  const small = storeOf(5000);
  const large = storeOf(50_000);
  await compare('first copy of 50,000 / of 5,000', 'at most 12', 1, async () => {
    const baseline = await medianOf(3, () => firstCopy(small, 5000));
    return [await firstCopy(large, 50_000), baseline];
  });

  const open = async (client: KeeperClient) => {
    const scanned = await timed(() => client.call('overview', targetOf(large), {}));
    // The catalog is saved after the answer, and before the next call.
    await client.call('describeStore', targetOf(large), undefined);
    return scanned;
  };
  await withWorker(undefined, '', async (client) => void (await open(client)));
  const scans: number[] = [];
  const recalled = await medianOf(5, async () => {
    let time = 0;
    await withWorker(undefined, '', async (client) => {
      time = await timed(async () =>
        assert.equal((await client.call('recalledSessions', targetOf(large), undefined)).length, 100),
      );
      scans.push(await open(client));
    });
    return time;
  });
  print("reopening 50,000 with copies: rows from the catalog, with the worker's start", ms(recalled), 'under 500 ms');
  print('then the scan', ms(median(scans)));
}
