import assert from 'node:assert/strict';
import * as fs from 'node:fs';
import { filesHolding } from '../support/archive';
import { idsOf } from '../support/cli';
import { snapshot } from '../support/scratch';
import { contentOf, FILE_STORES, PRUNE, RULE } from './stores';
import { commandsOn, describeOnWindows, inHome, spelled, withSmallDrive } from './wine';

describeOnWindows('a second place', () => {
  it('follows Forget, and gives the sessions to a new data folder and a renamed project', () => {
    const [{ folder, ids }, disk] = [FILE_STORES.vtcode(), inHome('диск 2')];
    const [[secret, ...others], run, renamed] = [ids, commandsOn(folder), inHome('new shop')];
    for (const each of [disk, renamed]) fs.mkdirSync(each);
    run('keep-everything', 'on');
    assert.equal(run('mirror', spelled(disk)).pending, 0);
    run('unpin', secret);
    assert.equal(run('forget', secret, '--apply').pendingIn, null);
    assert.deepEqual(filesHolding(disk, 'quokka'), []);
    assert.equal(run('verify').mirror.problem, null);

    for (const each of [folder, inHome('data/stores'), inHome('data/machine.json')])
      fs.rmSync(each, { recursive: true });
    const [there, before] = [commandsOn(renamed), snapshot(disk)];
    there('relink', '--afresh');
    const bring = () =>
      there('import', spelled(disk), '--apply', '--map', `${withSmallDrive(folder)}=${spelled(renamed)}`);
    assert.deepEqual(bring().imported, others.sort());
    assert.deepEqual(there('restore', '--all').restored.sort(), others);
    assert.deepEqual(idsOf(there('list').sessions), others);
    assert.deepEqual(bring().imported, []);
    assert.deepEqual(snapshot(disk), before);
  });
});

describeOnWindows('a store of files', () => {
  for (const [kind, write] of Object.entries(FILE_STORES))
    it(`does the main job for ${kind}, whatever the case of the drive letter`, () => {
      const { folder, root, ids, log, other } = write();
      const [[first, second, pinned], before, run] = [ids, contentOf(root), commandsOn(folder)];
      const unpinned = [first, second].sort();

      assert.ok(run('status').storeBytes > 0);
      assert.deepEqual(run('pin', pinned).copied, [pinned]);
      assert.deepEqual(idsOf(run(...PRUNE).remove), unpinned);
      assert.deepEqual(run(...PRUNE, '--apply').removed.sort(), unpinned);
      assert.deepEqual([log, other].filter(fs.existsSync), []);
      assert.deepEqual(run('undo').restored.sort(), unpinned);
      assert.deepEqual(contentOf(root), before);

      assert.equal(run('keep-everything', 'on').keepEverything, true);
      const kept = run('list').sessions.filter(({ kept }: { kept: boolean }) => kept);
      assert.deepEqual(idsOf(kept), ids.toSorted());
      run('unpin', first);
      assert.deepEqual(run('archive', first).archived, [first]);
      assert.deepEqual([log, other].filter(fs.existsSync), []);
      assert.ok(run('reindex').indexedRows >= 3);
      const [hit] = run('search', 'quokka').hits;
      assert.deepEqual([hit.id, hit.archived], [first, true]);
      assert.deepEqual(idsOf(run('search', 'КОРЗИНУ').hits), [second]);
      run('backfill', '--apply');
      assert.equal(run('memories').memories[0].text, RULE);
      assert.deepEqual(run('restore', first).restored, [first]);
      assert.deepEqual(contentOf(root), before);
      const { checked, damaged } = run('verify');
      assert.deepEqual([checked, damaged], [3, []]);

      // VT Code would delete it again, so it has come back pinned.
      if (kind === 'vtcode') run('unpin', first);
      assert.deepEqual(run('forget', first, '--apply').forgotten, [first]);
      assert.deepEqual(run('search', 'quokka').hits, []);
      assert.deepEqual(
        run('stores').stores.map((store: { root: string }) => store.root),
        [spelled(root)],
      );
      assert.equal(fs.readdirSync(inHome('data/stores')).length, 1);
    });
});
