import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import * as fs from 'node:fs';
import * as path from 'node:path';
import fc from 'fast-check';
import { Cutter } from '../../../../src/keeper/archive/cutting';
import { chunksOf } from '../../../../src/system/chunks';
import { filesHolding, filesIn, readCopy, recoverByHand, sha256 } from '../../../support/archive';
import { block, ClaudeHome, replied, turn, typed } from '../../../support/claude-code-store';
import { cli } from '../../../support/cli';
import { flipByte } from '../../../support/damage';
import { ask, contextOf } from '../../../support/keeper';
import { bytesUnder, writeFile } from '../../../support/scratch';
import { fillDisk, mountSmallDisk } from '../../../support/small-disk';
import { TestStore } from '../../../support/vtcode-store';

const noise = (bytes: number): string =>
  randomBytes(bytes / 2)
    .toString('hex')
    .replace(/.{1000}/g, '$&"');
const picture = (bytes: number): string => randomBytes(bytes).toString('base64');

describe('cutting a file into parts', () => {
  async function cut(bytes: Buffer, chunkSize: number) {
    const parts = new Map<string, Buffer>();
    const cutter = new Cutter(async (part) => (parts.set(sha256(part), part), sha256(part)));
    const chunks = Array.from({ length: Math.ceil(bytes.length / chunkSize) }, (_, n) =>
      bytes.subarray(n * chunkSize, (n + 1) * chunkSize),
    );
    const spans = await cutter.add(chunksOf(...chunks));
    await cutter.endPart();
    const joined = Buffer.concat(
      spans.map(({ part, from, length }) => parts.get(part.hash)!.subarray(from, from + length)),
    );
    assert.ok(joined.equals(bytes));
    return [...parts.keys()];
  }
  const linesOf = (from: number, to: number): string =>
    Array.from(
      { length: to - from },
      (_, n) => `{"n":${from + n},"text":"${sha256(Buffer.from(`${from + n}`)).repeat(30)}"}\n`,
    ).join('');

  it('gives back every byte, and the same parts however the file was read', async () => {
    const stretch = fc.oneof(
      fc.nat(400).map((count) => linesOf(0, count)),
      fc.constantFrom(32_767, 32_768, 200_000, 4_194_304, 4_300_000).map((length) => 'A'.repeat(length)),
      fc.constantFrom('"', '\\', '\n', '"x"'.repeat(1_500_000)),
    );
    const property = fc.asyncProperty(
      fc.array(stretch, { maxLength: 6 }),
      fc.integer({ min: 50_000, max: 900_000 }),
      async (stretches, size) => {
        const bytes = Buffer.from(stretches.join(''));
        assert.deepEqual(await cut(bytes, size), await cut(bytes, 2 ** 30));
      },
    );
    await fc.assert(property, { seed: 3, numRuns: 20 });
  });

  it('lines up again after the front is cut', async () => {
    const [whole, rest] = [
      await cut(Buffer.from(linesOf(0, 8000)), 2 ** 18),
      await cut(Buffer.from(linesOf(777, 8000)), 2 ** 18),
    ];
    assert.ok(whole.length >= 10 && rest.filter((hash) => !whole.includes(hash)).length <= 3, `${whole.length} parts`);
  });
});

