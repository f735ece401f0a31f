import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import * as fs from 'node:fs';
import { hostname } from 'node:os';
import * as path from 'node:path';
import { GIB } from '../../../src/core/sizes';
import { ClaudeHome, turn } from '../../support/claude-code-store';
import { cli, runCli } from '../../support/cli';
import { asIfOn } from '../../support/other-system';
import { writeFile } from '../../support/scratch';
import { TestStore } from '../../support/vtcode-store';

describe("Claude Code's processes", () => {
  const WITHOUT_PROC = `const { readFileSync } = fs;
    fs.readFileSync = (file, options) => readFileSync(String(file).startsWith('/proc/') ? '/missing' : file, options);`;

  for (const [platform, pidDomain] of [
    ['darwin', 'darwin'],
    ['win32', `win32:${hostname().toUpperCase()}`],
  ] as const) {
    it(`are seen to run or to have ended on ${platform}`, () => {
      const home = new ClaudeHome();
      const [running, ended] = [1, 2].map((days) => home.add(turn('Fix it'), { daysOld: 27 + days }));
      home.open(running, { pidDomain, procStart: 'Sat Sep  5 19:09:47 2026' });
      home.open(ended, { pidDomain, pid: spawnSync('true').pid });
      const { sessions, notes } = asIfOn(platform, () => cli({ workspace: home.root }, 'list'), WITHOUT_PROC);
      assert.deepEqual(
        sessions.map(({ id, state }) => [id, state]),
        [
          [running, 'live'],
          [ended, 'completed'],
        ],
      );
      assert.deepEqual([sessions[1].atRisk, JSON.stringify(notes).includes('elsewhere')], [true, false]);
    });
  }

  it('hide no deletion date where we cannot see them', () => {
    const home = new ClaudeHome();
    home.open(home.add(turn('Fix it'), { daysOld: 28 }), { pidDomain: 'linux:container:pid:[1]' });
    const [{ state, atRisk }] = cli({ workspace: home.root }, 'list').sessions;
    assert.deepEqual([state, atRisk], ['live', true]);
  });
});

describe('a name that only some systems allow', () => {
  it('comes back from the trash and the archive as it was', () => {
    const home = new ClaudeHome();
    const id = home.add(turn('Old'), { daysOld: 90 });
    const files = ['a:b.txt', 'c\\d.txt', 'e\nf.txt'].map((name) => home.beside(id, `tool-results/${name}`));
    const run = (...args: string[]) => cli({ workspace: home.root }, ...args);
    assert.deepEqual([run('prune', '--max-age-days', '30', '--apply').removed, run('undo').restored], [[id], [id]]);
    assert.deepEqual([run('archive', id).archived, run('restore', id).restored], [[id], [id]]);
    assert.deepEqual(files.filter(fs.existsSync), files);
  });

  it('is restored on Windows with a stand-in for its colon', () => {
    const store = new TestStore();
    const id = store.add();
    writeFile(store.file(id, 'derived/12:30.txt'), 'notes');
    cli(store, 'archive', id);
    assert.deepEqual(asIfOn('win32', () => cli(store, 'restore', id)).restored, [id]);
    assert.equal(fs.readFileSync(store.file(id, 'derived/12\uf03a30.txt'), 'utf8'), 'notes');
  });
});

describe('on macOS', () => {
  it('names Full Disk Access before the timer is turned on, and when a protected folder is refused', () => {
    const store = new TestStore(path.join(process.env.HOME!, 'Documents/shop'));
    store.add();
    assert.match(asIfOn('darwin', () => runCli(['--dir', store.workspace, 'setup'])).stdout, /cron Full Disk Access/);
    const denied = `const { readdirSync } = fs;
      fs.readdirSync = (folder, options) => {
        if (String(folder).endsWith('.vtcode/sessions')) throw refused('EPERM', 'scandir', folder);
        return readdirSync(folder, options);
      };`;
    assert.match(asIfOn('darwin', () => cli(store, 'list'), denied).error.message, /Full Disk Access/);
  });

  it('allows for purgeable space, unless hardly any is really free', () => {
    const store = new TestStore();
    store.add();
    const isLow = (freeGiB: number, finderSays: string): boolean => {
      const disk = `fs.promises.statfs = async () => ({ bsize: ${GIB}, blocks: 500, bavail: ${freeGiB} });
        const programs = require('node:child_process'), { execFile } = programs;
        programs.execFile = (program, args, ...rest) =>
          program.endsWith('osascript') ? execFile('/bin/echo', ['${finderSays}'], ...rest) : execFile(program, args, ...rest);`;
      return asIfOn('darwin', () => cli(store, 'status'), disk).low;
    };
    assert.deepEqual([isLow(8, `${44 * GIB}`), isLow(8, 'error'), isLow(1, `${44 * GIB}`)], [false, true, true]);
  });
});
