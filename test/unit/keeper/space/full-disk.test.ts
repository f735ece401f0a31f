import assert from 'node:assert/strict';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { answerNotice, claimNotice, dueNotice } from '../../../../src/keeper/space/advisor';
import { volumeOf } from '../../../../src/system/disk';
import { cli } from '../../../support/cli';
import { contextOf } from '../../../support/keeper';
import { snapshot } from '../../../support/scratch';
import { fillDisk, freeBytes, mountSmallDisk } from '../../../support/small-disk';
import { TestStore } from '../../../support/vtcode-store';

describe('on a disk with no byte free, which holds the data folder too', () => {
  let disk: string, store: TestStore, pinned: string, trashed: string, due: string;
  beforeEach(function () {
    disk = mountSmallDisk(this, '4m');
    process.env.SESSION_KEEPER_HOME = path.join(disk, 'data');
    store = new TestStore(path.join(disk, 'shop'));
    const addLarge = () => store.add({ daysOld: 90, turns: [{ prompt: 'Big', reply: 'x'.repeat(200_000) }] });
    [pinned, trashed] = [addLarge(), addLarge()];
    cli(store, 'pin', pinned, '--reason', 'Mine');
    cli(store, 'prune', '--apply');
    due = addLarge();
    fillDisk(disk);
  });

  it('gives advice, once', async () => {
    assert.deepEqual([cli(store, 'status').freeBytes, cli(store, 'status').low], [0, true]);
    const request = { disk: (await volumeOf(disk))!, pid: process.pid };
    assert.equal((await dueNotice(contextOf(store), request))!.estimate!.prunableSessions, 1);
    assert.deepEqual([claimNotice(contextOf(store), request), claimNotice(contextOf(store), request)], [true, false]);
  });

  for (const given of ['later', 'off'] as const) {
    it(`remembers the answer "${given}", and saves it properly once there is room`, async () => {
      const volume = (await volumeOf(disk))!;
      // Below 500 MB there is a warning whatever the answer.
      const request = { disk: { ...volume, freeBytes: 2 ** 30, totalBytes: 2 ** 40 } };
      await answerNotice(contextOf(store), { volume: volume.id, given });
      assert.equal(await dueNotice(contextOf(store), request), null);
      const nextWeek = contextOf(store, { now: Date.now() + 8 * 86_400_000 });
      assert.equal((await dueNotice(nextWeek, request)) !== null, given === 'later');

      fs.rmSync(path.join(disk, 'filler'));
      assert.equal(await dueNotice(contextOf(store), request), null);
      const { origin, snoozedUntil } = cli(store, 'status').autoPrune;
      assert.deepEqual([origin, snoozedUntil !== null], given === 'off' ? ['user', false] : ['default', true]);
      assert.deepEqual(fs.readdirSync(path.join(disk, 'data')), ['keeper-cache', 'stores']);
    });
  }

  it('says how much room is needed when a copy fails', () => {
    assert.match(cli(store, 'archive', due).failed[0].message, /^The disk is full\. Its copy needs about \d/);
  });

  it('deletes for good, then journals, with pins and earlier entries intact', () => {
    assert.deepEqual(cli(store, 'prune', '--apply', '--permanent').removed, [due]);
    assert.ok(freeBytes(disk) > 100_000);
    fillDisk(disk);
    assert.deepEqual(cli(store, 'trash', '--empty').removed, [trashed]);
    const entries = cli(store, 'history').entries.map(({ operation, items }) => `${operation} ${items[0].id}`);
    assert.deepEqual(entries, [`empty-trash ${trashed}`, `prune ${due}`, `prune ${trashed}`]);
    assert.deepEqual([store.ids(), contextOf(store).records.pins().get(pinned)?.reason], [[pinned], 'Mine']);
  });

  it('refuses a move to the trash and an answer that it cannot record, and loses nothing', () => {
    const before = snapshot(disk);
    assert.match(
      cli(store, 'prune', '--apply').error.message,
      /nothing was moved. Permanent deletion needs no such record/,
    );
    assert.match(cli(store, 'auto', 'on').error.message, /The disk is full/);
    assert.deepEqual(snapshot(disk), before);
  });

  it('undoes a removal, and protects what it brings back', () => {
    assert.deepEqual(cli(store, 'undo').pinned, [trashed]);
    assert.ok(store.has(trashed, 'retention-pin.json'));
  });
});
