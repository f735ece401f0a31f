import assert from 'node:assert/strict';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { pin, unpin } from '../../../../src/keeper/keeping/pins';
import { overview } from '../../../../src/keeper/views/overview';
import { cli } from '../../../support/cli';
import { ask, contextOf, pruneNow, reasonsOf, sessionOf } from '../../../support/keeper';
import { holdLock } from '../../../support/locks';
import { readJson, scratchFolder, snapshot, writeFile } from '../../../support/scratch';
import { TestStore } from '../../../support/vtcode-store';

describe('pins', () => {
  let store: TestStore;
  let id: string;
  beforeEach(() => {
    store = new TestStore();
    id = store.add({ daysOld: 90 });
  });
  const marker = (of = id) => store.file(of, 'retention-pin.json');

  it("writes VT Code's marker, changes its reason, and unpins without a trace", async () => {
    const before = snapshot(store.root);
    await pin(contextOf(store), { ids: [id], reason: 'A long first reason' });
    await pin(contextOf(store), { ids: [id], reason: '日本語 "x"' });
    await pin(contextOf(store), { ids: [id] });
    assert.equal(readJson(marker()).reason, '日本語 "x"');
    assert.match(readJson(marker()).pinned_at, /^\d{4}-.*\+00:00$/);
    assert.deepEqual((await pruneNow(store)).done, []);

    await unpin(contextOf(store), { ids: [id] });
    assert.equal((await sessionOf(store, id)).pin, null);
    assert.deepEqual(snapshot(store.root), before);
  });

  it('puts the marker back after VT Code has replaced and removed it, but not in an untrusted workspace', async () => {
    await pin(contextOf(store), { ids: [id], reason: 'Mine' });
    store.pinAsBlocker(id);
    fs.rmSync(marker());
    await ask(store, 'overview', {}, { trusted: false });
    const { pin: recorded, risk } = await sessionOf(store, id);
    assert.deepEqual([recorded?.reason, risk !== null, fs.existsSync(marker())], ['Mine', true, false]);
    await ask(store, 'overview', {});
    assert.equal((await sessionOf(store, id)).risk, null);
    assert.equal(readJson(marker()).reason, 'Mine');
  });

  for (const command of ['prune --apply', 'clean --apply', 'sweep --apply', 'reindex'])
    it(`puts a missing marker back with its reason, where cron runs only ${command}`, () => {
      cli(store, 'pin', id, '--reason', 'Mine');
      fs.rmSync(marker());
      fs.truncateSync(store.file(id, 'manifest.json'), 40);
      cli(store, ...command.split(' '));
      assert.equal(readJson(marker()).reason, 'Mine');
    });

  it("never overwrites VT Code's blocker pin, and removes it only when told to", async () => {
    store.pinAsBlocker(id);
    const before = snapshot(store.root);
    await pin(contextOf(store), { ids: [id], reason: 'Mine' });
    assert.deepEqual(reasonsOf((await unpin(contextOf(store), { ids: [id] })).skipped), { [id]: 'owner-pin' });
    assert.deepEqual(snapshot(store.root), before);
    await unpin(contextOf(store), { ids: [id], evenOwners: true });
    assert.equal((await sessionOf(store, id)).pin, null);
  });

  it("covers subagents, later ones too, and leaves a subagent's own pin on unpinning", async () => {
    const [early, own] = [store.add({ parent: id, daysOld: 90 }), store.add({ parent: id, daysOld: 90 })];
    await pin(contextOf(store), { ids: [id, own] });
    assert.ok(fs.existsSync(marker(early)));
    const late = store.add({ parent: early, daysOld: 90 });
    await ask(store, 'overview', {});
    assert.deepEqual([(await sessionOf(store, late)).pin?.by, fs.existsSync(marker(late))], ['parent', true]);
    assert.deepEqual(reasonsOf((await unpin(contextOf(store), { ids: [early] })).skipped), {
      [early]: 'pinned-by-parent',
    });

    await unpin(contextOf(store), { ids: [id] });
    assert.deepEqual((await pruneNow(store)).done.sort(), [id, early, late].sort());
  });

  it('lifts with a parent the pins that its subagents got from the same undo', async () => {
    const child = store.add({ parent: id, daysOld: 90 });
    await pruneNow(store);
    assert.deepEqual((await ask(store, 'undo', undefined)).pinned.sort(), [id, child]);
    await unpin(contextOf(store), { ids: [id] });
    assert.deepEqual([(await sessionOf(store, child)).pin, fs.existsSync(marker(child))], [null, false]);
  });

  it('leaves the marker of a subagent whose unpinning it refuses, and counts no unpinning of what was not pinned', async () => {
    const [child, plain] = [store.add({ parent: id, daysOld: 90 }), store.add()];
    await pin(contextOf(store), { ids: [id, child] });
    const { done, skipped } = await unpin(contextOf(store), { ids: [child, plain] });
    assert.deepEqual(
      [done, reasonsOf(skipped), fs.existsSync(marker(child))],
      [[], { [child]: 'pinned-by-parent' }, true],
    );
  });

  it('is put back by a sweep, even with auto-prune off', async () => {
    await pin(contextOf(store), { ids: [id] });
    fs.rmSync(marker());
    assert.deepEqual([cli(store, 'sweep', '--apply').hold, fs.existsSync(marker())], ['off', true]);
  });

  it('pins a live session, but not while retention holds its guard', async () => {
    await holdLock(store.file(id, 'session.lock'));
    const guard = path.join(store.root, 'session-guards', id);
    const release = await holdLock(guard);
    assert.deepEqual(reasonsOf((await pin(contextOf(store), { ids: [id] })).skipped), { [id]: 'live' });
    await release();
    await holdLock(guard, 'shared');
    assert.deepEqual((await pin(contextOf(store), { ids: [id] })).done, [id]);
  });

  it('ends the risk with one action, and pins no empty shell', async () => {
    for (let n = 0; n < 53; n++) store.add({ daysOld: 1 + n / 10 });
    store.add({ turns: [] });
    assert.equal((await pin(contextOf(store), { ids: 'at-risk' })).done.length, 4);
    assert.equal((await overview(contextOf(store), {})).workAtRisk, 0);
  });

  it('writes through no link', async () => {
    const outside = writeFile(path.join(scratchFolder(), 'precious'), '{"reason":"mine"}');
    fs.symlinkSync(outside, marker());
    fs.symlinkSync(path.dirname(outside), store.file('linked'));
    const before = snapshot(path.dirname(outside));
    assert.deepEqual(reasonsOf((await pin(contextOf(store), { ids: [id, 'linked'], reason: 'x' })).skipped), {
      linked: 'link',
    });
    assert.deepEqual(snapshot(path.dirname(outside)), before);
  });
});
