import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { KIB, MIB } from '../../../src/core/sizes';
import { buildShim } from '../../faults/support/runner';
import { cli } from '../../support/cli';
import { CodexHome, idOf } from '../../support/codex-store';
import { holdLock } from '../../support/locks';
import { scratchFolder, writeFile } from '../../support/scratch';
import { freeBytes, mountSmallDisk } from '../../support/small-disk';
import { TinyStore } from '../../support/tinyagents-store';
import { TestStore } from '../../support/vtcode-store';

describe('on a volume like NFS or virtiofs', () => {
  let shim: string;
  before(function () {
    shim = buildShim(this, path.join(__dirname, 'other-volumes.c'));
  });
  function there(...args: Parameters<typeof cli>) {
    process.env.LD_PRELOAD = shim;
    try {
      return cli(...args);
    } finally {
      delete process.env.LD_PRELOAD;
    }
  }
  const hiddenIn = (root: string): string[] =>
    fs.readdirSync(root, { recursive: true, encoding: 'utf8' }).filter((name) => name.includes('.nfs'));

  it('deletes a session that has a lock file, and leaves one whose lock is held as it was', async () => {
    const store = new TestStore();
    const [idle, live] = [store.add({ daysOld: 90 }), store.add({ daysOld: 90 })];
    const [, held] = [idle, live].map((id) => writeFile(store.file(id, 'session.lock'), ''));
    await holdLock(held);
    const timesOf = ({ mtimeMs, ctimeMs }: fs.Stats) => [mtimeMs, ctimeMs];
    const before = timesOf(fs.statSync(held));
    const { exit, removed } = there(store, 'prune', '--apply', '--permanent');
    assert.deepEqual([exit, removed, store.ids(), hiddenIn(store.root)], [0, [idle], [live], []]);
    assert.deepEqual(timesOf(fs.statSync(held)), before);
  });

  it("removes a session under Codex's lock", () => {
    const home = new CodexHome();
    home.add(1);
    const { exit, removed } = there(
      { workspace: home.root },
      'prune',
      '--max-age-days',
      '30',
      '--apply',
      '--permanent',
    );
    assert.deepEqual([exit, removed, hiddenIn(home.root)], [0, [idOf(1)], []]);
  });

  it('finds df without a search that would block the editor', () => {
    const script = `
      const [fs, { volumeOf }, blocking] = [require('node:fs'), require(process.argv[1]), new Set()];
      for (const [name, call] of Object.entries(fs))
        if (/(stat|access|exists).*Sync/.test(name)) fs[name] = (...args) => (blocking.add(name), call(...args));
      volumeOf(process.argv[2]).then((volume) => console.log(JSON.stringify([volume !== null, ...blocking])));`;
    const args = ['-r', 'tsx/cjs', '-e', script, require.resolve('../../../src/system/disk'), scratchFolder()];
    const said = execFileSync(process.execPath, args, { env: { ...process.env, LD_PRELOAD: shim }, encoding: 'utf8' });
    assert.deepEqual(JSON.parse(said), [true]);
  });

  it('gives the true free space, and refuses a compaction that lacks room', function () {
    const disk = mountSmallDisk(this, '16m');
    const store = new TinyStore(path.join(disk, 'bot'));
    store.addMany(30, (n) => ({ daysOld: n < 10 ? 100 : 1, messages: ['word '.repeat(20_000)] }));
    cli(store, 'prune', '--apply', '--permanent');
    writeFile(path.join(disk, 'filler'), Buffer.alloc(freeBytes(disk) - 1200 * KIB));
    const status = there(store, 'status');
    assert.deepEqual([status.totalBytes, status.low], [16 * MIB, true]);
    assert.ok(status.freeBytes > MIB && status.freeBytes <= 1200 * KIB, String(status.freeBytes));
    assert.match(there(store, 'compact', '--apply').error.message, /needs about .* and its disk has 1(\.\d)? MB/);
  });
});
