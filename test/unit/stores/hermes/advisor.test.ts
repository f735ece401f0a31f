import assert from 'node:assert/strict';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { describeLowDisk } from '../../../../src/core/advice';
import { GIB } from '../../../../src/core/sizes';
import { DAY, HOUR } from '../../../../src/core/times';
import { answer } from '../../../../src/keeper/changes/approval';
import type { Target } from '../../../../src/keeper/records/context';
import { answerNotice, claimNotice, dueNotice } from '../../../../src/keeper/space/advisor';
import { createJob } from '../../../../src/system/jobs';
import { cli, idsOf, runCli } from '../../../support/cli';
import { HermesHome, secondsAgo } from '../../../support/hermes-store';
import { contextOf } from '../../../support/keeper';
import { eventually, readJson, writeFile } from '../../../support/scratch';
import { openFilesUnder } from '../../../support/sqlite';

describe("the advisor on a Hermes store, in Hermes' own scenarios", () => {
  let home: HermesHome;
  beforeEach(() => (home = new HermesHome()));
  const disk = { id: 'test', freeBytes: GIB, totalBytes: 100 * GIB };
  const ask = (more: Partial<Target> = {}, on = disk) => dueNotice(contextOf(home, more), { disk: on });
  const after = (ms: number) => ({ now: Date.now() + ms });
  const snoozeFile = () => path.join(home.root, '.auto_prune_prompt.json');

  it('is silent with room, asks when low, and is silent once snoozed or answered, with the key written once', async () => {
    assert.equal(await ask({}, { ...disk, freeBytes: 50 * GIB }), null);
    assert.match((await ask())!.offer!, /Hermes deletes ended sessions idle for over 90 days.*no undo/);
    await answerNotice(contextOf(home), { volume: disk.id, given: 'later' });
    assert.ok(Math.abs(readJson(snoozeFile()).snoozed_until - (Date.now() + 7 * DAY) / 1000) < 60);
    assert.deepEqual([await ask(), (await ask(after(7 * DAY + 1000)))?.asks], [null, true]);
    for (const given of ['off', 'on'] as const) {
      await answer(contextOf(home), { given });
      assert.equal(await ask(after(8 * DAY)), null);
    }
    assert.deepEqual(
      [fs.readFileSync(home.config, 'utf8'), fs.existsSync(snoozeFile())],
      ['sessions:\n  auto_prune: true\n', false],
    );
  });

  it("honours Hermes' own snooze and answer, and never asks on settings that it cannot read", async () => {
    writeFile(snoozeFile(), `\ufeff{"snoozed_until": ${Date.now() / 1000 + 60.5}}`);
    assert.equal(await ask(), null);
    writeFile(snoozeFile(), '{"snoozed_until": "soon"}');
    assert.ok(await ask());
    for (const config of ['sessions: {auto_prune: null}', 'sessions: [']) {
      home.configure(config);
      assert.equal(await ask(), null);
    }
  });

  it('tells a recent session from an aged one, under the fallback retention too', async () => {
    home.add();
    home.configure('sessions: {retention_days: -1}');
    assert.match(describeLowDisk((await ask())!), /Its 1 session is not due.*Pruning will not help/);
    const { advice } = cli(home, 'status', '--now', new Date(Date.now() + 200 * DAY).toISOString());
    assert.deepEqual([advice.prunableSessions, advice.totalSessions], [1, 1]);
  });

  it("refuses every answer under the administrator's key, and writes nothing", async () => {
    writeFile(path.join(process.env.HERMES_MANAGED_DIR!, 'config.yaml'), 'sessions:\n  auto_prune: on\n');
    assert.equal(await ask(), null);
    for (const given of ['on', 'off', 'later'])
      assert.match(cli(home, 'auto', given).error.message, /administrator controls Hermes/);
    assert.deepEqual(
      [cli(home, 'auto').autoPrune.origin, fs.existsSync(home.config), fs.existsSync(snoozeFile())],
      ['administrator', false, false],
    );
  });

  it('reads and edits what only Python takes for YAML, and calls an unreadable answer unknown', () => {
    const loose =
      'agent:\n  prompt: "Be brief.\n  Be kind."#why\n  tools: [\n  a,\nb]\nsessions:\n  auto_prune: true\n';
    home.configure(loose);
    assert.equal(cli(home, 'auto').autoPrune.on, true);
    cli(home, 'auto', 'off');
    assert.equal(fs.readFileSync(home.config, 'utf8'), loose.replace('true', 'false'));
    home.configure('agent: "never closed\nsessions:\n  auto_prune: true\n');
    assert.match(
      runCli(['--dir', home.workspace, 'auto']).stdout,
      /^Auto-prune: Unknown\. .*config\.yaml cannot be read/,
    );
    writeFile(path.join(process.env.HERMES_MANAGED_DIR!, 'config.yaml'), loose);
    const { on, origin, problem } = cli(home, 'auto').autoPrune;
    assert.deepEqual([on, origin, problem], [true, 'administrator', undefined]);
  });

  it('is due until somebody is shown it, through a status or a typo, and again after 7 days', async () => {
    assert.deepEqual([cli(home, 'auto').exit, cli(home, 'auto', 'maybe').exit], [0, 2]);
    assert.ok((await ask()) && (await ask()));
    assert.ok(claimNotice(contextOf(home), { disk, pid: process.pid }));
    assert.deepEqual([await ask(), (await ask(after(7 * DAY + 1000)))?.asks], [null, true]);
  });

  it('is not shown if Hermes got its answer during the estimate', async () => {
    home.add();
    const job = { ...createJob(), progress: () => home.configure('sessions: {auto_prune: false}') };
    assert.equal(await dueNotice(contextOf(home, {}, job), { disk }), null);
  });

  it('weighs bytes, not messages, and comes near the real shrink', async () => {
    for (let n = 0; n < 40; n++) home.add({ daysOld: 200, messages: Array(20).fill('tiny') });
    for (let n = 0; n < 4; n++) home.add({ messages: Array(5).fill('x'.repeat(40_000)) });
    home.exec('VACUUM');
    const notice = (await ask())!;
    const { prunableSessions, reclaimBytes } = notice.estimate!;
    const size = fs.statSync(home.file).size;
    assert.ok(prunableSessions === 40 && reclaimBytes < size / 4 && notice.storeBytes === size);
    assert.match(describeLowDisk(notice), /close the agent and compact/);
    home.exec("DELETE FROM messages WHERE content = 'tiny'; VACUUM");
    assert.ok(Math.abs(size - fs.statSync(home.file).size - reclaimBytes) < size / 10);
  });

  it('asks from its cache without opening the store, and marks one of 25 hours for a refresh', async () => {
    home.add({ daysOld: 200 });
    const { estimate } = (await ask())!;
    await eventually(() => openFilesUnder(home.root).length === 0, 1000);
    writeFile(home.file, 'unreadable now');
    assert.deepEqual(
      [(await ask())!.estimate, (await ask())!.stale, (await ask(after(25 * HOUR)))!.stale],
      [estimate, false, true],
    );
    home.configure('sessions: {retention_days: 5}');
    assert.equal((await ask())!.estimate, null);
  });

  describe('where the key is absent, but Hermes has pruned', () => {
    const said = (...args: string[]) => runCli(['--dir', home.workspace, ...args]).stdout;

    it('says that it is on, and what is at risk, until the user turns it off', () => {
      const old = home.add({ daysOld: 200 });
      home.add({ daysOld: 200, pinned: 1 });
      home.notePrune(1);
      assert.equal(cli(home, 'sweep').hold, 'by-owner');
      assert.match(cli(home, 'auto').autoPrune.ranAt, /^\d{4}-/);
      assert.match(said('status'), /Auto-prune +On, although.*last pruned[^]*At risk +Hermes will delete 1 session/);
      assert.deepEqual(idsOf(cli(home, 'list', '--state', 'at-risk').sessions), [old]);
      assert.match(said('auto', 'off'), /Off \(your choice\)/);
      assert.equal(cli(home, 'status').workAtRisk, 0);
    });

    it('takes it to be off once Hermes has long been started without a run', () => {
      const isOn = () => cli(home, 'auto').autoPrune.on;
      home.notePrune(30);
      home.add({ daysOld: 25 });
      home.add({ source: 'telegram' });
      assert.equal(isOn(), true);
      home.add();
      assert.equal(isOn(), false);
      home.configure('sessions: {min_interval_hours: 720}');
      assert.equal(isOn(), true);
    });

    it('does not offer to turn it on, and knows that at the next start without opening the store', async () => {
      home.add({ daysOld: 200 });
      home.notePrune(1);
      cli(home, 'status');
      writeFile(home.file, 'unreadable now');
      assert.equal(await ask(), null);
    });
  });

  describe("Hermes' estimate file", () => {
    const file = () => path.join(home.root, '.auto_prune_estimate.json');
    const save = (hoursAgo: number, more = {}) => {
      const db_bytes = 2 * fs.statSync(home.file).size;
      const advice = { retention_days: 90, prunable: 7, total: 9, db_bytes, reclaim_bytes: 1000, ...more };
      writeFile(file(), `\ufeff${JSON.stringify({ advice, advice_at: secondsAgo(hoursAgo / 24), other: 1 })}`);
    };

    it('is asked from, scaled and without opening the store, if it is valid and for this retention', async () => {
      writeFile(home.file, 'unreadable'.repeat(100));
      save(25);
      const { estimate, stale } = (await ask())!;
      assert.deepEqual(
        [estimate, stale],
        [{ prunableSessions: 7, prunableOthers: 0, totalSessions: 9, reclaimBytes: 500 }, true],
      );
      for (const [hoursAgo, more] of [
        [1, { retention_days: 30 }],
        [1, { prunable: -1 }],
        [-5, {}],
      ] as const) {
        save(hoursAgo, more);
        assert.equal((await ask())!.estimate, null);
      }
    });

    it('gives way to a later estimate of ours, and is merged into only with the answer Later', async () => {
      home.add({ daysOld: 200 });
      writeFile(`${home.file}.bak`, 'x'.repeat(5000));
      save(1);
      const before = fs.readFileSync(file(), 'utf8');
      const { advice, sessionBytes } = cli(home, 'status');
      assert.deepEqual([(await ask())!.estimate!.totalSessions, fs.readFileSync(file(), 'utf8')], [1, before]);

      const now = Math.floor(Date.now() / 1000);
      cli(home, 'auto', 'later', '--now', new Date(now * 1000).toISOString());
      const size = fs.statSync(home.file).size;
      assert.deepEqual(readJson(file()), {
        other: 1,
        advice: { retention_days: 90, prunable: 1, total: 1, db_bytes: size, reclaim_bytes: advice.reclaimBytes },
        ...{ total_bytes: sessionBytes, total_at_db_bytes: size },
        ...{ advice_at: now, total_bytes_at: now, total_at_db_bytes_at: now },
      });
    });

    it('does not fail the answer if it cannot be written', () => {
      fs.mkdirSync(file());
      assert.ok(cli(home, 'auto', 'later').autoPrune.snoozedUntil);
    });
  });

  it('weighs a session again once a message is edited', () => {
    home.add({ daysOld: 200 });
    const first = cli(home, 'status').sessionBytes;
    home.exec("UPDATE messages SET content = content || '12345'");
    assert.equal(cli(home, 'status').sessionBytes, first + 10);
  });

  it('does not count the pages that an empty database has too', () => {
    home.exec(Array.from({ length: 30 }, (_, n) => `CREATE TABLE unused_${n} (key TEXT PRIMARY KEY);`).join(''));
    for (const daysOld of [200, 200, 1]) home.add({ daysOld, messages: Array(40).fill('word '.repeat(100)) });
    home.exec('VACUUM');
    const [size, { reclaimBytes }] = [fs.statSync(home.file).size, cli(home, 'status').advice];
    home.exec("DELETE FROM messages WHERE session_id != 'chat-3'; DELETE FROM sessions WHERE id != 'chat-3'; VACUUM");
    const freed = size - fs.statSync(home.file).size;
    assert.ok(Math.abs(freed - reclaimBytes) <= 2 * 4096, `${reclaimBytes} for ${freed}`);
  });
});
