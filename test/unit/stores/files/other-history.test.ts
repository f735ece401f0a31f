import assert from 'node:assert/strict';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { readCopy } from '../../../support/archive';
import { ClaudeHome, turn } from '../../../support/claude-code-store';
import { cli, runCli } from '../../../support/cli';
import { CodexHome } from '../../../support/codex-store';
import { ask, reasonsOf } from '../../../support/keeper';
import { deleteNow, forgetNow, removeNow, tryEveryRoute } from '../../../support/routes';
import { snapshot } from '../../../support/scratch';

type Home = ClaudeHome | CodexHome;

const keep = (home: Home) => ask(home, 'setKeepEverything', { on: true });
const restore = (home: Home, id: string) => ask(home, 'restoreArchived', { items: [{ id }] });
const copiesIn = async (home: Home) => {
  await ask(home, 'overview', {});
  return (await ask(home, 'archiveRows', { offset: 0, limit: 100 })).rows;
};
const titlesIn = async (home: Home) => (await copiesIn(home)).map(({ title }) => title).sort();
const REMAINS = 'Files left from a session in shop';

function withRemains(home = new ClaudeHome()) {
  const gone = home.add(turn('Count the plums'));
  const subagent = home.beside(gone, 'subagents/agent-a1.jsonl', home.textOf(gone, turn('Look at the plums')));
  return { home, gone, subagent, loseLog: () => fs.rmSync(home.logOf(gone)) };
}

function withAllKinds() {
  const { home, gone, subagent, loseLog } = withRemains();
  loseLog();
  const id = home.add();
  const [memory, prompts] = [home.file(`${home.folderOf()}/memory/MEMORY.md`), home.file('history.jsonl', '{}\n')];
  for (const name of ['.credentials.json', 'settings.json', 'agent-memory/a.md']) home.file(name, '{}');
  return { home, id, gone, subagent, memory, prompts };
}

