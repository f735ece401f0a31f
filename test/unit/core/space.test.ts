import assert from 'node:assert/strict';
import fc from 'fast-check';
import { totalBytes } from '../../../src/core/items';
import { areRivals, cheapestWay, OFFER_KINDS, tierOf, withoutRivals, type Offer } from '../../../src/core/space';

describe('the cheapest way to a target', () => {
  const offer = fc.record({
    root: fc.constantFrom('a', 'b', 'c'),
    kind: fc.constantFrom(...OFFER_KINDS),
    sizes: fc.array(fc.integer({ min: 1, max: 40 }), { minLength: 1, maxLength: 3 }),
  });
  // Deleting sessions always frees more than archiving them.
  const offers = fc.uniqueArray(offer, { selector: ({ root, kind }) => root + kind, maxLength: 20 }).map((some) =>
    some.map(({ root, kind, sizes }): Offer => {
      const units = (['archive', 'sessions'].includes(kind) ? [...sizes, 1, 1].slice(0, 3) : sizes).map(
        (bytes, at) => ({
          ids: [`${at}`],
          sessions: ['archive', 'sessions'].includes(kind) ? [`${at}`] : [],
          bytes: bytes + (kind === 'sessions' ? 40 : 0),
          at,
        }),
      );
      return {
        root,
        kind,
        units,
        bytes: totalBytes(units),
        name: '',
        count: units.length,
        loses: null,
        isSuggested: false,
      };
    }),
  );

  it('reaches what can be reached, counts no session twice, and gives up nothing without need', () => {
    fc.assert(
      fc.property(offers, fc.integer({ min: 1, max: 900 }), (all, target) => {
        const way = cheapestWay(all, target);
        assert.ok(totalBytes(way) >= Math.min(target, totalBytes(withoutRivals(all, ['sessions']))));
        assert.ok(!way.some((a) => way.some((b) => areRivals(a, b))));
        for (const tier of [0, 1])
          if (totalBytes(all.filter((each) => tierOf(each) <= tier)) >= target)
            assert.ok(way.every((each) => tierOf(each) <= tier));
        for (const { units } of way.filter((each) => tierOf(each) === 2 && each.kind !== 'archives'))
          for (const loss of units) assert.ok(totalBytes(way) - loss.bytes < target);
      }),
      { seed: 15, numRuns: 500 },
    );
  });
});
