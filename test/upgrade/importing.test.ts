import assert from 'node:assert/strict';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { onMachine } from '../support/machine';
import { archiveFiles, newDisk, switchMachine } from '../support/mirror';
import { readJson, snapshot } from '../support/scratch';
import { filesIn, FOLDERS, originalsOf, unpack } from './fixture';

// Two of the copies that 0.2.0 wrote are damaged.
const RELEASES = [
  { release: '0.1.0', sessions: 7, pins: 3, damaged: 0 },
  { release: '0.2.0', sessions: 32, pins: 7, damaged: 2 },
];

for (const { release, sessions, pins, damaged } of RELEASES)
  describe(`the data folder of release ${release}`, () => {
    it('is imported on a new machine, once, and only read', () => {
      const [old, here] = [unpack(release), switchMachine()];
      const [data, shop] = [path.join(old, 'data'), path.join(here, FOLDERS.vtcode)];
      for (const name of fs.readdirSync(old)) if (name !== 'data') fs.rmSync(path.join(old, name), { recursive: true });
      fs.mkdirSync(shop);
      const before = snapshot(data);
      const bring = () => onMachine('import', data, '--apply', '--map', `${old}=${here}`);

      const first = bring();
      assert.deepEqual(
        [first.imported.length, first.pins, first.problems.length, first.failed],
        [sessions, pins, damaged, []],
      );
      assert.equal(onMachine('verify', '--all').exit, 0);
      assert.equal(onMachine('restore', '--all').exit, 0);
      const originals = readJson(originalsOf(release));
      const restored = filesIn(path.join(shop, '.vtcode/sessions/session-shelved'));
      assert.equal(restored['events.jsonl'], originals['session-shelved']['events.jsonl']);
      const second = bring();
      assert.deepEqual([second.imported, second.pins], [[], 0]);
      assert.deepEqual(snapshot(data), before);
    });

    it('goes to a second place, with the archives of stores that are gone or left', () => {
      const [home, disk] = [unpack(release, process.env.HOME), newDisk()];
      const left = () => [snapshot(home, /^(?!code)/), onMachine('stores').stores.length];
      const before = left();
      const { exit, pending } = onMachine('mirror', disk);
      assert.deepEqual(left(), before);
      assert.deepEqual([exit, pending], [0, 0]);
      assert.equal(archiveFiles(disk, 'copies', 'session-shelved').length, 1);
      assert.equal(archiveFiles(disk, 'copies', 'session-left').length, Number(fs.existsSync(`${home}/code/left`)));
    });
  });
