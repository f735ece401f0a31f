import assert from 'node:assert/strict';
import * as fs from 'node:fs';
import { cli, idsOf } from '../support/cli';
import { HermesHome } from '../support/hermes-store';
import { contextOf } from '../support/keeper';
import { snapshot } from '../support/scratch';
import { TestStore } from '../support/vtcode-store';

describe('leaving a store', () => {
  it("previews, then removes our trash, pins and records, and keeps the archive and the owner's pins", () => {
    const store = new TestStore();
    const [pinned, blocked, archived] = [store.add(), store.add(), store.add({ daysOld: 2 })];
    store.add({ parent: pinned });
    store.pinAsBlocker(blocked);
    const untouched = snapshot(store.root, new RegExp(archived));
    store.add({ daysOld: 40 });
    for (const command of [
      ['prune', '--apply'],
      ['pin', pinned, blocked],
      ['archive', archived],
      ['search', 'cart'],
      ['auto', 'on'],
    ])
      cli(store, ...command);
    const before = snapshot(store.root);
    const { trash, pins, restorable, indexBytes } = cli(store, 'leave');
    assert.deepEqual(
      [trash.count, pins, restorable, indexBytes > 0, snapshot(store.root)],
      [1, 2, [archived], true, before],
    );

    assert.equal(cli(store, 'leave', '--apply').exit, 0);
    assert.deepEqual(snapshot(store.root), untouched);
    assert.deepEqual(fs.readdirSync(contextOf(store).records.folder).sort(), ['archive', 'store.json']);
    assert.deepEqual(cli(new TestStore(), 'search', 'cart').hits, []);
    assert.deepEqual(cli(store, 'leave', '--apply', '--restore-archives').restored, [archived]);
    assert.ok(idsOf(cli(store, 'list').sessions).includes(archived));
  });

  it('leaves no record where nothing was archived', () => {
    const home = new HermesHome();
    home.add();
    cli(home, 'search', 'hello');
    assert.deepEqual([cli(home, 'leave', '--apply').exit, fs.existsSync(contextOf(home).records.folder)], [0, false]);
  });
});
