import assert from 'node:assert/strict';
import { execFile, execFileSync } from 'node:child_process';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { promisify } from 'node:util';
import { version } from '../../../../package.json';
import { DAY, isoTime } from '../../../../src/core/times';
import { localFolderOf } from '../../../../src/system/data-folder';
import { subfoldersOf } from '../../../../src/system/files';
import { KeeperClient } from '../../../../src/worker/client';
import { runCli } from '../../../support/cli';
import { cronUserForEachTest } from '../../../support/cron';
import { bytesUnder, PROJECT, readJson, writeFile } from '../../../support/scratch';
import { mountSmallDisk } from '../../../support/small-disk';
import { TestStore } from '../../../support/vtcode-store';

const folder = () => path.join(localFolderOf(process.env.SESSION_KEEPER_HOME!), 'command-line');

describe('the launcher', () => {
  const user = cronUserForEachTest();
  const launch = (args: string) => user().runLikeCron(`${folder()}/session-keeper ${args}`);

  function release(number: string): string {
    const script = user().install(`extension-${number}`);
    for (const bundle of ['cli-help.js', 'cli-main.js'].map((name) => path.join(path.dirname(script), name)))
      fs.writeFileSync(bundle, fs.readFileSync(bundle, 'utf8').replaceAll(`"${version}"`, `"${number}"`));
    return script;
  }

  it('works once the extension is deleted, with the libraries that load later', () => {
    const store = new TestStore();
    const id = store.add({ turns: [{ prompt: 'Where do zebras sleep?' }] });
    user().own(path.dirname(store.workspace));
    user().cli(['timer', 'on']);
    fs.rmSync(path.dirname(user().install()), { recursive: true });
    assert.ok(launch(`--dir ${store.workspace} search zebras --json`).stdout.includes(id));
    assert.equal(launch(`--dir ${store.workspace} pin ${id}`).status, 0);
    launch('timer status');
    assert.equal(subfoldersOf(folder()).length, 1);
  });

  it("copies only this machine's binaries, and none into the data folder", () => {
    user().cli(['timer', 'on']);
    const binaries = fs
      .readdirSync(folder(), { recursive: true, encoding: 'utf8' })
      .filter((name) => name.endsWith('.node'));
    assert.deepEqual(
      binaries.map((name) => name.includes(`${process.platform}-${process.arch}`)),
      [true, true],
    );
    assert.ok(bytesUnder(folder()) < 8e6);
    assert.ok(bytesUnder(process.env.SESSION_KEEPER_HOME!) < 1000);
  });

  it('leaves no part of a copy on a disk that is too small for it', function () {
    process.env.HOME = mountSmallDisk(this, '4m');
    assert.equal(JSON.parse(runCli(['timer', 'on', '--json']).stdout).error.code, 'ENOSPC');
    assert.deepEqual([fs.readdirSync(folder()), fs.existsSync(process.env.SESSION_KEEPER_HOME!)], [[], false]);
  });

  it('moves to a newer release and never back, and keeps the old copy for a day', () => {
    const [newer, older] = [release('1.10.0'), release('1.9.0')];
    user().cli(['timer', 'on'], { script: older });
    user().cli(['timer', 'status'], { script: newer });
    user().cli(['timer', 'on'], { script: older });
    assert.equal(launch('--version').stdout, '1.10.0\n');
    assert.equal(subfoldersOf(folder()).length, 2);
    user().cli(['timer', 'status', '--now', isoTime(Date.now() + 2 * DAY)], { script: older });
    assert.match(subfoldersOf(folder()).join(), /^1\.10\.0-\d+$/);
  });

  it('takes the Node on PATH when its own is gone, until it is given another', () => {
    const node = path.join(user().home, 'server-node');
    fs.copyFileSync(process.execPath, node);
    user().cli(['timer', 'on'], { node });
    fs.rmSync(node);
    const line = `PATH=${path.dirname(process.execPath)} ${folder()}/session-keeper --version`;
    assert.equal(user().runLikeCron(line).stdout, `${version}\n`);
    user().cli(['timer', 'status']);
    assert.equal(readJson(path.join(folder(), 'launcher.json')).node, process.execPath);
  });

  it('is whole when several turn the timer on at once', async () => {
    const options = { ...user().ids, cwd: user().home, env: { ...process.env, PATH: '/usr/bin' } };
    const scripts = [release('1.0.0'), release('3.0.0'), release('2.0.0')];
    await Promise.all(scripts.map((script) => promisify(execFile)(process.execPath, [script, 'timer', 'on'], options)));
    assert.equal(launch('--version').stdout, '3.0.0\n');
    assert.equal(user().crontab.match(/\n/g)!.length, 1);
  });
});

describe('the command on PATH', () => {
  const file = () => path.join(process.env.HOME!, '.local/bin/session-keeper');

  async function install(...foldersOnPath: string[]) {
    process.env.PATH = [...foldersOnPath, process.env.PATH].join(path.delimiter);
    const client = new KeeperClient(path.join(PROJECT, 'dist/worker.js'), () => undefined);
    return client.call('installCommandLine', { frontEnd: 'editor' }, undefined).finally(() => client.dispose());
  }

  it('says if its name will not find it, and outlasts "timer off"', async () => {
    assert.match((await install()).caveat!, /Add .*\.local\/bin to your PATH/);
    assert.deepEqual(await install(path.dirname(file())), { file: file(), caveat: null });
    execFileSync('session-keeper', ['timer', 'off']);
    assert.equal(execFileSync('session-keeper', ['--version'], { encoding: 'utf8' }), `${version}\n`);

    const other = writeFile(path.join(process.env.HOME!, 'npm/session-keeper'), '#!/bin/sh\n');
    fs.chmodSync(other, 0o755);
    assert.match((await install(path.dirname(other))).caveat!, /npm\/session-keeper comes earlier/);
  });

  it("never replaces another program's file or link", async () => {
    writeFile(file(), 'mine');
    await assert.rejects(install(), { code: 'name-taken' });
    assert.equal(fs.readFileSync(file(), 'utf8'), 'mine');
    fs.rmSync(file());
    fs.symlinkSync('nowhere', file());
    await assert.rejects(install(), { code: 'name-taken' });
  });
});
