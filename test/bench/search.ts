import assert from 'node:assert/strict';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { indexBytes } from '../../src/keeper/records/index-files';
import { targetOf } from '../support/keeper';
import { onMachine } from '../support/machine';
import { PROJECT, scratchFolder } from '../support/scratch';
import { eventLine, TestStore, turnEvents } from '../support/vtcode-store';
import { compare, freshData, MB, medianOf, ms, print, timed, timedCli, values, withWorker } from './measuring';
import { fillLog } from './stores';
import { proseWriter } from './text';

const caller = { frontEnd: 'editor' } as const;
const TURN_BYTES = 200 + 3040 + 60 + 1943;
const { text, word } = proseWriter(1);
const turnOf = (write: (bytes: number) => string) => () => ({
  prompt: write(200),
  reply: write(3040),
  command: write(60),
  output: write(1943),
});
const shareOf = (turns: number): string =>
  `${((100 * indexBytes(process.env.SESSION_KEEPER_HOME!)) / (turns * TURN_BYTES)).toFixed(1)}%`;

function fill(store: TestStore, sessions: number, turn = turnOf(text)): TestStore {
  for (let n = 0; n < sessions; n++)
    store.add({ daysOld: (20 * n) / sessions, turns: Array.from({ length: 20 }, turn) });
  return store;
}

async function queries(megabytes: number, target: string): Promise<void> {
  const store = fill(new TestStore(), 10 * megabytes);
  const scope = { first: [targetOf(store)] };
  freshData();
  await withWorker('building', 'under 250 MB', async (client) => {
    print(`first index of ${megabytes} MB of text`, ms(await timed(() => client.call('prepareSearch', caller, scope))));
  });
  print("the index, as a share of the benchmark's text", shareOf(200 * megabytes));

  await withWorker('searching', '', async (client) => {
    const search = async (query: string) =>
      (await client.call('search', caller, { ...scope, text: query, limit: 40 })).hits;
    print('checking it in a new process', ms(await timed(() => client.call('prepareSearch', caller, scope))));
    const kinds = {
      'the commonest word': word(0),
      'a rare word': word(150_000),
      'no match': 'zzzzqqqq',
      'one letter': 't',
      'two letters': 'te',
      'two common words': `${word(1)} ${word(2)}`,
      'three words': `${word(40)} ${word(900)} ${word(3000)}`,
      'a common and a rare word': `${word(0)} ${word(150_000)}`,
      'a rare word and one letter': `${word(150_000)} t`,
      'a middling word and one letter': `${word(5000)} t`,
      'a middling word and two letters': `${word(5000)} te`,
      'a middling word and three letters': `${word(5000)} tee`,
      'a phrase of words that seldom stand together': `${word(3)}-${word(500)}`,
      'a phrase of common words that is nowhere': `${word(100)}-${word(200)}-${word(150)}`,
    };
    for (const query of Object.values(kinds)) await search(query);
    for (const [name, query] of Object.entries(kinds)) {
      assert.equal((await search(query)).length === 0, /no match|nowhere/.test(name), name);
      print(`warm query at ${megabytes} MB: ${name}`, ms(await medianOf(9, () => timed(() => search(query)))), target);
    }
    if (megabytes > 200) return;
    await timedCli(store.workspace, 'keep-everything', 'on');
    await client.call('prepareSearch', caller, scope);
    // After a minute, the listing of the archive is no longer trusted.
    await setTimeout(61_000);
    print(
      'the commonest word, once every session has a copy',
      ms(await medianOf(9, () => timed(() => search(word(0))))),
      target,
    );
  });
}

/** Documentation and source code of this project's dependencies, each file once. */
async function realText(): Promise<void> {
  const modules = path.join(PROJECT, 'node_modules');
  const files = (fs.readdirSync(modules, { recursive: true }) as string[])
    .filter((name) => /\.(md|ts)$/.test(name))
    .sort();
  const all = [
    ...new Set(
      files
        .map((name) => path.join(modules, name))
        .filter((file) => fs.statSync(file).isFile())
        .map((file) => fs.readFileSync(file, 'utf8')),
    ),
  ].join('\n');
  let used = 0;
  const sessions = Math.min(160, Math.floor(all.length / TURN_BYTES / 20));
  const store = fill(
    new TestStore(),
    sessions,
    turnOf((bytes) => all.slice(used, (used += bytes))),
  );
  freshData();
  await timedCli(store.workspace, 'search', 'function');
  print(`the index, as a share of ${(used / MB).toFixed(0)} MB of real text`, shareOf(20 * sessions));
}

async function liveLog(): Promise<void> {
  const store = new TestStore();
  const log = store.file(store.add({ daysOld: 0, closed: false }), 'events.jsonl');
  fillLog(log, 200 * MB, text);
  freshData();
  await timedCli(store.workspace, 'keep-everything', 'on');
  const scope = { first: [targetOf(store)] };
  await withWorker(undefined, '', async (client) => {
    const first = await timed(() => client.call('prepareSearch', caller, scope));
    await compare(
      'one more turn of a 200 MB log searchable, against its first index',
      'at most 0.05',
      5,
      async (run) => {
        fs.appendFileSync(
          log,
          turnEvents({ prompt: `novelty${run}x` }, 900_000 + run, new Date().toISOString())
            .map((event) => eventLine(event))
            .join(''),
        );
        const time = await timed(async () => {
          await client.call('prepareSearch', caller, scope);
          assert.equal(
            (await client.call('search', caller, { ...scope, text: `novelty${run}x`, limit: 40 })).hits.length,
            1,
          );
        });
        return [time, first];
      },
    );
  });
}

async function manyStores(): Promise<void> {
  const setups = [200, 1].map((count) => {
    const [top, dataFolder, turn] = [scratchFolder(), freshData(), turnOf(proseWriter(3).text)];
    for (let n = 0; n < count; n++) fill(new TestStore(path.join(top, `project-${n}`)), 1000 / count, turn);
    onMachine('stores', '--scan', top);
    return async () => {
      process.env.SESSION_KEEPER_HOME = dataFolder;
      const { time, json } = await timedCli(path.join(top, 'project-0'), 'search', proseWriter(3).word(2000));
      assert.equal((json.hits as unknown[]).length, 20);
      return time;
    };
  });
  for (const run of setups) await run();
  await compare('the search command over 200 stores, against one with the same text', 'at most 1.5', 9, async () => [
    await setups[0](),
    await setups[1](),
  ]);
}

export async function search(): Promise<void> {
  await queries(200, 'under 50 ms');
  await realText();
  await liveLog();
  await manyStores();
  if (values.slow) await queries(2000, 'under 200 ms');
}
