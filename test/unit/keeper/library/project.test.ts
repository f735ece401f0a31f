import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { ClaudeHome, padding, turn } from '../../../support/claude-code-store';
import { cli, idsOf, runCli } from '../../../support/cli';
import { CodexHome, idOf } from '../../../support/codex-store';
import { contextOf } from '../../../support/keeper';
import { onMachine } from '../../../support/machine';
import { removeNow } from '../../../support/routes';
import { scratchFolder, writeFile } from '../../../support/scratch';
import { TestStore } from '../../../support/vtcode-store';

/** Runs the command line as a user who stands in that folder. */
function runIn(folder: string, ...args: string[]) {
  const before = process.cwd();
  process.chdir(folder);
  try {
    return runCli(args);
  } finally {
    process.chdir(before);
  }
}

function from(folder: string, ...args: string[]) {
  const { status, stdout } = runIn(folder, ...args, '--json');
  return { ...JSON.parse(stdout), exit: status };
}

describe('a project with several agents and a worktree', () => {
  let [shop, fix]: TestStore[] = [];
  let [claude, codex]: [ClaudeHome, CodexHome] = [] as never;
  let ids: Record<'own' | 'branch' | 'claude' | 'claudeBranch' | 'codex' | 'other', string>;
  const git = (...args: string[]) =>
    execFileSync('git', ['-C', shop.workspace, '-c', 'user.name=a', '-c', 'user.email=a@b', ...args], {
      stdio: 'ignore',
    });
  const here = (...args: string[]) => from(shop.workspace, ...args);
  const timeline = (...args: string[]) => here('list', '--project', ...args).sessions.map(({ id }) => id);

  beforeEach(() => {
    [claude, codex] = [new ClaudeHome(process.env.HOME), new CodexHome(process.env.HOME)];
    shop = new TestStore(claude.project);
    git('init');
    git('commit', '--allow-empty', '-m', 'First');
    git('worktree', 'add', `${shop.workspace}-fix`);
    fix = new TestStore(`${shop.workspace}-fix`);
    codex.add(1, { ageDays: 5, project: shop.workspace });
    ids = {
      own: shop.add({ daysOld: 1, turns: [{ prompt: 'tapir in main' }] }),
      claude: claude.add(turn('tapir with Claude'), { daysOld: 2 }),
      branch: fix.add({ daysOld: 3, turns: [{ prompt: 'tapir in the worktree' }] }),
      claudeBranch: claude.add(turn('tapir on the branch'), { daysOld: 4, project: path.join(fix.workspace, 'src') }),
      codex: idOf(1),
      other: claude.add(turn('tapir elsewhere'), { project: `${shop.workspace}ping` }),
    };
  });
  const addHomes = () => [claude, codex].forEach(({ root }) => cli({ workspace: root }, 'stores'));
  const allFive = () => [ids.own, ids.claude, ids.branch, ids.claudeBranch, ids.codex];

  it("reads no agent's home before the user has named it, and says how", () => {
    assert.deepEqual(timeline(), [ids.own, ids.branch]);
    assert.equal(here('show', ids.claude).error.code, 'missing');
    assert.match(runIn(shop.workspace, 'list', '--project').stdout, /To include \S+\.claude, run/);
  });

  it('is one timeline, from the project, from its worktree and by its path', () => {
    addHomes();
    const { sessions } = here('list', '--project');
    assert.deepEqual(
      sessions.map(({ id, agent, root }) => [id, agent, root]),
      [
        [ids.own, 'vtcode', shop.root],
        [ids.claude, 'claude-code', claude.root],
        [ids.branch, 'vtcode', fix.root],
        [ids.claudeBranch, 'claude-code', claude.root],
        [ids.codex, 'codex', codex.root],
      ],
    );
    assert.deepEqual(from(fix.workspace, 'list', '--project').sessions, sessions);
    assert.deepEqual(from(scratchFolder(), 'list', '--project', shop.workspace).sessions, sessions);
    assert.deepEqual(timeline('--agent', 'claude', '--since', '3d'), [ids.claude]);
    assert.equal(here('list', '--project', '--agent', 'bogus').exit, 2);
    assert.deepEqual(timeline('--limit', '2'), [ids.own, ids.claude]);
    assert.match(runIn(shop.workspace, 'list').stdout, /1 session from VT Code\.\nThis project has about 4 more/);
    const { hits } = here('search', 'tapir', '--project', 'shop');
    assert.deepEqual(idsOf(hits), allFive().slice(0, 4).sort());
    assert.equal(hits.find(({ id }) => id === ids.claude).agent, 'claude-code');
    assert.match(runIn(shop.workspace, 'show', ids.codex).stdout, /Codex/);
  });

  it('matches a folder in either Unicode form', () => {
    const cafe = new TestStore(path.join(claude.workspace, 'caf\u00e9'));
    const id = claude.add(turn('tapir'), { project: cafe.workspace.normalize('NFD') });
    addHomes();
    assert.deepEqual(idsOf(from(cafe.workspace, 'list', '--project').sessions), [id]);
    assert.deepEqual(idsOf(here('search', 'tapir', '--project', 'caf\u00e9').hits), [id]);
  });

  it('takes an id in every command, from any folder', async () => {
    addHomes();
    timeline();
    for (const folder of [shop.workspace, scratchFolder()]) {
      const run = (...args: string[]) => from(folder, ...args);
      const three = [ids.own, ids.claude, ids.branch];
      assert.deepEqual(run('pin', ...three).pinned, three);
      assert.deepEqual(run('unpin', ...three.map((id) => id.slice(-12))).unpinned, three);
      assert.deepEqual(run('archive', ids.claudeBranch).archived, [ids.claudeBranch]);
      assert.deepEqual(timeline(), allFive());
      assert.deepEqual(run('restore', ids.claudeBranch).restored, [ids.claudeBranch]);
      assert.match(run('resume', ids.codex).command, /codex resume/);
      assert.equal(run('reindex', ids.branch).exit, 0);
      await removeNow(fix, [ids.branch]);
      assert.deepEqual(run('trash', '--restore', ids.branch).restored, [ids.branch]);
    }
    assert.deepEqual(here('forget', ids.claude, '--apply').forgotten, [ids.claude]);
    assert.equal(from(scratchFolder(), 'pin', 'nowhere-at-all').error.code, 'missing');
  });

  it('keeps a change in the store that --dir names, and takes no beginning of an id for a session elsewhere', () => {
    addHomes();
    assert.deepEqual(cli(shop, 'forget', ids.claude, '--apply').forgotten, []);
    assert.deepEqual(here('forget', ids.claude.slice(0, 13), '--apply').forgotten, []);
    assert.ok(fs.existsSync(claude.logOf(ids.claude)));
  });

  it('reports what it did in one store when another fails', () => {
    timeline();
    writeFile(contextOf(fix).records.pathOf('pins.json'), 'damaged');
    const { forgotten, failed, exit } = here('forget', ids.own, ids.branch, '--apply');
    assert.deepEqual([forgotten, idsOf(failed), exit], [[ids.own], [ids.branch], 1]);
  });

  it("follows a renamed project by itself, and fails while an agent's kept home is missing", () => {
    addHomes();
    here('list');
    onMachine('keep-everything', 'on', '--all');
    fs.renameSync(shop.workspace, `${shop.workspace}-2`);
    const added = new TestStore(`${shop.workspace}-2`).add();
    const { stores, exit } = onMachine('sweep', '--all', '--apply');
    assert.deepEqual([stores.flatMap(({ copied = [] }) => copied), exit], [[added], 0]);
    fs.rmSync(claude.root, { recursive: true });
    assert.equal(onMachine('sweep', '--all', '--apply').exit, 1);
  });

  it("never takes a copied project's session for the one that was meant", () => {
    const twin = path.join(scratchFolder(), 'twin');
    fs.cpSync(shop.root, path.join(twin, '.vtcode'), { recursive: true });
    for (const workspace of [shop.workspace, twin]) cli({ workspace }, 'list');
    assert.equal(from(fix.workspace, 'forget', ids.own, '--apply').error.code, 'ambiguous');
    for (let round = 0; round < 2; round++) here('forget', ids.own, '--apply');
    assert.deepEqual([shop.has(ids.own), idsOf(cli({ workspace: twin }, 'list').sessions)], [false, [ids.own]]);
  });

  it('still lists, searches and verifies a deleted worktree and a deleted project, and fails no run', () => {
    addHomes();
    timeline();
    assert.equal(onMachine('keep-everything', 'on', '--all').exit, 0);
    git('worktree', 'remove', '--force', fix.workspace);
    assert.deepEqual(timeline(), allFive());
    fs.rmSync(shop.workspace, { recursive: true });

    const away = (...args: string[]) => from(scratchFolder(), ...args);
    assert.deepEqual(
      away('list', '--project', shop.workspace).sessions.map(({ id }) => id),
      allFive(),
    );
    const { hits, problems } = away('search', 'worktree');
    assert.deepEqual([idsOf(hits), problems], [[ids.branch], []]);
    for (const command of ['sweep --apply', 'sweep', 'status', 'list', 'verify', 'keep-everything on'])
      assert.equal(away(...command.split(' '), '--all').exit, 0, command);
    assert.equal(away('verify', '--all').stores.find(({ root }) => root === fix.root).checked, 1);
    assert.equal(away('stores').stores.find(({ root }) => root === shop.root).gone, true);
  });

  it('knows the turns of a long log once it has been read, until it grows', () => {
    const long = () => claude.add([...turn('one'), ...padding(300_000), ...turn('two')]);
    const [shown, searched, home] = [long(), long(), { workspace: claude.root }];
    const turns = () => [shown, searched].map((id) => cli(home, 'list').sessions.find((each) => each.id === id).turns);
    assert.deepEqual(turns(), [null, null]);
    cli(home, 'show', shown);
    assert.deepEqual(turns(), [2, null]);
    cli(home, 'search', 'two');
    assert.deepEqual(turns(), [2, 2]);
    fs.appendFileSync(claude.logOf(shown), claude.textOf(shown, turn('three'), { daysOld: 1 }));
    assert.deepEqual(turns(), [null, 2]);
    cli(home, 'search', 'two');
    assert.deepEqual(turns(), [3, 2]);
  });
});
