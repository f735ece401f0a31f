import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { called, ClaudeHome, DAY, replied, returned, turn, typed } from '../../support/claude-code-store';
import { CLI, cli, idsOf, runCli } from '../../support/cli';
import { CodexHome, idOf } from '../../support/codex-store';
import { ask } from '../../support/keeper';
import { scratchEnvironment, writeFile } from '../../support/scratch';
import { TestStore } from '../../support/vtcode-store';

describe('homes that all projects share', () => {
  let claude: ClaudeHome;
  const at = ({ root }: { root: string }) => ({ workspace: root });
  beforeEach(() => {
    claude = new ClaudeHome();
    Object.assign(process.env, scratchEnvironment(claude.workspace));
  });

  it('stay unknown until --dir names one', () => {
    const { workspace: home, root, project } = claude;
    claude.add();
    new CodexHome(home).add(1);
    const bare = (cwd: string, ...args: string[]) =>
      JSON.parse(spawnSync(process.execPath, [CLI, '--json', ...args], { cwd, encoding: 'utf8' }).stdout);
    for (const cwd of [home, root, project]) {
      assert.equal(bare(cwd, 'list').error.code, 'no-store');
      assert.deepEqual(bare(cwd, 'search', 'cart').hits, []);
      assert.deepEqual(bare(cwd, 'stores', '--scan', cwd, '--dir', home).stores, []);
    }
    assert.equal(cli(at(claude), 'stores').stores[0].root, root);
    assert.equal(bare(home, 'search', 'cart').hits.length, 1);
  });

  it('give each session its project and its deletion time', () => {
    const id = claude.add(turn('Fix the cart'), { daysOld: 27 });
    const [{ project, deletesAt }] = cli(at(claude), 'list').sessions;
    assert.deepEqual([project, Math.round((Date.parse(deletesAt) - Date.now()) / DAY)], [claude.project, 3]);
    assert.match(runCli(['--dir', claude.root, 'list']).stdout, /goes in 3 days +shop +Fix the cart/);
    assert.match(runCli(['--dir', claude.root, 'keep-everything', 'on']).stdout, /^ {2}"cleanupPeriodDays"/m);
    cli(at(claude), 'archive', id);
    assert.equal(cli(at(claude), 'list', '--archived').sessions[0].project, claude.project);
    assert.match(runCli(['--dir', claude.root, 'restore', id]).stdout, /today's date/);

    const store = new TestStore();
    store.add({});
    const [own] = cli(store, 'list').sessions;
    const days = (Date.parse(own.deletesAt) - Date.parse(own.updatedAt)) / 86_400_000;
    assert.deepEqual([own.project, days], [path.basename(store.workspace), 30]);
  });

  it('set other projects apart in the sidebar, with their archived sessions', async () => {
    const here = claude.add(turn('Here'), { daysOld: 27, project: path.join(claude.project, 'api') });
    const away = [27, 2].map((daysOld) => claude.add(turn('Away'), { daysOld, project: `${claude.project}-2` }));
    cli(at(claude), 'archive', away[1]);
    const window = { folders: [claude.project] };
    const overview = await ask(claude, 'overview', {}, window);
    assert.deepEqual(
      [overview.groups, overview.here.workAtRisk, overview.workAtRisk],
      [[{ id: 'month', count: 1 }], 1, 2],
    );
    assert.deepEqual(
      overview.otherProjects.map(({ folder, count, atRisk }) => [folder, count, atRisk]),
      [[`${claude.project}-2`, 2, 1]],
    );
    const page = { offset: 0, limit: 9, order: 'age' } as const;
    assert.deepEqual(
      idsOf(
        (await ask(claude, 'sidebarRows', { ...page, source: { filter: 'atRisk' } }, window)).rows.map(
          ({ session }) => session,
        ),
      ),
      [here],
    );
  });

  it("are searched by each session's own project", async () => {
    const file = writeFile(path.join(claude.project, 'cart.ts'), '');
    const edit = [called('t1', 'Edit', { file_path: 'cart.ts' }), returned('t1', 'ok')];
    const shop = claude.add([typed('Mend the quince'), ...edit, replied('Done.')], { daysOld: 9 });
    const blog = claude.add([typed('Mend the quince'), ...edit, replied('Done.')], { project: '/work/blog' });
    cli(at(claude), 'list');
    const found = (...args: string[]) =>
      cli({ workspace: claude.project }, 'search', ...args).hits.map(({ id, project }) => [id, project]);
    assert.deepEqual(found('quince'), [
      [shop, 'shop'],
      [blog, 'blog'],
    ]);
    assert.deepEqual(found('--changed', file), [[shop, 'shop']]);
    const opened = (id: string) => ask(claude, 'changedFile', { id, file: 'cart.ts', folders: [claude.project] });
    assert.deepEqual([await opened(shop), await opened(blog)], [file, null]);
    cli(at(claude), 'archive', blog);
    assert.deepEqual(found('quince', '--project', 'blog'), [[blog, 'blog']]);
    assert.deepEqual(found('quince', '--project', claude.project), [[shop, 'shop']]);
  });

  it('have no limit until one is chosen, and hand over what only the agent can do', () => {
    const codex = new CodexHome();
    const logs = [1, 2, 3].map((number) => codex.add(number, { ageDays: 400 - number }));
    codex.label(3, { section: 'Pinned' });
    assert.match(runCli(['--dir', codex.root, 'prune', '--apply']).stdout, /Choose one with --max-age-days/);
    assert.ok(logs.every((log) => fs.existsSync(log)));
    assert.match(runCli(['--dir', codex.root, 'prune', '--max-sessions', '1']).stdout, /each project[^]*second copy/);

    const unpinning = cli(at(codex), 'unpin', idOf(3), '--force');
    assert.deepEqual([unpinning.exit, unpinning.unpinned, unpinning.skipped[0].reason], [1, [], 'owner-pin']);
    const { exit, forgotten, handover } = cli(at(codex), 'forget', idOf(1), '--apply');
    assert.deepEqual([exit, forgotten], [0, [idOf(1)]]);
    assert.match(handover.commands.join(), new RegExp(`codex delete ${idOf(1)} --force$`));
  });
});
