import assert from 'node:assert/strict';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { describeLowDisk } from '../../../../src/core/advice';
import { totalBytes } from '../../../../src/core/items';
import { MIB } from '../../../../src/core/sizes';
import { perform } from '../../../../src/keeper/operations';
import { createJob } from '../../../../src/system/jobs';
import { cli } from '../../../support/cli';
import { addFile, onMachine, wordyTurn } from '../../../support/machine';
import { snapshot } from '../../../support/scratch';
import { blocksUnder, fillDisk, freeBytes, mountSmallDisk } from '../../../support/small-disk';
import { TestStore } from '../../../support/vtcode-store';

const assertNear = (got: number, expected: number): void =>
  assert.ok(Math.abs(got - expected) <= expected / 20, `${got} is not within 5% of ${expected}`);

describe('freeing space on a volume', () => {
  let disk: string, stores: Record<string, TestStore>, due: string, recent: string;
  const free = (...args: string[]) => cli(stores.open, 'free', ...args);
  const kindsOf = ({ offers }) => offers.map(({ name, kind }) => `${name} ${kind}`);

  beforeEach(function () {
    disk = mountSmallDisk(this, '64m');
    process.env.SESSION_KEEPER_HOME = path.join(disk, 'data');
    const names = ['open', 'spools', 'logs', 'rewind', 'trees'];
    stores = Object.fromEntries(names.map((name) => [name, new TestStore(path.join(disk, name))]));
    stores.open.add({ daysOld: 90, turns: [wordyTurn('Trashed', MIB)] });
    cli(stores.open, 'prune', '--apply');
    addFile(stores.spools, 'context/tool_outputs/write_stdin_run-0a1b2c3d.txt', 2 * MIB);
    addFile(stores.spools, 'history/session-gone_3_20260101T000000Z.jsonl', MIB / 2);
    due = stores.logs.add({ daysOld: 90, turns: [wordyTurn('Old', 6 * MIB)] });
    recent = stores.logs.add({ turns: [wordyTurn('Recent', 3 * MIB)] });
    addFile(stores.rewind, 'checkpoints/turn_1.json', 8 * MIB);
    addFile(stores.trees, 'worktrees/feature/big.bin', 10 * MIB);
    const elsewhere = new TestStore();
    addFile(elsewhere, 'context/tool_outputs/grep_1767225600000000.txt', MIB);
    cli(elsewhere, 'status');
    onMachine('stores', '--scan', disk);
  });

  it('lists every store on it, accounts for every byte, and changes nothing', async () => {
    const before = snapshot(disk, /^data/);
    const { offers, held, freedBytes } = free();
    assert.deepEqual(kindsOf({ offers }), [
      'spools leftovers',
      'logs archive',
      'logs archive-rest',
      'rewind checkpoints',
      'open trash',
      'spools remnants',
    ]);
    assert.deepEqual(
      offers.map(({ loses }) => loses === null),
      [true, false, false, false, false, false],
    );
    assert.deepEqual([held[0].label, held[0].bytes, freedBytes], ['Worktrees / feature', 10 * MIB, 0]);
    const sessionBytes = blocksUnder(path.join(stores.logs.root, 'sessions'));
    const others = offers.filter(({ name }) => name !== 'logs');
    assert.equal(totalBytes(others) + sessionBytes + totalBytes(held), 64 * MIB - freeBytes(disk));
    assert.deepEqual(snapshot(disk, /^data/), before);

    const space = await perform('spaceOn', { frontEnd: 'editor' }, { folder: disk }, { job: createJob() });
    const facts = {
      disk: space.disk,
      storeName: 'open',
      storeBytes: 1,
      estimate: null,
      needsCompacting: false,
      offer: null,
    };
    assert.match(
      describeLowDisk({ ...facts, space }),
      /Agent history takes 31 MB, and trees has the most \(10 MB\)\. Free Up Space frees about [67] MB, partly by archiving, and loses no conversation\. You can choose up to 1[12] MB more\./,
    );
  });

  it('takes only what loses nothing, on a disk with no byte free, unless more is named', () => {
    fillDisk(disk);
    const taken = free('--apply', '--target', '1GB');
    assert.deepEqual([taken.exit, taken.isInReach, taken.freedBytes], [0, false, 2 * MIB]);
    assertNear(freeBytes(disk), 2 * MIB);
    assert.deepEqual(stores.logs.ids(), [due, recent]);

    fillDisk(disk);
    const more = free('--apply', '--also', 'checkpoints,archive');
    const promised = totalBytes(more.offers.filter(({ kind }) => ['checkpoints', 'archive'].includes(kind)));
    assertNear(more.freedBytes, promised);
    assertNear(freeBytes(disk), promised);
    assert.deepEqual(kindsOf(free()), ['logs archive-rest', 'logs archives', 'open trash', 'spools remnants']);
    assert.deepEqual(cli(stores.logs, 'restore', due).restored, [due]);
    assert.ok(fs.existsSync(path.join(stores.trees.root, 'worktrees/feature/big.bin')));
  });

  it('goes the cheapest way to a target', () => {
    assert.deepEqual(kindsOf(free('--target', '1MB')), ['spools leftovers']);
    assert.deepEqual(kindsOf(free('--target', '5MB')), ['spools leftovers', 'logs archive']);
    assert.equal(kindsOf(free('--target', '12MB')).at(-1), 'rewind checkpoints');
    assert.deepEqual(kindsOf(free('--target', '5MB', '--also', 'sessions')), ['spools leftovers', 'logs sessions']);
    assert.deepEqual([free('--target', '5').exit, free('--also', 'worktrees').exit], [2, 2]);
  });

  it('never takes both a session and the copy that it counted on, nor a store of another kind', () => {
    for (const answer of ['on', 'off']) cli(stores.logs, 'keep-everything', answer);
    assert.deepEqual(free('--kind', 'tinyagents', '--apply', '--also', 'sessions').offers, []);
    const { offers } = free('--apply', '--also', 'sessions,archives');
    assert.doesNotMatch(offers.find(({ kind }) => kind === 'sessions').loses, /No other copy/);
    assert.deepEqual([stores.logs.ids(), cli(stores.logs, 'restore', due).restored], [[recent], [due]]);
  });

  it('counts unused files and checkpoints in the advice for a store with no sessions', () => {
    const [spools, rewind] = [cli(stores.spools, 'status').advice, cli(stores.rewind, 'status').advice];
    assert.deepEqual([spools.leftoverBytes, rewind.checkpointBytes], [2.5 * MIB, 8 * MIB]);
  });
});
