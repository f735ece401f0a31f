import assert from 'node:assert/strict';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { DAY, HOUR, isoTime, MINUTE } from '../../../../src/core/times';
import { describeTimer } from '../../../../src/core/wording/timer';
import { tryLockFolder } from '../../../../src/system/locks';
import { cronUserForEachTest, noteRun } from '../../../support/cron';
import { readJson } from '../../../support/scratch';
import { fillDisk, mountSmallDisk } from '../../../support/small-disk';

describe("the timer's status", () => {
  const user = cronUserForEachTest();
  const statusIn = (ms: number) => user().cli(['timer', 'status', '--now', isoTime(Date.now() + ms)]);
  const timerFile = (name = '') => path.join(process.env.SESSION_KEEPER_HOME!, 'timer', name);
  beforeEach(() => user().cli(['timer', 'on']));

  it('tells of the last run, and of its failure until a run succeeds', async () => {
    await noteRun('A copy is damaged.');
    const failed = statusIn(0);
    assert.deepEqual([failed.lastResult, failed.troubleKind], ['A copy is damaged.', 'failed']);
    assert.equal(failed.trouble, "The timer's last run failed. A copy is damaged.");
    assert.match(describeTimer(failed), /^On, last run failed at \d{4}-/);

    await noteRun(null);
    const good = statusIn(0);
    assert.deepEqual([good.lastResult, good.trouble], ['ok', null]);
    assert.equal(good.lastRunAt, isoTime(readJson(timerFile('last-run.json')).at));
    assert.match(describeTimer(good), /^On, last ran at /);
  });

  it('shows a timer that never ran, or that has stopped, after an hour', async () => {
    assert.equal(statusIn(30 * MINUTE).trouble, null);
    assert.match(statusIn(2 * HOUR).trouble, /has never run/);
    await noteRun(null);
    const stopped = statusIn(2 * HOUR);
    assert.match(stopped.trouble, /has stopped: no run has finished since/);
    assert.match(describeTimer(stopped), /^Stopped, last ran at /);
  });

  it('does not count the time for which the machine slept', async () => {
    await noteRun(null);
    for (const [name, part] of [['timer.json', 'turnedOn'], ['last-run.json']]) {
      const record = readJson(timerFile(name));
      (part ? record[part] : record).at -= 3 * DAY;
      fs.writeFileSync(timerFile(name), JSON.stringify(record));
    }
    assert.equal(statusIn(0).trouble, null);
  });

  it('gives a long run a day', () => {
    const release = tryLockFolder(timerFile(), () => '')!;
    const kinds = [statusIn(2 * HOUR).troubleKind, statusIn(2 * DAY).troubleKind];
    release();
    assert.deepEqual(kinds, [null, 'stopped']);
  });

  it('notices an entry that was commented out or removed, until the timer is turned off', () => {
    for (const text of [`#${user().crontab}`, '']) {
      user().crontab = text;
      const { installed, troubleKind } = statusIn(0);
      assert.deepEqual([installed, troubleKind], [false, 'removed']);
    }
    assert.equal(describeTimer(user().cli(['timer', 'off'])), 'Off');
  });

  it('does not fail a run that cannot be noted on a full disk', async function () {
    process.env.SESSION_KEEPER_HOME = mountSmallDisk(this, '1m');
    fillDisk(process.env.SESSION_KEEPER_HOME);
    await assert.doesNotReject(noteRun(null));
    assert.equal(fs.existsSync(timerFile('last-run.json')), false);
  });
});
