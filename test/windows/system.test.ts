import assert from 'node:assert/strict';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { starterText } from '../../src/system/scheduler/task-scheduler';
import { called, ClaudeHome, returned, turn } from '../support/claude-code-store';
import { idsOf } from '../support/cli';
import { scratchFolder, writeFile } from '../support/scratch';
import { TestStore } from '../support/vtcode-store';
import { RULE } from './stores';
import {
  cli,
  cliWith,
  commandsOn,
  describeOnWindows,
  inHome,
  inPrefix,
  local,
  runOnWindows,
  spelled,
  withSmallDrive,
} from './wine';

const shop = (): TestStore => new TestStore(inHome('Мой shop'));
/** A program that refuses our arguments, so that the outcome shows whether it ran. */
const standIn = (): Buffer => fs.readFileSync(inPrefix('drive_c/windows/system32/hostname.exe'));
const inRecords = (name: string): string => inHome('data/stores', fs.readdirSync(inHome('data/stores'))[0], name);

describeOnWindows('programs', () => {
  it("reads Claude Code's limit from the registry", () => {
    const [home, key] = [new ClaudeHome(inHome()), 'HKCU\\SOFTWARE\\Policies\\ClaudeCode'];
    home.add(turn('Fix it'), { daysOld: 6 });
    const variables = { SESSION_KEEPER_CLAUDE_MANAGED_DIR: '' };
    const riskNow = () => cliWith({ variables }, '--dir', spelled(home.root), 'list').sessions[0].risk;
    const before = riskNow();
    runOnWindows('reg', ['add', key, '/v', 'Settings', '/d', '{"cleanupPeriodDays": 7}', '/f']);
    const after = riskNow();
    runOnWindows('reg', ['delete', key, '/f']);
    assert.deepEqual([before, after], [null, 'sessions go 7 days after their last use']);
  });

  it('takes git only from an absolute entry of PATH, and only as an .exe', () => {
    const store = shop();
    store.add({ daysOld: 40 });
    fs.mkdirSync(path.join(store.workspace, '.git'));
    for (const folder of [store.root, store.workspace, inHome('Git bin')])
      writeFile(path.join(folder, 'git.exe'), standIn());
    for (const name of ['git.cmd', 'git.bat', 'git.exe.cmd']) writeFile(inHome('scripts', name), '@exit 0\r\n');
    const prune = (PATH: string): string =>
      JSON.stringify(cliWith({ cwd: store.workspace, variables: { PATH } }, 'prune', '--apply'));

    assert.match(prune(`.;.vtcode;;${spelled(inHome('scripts'))}`), /git is not installed/);
    assert.match(prune(`"${spelled(inHome('Git bin'))}"`), /which files git tracks in [^(]*\((?!git is not installed)/);
    assert.equal(store.ids().length, 1);
  });

  it("names an agent by npm's .cmd file, since PowerShell refuses the .ps1 beside it", () => {
    const home = new ClaudeHome(inHome());
    const id = home.add();
    for (const name of ['claude', 'claude.cmd', 'claude.ps1']) writeFile(inHome('npm', name), '');
    writeFile(inHome('native/claude.exe'), standIn());
    const commandWith = (...folders: string[]): string => {
      const PATH = folders.map((name) => spelled(inHome(name))).join(';');
      return cliWith({ variables: { PATH } }, '--dir', spelled(home.root), 'resume', id).command;
    };
    assert.match(commandWith('npm', 'native'), /(^|; )claude\.cmd --resume /);
    assert.match(commandWith('native', 'npm'), /(^|; )claude --resume /);
  });

  it("starts the timer's task through wscript, which hands on its exit code", () => {
    const program = spelled(writeFile(inHome('run.cmd'), '@if "%2"=="--all" exit 3\r\n'));
    const starter = writeFile(inHome('run.js'), starterText({ program, args: ['sweep', '--all'] }));
    // The task also names the engine, which Wine's wscript does not understand.
    assert.equal(runOnWindows('wscript', ['//B', spelled(starter)]).status, 3);
  });

  it("does a run through the timer's scripts, which start nothing from the working folder", () => {
    const store = shop();
    // Wine's cmd reads batch files in one code page only, so these must lie at a plain path.
    const home = path.join(scratchFolder(), 'my home');
    fs.mkdirSync(home);
    // Wine's schtasks shows nothing, and can leave its output open for a minute, so it is hidden.
    const variables = { USERPROFILE: spelled(home), SESSION_KEEPER_HOME: spelled(path.join(home, 'data')) };
    const start = { cwd: store.workspace, variables: { ...variables, SystemRoot: 'C:\\none' } };
    cliWith(start, 'keep-everything', 'on');
    const state = path.join(home, 'AppData/Local/session-keeper/State');
    const programs = path.join(state, fs.readdirSync(state)[0]);
    const script = spelled(path.join(programs, 'run.cmd'));
    assert.equal(cliWith(start, 'timer', 'on').command, `"${script}" sweep --all --apply --if-due`);

    // The Node that wrote the scripts is gone, as after an update.
    const launcher = path.join(programs, 'command-line/session-keeper.cmd');
    fs.writeFileSync(launcher, fs.readFileSync(launcher, 'utf8').replace(/"program=[^"]*"/, '"program=C:\\gone.exe"'));
    const task = local(script);
    const PATH = `.;${spelled(path.dirname(process.env.WINDOWS_NODE!))}`;
    fs.writeFileSync(task, fs.readFileSync(task, 'utf8').replace(/"PATH=[^"]*"/, `"PATH=${PATH}"`));
    writeFile(path.join(store.workspace, 'chcp.bat'), '@echo > ran\r\n');
    writeFile(path.join(store.workspace, 'node.exe'), standIn());
    const id = store.add();
    const { status, stderr } = runOnWindows(
      'cmd',
      ['/c', 'call', script, 'sweep', '--all', '--apply', '--if-due'],
      start,
    );
    assert.equal(status, 0, stderr);
    assert.ok(!fs.existsSync(path.join(store.workspace, 'ran')));
    assert.deepEqual(idsOf(cliWith(start, 'list', '--archived').sessions), [id]);
    assert.equal(cliWith(start, 'timer', 'off').exit, 0);
    assert.deepEqual([task, launcher].filter(fs.existsSync), []);
  });
});

describeOnWindows('our own records', () => {
  it('repairs a backfill ledger whose last line is torn', () => {
    const store = shop();
    store.add({ daysOld: 3, turns: [{ prompt: RULE }] });
    cli(store, 'backfill', '--apply');
    const ledger = inRecords('backfill/batches.jsonl');
    fs.appendFileSync(ledger, '{"version":1,"lines":[{"ha');
    store.add({ daysOld: 2, turns: [{ prompt: 'Never push to the wombat branch.' }] });
    assert.equal(cli(store, 'backfill', '--apply').exit, 0);
    const batches = fs.readFileSync(ledger, 'utf8').trimEnd().split('\n');
    assert.deepEqual(
      batches.map((line) => JSON.parse(line).lines[0].text),
      [RULE, 'Never push to the wombat branch.'],
    );
  });

  it('leaves no torn line in the journal when the disk fills up', () => {
    const store = shop();
    const id = store.add({ daysOld: 40 });
    cliWith({ cwd: store.workspace, variables: { FULL_DISK_AT: id } }, 'prune', '--apply');
    assert.equal(fs.readFileSync(inRecords('journal.jsonl'), 'utf8'), '');
    assert.deepEqual(cli(store, 'undo').restored, [id]);
  });

  it('removes them all on leaving a store', () => {
    const store = shop();
    store.add({ daysOld: 40 });
    const run = commandsOn(store.workspace);
    run('prune', '--apply');
    run('leave', '--apply');
    assert.deepEqual([fs.readdirSync(inHome('data/stores')), fs.readdirSync(store.root)], [[], ['sessions']]);
  });
});

describeOnWindows('a path in another case', () => {
  it('finds the archive of a project that is gone, and gives it to another', () => {
    const store = shop();
    const id = store.add();
    cli(store, 'pin', id);
    fs.rmSync(store.workspace, { recursive: true });
    assert.deepEqual(idsOf(cliWith({}, '--dir', withSmallDrive(store.workspace), 'list', '--archived').sessions), [id]);
    const clone = new TestStore(inHome('clone'));
    assert.equal(cli(clone, 'relink', withSmallDrive(store.workspace).toLowerCase()).archived, 1);
    assert.deepEqual(cliWith({}, '--dir', spelled(clone.workspace).toUpperCase(), 'restore', id).restored, [id]);
  });

  it('finds the sessions of a project, and those that changed a file', () => {
    const home = new ClaudeHome(inHome());
    const file = path.join(home.project, 'src/cart.ts');
    const ids = [spelled, withSmallDrive]
      .map((spell) =>
        home.add(
          [
            ...turn('Fix the cart'),
            called('c1', 'Edit', { file_path: spell(file) }),
            returned('c1', 'Done', { filePath: spell(file), structuredPatch: [] }),
          ],
          { project: spell(home.project) },
        ),
      )
      .sort();
    const found = (...filter: string[]) => idsOf(cli({ workspace: home.root }, 'search', ...filter).hits);
    assert.deepEqual(found('cart', '--project', withSmallDrive(home.project)), ids);
    assert.deepEqual(found('--changed', withSmallDrive(file)), ids);
    for (const end of ['src/cart.ts', 'SRC/Cart.ts']) assert.deepEqual(found('--changed', end), ids, end);
  });
});
