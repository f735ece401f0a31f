import assert from 'node:assert/strict';
import * as fs from 'node:fs';
import { cli, idsOf } from '../../../support/cli';
import { reasonsOf } from '../../../support/keeper';
import { copiesIn, transcriptOf } from '../../../support/kept-rows';
import { daysAgo, TinyStore } from '../../../support/tinyagents-store';

describe("tinyagents' copies", () => {
  let store: TinyStore;
  beforeEach(() => (store = new TinyStore()));
  const hostDeletes = (id: string) =>
    store.exec(`DELETE FROM sessions WHERE id = '${id}'; DELETE FROM sessions_fts WHERE session_id = '${id}'`);

  it("restore with their links, so that the host's search finds them, and never overwrite", () => {
    const parent = store.add({ id: 'parent', messages: ['Feed the quokka', 'Done'], calls: 2 });
    const child = store.add({ id: 'child', parent });
    const before = store.dump();
    cli(store, 'keep-everything', 'on');
    [child, parent].forEach(hostDeletes);
    assert.deepEqual(cli(store, 'restore', child, parent).restored.sort(), [child, parent]);
    assert.deepEqual([store.dump(), store.hits('quokka')], [before, [parent]]);
    store.assertSound();
    assert.deepEqual(
      fs.readdirSync(store.root).filter((name) => name.includes('deleting')),
      [],
    );

    hostDeletes(child);
    store.add({ id: child, daysOld: 0, messages: ['Another under the same id'] });
    const taken = store.dump();
    assert.deepEqual([reasonsOf(cli(store, 'restore', child).skipped), store.dump()], [{ child: 'exists' }, taken]);
  });

  it('are made, found and restored whatever text the host chose for an id', () => {
    const ids = ['..', '../../up', 'chat/42', 'team\\7'].map((id) => store.add({ id, messages: ['Feed the quokka'] }));
    const before = store.dump();
    assert.equal(cli(store, 'keep-everything', 'on').exit, 0);
    ids.forEach(hostDeletes);
    assert.deepEqual([idsOf(cli(store, 'search', 'quokka').hits), cli(store, 'verify').damaged], [ids, []]);
    assert.deepEqual([cli(store, 'restore', ...ids).restored.sort(), store.dump()], [ids, before]);
    assert.deepEqual(cli(store, 'forget', 'chat/42', '--apply').forgotten, ['chat/42']);
    assert.deepEqual(idsOf(cli(store, 'list', '--archived').sessions), ['..', '../../up', 'team\\7']);
  });

  it('restore into a database that was begun anew, whose rows have the same numbers', () => {
    const id = store.add({ id: 'lost', messages: ['Feed the quokka', 'Done', 'Again', 'Done again'], calls: 3 });
    const before = transcriptOf(store, id).transcript;
    cli(store, 'keep-everything', 'on');
    for (const suffix of ['', '-wal', '-shm']) fs.rmSync(store.file + suffix, { force: true });
    assert.equal(cli(store, 'restore', id).exit, 1);
    assert.ok(!fs.existsSync(store.file));
    store = new TinyStore(store.workspace);
    const other = store.add();
    const others = transcriptOf(store, other).transcript;
    assert.deepEqual(cli(store, 'restore', id).restored, [id]);
    assert.deepEqual([transcriptOf(store, id).transcript, transcriptOf(store, other).transcript], [before, others]);
    assert.deepEqual(store.hits('quokka'), [id]);
    store.assertSound();
  });

  it('are refused beside rows that the session left behind, and by a damaged database', () => {
    const [left, gone] = store.addMany(2, () => ({}));
    store.addMany(50, () => ({ messages: ['word '.repeat(300)] }));
    cli(store, 'keep-everything', 'on');
    store.orphan(left);
    hostDeletes(gone);
    assert.match(cli(store, 'restore', left).skipped[0].message, /still in the store, without a session/);
    store.spoilPage('sessions_fts_content');
    const bytes = fs.readFileSync(store.file);
    assert.equal(cli(store, 'restore', gone).error.code, 'damaged-index');
    assert.ok(fs.readFileSync(store.file).equals(bytes));
  });

  it('follow a session to its end, so that it does not come back as running', () => {
    const id = store.add({ status: 'running' });
    cli(store, 'pin', id);
    assert.deepEqual(copiesIn(store), [id]);
    store.exec(`UPDATE sessions SET status = 'completed', ended_at = '${daysAgo(0)}', input_tokens = 9`);
    assert.deepEqual([cli(store, 'sweep', '--apply').copied, copiesIn(store)], [[id], [id]]);
    const before = store.dump();
    hostDeletes(id);
    cli(store, 'restore', id);
    assert.deepEqual(store.dump(), before);
  });

  it('let Archive take a session with its subagents, and Undo bring them back', () => {
    const parent = store.add({ messages: ['Feed the quokka'] });
    const [child, other] = [store.add({ parent }), store.add()];
    const before = store.dump();
    const { archived, freedBytes } = cli(store, 'archive', parent);
    assert.deepEqual([archived.sort(), freedBytes, idsOf(cli(store, 'list').sessions)], [[parent, child], 0, [other]]);
    assert.deepEqual([store.hits('quokka'), idsOf(cli(store, 'search', 'quokka').hits)], [[], [parent]]);
    cli(store, 'undo');
    assert.deepEqual(store.dump(), before);
  });

  it('hold no run events, so a prune into the archive leaves those', () => {
    const id = store.add({ daysOld: 200 });
    store.addRun('nightly', 'completed', [daysAgo(200)]);
    const { skipped } = cli(store, 'prune', '--apply', '--archive');
    assert.deepEqual(Object.values(reasonsOf(skipped)), ['not-a-session', 'not-a-session']);
    assert.deepEqual([copiesIn(store), store.counts().sessions, store.counts().run_events], [[id], 0, 1]);
  });

  it('know their subagents, so that Restore and Forget reach those that only the archive has', () => {
    const parent = store.add();
    const child = store.add({ parent });
    cli(store, 'archive', parent);
    assert.deepEqual(cli(store, 'restore', parent).restored.sort(), [parent, child]);
    cli(store, 'archive', parent);
    cli(store, 'forget', parent, '--apply');
    assert.deepEqual(copiesIn(store), []);
  });

  it('go with Forget, whether or not the store still has the session', () => {
    const [present, deleted, other] = store.addMany(3, (n) => ({ messages: [n < 2 ? 'Feed the quokka' : 'Stay'] }));
    cli(store, 'keep-everything', 'on');
    hostDeletes(deleted);
    assert.equal(cli(store, 'forget', present, deleted, '--apply').exit, 0);
    assert.deepEqual([copiesIn(store), cli(store, 'search', 'quokka').hits], [[other], []]);
  });
});
