import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import * as fs from 'node:fs';
import { filesIn } from '../../../support/archive';
import { cli, idsOf, runCli } from '../../../support/cli';
import { flipByte } from '../../../support/damage';
import { ask, contextOf } from '../../../support/keeper';
import { scratchFolder, writeFile } from '../../../support/scratch';
import { DAY, TestStore } from '../../../support/vtcode-store';

describe('proving copies', () => {
  let store: TestStore;
  beforeEach(() => void (store = new TestStore()));
  const archived = () => cli(store, 'list', '--archived').sessions;
  const copyOf = (id: string): string => archived().find((row) => row.id === id).path;
  const addLarge = (daysOld = 1, bytes = 30_000) =>
    store.add({ daysOld, turns: [{ prompt: 'Noise', reply: randomBytes(bytes).toString('hex') }] });

  it('makes a damaged copy again while its original exists, and names what is lost otherwise', () => {
    const [small, large, gone] = [store.add(), addLarge(), addLarge()];
    cli(store, 'keep-everything', 'on');
    cli(store, 'archive', gone);
    assert.match(runCli(['--dir', store.workspace, 'status']).stdout, /3 of 3 copies verified, last at/);
    for (const file of [small, large, gone].map(copyOf)) flipByte(file);

    const { checked, repaired, damaged, failed, exit } = cli(store, 'verify');
    assert.deepEqual([checked, repaired, damaged, exit], [3, [small, large], [gone], 1]);
    assert.match(failed[0].message, /^"Noise" has a damaged copy\. It has no other copy/);
    assert.deepEqual([archived().length, cli(store, 'sweep', '--apply').exit], [3, 1]);
    assert.deepEqual([cli(store, 'verify', '--delete-damaged').deleted, idsOf(archived())], [[gone], [small, large]]);
    assert.deepEqual([cli(store, 'verify').exit, cli(store, 'sweep', '--apply').exit], [0, 0]);
  });

  it('keeps damage on the row, whichever command found it, until a sound file is back', () => {
    for (const command of ['restore', 'show', 'search']) {
      const id = addLarge();
      cli(store, 'archive', id);
      const [file, sound] = [copyOf(id), fs.readFileSync(copyOf(id))];
      flipByte(file);
      runCli(['--dir', store.workspace, command, command === 'search' ? 'noise' : id]);
      fs.rmSync(contextOf(store).records.catalog.path);
      assert.match(archived().find((row) => row.id === id).problem, /damaged/, command);
      fs.writeFileSync(file, sound);
      assert.deepEqual([cli(store, 'verify').exit, cli(store, 'restore', id).restored], [0, [id]]);
    }
  });

  it('counts work with a damaged copy as at risk, and a scheduled run finds and repairs it', async () => {
    const id = addLarge(40);
    cli(store, 'keep-everything', 'on');
    flipByte(copyOf(id));
    runCli(['--dir', store.workspace, 'show', id, '--generation', '1']);
    const [{ kept, copyProblem }] = cli(store, 'list').sessions;
    assert.deepEqual([kept, /damaged/.test(copyProblem), cli(store, 'status').workAtRisk], [false, true, 1]);
    assert.deepEqual([cli(store, 'sweep', '--apply').copied, cli(store, 'status').workAtRisk], [[id], 0]);
    flipByte(copyOf(id));
    const { copied, verified } = await ask(store, 'upkeep', { prunes: 'never' }, { now: Date.now() + 2 * DAY });
    assert.deepEqual([copied.done, verified.repaired, verified.failed, archived().length], [[], [id], [], 1]);
  });

  it('never replaces a damaged copy that held more than the store does now', () => {
    const id = addLarge();
    cli(store, 'pin', id);
    flipByte(copyOf(id));
    fs.rmSync(store.file(id), { recursive: true });
    store.add({ id });
    const { repaired, damaged } = cli(store, 'verify');
    assert.deepEqual(
      [
        repaired,
        damaged,
        archived()
          .map(({ isDamaged }) => isDamaged)
          .sort(),
      ],
      [[], [id], [false, true]],
    );
  });

  it('says so when it restores a copy with less history than a damaged one', () => {
    const id = store.add();
    cli(store, 'archive', id);
    store.add({ id, turns: [{ prompt: 'One' }, { prompt: 'Two', reply: randomBytes(30_000).toString('hex') }] });
    cli(store, 'archive', id);
    flipByte(archived().find(({ generation }) => generation === 2).path);
    assert.equal(cli(store, 'restore', id).exit, 1);
    assert.match(runCli(['--dir', store.workspace, 'restore', id]).stdout, /may hold more turns is damaged/);
  });

  it('reads a bounded share on each pass, work at risk always, and every copy within three passes', async () => {
    const ids = [40, 1, 1, 1, 1, 1, 1].map((daysOld) => store.add({ daysOld }));
    const noise = randomBytes(9 << 20);
    for (const id of ids.slice(1)) writeFile(store.file(id, 'derived/noise'), noise);
    await ask(store, 'setKeepEverything', { on: true });
    const later = { now: Date.now() + 15 * DAY };
    const shares: string[][] = [];
    for (let pass = 0; pass < 3; pass++) shares.push((await ask(store, 'verify', { share: true }, later)).done);
    for (const share of shares) assert.deepEqual([share[0], share.length <= 4], [ids[0], true]);
    assert.deepEqual([...new Set(shares.flat())].sort(), ids.toSorted());
  });

  it('fails the scheduled command for a session that it should copy but cannot', () => {
    cli(store, 'keep-everything', 'on');
    fs.symlinkSync(scratchFolder(), store.file('linked'));
    const { exit, failed } = cli(store, 'sweep', '--apply');
    assert.deepEqual([exit, idsOf(failed)], [1, ['linked']]);
    assert.match(runCli(['--dir', store.workspace, 'sweep', '--apply']).stderr, /cannot be copied/);
  });

  it('notices a deleted copy or part, keeps the row of a lost one, and adopts a copy that it has no record of', () => {
    const [lost, grown, stray] = [store.add(), addLarge(1, 600_000), store.add()];
    cli(store, 'archive', lost, grown, stray);
    const { records } = contextOf(store);
    const [inventory, file] = [records.pathOf('inventory.jsonl'), copyOf(stray)];
    fs.writeFileSync(
      inventory,
      fs
        .readFileSync(inventory, 'utf8')
        .split('\n')
        .filter((line) => !line.includes(stray))
        .join('\n'),
    );
    fs.rmSync(copyOf(lost));
    fs.rmSync(filesIn(records.pathOf('archive/parts'))[0]);
    const { damaged, failed } = cli(store, 'verify');
    assert.deepEqual(
      [damaged, idsOf(archived())],
      [
        [lost, grown],
        [lost, grown, stray],
      ],
    );
    assert.match(failed.find(({ id }) => id === lost).message, /lost unless you have a backup.*is missing/);
    fs.rmSync(file);
    assert.deepEqual(cli(store, 'verify').damaged, [lost, grown, stray]);
  });

  it('reads no copy in a scheduled run before it is due', () => {
    store.add();
    cli(store, 'keep-everything', 'on');
    assert.equal(cli(store, 'sweep', '--apply').checked, 0);
  });

  it('works from the files alone when the catalog is damaged, and Reindex writes it again', () => {
    const id = store.add({ turns: [{ prompt: `Use sk-proj-${'Madeup0'.repeat(7)} for the api` }] });
    cli(store, 'archive', id);
    const catalog = writeFile(contextOf(store).records.catalog.path, 'no database');
    assert.deepEqual([idsOf(archived()), /Madeup0/.test(archived()[0].title)], [[id], false]);
    fs.rmSync(catalog);
    cli(store, 'reindex');
    assert.deepEqual(
      [fs.existsSync(catalog), fs.readFileSync(contextOf(store).records.pathOf('inventory.jsonl')).includes('Madeup0')],
      [true, false],
    );
  });
});
