import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { describeEstimate, describeLowDisk, reclaimOf } from '../../../../src/core/advice';
import { GIB, MIB } from '../../../../src/core/sizes';
import { answer, autoPruneOf } from '../../../../src/keeper/changes/approval';
import type { Context, Target } from '../../../../src/keeper/records/context';
import { answerNotice, claimNotice, dueNotice } from '../../../../src/keeper/space/advisor';
import { overview } from '../../../../src/keeper/views/overview';
import { volumeOf } from '../../../../src/system/disk';
import { cli, runCli } from '../../../support/cli';
import { contextOf } from '../../../support/keeper';
import { bytesUnder, snapshot, writeFile } from '../../../support/scratch';
import { DAY, TestStore } from '../../../support/vtcode-store';

describe('the low-disk advisor', () => {
  let store: TestStore;
  beforeEach(() => void (store = new TestStore()));
  const diskWith = (freeBytes = GIB) => ({ id: '7', freeBytes, totalBytes: 100 * GIB });
  const notice = (more: Partial<Target> = {}, disk = diskWith(), of = store) =>
    dueNotice(contextOf(of, more), { disk });
  const show = (more: Partial<Target> = {}, disk = diskWith(), pid = process.pid) =>
    claimNotice(contextOf(store, more), { disk, pid });
  const give = (given: 'on' | 'off' | 'later') => answer(contextOf(store), { given });
  const after = (ms: number) => ({ now: Date.now() + ms });
  const answersPath = () => contextOf(store).records.answers.path;

  /** The real store, with some of its methods watched or added. */
  const withStore = (context: Context, changes: object): Context => ({
    ...context,
    store: Object.assign(Object.create(context.store), changes),
  });

  it('asks only when low, undecided and not snoozed, and writes the answer once', async () => {
    assert.equal(await notice({}, diskWith(50 * GIB)), null);
    assert.equal((await notice())?.asks, true);
    await give('later');
    assert.equal(await notice(after(7 * DAY - 60_000)), null);
    assert.ok(await notice(after(7 * DAY + 1000)));
    for (const given of ['off', 'on'] as const) {
      await give(given);
      assert.equal(await notice(after(8 * DAY)), null);
    }
    assert.deepEqual(fs.readFileSync(answersPath(), 'utf8').match(/autoPrune[^,]*|snoozed/g), ['autoPrune":true']);
  });

  it('takes any value for a decision, a bad snooze for none, and never asks over unreadable answers', async () => {
    writeFile(answersPath(), '\ufeff{"version":1,"snoozedUntil":"soon"}\r\n');
    assert.ok(await notice());
    for (const content of ['{"version":1,"autoPrune":null}', '{"version":1,"auto']) {
      writeFile(answersPath(), content);
      assert.deepEqual([await notice(), autoPruneOf(contextOf(store)).on], [null, false]);
    }
  });

  it('finds 0 of 1 prunable for a recent session, and 1 once it is 200 days old', async () => {
    store.add();
    assert.match(describeLowDisk((await notice())!), /Its 1 session is not due for pruning\. Pruning will not help/);
    await overview(contextOf(store, after(200 * DAY)), {});
    assert.match(describeLowDisk((await notice(after(200 * DAY)))!), /from 1 session, which is not enough/);
  });

  it('words the five cases', () => {
    const say = (
      prunableSessions: number,
      totalSessions: number,
      reclaimBytes: number,
      disk = diskWith(),
      needsCompacting = false,
    ) =>
      describeEstimate({
        estimate: { prunableSessions, prunableOthers: 0, totalSessions, reclaimBytes },
        disk,
        needsCompacting,
      });
    assert.match(
      describeEstimate({ estimate: null, disk: diskWith(), needsCompacting: false }),
      /could not be read.*unknown/,
    );
    assert.match(say(0, 0, 0), /no sessions.*Free Up Space shows what else/);
    assert.match(say(0, 3, 0), /None of its 3 sessions.*Free Up Space shows what else/);
    assert.equal(say(2, 3, 900 * MIB), 'Pruning can free about 900 MB from 2 sessions, which is not enough.');
    assert.equal(say(2, 3, 1.25 * GIB), 'Pruning 2 of 3 sessions can free about 1.2 GB.');
    assert.match(
      say(1, 1, 600 * MIB, diskWith(9.5 * GIB), true),
      /^Pruning 1 of 1 session can free about 600 MB\..*close the agent and compact/,
    );
  });

  it('reports a store that cannot be read as unknown, not zero', async () => {
    const failing = withStore(contextOf(store), { scan: () => Promise.reject(new Error('I/O')) });
    assert.equal((await dueNotice(failing, { disk: diskWith() }))!.estimate, null);
  });

  it('takes a limit of 0 or "0" as given, not as the default', async () => {
    store.add({ daysOld: 200 });
    for (const maxAgeDays of [0, '0'])
      assert.equal((await notice({ limits: { maxAgeDays } }))!.estimate!.prunableSessions, 0);
    assert.equal((await notice())!.estimate!.prunableSessions, 1);
  });

  it('never asks where an administrator has answered, names them, and writes nothing', async () => {
    const file = writeFile(
      path.join(process.env.SESSION_KEEPER_MANAGED_DIR!, 'config.json'),
      '\ufeff// Ours\r\n{"autoPrune": true,}\r\n',
    );
    assert.equal(await notice(), null);
    for (const given of ['on', 'off', 'later'] as const)
      await assert.rejects(give(given), /An administrator controls.*config\.json/);
    assert.equal(fs.existsSync(answersPath()), false);
    assert.deepEqual(cli(store, 'status').autoPrune, {
      on: true,
      origin: 'administrator',
      approved: false,
      snoozedUntil: null,
    });
    writeFile(file, '{"autoPrune": tr');
    assert.match(runCli(['status', '--dir', store.workspace]).stdout, /config\.json is ignored/);
    assert.ok(await notice());
  });

  it('is not due when just shown, and due again after 7 days and a second', async () => {
    assert.equal(show(), true);
    assert.deepEqual([await notice(), show()], [null, false]);
    assert.ok(await notice(after(7 * DAY + 1000)));
  });

  it('stays open after status or an unknown answer, and is settled by later', async () => {
    assert.deepEqual([cli(store, 'status').exit, cli(store, 'auto').exit, cli(store, 'auto', 'maybe').exit], [0, 0, 2]);
    assert.ok(await notice());
    cli(store, 'auto', 'later');
    assert.equal(await notice(), null);
  });

  it('is due again if it reached nobody, or its window closed without an answer', async () => {
    assert.ok((await notice()) && (await notice()));
    show({}, diskWith(), spawnSync(process.execPath, ['-e', '']).pid);
    assert.ok(await notice());
  });

  it('is not shown if it was answered elsewhere during the estimate', async () => {
    const context = contextOf(store);
    const scan = (moment) => (cli(store, 'auto', 'off'), context.store.scan(moment));
    assert.equal(await dueNotice(withStore(context, { scan }), { disk: diskWith() }), null);
  });

  it('makes one notice for a volume, whose answer holds for every store on it', async () => {
    const other = new TestStore();
    const disk = { ...diskWith(), id: (await volumeOf(store.root))!.id };
    assert.ok(await notice({}, disk, other));
    show({}, disk);
    assert.equal(await notice({}, disk, other), null);
    await answerNotice(contextOf(store), { volume: disk.id, given: 'off' });
    assert.equal(await notice(after(8 * DAY), disk, other), null);
  });

  it('warns once below 500 MB whatever the answer, and again after the disk has recovered', async () => {
    await give('off');
    const full = diskWith(499 * MIB);
    assert.equal((await notice({}, full))!.asks, false);
    show({}, full);
    assert.equal(await notice({}, full), null);
    assert.equal(await notice({}, diskWith(500 * MIB)), null);
    assert.ok(await notice({}, full));
  });

  it('weighs bytes, not sessions, comes close to the real shrink, and removes nothing', async () => {
    for (let n = 0; n < 40; n++) store.add({ daysOld: 200 });
    for (let n = 0; n < 4; n++) store.add({ turns: Array(5).fill({ prompt: 'New', reply: 'x'.repeat(40_000) }) });
    const [size, before] = [bytesUnder(store.root), snapshot(store.root)];
    const { estimate } = (await notice())!;
    assert.deepEqual(snapshot(store.root), before);
    cli(store, 'prune', '--apply', '--permanent');
    assert.deepEqual(estimate, {
      prunableSessions: 40,
      prunableOthers: 0,
      totalSessions: 44,
      reclaimBytes: size - bytesUnder(store.root),
    });
    assert.ok(estimate!.reclaimBytes < size / 4);
    assert.deepEqual([reclaimOf(1000, 1, 3), reclaimOf(1000, 9, 3), reclaimOf(1000, 5, 0)], [333, 1000, 0]);
  });

  it('measures before the first question, then asks from the cache, scaled, and refreshes it after a day', async () => {
    store.add({ daysOld: 200 });
    store.add();
    let scans = 0;
    const ask = (more = {}, storeBytes?: number) => {
      const context = contextOf(store, more);
      return dueNotice(withStore(context, { scan: (moment) => (scans++, context.store.scan(moment)) }), {
        disk: diskWith(),
        storeBytes,
      });
    };
    const first = (await ask())!;
    const second = (await ask({}, 2 * first.storeBytes!))!;
    assert.deepEqual(
      [scans, second.stale, second.estimate],
      [1, false, { ...first.estimate, reclaimBytes: 2 * first.estimate!.reclaimBytes }],
    );
    assert.deepEqual([(await ask(after(25 * 3_600_000)))!.stale, scans], [true, 1]);
    await ask({ limits: { maxAgeDays: 5 } });
    assert.equal(scans, 2, 'the cache is for one policy only');
  });
});
