import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { totalBytes } from '../../../../src/core/items';
import { KIB, MIB } from '../../../../src/core/sizes';
import { describeFreeable } from '../../../../src/core/wording/space';
import { ClaudeHome } from '../../../support/claude-code-store';
import { cli, runCli } from '../../../support/cli';
import { CodexHome, idOf, message, turn } from '../../../support/codex-store';
import { ask, reasonsOf } from '../../../support/keeper';
import { holdLock } from '../../../support/locks';
import { addFile, wordyTurn } from '../../../support/machine';
import { fillReportedPlaces, heap, repeatedPictures, taskOutputOf, type Homes } from '../../../support/reported-places';
import { scratchEnvironment, snapshot, writeFile } from '../../../support/scratch';
import { fillDisk, freeBytes, mountSmallDisk } from '../../../support/small-disk';
import { TinyStore } from '../../../support/tinyagents-store';
import { TestStore } from '../../../support/vtcode-store';

const assertNear = (got: number, expected: number): void =>
  assert.ok(Math.abs(got - expected) <= expected / 10, `${got} is not within 10% of ${expected}`);
const labelsOf = (rows: { label: string }[]): string[] => rows.map(({ label }) => label).sort();

describe('the places where agents leave gigabytes', () => {
  let disk: string, claude: ClaudeHome, codex: CodexHome, homes: Homes;
  let files: ReturnType<typeof fillReportedPlaces>;
  const free = (...args: string[]) => cli(claude, 'free', ...args);
  const left = () => Object.keys(files).filter((name) => fs.existsSync(files[name]));

  beforeEach(function () {
    disk = mountSmallDisk(this, '32m');
    Object.assign(process.env, scratchEnvironment(disk));
    [claude, codex] = [new ClaudeHome(disk), new CodexHome(disk)];
    homes = { home: disk, temporary: process.env.CLAUDE_CODE_TMPDIR!, session: claude.add() };
    files = fillReportedPlaces(homes, KIB);
    for (const { root } of [claude, codex]) cli({ workspace: root }, 'status');
  });

  it('are named, and each goes by its own rule, also with no byte free', () => {
    const { offers, held } = free();
    assert.deepEqual(
      offers.map(({ name, label, kind, loses }) => `${name}: ${label}: ${kind}${loses ? ', at a loss' : ''}`),
      [
        'Codex: Abandoned plugin downloads: leftovers',
        'Claude Code: Logs of MCP servers: leftovers',
        'Claude Code: Debug logs: leftovers',
        'Codex: Log of the terminal interface: leftovers',
        'Codex: Diagnostic logs: leftovers',
        'Claude Code: Abandoned plugin downloads: leftovers',
        'Claude Code: Output of background tasks: output, at a loss',
        'Claude Code: Earlier versions of edited files: checkpoints, at a loss',
      ],
    );
    assert.ok(labelsOf(held).includes('Worktrees / shop'));
    assert.ok(Math.abs(32 * MIB - freeBytes(disk) - totalBytes([...offers, ...held])) <= 16 * KIB);
    assert.match(runCli(['--dir', claude.root, 'status']).stdout, /can take: Output of .*Debug logs \(200 KB\)/);

    fillDisk(disk);
    assertNear(free('--apply').freedBytes, freeBytes(disk));
    assert.deepEqual(left(), ['output', 'rewind', 'worktree']);
    assert.equal(free('--apply', '--also', 'output,checkpoints').exit, 0);
    assert.deepEqual([left(), fs.existsSync(claude.logOf(homes.session))], [['worktree'], true]);
  });

  it('stay while their agent runs, and a file that is open names its process', async () => {
    claude.open(homes.session);
    await holdLock(codex.lockOf(1));
    codex.add(1);
    await holdLock(files.mcp);
    const { held } = free('--apply', '--also', 'output,checkpoints');
    assert.deepEqual(
      left(),
      Object.keys(files).filter((name) => name !== 'codexClone'),
    );
    assert.match(held.find(({ label }) => label === 'Logs of MCP servers').why, /open in \w+ \(process \d+\)/);
  });

  it('give up no link, nothing new or pinned, and nothing that lies beside them', () => {
    const [own, pinned] = [path.join(disk, 'own'), claude.add()];
    const theirs = heap(path.join(own, 'tasks/b1.output'), KIB, { depth: 2 });
    const tasks = path.dirname(files.output);
    fs.symlinkSync(claude.logOf(homes.session), taskOutputOf(homes, 'subagent'));
    fs.symlinkSync(own, path.join(tasks, '../..', randomUUID()));
    fs.symlinkSync(own, path.join(claude.root, 'plugins/cache/temp_link'));
    fs.symlinkSync(own, path.join(path.dirname(files.codexClone), 'link'));
    fs.lutimesSync(path.join(path.dirname(files.codexClone), 'link'), 0, 0);
    heap(files.codexClone, KIB);
    const staying = [
      theirs,
      claude.logOf(homes.session),
      heap(path.join(tasks, '../scratchpad/notes.output'), KIB),
      heap(taskOutputOf(homes, 'new'), KIB, { daysOld: 0.5 }),
      heap(taskOutputOf({ ...homes, session: pinned }), KIB),
      heap(path.join(claude.root, 'file-history', pinned, 'a@v1'), KIB),
      heap(codex.path('.tmp/marketplaces/.staging/marketplace-backup-1/pack'), KIB),
      heap(path.join(claude.root, 'plugins/cache/official/pack'), KIB),
    ];
    cli({ workspace: claude.root }, 'pin', pinned);
    assert.equal(free('--apply', '--also', 'output,checkpoints').exit, 0);
    assert.deepEqual([left(), staying.filter(fs.existsSync)], [['worktree'], staying]);
    assert.ok(fs.lstatSync(taskOutputOf(homes, 'subagent')).isSymbolicLink());
  });

  it('are judged again at the moment of deletion', async () => {
    const { offers } = await ask(claude, 'spaceOn', { folder: disk, toTake: true });
    claude.open(homes.session);
    const [logs, own] = [path.dirname(files.mcp), path.join(disk, 'own')];
    fs.renameSync(logs, own);
    fs.symlinkSync(own, logs);
    const before = snapshot(disk, /^data|keeper/);
    for (const offer of offers.filter(({ root }) => root === claude.root))
      assert.deepEqual((await ask(claude, 'takeOffer', { offer })).done, []);
    assert.deepEqual(snapshot(disk, /^data|keeper/), before);
  });

  it('belong to no copy of a home, and go from another disk than the home’s', () => {
    const copy = new ClaudeHome();
    copy.add();
    cli(copy, 'status');
    assert.deepEqual(
      free().offers.filter(({ root }) => root === copy.root),
      [],
    );
    process.env.CLAUDE_CONFIG_DIR = copy.root;
    heap(files.output, KIB, { daysOld: 31 });
    fs.rmSync(claude.root, { recursive: true });
    const { exit, offers } = cli(codex, 'free', '--apply', '--also', 'output');
    assert.deepEqual([exit, offers.filter(({ root }) => root === claude.root)], [0, []]);
    assert.deepEqual(left(), ['worktree']);
  });

  for (const isNamed of [false, true])
    it(`spare the task output of a second home’s running session, ${isNamed ? 'and take that of its ended ones' : 'which we do not know'}`, () => {
      const second = new ClaudeHome(path.join(disk, 'work'));
      const [running, ended] = [second.add(), second.add()];
      const outputs = [running, ended].map((session) => heap(taskOutputOf({ ...homes, session }), 64 * KIB));
      second.open(running);
      if (isNamed) cli({ workspace: (process.env.CLAUDE_CONFIG_DIR = second.root) }, 'status');
      const { held } = free('--apply', '--also', 'output');
      assert.deepEqual([files.output, ...outputs].map(fs.existsSync), [false, true, !isNamed]);
      assert.equal(totalBytes(held.filter(({ label }) => /task/i.test(label))), (isNamed ? 64 : 128) * KIB);
    });

  it('keep the earlier versions of files in a kept store until the archive has them', () => {
    const home = { workspace: claude.root };
    cli(home, 'keep-everything', 'on');
    const later = heap(`${files.rewind}2`, KIB);
    const { skipped } = free('--apply', '--also', 'checkpoints');
    assert.deepEqual(Object.values(reasonsOf(skipped)), ['only-copy']);
    cli(home, 'sweep', '--apply');
    assert.deepEqual([free('--apply', '--also', 'checkpoints').exit, fs.existsSync(later)], [0, false]);
    cli(home, 'archive', homes.session);
    cli(home, 'restore', homes.session);
    assert.ok(fs.existsSync(later) && fs.existsSync(files.rewind));
  });

  it('count a hard link once, and free nothing where another link stays', () => {
    const fork = claude.add();
    const rewindBytes = () => totalBytes(free().offers.filter(({ kind }) => kind === 'checkpoints'));
    const link = path.join(claude.root, 'file-history', fork, 'a@v1');
    heap(`${link}.own`, 4 * KIB);
    fs.linkSync(files.rewind, link);
    heap(`${link}.own`, 4 * KIB);
    assert.equal(rewindBytes(), 304 * KIB);
    claude.open(fork);
    assert.equal(rewindBytes(), 0);
  });

  it('take all the links of a file to meet a target', () => {
    for (const fork of [claude.add(), claude.add()]) {
      const link = path.join(claude.root, 'file-history', fork, 'a@v1');
      heap(`${link}.own`, 4 * KIB);
      fs.linkSync(files.rewind, link);
      heap(`${link}.own`, 4 * KIB);
    }
    free('--apply', '--also', 'output');
    const before = freeBytes(disk);
    const { freedBytes } = free('--target', '200KB', '--apply', '--also', 'checkpoints');
    assert.ok(freedBytes >= 300 * KIB);
    assertNear(freedBytes, freeBytes(disk) - before);
  });

  it('let a session be archived after its debug log has gone, with repeated pictures counted once', () => {
    const pictures = repeatedPictures(6 * MIB);
    codex.add(1, { records: turn('Look', 'Done.', ...pictures.map((picture) => message('user', picture))) });
    claude.beside(homes.session, 'tool-results/long.txt', wordyTurn('', 2 * MIB).reply);
    const before = freeBytes(disk);
    const { offers, exit, freedBytes, removed } = free('--apply', '--also', 'archive-rest,output,checkpoints');
    assert.deepEqual([exit, removed.slice(-2).sort()], [0, [homes.session, idOf(1)].sort()]);
    assert.ok(offers.find(({ name, kind }) => name === 'Codex' && kind === 'archive-rest').bytes > 5 * MIB);
    for (const figure of [totalBytes(offers), freedBytes]) assertNear(figure, freeBytes(disk) - before);
  });

  it('count what only the user or git may remove, and find a log that the settings have moved', () => {
    const [project, moved] = [path.join(disk, 'app'), heap(path.join(disk, 'logs/codex-tui.log'), MIB)];
    codex.add(1, { project });
    codex.write('config.toml', `log_dir = ${JSON.stringify(path.dirname(moved))}`);
    writeFile(path.join(project, '.git/refs/codex/turn-diffs/1'), '');
    const staying = [
      'app/.git/objects/pack/tmp_pack_1',
      'tmp/copy/.git/HEAD',
      'tmp/tmp.a/index',
      'tmp/tmp.a/objects/1',
      'logs/notes.log',
    ];
    for (const name of staying) heap(path.join(disk, name), 64 * KIB);
    const { TMPDIR = '/tmp' } = process.env;
    process.env.TMPDIR = path.join(disk, 'tmp');
    const { held } = free('--apply');
    process.env.TMPDIR = TMPDIR;
    assert.match(labelsOf(held).join(), /Git data in .* \/ tmp\.a,Git objects of .*Repositories in .* \/ copy/);
    assert.deepEqual(
      [moved, ...staying].filter((name) => fs.existsSync(path.resolve(disk, name))),
      staying,
    );
  });
});

