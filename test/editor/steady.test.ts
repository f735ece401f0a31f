import assert from 'node:assert/strict';
import { spawn, type ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { setTimeout } from 'node:timers/promises';
import fc from 'fast-check';
import { holdLock } from '../support/locks';
import { eventually, PROJECT, scratchFolder, writeFile } from '../support/scratch';
import { TestStore } from '../support/vtcode-store';
import { sharedEditor, type Workbench } from '../support/workbench';

describe('the sidebar while agents write, in the installed VSIX', () => {
  const open = sharedEditor();
  const agents: ChildProcess[] = [];
  const startAgent = ({ workspace }: TestStore, name: string, secondsEach: number): void => {
    const script = path.join(PROJECT, 'test/support/busy-agent.ts');
    const args = ['--require', 'tsx/cjs', script, workspace, name, String(secondsEach)];
    agents.push(spawn(process.execPath, args, { cwd: PROJECT, stdio: ['pipe', 'inherit', 'inherit'] }));
  };
  afterEach(() => Promise.all(agents.splice(0).map((agent) => (agent.stdin!.end(), once(agent, 'exit')))));

  /** Where a row's last button is drawn. That is Pin or Unpin. */
  async function placeOfPin(editor: Workbench, title: string): Promise<{ x: number; y: number }> {
    // The tooltip of whatever the pointer rests on could cover the row.
    await editor.page.mouse.move(0, 0);
    await editor.row(title).hover({ position: { x: 60, y: 10 } });
    const { x, y, width, height } = (await editor.row(title).getByRole('button', { name: 'Pin' }).boundingBox())!;
    return { x: x + width / 2, y: y + height / 2 };
  }

  it('loses none of 60 presses at fixed places, 0.3 to 6 seconds apart, beside three writers', async function () {
    this.timeout(360_000);
    const home = scratchFolder();
    const stores = ['shop', 'blog'].map((name) => new TestStore(path.join(home, name)));
    // Some share their list with the sessions that the agents add, and the old ones are at risk until they are pinned.
    const targets = stores.flatMap((store, side) =>
      [0.05, 0.05, 3, 3, 40, 40, 40].map((daysOld, n) => {
        const title = `Target ${side}${n}.`;
        return { store, title, id: store.add({ daysOld, turns: [{ prompt: title }] }) };
      }),
    );
    const folders = stores.map(({ workspace }) => ({ path: workspace }));
    const workspace = writeFile(path.join(home, 'two.code-workspace'), JSON.stringify({ folders }));
    startAgent(stores[0], 'one', 5);
    startAgent(stores[0], 'two', 7);
    startAgent(stores[1], 'three', 3);
    const hasBegun = (name: string) => stores.some((store) => store.has(`session-${name}-001`, 'session.lock'));
    await eventually(() => ['one', 'two', 'three'].every(hasBegun));
    const editor = await open(workspace, { height: 1400 });
    const { mouse } = editor.page;
    await editor.showSidebar();
    for (const name of ['one', 'two', 'three']) await editor.row(`Work of ${name}, part 1.`).waitFor();
    // The view is still filling as it opens, so places count only if no row came while they were measured.
    const places = await eventually(async () => {
      const [before, found] = [(await editor.labels()).join(), []];
      for (const { title } of targets) found.push(await placeOfPin(editor, title));
      return (await editor.labels()).join() === before && found;
    }, 60_000);
    const rowsBefore = (await editor.labels()).length;

    const seed = Number(process.env.SEED ?? 1);
    // Most pauses are short, as a person's are. The first two are the extremes.
    const pauses = [0, 1000, ...fc.sample(fc.noBias(fc.nat(1000)), { seed, numRuns: 58 })].map(
      (step) => 300 * 20 ** (step / 1000),
    );
    const pinned = new Set<string>();
    for (const [click, pause] of pauses.entries()) {
      const turn = (click * 5) % targets.length;
      const { store, id, title } = targets[turn];
      assert.equal(
        store.has(id, 'retention-pin.json'),
        pinned.has(id),
        `The last click on ${title} was lost (seed ${seed}).`,
      );
      await mouse.move(places[turn].x - 40, places[turn].y);
      await mouse.click(places[turn].x, places[turn].y, { delay: 70 });
      if (!pinned.delete(id)) pinned.add(id);
      await setTimeout(pause);
    }
    for (const { store, id, title } of targets) {
      await eventually(() => store.has(id, 'retention-pin.json') === pinned.has(id));
      await eventually(async () => (await editor.row(title).innerText()).includes('pinned') === pinned.has(id));
    }
    assert.equal(await editor.page.locator('.notification-toast').count(), 0);
    assert.equal((await editor.labels()).length, rowsBefore, 'no row was added meanwhile');
    await editor.screenshot('steady');

    await editor.catchUpTo(/Work of three, part \d\d\./);
    await editor.row(/^Stores/).click();
    await editor.row(/^VT Code in shop.*\d{3} KB/).waitFor();
    const labels = (await editor.labels()).filter((label) => /^(Work of|Target)/.test(label));
    assert.equal(new Set(labels).size, labels.length, 'each session appears once');
  });

  it('redraws nothing as a live session grows, tells the truth in place, and moves rows only after a minute', async () => {
    const store = new TestStore();
    const [idle, doomed] = ['Idle one', 'Doomed one'].map((prompt) => store.add({ daysOld: 3, turns: [{ prompt }] }));
    const editor = await open(store.workspace);
    startAgent(store, 'one', 1000);
    await editor.catchUpTo(/Work of one.*live/);
    await editor.catchUpTo('Other Files');
    const shownAt = Date.now();

    const release = await holdLock(store.file(idle, 'session.lock'));
    await editor.row(/Idle one.*live/).waitFor();
    await release();
    await editor.row(/Idle one.*3d/).waitFor();
    store.add({ daysOld: 2, turns: [{ prompt: 'Added one' }] });
    fs.rmSync(store.file(doomed), { recursive: true });
    await editor.row(/Doomed one.*gone/).waitFor();
    await editor.screenshot('gone');

    const redraws = await editor.page.locator('.sidebar .monaco-list-rows').evaluate(
      (rows) =>
        new Promise((resolve) => {
          let count = 0;
          new MutationObserver(({ length }) => (count += length)).observe(rows, { childList: true, subtree: true });
          window.setTimeout(() => resolve(count), 6000);
        }),
    );
    assert.equal(redraws, 0);
    await editor.row('Added one').waitFor({ timeout: 90_000 });
    assert.ok(Date.now() - shownAt > 50_000);
    assert.equal(await editor.row('Doomed one').count(), 0);
  });
});
