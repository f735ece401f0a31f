import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { readFirstEntry } from '../../../../src/system/tar';
import { asVersion1, filesHolding, filesIn, writeTar } from '../../../support/archive';
import { cli } from '../../../support/cli';
import { flipByte } from '../../../support/damage';
import { contextOf } from '../../../support/keeper';
import { scratchFolder, snapshot } from '../../../support/scratch';
import { fillDisk, mountSmallDisk } from '../../../support/small-disk';
import { eventLine, TestStore } from '../../../support/vtcode-store';

describe('an archive of version 1', () => {
  let store: TestStore, id: string, log: Buffer;
  const folder = (): string => contextOf(store).records.pathOf('archive');
  const tars = (): string[] => filesIn(folder()).filter((file) => file.endsWith('.tar.gz'));
  async function make(command: 'archive' | 'pin', pieceAt?: number): Promise<string[]> {
    store = new TestStore();
    id = store.add({ turns: [{ prompt: 'Noise', reply: randomBytes(200_000).toString('hex') }] });
    log = fs.readFileSync(store.file(id, 'events.jsonl'));
    cli(store, command, id);
    return asVersion1(folder(), pieceAt);
  }
  const restoredLog = (): Buffer => (cli(store, 'restore', id), fs.readFileSync(store.file(id, 'events.jsonl')));

  it('is converted by the scheduled pass, and before a session gets its next copy', async () => {
    await make('archive', 300_000);
    assert.deepEqual([cli(store, 'sweep', '--apply').exit, tars(), restoredLog().equals(log)], [0, [], true]);
    await make('pin');
    fs.appendFileSync(store.file(id, 'events.jsonl'), eventLine({ type: 'interjected', text: 'More' }));
    cli(store, 'pin', id);
    assert.deepEqual(
      [tars(), cli(store, 'list', '--archived').sessions.map(({ generation }) => generation)],
      [[], [1]],
    );
  });

  it('keeps a side file that only an older piece holds, in an earlier copy', async () => {
    const [, main] = await make('archive', 300_000);
    const label = JSON.parse(readFirstEntry(main).text);
    await writeTar(main, [
      [{ name: 'session-keeper.json' }, JSON.stringify(label)],
      [{ name: `sessions/${id}/derived/notes.md` }, 'okapi'],
      [{ name: `sessions/${id}/events.jsonl` }, log.subarray(0, 300_000)],
    ]);
    assert.deepEqual([cli(store, 'verify').exit, tars(), filesHolding(folder(), 'okapi').length], [0, [], 1]);
    assert.deepEqual([cli(store, 'list', '--archived').sessions.length, restoredLog().equals(log)], [2, true]);
  });

  it('stays as it is, and is verified, while the disk has no room', async function () {
    const disk = mountSmallDisk(this, '4m');
    process.env.SESSION_KEEPER_HOME = path.join(disk, 'data');
    const files = await make('archive');
    fillDisk(disk);
    const { checked, exit } = cli(store, 'verify');
    assert.deepEqual([checked, exit, filesIn(folder()), restoredLog().equals(log)], [1, 0, files, true]);
  });

  it('gives up only a damaged piece', async () => {
    const [later] = await make('archive', 300_000);
    flipByte(later);
    assert.deepEqual([cli(store, 'verify').damaged, cli(store, 'restore', id).exit], [[id], 1]);
    assert.deepEqual(
      [cli(store, 'verify', '--delete-damaged').damaged, restoredLog().equals(log.subarray(0, 300_000))],
      [[], true],
    );
  });

  it('is refused with a link, a path that leads outside, or more than its label says, and is never converted then', async () => {
    const [file] = await make('archive');
    const facts = {
      version: 1,
      id,
      archivedAt: new Date(),
      title: 'x',
      state: 'completed',
      turns: 1,
      firstTurn: 1,
      startedAt: 1,
      updatedAt: 1,
      bytes: 1,
      logBytes: 1,
      contentStamp: '',
      companionStamp: null,
    };
    const [outside, before] = [scratchFolder(), snapshot(store.workspace)];
    const bad: [object, string | Buffer][] = [
      [{ name: `sessions/${id}/../../../x` }, ''],
      [{ name: `sessions/${id}/l`, type: 'symlink', linkname: outside }, ''],
      [{ name: `sessions/${id}/derived/bomb` }, Buffer.alloc(5 << 20)],
      [{ name: `sessions/${id}/events.jsonl` }, Buffer.alloc(5 << 20)],
    ];
    for (const entry of bad) {
      await writeTar(file, [[{ name: 'session-keeper.json' }, JSON.stringify(facts)], entry]);
      assert.match(cli(store, 'restore', id).failed[0].message, /leads outside|more than its label says/);
      assert.equal(cli(store, 'verify').exit, 1);
      assert.deepEqual([snapshot(store.workspace), fs.readdirSync(outside), tars()], [before, [], [file]]);
    }
  });
});