describe('the copies of a Claude Code session', () => {
  let home: ClaudeHome;
  beforeEach(() => void (home = new ClaudeHome()));
  const run = (...args: string[]) => cli({ workspace: home.root }, ...args);
  const folder = (): string => contextOf(home).records.pathOf('archive');
  const copies = () => run('list', '--archived').sessions;
  const long = (megabytes: number) => Array.from({ length: megabytes * 10 }, () => replied(noise(100_000)));
  /** Leaves the log idle, with a time that differs from the last. */
  const rewrite = (id: string, edit: (text: string) => string) =>
    writeFile(
      home.logOf(id),
      edit(fs.readFileSync(home.logOf(id), 'utf8')),
      fs.statSync(home.logOf(id)).mtimeMs + 5000,
    );
  const grow = (id: string, lines = turn('More')) => rewrite(id, (text) => text + home.textOf(id, lines));

  it('stay one while it grows, store a side file and a picture once, and come back by the README alone', () => {
    const shot = block({ type: 'image', source: { data: picture(300_000) } });
    const id = home.add([...turn('Fix the cart'), shot, ...long(2), shot]);
    home.beside(id, 'tool-results/large.txt', noise(1_000_000));
    home.beside(id, 'subagents/agent-a.jsonl', 'a small one');
    run('pin', id);
    const before = bytesUnder(folder());
    for (let round = 0; round < 4; round++) {
      grow(id, [...turn('More'), shot]);
      assert.deepEqual(run('sweep', '--apply').copied, [id]);
    }
    assert.ok(bytesUnder(folder()) - before < 20_000, `${bytesUnder(folder()) - before} bytes more`);
    assert.deepEqual(
      copies().map(({ generation }) => generation),
      [1],
    );

    const bundle = path.join(recoverByHand(copies()[0].path), 'sessions', id);
    assert.ok(fs.readFileSync(path.join(bundle, 'log.jsonl')).equals(fs.readFileSync(home.logOf(id))));
    const others = filesIn(path.join(bundle, 'files'));
    assert.equal(others.length, 2);
    for (const file of others)
      assert.ok(
        fs
          .readFileSync(file)
          .equals(fs.readFileSync(path.join(home.root, path.relative(path.join(bundle, 'files'), file)))),
      );
  });

  it('keep an emptied file and a log that was begun again, and Restore names them', () => {
    const id = home.add(turn('The whole story'));
    const [subagent, whole] = [home.beside(id, 'subagents/agent-a.jsonl', 'okapi'), fs.readFileSync(home.logOf(id))];
    run('pin', id);
    fs.truncateSync(subagent);
    rewrite(id, () => home.textOf(id, turn('Go on')));
    run('sweep', '--apply');
    const remove = () => [home.logOf(id), subagent].forEach((file) => fs.rmSync(file));
    remove();
    assert.deepEqual(
      run('restore', id).otherCopies.map(({ copy }) => copy),
      [1],
    );
    remove();
    run('restore', id, '--copy', '1');
    assert.deepEqual([fs.readFileSync(home.logOf(id)), fs.readFileSync(subagent, 'utf8')], [whole, 'okapi']);
  });

  it('give a blanked password back to nobody once the earlier ones are deleted', () => {
    const id = home.add([...long(1), typed('It is hunter2'), ...long(1)]);
    run('pin', id);
    run('search', 'hunter2');
    rewrite(id, (text) => text.replace('hunter2', '***') + home.textOf(id, turn('More')));
    assert.deepEqual(run('forget', id, '--earlier-copies').copies, [{ id, copy: 1 }]);
    assert.equal(filesHolding(folder(), 'hunter2').length, 2, 'a part, and the title');
    assert.equal(run('forget', id, '--earlier-copies', '--apply').exit, 0);
    assert.deepEqual(
      [filesHolding(process.env.SESSION_KEEPER_HOME!, 'hunter2'), run('list').sessions[0].kept],
      [[], true],
    );
  });

  it('read only the end of a large log that is being written, and all of it once it is still', async () => {
    const id = home.add([...long(8), typed('It is hunter2'), ...long(9)]);
    const keep = () => ask(home, 'setKeepEverything', { on: true });
    const latestLog = () =>
      readCopy(copies().find(({ isFullest }) => isFullest).path).files.get(`sessions/${id}/log.jsonl`)!;
    await keep();
    fs.writeFileSync(
      home.logOf(id),
      fs.readFileSync(home.logOf(id), 'utf8').replace('hunter2', '*******') + home.textOf(id, turn('More')),
    );
    await keep();
    assert.deepEqual(
      [latestLog().includes('hunter2'), latestLog().includes('"More"'), (await keep()).done],
      [true, true, []],
    );
    const now = Date.now;
    Date.now = () => now() + 61_000;
    const { done } = await keep().finally(() => (Date.now = now));
    assert.deepEqual([done, latestLog().equals(fs.readFileSync(home.logOf(id)))], [[id], true]);
  });

  it('are mended from the store, and read past a damaged part where it is gone', () => {
    const id = home.add([...turn('First'), ...long(9), ...turn('Last')]);
    run('pin', id);
    const middle = () =>
      filesIn(path.join(folder(), 'parts')).find((file) =>
        filesHolding(folder(), '"First"')
          .concat(filesHolding(folder(), '"Last"'))
          .every((end) => end !== file),
      )!;
    flipByte(middle());
    assert.deepEqual([run('verify').repaired, copies().length], [[id], 1]);

    const size = fs.statSync(home.logOf(id)).size;
    fs.rmSync(home.logOf(id));
    flipByte(middle());
    const { turnCount, badLines } = run('show', id);
    assert.deepEqual([turnCount, badLines > 0, run('restore', id).exit], [2, true, 1]);
    assert.match(run('verify').failed[0].message, /The rest can be read/);
    assert.deepEqual(run('verify', '--delete-damaged').damaged, []);
    assert.match(copies()[0].lacks, /lost to damage/);
    assert.equal(run('list', '--archived', '--state', 'incomplete').sessions.length, 1);
    assert.match(run('restore', id).lacks.join(), /lost to damage/);
    assert.equal(fs.statSync(home.logOf(id)).size, size);
  });

  it('do not count with a part that was cut short, and are mended by the next pass', () => {
    const id = home.add(long(5));
    run('pin', id);
    fs.truncateSync(filesIn(path.join(folder(), 'parts'))[0]);
    assert.equal(run('list').sessions[0].kept, false);
    run('sweep', '--apply');
    assert.deepEqual([run('list').sessions[0].kept, run('verify').damaged], [true, []]);
  });

  it('do not count while a file could not be copied, and say why', () => {
    const id = home.add();
    const link = home.beside(id, 'tool-results/a.txt').replace('a.txt', 'link');
    fs.symlinkSync('a.txt', link);
    assert.match(run('keep-everything', 'on').failed[0].message, /not kept.*A link.*tool-results/);
    const [{ kept, copyProblem }] = run('list').sessions;
    assert.deepEqual(
      [kept, /A link/.test(copyProblem), run('sweep', '--apply').exit, copies().length],
      [false, true, 1, 1],
    );
    fs.rmSync(link);
    assert.deepEqual([run('sweep', '--apply').exit, run('list').sessions[0].kept], [0, true]);
  });
});

