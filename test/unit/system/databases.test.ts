import assert from 'node:assert/strict';
import { execFileSync, spawnSync } from 'node:child_process';
import * as fs from 'node:fs';
import * as path from 'node:path';
import * as z from 'zod';
import { indexFile } from '../../../src/keeper/records/index-files';
import { Connection } from '../../../src/system/sqlite/connection';
import { DatabaseFile } from '../../../src/system/sqlite/database-file';
import { cli, CLI, idsOf } from '../../support/cli';
import { CodexHome } from '../../support/codex-store';
import { HermesHome } from '../../support/hermes-store';
import { OpenClawAgent } from '../../support/openclaw-store';
import { PROJECT, scratchFolder } from '../../support/scratch';
import { handToOrdinaryUser } from '../../support/users';
import { TinyStore } from '../../support/tinyagents-store';
import { TestStore } from '../../support/vtcode-store';

/** A command that hangs is killed, so that it fails this test and does not stop the run. */
function run(program: string, { workspace }: { workspace: string }, ...args: string[]) {
  const options = { encoding: 'utf8', timeout: 60_000, killSignal: 'SIGKILL' } as const;
  const { stdout, signal } = spawnSync(process.execPath, [program, '--dir', workspace, '--json', ...args], options);
  assert.equal(signal, null);
  return JSON.parse(stdout);
}

describe('where our SQLite cannot work', () => {
  it('names a network or WSL path as the cause', () => {
    for (const share of ['\\\\server\\share', '\\\\wsl.localhost\\Ubuntu', '\\\\wsl$\\Ubuntu', '\\\\?\\UNC\\server\\a'])
      assert.throws(() => new Connection(`${share}\\state.db`, 'ro'), {
        code: 'no-sqlite',
        message: /state\.db is on a network or WSL path/,
      });
    assert.throws(() => new Connection('\\\\?\\C:\\missing.db', 'ro'), { code: 'EACCES' });
  });

  it('names a glibc that is too old, and still searches the other stores', function () {
    const build = scratchFolder();
    const binary = `${build}/native/sqlite/prebuilds/linux-${process.arch}/@photostructure+sqlite.glibc.node`;
    if (process.platform !== 'linux' || fs.existsSync('/etc/alpine-release')) this.skip();
    fs.cpSync(path.dirname(CLI), build, { recursive: true });
    // The real loader then refuses it, as that of an older system refuses the original.
    fs.writeFileSync(binary, fs.readFileSync(binary, 'latin1').replaceAll('GLIBC_2.29', 'GLIBC_9.29'), 'latin1');
    const [program, store] = [path.join(build, 'cli.js'), new TestStore()];
    const id = store.add();
    assert.deepEqual(idsOf(run(program, store, 'search', 'cart').hits), [id]);
    const { error } = run(program, new TinyStore(), 'status');
    assert.equal(error.code, 'no-sqlite');
    assert.match(error.message, /\(it needs glibc 9\.29, and this system's is older\)/);
  });
});

describe('a named pipe in the place of a file', () => {
  before(function () {
    if (process.platform === 'win32') this.skip();
  });
  function pipeAt(file: string): string {
    fs.mkdirSync(path.dirname(file), { recursive: true });
    fs.rmSync(file, { force: true });
    execFileSync('mkfifo', [file]);
    return file;
  }

  for (const [name, make, suffix] of [
    ['tinyagents', () => new TinyStore(), '-journal'],
    ['tinyagents', () => new TinyStore(), '-wal'],
    ['tinyagents', () => new TinyStore(), '-shm'],
    ['Hermes', () => new HermesHome(), '-journal'],
    ['OpenClaw', () => new OpenClawAgent(), '-journal'],
  ] as const) {
    it(`is named at the ${suffix} of ${name}`, () => {
      const store = make();
      const pipe = pipeAt(store.file + suffix);
      assert.deepEqual(run(CLI, store, 'status').error, { code: 'not-a-file', message: `Not a regular file: ${pipe}` });
    });
  }

  it("blocks removal where it hides Codex's pins", () => {
    const home = new CodexHome();
    home.add(1);
    const pipe = pipeAt(home.path('state_5.sqlite-journal'));
    const { sessions, blocked } = run(CLI, { workspace: home.root }, 'list');
    assert.equal(sessions.length, 1);
    assert.ok(blocked.includes(`Not a regular file: ${pipe}`), blocked);
  });

  it('leaves search working beside the index', () => {
    const store = new TestStore();
    const id = store.add();
    cli(store, 'search', 'cart');
    pipeAt(`${indexFile(process.env.SESSION_KEEPER_HOME!)}-journal`);
    assert.deepEqual(idsOf(run(CLI, store, 'search', 'cart').hits), [id]);
  });

  it("does not stop the search for stores at OpenHuman's pointer", () => {
    pipeAt(path.join(process.env.HOME!, '.openhuman/active_workspace.toml'));
    assert.equal(run(CLI, new TestStore(), 'stores').error, undefined);
  });
});

describe('a database at rest', () => {
  const settle = (file: string) => fs.utimesSync(file, 1e9, 1e9);

  for (const Store of [TinyStore, HermesHome, OpenClawAgent])
    it(`is listed without leaving a file beside it: ${Store.name}`, () => {
      const store = new Store();
      settle(store.file);
      assert.equal(cli(store, 'list').exit, 0);
      assert.deepEqual(fs.readdirSync(path.dirname(store.file)), [path.basename(store.file)]);
    });

  it("gets no file of ours beside it if it is another user's, just after a write or when a change is tried", function () {
    if (process.getuid?.() !== 0) this.skip();
    const store = new TinyStore();
    store.add({ daysOld: 100 });
    const reader = { workspace: store.workspace, uid: handToOrdinaryUser([store.workspace]) };
    fs.chownSync(store.file, 0, 0);
    fs.chmodSync(store.file, 0o644);
    assert.equal(cli(reader, 'prune', '--apply').error.code, 'read-only');
    // A time in whole seconds counts as fresh for two of them.
    const now = Math.floor(Date.now() / 1000);
    fs.utimesSync(store.file, now, now);
    assert.equal(cli(reader, 'list').sessions.length, 1);
    assert.deepEqual(fs.readdirSync(store.root), ['sessions.db']);
  });

  it('is read again with locks if its owner writes during a query', () => {
    const store = new TinyStore();
    settle(store.file);
    const [database, counts] = [new DatabaseFile(store.file), [] as number[]];
    const count = database.snapshot((connection) => {
      counts.push(connection.number('SELECT count(*) FROM sessions'));
      if (counts.length === 1) store.add();
      return counts.at(-1);
    });
    database.close();
    assert.deepEqual([count, counts], [1, [0, 1]]);
  });

  it('shows a commit that lies only in the log, though the connection is older', async () => {
    const store = new TinyStore();
    const id = store.add();
    settle(store.file);
    const database = new DatabaseFile(store.file);
    const status = () => database.read((connection) => connection.column(z.string(), 'SELECT status FROM sessions'));
    assert.deepEqual(status(), ['completed']);
    // Killed, so that it cannot move the commit into the file. Waiting here also keeps our connection open.
    const script = `new (require('@photostructure/sqlite').DatabaseSync)(process.argv[1])
      .exec("UPDATE sessions SET status = 'failed' WHERE id = '${id}'"); process.kill(process.pid, 'SIGKILL')`;
    spawnSync(process.execPath, ['-e', script, store.file], { cwd: PROJECT });
    assert.deepEqual(status(), ['failed']);
    database.close();
  });
});
