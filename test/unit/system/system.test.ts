import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import * as fs from 'node:fs';
import * as path from 'node:path';
import fc from 'fast-check';
import { MAX_LINE_BYTES, readLines } from '../../../src/system/lines';
import { lockedInodes } from '../../../src/system/lock-list';
import { flockThroughProgram, tryLock } from '../../../src/system/locks';
import { holdLock } from '../../support/locks';
import { scratchFolder, writeFile } from '../../support/scratch';

describe('reading lines', () => {
  it('gives each line with its byte offsets, across buffer boundaries', () => {
    const file = path.join(scratchFolder(), 'log');
    const lengths = fc.array(fc.oneof(fc.nat(5), fc.nat(700_000)), { maxLength: 6 });
    fc.assert(
      fc.property(lengths, fc.boolean(), (sizes, terminated) => {
        const content = Buffer.from(sizes.map((size, n) => `${n}é`.repeat(size)).join('\n') + (terminated ? '\n' : ''));
        writeFile(file, content);
        let offset = 0;
        for (const { bytes, start, end } of readLines(file)) {
          const feed = content.indexOf('\n', offset);
          assert.deepEqual([start, end], [offset, feed === -1 ? content.length : feed + 1]);
          assert.ok(bytes.equals(content.subarray(start, feed === -1 ? end : feed)));
          offset = end;
        }
        assert.equal(offset, content.length);
      }),
      { seed: 7, numRuns: 40 },
    );
  });

  it('keeps only the beginning of a huge line, and goes on after it', () => {
    const length = 2.5 * MAX_LINE_BYTES;
    const file = writeFile(path.join(scratchFolder(), 'log'), `a\nhead${'x'.repeat(length)}\nb`);
    const lines = Array.from(readLines(file), ({ bytes, end, cut }) => [bytes.toString('utf8', 0, 4), end, cut]);
    assert.deepEqual(lines, [
      ['a', 2, false],
      ['head', length + 7, true],
      ['b', length + 8, false],
    ]);
  });
});

describe('locks', () => {
  it("sees another process's flock, and shares a shared one", async () => {
    const file = path.join(scratchFolder(), 'lock');
    const release = await holdLock(file, 'shared');
    assert.equal(tryLock(file, 'exclusive'), null);
    tryLock(file, 'shared')!();
    await release();
    tryLock(file, 'exclusive')!();
  });

  it('holds a real lock through the flock program too', function () {
    if (process.platform !== 'linux') this.skip();
    const file = writeFile(path.join(scratchFolder(), 'lock'), '');
    const fd = fs.openSync(file, 'r');
    assert.equal(flockThroughProgram(fd, 'exclusive'), true);
    assert.equal(spawnSync('flock', ['-n', file, 'true']).status, 1);
    fs.closeSync(fd);
    assert.equal(spawnSync('flock', ['-n', file, 'true']).status, 0);
  });
});

describe('the list of locks', () => {
  it('leaves out our own, so that a session that we are changing is not shown as live', async function () {
    if (process.platform !== 'linux') this.skip();
    const [theirs, ours] = ['theirs', 'ours'].map((name) => path.join(scratchFolder(), name));
    await holdLock(theirs);
    writeFile(ours, '');
    const release = tryLock(ours, 'exclusive')!;
    const listed = await lockedInodes();
    release();
    assert.deepEqual(
      [theirs, ours].map((file) => listed!.has(fs.statSync(file).ino)),
      [true, false],
    );
  });
});
