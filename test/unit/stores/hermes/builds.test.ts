import assert from 'node:assert/strict';
import * as fs from 'node:fs';
import { archiveFolder } from '../../../../src/keeper/archive/label';
import { cli, cliInTerminal, idsOf, runCli } from '../../../support/cli';
import { HermesHome, secondsAgo } from '../../../support/hermes-store';
import { contextOf } from '../../../support/keeper';
import { writeFile } from '../../../support/scratch';

describe('a Hermes that prunes by the day a session began', () => {
  let home: HermesHome;
  const said = (...args: string[]) => runCli(['--dir', home.root, ...args]).stdout;
  const idsWith = (flag: string) => idsOf(cli(home, 'list').sessions.filter((session) => session[flag]));
  const due = ['early', 'idle', 'resumed'];
  beforeEach(() => {
    home = new HermesHome(undefined, { oldest: true });
    home.add({ id: 'idle', daysOld: 200 });
    home.add({ id: 'resumed', started_at: secondsAgo(200), daysOld: 0, messages: ['Water the beans'] });
    home.add({ id: 'early', daysOld: 200, end_reason: 'compression' });
    home.add({ id: 'late', parent_session_id: 'early' });
    home.add({ id: 'helper', parent_session_id: 'resumed', source: 'subagent' });
    home.add({ id: 'open', daysOld: 200, open: true });
  });

  it('has that rule in the plan, the advice, the risk and every sentence', () => {
    const { remove, handover } = cli(home, 'prune');
    assert.deepEqual([idsOf(remove), cli(home, 'status').advice.prunableSessions], [due, 3]);
    assert.deepEqual(handover.caveats.join('\n').match(/(?<=^• )\w+/gm), ['early', 'resumed']);
    assert.match(said('auto', 'on'), /began over 90 days ago, even ones used today.*no pins/);
    assert.deepEqual(idsWith('atRisk'), due);
    assert.doesNotMatch(
      said('auto') + said('status') + said('prune'),
      /idle for|last activity|ones stay|include-pinned/,
    );
  });

  it('has no fallback for its retention, and never prunes unasked', () => {
    const ended = ['early', 'helper', 'idle', 'late', 'resumed'];
    for (const [days, taken] of Object.entries({ '-1': ended, null: [], soon: [], '"100"': due })) {
      home.configure(`sessions: {auto_prune: true, retention_days: ${days}}`);
      assert.deepEqual(
        [idsWith('atRisk'), said('auto').includes('deletes nothing')],
        [taken, taken.length === 0],
        days,
      );
    }
    home.configure('');
    home.notePrune(0);
    assert.deepEqual([cli(home, 'auto').autoPrune.on, idsWith('atRisk')], [false, []]);
  });

  it('gets a copy for a pin, which is kept up to date and hides nothing from the preview', () => {
    const files = () => [home.checksum, fs.readdirSync(home.root).filter((name) => !/-(wal|shm)$/.test(name))];
    const before = files();
    assert.match(said('pin', 'resumed'), /^Pinned 1 session\. .*can still delete the original.*keeps a copy/);
    assert.deepEqual([idsWith('pinned'), files()], [['helper', 'resumed'], before]);
    const { remove, handover } = cli(home, 'prune');
    assert.deepEqual([idsOf(remove), handover.uncopied.sort()], [due, ['early', 'idle']]);
    home.exec("INSERT INTO messages (session_id, role, content) VALUES ('resumed', 'user', 'And the leeks')");
    cli(home, 'sweep', '--apply');
    home.exec("DELETE FROM messages WHERE session_id = 'resumed'; DELETE FROM sessions WHERE id = 'resumed'");
    assert.match(said('show', 'resumed'), /beans[^]*leeks/);
    assert.deepEqual(cli(home, 'unpin', 'resumed').unpinned, ['resumed']);
  });

  it('gets a copy of every part of a split conversation for a pin on one', () => {
    assert.deepEqual(cli(home, 'pin', 'late').copied.sort(), ['early', 'late']);
    assert.deepEqual(idsOf(cli(home, 'prune').remove), due);
  });

  it('copies a kept store before its auto-prune is turned on, and otherwise advises that', () => {
    assert.match(cli(home, 'auto', 'approve').advice, /keep-everything on/);
    cli(home, 'keep-everything', 'on');
    home.add({ id: 'unseen', daysOld: 200 });
    assert.match(cli(home, 'auto', 'on').advice, /timer/);
    assert.ok(idsOf(cli(home, 'list', '--archived').sessions).includes('unseen'));
  });

  it('pins what is at risk, and lets our pins be removed after an upgrade to a build with its own', () => {
    cli(home, 'auto', 'on');
    assert.deepEqual(cli(home, 'pin', '--at-risk').pinned.sort(), due);
    assert.doesNotMatch(said('status'), /At risk/);
    home.exec('ALTER TABLE sessions ADD pinned INTEGER');
    assert.deepEqual(idsOf(cli(home, 'prune').remove), ['idle']);
    assert.deepEqual(cli(home, 'unpin', 'idle').unpinned, ['idle']);
    assert.match(cli(home, 'pin', 'idle').handover.commands[0], /sessions pin idle$/);
  });
});

describe("a copy before Hermes' deletions", () => {
  let home: HermesHome;
  const said = (...args: string[]) => runCli(['--dir', home.root, ...args]).stdout;
  beforeEach(() => (home = new HermesHome()));

  it('is offered with the prune command, also in a kept store, and made of just what would go', () => {
    home.add();
    const id = home.add({ daysOld: 200 });
    assert.match(said('prune', '--archive'), /no copy of 1 session .*--archive --apply/);
    const { copied, handover } = cli(home, 'prune', '--archive', '--apply');
    assert.deepEqual([copied, handover.uncopied, handover.commands.length], [[id], [], 2]);
    cli(home, 'keep-everything', 'on');
    const later = home.add({ daysOld: 200 });
    assert.deepEqual(cli(home, 'prune').handover.uncopied, [later]);
  });

  it('holds the command back if it fails', () => {
    home.add({ daysOld: 200 });
    // A file lies where the archive's folder should be made.
    writeFile(archiveFolder(contextOf(home).records), '');
    const { exit, error, handover } = cli(home, 'prune', '--archive', '--apply');
    assert.deepEqual([exit, error.code, handover], [1, 'not-copied', undefined]);
  });

  it('is offered with auto-prune, until Keep Everything is on', () => {
    assert.match(said('auto', 'on'), /Before Hermes next starts, run "session-keeper keep-everything on"/);
    cli(home, 'keep-everything', 'on');
    assert.doesNotMatch(said('auto', 'on'), /keep-everything/);
  });

  it('gets Keep Everything first with --yes', () => {
    home.add({ daysOld: 200 });
    assert.deepEqual([cli(home, 'auto', 'on', '--yes').exit, cli(home, 'prune').handover.uncopied], [0, []]);
  });

  it('is asked about first in a terminal', async function () {
    if (process.platform !== 'linux') this.skip();
    home.add({ daysOld: 200 });
    const { status, shown } = await cliInTerminal(['--dir', home.root, 'auto', 'on'], 'y\n');
    assert.match(shown, /Keep Everything is off.*Turn it on first\?[^]*Auto-prune: On/);
    assert.deepEqual([status, cli(home, 'prune').handover.uncopied], [0, []]);
  });
});
