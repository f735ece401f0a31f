import assert from 'node:assert/strict';
import { spawn, type ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import * as path from 'node:path';
import { holdLock } from '../support/locks';
import { eventually, PROJECT, scratchFolder, writeFile } from '../support/scratch';
import { TestStore } from '../support/vtcode-store';
import { editorForEachTest } from '../support/workbench';

describe('the sidebar while agents write, in the installed VSIX', () => {
  const open = editorForEachTest();
  const agents: ChildProcess[] = [];
  const startAgent = ({ workspace }: TestStore, name: string, secondsEach: number): void => {
    const script = path.join(PROJECT, 'test/support/busy-agent.ts');
    const args = ['--require', 'tsx/cjs', script, workspace, name, String(secondsEach)];
    agents.push(spawn(process.execPath, args, { cwd: PROJECT, stdio: ['pipe', 'inherit', 'inherit'] }));
  };
  afterEach(() => Promise.all(agents.splice(0).map((agent) => (agent.stdin!.end(), once(agent, 'exit')))));

  it('loses none of 50 clicks on row buttons and 20 commands from row menus', async function () {
    this.timeout(360_000);
    const home = scratchFolder();
    const stores = ['shop', 'blog'].map((name) => new TestStore(path.join(home, name)));
    // Most are from today, and so share their list with the sessions that the agents add.
    const targets = stores.flatMap((store, side) =>
      [0, 0, 3].map((daysOld, n) => {
        const title = `Target ${side}${n}.`;
        return { store, title, id: store.add({ daysOld, turns: [{ prompt: title }] }) };
      }),
    );
    const folders = stores.map(({ workspace }) => ({ path: workspace }));
    const workspace = writeFile(path.join(home, 'two.code-workspace'), JSON.stringify({ folders }));
    const editor = await open(workspace, { home, height: 2000 });
    await editor.showSidebar();
    await editor.row('Target 12.').waitFor();
    startAgent(stores[0], 'one', 13);
    startAgent(stores[0], 'two', 17);
    startAgent(stores[1], 'three', 11);

    let clicks = 0;
    const togglePin = async (by: 'pressInline' | 'clickInMenu'): Promise<void> => {
      const { store, title, id } = targets[(clicks++ * 5) % targets.length];
      const wasPinned = store.has(id, 'retention-pin.json');
      await editor[by](title, wasPinned ? 'Unpin' : by === 'clickInMenu' ? /^Pin$/ : 'Pin');
      await eventually(() => store.has(id, 'retention-pin.json') !== wasPinned, 15_000);
      await eventually(async () => (await editor.row(title).innerText()).includes('pinned') !== wasPinned);
    };
    const addedRows = async (): Promise<number> =>
      (await editor.labels()).filter((label) => label.startsWith('Work of')).length;
    for (let round = 0; round < 10; round++) {
      // Between rounds, the lists catch up with the clicks and with the agents.
      const before = await addedRows();
      await eventually(async () => (await addedRows()) > before);
      for (let n = 0; n < 7; n++) await togglePin(n === 2 || n === 5 ? 'clickInMenu' : 'pressInline');
    }

    assert.equal(await editor.page.locator('.notification-toast').count(), 0);
    for (const { store, title, id } of targets)
      if (store.has(id, 'retention-pin.json')) await editor.waitForRowIn('Pinned', title);
    const labels = (await editor.labels()).filter((label) => /^(Work of|Target)/.test(label));
    assert.equal(new Set(labels).size, labels.length, 'each session appears once');
    await editor.screenshot('steady');
  });

  it('redraws nothing as a live session grows, sees a bare lock, and keeps a selection that moves', async () => {
    const store = new TestStore();
    const [idle] = ['Idle one', 'Second one', 'Third one'].map((prompt) =>
      store.add({ daysOld: 3, turns: [{ prompt }] }),
    );
    const editor = await open(store.workspace, { home: scratchFolder() });
    const { page } = editor;
    startAgent(store, 'one', 1000);
    await editor.showSidebar();
    await editor.row(/Work of one.*live/).waitFor();
    await editor.row('Other Files').waitFor();
    await page.waitForTimeout(3000);
    const redraws = await page.locator('.sidebar .monaco-list-rows').evaluate(
      (rows) =>
        new Promise((resolve) => {
          let count = 0;
          new MutationObserver(({ length }) => (count += length)).observe(rows, { childList: true, subtree: true });
          setTimeout(() => resolve(count), 6000);
        }),
    );
    assert.equal(redraws, 0);

    const release = await holdLock(store.file(idle, 'session.lock'));
    await editor.row(/Idle one.*live/).waitFor();
    await release();
    await editor.row(/Idle one.*3d/).waitFor();

    await editor.row('Second one').click();
    await editor.row('Third one').click({ modifiers: ['Control'] });
    await editor.pressInline('Third one', 'Pin');
    for (const title of ['Second one', 'Third one']) {
      await editor.waitForRowIn('Pinned', title);
      assert.equal(await editor.row(title).getAttribute('aria-selected'), 'true');
    }
  });
});
