import assert from 'node:assert/strict';
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { applyProposal } from '../../../../src/keeper/changes/apply';
import { proposeDelete } from '../../../../src/keeper/changes/proposals';
import { restoreFromTrash } from '../../../../src/keeper/changes/trash';
import { undo } from '../../../../src/keeper/changes/undo';
import { listTrash } from '../../../../src/keeper/library/trash';
import { markCompleted, reindex } from '../../../../src/keeper/maintenance/repairs';
import { cli, CLI, idsOf } from '../../../support/cli';
import {
  ask,
  contextOf,
  jobCancelledAfter,
  proposePrune,
  pruneNow,
  reasonsOf,
  sessionOf,
} from '../../../support/keeper';
import { holdLock } from '../../../support/locks';
import { deleteNow } from '../../../support/routes';
import { bytesUnder, scratchFolder, snapshot, writeFile } from '../../../support/scratch';
import { asOrdinaryUser, handToOrdinaryUser } from '../../../support/users';
import { DAY, eventLine, TestStore } from '../../../support/vtcode-store';

describe('removal', () => {
  let store: TestStore;
  beforeEach(() => void (store = new TestStore()));
  const addOld = (count: number) => Array.from({ length: count }, (_, n) => store.add({ daysOld: 90 - n / 100 }));
  const trashPath = (...names: string[]) => path.join(store.root, '.keeper/trash', ...names);

  it('moves to the trash, frees nothing, and is undone byte for byte by another process', async () => {
    const [old] = addOld(1);
    const [shell, recent] = [store.add({ turns: [] }), store.add()];
    const before = snapshot(store.file(''));
    const bytes = bytesUnder(store.file(old)) + bytesUnder(store.file(shell));

    const removal = await pruneNow(store);
    assert.deepEqual(
      [removal.done, removal.trashedBytes, removal.freedBytes, store.ids()],
      [[old, shell], bytes, 0, [recent]],
    );
    const [{ removedAt, expiresAt }] = await listTrash(contextOf(store));
    assert.equal(expiresAt! - removedAt!, 7 * DAY);

    assert.deepEqual(cli(store, 'undo').pinned, [old]);
    assert.deepEqual(snapshot(store.file(''), new RegExp(`${old}.retention-pin`)), before);
    assert.equal((await sessionOf(store, old)).risk, null);
    assert.deepEqual(fs.readdirSync(trashPath()), []);
  });

  it('keeps the trash private and out of git', async () => {
    addOld(1);
    execFileSync('git', ['init', '--quiet'], { cwd: store.workspace });
    await pruneNow(store);
    assert.equal(execFileSync('git', ['status', '--porcelain'], { cwd: store.workspace, encoding: 'utf8' }), '');
    assert.equal(fs.statSync(trashPath()).mode & 0o777, 0o700);
  });

  it('frees space only on permanent deletion or on emptying the trash, and follows no link', async () => {
    const [first] = addOld(1);
    const outside = writeFile(path.join(scratchFolder(), 'precious'), 'mine');
    fs.symlinkSync(path.dirname(outside), store.file(first, 'derived/link'));
    const firstBytes = bytesUnder(store.file(first));
    assert.equal((await pruneNow(store, { permanent: true })).freedBytes, firstBytes);
    assert.deepEqual([fs.readdirSync(store.root), fs.existsSync(outside)], [['sessions'], true]);

    addOld(2);
    const { trashedBytes } = await pruneNow(store);
    assert.equal((await deleteNow(store, { of: 'trash' })).freedBytes, trashedBytes);
    assert.deepEqual((await undo(contextOf(store))).done, []);
  });

  for (const permanent of [false, true]) {
    it(`skips what was locked, pinned or changed after the preview (${permanent ? 'permanent' : 'to the trash'})`, async () => {
      const [locked, guarded, blocker, ours, grown, derived, vanished, parent, untouched] = addOld(9);
      const child = store.add({ parent, daysOld: 80 });
      const context = contextOf(store);
      const proposal = await proposePrune(context);
      assert.equal(proposal.plan.remove.length, 10);

      await holdLock(store.file(locked, 'session.lock'));
      await holdLock(path.join(store.root, 'session-guards', guarded), 'shared');
      store.pinAsBlocker(blocker);
      store.pinAsBlocker(parent);
      cli(store, 'pin', ours);
      fs.rmSync(store.file(ours, 'retention-pin.json'));
      fs.appendFileSync(store.file(grown, 'events.jsonl'), '\n');
      writeFile(store.file(derived, 'derived/memory.json'), '{}');
      fs.rmSync(store.file(vanished), { recursive: true });

      const removal = await applyProposal(context, proposal, { operation: 'prune', permanent });
      assert.deepEqual(removal.done, [untouched]);
      assert.deepEqual(reasonsOf(removal.skipped), {
        ...{ [locked]: 'live', [guarded]: 'live', [grown]: 'changed', [derived]: 'changed', [vanished]: 'missing' },
        ...{ [blocker]: 'pinned', [ours]: 'pinned', [parent]: 'pinned', [child]: 'pinned' },
      });
      assert.equal(store.ids().length, 8);
    });
  }

  it('leaves a session under a real flock alone by every route', async () => {
    const id = store.add({ daysOld: 90, closed: false });
    fs.rmSync(store.file(id, 'index/turns.json'));
    await holdLock(store.file(id, 'session.lock'));
    const before = snapshot(store.root);
    const context = contextOf(store);

    assert.deepEqual(cli(store, 'prune', '--max-size', '1B', '--apply', '--permanent').removed, []);
    assert.deepEqual(reasonsOf((await proposeDelete(context, { ids: [id] })).refused), { [id]: 'live' });
    assert.deepEqual(reasonsOf((await reindex(context, {})).skipped), { [id]: 'live' });
    assert.deepEqual(reasonsOf((await markCompleted(context, { ids: [id] })).skipped), { [id]: 'live' });
    assert.deepEqual(snapshot(store.root), before);
  });

  it('deletes a chosen session with its subagents, but none that is protected', async () => {
    const parent = store.add();
    const [child, pinnedChild, torn] = [store.add({ parent }), store.add({ parent }), store.add()];
    store.pinAsBlocker(pinnedChild);
    fs.truncateSync(store.file(torn, 'manifest.json'), 9);
    const { plan, refused } = await proposeDelete(contextOf(store), { ids: [parent, torn, '../rules'] });
    assert.deepEqual(
      plan.remove.map(({ id }) => id),
      [parent, child],
    );
    assert.deepEqual(reasonsOf(refused), { [pinnedChild]: 'pinned', [torn]: 'unreadable', '../rules': 'missing' });
  });

  it('stops at Cancel, and Undo takes back just what had moved', async () => {
    const ids = addOld(5);
    const removal = await applyProposal(
      contextOf(store, {}, jobCancelledAfter(2)),
      await proposePrune(contextOf(store)),
      { operation: 'prune', permanent: false },
    );
    assert.deepEqual([removal.cancelled, removal.done], [true, ids.slice(0, 2)]);
    assert.deepEqual((await undo(contextOf(store))).done.sort(), ids.slice(0, 2));
  });

  it('reports exactly what a cancelled permanent deletion took, and leaves nothing half gone', async () => {
    const ids = addOld(60);
    const removal = await applyProposal(
      contextOf(store, {}, jobCancelledAfter(30)),
      await proposePrune(contextOf(store)),
      { operation: 'prune', permanent: true },
    );
    assert.deepEqual([removal.cancelled, removal.done, store.ids()], [true, ids.slice(0, 30), ids.slice(30).sort()]);
    assert.deepEqual(fs.readdirSync(store.root), ['sessions']);
  });

  it('names the one session of many whose files could not be deleted, and counts the others', async function () {
    const ids = addOld(60);
    const stuck = ids[40];
    if (handToOrdinaryUser([store.workspace]) === undefined) this.skip();
    const foreign = writeFile(store.file(stuck, 'derived/roots/file'), 'x');
    const bytes = bytesUnder(store.file('')) - bytesUnder(store.file(stuck));
    const removal = await asOrdinaryUser([], () => pruneNow(store, { permanent: true }));
    assert.deepEqual([removal.done, removal.freedBytes], [ids.filter((id) => id !== stuck), bytes]);
    assert.deepEqual(removal.failed, [
      { id: stuck, reason: 'EACCES', message: `Permission denied: ${store.file(stuck)}` },
    ]);
    assert.deepEqual([fs.existsSync(foreign), fs.readdirSync(store.root)], [true, ['sessions']]);
  });

  it('does not count a removal that failed', async () => {
    const [id] = addOld(1);
    fs.chmodSync(store.file(''), 0o555);
    const removal = await asOrdinaryUser([store.workspace], () => pruneNow(store));
    fs.chmodSync(store.file(''), 0o755);
    assert.deepEqual([removal.done, removal.trashedBytes, removal.batch], [[], 0, null]);
    assert.deepEqual(removal.failed, [{ id, reason: 'EACCES', message: `Permission denied: ${store.file(id)}` }]);
  });

  it('pins a restored session that would push another past the count', async () => {
    const id = store.add();
    await applyProposal(contextOf(store), await proposeDelete(contextOf(store), { ids: [id] }), {
      operation: 'delete',
      permanent: false,
    });
    for (let n = 0; n < 50; n++) store.add({ daysOld: 10 });
    assert.deepEqual([cli(store, 'undo').pinned, cli(store, 'status').workAtRisk], [[id], 0]);
  });

  it('deletes a session with a read-only folder in it, and lists past an unreadable batch of trash', async () => {
    const [id] = addOld(1);
    writeFile(store.file(id, 'derived/memory.json'), '{}');
    fs.chmodSync(store.file(id, 'derived'), 0o500);
    fs.mkdirSync(trashPath('closed'), { recursive: true });
    fs.chmodSync(trashPath('closed'), 0);
    const removal = await asOrdinaryUser([store.workspace], () => pruneNow(store, { permanent: true }));
    const trash = await asOrdinaryUser([], () => listTrash(contextOf(store)));
    fs.chmodSync(trashPath('closed'), 0o700);
    assert.deepEqual([removal.done, trash, fs.readdirSync(store.root)], [[id], [], ['.keeper', 'sessions']]);
  });

  it('leaves a session of VT Code 0.147 that was closed, but is being written again', async () => {
    const id = store.add({ old: true, daysOld: 90 });
    fs.appendFileSync(store.file(id, 'events.jsonl'), eventLine({ type: 'turn.started' }));
    assert.deepEqual((await pruneNow(store)).done, []);
  });

  it('never restores over a session of the same name', async () => {
    const [id] = addOld(1);
    await pruneNow(store);
    fs.mkdirSync(store.file(id));
    const before = snapshot(store.root);
    assert.deepEqual(reasonsOf((await undo(contextOf(store))).skipped), { [id]: 'exists' });
    assert.deepEqual(snapshot(store.root), before);
  });

  it('distrusts a trash that came with the repository', async () => {
    const outside = path.dirname(writeFile(path.join(scratchFolder(), 'sessions/a/file'), 'mine'));
    writeFile(trashPath('foreign/sessions/brought/events.jsonl'), 'x');
    writeFile(trashPath('foreign/rules/evil.md'), 'x');
    fs.symlinkSync(path.join(outside, '../..'), trashPath('linked'));
    const context = contextOf(store);

    assert.deepEqual(
      (await listTrash(context)).map(({ id, expiresAt }) => [id, expiresAt]),
      [['brought', null]],
    );
    assert.deepEqual((await undo(context)).done, []);
    await restoreFromTrash(context, {});
    await deleteNow(store, { of: 'trash' });
    assert.deepEqual(
      [fs.readdirSync(store.root), store.ids(), fs.readdirSync(outside)],
      [['.keeper', 'sessions'], ['brought'], ['file']],
    );
  });

  it('moves nothing through a linked .keeper', async () => {
    addOld(1);
    const outside = scratchFolder();
    fs.symlinkSync(outside, path.join(store.root, '.keeper'));
    assert.match((await pruneNow(store)).failed[0].message, /A link or a file/);
    assert.deepEqual(fs.readdirSync(outside), []);
  });

  for (const linked of ['.vtcode', '.vtcode/sessions']) {
    it(`shows a store read-only where ${linked} is a link`, async () => {
      const [id] = addOld(1);
      const elsewhere = path.join(scratchFolder(), 'elsewhere');
      fs.renameSync(path.join(store.workspace, linked), elsewhere);
      fs.symlinkSync(elsewhere, path.join(store.workspace, linked));
      const before = snapshot(elsewhere);
      assert.match(cli(store, 'list').readOnly, /is a link/);
      await assert.rejects(pruneNow(store), { code: 'read-only' });
      await assert.rejects(ask(store, 'pin', { ids: [id] }), { code: 'read-only' });
      assert.deepEqual(snapshot(elsewhere), before);
    });
  }

  it('is blocked by an untrusted workspace, an invalid limit, or pin records that it cannot read', async () => {
    addOld(1);
    const before = snapshot(store.root);
    await assert.rejects(pruneNow(store, { trusted: false }), /trust this workspace/);
    await assert.rejects(pruneNow(store, { limits: { maxAgeDays: -1 } }), /maxAgeDays is -1/);
    await assert.rejects(pruneNow(store, { limits: { maxSessions: 2.5 } }), /maxSessions is 2.5/);
    const pins = writeFile(contextOf(store).records.pathOf('pins.json'), '{"version":1,"pi');
    await assert.rejects(pruneNow(store), /pins.json is damaged/);
    writeFile(pins, '{"version":2}');
    await assert.rejects(pruneNow(store), /A newer Session Keeper/);
    assert.deepEqual(snapshot(store.root), before);
  });

  for (const flags of [[], ['--permanent']]) {
    it(`leaves each session whole when killed midway ${flags}`, async () => {
      const ids = addOld(600);
      const whole = new Map(ids.map((id) => [id, snapshot(store.file(id))]));
      const child = spawn(process.execPath, [CLI, 'prune', '--dir', store.workspace, '--apply', ...flags], {
        stdio: 'ignore',
      });
      const giveUpAt = Date.now() + 20_000;
      while (store.has(ids[20]) && Date.now() < giveUpAt);
      child.kill('SIGKILL');
      await once(child, 'exit');
      assert.ok(store.ids().length < 580);

      const gone = ids.filter((id) => !store.has(id));
      // Not every kill leaves a half-deleted session.
      writeFile(path.join(store.root, '.keeper-deleting-0/events.jsonl'), '');
      const { entries } = cli(store, 'history');
      assert.deepEqual(
        fs.readdirSync(store.root).filter((name) => name.includes('deleting')),
        [],
      );
      assert.deepEqual([entries.length, entries[0].operation, idsOf(entries[0].items)], [1, 'prune', gone.sort()]);
      assert.equal(cli(store, 'undo').exit, 0);
      if (flags.length === 0) assert.equal(store.ids().length, 600);
      for (const id of store.ids()) assert.deepEqual(snapshot(store.file(id), /retention-pin/), whole.get(id));
    });
  }
});
