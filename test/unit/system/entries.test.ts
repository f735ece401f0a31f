import assert from 'node:assert/strict';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { removeTree, removeTreeInBackground } from '../../../src/system/entries';
import { ClaudeHome, turn } from '../../support/claude-code-store';
import { cli } from '../../support/cli';
import { asIfOn } from '../../support/other-system';
import { scratchFolder, writeFile } from '../../support/scratch';
import { asOrdinaryUser, handToOrdinaryUser } from '../../support/users';

for (const remove of [removeTree, removeTreeInBackground]) {
  describe(remove.name, () => {
    it('takes read-only folders and names that are no text, and follows no link', async () => {
      const [tree, outside] = [path.join(scratchFolder(), 'José'), writeFile(path.join(scratchFolder(), 'mine'), 'x')];
      writeFile(path.join(tree, 'locked/file'), 'x');
      fs.writeFileSync(Buffer.concat([Buffer.from(`${tree}/`), Buffer.from([0xff])]), 'x');
      fs.symlinkSync(path.dirname(outside), path.join(tree, 'link'));
      fs.chmodSync(path.join(tree, 'locked'), 0);
      await asOrdinaryUser([tree, outside], async () => remove(tree));
      assert.deepEqual([tree, outside].filter(fs.existsSync), [outside]);
    });

    it('goes on past a folder that it cannot list, and then names it', async function () {
      const tree = path.join(scratchFolder(), 'tree');
      for (const name of ['a', 'z']) writeFile(path.join(tree, name, 'file'), 'x');
      if (handToOrdinaryUser([tree]) === undefined) this.skip();
      const closed = path.join(tree, 'm');
      fs.mkdirSync(closed, 0o700);
      process.seteuid!(65534);
      const removal = (async () => remove(tree))().finally(() => process.seteuid!(0));
      await assert.rejects(removal, { code: 'EACCES', path: closed });
      assert.deepEqual(fs.readdirSync(tree), ['m']);
    });
  });
}

describe('removing and restoring on Windows', () => {
  it('waits out a virus scanner, which holds each thing at the first try', () => {
    const home = new ClaudeHome();
    const id = home.add(turn('Old'), { daysOld: 90 });
    const scanner = `for (const name of ['renameSync', 'unlinkSync', 'openSync']) {
      const [real, tried] = [fs[name], new Set()];
      fs[name] = (file, second, ...rest) => {
        if (tried.has(file) || (name === 'openSync' && !file.endsWith('session.json'))) return real(file, second, ...rest);
        if (name === 'openSync' && second !== 0x10000000) return real(file, second, ...rest);
        tried.add(file);
        throw refused(name === 'openSync' ? 'EBUSY' : 'EPERM', name, file);
      };
    }`;
    const run = (...args: string[]) => asIfOn('win32', () => cli({ workspace: home.root }, ...args), scanner);
    assert.deepEqual(run('prune', '--max-age-days', '30', '--apply').removed, [id]);
    assert.deepEqual(run('undo').restored, [id]);
    assert.deepEqual(run('archive', id).archived, [id]);
    assert.deepEqual(run('restore', id).restored, [id]);
  });

  it('frees the rest, where one folder cannot be listed', () => {
    const home = new ClaudeHome();
    home.add();
    const [, other] = ['temp_git_1/closed/file', 'temp_git_2/file'].map((name) => home.file(`plugins/cache/${name}`));
    for (const name of ['temp_git_1/closed', 'temp_git_1', 'temp_git_2'])
      fs.utimesSync(path.join(home.root, 'plugins/cache', name), 0, 0);
    const closed = `const { readdirSync } = fs;
      fs.readdirSync = (folder, options) => {
        if (String(folder).endsWith('closed')) throw refused('EPERM', 'scandir', folder);
        return readdirSync(folder, options);
      };`;
    asIfOn('win32', () => cli({ workspace: home.root }, 'free', '--apply'), closed);
    assert.ok(!fs.existsSync(other));
  });
});