describe('history that is no session', () => {
  it('is copied only under Keep Everything, has plain titles, and counts as no session', async () => {
    const { home, id } = withAllKinds();
    await ask(home, 'pin', { ids: [id] });
    assert.deepEqual(await titlesIn(home), ['Fix the cart']);
    assert.deepEqual((await keep(home)).done, []);
    const run = (...args: string[]) => cli({ workspace: home.root }, ...args);
    const { sessions } = run('list', '--archived');
    assert.deepEqual(
      sessions.map(({ title, inStore }: { title: string; inStore: boolean }) => [title, inStore]).sort(),
      [REMAINS, 'Fix the cart', 'Memory of shop', 'Prompt history'].map((title) => [title, true]),
    );
    assert.equal(run('list').sessions.length, 1);
    const { checked, failed } = await ask(home, 'verify', {});
    assert.deepEqual([checked, failed], [4, []]);
  });

  it('comes back byte for byte, without credentials or settings', async () => {
    const { home, memory, prompts, subagent } = withAllKinds();
    await keep(home);
    const before = [memory, prompts, subagent].map((file) => fs.readFileSync(file, 'utf8'));
    fs.rmSync(home.root, { recursive: true });
    fs.mkdirSync(path.join(home.root, 'projects'), { recursive: true });
    const items = (await copiesIn(home)).map(({ id }) => ({ id }));
    assert.equal((await ask(home, 'restoreArchived', { items })).done.length, 4);
    assert.deepEqual(
      [memory, prompts, subagent].map((file) => fs.readFileSync(file, 'utf8')),
      before,
    );
    assert.deepEqual(fs.readdirSync(home.root).sort(), ['.keeper', 'history.jsonl', 'projects']);
  });

  it('restores only the files that are missing', async () => {
    const { home, memory } = withAllKinds();
    const note = home.file(`${home.folderOf()}/memory/tests.md`, 'Run them twice');
    await keep(home);
    const { id } = (await copiesIn(home)).find(({ title }) => title === 'Memory of shop')!;
    fs.writeFileSync(memory, 'newer');
    assert.deepEqual(reasonsOf((await restore(home, id)).skipped), { [id]: 'exists' });
    fs.rmSync(note);
    assert.deepEqual((await restore(home, id)).done, [id]);
    assert.deepEqual(
      [memory, note].map((file) => fs.readFileSync(file, 'utf8')),
      ['newer', 'Run them twice'],
    );
  });

  it("keeps one copy of Codex's prompt history while it grows, and the earlier one when it is cut", async () => {
    const home = new CodexHome();
    home.add(1);
    const file = home.write('history.jsonl', '{"text":"one"}\n');
    const pass = async () => {
      await ask(home, 'upkeep', { prunes: 'never', skipsQuiet: true });
      return (await copiesIn(home)).filter(({ id }) => id === 'prompt-history').length;
    };
    await keep(home);
    fs.appendFileSync(file, '{"text":"two"}\n');
    assert.equal(await pass(), 1);
    fs.writeFileSync(file, '{"text":"two"}\n');
    assert.equal(await pass(), 2);
  });

  it('passes for no lost session, and Restore says what it put back', async () => {
    const { home, id, prompts } = withAllKinds();
    await keep(home);
    const lost = async () => [
      (await ask(home, 'overview', {})).archive.restorable,
      (await ask(home, 'previewLeaving', undefined)).restorable,
    ];
    assert.deepEqual(await lost(), [0, []]);
    fs.rmSync(prompts);
    assert.deepEqual(await lost(), [1, ['prompt-history']]);
    assert.match(runCli(['--dir', home.root, 'list', '--archived']).stdout, /^4 copies, /m);
    assert.match(
      runCli(['--dir', home.root, 'restore', 'prompt-history']).stdout,
      /^Put back the missing files of "Prompt history"\./,
    );
    await removeNow(home, [id], 'archive');
    assert.deepEqual(cli({ workspace: home.root }, 'restore', 'latest').restored, [id]);
  });

  it('is copied again by Verify if its copy is damaged', async () => {
    const { home } = withAllKinds();
    await keep(home);
    fs.truncateSync((await copiesIn(home)).find(({ id }) => id === 'prompt-history')!.path, 10);
    const { repaired, failed } = await ask(home, 'verify', {});
    assert.deepEqual([repaired, failed], [['prompt-history'], []]);
  });

  it('is removed by no route', async () => {
    const { home, memory, prompts } = withAllKinds();
    await keep(home);
    const ids = (await copiesIn(home)).map(({ id }) => id).filter((id) => /^(memory|prompt)-/.test(id));
    assert.equal(ids.length, 2);
    await tryEveryRoute(home, ids, (route) => assert.ok(fs.existsSync(memory) && fs.existsSync(prompts), route));
  });

  it('stays out of the timeline, whether or not its files are there', async () => {
    const { home, id, memory } = withAllKinds();
    await keep(home);
    fs.rmSync(memory);
    await removeNow(home, [id], 'archive');
    const { groups, otherProjects } = await ask(home, 'overview', {}, { folders: [home.project] });
    assert.deepEqual([groups.reduce((sum, { count }) => sum + count, 0), otherProjects], [1, []]);
  });

  it('has copies that can be deleted, and that Forget deletes without touching the store', async () => {
    const { home } = withAllKinds();
    await keep(home);
    await ask(home, 'setKeepEverything', { on: false });
    const before = snapshot(home.root, /\.keeper/);
    const { id, generation, deletable } = (await copiesIn(home)).find(({ title }) => title === 'Memory of shop')!;
    const deleted = await deleteNow(home, { of: 'archive', items: [{ id, generation }] });
    const forgotten = await forgetNow(home, ['prompt-history']);
    assert.deepEqual([deletable, deleted.done, forgotten.done], [true, [id], ['prompt-history']]);
    assert.deepEqual([await titlesIn(home), snapshot(home.root, /\.keeper/)], [[REMAINS, 'Fix the cart'], before]);
  });

  it('needs no copy of remains that a copy of their session holds', async () => {
    const { home, gone, loseLog } = withRemains();
    await keep(home);
    loseLog();
    await keep(home);
    assert.deepEqual(await titlesIn(home), ['Count the plums']);
    // It is as old as the rest, so only its name shows that the copy lacks it.
    home.beside(gone, 'tool-results/late.txt');
    await keep(home);
    assert.deepEqual(await titlesIn(home), ['Count the plums', REMAINS]);
  });

  it('passes over bookkeeping alone, an empty memory, and a session that is starting', async () => {
    const { home, gone, loseLog } = withRemains();
    loseLog();
    home.open(gone);
    const id = '11111111-1111-4111-8111-111111111111';
    for (const name of [`debug/${id}.txt`, `todos/${id}-agent-${id}.json`]) home.file(name);
    fs.mkdirSync(path.join(home.root, home.folderOf(), 'memory'));
    await keep(home);
    assert.deepEqual(await titlesIn(home), []);
  });

  for (const named of ['session', 'remains'])
    it(`deletes the copy of remains for good on Forget of the ${named}, and names the prompt history`, async () => {
      const { home, gone, subagent } = withAllKinds();
      await keep(home);
      const { done, skipped, otherFiles } = await forgetNow(home, [named === 'session' ? gone : `remains-${gone}`]);
      await keep(home);
      const copies = await copiesIn(home);
      assert.deepEqual([done.length, skipped, copies.some(({ title }) => title === REMAINS)], [1, [], false]);
      // A line without a session's id could be anyone's.
      assert.ok(otherFiles.includes(copies.find(({ id }) => id === 'prompt-history')!.path));
      assert.equal(fs.existsSync(subagent), false);
    });

  it('takes a forgotten session out of every copy of the prompt history, also after Stop Managing', async () => {
    const home = new ClaudeHome();
    const [secret, other] = [home.add(), home.add()];
    const line = (display: string, sessionId: string) => `${JSON.stringify({ display, sessionId })}\n`;
    const run = (...args: string[]) => cli({ workspace: home.root }, ...args);
    const copied = async () =>
      (await copiesIn(home))
        .filter(({ id }) => id === 'prompt-history')
        .map((copy) => [...readCopy(copy.path).files].find(([name]) => name.endsWith('history.jsonl'))![1].toString())
        .sort();
    home.file('history.jsonl', line('cut later', other) + line('xyzzy', secret), 3);
    await keep(home);
    const file = home.file('history.jsonl', line('xyzzy', secret) + line('größer', other));
    await keep(home);
    assert.deepEqual(run('forget', secret, '--apply').otherFiles, [file]);
    assert.deepEqual(await copied(), [line('cut later', other), line('größer', other)]);
    run('leave', '--apply');
    fs.appendFileSync(file, line('more', other));
    run('keep-everything', 'on');
    assert.deepEqual(await copied(), [line('cut later', other), line('größer', other) + line('more', other)]);
  });

  it('does not copy what a forgotten session has left behind', async () => {
    const { home, gone, loseLog } = withRemains();
    await keep(home);
    loseLog();
    await forgetNow(home, [gone]);
    await keep(home);
    assert.deepEqual(await titlesIn(home), []);
  });
});
