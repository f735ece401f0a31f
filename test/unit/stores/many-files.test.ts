import assert from 'node:assert/strict';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { MAX_MEMBERS } from '../../../src/stores/files/members';
import { ClaudeHome, DAY } from '../../support/claude-code-store';
import { cli } from '../../support/cli';
import { scratchFolder, writeFile } from '../../support/scratch';
import { TestStore } from '../../support/vtcode-store';

describe('a session with too many files to copy', () => {
  const FOLDERS = 10;
  let many: string;
  before(() => {
    many = scratchFolder();
    for (let folder = 0; folder < FOLDERS; folder++) {
      // Links are the quickest files to make. Long names make a list of them all too large for the heap below.
      const first = writeFile(path.join(many, `${folder}`, 'first'), '', Date.now() - 90 * DAY);
      for (let n = 0; n < MAX_MEMBERS / FOLDERS; n++) fs.linkSync(first, first + `${n}`.padEnd(200, '-'));
    }
  });
  const moveTo = (place: string): void => {
    fs.mkdirSync(path.dirname(place), { recursive: true });
    fs.renameSync(many, place);
    many = place;
  };
  afterEach(() => delete process.env.NODE_OPTIONS);

  it('is pinned but not archived, with the cause, while the others are copied', () => {
    const store = new TestStore();
    const [huge, small] = [store.add(), store.add()];
    moveTo(store.file(huge, 'derived'));
    const pinned = cli(store, 'pin', huge, small);
    assert.match(JSON.stringify(pinned), /over 100,000 files and folders/);
    assert.ok(fs.existsSync(store.file(huge, 'retention-pin.json')));
    assert.deepEqual(
      cli(store, 'list', '--archived').sessions.map(({ id }: { id: string }) => id),
      [small],
    );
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
