import assert from 'node:assert/strict';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { cachedEstimate, estimateFrom } from '../../../src/keeper/library/estimate';
import { survey } from '../../../src/keeper/library/survey';
import { cli } from '../../support/cli';
import { HermesHome } from '../../support/hermes-store';
import { contextOf } from '../../support/keeper';
import { bytesUnder, scratchFolder, writeFile } from '../../support/scratch';
import { TinyStore } from '../../support/tinyagents-store';

const SIZE = 100_000;

for (const Kind of [HermesHome, TinyStore]) {
  describe(`backups beside the database of a ${Kind.name}`, () => {
    let store: HermesHome | TinyStore;
    beforeEach(() => {
      store = new Kind();
      for (const daysOld of [1, 200]) store.add({ daysOld, messages: ['word '.repeat(20_000)] });
    });
    const put = (name: string) => writeFile(path.join(store.root, name), Buffer.alloc(SIZE));

    it('are counted once and by name, without links or the files of the live database', async () => {
      const { base, name } = path.parse(store.file);
      const copies = [
        ...['.bak', '.bak-wal', '~', '.malformed-backup-20260815_101500', '-2026-08-15.gz'].map((end) => base + end),
        ...[`${name} (1).db`, `${name}_old.db`, `${name}.sql`, `Copy of ${base}`, 'backups/before-update.zip'],
      ].map(put);
      const snapshot = path.dirname(put(`state-snapshots/20260815/${base}`));
      for (const other of [`${base}.repair.lock`, `${base}.repair-attempts.json`, 'kanban.db', `${name}ful.db`])
        put(other);
      const outside = writeFile(path.join(scratchFolder(), base), 'elsewhere');
      fs.symlinkSync(outside, `${store.file}.link`);
      fs.symlinkSync(path.dirname(outside), path.join(store.root, 'snapshots'));

      const { categories, bytes } = await survey(contextOf(store));
      const backups = categories.find(({ id }) => id === 'backups')!;
      assert.deepEqual(backups.places.map((place) => place.path).sort(), [...copies, snapshot].sort());
      assert.deepEqual([backups.bytes, backups.itemised], [11 * SIZE, true]);
      assert.equal(bytes, store instanceof TinyStore ? bytesUnder(store.root) : bytesUnder(store.file) + 11 * SIZE);
    });

    it('change no estimate, fresh or cached, and outlast a prune and a compaction', async () => {
      const figures = async () => {
        const context = contextOf(store);
        const surveyed = await survey(context);
        const fresh = estimateFrom(context, surveyed);
        return [
          fresh,
          cachedEstimate(context, surveyed.policy, surveyed.bytes)?.estimate,
          context.store.compacting?.preview(),
        ];
      };
      const before = await figures();
      const backup = put(`${path.basename(store.file)}.bak`);
      assert.deepEqual(await figures(), before);
      for (const command of ['prune', 'clean', 'compact']) cli(store, command, '--apply');
      assert.equal(bytesUnder(backup), SIZE);
    });
  });
}