describe('copying on a small disk', () => {
  function storeOn(test: Mocha.Context, sizes: number[], reply = noise) {
    const disk = mountSmallDisk(test, '16m');
    process.env.SESSION_KEEPER_HOME = path.join(disk, 'data');
    const store = new TestStore(path.join(disk, 'shop'));
    return { disk, store, ids: sizes.map((size) => store.add({ turns: [{ prompt: 'Long', reply: reply(size) }] })) };
  }
  const freeOn = (disk: string): number => fs.statfsSync(disk).bavail * fs.statfsSync(disk).bsize;

  it('stops while the agent still has room, and says so', function () {
    const { disk, store } = storeOn(this, Array<number>(30).fill(400_000));
    const { copied, failed } = cli(store, 'keep-everything', 'on');
    assert.match(failed[0].message, /Copying has stopped/);
    assert.ok(copied.length > 0 && freeOn(disk) > 1_400_000, `${copied.length} copied, ${freeOn(disk)} free`);
  });

  it('archives with next to nothing free, from the smallest session up', function () {
    const { disk, store, ids } = storeOn(this, [3_000_000, 1_000_000, 300_000, 100_000], (size) =>
      noise(size / 10).replace(/.{100}/g, (text) => text.repeat(10)),
    );
    cli(store, 'list');
    const spare = writeFile(path.join(disk, 'spare'), Buffer.alloc(64_000));
    fillDisk(disk);
    fs.rmSync(spare);
    assert.deepEqual(cli(store, 'archive', ...ids).archived, ids.toReversed());
  });
});
