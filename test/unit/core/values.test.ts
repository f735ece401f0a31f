import assert from 'node:assert/strict';
import { isLow } from '../../../src/core/advice';
import { formatSize, GIB, MIB, parseSize } from '../../../src/core/sizes';
import { oneLine } from '../../../src/core/text';
import { parseTime } from '../../../src/core/times';
import { withoutIcons, withoutLinks } from '../../../src/editor/ui/plain-text';

describe('sizes', () => {
  it('uses binary units and rounds ties to even', () => {
    const sizes = [1.25 * GIB, 1.75 * GIB, 2.5 * MIB, 3.5 * MIB, 10_000, 12, -5, null];
    assert.deepEqual(sizes.map(formatSize), [
      '1.2 GB',
      '1.8 GB',
      '2 MB',
      '4 MB',
      '10 KB',
      '12 B',
      '0 B',
      'unknown size',
    ]);
  });

  it('reads the usual spellings, and guesses at no other', () => {
    assert.deepEqual(['2GB', '1.5 gib', '500m', '4096B'].map(parseSize), [2 * GIB, 1.5 * GIB, 500 * MIB, 4096]);
    assert.deepEqual(['500', '0', '5000000'].map(parseSize), [null, 0, 5_000_000], 'a small number needs a unit');
    assert.deepEqual(['1,5GB', '-1GB', 'GB', '2 GBs'].map(parseSize), [null, null, null, null]);
  });
});

describe('times', () => {
  it('reads other spellings of one instant alike', () => {
    const spellings = ['2026-12-17T07:54:46+00:00', '2026-12-17t07:54:46.000000000z', '2026-12-17 16:54:46+09:00'];
    spellings.push(
      '2026-12-17T02:54:46-0500',
      '2026-12-17T07:54:46',
      '20261217T075446Z',
      'Thu, 17 Dec 2026 07:54:46 GMT',
    );
    for (const text of spellings) assert.equal(parseTime(text), Date.UTC(2026, 11, 17, 7, 54, 46), text);
  });

  it('cuts fractions of a second alike in every spelling', () => {
    for (const [fraction, milliseconds] of Object.entries({ '5': 500, '0009': 0, '012345678': 12, '999999999': 999 })) {
      const times = ['T07:54:46.%+00:00', ' 08:54:46,%+01'].map((rest) =>
        parseTime(`2026-12-17${rest.replace('%', fraction)}`),
      );
      assert.deepEqual(times, Array(2).fill(Date.UTC(2026, 11, 17, 7, 54, 46, milliseconds)));
    }
  });

  it('refuses what is ambiguous or impossible', () => {
    for (const text of ['01/02/2026', '2026-02-30T00:00:00Z', '2026-12-17T25:00:00Z', 'yesterday', '', '1'])
      assert.equal(parseTime(text), null, text);
  });
});

describe('a low disk', () => {
  it('has under 2 GiB free, or under both a tenth and 20 GiB', () => {
    const low = (free: number, total: number) => isLow({ freeBytes: free * GIB, totalBytes: total * GIB });
    assert.deepEqual([low(1.9, 4), low(9, 100), low(19, 1000)], [true, true, true]);
    assert.deepEqual(
      [low(2, 4), low(10, 100), low(20, 1000), low(0, 0), isLow(null)],
      [false, false, false, false, false],
    );
  });

  it('must be half full, however small it is', () => {
    const low = (free: number) => isLow({ freeBytes: free * GIB, totalBytes: GIB });
    assert.deepEqual([low(1), low(0.5), low(0.49)], [false, false, true]);
  });
});

describe('stored text', () => {
  it('loses control characters, and is cut between characters', () => {
    assert.equal(oneLine('a\r\n\x1b[2J\u202eb'), 'a b');
    assert.equal(oneLine('abc🛒def', 5), 'abc…');
  });

  it('makes no icon and no link', () => {
    assert.doesNotMatch(withoutIcons('$(bug)'), /\$\(/);
    assert.doesNotMatch(withoutLinks('[a](command:b)'), /\]\(/);
  });
});
