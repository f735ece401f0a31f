import assert from 'node:assert/strict';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { leave, previewLeaving } from '../../../../src/keeper/changes/stop-managing';
import { cli, idsOf } from '../../../support/cli';
import { HermesHome } from '../../../support/hermes-store';
import { contextOf } from '../../../support/keeper';
import { snapshot } from '../../../support/scratch';
import { TestStore } from '../../../support/vtcode-store';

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
      [1, [pinned, blocked], [archived], true, before],
    );

    assert.equal(cli(store, 'leave', '--apply').exit, 0);
    assert.deepEqual(snapshot(store.root), untouched);
    assert.deepEqual(fs.readdirSync(contextOf(store).records.folder).sort(), [
      'archive',
      'inventory.jsonl',
      'store.json',
    ]);
    assert.deepEqual(cli(new TestStore(), 'search', 'cart').hits, []);
    assert.deepEqual(cli(store, 'leave', '--apply', '--restore-archives').restored, [archived]);
    assert.ok(idsOf(cli(store, 'list').sessions).includes(archived));
  });

  it('counts all that the owner will then delete, and copies the pinned ones first', () => {
    const store = new TestStore();
    const parent = store.add({ daysOld: 40 });
    store.add({ daysOld: 40, parent });
    store.add({ daysOld: 41 });
    cli(store, 'pin', parent);
    assert.deepEqual(cli(store, 'leave').atRisk, { count: 3, copied: 2 });
    cli(store, 'leave', '--apply');
    assert.equal(cli(store, 'leave').archive.count, 2);
  });

  it('keeps the trash and every pin when one pin cannot be lifted', () => {
    const store = new TestStore();
    const ids = [store.add({ daysOld: 45 }), store.add({ daysOld: 45 })];
    cli(store, 'pin', ...ids);
    store.add({ daysOld: 40 });
    cli(store, 'prune', '--apply');
    cli(store, 'keep-everything', 'on');
    const guard = path.join(store.root, 'session-guards', ids[1]);
    fs.rmSync(guard, { force: true });
    fs.mkdirSync(guard, { recursive: true });
    assert.equal(cli(store, 'leave', '--apply').exit, 1);
    assert.ok(ids.every((id) => fs.existsSync(store.file(id, 'retention-pin.json'))));
    const { trash, pins } = cli(store, 'leave');
    assert.deepEqual([trash.count, pins], [1, ids]);
  });

  it('shields a restored session that our pins had kept within the count', () => {
    const store = new TestStore();
    const old = store.add({ daysOld: 20 });
    cli(store, 'archive', old);
    const recent = Array.from({ length: 50 }, () => store.add({ daysOld: 1 }));
    cli(store, 'pin', ...recent.slice(0, 5));
    assert.deepEqual(cli(store, 'leave', '--apply', '--restore-archives').pinned, [old]);
  });

  it('does nothing if a pin was added after the preview', async () => {
    const store = new TestStore();
    const id = store.add();
    const { token } = await previewLeaving(contextOf(store));
    cli(store, 'pin', id);
    await assert.rejects(leave(contextOf(store), { token, restore: [] }), /changed since the preview/);
    assert.ok(fs.existsSync(store.file(id, 'retention-pin.json')));
  });

  it('leaves no record where nothing was archived', () => {
    const home = new HermesHome();
    home.add();
    cli(home, 'search', 'hello');
    assert.deepEqual([cli(home, 'leave', '--apply').exit, fs.existsSync(contextOf(home).records.folder)], [0, false]);
  });
});
