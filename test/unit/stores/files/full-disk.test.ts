import assert from 'node:assert/strict';
import * as fs from 'node:fs';
import { CodexHome, idOf } from '../../../support/codex-store';
import { pruneNow } from '../../../support/keeper';
import { fillDisk, mountSmallDisk } from '../../../support/small-disk';
import { execIn } from '../../../support/sqlite';

describe('a list of files on a full disk', () => {
  it("is deleted for good, and Codex's pins still count", async function () {
    const disk = mountSmallDisk(this, '2m');
    const home = new CodexHome(disk);
    const logs = [home.add(1), home.add(1, { revert: 5, base: 1 }), home.add(2)];
    home.label(2, { section: 'Pinned' });
    const database = home.path('state_5.sqlite');
    execIn(database, 'PRAGMA journal_mode = WAL');
    fs.utimesSync(database, 1000, 1000);
    fillDisk(disk);
    const { done } = await pruneNow(home, { permanent: true, limits: { maxAgeDays: 30 } });
    assert.deepEqual([done, logs.map((log) => fs.existsSync(log))], [[idOf(1)], [false, false, true]]);
  });
});
