import assert from 'node:assert/strict';
import * as fs from 'node:fs';
import { sessionItem } from '../../../../src/core/items';
import { listCopies } from '../../../../src/keeper/archive/copies';
import { survey } from '../../../../src/keeper/library/survey';
import { momentOf } from '../../../../src/keeper/records/context';
import { idsOf } from '../../../support/cli';
import { CodexHome, idOf, turn } from '../../../support/codex-store';
import { ask, contextOf, reasonsOf } from '../../../support/keeper';
import { deleteNow, forgetNow, removeNow } from '../../../support/routes';

describe('sessions that depend on each other', () => {
  let home: CodexHome;
  beforeEach(() => (home = new CodexHome()));

  const ids = (...numbers: number[]) => numbers.map(idOf);
  const listed = async () => idsOf((await survey(contextOf(home))).sessions);
  const trashed = () => idsOf(contextOf(home).store.trash.list());
  const archived = () => [...listCopies(contextOf(home).records).keys()].sort();
  const parentIsNeeded = { [idOf(1)]: 'depended-on' };
  const addParentAndFork = () => [home.add(1), home.add(2, { base: 1, forkOf: 1 })] as const;

  describe('a fork in the trash', () => {
    beforeEach(async () => {
      addParentAndFork();
      await removeNow(home, ids(2));
    });

    it('keeps its parent from permanent deletion and from Forget', async () => {
      const { token } = await ask(home, 'openPreview', { of: 'delete', ids: ids(1) });
      const deleted = await ask(home, 'applyPreview', { token, operation: 'delete', permanent: true });
      assert.deepEqual(reasonsOf(deleted.skipped), parentIsNeeded);
      assert.deepEqual(reasonsOf((await forgetNow(home, ids(1))).skipped), parentIsNeeded);
      assert.deepEqual(await listed(), ids(1));
      assert.deepEqual((await forgetNow(home, ids(1, 2))).done.sort(), ids(1, 2));
    });

    it('keeps its parent in the trash, until both go', async () => {
      assert.deepEqual((await removeNow(home, ids(1))).done, ids(1));
      assert.deepEqual(
        reasonsOf((await deleteNow(home, { of: 'trash', items: [{ id: idOf(1) }] })).skipped),
        parentIsNeeded,
      );
      assert.deepEqual((await deleteNow(home, { of: 'trash' })).done.sort(), ids(1, 2));
    });

    it("keeps its parent's only copy", async () => {
      assert.deepEqual((await removeNow(home, ids(1), 'archive')).done, ids(1));
      const { skipped } = await deleteNow(home, { of: 'archive', items: [{ id: idOf(1) }] });
      assert.deepEqual([reasonsOf(skipped), archived()], [parentIsNeeded, ids(1)]);
    });
  });

  describe('a fork that is only in the archive', () => {
    it('stops Forget before half of its parent is gone', async () => {
      addParentAndFork();
      await removeNow(home, ids(2), 'archive');
      assert.deepEqual((await ask(home, 'previewForgetting', { ids: ids(1) })).sessions, []);
      assert.deepEqual(reasonsOf((await forgetNow(home, ids(1))).skipped), parentIsNeeded);
      assert.deepEqual([await listed(), archived()], [ids(1), ids(1, 2)]);
    });

    it('keeps a parent that has lost its copy', async () => {
      addParentAndFork();
      await removeNow(home, ids(2), 'archive');
      fs.rmSync(listCopies(contextOf(home).records).get(idOf(1))![0]!.path);
      assert.deepEqual(reasonsOf((await removeNow(home, ids(1))).skipped), parentIsNeeded);
    });

    it("keeps its parent's fullest copy, though an earlier one would stay", async () => {
      const log = home.add(1);
      await ask(home, 'setKeepEverything', { on: true });
      fs.rmSync(log);
      home.add(1, { packed: true, records: [...turn('Task 1'), ...turn('More')] });
      home.add(2, { base: 1, forkOf: 1 });
      await removeNow(home, ids(1, 2), 'archive');
      const { skipped } = await deleteNow(home, { of: 'archive', items: [{ id: idOf(1), generation: 2 }] });
      assert.deepEqual(reasonsOf(skipped), parentIsNeeded);
    });
  });

  it('keeps a session that is forked while an earlier one is being removed', async () => {
    // So many that a listing is reused for a while.
    for (let number = 1; number <= 400; number++) home.add(number);
    const context = contextOf(home);
    const { sessions, policy } = await survey(context);
    const items = sessions.filter(({ id }) => id === idOf(1)).map((session) => sessionItem(session, ['chosen']));
    const fork = () => {
      fs.writeFileSync(home.lockOf(999), '');
      home.add(999, { base: 1, forkOf: 1 });
      return Promise.resolve();
    };
    const { skipped } = await context.store.remove!(items, 'permanent', momentOf(context, policy), fork);
    assert.deepEqual(reasonsOf(skipped), parentIsNeeded);
  });

  for (const operation of ['delete', 'archive'] as const)
    describe(`subagents of subagents, after ${operation}`, () => {
      beforeEach(async () => {
        home.add(1);
        home.add(2, { parent: 1 });
        home.add(3, { parent: 2 });
        await removeNow(home, ids(1), operation);
      });

      it('are restored with their session', async () => {
        await ask(home, operation === 'delete' ? 'restoreFromTrash' : 'restoreArchived', { items: [{ id: idOf(1) }] });
        assert.deepEqual(await listed(), ids(1, 2, 3));
      });

      it('are forgotten with their session', async () => {
        const { done } = await forgetNow(home, ids(1));
        assert.deepEqual([done.sort(), trashed(), archived()], [ids(1, 2, 3), [], []]);
      });
    });
});
