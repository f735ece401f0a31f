import assert from 'node:assert/strict';
import * as fs from 'node:fs';
import { describeCompaction } from '../../../../src/core/wording/summaries';
import { compact } from '../../../../src/keeper/maintenance/compaction';
import { createJob } from '../../../../src/system/jobs';
import { cli } from '../../../support/cli';
import { contextOf } from '../../../support/keeper';
import { holdSnapshot } from '../../../support/sqlite';
import { PAGE_BYTES, TinyStore } from '../../../support/tinyagents-store';

describe('compacting a tinyagents database beside a reader', () => {
  let store: TinyStore;
  beforeEach(() => {
    store = new TinyStore();
    store.addMany(30, (n) => ({ daysOld: n < 20 ? 100 : 1, messages: ['word '.repeat(20_000)] }));
    cli(store, 'prune', '--apply', '--permanent');
  });
  const size = () =>
    fs.statSync(store.file).size + (fs.statSync(`${store.file}-wal`, { throwIfNoEntry: false })?.size ?? 0);

  it('is refused, by Compact and by Free Up Space, until the reader has left', async () => {
    const before = size();
    const release = await holdSnapshot(store.file);
    const [compacted, freed, during] = [cli(store, 'compact', '--apply'), cli(store, 'free', '--apply'), size()];
    await release();
    assert.deepEqual([compacted.exit, compacted.error.code, freed.exit, freed.freedBytes], [1, 'reader-open', 1, 0]);
    assert.ok(during < before + 2 * PAGE_BYTES);
    const { exit, freedBytes, pendingBytes } = cli(store, 'compact', '--apply');
    assert.deepEqual([exit, freedBytes, pendingBytes], [0, before - size(), 0]);
  });

  it('says exactly what is pending when a reader begins midway', async () => {
    const job = createJob(new AbortController().signal);
    let reader: ReturnType<typeof holdSnapshot> | undefined;
    let during = 0;
    const result = await compact(
      contextOf(
        store,
        {},
        { ...job, progress: () => void (reader ??= holdSnapshot(store.file)), pause: async () => void (await reader) },
      ),
    ).finally(async () => {
      during = size();
      const release = await reader;
      await release?.();
    });
    assert.deepEqual([result.freedBytes, result.after, result.pendingBytes], [0, during, during - size()]);
    assert.equal(result.skipped[0].reason, 'pending');
    assert.match(describeCompaction(result), /^Compacted to 1 MB, but the database takes \d MB for now/);
  });
});
