import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import * as path from 'node:path';
import { cli } from '../support/cli';
import { snapshot } from '../support/scratch';
import { mountSmallDisk } from '../support/small-disk';
import { handToOrdinaryUser } from '../support/users';
import { TestStore } from '../support/vtcode-store';

describe('a read-only store', () => {
  function fill(store: TestStore) {
    const [archived, , due] = [40, 41, 42].map((daysOld) => store.add({ daysOld }));
    cli(store, 'archive', archived);
    cli(store, 'prune', '--apply', '--keep', due);
    store.editManifest(due, { event_count: 3 });
    const prune = ['prune', '--apply'];
    return [prune, [...prune, '--permanent'], ['undo'], ['archive', due], ['restore', archived], ['reindex']];
  }

  function assertRefused(store: TestStore, commands: string[][], cause: RegExp, uid?: number): void {
    const before = snapshot(store.root);
    assert.equal(cli({ ...store, uid }, 'list').sessions.length, 1);
    for (const command of commands) {
      const { exit, error, failed, removed = [], restored = [], freedBytes = 0 } = cli({ ...store, uid }, ...command);
      assert.deepEqual([exit, removed, restored, freedBytes], [1, [], [], 0], command.join(' '));
      assert.match((error ?? failed[0]).message, cause);
    }
    assert.deepEqual(snapshot(store.root), before);
  }

  it('can be read but not changed without permission', function () {
    if (process.platform === 'win32') return this.skip();
    const store = new TestStore();
    const commands = fill(store);
    const uid = handToOrdinaryUser([store.workspace]);
    execFileSync('chmod', ['-R', 'a-w', store.root]);
    try {
      assertRefused(store, commands, /permission/i, uid);
    } finally {
      execFileSync('chmod', ['-R', 'u+w', store.root]);
    }
  });

  it('can be read but not changed on a read-only disk', function () {
    const disk = mountSmallDisk(this, '4m');
    const store = new TestStore(path.join(disk, 'shop'));
    const commands = fill(store);
    execFileSync('mount', ['-o', 'remount,ro', disk]);
    assertRefused(store, commands, /read-only/);
  });
});
