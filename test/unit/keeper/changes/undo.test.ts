import assert from 'node:assert/strict';
import { existsSync } from 'node:fs';
import * as path from 'node:path';
import { cli, runCli } from '../../../support/cli';
import { ask } from '../../../support/keeper';
import { removeNow } from '../../../support/routes';
import { writeFile } from '../../../support/scratch';
import { DAY, TestStore } from '../../../support/vtcode-store';

describe('undo', () => {
  let store: TestStore;
  beforeEach(() => void (store = new TestStore()));
  const undone = async () => (await ask(store, 'undo', undefined)).done;

  it('passes over a removal that cannot come back, and names it', async () => {
    const [earlier, later] = [store.add(), store.add()];
    for (const id of [earlier, later]) await removeNow(store, [id]);
    store.add({ id: later });
    const { done, skipped } = await ask(store, 'undo', undefined);
    assert.deepEqual([done, skipped.map(({ id, reason }) => [id, reason])], [[earlier], [[later, 'exists']]]);
  });

  it('has nothing to trip over after a clean-up, since the index that VT Code writes at every start stays', () => {
    const [index, output] = ['INDEX.md', 'run.txt'].map((name) =>
      writeFile(path.join(store.root, 'terminals', name), 'text', Date.now() - 90 * DAY),
    );
    const { stdout } = runCli(['--dir', store.workspace, 'clean', '--apply']);
    assert.deepEqual([existsSync(index), existsSync(output)], [true, false], stdout);
  });

  it('goes back through archivings and deletions in their order', async () => {
    const ids = [store.add(), store.add(), store.add()];
    cli(store, 'archive', ids[0]);
    await removeNow(store, [ids[1]]);
    cli(store, 'archive', ids[2]);
    for (const id of ids.toReversed()) assert.deepEqual(await undone(), [id]);
    assert.match((await ask(store, 'undo', undefined)).whyNothing!, /already been restored/);
  });

  it('names an archived session whose id is in use again', async () => {
    const id = store.add();
    cli(store, 'archive', id);
    store.add({ id });
    const { done, skipped } = await ask(store, 'undo', undefined);
    assert.deepEqual([done, skipped.map(({ reason }) => reason)], [[], ['exists']]);
  });

  it('leaves an archiving alone once the trash would have let it go', () => {
    const id = store.add();
    cli(store, 'archive', id);
    const { stdout } = runCli([
      '--dir',
      store.workspace,
      'undo',
      '--now',
      new Date(Date.now() + 60 * DAY).toISOString(),
    ]);
    assert.match(stdout, /too old to undo/);
    assert.equal(store.has(id), false);
  });
});
