import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { trackedUnder } from '../../../src/system/git';
import { scratchFolder, writeFile } from '../../support/scratch';

describe('the files that git tracks in a store', () => {
  const names = ['a', 'é'.repeat(100), `${'x'.repeat(200)}/${'y'.repeat(60)}`];

  function storeIn(top: string, hash = 'sha1') {
    const root = path.join(scratchFolder(), 'store');
    const files = names.map((name) => writeFile(path.join(root, 'projects', name), 'text'));
    const git = (...args: string[]) => execFileSync('git', args, { cwd: path.join(root, top) });
    git('init', '-q', `--object-format=${hash}`);
    git('-c', 'core.longpaths=true', 'add', '-A');
    // This makes an entry with extended flags.
    git('add', '-N', writeFile(path.join(root, 'projects/0'), 'text'));
    writeFile(path.join(root, 'projects/untracked'), 'text');
    const tracked = [...files, path.dirname(files[2]!), path.join(root, 'projects'), path.join(root, 'projects/0')];
    return { root, tracked: new Set(tracked) };
  }

  for (const top of ['..', '.', 'projects'])
    for (const hash of ['sha1', 'sha256'])
      it(`are the same with git and without, in a ${hash} repository at "${top}"`, async () => {
        const { root, tracked } = storeIn(top, hash);
        for (const mayRunGit of [true, false]) assert.deepEqual(await trackedUnder(root, { mayRunGit }), tracked);
      });

  it('are unknown if the index is cut short', async () => {
    const { root } = storeIn('.');
    fs.truncateSync(path.join(root, '.git/index'), 100);
    await assert.rejects(trackedUnder(root, { mayRunGit: false }), /unknown which files/);
  });
});
