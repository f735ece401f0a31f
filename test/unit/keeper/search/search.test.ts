import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { promisify } from 'node:util';
import fc from 'fast-check';
import { prepareSearch, search } from '../../../../src/keeper/search';
import { shardPaths } from '../../../../src/keeper/search/shard-file';
import { CLI, cli } from '../../../support/cli';
import { contextOf, targetOf } from '../../../support/keeper';
import { fillDisk, mountSmallDisk } from '../../../support/small-disk';
import { eventLine, TestStore } from '../../../support/vtcode-store';

describe('search', () => {
  let store: TestStore;
  beforeEach(() => void (store = new TestStore()));
  const prepare = () => prepareSearch(contextOf(store), { first: [targetOf(store)] });
  const query = (text: string) => search(contextOf(store), { first: [targetOf(store)], text, limit: 50 });
  const find = async (text: string) => (await prepare(), (await query(text)).map(({ id }) => id));
  const about = (prompt: string, more = {}) => store.add({ turns: [{ prompt }], ...more });
  const shards = () => shardPaths(contextOf(store).records);
  const indexHolds = (word: string) => shards().some((file) => fs.readFileSync(file).includes(word));

  it('covers prompts, replies, tools, commands, paths and the first 2,000 bytes of output, and names the turn', async () => {
    const output = `early ${'x '.repeat(1000)} late`;
    const id = store.add({
      turns: [
        { prompt: 'Hello' },
        {
          prompt: 'asked',
          reply: 'It was answered well',
          command: 'cargo clippy',
          output,
          changedFile: 'src/ledger.rs',
        },
      ],
    });
    for (const text of ['asked', 'answered', 'exec_command', 'clippy', 'ledger.rs', 'early', 'asked clippy'])
      assert.deepEqual(await find(text), [id], text);
    assert.deepEqual([await find('late'), await find('hello clippy')], [[], []]);
    const [{ turn, snippet, archived }] = cli(store, 'search', 'answered').hits;
    assert.deepEqual([turn, snippet, archived], [2, 'It was answered well', false]);
  });

  it('takes input as plain text', async () => {
    const texts = [
      'port it to C++',
      'use foo-bar here',
      'open file.rs',
      'say a"b',
      'do NOT merge',
      'Café in Đà Nẵng',
      '日本語のラベルを翻訳',
      '修复购物车的错误',
    ];
    const ids = texts.map((text) => about(text));
    about('bar then foo, in c');
    const queries = ['C++', 'foo-bar', 'file.rs', 'a"b', 'NOT', 'CAFE da nang', 'ラベル', '购物车'];
    for (const [position, text] of queries.entries()) assert.deepEqual(await find(text), [ids[position]], text);
    assert.deepEqual(
      [await find('cafe\u0301'), await find('not mer'), await find('mer not'), await find('*'), await find('')],
      [[ids[5]], [ids[4]], [], [], []],
    );

    assert.deepEqual(
      [await find('open f'), await find('open FI'), await find('open i'), await find('日')],
      [[ids[2]], [ids[2]], [], [ids[6]]],
    );

    const odd = fc.array(
      fc.oneof(
        fc.constantFrom('"', '*', ' ', 'OR', 'NEAR/2', '(', '^', '-', ':', 'reply:', '\0', '\\'),
        fc.string({ unit: 'binary', maxLength: 3 }),
      ),
    );
    const before = shards();
    await fc.assert(
      fc.asyncProperty(odd, async (parts) => Array.isArray(await query(parts.join('')))),
      { seed: 3, numRuns: 500 },
    );
    assert.deepEqual(shards(), before, 'a query that SQLite refused would have discarded a shard');
  });

  it('finds by one or two letters exactly what has a word beginning so, whether that is common or rare', async () => {
    const ids = Array.from({ length: 20 }, (_, n) =>
      about(['go kiwi', 'go akira', n === 2 ? 'go kumquat 7up' : 'stop'][Math.min(n % 10, 2)]),
    );
    const [kiwi, kumquat] = [[ids[0], ids[10]], [ids[2]]];
    const expected = {
      ki: kiwi,
      'go KI': kiwi,
      ku: kumquat,
      'go 7u': kumquat,
      'go k': [...kiwi, ...kumquat],
      kz: [],
      'stop k': [],
    };
    for (const [text, wanted] of Object.entries(expected))
      assert.deepEqual((await find(text)).sort(), wanted.toSorted(), text);
    assert.equal((await find('st')).length, 15);
  });

  it('ranks a prompt over output and a whole word over a prefix, and this workspace first', async () => {
    const elsewhere = new TestStore();
    const far = elsewhere.add({ turns: [{ prompt: 'ledger ledger ledger' }] });
    cli(elsewhere, 'list');
    const inOutput = store.add({ daysOld: 0.1, turns: [{ prompt: 'Other', command: 'ls', output: 'ledgers' }] });
    const [asPrefix, whole] = [about('The ledgers'), about('The ledger', { daysOld: 9 })];
    assert.deepEqual(await find('ledger'), [whole, asPrefix, inOutput, far]);
  });

  it('follows changes without reading unchanged logs, and lets go of the text of a removed session', async () => {
    const [growing, settled, removed, vanishing] = [
      about('alpha'),
      about('bravo'),
      about('qsecret', { daysOld: 90 }),
      about('zhidden'),
    ];
    await prepare();
    // Same size and time: only reading it again would notice.
    const log = store.file(settled, 'events.jsonl');
    const { mtime } = fs.statSync(log);
    fs.writeFileSync(log, fs.readFileSync(log, 'utf8').replace('bravo', 'delta'));
    fs.utimesSync(log, mtime, mtime);
    fs.appendFileSync(store.file(growing, 'events.jsonl'), eventLine({ type: 'interjected', text: 'echo' }));
    assert.deepEqual([await find('echo'), await find('alpha'), await find('bravo')], [[growing], [growing], [settled]]);
    assert.deepEqual([cli(store, 'reindex').indexedRows, await find('delta')], [4, [settled]]);

    assert.ok(indexHolds('qsecret'));
    assert.deepEqual(
      [cli(store, 'prune', '--apply').removed, indexHolds('qsecret'), await find('qsecret')],
      [[removed], false, []],
    );
    assert.ok(indexHolds('zhidden'));
    fs.rmSync(store.file(vanishing), { recursive: true });
    assert.deepEqual([await find('zhidden'), indexHolds('zhidden')], [[], false]);
  });

  it('indexes a session that spans shards, and rebuilds what is damaged or missing', () => {
    const words = (turn: number) => Array.from({ length: 20_000 }, (_, n) => `w${turn}x${n}`).join(' ');
    const id = store.add({
      turns: Array.from({ length: 30 }, (_, turn) => ({ prompt: 'Go', reply: words(turn + 1) })),
    });
    const turnsOf = () =>
      ['w1x5', 'w30x19999'].flatMap((word) => cli(store, 'search', `${word}.`).hits.map((hit) => [hit.id, hit.turn]));
    const spoilers = [
      () => undefined,
      (file) => fs.truncateSync(file, 100),
      fs.rmSync,
      (file) => fs.writeFileSync(file, fs.readFileSync(file).fill(7, 9000, 9100)),
    ];
    for (const spoil of spoilers) {
      if (shards().length > 0) spoil(shards()[0]);
      assert.deepEqual(turnsOf(), [
        [id, 1],
        [id, 30],
      ]);
      assert.ok(shards().length > 1);
    }
  });

  it('gives each hit once after two processes have built the index together', async () => {
    for (let n = 0; n < 150; n++) about(`common ${n}`);
    const run = () =>
      promisify(execFile)(process.execPath, [
        CLI,
        'search',
        'common',
        '--limit',
        '999',
        '--json',
        '--dir',
        store.workspace,
      ]);
    const results = [...(await Promise.all([run(), run()])), await run()];
    assert.deepEqual(
      results.map(({ stdout }) => JSON.parse(stdout).hits.length),
      [150, 150, 150],
    );
    assert.equal((await prepare()).rows, 150);
  });

  it('loses no hit when another process replaces a shard between an update and a query', async () => {
    const ids = [about('walrus'), about('walrus')];
    await prepare();
    cli(store, 'reindex');
    assert.deepEqual((await query('walrus')).map(({ id }) => id).sort(), ids);
  });

  it('works where the index cannot be saved', async function () {
    const disk = mountSmallDisk(this, '1m');
    process.env.SESSION_KEEPER_HOME = path.join(disk, 'data');
    fillDisk(disk);
    const id = about('needle');
    assert.deepEqual(
      [(await prepare()).saved, await find('needle'), cli(store, 'search', 'needle').hits.length],
      [false, [id], 1],
    );
  });
});
