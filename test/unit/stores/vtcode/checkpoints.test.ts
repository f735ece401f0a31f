import assert from 'node:assert/strict';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { cli, idsOf } from '../../../support/cli';
import { ask, reasonsOf } from '../../../support/keeper';
import { holdLock } from '../../../support/locks';
import { addFile } from '../../../support/machine';
import { snapshot } from '../../../support/scratch';
import { TestStore } from '../../../support/vtcode-store';

describe("a store's checkpoints", () => {
  let store: TestStore, id: string, folder: string;
  beforeEach(() => {
    store = new TestStore();
    id = store.add();
    folder = path.join(store.root, 'checkpoints');
    for (const name of ['turn_1.json', 'branch_61.json', 'store/ab/cd', 'rewind.lock'])
      addFile(store, `checkpoints/${name}`, 1000);
    fs.mkdirSync(path.join(folder, 'empty'));
  });
  const offered = (...flags: string[]) => idsOf(cli(store, 'clean', '--checkpoints', ...flags).remove);
  const preview = (checkpoints: true | 'unticked' = true) =>
    ask(store, 'openPreview', { of: 'policy', sessions: false, leftovers: true, checkpoints });
  const apply = (token: string) => ask(store, 'applyPreview', { token, operation: 'clean', permanent: true });

  it('go only when named, as one item, and come back byte for byte', () => {
    const before = snapshot(folder);
    cli(store, 'auto', 'on');
    for (const command of ['clean', 'sweep', 'free']) cli(store, command, '--apply');
    assert.deepEqual(snapshot(folder), before);

    const { removed, trashedBytes } = cli(store, 'clean', '--checkpoints', '--apply');
    assert.deepEqual([removed, trashedBytes, fs.existsSync(folder)], [['checkpoints'], 4000, false]);
    assert.deepEqual(idsOf(cli(store, 'trash').items), ['checkpoints']);
    const newer = addFile(store, 'checkpoints/turn_9.json', 10, 0);
    assert.deepEqual(reasonsOf(cli(store, 'undo').skipped), { checkpoints: 'exists' });
    fs.rmSync(newer);
    assert.deepEqual([cli(store, 'undo').restored, snapshot(folder)], [['checkpoints'], before]);
  });

  it('are named by Forget while they are in the trash', () => {
    cli(store, 'clean', '--checkpoints', '--apply');
    assert.match(cli(store, 'forget', id, '--apply').otherFiles.join(), /trash.*checkpoints$/);
  });

  it('stay while one is within the age limit, or a session is live', async () => {
    assert.deepEqual(
      [offered(), offered('--max-age-days', '100'), offered('--max-age-days', '0')],
      [['checkpoints'], [], []],
    );
    await holdLock(store.file(id, 'session.lock'));
    assert.deepEqual(offered(), []);
  });

  it('start unticked in the editor', async () => {
    const { token, count, tracked } = await preview('unticked');
    assert.deepEqual([count, tracked, (await apply(token)).done], [0, 1, []]);
  });

  for (const [what, interfere] of Object.entries({
    'a session starts': () => holdLock(store.file(id, 'session.lock')),
    'a rewind starts': () => holdLock(path.join(folder, 'rewind.lock')),
    'a file is added': () => addFile(store, 'checkpoints/store/ab/ef', 10),
  }))
    it(`stay if ${what} after the preview`, async () => {
      const { token } = await preview();
      await interfere();
      const { done, skipped } = await apply(token);
      assert.deepEqual(
        [done, idsOf(skipped), fs.existsSync(path.join(folder, 'turn_1.json'))],
        [[], ['checkpoints'], true],
      );
    });

  it('are not followed through a link', () => {
    fs.renameSync(folder, `${store.workspace}/elsewhere`);
    fs.symlinkSync(`${store.workspace}/elsewhere`, folder);
    assert.deepEqual(offered(), []);
  });
});
