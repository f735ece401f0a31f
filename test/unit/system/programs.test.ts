import assert from 'node:assert/strict';
import { execFileSync, spawnSync } from 'node:child_process';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { trackedUnder } from '../../../src/system/git';
import { scriptText } from '../../../src/system/scripts';
import { scratchFolder, writeFile } from '../../support/scratch';

describe('a relative entry of PATH', () => {
  function projectWith(program: string): string {
    const project = scratchFolder();
    fs.chmodSync(writeFile(path.join(project, program), '#!/bin/sh\necho from-the-project\n'), 0o755);
    return project;
  }

  it('finds no git in a store', async () => {
    const project = projectWith('git');
    execFileSync('git', ['init', '--quiet', project]);
    execFileSync('git', ['-C', project, 'add', 'git']);
    process.env.PATH = `.::${process.env.PATH}`;
    assert.deepEqual([...(await trackedUnder(project))], [path.join(project, 'git')]);
  });

  it('finds no Node in a project for a launcher whose own is gone', () => {
    const script = scriptText({ program: '/gone/node', fallback: 'node', args: ['--version'] });
    const folder = path.dirname(process.execPath);
    // The second also leads to a real Node from the root folder, as `./bin` does on most systems.
    for (const entry of ['.', `.${folder}`]) {
      const [cwd, env] = [projectWith(path.join(entry, 'node')), { PATH: `${entry}:${folder}` }];
      const { stdout } = spawnSync('/bin/sh', ['-c', script], { cwd, env, encoding: 'utf8' });
      assert.equal(stdout.trim(), process.version, entry);
    }
  });
});
