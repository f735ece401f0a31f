import assert from 'node:assert/strict';
import fs from 'node:fs';
import * as path from 'node:path';
import { mock } from 'node:test';
import { filesHolding } from '../../../support/archive';
import { ClaudeHome, replied, typed } from '../../../support/claude-code-store';
import { cli } from '../../../support/cli';
import { ask, reasonsOf } from '../../../support/keeper';
import { removeNow } from '../../../support/routes';
import { writeFile } from '../../../support/scratch';

const PLANNING = [typed('Plan the harvest', { slug: 'calm-pear' }), { ...replied('See the plan.'), slug: 'calm-pear' }];

const textsOf = (...files: string[]) => files.map((file) => fs.existsSync(file) && fs.readFileSync(file, 'utf8'));
const lose = (...files: string[]) => files.forEach((file) => fs.rmSync(file));
const pasted = (sessionId: string, contentHash: string) =>
  `${JSON.stringify({ display: '[Pasted text #1]', pastedContents: { 1: { contentHash } }, sessionId })}\n`;

function planIn(project: string, text: string): string {
  writeFile(path.join(project, '.claude/settings.json'), '{"plansDirectory": "docs/plans"}');
  return writeFile(path.join(project, 'docs/plans/calm-pear.md'), text);
}

describe("Claude Code's moved plans and long pastes", () => {
  let home: ClaudeHome, id: string, plan: string, usual: string;
  beforeEach(() => {
    home = new ClaudeHome();
    id = home.add(PLANNING);
    [plan, usual] = [planIn(home.project, 'OWN PLAN'), path.join(home.root, 'plans/calm-pear.md')];
  });
  afterEach(() => mock.restoreAll());

  const keep = () => ask(home, 'setKeepEverything', { on: true });
  const restore = () => ask(home, 'restoreArchived', { items: [{ id }] });
  const isCopied = (text: string) => filesHolding(process.env.SESSION_KEEPER_HOME!, text).length > 0;
  /** The files that Forget names, without the folders that stand for what it cannot tell. */
  function forget(): string[] {
    const yesterday = new Date(Date.now() - 864e5);
    if (fs.existsSync(home.logOf(id))) fs.utimesSync(home.logOf(id), yesterday, yesterday);
    const { forgotten, otherFiles } = cli(home, 'forget', id, '--apply');
    assert.deepEqual(forgotten, [id]);
    return (otherFiles as string[]).filter((file) => fs.statSync(file).isFile()).sort();
  }

  it("copies and names the plan of the session's own project, and not another checkout's", async () => {
    for (const project of [`${home.project}-wt`, path.join(path.dirname(home.project), 'a-clone')]) {
      home.add(undefined, { project });
      planIn(project, 'FOREIGN PLAN');
    }
    await keep();
    assert.deepEqual([isCopied('OWN PLAN'), isCopied('FOREIGN PLAN')], [true, false]);
    assert.deepEqual(forget(), [plan]);
  });

  it('copies, restores and names both of two plans of one name', async () => {
    writeFile(usual, 'HOME PLAN');
    await keep();
    lose(usual);
    assert.deepEqual([(await restore()).done, textsOf(usual, plan)], [[id], ['HOME PLAN', 'OWN PLAN']]);
    lose(usual, plan);
    const beside = path.join(home.root, 'plans/calm-pear.moved.md');
    assert.deepEqual([(await restore()).done, textsOf(usual, beside)], [[id], ['HOME PLAN', 'OWN PLAN']]);
    assert.deepEqual(forget(), [usual, beside]);
  });

  it('restores a lost plan only once, and names the file that it wrote', async () => {
    await keep();
    lose(plan, home.logOf(id));
    assert.deepEqual([(await restore()).done, textsOf(usual)], [[id], ['OWN PLAN']]);
    assert.deepEqual(reasonsOf((await restore()).skipped), { [id]: 'exists' });
    assert.deepEqual(forget(), [usual]);
  });

  it('leaves a plan that the project still has when the log comes back', async () => {
    await keep();
    lose(home.logOf(id));
    assert.deepEqual([cli(home, 'restore', id).restored, textsOf(usual)], [[id], [false]]);
    assert.deepEqual(forget(), [plan]);
  });

  it('names the plan of a session that only the archive has', () => {
    cli(home, 'archive', id);
    assert.deepEqual([fs.existsSync(home.logOf(id)), forget()], [false, [plan]]);
  });

  it('names the plan of a session that only the trash has', async () => {
    await removeNow(home, [id]);
    assert.deepEqual(forget(), [plan]);
  });

  it('names a restored paste that the new prompt history does not know', async () => {
    const [history, paste] = [home.file('history.jsonl', pasted(id, 'aa')), home.file('paste-cache/aa.txt')];
    await keep();
    lose(history, paste, home.logOf(id));
    home.file('history.jsonl', pasted('another', 'bb'));
    home.file('paste-cache/bb.txt');
    await restore();
    assert.deepEqual(forget(), [paste, plan].sort());
  });

  it('reads the settings no more often for many pastes than for one', async () => {
    const opened = mock.method(fs, 'openSync');
    async function readsToRestore(count: number): Promise<number> {
      const hashes = Array.from({ length: count }, (_, number) => `h${number}`);
      home.file('history.jsonl', hashes.map((hash) => pasted(id, hash)).join(''));
      const pastes = hashes.map((hash) => home.file(`paste-cache/${hash}.txt`));
      await keep();
      lose(...pastes);
      opened.mock.resetCalls();
      assert.deepEqual((await restore()).done, [id]);
      return opened.mock.calls.filter((call) => String(call.arguments[0]).startsWith(home.project)).length;
    }
    const forOne = await readsToRestore(1);
    assert.ok(forOne > 0);
    assert.equal(await readsToRestore(20), forOne);
  });
});
