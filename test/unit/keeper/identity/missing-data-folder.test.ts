import assert from 'node:assert/strict';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { perform } from '../../../../src/keeper/operations';
import { missingDataFolder } from '../../../../src/keeper/records/missing-data-folder';
import { createJob } from '../../../../src/system/jobs';
import { cli, idsOf, runCli } from '../../../support/cli';
import { contextOf } from '../../../support/keeper';
import { scratchFolder, snapshot } from '../../../support/scratch';
import { TestStore } from '../../../support/vtcode-store';

const data = (): string => process.env.SESSION_KEEPER_HOME!;
const unplug = (): void => fs.renameSync(data(), `${data()}-away`);

describe('a data folder that is gone', () => {
  let store: TestStore;
  let pinned: string;
  beforeEach(() => {
    store = new TestStore();
    cli(store, 'pin', (pinned = store.add({ daysOld: 400 })));
  });

  for (const isMountPoint of [false, true])
    it(`is not made anew, and all works once it is back: ${isMountPoint ? 'an empty mount point' : 'no folder'}`, () => {
      unplug();
      if (isMountPoint) fs.mkdirSync(data());
      const before = [snapshot(process.env.HOME!), snapshot(store.root)];
      for (const line of [
        'status',
        'list --archived',
        'stores',
        'search importer',
        `unpin ${pinned}`,
        'keep-everything on --all',
        'prune --apply --permanent',
        'free --apply',
        'sweep --all --apply --if-due',
        'timer on',
      ]) {
        const { exit, error } = cli(store, ...line.split(' '));
        assert.deepEqual([line, exit, error?.code], [line, 1, 'no-data-folder']);
        assert.ok(error.message.includes(data()) && error.message.includes('relink --afresh'));
      }
      for (const action of ['status', 'off']) assert.equal(cli(store, 'timer', action).exit, 0);
      assert.deepEqual([snapshot(process.env.HOME!), snapshot(store.root)], before);

      fs.renameSync(`${data()}-away`, data());
      assert.deepEqual(idsOf(cli(store, 'list', '--archived').sessions), [pinned]);
    });

  it('is not made anew by an operation that was already under way', () => {
    const { records } = contextOf(store);
    unplug();
    assert.throws(() => records.answer({ keepEverything: true }), { code: 'no-data-folder' });
    assert.equal(fs.existsSync(data()), false);
  });

  it('is given up once for all its stores, from any folder, and the new one is watched in turn', () => {
    const other = new TestStore();
    cli(other, 'pin', other.add());
    unplug();
    assert.equal(cli({ workspace: scratchFolder() }, 'relink', '--afresh').wasMissing, true);
    for (const each of [store, other]) {
      assert.equal(cli(each, 'keep-everything', 'on').exit, 0);
      assert.equal(cli(each, 'sweep', '--apply').exit, 0);
    }
    assert.deepEqual(idsOf(cli(store, 'list', '--archived').sessions), [pinned]);
    fs.rmSync(data(), { recursive: true });
    assert.equal(missingDataFolder(data())?.code, 'no-data-folder');
  });

  it('does not stand in the way of another data folder, or of a sample', async () => {
    unplug();
    const { sandbox, store: ref } = await perform('makeSample', { frontEnd: 'editor' }, undefined, {
      job: createJob(),
    });
    const before = snapshot(process.env.HOME!);
    const target = { frontEnd: 'editor', sandbox, store: ref, limits: {}, trusted: true } as const;
    await perform('setKeepEverything', target, { on: true }, { job: createJob() });
    fs.rmSync(sandbox, { recursive: true });
    assert.deepEqual(snapshot(process.env.HOME!), before);

    process.env.SESSION_KEEPER_HOME = path.join(scratchFolder(), 'new/data');
    assert.equal(runCli(['keep-everything', 'on', '--all', '--dir', scratchFolder()]).status, 0);
  });
});
