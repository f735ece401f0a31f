import assert from 'node:assert/strict';
import * as fs from 'node:fs';
import { ask } from '../../../support/keeper';
import { TestStore } from '../../../support/vtcode-store';

describe("a store's own limits", () => {
  const limits = { maxAgeDays: 14 };
  const claim = (store: TestStore, ...keys: string[]) =>
    ask(store, 'claimLimits', { entries: Object.fromEntries(keys.map((key) => [key, limits])) });
  const look = (store: TestStore, own = {}) => ask(store, 'overview', {}, { limits: own });
  function storeAt(workspace?: string): TestStore {
    const store = new TestStore(workspace);
    store.add();
    return store;
  }
  function rename({ workspace }: TestStore, to = `${workspace}-v2`): TestStore {
    fs.renameSync(workspace, to);
    return new TestStore(to);
  }

  let old: TestStore;
  beforeEach(() => void (old = storeAt()));

  for (const isClaimed of [true, false])
    it(`follow it through a rename, ${isClaimed ? 'once claimed' : 'if an earlier release saved them'}`, async () => {
      if (isClaimed) assert.deepEqual(await claim(old, old.root), {});
      await look(old, limits);
      const moved = rename(old);
      assert.deepEqual(await claim(moved, old.root), { [old.root]: moved.root });
      assert.deepEqual(await claim(moved, moved.root), {});
    });

  it('do not pass to a store that takes the old path, even if that is opened first', async () => {
    await claim(old, old.root);
    await look(old, limits);
    const [moved, successor] = [rename(old), storeAt(old.workspace)];
    const { [old.root]: aside } = await claim(successor, old.root);
    assert.ok(aside.startsWith(`${old.root} (`));
    await look(successor);
    assert.deepEqual(await claim(successor, aside, old.root), {});
    assert.deepEqual(await claim(moved, aside, old.root), { [aside]: moved.root });
  });

  it('stay with the store that took the path, if they were saved for it', async () => {
    await claim(old, old.root);
    await look(old, limits);
    const [moved, successor] = [rename(old), storeAt(old.workspace)];
    await claim(moved, old.root);
    await claim(moved);
    await look(successor);
    assert.deepEqual(await claim(moved, successor.root), {});
  });

  it('follow two stores that swap their folders', async () => {
    const other = storeAt();
    for (const store of [old, other]) await claim(store, old.root, other.root);
    const aside = rename(old);
    rename(other, old.workspace);
    rename(aside, other.workspace);
    await look(other);
    assert.deepEqual(await claim(old, old.root, other.root), { [old.root]: other.root, [other.root]: old.root });
  });

  it('stay where they are for a copy, and for a store that was deleted', async () => {
    await claim(old, old.root);
    fs.cpSync(old.workspace, `${old.workspace}-copy`, { recursive: true });
    assert.deepEqual(await claim(new TestStore(`${old.workspace}-copy`), old.root), {});
    fs.rmSync(old.workspace, { recursive: true });
    assert.deepEqual(await claim(storeAt(), old.root), {});
  });
});
