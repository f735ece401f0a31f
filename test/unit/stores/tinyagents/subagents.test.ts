import assert from 'node:assert/strict';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { cli, idsOf } from '../../../support/cli';
import { judgementsIn } from '../../../support/kept-rows';
import { TinyStore } from '../../../support/tinyagents-store';

describe('a tinyagents subagent whose parent goes', () => {
  let store: TinyStore;
  beforeEach(() => {
    store = new TinyStore();
    store.add({ id: 'parent', daysOld: 100 });
    store.add({ id: 'child', parent: 'parent', daysOld: 20, messages: ['Always list quince varieties', 'Two'] });
  });
  const hostDeletes = (id: string) =>
    store.exec(`DELETE FROM sessions WHERE id = '${id}'; DELETE FROM sessions_fts WHERE session_id = '${id}'`);
  const standing = () => [
    cli(store, 'list').sessions.find(({ id }) => id === 'child')?.parentId,
    /subagent/.test(judgementsIn(store).child[1]) ? 'subagent' : 'user',
  ];

  it('stays one after our prune, an emptied trash and Reindex', () => {
    cli(store, 'prune', '--apply');
    cli(store, 'trash', '--empty');
    cli(store, 'reindex');
    assert.deepEqual(store.column('SELECT parent_session_id FROM sessions'), [null]);
    assert.deepEqual(standing(), ['parent', 'subagent']);
  });

  it("stays one after the host's own retention, also in a copy that is made later", () => {
    cli(store, 'list');
    hostDeletes('parent');
    assert.deepEqual(standing(), ['parent', 'subagent']);
    cli(store, 'pin', 'child');
    hostDeletes('child');
    assert.deepEqual(standing(), [undefined, 'subagent']);
  });

  it('is not confused with a later session that has either id', () => {
    cli(store, 'prune', '--apply');
    store.add({ id: 'parent' });
    assert.deepEqual(standing(), [null, 'subagent']);
    hostDeletes('child');
    store.add({ id: 'child' });
    assert.deepEqual(standing(), [null, 'user']);
  });

  it('returns from the trash with its parent', () => {
    const before = store.dump();
    cli(store, 'prune', '--apply', '--max-age-days', '10');
    assert.deepEqual(cli(store, 'trash', '--restore', 'parent').restored.sort(), ['child', 'parent']);
    assert.deepEqual(store.dump(), before);
  });

  for (const limits of [['10'], ['90', '10']])
    it(`is forgotten with its parent after ${limits.length} prunes, and its words leave the trash`, () => {
      const others = store.addMany(30, () => ({ daysOld: 15, messages: ['filler '.repeat(40)] }));
      for (const days of limits) cli(store, 'prune', '--apply', '--max-age-days', days);
      assert.deepEqual(cli(store, 'forget', 'parent', '--apply').forgotten.sort(), ['child', 'parent']);
      assert.deepEqual(idsOf(cli(store, 'trash').items), others.sort());
      const trash = path.join(store.root, '.keeper/trash');
      for (const name of fs.readdirSync(trash))
        assert.doesNotMatch(fs.readFileSync(path.join(trash, name), 'latin1'), /quince/);
    });
});
