import assert from 'node:assert/strict';
import * as fs from 'node:fs';
import fc from 'fast-check';
import { indexFolder } from '../../../../src/keeper/records/index-files';
import { search } from '../../../../src/keeper/search';
import { withIndex } from '../../../../src/keeper/search/database';
import { prepareSearch } from '../../../../src/keeper/search/preparing';
import { hitsIn } from '../../../support/claude-code-checks';
import { called, ClaudeHome, padding, replied, returned, turn, typed } from '../../../support/claude-code-store';
import { cli, runCli } from '../../../support/cli';
import { ask, contextOf, pruneNow, targetOf } from '../../../support/keeper';
import { scratchFolder, writeFile } from '../../../support/scratch';
import { eventLine, TestStore, turnEvents } from '../../../support/vtcode-store';

/** Makes a turn large enough for the index to read on from a cursor, without adding words. */
const PADDING = eventLine({ type: 'plan.delta', delta: ' '.repeat(20_000) });
const linesOf = (prompt: string, number: number): string =>
  turnEvents({ prompt, reply: `reply to ${prompt}` }, number, new Date().toISOString())
    .map((event) => eventLine(event))
    .join('') + PADDING;

describe('the search index, as logs change', () => {
  const prepare = (store: TestStore) => prepareSearch(contextOf(store), { first: [targetOf(store)] });
  const find = async (store: TestStore, text: string) =>
    (await search(contextOf(store), { first: [targetOf(store)], text, limit: 99 })).hits;
  const lastRow = () => withIndex(process.env.SESSION_KEEPER_HOME!, (index) => index.passages().rows.at(-1))!;

  it('reads on from where it was, and takes a session and its copy for one document', async () => {
    const store = new TestStore();
    const id = store.add({ turns: [], closed: false, daysOld: 90 });
    const append = (n: number) => fs.appendFileSync(store.file(id, 'events.jsonl'), linesOf(`word${n}x`, n));
    for (let n = 1; n <= 50; n++) append(n);
    await ask(store, 'setKeepEverything', { on: true });
    await prepare(store);
    append(51);
    await prepare(store);
    // The last two turns are read again with the new one.
    assert.equal(lastRow(), 53);
    assert.deepEqual(
      (await find(store, 'word7x')).map(({ turn, archived }) => [turn, archived]),
      [[7, false]],
    );

    await ask(store, 'upkeep', { prunes: 'never' });
    fs.rmSync(store.file(id), { recursive: true });
    await prepare(store);
    assert.equal(lastRow(), 55);
    assert.deepEqual(
      (await find(store, 'word7x')).map(({ turn, archived }) => [turn, archived]),
      [[7, true]],
    );
  });

  it('finds an edit in the middle of a long log, whether or not the log has grown too', async () => {
    const store = new TestStore();
    const log = store.file(store.add({ turns: [], closed: false }), 'events.jsonl');
    for (let n = 1; n <= 9; n++) fs.appendFileSync(log, linesOf(`word${n}x`, n));
    await prepare(store);
    for (const [turn, word, more] of [
      [3, 'okapis', ''],
      [4, 'tapirs', linesOf('more', 10)],
    ] as const) {
      writeFile(log, fs.readFileSync(log, 'utf8').replaceAll(`word${turn}x`, word) + more);
      await prepare(store);
      assert.deepEqual(
        (await find(store, word)).map((hit) => hit.turn),
        [turn],
      );
    }
  });

  it("finds an edit that keeps a log's size and time, in an agent's home", async () => {
    const home = new ClaudeHome();
    const id = home.add([
      ...turn('Begin'),
      ...turn('herons'),
      ...['a', 'b', 'c'].flatMap((prompt) => [...turn(prompt), ...padding(30_000)]),
    ]);
    const log = home.logOf(id);
    fs.utimesSync(log, 1e9, 1e9);
    assert.deepEqual(await hitsIn(home, 'herons'), [id]);
    fs.writeFileSync(log, fs.readFileSync(log, 'utf8').replace('herons', 'egrets'));
    fs.utimesSync(log, 1e9, 1e9);
    assert.deepEqual([await hitsIn(home, 'egrets'), await hitsIn(home, 'herons')], [[id], []]);
  });

  it('marks hits as taken back, also after rewinds to turns that were indexed long before', () => {
    const home = new ClaudeHome();
    const id = home.add(
      [...'abcdefg'].flatMap((name) => [
        typed(`plum ${name}`, { parentUuid: `before ${name}` }),
        replied('Yes'),
        ...padding(30_000),
      ]),
    );
    const takenBack = () =>
      [...'abcdefg'].filter((name) => cli(home, 'search', '--phrase', 'plum', name).hits[0].isTakenBack).join('');
    const rewindTo = (name: string) =>
      fs.appendFileSync(home.logOf(id), home.textOf(id, [typed('Again', { parentUuid: `before ${name}` })]));
    assert.equal(takenBack(), '');
    rewindTo('d');
    assert.equal(takenBack(), 'defg');
    rewindTo('b');
    assert.equal(takenBack(), 'bcdefg');
    assert.match(runCli(['--dir', home.root, 'search', '--phrase', 'plum b']).stdout, /turn 2, taken back\)/);
  });

  it('finds what a subagent has added, although its call lies many turns back', async () => {
    const home = new ClaudeHome();
    const call = [typed('Audit'), called('1', 'Agent', {}), returned('1', 'Started', { agentId: 'a1' })];
    const id = home.add([...call, ...['a', 'b', 'c', 'd'].flatMap((prompt) => [...turn(prompt), ...padding(30_000)])]);
    const step = (text: string) => home.textOf(id, [replied(text, { isSidechain: true })]);
    const log = home.beside(id, 'subagents/agent-a1.jsonl', step('herons'));
    assert.deepEqual(await hitsIn(home, 'herons'), [id]);
    fs.appendFileSync(log, step('pelicans'));
    assert.deepEqual(await hitsIn(home, 'pelicans'), [id]);
  });

  it('finds the same turns as a plain scan, after any appends, cuts and removals', async () => {
    const step = fc.record({
      session: fc.integer({ min: 0, max: 1 }),
      action: fc.constantFrom(
        'append',
        'append',
        'append',
        'tear',
        'cutFront',
        'cutEnd',
        'replace',
        'edit',
        'remove',
        'copy',
        'prune',
        'undo',
      ),
      amount: fc.integer({ min: 1, max: 6 }),
      indexes: fc.boolean(),
    });
    await fc.assert(
      fc.asyncProperty(fc.array(step, { minLength: 4, maxLength: 10 }), async (steps) => {
        const dataFolder = (process.env.SESSION_KEEPER_HOME = scratchFolder());
        const store = new TestStore();
        const ids = [90, 91].map((daysOld) => store.add({ turns: [], daysOld }));
        let written = 0;
        const turns = (count: number) =>
          Array.from({ length: count }, () => linesOf(`word${++written}x`, written)).join('');
        for (const id of ids) fs.appendFileSync(store.file(id, 'events.jsonl'), turns(5));
        await prepare(store);

        for (const { session, action, amount, indexes } of steps) {
          const [id, log] = [ids[session], store.file(ids[session], 'events.jsonl')];
          if (action === 'copy') await ask(store, 'setKeepEverything', { on: true });
          else if (action === 'prune') await pruneNow(store);
          else if (action === 'undo') await ask(store, 'undo');
          else if (action === 'remove') fs.rmSync(store.file(id), { recursive: true, force: true });
          else if (store.has(id)) {
            const text = fs.readFileSync(log, 'utf8');
            const starts = Array.from(text.matchAll(/^.*"turn\.started"/gm), ({ index }) => index);
            if (action === 'append') fs.appendFileSync(log, turns(amount));
            if (action === 'replace') writeFile(log, turns(starts.length + amount));
            if (action === 'edit') {
              const word = text.match(/word\d+x/g)?.at(2 * amount);
              if (word) writeFile(log, text.replaceAll(word, `word${++written}x`));
            }
            if (action === 'cutEnd') writeFile(log, text.slice(0, starts.at(-amount) ?? 0) + turns(amount - 1));
            if (action === 'cutFront' && amount < starts.length) {
              writeFile(log, text.slice(starts[amount]));
              const { retained_turn_base: base } = JSON.parse(fs.readFileSync(store.file(id, 'manifest.json'), 'utf8'));
              store.editManifest(id, { retained_turn_base: base + amount, persisted_file_len: 0 });
            }
            if (action === 'tear') {
              const next = turns(1);
              fs.appendFileSync(log, next.slice(0, amount * 90));
              await prepare(store);
              fs.appendFileSync(log, next.slice(amount * 90));
            }
          }
          if (indexes) await prepare(store);
        }

        const everyWord = async () => {
          const found = [];
          for (let n = 1; n <= written; n++)
            found.push(
              ...(await find(store, `word${n}x`))
                .map(({ id, turn, generation }) => [n, id, turn, generation].join())
                .sort(),
            );
          return found;
        };
        assert.ok((await prepare(store)).saved);
        const indexed = await everyWord();
        for (const id of store.ids())
          for (const [, n] of fs.readFileSync(store.file(id, 'events.jsonl'), 'utf8').matchAll(/"goal":"word(\d+)x/g))
            assert.ok(
              indexed.some((hit) => hit.startsWith(`${n},${id},`)),
              `word${n}x`,
            );
        // With a file in the place of its folder there can be no index, and every source is read.
        fs.rmSync(indexFolder(dataFolder), { recursive: true });
        writeFile(indexFolder(dataFolder), '');
        assert.equal((await prepare(store)).saved, store.ids().length + indexed.length === 0);
        assert.deepEqual(indexed, await everyWord());
      }),
      { seed: 16, numRuns: 20 },
    );
  });
});
