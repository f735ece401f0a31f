import assert from 'node:assert/strict';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { mock } from 'node:test';
import { gunzipSync } from 'node:zlib';
import { IndexDatabase } from '../../../../src/keeper/search/database';
import { cli, idsOf } from '../../../support/cli';
import { ask } from '../../../support/keeper';
import { forgetNow } from '../../../support/routes';
import { readJson, writeFile } from '../../../support/scratch';
import { DAY, TestStore } from '../../../support/vtcode-store';

describe('Forget', () => {
  const turns = [{ prompt: 'Always use xyzzy on the staging servers' }, { prompt: 'Go on' }];
  let store: TestStore;
  beforeEach(() => void (store = new TestStore()));
  const holding = (): string[] =>
    [process.env.SESSION_KEEPER_HOME!, store.root]
      .flatMap((root) =>
        fs.readdirSync(root, { recursive: true, encoding: 'utf8' }).map((name) => path.join(root, name)),
      )
      .filter((file) => fs.statSync(file).isFile())
      .filter((file) =>
        (file.endsWith('.gz') ? gunzipSync(fs.readFileSync(file)) : fs.readFileSync(file)).includes('xyzzy'),
      )
      .sort();

  it('rewrites the search index once, and the next pass does not again', async () => {
    const id = store.add({ turns });
    cli(store, 'archive', id);
    cli(store, 'restore', id);
    cli(store, 'search', 'xyzzy');
    const purge = mock.method(IndexDatabase.prototype, 'purge');
    try {
      await forgetNow(store, [id]);
      await ask(store, 'upkeep', { prunes: 'never' });
      assert.deepEqual([purge.mock.callCount(), holding()], [1, []]);
    } finally {
      purge.mock.restore();
    }
  });

  it('leaves nothing in the records from before a move, or of a copy whose main file is gone', () => {
    const id = store.add({ turns });
    store.add();
    for (const command of [
      ['keep-everything', 'on'],
      ['search', 'xyzzy'],
      ['backfill', '--apply'],
    ])
      cli(store, ...command);
    const log = store.file(id, 'events.jsonl');
    writeFile(log, fs.readFileSync(log).subarray(readJson(store.file(id, 'index/turns.json')).entries[1].start_offset));
    cli(store, 'archive', id);
    fs.rmSync(cli(store, 'list', '--archived').sessions.find((copy) => copy.id === id).path);
    assert.match(
      cli(store, 'list', '--archived').sessions.find((copy) => copy.id === id).problem,
      /file of this copy is missing/,
    );
    fs.renameSync(store.workspace, `${store.workspace}-v2`);
    store = new TestStore(`${store.workspace}-v2`);
    assert.deepEqual([cli(store, 'forget', id, '--apply').forgotten, holding()], [[id], []]);
  });

  it('deletes its history files from our trash, unless another session shares their name', () => {
    const [alone, twin] = [store.add({ daysOld: 3 }), store.add({ daysOld: 4 })];
    const [, shared] = [alone, twin].map((id) =>
      writeFile(
        path.join(store.root, `history/${id.slice(0, 32)}_0004_20261101T080000Z.jsonl`),
        'xyzzy',
        store.now - 3 * DAY,
      ),
    );
    cli(store, 'list');
    for (const id of [alone, twin]) fs.rmSync(store.file(id), { recursive: true });
    cli(store, 'clean', '--apply');
    store.add({ daysOld: 4 });
    const { otherFiles } = cli(store, 'forget', alone, twin, '--apply');
    assert.deepEqual([holding(), idsOf(cli(store, 'trash').items)], [otherFiles, [path.relative(store.root, shared)]]);
  });

  it('names an accepted memory, a blocker and the rewind points of the session', () => {
    const id = store.add({ turns });
    cli(store, 'backfill', '--apply');
    cli(store, 'memories', '--accept', cli(store, 'memories').memories[0].id);
    const put = (name: string, content: unknown) => writeFile(path.join(store.root, name), JSON.stringify(content));
    put(`tasks/blockers/${id.toLowerCase()}-20261101T080000Z-7c9e6679-7425-40de-944b-e07fc1f90ae7.md`, 'xyzzy');
    put(`checkpoints/turn_${Buffer.from(id).toString('hex')}_1.json`, 'xyzzy');
    put('checkpoints/turn_1.json', { metadata: { session_id: id, prompt_text: 'xyzzy' } });
    put('checkpoints/turn_2.json', { metadata: { session_id: 'another' } });
    const { otherFiles } = cli(store, 'forget', id, '--apply');
    assert.deepEqual([otherFiles.sort(), otherFiles.length], [holding(), 4]);
  });
});
