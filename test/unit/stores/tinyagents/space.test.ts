import assert from 'node:assert/strict';
import { createHash } from 'node:crypto';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { DAY } from '../../../../src/core/times';
import { expireTrash } from '../../../../src/keeper/upkeep/upkeep';
import { cli } from '../../../support/cli';
import { ask, contextOf } from '../../../support/keeper';
import { bytesUnder } from '../../../support/scratch';
import { daysAgo, TinyStore } from '../../../support/tinyagents-store';

/** Varied words, since a repeated one takes no room in the search index. */
const text = (seed: unknown, length: number): string =>
  createHash('shake256', { outputLength: length })
    .update(String(seed))
    .digest('hex')
    .replace(/(...)./g, '$1 ')
    .slice(0, length);
const talk = (seed: number, count: number, length: number): string[] =>
  Array.from({ length: count }, (_, n) => text([seed, n], length));
const halfOld = (n: number): number => (n % 2 ? 200 : 1);

const SHAPES: Record<string, (store: TinyStore) => unknown> = {
  'many small rows': (store) =>
    store.addMany(600, (n) => ({ daysOld: halfOld(n), messages: talk(n, 20, 40), calls: 5 })),
  'few large rows': (store) => store.addMany(10, (n) => ({ daysOld: halfOld(n), messages: talk(n, 3, 200_000) })),
  'mostly empty tables': (store) =>
    store.addMany(12, (n) => ({ daysOld: n < 10 ? 200 : 1, messages: talk(n, 4, 300) })),
  'large old rows and small new ones': (store) =>
    store.addMany(200, (n) =>
      n < 20 ? { daysOld: 200, calls: 4, output: text(n, 30_000) } : { messages: talk(n, 40, 30) },
    ),
  'small old rows and large new ones': (store) =>
    store.addMany(200, (n) =>
      n < 180 ? { daysOld: 200, messages: talk(n, 40, 30) } : { messages: talk(n, 20, 2100) },
    ),
  'run events only': (store) => {
    for (const days of [200, 1])
      store.addRun(`run-${days}`, 'completed', Array(6000).fill(daysAgo(days)), text(days, 150));
  },
  'a large table that is never pruned': (store) => {
    store.addMany(60, (n) => ({ daysOld: halfOld(n), messages: talk(n, 10, 500) }));
    store.exec('CREATE TABLE agent_team_tasks (notes); INSERT INTO agent_team_tasks VALUES (zeroblob(3000000))');
  },
  'free pages from an earlier prune': (store) => {
    store.addMany(150, (n) => ({ daysOld: [400, 200, 1][Math.floor(n / 50)], messages: talk(n, 10, 5000) }));
    cli(store, 'prune', '--apply', '--permanent', '--max-age-days', '300');
  },
};

describe('the space of a tinyagents store', () => {
  let store: TinyStore;
  beforeEach(() => (store = new TinyStore()));
  const size = (): number => {
    const trash = path.join(store.root, '.keeper/trash');
    return bytesUnder(store.file) + (fs.existsSync(trash) ? bytesUnder(trash) : 0);
  };
  const totalFreed = (): number => cli(store, 'history').totals.freedBytes;

  for (const [shape, fill] of Object.entries(SHAPES)) {
    it(`is estimated closely with ${shape}`, () => {
      fill(store);
      const { reclaimBytes } = cli(store, 'status').advice;
      const { unusedBytes } = cli(store, 'compact');
      const before = size();
      cli(store, 'prune', '--apply', '--permanent');
      cli(store, 'compact', '--apply');
      const freed = before - size();

      const share = (reclaimBytes + unusedBytes) / freed;
      assert.ok(share > 0.7 && share < 1.1, `${reclaimBytes} + ${unusedBytes} for ${freed}`);
    });
  }

  it('is estimated alike in the advice and the overview', async () => {
    SHAPES['few large rows'](store);
    assert.equal((await ask(store, 'storage', {})).going.bytes, cli(store, 'status').advice.reclaimBytes);
  });

  const ROUTES: Record<string, string[]> = {
    'the trash': ['prune --apply', 'trash --empty', 'compact --apply'],
    'compacting before the trash is emptied': ['prune --apply', 'compact --apply', 'trash --empty'],
    'a permanent prune': ['prune --apply --permanent', 'compact --apply'],
    'a trim': ['trim session-1 --keep-last 1 --apply', 'trash --empty', 'compact --apply'],
    'an undo after compacting': ['prune --apply', 'compact --apply', 'undo', 'compact --apply'],
    'a reindex': ['reindex --snippet-bytes 5000', 'prune --apply --permanent', 'compact --apply'],
    expiry: ['prune --apply', 'compact --apply', 'expire'],
  };
  for (const [route, steps] of Object.entries(ROUTES)) {
    it(`counts as freed what the store has shrunk, at each step of ${route}`, async () => {
      store.addMany(20, (n) => ({ daysOld: halfOld(n), messages: talk(n, 20, 3000) }));
      const before = size();
      for (const step of steps) {
        if (step === 'expire')
          assert.ok((await expireTrash(contextOf(store, { now: Date.now() + 8 * DAY }))).freedBytes > 0);
        else assert.equal(cli(store, ...step.split(' ')).exit, 0, step);
        assert.equal(totalFreed(), Math.max(0, before - size()), step);
      }
    });
  }
});
