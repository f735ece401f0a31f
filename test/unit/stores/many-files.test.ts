import assert from 'node:assert/strict';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { readCopy } from '../../support/archive';
import { ClaudeHome, DAY } from '../../support/claude-code-store';
import { cli } from '../../support/cli';
import { scratchFolder, writeFile } from '../../support/scratch';
import { TestStore } from '../../support/vtcode-store';

describe('a session of over 100,000 files', () => {
  const FOLDERS = 10;
  let many: string;
  before(() => {
    many = scratchFolder();
    for (let folder = 0; folder < FOLDERS; folder++) {
      // Links are the quickest files to make. Long names make a list of them all too large for the heap below.
      const first = writeFile(path.join(many, `${folder}`, 'first'), '', Date.now() - 90 * DAY);
      for (let n = 0; n < 10_000; n++) fs.linkSync(first, first + `${n}`.padEnd(200, '-'));
    }
  });
  const moveTo = (place: string): void => {
    fs.mkdirSync(path.dirname(place), { recursive: true });
    fs.renameSync(many, place);
    many = place;
  };
  afterEach(() => delete process.env.NODE_OPTIONS);

  it('gets a copy with all of them', () => {
    const store = new TestStore();
    const id = store.add();
    moveTo(store.file(id, 'derived'));
    assert.deepEqual(cli(store, 'pin', id).copied, [id]);
    assert.ok(readCopy(cli(store, 'list', '--archived').sessions[0].path).files.size > 100_000);
  });

  it('goes to the trash and comes back in little memory', () => {
    const home = new ClaudeHome();
    const id = home.add(undefined, { daysOld: 90 });
    moveTo(home.logOf(id).replace(/\.jsonl$/, '/tool-results'));
    process.env.NODE_OPTIONS = '--max-old-space-size=40';
    assert.deepEqual(cli({ workspace: home.root }, 'prune', '--max-age-days', '30', '--apply').removed, [id]);
    assert.equal(cli({ workspace: home.root }, 'undo').exit, 0);
    assert.equal(fs.readdirSync(many).length, FOLDERS);
  });
});
