import assert from 'node:assert/strict';
import { applyProposal } from '../../../../src/keeper/changes/apply';
import { cli } from '../../../support/cli';
import { contextOf, proposePrune } from '../../../support/keeper';
import { daysAgo, TinyStore } from '../../../support/tinyagents-store';

describe('tinyagents rows whose session is gone', () => {
  let store: TinyStore;
  beforeEach(() => {
    store = new TinyStore();
    store.add({ id: 'here' });
  });
  const notes = () => cli(store, 'status').notes.map(({ text }) => text);
  const holders = () => store.column('SELECT DISTINCT session_id FROM session_messages ORDER BY 1');

  for (const count of [1, 60]) {
    it(`are offered by Prune, go with their index rows, and come back exactly (${count} gone)`, () => {
      const clean = store.dump();
      store.orphan(...store.addMany(count, () => ({ daysOld: 3, messages: ['a', 'b', 'c'], calls: 2 })));
      const before = store.dump();
      const [note, ...others] = cli(store, 'status').notes;
      assert.deepEqual([note.remedy, others], ['prune', []]);
      assert.match(note.detail, new RegExp(`Prune moves ${5 * count} rows to the trash`));
      const rows = { session_messages: 3 * count, session_tool_calls: 2 * count, sessions_fts: 6 * count };
      const preview = cli(store, 'prune');
      assert.deepEqual([preview.rows, preview.remove[0].reasons], [rows, ['orphan']]);
      assert.deepEqual(cli(store, 'prune', '--apply').removedRows, rows);
      assert.deepEqual([store.dump(), notes()], [clean, []]);
      assert.equal(cli(store, 'undo').exit, 0);
      assert.deepEqual(store.dump(), before);
    });
  }

  it('are not indexed again by Reindex, which keeps them', () => {
    store.orphan(store.add({ id: 'gone' }));
    assert.equal(cli(store, 'reindex').indexedRows, 4);
    assert.deepEqual(store.column('SELECT DISTINCT session_id FROM sessions_fts'), ['here']);
    assert.deepEqual([holders(), notes()], [['gone', 'here'], ['Rows without a session']]);
    assert.equal(cli(store, 'prune', '--apply').exit, 0);
    store.assertSound();
  });

  it('come back with their links, whichever table is restored first', () => {
    store.orphan(store.add({ calls: 2 }));
    const before = store.dump();
    for (const order of [(ids: string[]) => ids, (ids: string[]) => ids.toReversed()]) {
      for (const id of order(cli(store, 'prune', '--apply').removed)) cli(store, 'trash', '--restore', id);
      assert.deepEqual(store.dump(), before);
    }
  });

  it('go by a cutoff or by auto-prune only when they are old, and never while they are pinned or arriving', () => {
    const ages = { old: 100, young: 3, pinned: 100, arriving: 0 };
    for (const [id, daysOld] of Object.entries(ages)) store.add({ id, daysOld });
    cli(store, 'pin', 'pinned');
    store.orphan(...Object.keys(ages));
    assert.equal(cli(store, 'prune', '--before', daysAgo(50)).rows.session_messages, 2);
    assert.deepEqual(cli(store, 'prune', '--only', 'sessions').remove, []);
    cli(store, 'auto', 'on');
    cli(store, 'sweep', '--apply');
    assert.deepEqual(holders(), ['arriving', 'here', 'pinned', 'young']);
    cli(store, 'prune', '--apply', '--only', 'orphans');
    assert.deepEqual(holders(), ['arriving', 'here', 'pinned']);
  });

  it('stay if their session comes back, or gets a row, after the preview', async () => {
    store.orphan(...['back', 'grown'].map((id) => store.add({ id, calls: 0 })));
    const proposal = await proposePrune(contextOf(store));
    store.add({ id: 'back', messages: [], calls: 0 });
    store.exec(
      "PRAGMA foreign_keys = OFF; INSERT INTO session_messages (session_id, content) VALUES ('grown', 'more')",
    );
    const { done, skipped } = await applyProposal(contextOf(store), proposal, { operation: 'prune', permanent: true });
    assert.deepEqual([done, skipped.map(({ reason }) => reason)], [[], ['changed', 'changed']]);
  });
});
