import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { storeVariables } from '../../../../src/stores/agents';
import { localFolderOf } from '../../../../src/system/data-folder';
import { tryLockFolder } from '../../../../src/system/locks';
import { runCli } from '../../../support/cli';
import { cronUserForEachTest, folderWithCrontab } from '../../../support/cron';
import { PROJECT, scratchFolder, writeFile } from '../../../support/scratch';

const SWEEP = 'sweep --all --apply --if-due';
const OTHERS =
  'MAILTO=me\n\n# caf\xe9 \xff\r\n  5 4 * * * echo \\r\b 100\\% \t\n0 0 * * * session-keeper sweep --apply\n';

describe("the timer's schedule", () => {
  const user = cronUserForEachTest();
  const withArguments = (command: string, args: string) => user().runLikeCron(command.replace(SWEEP, args));

  it('adds one entry however often it is turned on, and leaves the others byte for byte', () => {
    user().crontab = OTHERS;
    user().cli(['timer', 'on']);
    const { exit, installed, entry, command, lastRunAt, lastResult } = user().cli(['timer', 'on']);
    assert.deepEqual([exit, installed, lastRunAt, lastResult], [0, true, null, null]);
    assert.equal(entry, `*/15 * * * * ${command} >/dev/null 2>&1 # session-keeper timer`);
    assert.ok(command.endsWith(SWEEP));
    assert.equal(user().crontab, `${OTHERS}${entry}\n`);

    user().crontab += '@daily true\n';
    const off = user().cli(['timer', 'off']);
    assert.deepEqual([off.exit, off.installed, off.command, off.trouble], [0, false, null, null]);
    assert.equal(user().crontab, `${OTHERS}@daily true\n`);
    assert.deepEqual(fs.readdirSync(path.join(localFolderOf(process.env.SESSION_KEEPER_HOME!), 'command-line')), []);
  });

  it('writes nothing for "status", or for "off" with nothing installed', () => {
    for (const action of ['status', 'off']) {
      const { exit, installed, hasScheduler } = user().cli(['timer', action]);
      assert.deepEqual([exit, installed, hasScheduler], [0, false, true]);
    }
    assert.match(user().runLikeCron('crontab -l').stderr, /no crontab/);
    assert.ok(!fs.existsSync(process.env.SESSION_KEEPER_HOME!));
  });

  it("starts the command line from cron's environment, with the data folder and the agents' variables", () => {
    const HOME = (process.env.HOME = path.join(user().home, `it's 100% "odd" $HOME é=!`));
    const SESSION_KEEPER_HOME = path.join(HOME, 'data');
    const env = { SESSION_KEEPER_HOME, VTCODE_HOME: "/a b/'c'\\", PATH: '.:/opt/git:/usr/bin:/bin' };
    writeFile(path.join(user().home, 'package.json'), '{ "type": "module" }');
    writeFile(path.join(path.dirname(user().install()), 'package.json'), '{}');
    const { command } = user().cli(['timer', 'on'], { env });
    assert.doesNotMatch(user().crontab, /[^\\]%/);
    const seen = JSON.parse(withArguments(command, 'timer status --json').stdout);
    assert.deepEqual([seen.installed, seen.command], [true, command]);

    writeFile(path.join(localFolderOf(SESSION_KEEPER_HOME), 'command-line/session-keeper'), '#!/bin/sh\nexec env\n');
    const variables = user().runLikeCron(command).stdout.split('\n');
    for (const line of [
      `VTCODE_HOME=${env.VTCODE_HOME}`,
      `XDG_STATE_HOME=${process.env.XDG_STATE_HOME}`,
      `SESSION_KEEPER_MANAGED_DIR=${process.env.SESSION_KEEPER_MANAGED_DIR}`,
      'PATH=/opt/git:/usr/bin:/bin',
    ])
      assert.ok(variables.includes(line), line);
  });

  it('refuses a path that a crontab cannot hold, before it writes anything', () => {
    for (const name of ['two\nlines', 'back\\slash']) {
      const HOME = path.join(user().home, name);
      assert.equal(user().cli(['timer', 'on'], { env: { HOME } }).error.code, 'unquotable');
      assert.deepEqual([user().crontab, [HOME, process.env.SESSION_KEEPER_HOME!].filter(fs.existsSync)], ['', []]);
    }
  });

  it("starts while the data folder's disk is away, fails with the cause, and can be turned off", () => {
    const { command } = user().cli(['timer', 'on']);
    const data = process.env.SESSION_KEEPER_HOME!;
    fs.renameSync(data, `${data}-away`);
    const { status, stderr } = user().runLikeCron(command);
    assert.deepEqual([status, stderr.includes(`The data folder ${data},`), fs.existsSync(data)], [1, true, false]);
    fs.renameSync(`${data}-away`, data);
    assert.equal(user().runLikeCron(command).status, 0);
    fs.renameSync(data, `${data}-away`);
    assert.deepEqual([user().cli(['timer', 'off']).exit, user().crontab, fs.existsSync(data)], [0, '', false]);
  });

  it('goes on after the system has wiped the caches', () => {
    const { command } = user().cli(['timer', 'on'], { env: { SESSION_KEEPER_HOME: '' } });
    user().cli(['stores'], { env: { SESSION_KEEPER_HOME: '' } });
    fs.rmSync(path.join(user().home, '.cache'), { recursive: true });
    assert.equal(user().runLikeCron(command).status, 0);
  });

  it('does not start a run while the last one is still going', () => {
    const { command } = user().cli(['timer', 'on']);
    const release = tryLockFolder(path.join(process.env.SESSION_KEEPER_HOME!, 'timer'), () => '')!;
    const { status, stdout, stderr } = withArguments(command, 'timer status');
    release();
    assert.deepEqual([status, stdout], [0, '']);
    assert.match(stderr, /has not finished yet/);
    assert.match(withArguments(command, 'timer status').stdout, /^Timer: On, has not run yet/);
  });

  it('never writes a crontab that it could not read', () => {
    user().cli(['timer', 'on']);
    const before = user().crontab;
    const failing =
      '#!/bin/sh\n[ "$1" = -l ] && { echo "fopen: I/O error" >&2; exit 1; }\nexec /usr/bin/crontab "$@"\n';
    const env = { PATH: folderWithCrontab(failing) };
    const on = user().cli(['timer', 'on'], { env });
    assert.deepEqual([on.exit, on.schedulerProblem], [1, 'Your crontab cannot be read (fopen: I/O error).']);
    assert.equal(user().cli(['timer', 'off'], { env }).error.code, 'scheduler-failed');
    assert.equal(user().crontab, before);
  });

  it('says so if there is no crontab program, takes none from the working folder, and gives a line that works', () => {
    fs.chmodSync(writeFile(path.join(user().home, 'crontab'), '#!/bin/sh\n: > "$HOME/ran"\n'), 0o755);
    const env = { PATH: ':.:/nowhere' };
    const { exit, installed, hasScheduler, schedulerProblem, command } = user().cli(['timer', 'on'], { env });
    assert.deepEqual([exit, installed, hasScheduler], [1, false, false]);
    assert.match(schedulerProblem, /has no scheduler/);
    assert.ok(!fs.existsSync(path.join(user().home, 'ran')));
    assert.equal(withArguments(command, '--version').status, 0);
    assert.equal(user().cli(['timer', 'off'], { env }).exit, 0);
  });
});

describe('the timer, for any user', () => {
  it('passes on why crontab refuses, as it does in every other test', () => {
    assert.match(spawnSync('crontab', ['-l'], { cwd: scratchFolder(), encoding: 'utf8' }).stderr, /may not use/);
    const { status, stdout } = runCli(['timer', 'on']);
    assert.equal(status, 1);
    assert.match(stdout, /^The timer is off\..*may not use the real crontab.*\nAnother scheduler.*\n.*--if-due\n$/);
  });

  it('carries every variable that a store reads', () => {
    const stores = path.join(PROJECT, 'src/stores');
    const read = (fs.readdirSync(stores, { recursive: true }) as string[])
      .filter((file) => file.endsWith('.ts'))
      .flatMap(
        (file) =>
          fs.readFileSync(path.join(stores, file), 'utf8').match(/process\.env\.\w+|\{.*\} = process\.env/g) ?? [],
      )
      .flatMap((use) => use.match(/\b[A-Z][A-Z_]+\b/g) ?? []);
    assert.deepEqual(
      read.filter((name) => !storeVariables().includes(name)),
      [],
    );
  });
});
