import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { gunzipSync } from 'node:zlib';
import fc from 'fast-check';
import { flipByte } from '../../../support/damage';
import { refreshCopies } from '../../../../src/keeper/keeping/refreshing';
import { ask, contextOf } from '../../../support/keeper';
import { PROJECT, scratchFolder, writeFile } from '../../../support/scratch';
import { eventLine, TestStore } from '../../../support/vtcode-store';

describe('the copy of a large log that grows', () => {
  let store: TestStore, id: string, log: string, serial: number;
  const lines = (count: number): string =>
    Array.from({ length: count }, () =>
      eventLine({ type: 'interjected', text: `line ${serial++}. ${'x'.repeat(2000)}` }),
    ).join('');
  const folder = (): string => contextOf(store).records.pathOf('archive');
  const names = (): string[] => fs.readdirSync(folder()).sort();
  const refresh = async () => assert.deepEqual((await refreshCopies(contextOf(store))).failed, []);
  const grow = (count: number) => (fs.appendFileSync(log, lines(count)), refresh());
  const start = async () => {
    [store, serial] = [new TestStore(), 0];
    id = store.add({ closed: false });
    log = store.file(id, 'events.jsonl');
    fs.appendFileSync(log, lines(600));
    await ask(store, 'setKeepEverything', { on: true });
  };
  const assertRestores = async () => {
    const before = ['events.jsonl', 'manifest.json'].map((name) => fs.readFileSync(store.file(id, name)));
    fs.rmSync(store.file(id), { recursive: true });
    assert.deepEqual((await ask(store, 'restoreArchived', { items: [{ id }], latest: true })).done, [id]);
    assert.ok(
      ['events.jsonl', 'manifest.json'].every((name, n) => fs.readFileSync(store.file(id, name)).equals(before[n])),
    );
  };
  beforeEach(start);

  it('gains few small pieces, which the commands in the docs put together again', async () => {
    const main = fs.statSync(path.join(folder(), names()[0]));
    for (let turn = 0; turn < 20; turn++) await grow(1);
    store.editManifest(id, { status: 'completed' });
    await refresh();
    assert.ok(names().length > 2 && names().length <= 6, names().join());
    assert.equal(fs.statSync(path.join(folder(), `${id}@1.tar.gz`)).ino, main.ino);

    const docs = fs.readFileSync(path.join(PROJECT, 'docs/formats.md'), 'utf8');
    const byHand = path.join(scratchFolder(), 'new');
    const script = /```sh\n(id=[^]*?)```/.exec(docs)![1].replace(/^id=.*/, `id=${id} n=1 out=${byHand}`);
    execFileSync('sh', ['-ec', script], { cwd: folder() });
    execFileSync('diff', ['-r', path.join(byHand, 'sessions', id), store.file(id)]);
    await assertRestores();
  });

  it('is made again whole if a piece is damaged or missing, and is not restored with a gap', async () => {
    await grow(20);
    flipByte(path.join(folder(), names()[0]));
    assert.deepEqual([(await ask(store, 'verify', {})).repaired, names()], [[id], [`${id}@1.tar.gz`]]);
    await grow(20);
    await grow(1);
    fs.rmSync(path.join(folder(), names()[0]));
    fs.rmSync(store.file(id), { recursive: true });
    assert.match(
      (await ask(store, 'restoreArchived', { items: [{ id }] })).failed[0].message,
      /file of this copy is missing/,
    );
  });

  it('gives up only a damaged piece, and what follows it only after saying so', async () => {
    const beginning = fs.readFileSync(log);
    await grow(20);
    await grow(1);
    fs.rmSync(store.file(id), { recursive: true });
    const [middle, last, main] = names();
    flipByte(path.join(folder(), middle));
    assert.match((await ask(store, 'verify', {})).failed[0].message, /Its latest turns may be lost/);
    const { failed } = await ask(store, 'verify', { deleteDamaged: true });
    assert.deepEqual([names(), failed[0].message.includes('Open them with tar')], [[last, main], true]);
    assert.deepEqual([(await ask(store, 'verify', { deleteDamaged: true })).damaged, names()], [[], [main]]);
    await ask(store, 'restoreArchived', { items: [{ id }] });
    assert.ok(fs.readFileSync(log).equals(beginning));
  });

  it('loses no line that it ever copied, and restores the log as it last was', async () => {
    const step = fc.tuple(
      fc.constantFrom('grow', 'grow', 'grow', 'cut', 'rewind', 'edit'),
      fc.integer({ min: 1, max: 9 }),
    );
    const property = fc.asyncProperty(fc.array(step, { minLength: 4, maxLength: 7 }), async (steps) => {
      await start();
      for (const [position, [kind, count]] of steps.entries()) {
        const old = fs.readFileSync(log, 'utf8').split(/(?<=\n)/);
        if (kind === 'grow') fs.appendFileSync(log, lines(count));
        if (kind === 'cut') fs.renameSync(writeFile(`${log}.new`, old.slice(count).join('')), log);
        if (kind === 'rewind') fs.writeFileSync(log, old.slice(0, -count).join('') + lines(count + 1));
        if (kind === 'edit') fs.writeFileSync(log, old.with(300, lines(1)).join(''));
        fs.utimesSync(log, 10 * position, 10 * position);
        await refresh();
      }
      const kept = names().map((name) => gunzipSync(fs.readFileSync(path.join(folder(), name))).toString('latin1'));
      assert.equal(new Set(kept.join('').match(/line \d+\./g)).size, serial);
      await assertRestores();
    });
    await fc.assert(property, { seed: 5, numRuns: 6 });
  });
});
