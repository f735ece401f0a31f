import assert from 'node:assert/strict';
import { existsSync, statSync } from 'node:fs';
import { cli, idsOf, runCli } from '../../support/cli';
import { bytesUnder, scratchFolder, snapshot } from '../../support/scratch';
import { mountSmallDisk } from '../../support/small-disk';
import { DAY, TestStore } from '../../support/vtcode-store';

describe('the command line', () => {
  let store: TestStore;
  let recent: string, middle: string, old: string;
  beforeEach(() => {
    store = new TestStore();
    [recent, middle, old] = [1, 10, 40].map((daysOld) =>
      store.add({ daysOld, turns: [{ prompt: `Task \x1b[31m${daysOld}` }] }),
    );
  });

  it('calls a session with a current copy kept, and still finds it as archived', () => {
    cli(store, 'pin', recent);
    const { stdout } = runCli(['--dir', store.workspace, 'list', '--limit', '1']);
    assert.match(stdout, / pinned,kept /);
    for (const state of ['kept', 'archived'])
      assert.deepEqual(idsOf(cli(store, 'list', '--state', state).sessions), [recent]);
  });

  it('warns at setup of a data folder that goes with the container, and not of one on a volume', function () {
    if (!existsSync('/.dockerenv') || statSync(store.workspace).dev !== statSync('/').dev) this.skip();
    const plan = () => runCli(['--dir', store.workspace, 'setup', '--no-timer', '--scan', store.workspace]).stdout;
    assert.match(plan(), /^Rebuilding this container deletes the data folder/m);
    process.env.SESSION_KEEPER_HOME = `${mountSmallDisk(this, '8m')}/data`;
    assert.match(plan(), /^(?![^]*container)[^]*Add --yes/);
  });

  it('lists sessions and reports status, as JSON and for people', () => {
    const { id, state, pinned, atRisk, bytes, turns, updatedAt, title } = cli(store, 'list').sessions[2];
    assert.deepEqual(
      [id, state, pinned, atRisk, bytes, turns, updatedAt, title],
      [
        old,
        'completed',
        false,
        true,
        bytesUnder(store.file(old)),
        1,
        new Date(store.now - 40 * DAY).toISOString(),
        'Task 40',
      ],
    );
    const status = cli(store, 'status');
    assert.deepEqual(
      [status.storeBytes, status.advice.prunableSessions, status.advice.totalSessions, status.advice.reclaimBytes],
      [bytesUnder(store.root), 1, 3, bytes],
    );
    assert.ok(status.totalBytes > status.freeBytes);
    assert.match(runCli(['list', '--dir', store.workspace]).stdout, new RegExp(`${old} +completed +at-risk,due +40d`));
  });

  it('only previews without --apply, under the flags given', () => {
    const before = snapshot(store.workspace);
    const removes = (...flags: string[]) => idsOf(cli(store, 'prune', ...flags).remove);
    assert.deepEqual(removes('--permanent'), [old]);
    assert.deepEqual(removes('--max-age-days', '0'), []);
    assert.deepEqual(removes('--max-sessions', '1', '--keep', old), [middle]);
    assert.deepEqual(cli(store, 'complete', '--now', '2999-01-01').error.code, 'future-now');
    assert.deepEqual(removes('--max-size', '2KB'), [old, middle]);
    assert.deepEqual(removes('--now', new Date(store.now + 25 * DAY).toISOString()), [old, middle]);
    assert.match(runCli(['prune', '--dir', store.workspace]).stdout, /Policy: keep at most 50 sessions, 30 days/);
    assert.deepEqual(snapshot(store.workspace), before);
  });

  it('prunes, lists the trash, restores and empties it', () => {
    assert.deepEqual(cli(store, 'prune', '--max-sessions', '1', '--apply').removed, [old, middle]);
    assert.deepEqual(idsOf(cli(store, 'trash').items), [old, middle]);
    assert.deepEqual(cli(store, 'trash', '--restore', middle).restored, [middle]);
    assert.deepEqual(cli(store, 'trash', '--empty').removed, [old]);
    assert.deepEqual(store.ids(), [middle, recent]);
  });

  it('exits with 1 when refused and 2 for wrong usage, and removes nothing', () => {
    const exitOf = (...args: string[]) => cli(store, ...args).exit;
    store.pinAsBlocker(recent);
    const refused = [
      ['pin', 'nothing'],
      ['unpin', recent],
      ['prune', '--apply', '--keep', 'typo'],
      ['prune', '--apply', '--now', '2999-01-01'],
    ];
    const misused = [
      ['frobnicate'],
      ['pin'],
      ['prune', '--apply', '--max-sessions', 'ten'],
      ['prune', '--max-size', '-1'],
      ['list', '--now', 'soon'],
    ];
    for (const args of refused) assert.equal(exitOf(...args), 1, args.join(' '));
    for (const args of misused) assert.equal(exitOf(...args), 2, args.join(' '));
    assert.equal(cli({ workspace: scratchFolder() }, 'list').error.code, 'no-store');
    assert.deepEqual([exitOf('unpin', recent, '--force'), store.ids().length], [0, 3]);
  });
});
