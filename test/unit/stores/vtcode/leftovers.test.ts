import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { applyProposal } from '../../../../src/keeper/changes/apply';
import { applyPreview, openPreview, previewRows } from '../../../../src/keeper/changes/previews';
import { propose } from '../../../../src/keeper/changes/proposals';
import { cli, idsOf } from '../../../support/cli';
import { contextOf, pruneNow, reasonsOf } from '../../../support/keeper';
import { holdLock } from '../../../support/locks';
import { bytesUnder, scratchFolder, snapshot, writeFile } from '../../../support/scratch';
import { DAY, eventLine, TestStore } from '../../../support/vtcode-store';

const GONE = 'session-shop-20260101T000000Z_000000-00999';
const MINUTES = 1 / 1440;

describe('leftovers', () => {
  let store: TestStore;
  beforeEach(() => void (store = new TestStore()));
  const put = (name: string, daysOld = 90, content = 'content'): string => (
    writeFile(path.join(store.root, name), content, store.now - daysOld * DAY),
    name
  );
  const envelope = (id: string, daysOld = 90, inside = id) =>
    put(`history/${id.slice(0, 32)}.memory.json`, daysOld, JSON.stringify({ session_id: inside }));
  const compacted = (id: string) => put(`history/${id.slice(0, 32)}_0007_20260101T000000Z.jsonl`);
  const proposal = () => propose(contextOf(store), { sessions: false, leftovers: true });
  const dead = async () =>
    Object.fromEntries((await proposal()).plan.remove.map(({ id, reasons }) => [id, reasons[0]]));

  it('accounts for every byte, and never takes what is not listed', async () => {
    store.add();
    const never = [
      'checkpoints/turn_1.json',
      'checkpoints/rewind.lock',
      'checkpoints/.a.json.1.2.0.tmp',
      'checkpoints/a.json',
      'session-guards/gone',
    ];
    never.push(
      'worktrees/a/logs/trajectory-1.jsonl',
      'logs/trajectory.jsonl',
      'logs/mine.jsonl',
      'history/task_index.json',
      'history/notes.md',
    );
    never.push(
      'context/notes.txt',
      'context/tool_outputs/mine.txt',
      'tasks/current_task.md',
      'vtcode.toml',
      'mcp/a',
      'who/knows',
    );
    for (const name of never) put(name);
    assert.deepEqual(await dead(), {});

    const { categories, storeBytes } = cli(store, 'status');
    const bytes = Object.fromEntries(categories.map(({ id, bytes }) => [id, bytes]));
    assert.deepEqual(
      [categories.reduce((sum, { bytes }) => sum + bytes, 0), storeBytes],
      [bytesUnder(store.root), bytesUnder(store.root)],
    );
    assert.deepEqual([bytes.checkpoints, bytes.spools, bytes.other], [28, 7, 21]);
  });

  it('takes history whose session is gone from store and trash, after the grace period', async () => {
    const [present, trashed] = [store.add({ daysOld: 2 }), store.add({ daysOld: 60 })];
    await pruneNow(store);
    for (const id of [present, trashed]) [envelope, compacted].forEach((make) => make(id));
    envelope('session-young-20261201T000000Z_000000-1', 0.9);
    envelope('session-shared-name-20260101T000000Z_0-1', 90, present);
    put('history/session-torn.memory.json', 90, '{"session_');
    process.env.VT_SESSION_DIR = scratchFolder();
    writeFile(path.join(process.env.VT_SESSION_DIR, 'session-resumable.json'), '{}');
    envelope('session-resumable');
    const orphans = [envelope(GONE), compacted(GONE)];
    assert.deepEqual(await dead(), Object.fromEntries(orphans.map((name) => [name, 'orphan'])));
  });

  it('takes a migrated file only if a pinned session has the same bytes', async () => {
    const migrate = (id: string, copy: string, content: string, pinned: boolean): void => {
      store.add({ id, turns: [] });
      writeFile(store.file(id, 'derived', copy), content);
      if (pinned) store.pinAsBlocker(id);
    };
    const logs = ['1', '2', '3'].map((stamp) => put(`logs/trajectory-${stamp}.jsonl`, 1));
    migrate('traj-1', 'trajectory.jsonl', 'content', true);
    migrate('traj-2', 'trajectory.jsonl', 'CONTENT', true);
    migrate('traj-3', 'trajectory.jsonl', 'content', false);
    const pinnedOwner = store.add();
    store.pinAsBlocker(pinnedOwner);
    for (const id of [GONE, pinnedOwner])
      migrate(
        `${id.slice(0, 32)}.memory`,
        'memory.json',
        fs.readFileSync(path.join(store.root, envelope(id, 0)), 'utf8'),
        true,
      );
    const old = put('logs/trajectory-20260101T000000Z.jsonl', 31);
    assert.deepEqual(await dead(), { [logs[0]]: 'copied', [envelope(GONE, 0)]: 'copied', [old]: 'age' });
  });

  it('takes stale spools when nothing is live, but none that a pinned session refers to', async () => {
    const spools = ['context/tool_outputs/exec_1.txt', 'tool-output/exec-1.log', 'terminals/run-1.txt'].map((name) =>
      put(name, 31 * MINUTES),
    );
    put('context/tool_outputs/exec_2.txt', 29 * MINUTES);
    const id = store.add();
    const item = { id: 'a', type: 'tool_output', spool_path: `.vtcode/${put('context/tool_outputs/exec_3.txt')}` };
    fs.appendFileSync(store.file(id, 'events.jsonl'), eventLine({ type: 'item.completed', item }));
    store.pinAsBlocker(id);
    assert.deepEqual(Object.keys(await dead()).sort(), spools.sort());
    await holdLock(store.file(id, 'session.lock'));
    assert.deepEqual(await dead(), {});
  });

  it('takes a stale temporary file only beside its target, in a session that is idle and not pinned', async () => {
    const [idle, pinned, live] = [store.add(), store.add(), store.add()];
    store.pinAsBlocker(pinned);
    await holdLock(store.file(live, 'session.lock'));
    const temporary = (id: string, name: string, age = 1) =>
      put(`sessions/${id}/${name}.77.1766000000000000000.0.tmp`, age);
    for (const id of [pinned, live]) temporary(id, '.manifest.json');
    temporary(idle, 'derived/.memory.json');
    temporary(idle, '.events.jsonl', 10 * MINUTES);
    const stale = [temporary(idle, '.manifest.json'), temporary(idle, 'index/.turns.json')];
    assert.deepEqual(await dead(), { [stale[0]]: 'temporary', [stale[1]]: 'temporary' });
  });

  it('goes through the trash and comes back byte for byte, and follows no link', () => {
    const id = store.add();
    const names = [
      envelope(GONE),
      put('context/tool_outputs/exec_1.txt'),
      put(`sessions/${id}/.manifest.json.7.8.0.tmp`),
    ];
    const outside = path.dirname(writeFile(path.join(scratchFolder(), 'trajectory-1.jsonl'), 'mine', 0));
    fs.symlinkSync(outside, path.join(store.root, 'logs'));
    const before = snapshot(store.root);
    assert.deepEqual(
      cli(store, 'clean')
        .remove.map(({ path }) => path)
        .sort(),
      names.sort(),
    );
    assert.deepEqual(snapshot(store.root), before);
    assert.deepEqual([cli(store, 'clean', '--apply').removed.sort(), idsOf(cli(store, 'trash').items)], [names, names]);
    assert.deepEqual(cli(store, 'undo').restored.sort(), names);
    assert.deepEqual(
      [snapshot(store.root, /^\.keeper/), fs.readdirSync(path.join(store.root, '.keeper/trash'))],
      [before, []],
    );
  });

  it('skips what is needed again, or has changed, since the preview', async () => {
    const id = store.add();
    const [orphan, spool, log] = [envelope(GONE), put('tool-output/a-1.log'), put('logs/trajectory-1.jsonl')];
    const shown = await proposal();
    store.add({ id: GONE });
    await holdLock(store.file(id, 'session.lock'));
    put(log, 80, 'rewritten');
    const removal = await applyProposal(contextOf(store), shown, { operation: 'clean', permanent: true });
    assert.deepEqual(
      [removal.done, reasonsOf(removal.skipped)],
      [[], { [orphan]: 'needed', [spool]: 'needed', [log]: 'changed' }],
    );
  });

  it('restores a file only to a place that cleaning removes from', () => {
    for (const name of ['rules/evil.md', 'hooks/run.sh', 'logs/trajectory.jsonl'])
      put(`.keeper/trash/brought/files/${name}`);
    assert.deepEqual([cli(store, 'trash').items, cli(store, 'trash', '--restore', 'rules/evil.md').exit], [[], 1]);
  });

  describe('that git tracks, and sessions too,', () => {
    let tracked: string[], untracked: string[];
    beforeEach(() => {
      tracked = [put('logs/trajectory-1.jsonl'), store.add({ daysOld: 90 })];
      for (const args of [
        ['init', '--quiet'],
        ['add', '.'],
      ])
        execFileSync('git', args, { cwd: store.workspace });
      untracked = [put('logs/trajectory-2.jsonl'), store.add({ daysOld: 90 })];
    });

    it('are labelled, and go only when ticked', async () => {
      assert.deepEqual(
        cli(store, 'prune').keep.map(({ id, reasons }) => [id, reasons]),
        [[tracked[1], ['tracked']]],
      );
      assert.equal(cli(store, 'prune', '--include-tracked').remove.length, 2);
      const context = contextOf(store);
      const { token } = await openPreview(context, { of: 'policy', sessions: true, leftovers: true });
      const { rows } = await previewRows(context, { token, offset: 0, limit: 9 });
      assert.deepEqual(idsOf(rows.filter((row) => row.tracked)), tracked);
      const removal = await applyPreview(context, {
        token,
        ticks: { listed: 1, unticked: [], rest: true },
        operation: 'prune',
        permanent: false,
      });
      assert.deepEqual(removal.done.sort(), [rows[0].id, ...untracked].sort());
    });

    it('are never swept, and nothing is where git cannot tell', () => {
      cli(store, 'auto', 'on');
      const index = path.join(store.workspace, '.git/index');
      const whole = fs.readFileSync(index);
      writeFile(index, 'torn');
      assert.equal(cli(store, 'sweep', '--apply').error.code, 'git-failed');
      assert.equal(cli(store, 'status').advice.prunableSessions, 2);
      writeFile(index, whole);
      assert.deepEqual(cli(store, 'sweep', '--apply').removed, untracked);
    });
  });
});
