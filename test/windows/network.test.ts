import assert from 'node:assert/strict';
import * as fs from 'node:fs';
import { idsOf } from '../support/cli';
import { TinyStore } from '../support/tinyagents-store';
import { TestStore } from '../support/vtcode-store';
import { contentOf } from './stores';
import { cliWith, describeOnWindows, inPrefix } from './wine';

/** Wine takes `\\host\share` from a folder in its prefix, so no network is involved. */
function shareOn(host: string): string {
  const folder = inPrefix('dosdevices/unc', host, 'home');
  fs.mkdirSync(folder, { recursive: true });
  return folder;
}

describeOnWindows('a UNC path', () => {
  it('serves a store of files', () => {
    const store = new TestStore(`${shareOn('files')}/shop`);
    const [old, pinned] = [1, 2].map(() => store.add({ daysOld: 40 }));
    const before = contentOf(store.root);
    const run = (...args: string[]) => cliWith({}, '--dir', '\\\\files\\home\\shop', ...args);
    assert.deepEqual(run('pin', pinned).copied, [pinned]);
    assert.equal(run('stores').stores[0].root, '\\\\files\\home\\shop\\.vtcode');
    assert.deepEqual([run('prune', '--apply').removed, run('undo').restored], [[old], [old]]);
    assert.deepEqual(contentOf(store.root), before);
    assert.deepEqual(idsOf(run('search', 'cart').hits), [old, pinned]);
  });

  it('is named as the cause where a database cannot be opened', () => {
    const store = new TinyStore(`${shareOn('wsl.localhost')}/bot`);
    store.add({ daysOld: 100 });
    const { exit, error } = cliWith({}, '--dir', '\\\\wsl.localhost\\home\\bot', 'prune', '--apply');
    assert.deepEqual([exit, error.code], [1, 'no-sqlite']);
    assert.match(error.message, /WSL/);
    assert.equal(store.counts().sessions, 1);
  });
});
