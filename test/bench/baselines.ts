import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { DAY } from '../../src/core/times';
import { CLI } from '../support/cli';
import { targetOf } from '../support/keeper';
import { scratchFolder } from '../support/scratch';
import { eventLine, type TestStore } from '../support/vtcode-store';
import { compare, freshData, MB, print, timed, timedCli, timedInShell, withWorker } from './measuring';
import { realLogs, storeOf, storeOfLogs, storeRepeating } from './stores';
import { proseWriter } from './text';

/** In a worker that has started but knows nothing of the store. */
async function firstScan(store: TestStore, name?: string, target = ''): Promise<number> {
  let time = 0;
  freshData();
  await withWorker(name, target, async (client) => {
    await client.call('lostStores', { frontEnd: 'editor' }, undefined);
    time = await timed(() => client.call('overview', targetOf(store), {}));
  });
  return time;
}

/** A whole command, less the start-up that the same command takes on an empty store. */
async function commandOn(store: TestStore, empty: TestStore, command: string): Promise<number> {
  const on = ({ workspace }: TestStore) => timedInShell(process.execPath, CLI, '--dir', workspace, '--json', command);
  return (await on(store)) - (await on(empty));
}

export async function start(): Promise<void> {
  for (const flag of ['--version', '--help'])
    await compare(`${flag} / node -e ''`, 'at most 2', 21, async () => [
      await timedInShell(process.execPath, CLI, flag),
      await timedInShell(process.execPath, '-e', ''),
    ]);
}

export async function scan(): Promise<void> {
  const [store, empty] = [storeOf(5000), storeOf(0)];
  const du = () => timedInShell('du', '-s', store.root);
  await compare('first scan of 5,000: status, start-up aside / du', 'under 2.5', 15, async () => {
    freshData();
    return [await commandOn(store, empty, 'status'), await du()];
  });
  for (const [command, target] of [
    ['status', 'at most 1'],
    ['list', 'at most 1.2'],
  ]) {
    await compare(`listing again, as a second command: ${command}, start-up aside / du`, target, 9, async () => [
      await commandOn(store, empty, command),
      await du(),
    ]);
  }
  const ids = store.ids();
  await withWorker('rescanning', '', async (client) => {
    let { storeBytes } = await client.call('overview', targetOf(store), {});
    for (const [name, watched] of [
      ['the watcher names', true],
      ['nothing names', false],
    ] as const) {
      await compare(`listing again in the editor, after a change that ${name} / du`, 'at most 1', 9, async (n) => {
        const log = store.file(ids[n], 'events.jsonl');
        fs.appendFileSync(log, eventLine({ type: 'interjected', text: 'more' }));
        const before = storeBytes;
        const time = await timed(
          async () =>
            ({ storeBytes } = await client.call('overview', targetOf(store), watched ? { changed: [log] } : {})),
        );
        assert.ok(storeBytes > before);
        return [time, await du()];
      });
    }
  });
}

export async function prune(): Promise<void> {
  const original = storeOf(5000);
  const copy = (): string => {
    const workspace = scratchFolder();
    execFileSync('cp', ['-a', original.root, workspace]);
    execFileSync('sync');
    return workspace;
  };
  for (const [name, flags, target] of [
    ['to the trash', [], 'at most 0.25'],
    ['permanently', ['--permanent'], 'at most 1.3'],
  ] as const) {
    let memory = '';
    await compare(`prune 4,950 of 5,000 ${name} / rm -rf`, target, 5, async () => {
      const { time, peak, json } = await timedCli(copy(), 'prune', '--apply', ...flags);
      assert.equal((json.removed as string[]).length, 4950);
      memory = peak;
      const sessions = path.join(copy(), '.vtcode/sessions');
      return [
        time,
        await timedInShell(
          'rm',
          '-rf',
          ...original
            .ids()
            .slice(0, 4950)
            .map((id) => path.join(sessions, id)),
        ),
      ];
    });
    print('peak memory', memory);
  }
}

const PARSE_EACH_LINE = `require('readline').createInterface({ input: require('fs').createReadStream(process.argv[1]) }).on('line', JSON.parse)`;

export async function reindex(): Promise<void> {
  const madeUp = storeOfLogs(1, 1024 * MB, proseWriter(5).text);
  await compareReindex(madeUp, 'a 1 GB log, metadata only', 3, '--metadata-only');
  await compareReindex(madeUp, 'a 1 GB log, with the search index', 1);
  const real = realLogs();
  if (real) await compareReindex(storeRepeating(real, 1024 * MB), 'real logs repeated to 1 GB, with the index', 3);
}

async function compareReindex(store: TestStore, name: string, runs: number, ...flags: string[]): Promise<void> {
  const [id] = store.ids();
  const log = store.file(id, 'events.jsonl');
  // Not live, and not so old that the repair would pin and copy it.
  const yesterday = new Date(Date.now() - DAY);
  fs.utimesSync(log, yesterday, yesterday);
  let memory = '';
  await compare(`reindex ${name} / parsing it`, 'at most 1.2', runs, async () => {
    fs.rmSync(store.file(id, 'manifest.json'));
    const { time, peak, json } = await timedCli(store.workspace, 'reindex', ...flags);
    assert.deepEqual(json.repaired, [id]);
    memory = peak;
    return [time, await timedInShell(process.execPath, '-e', PARSE_EACH_LINE, log)];
  });
  print('peak memory', memory, 'under 200 MB');
}

export async function scale(): Promise<void> {
  const [small, large] = [storeOf(5000), storeOf(50_000)];
  await compare('first scan of 50,000 / of 5,000', 'at most 12', 3, async (n) => [
    await firstScan(large, n === 2 ? '50,000 sessions' : undefined, 'under 400 MB'),
    await firstScan(small),
  ]);
  const [many, few] = [
    await timedCli(large.workspace, 'prune', '--apply'),
    await timedCli(small.workspace, 'prune', '--apply'),
  ];
  await compare('prune to the trash of 50,000 / of 5,000', 'at most 12', 1, async () => [many.time, few.time]);
  print('peak memory', many.peak, 'under 400 MB');
}

export async function backfill(): Promise<void> {
  const { text } = proseWriter(7);
  const [few, many] = [await drain(20), await drain(200)];
  await compare('backfill of 200 MB of logs / of 20 MB', 'about 10', 1, async () => [many.time, few.time]);
  print('peak memory', `${many.peak} / ${few.peak}`);

  function drain(megabytes: number) {
    return timedCli(storeOfLogs(megabytes, megabytes * MB, text).workspace, 'backfill', '--apply');
  }
}
