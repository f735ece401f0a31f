import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { promisify } from 'node:util';
import { upkeep } from '../../../../src/keeper/upkeep/upkeep';
import { answer } from '../../../../src/keeper/changes/approval';
import { approvePreview, openPreview } from '../../../../src/keeper/changes/previews';
import type { Target } from '../../../../src/keeper/records/context';
import { appendToJournal, journalPath, readJournal } from '../../../../src/keeper/records/journal';
import { overview } from '../../../../src/keeper/views/overview';
import { cli, CLI, idsOf, runCli } from '../../../support/cli';
import { contextOf, pruneNow } from '../../../support/keeper';
import { holdLock } from '../../../support/locks';
import { readJson, snapshot, writeFile } from '../../../support/scratch';
import { DAY, TestStore } from '../../../support/vtcode-store';

const HOUR = 3_600_000;

describe('sweeps', () => {
  let store: TestStore;
  beforeEach(() => void (store = new TestStore()));
  const turnOn = (more: Partial<Target> = {}) => answer(contextOf(store, more), { given: 'on' });
  const scheduled = (more: Partial<Target> = {}) => upkeep(contextOf(store, more), { prunes: 'ifDue' });
  const totalsPath = () => contextOf(store).records.pathOf('totals.json');
  const inHours = (hours: number) => ({ now: Date.now() + hours * HOUR });

  it('removes nothing while auto-prune is undecided or off, and is then never due', async () => {
    store.add({ daysOld: 90 });
    const before = snapshot(store.root);
    assert.deepEqual([(await scheduled()).hold, cli(store, 'sweep', '--apply').hold], ['off', 'off']);
    assert.deepEqual(snapshot(store.root), before);
    await turnOn();
    await answer(contextOf(store), { given: 'off' });
    assert.equal((await scheduled(inHours(999))).hold, 'off');
    assert.deepEqual(snapshot(store.root, /^\.keeper$/), before);
    assert.deepEqual(cli(store, 'trash').items, []);
  });

  it('is due with no state, not just after a sweep, due 7 hours later, and then not with an interval of 12', async () => {
    await turnOn();
    const holds = [
      await scheduled(),
      await scheduled(),
      await scheduled(inHours(7)),
      await scheduled({ ...inHours(7), schedule: { sweepIntervalHours: 12 } }),
    ];
    assert.deepEqual(
      holds.map(({ hold }) => hold),
      [null, 'not-due', null, 'not-due'],
    );
  });

  it('is due at exactly the interval, or with a bad stamp, and not as of a time before the last run', async () => {
    await turnOn();
    const now = Date.UTC(2026, 8, 1, 12);
    const holdWith = async (content: string) => (writeFile(totalsPath(), content), (await scheduled({ now })).hold);
    const stamp = (lastSweepAt: string) => JSON.stringify({ version: 1, lastSweepAt, mine: 'kept' });
    for (const due of ['{"vers', stamp('never'), stamp('2026-09-01T11:59:00'), stamp('2026-09-01T08:00:00+02:00')])
      assert.equal(await holdWith(due), null, due);
    assert.equal(readJson(totalsPath()).mine, 'kept');
    for (const early of ['2026-09-01T06:00:01Z', '2026-09-05T00:00:00Z'])
      assert.equal(await holdWith(stamp(early)), 'not-due');
  });

  it('names a value below its minimum, and removes nothing', async () => {
    await turnOn();
    const id = store.add({ daysOld: 90 });
    await assert.rejects(scheduled({ schedule: { sweepIntervalHours: 0 } }), /sweepIntervalHours is 0/);
    await assert.rejects(scheduled({ schedule: { sweepIntervalHours: 'nope' } }), /"nope"/);
    await assert.rejects(scheduled({ schedule: { trashDays: 0 } }), /trashDays is 0/);
    await assert.rejects(scheduled({ limits: { orphanGraceHours: 0 } }), /orphanGraceHours is 0/);
    await assert.rejects(scheduled({ limits: { staleMinutes: 1 } }), /staleMinutes is 1.* from 5/);
    assert.ok(store.has(id));
  });

  it('waits for a new approval under a tighter policy, while cron keeps to the approved one', async () => {
    const [, middle] = [1, 10].map((daysOld) => store.add({ daysOld }));
    await turnOn();
    for (const limits of [{ maxAgeDays: 5 }, { maxSize: '1KB' }, { staleMinutes: 5 }])
      assert.equal((await scheduled({ limits })).hold, 'needs-approval');
    assert.deepEqual(cli(store, 'sweep', '--apply').removed, []);
    await turnOn({ limits: { maxAgeDays: 5 } });
    assert.deepEqual(idsOf(cli(store, 'sweep').remove), [middle]);
    assert.deepEqual(cli(store, 'sweep', '--apply').removed, [middle]);
  });

  it('lets a limit raised in the editor protect from cron at once, and a reset one count as raised', async () => {
    const id = store.add({ daysOld: 10 });
    await turnOn({ limits: { maxAgeDays: 5 } });
    await overview(contextOf(store), {});
    assert.deepEqual([cli(store, 'sweep', '--apply').policy.maxAgeDays, store.has(id)], [30, true]);
  });

  it('shows in the editor a policy approved on the command line', async () => {
    cli(store, 'auto', 'on', '--max-sessions', '3');
    assert.deepEqual(
      [(await overview(contextOf(store), {})).policy.maxSessions, cli(store, 'prune').policy.maxSessions],
      [3, 3],
    );
  });

  it("waits for the user's approval even where an administrator has turned it on", () => {
    const id = store.add({ daysOld: 90 });
    writeFile(path.join(process.env.SESSION_KEEPER_MANAGED_DIR!, 'config.json'), '{"autoPrune":true}');
    assert.equal(cli(store, 'sweep', '--apply').hold, 'needs-approval');
    cli(store, 'auto', 'approve');
    assert.deepEqual(cli(store, 'sweep', '--apply').removed, [id]);
  });

  it('keeps an approved policy through off and on, and through an approval in the editor', async () => {
    cli(store, 'auto', 'on', '--max-age-days', '365');
    cli(store, 'auto', 'off');
    assert.equal(cli(store, 'auto', 'on').policy.maxAgeDays, 365);
    await turnOn();
    assert.equal((await overview(contextOf(store), {})).policy.maxAgeDays, 365);
  });

  it('is stopped under cron too by a limit mistyped in the editor', async () => {
    const id = store.add({ daysOld: 90 });
    await turnOn();
    await overview(contextOf(store, { limits: { maxAgeDays: '365 days' } }), {});
    assert.deepEqual([cli(store, 'sweep', '--apply').error.code, store.has(id)], ['invalid-policy', true]);
  });

  it('takes nothing for a size limit that is out of reach, and says so', () => {
    store.pinAsBlocker(store.add());
    const [, old] = [store.add(), store.add({ daysOld: 90 })];
    cli(store, 'auto', 'on', '--max-size', '100B');
    const { removed, sizeOutOfReach } = cli(store, 'sweep', '--apply');
    assert.deepEqual([removed, sizeOutOfReach.limitBytes], [[old], 100]);
  });

  it('spares what the user restored or unticked, for 30 days', async () => {
    const [restored, unticked] = [3, 2].map((daysOld) => store.add({ daysOld, turns: [] }));
    const { token } = await openPreview(contextOf(store), { of: 'sweep' });
    assert.deepEqual(
      (await approvePreview(contextOf(store), { token, ticks: { listed: 2, unticked: [unticked], rest: false } })).done,
      [restored],
    );
    cli(store, 'undo');
    assert.deepEqual((await scheduled(inHours(29 * 24))).removal!.done, []);
    assert.deepEqual((await scheduled(inHours(31 * 24))).removal!.done, [restored, unticked]);
  });

  it('expires trash at the date stamped on it, with auto-prune off, and never trash without a record', async () => {
    const week = store.add({ daysOld: 90 });
    await pruneNow(store);
    const twoDays = store.add({ daysOld: 90 });
    await pruneNow(store, { schedule: { trashDays: 2 } });
    writeFile(path.join(store.root, '.keeper/trash/20200101T000000000Z-abcdef/sessions/brought/events.jsonl'), 'x', 0);
    const expire = async (days: number) =>
      (await scheduled({ now: Date.now() + days * DAY, schedule: { trashDays: 1 } })).expired.done;
    assert.deepEqual(
      [await expire(1.9), await expire(6.9), await expire(7.1), await expire(999)],
      [[], [twoDays], [week], []],
    );
    assert.deepEqual(idsOf(cli(store, 'trash').items), ['brought']);
  });

  it('gives one sweep when two processes start one at once', async () => {
    const ids = Array.from({ length: 30 }, () => store.add({ daysOld: 90 }));
    cli(store, 'auto', 'on');
    // Held until both have been started, so that they really meet.
    const release = await holdLock(store.root);
    const runs = [1, 2].map(() =>
      promisify(execFile)(process.execPath, [CLI, 'sweep', '--apply', '--json', '--dir', store.workspace]),
    );
    setTimeout(release, 1000);
    const results = (await Promise.all(runs)).map(({ stdout }) => JSON.parse(stdout));
    assert.deepEqual(results.map(({ hold, removed }) => [hold, removed.length]).sort(), [
      [null, ids.length],
      ['just-swept', 0],
    ]);
    const { totals, entries } = cli(store, 'history');
    assert.deepEqual(
      [totals.sweeps, entries.length, cli(store, 'sweep', '--apply', '--if-due').hold],
      [1, 1, 'not-due'],
    );
  });

  describe('the journal', () => {
    const entry = (id: string) =>
      ({
        at: new Date().toISOString(),
        operation: 'prune',
        to: 'trash',
        items: [{ id, kind: 'session', bytes: 1, reasons: [] }],
      }) as never;

    it('keeps totals, and a line for each sweep that names its own', () => {
      cli(store, 'auto', 'on');
      const ids = [1, 2].map(() => (store.add({ daysOld: 90 }), cli(store, 'sweep', '--apply').removed[0]));
      cli(store, 'undo');
      const { freedBytes } = cli(store, 'trash', '--empty');
      const { totals, entries } = cli(store, 'history');
      assert.deepEqual(
        [totals.sweeps, totals.removedSessions, totals.restored, totals.freedBytes, totals.vanished],
        [2, 2, 1, freedBytes, 0],
      );
      assert.deepEqual(
        entries.map(({ operation, items }) => [operation, ...items.map(({ id, reasons }) => `${id} ${reasons}`)]),
        [
          ['empty-trash', `${ids[0]} chosen`],
          ['restore', `${ids[1]} chosen`],
          ['sweep', `${ids[1]} age`],
          ['sweep', `${ids[0]} age`],
        ],
      );
    });

    it('keeps the last 1,000 lines', () => {
      const { records } = contextOf(store);
      writeFile(
        journalPath(records),
        Array.from(
          { length: 1020 },
          (_, n) => `${JSON.stringify({ version: 1, ...(entry(`${n}`) as object) })}\r\n`,
        ).join(''),
      );
      appendToJournal(records, entry('newest'));
      const { entries } = readJournal(records, Infinity);
      assert.deepEqual([entries.length, entries[0].items[0].id, entries[999].items[0].id], [1000, 'newest', '21']);
    });

    it("passes over a torn line, and adds nothing to a newer release's journal", () => {
      const { records } = contextOf(store);
      appendToJournal(records, entry('before'));
      fs.appendFileSync(journalPath(records), '{"version":1,"at":"20');
      appendToJournal(records, entry('after'));
      const { entries, unreadableLines } = readJournal(records);
      assert.deepEqual([entries.map(({ items }) => items[0].id), unreadableLines], [['after', 'before'], 1]);
      fs.appendFileSync(journalPath(records), '{"version":2}\n');
      assert.throws(() => appendToJournal(records, entry('no')), { code: 'newer-format' });
    });

    it('lists sessions that vanished without us, by title, once, and none of our own removals', () => {
      const [victim, shell] = [store.add({ turns: [{ prompt: 'Design the ledger' }] }), store.add({ turns: [] })];
      store.add({ daysOld: 90 });
      cli(store, 'list');
      for (const id of [victim, shell]) fs.rmSync(store.file(id), { recursive: true });
      cli(store, 'prune', '--apply', '--permanent');
      const vanished = cli(store, 'history').entries.filter(({ operation }) => operation === 'vanished');
      assert.deepEqual(
        vanished.map(({ items }) => idsOf(items)),
        [[victim]],
      );
      assert.match(
        runCli(['history', '--dir', store.workspace]).stdout,
        /Vanished: 1 session.*deleted by VT Code\n.*Design the ledger/,
      );
    });
  });
});