describe('how much Free Up Space takes, and what it promises', () => {
  let disk: string, store: TestStore;
  const free = (...args: string[]) => cli(store, 'free', ...args);
  beforeEach(function () {
    disk = mountSmallDisk(this, '32m');
    process.env.SESSION_KEEPER_HOME = path.join(disk, 'data');
    store = new TestStore(path.join(disk, 'shop'));
  });

  it('stops at the target, takes the oldest first, and counts in the disk’s blocks', () => {
    const ids = Array.from({ length: 45 }, (_, n) => store.add({ daysOld: 100 - n }));
    cli(store, 'status');
    assert.deepEqual(free('--target', '1KB', '--apply', '--also', 'sessions').removed, [ids[0]]);
    const before = freeBytes(disk);
    const { offers, freedBytes } = free('--apply', '--also', 'sessions');
    for (const figure of [totalBytes(offers), freedBytes]) assertNear(figure, freeBytes(disk) - before);
  });

  it('archives what it may when the target is out of reach', () => {
    const id = store.add({ daysOld: 90, turns: [wordyTurn('Old', MIB)] });
    cli(store, 'status');
    const { removed, isInReach } = free('--target', '1GB', '--apply', '--also', 'archive');
    assert.deepEqual([removed, isInReach, cli(store, 'restore', id).restored], [[id], false, [id]]);
  });

  it('trims the archive by age or by size, and only when that is named', () => {
    const ids = [400, 300, 200, 100].map((daysOld) => store.add({ daysOld, turns: [wordyTurn('Old', MIB)] }));
    cli(store, 'archive', ...ids);
    const quarter = free().offers[0].bytes / 4;
    assert.deepEqual(free('--apply', '--archive-before', '1d').removed, []);
    const trim = (...args: string[]) => free('--apply', '--also', 'archives', ...args);
    const aYearAgo = new Date(Date.now() - 365 * 86_400_000).toISOString();
    assert.deepEqual(trim('--archive-before', '365d', '--now', aYearAgo).removed, []);
    assert.deepEqual(trim('--archive-before', '365d').removed, [ids[0]]);
    const { removed, freedBytes } = trim('--archive-size', `${Math.round((1.5 * quarter) / KIB)}KB`);
    assert.deepEqual(removed.sort(), ids.slice(1, 3).sort());
    assertNear(freedBytes, 2 * quarter);
    assert.deepEqual([trim('--archive-before', 'soon').exit, cli(store, 'restore', ids[3]).restored], [2, [ids[3]]]);
  });

  it('promises archiving only where there is room for the copies', async () => {
    store.add({ daysOld: 90, turns: [wordyTurn('Old', 4 * MIB)] });
    cli(store, 'status');
    fillDisk(disk);
    const promise = async () => describeFreeable(await ask(store, 'spaceOn', { folder: disk }), () => true);
    assert.match(await promise(), /^Free Up Space lists up to .* Archiving first needs about \d+ [KM]B of room/);
    fs.truncateSync(path.join(disk, 'filler'), 20 * MIB);
    addFile(store, 'context/tool_outputs/grep_1767225600000000.txt', 2 * MIB);
    fillDisk(disk);
    assert.match(await promise(), /^Free Up Space frees about 5 MB, partly by archiving/);
    assert.equal(free('--apply', '--also', 'archive').exit, 0);
  });

  it('names VT Code’s command for the checkpoints of a project that is in use', () => {
    addFile(store, 'checkpoints/turn_1.json', 2 * MIB, 0);
    assert.match(free().held[0].why, /vtcode cleanup-snapshots/);
  });

  it('archives the sessions of a database too', () => {
    const tiny = new TinyStore(path.join(disk, 'host'));
    tiny.addMany(10, () => ({ daysOld: 100, messages: ['word '.repeat(40_000)] }));
    const { offers, freedBytes } = cli(tiny, 'free', '--apply', '--also', 'archive');
    assertNear(totalBytes(offers), freedBytes);
    assert.equal(cli(tiny, 'list', '--archived').sessions.length, 10);
  });
});
