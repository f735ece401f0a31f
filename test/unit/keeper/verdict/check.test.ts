import assert from 'node:assert/strict';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { BREAKAGES, runLine, TestMachine } from '../../../support/breakages';
import { turn } from '../../../support/claude-code-store';
import { cli, cliInTerminal } from '../../../support/cli';
import { CodexHome } from '../../../support/codex-store';
import { readJson, snapshot, writeFile } from '../../../support/scratch';
import { TestStore } from '../../../support/vtcode-store';

const codesOf = ({ problems }): string[] => problems.map(({ code }) => code);

describe('the verdict', () => {
  let machine: TestMachine;
  beforeEach(() => void (machine = new TestMachine()));
  const setUp = (...flags: string[]) => machine.run('setup', '--yes', '--scan', machine.code, ...flags);

  describe('is the same in check and in the timer, and clears with the remedy, when', () => {
    for (const { name, code, label, isMendedByTimer, cause } of BREAKAGES)
      it(name, function () {
        assert.equal(setUp().exit, 0);
        const mend = cause(machine, this);
        const { exit, safe, summary, problems } = machine.run('check');
        assert.deepEqual([exit, safe, problems[0]?.code], [1, false, code], summary);
        assert.ok(summary.includes(label), summary);
        if (!isMendedByTimer) {
          const run = machine.sweep();
          assert.deepEqual([run.exit, run.problems], [1, problems]);
        }
        mend();
        assert.deepEqual(machine.run('check').problems, []);
        assert.equal(machine.sweep().exit, 0);
      });
  });

  it('tells a new user what is not kept, without reading an agent’s home', () => {
    writeFile(path.join(machine.home, '.codex/skills/notes.md'), 'VT Code makes this folder.');
    fs.mkdirSync(path.join(machine.home, '.codex/sessions'));
    const { problems, exit } = machine.run('check');
    assert.deepEqual([exit, problems.length, problems[0].fix], [1, 1, 'session-keeper setup']);
    assert.match(problems[0].message, /Claude Code deletes conversations after 30 days/);
    assert.equal(fs.existsSync(machine.data), false);
  });

  it('gives one problem for all of an agent’s projects, with the first date', () => {
    for (const store of [machine.shop, machine.blog]) store.add({ daysOld: 40 });
    machine.run('stores', '--scan', machine.code);
    cli({ workspace: machine.claude.root }, 'list');
    const { problems, kept, sessions } = machine.run('check');
    assert.deepEqual([codesOf({ problems }), kept, sessions], [['at-risk', 'at-risk', 'not-kept', 'not-kept'], 0, 5]);
    assert.match(problems[0].message, /^2 sessions of VT Code in 2 projects .* the first at any time\.$/);
    assert.match(problems[1].message, /^1 session of Claude Code .* deletes it in 3 days\.$/);
  });

  it('says "all" only if no session waits for its copy', () => {
    setUp();
    assert.equal(machine.text('check').stdout, 'All 3 sessions are kept; checked today.\n');
    machine.claude.add(turn('Go on'), { daysOld: 0 });
    const { safe, summary } = machine.run('check');
    assert.deepEqual([safe, summary], [true, '3 of 4 sessions kept; 1 just changed; checked today']);
    assert.match(
      machine.run('check', '--now', new Date(Date.now() + 5.5 * 86_400_000).toISOString()).summary,
      /overdue/,
    );
  });

  it('keeps an accepted problem quiet, in the timer and in setup too, until it is taken back', () => {
    setUp();
    const codex = new CodexHome(machine.home);
    codex.add(1);
    const accepted = cli({ workspace: codex.root }, 'check', '--accept', 'home-not-kept');
    assert.deepEqual([accepted.exit, accepted.summary], [0, '3 sessions kept; checked today; 1 problem accepted']);
    assert.equal(machine.sweep().exit, 0);
    assert.ok(setUp().stores.every(({ kind }) => kind !== 'codex'));
    assert.equal(machine.text('check', '--warn', 'home-not-kept').status, 1);
    assert.equal(
      machine.text('check', '--accept', 'low-disk').stderr,
      'session-keeper: There is no problem of the kind low-disk.\n',
    );
  });

  it('reports an overdue copy, also of an open session, and after "not kept" was accepted', () => {
    const { claude } = machine;
    cli({ workspace: claude.root }, 'list');
    assert.equal(machine.text('check', '--accept', 'not-kept', 'at-risk').status, 0);
    setUp();
    claude.open(claude.add(turn('Left open'), { daysOld: 10 }));
    assert.deepEqual(codesOf(machine.run('check')), ['overdue']);
  });

  it('lets one accepted loss hide no other', () => {
    setUp();
    const { cause } = BREAKAGES.find(({ name }) => name === 'a copy is missing')!;
    cause(machine, undefined!);
    assert.equal(machine.text('check', '--accept', 'damaged-copy').status, 0);
    assert.equal(machine.sweep().exit, 0);
    cause(machine, undefined!);
    assert.deepEqual(codesOf(machine.run('check')), ['damaged-copy']);
  });

  it('shows a failed copy in status, and a failed run for which it sees no other cause', function () {
    setUp();
    const mend = BREAKAGES.find(({ code }) => code === 'copy-failed')!.cause(machine, this);
    assert.deepEqual(codesOf(cli(machine.blog, 'status')), ['copy-failed']);
    mend();
    const record = path.join(machine.recordsOf(machine.shop), 'store.json');
    const editor = { limits: { maxSize: 'lots' }, schedule: {}, trusted: true };
    writeFile(record, JSON.stringify({ ...readJson(record), editor }));
    assert.deepEqual(codesOf(machine.sweep()), ['timer-broken']);
    assert.match(machine.run('check').problems[0].message, /last run failed.*lots/);
  });

  it('names a store whose own record is damaged, and which no list shows', () => {
    setUp();
    const record = writeFile(path.join(machine.recordsOf(machine.blog), 'store.json'), '{');
    assert.ok(
      machine.run('check').problems.some(({ code, places }) => code === 'damaged-record' && places[0] === record),
    );
  });

  it('takes a run by another scheduler for the timer', () => {
    fs.rmSync(machine.crontab);
    const { command } = setUp().timer;
    assert.deepEqual(codesOf(machine.sweep()), ['timer-off']);
    assert.deepEqual([runLine(command), machine.run('check').safe], [0, true]);
  });

  it('reads no store that was taken off the list', () => {
    setUp();
    const { claude } = machine;
    assert.match(machine.text('stores', '--drop', claude.root).stdout, /no longer read/);
    claude.add(turn('About zebras'), { daysOld: 28 });
    const { exit, stores } = machine.sweep();
    assert.deepEqual([exit, stores.length, setUp().stores.length], [0, 2, 2]);
    assert.deepEqual(machine.run('search', 'zebras').hits, []);
    assert.equal(machine.run('check').summary, '2 sessions kept; checked today; 1 agent left alone');
  });

  describe('setup', () => {
    it('keeps every session, finds later projects, and changes no store', () => {
      const stores = () => [machine.claude.root, machine.code].map((folder) => snapshot(folder));
      const before = stores();
      const { exit, stores: kept, keepEverything, timer, copied, folders } = cli(machine.shop, 'setup', '--yes');
      assert.deepEqual([exit, kept.length, keepEverything, timer.installed, copied], [0, 3, true, true, 3]);
      assert.deepEqual([folders, stores()], [[machine.code], before]);
      const later = new TestStore(path.join(machine.code, 'wiki'));
      const old = later.add({ daysOld: 400 });
      assert.equal(machine.sweep().summary, 'All 4 sessions are kept; checked today');
      assert.ok(later.has(old), 'No removal was approved.');
    });

    it('leaves the timer alone if told to', () => {
      const { exit, timer, problems } = setUp('--no-timer');
      assert.deepEqual([exit, timer.installed, codesOf({ problems })], [0, false, ['timer-off']]);
      assert.equal(fs.readFileSync(machine.crontab, 'utf8'), '');
    });

    it('does nothing without a yes, or with a folder that is not there', async () => {
      const flags = ['setup', '--scan', machine.code, '--dir', machine.code];
      const printed = machine.text(...flags);
      assert.equal(printed.status, 1);
      for (const part of [machine.claude.root, machine.code, machine.data, 'sweep --all', 'Add --yes'])
        assert.ok(printed.stdout.includes(part), printed.stdout);
      assert.match((await cliInTerminal(flags, 'n\n')).shown, /Nothing was changed/);
      assert.equal(setUp('--scan', '/no/such/folder').error.code, 'no-folder');
      assert.equal(fs.existsSync(machine.data), false);
      assert.match((await cliInTerminal(flags, 'y\n')).shown, /All 3 sessions are kept/);
    });
  });
});
