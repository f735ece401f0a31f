import assert from 'node:assert/strict';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { makeDemo } from '../support/demo';
import { eventually, readJson, scratchFolder, snapshot, writeFile } from '../support/scratch';
import { TinyStore } from '../support/tinyagents-store';
import { TestStore } from '../support/vtcode-store';
import { sharedEditor } from '../support/workbench';

describe('the Storage Overview and the first five minutes, in the installed VSIX', () => {
  const open = sharedEditor();

  it('shows what moving a limit would remove, by keyboard, and leads on to the prune and the settings', async () => {
    const { store } = makeDemo(path.join(scratchFolder(), 'shop'));
    store.add({
      daysOld: 0.5,
      turns: [{ prompt: '<img src=x> <b>big</b>', command: 'x', output: 'x'.repeat(9_000_000) }],
    });
    const database = new TinyStore();
    database.add({ daysOld: 100 });
    const folders = [store, database].map(({ workspace }) => ({ path: workspace }));
    const home = scratchFolder();
    const editor = await open(writeFile(path.join(home, 'two.code-workspace'), JSON.stringify({ folders })), { home });
    const { page, webview } = editor;
    await editor.showSidebar();
    await editor.row('at risk').first().waitFor();
    await page.locator('.sidebar').getByRole('button', { name: 'Storage Overview' }).click();
    const outcome = webview.getByRole('status');
    await outcome.getByText('A prune would remove 5 sessions').waitFor();
    await webview.getByRole('button', { name: '<img src=x> <b>big</b>' }).waitFor();
    const policy = await webview.locator('meta[http-equiv="Content-Security-Policy"]').getAttribute('content');
    assert.ok(policy!.startsWith("default-src 'none'") && !policy!.includes('unsafe'));
    assert.equal(await webview.locator('main img, main [style], svg:not([aria-hidden])').count(), 0);
    const before = snapshot(store.root);

    const age = webview.getByRole('slider', { name: 'Keep for' });
    await age.press('ArrowLeft');
    // A redraw from before that move can arrive only now, and must leave the sliders alone.
    await age.evaluate((slider) => {
      const data = { html: { limits: 'as they were' }, movesHeard: 0 };
      slider.ownerDocument.defaultView!.dispatchEvent(new MessageEvent('message', { data }));
    });
    await age.press('ArrowLeft');
    await outcome.getByText('A prune would remove 6 sessions').waitFor();
    assert.equal(await age.getAttribute('aria-valuetext'), '7 days');
    await webview.getByRole('row', { name: /7 to 30 days.*would go/ }).waitFor();
    await editor.screenshot('overview');
    for (const key of ['Tab', 'Tab', 'Enter']) await page.keyboard.press(key);
    await editor.quickPick.getByText('move 6 sessions').waitFor();
    await page.keyboard.press('Escape');
    await webview.getByRole('button', { name: 'Save Policy' }).click();
    await editor.pickRow('For shop Only').click();
    await editor.toast('The limits are saved').waitFor();
    assert.deepEqual(readJson(path.join(store.workspace, '.vscode/settings.json')), { 'sessionKeeper.maxAgeDays': 7 });
    assert.deepEqual(snapshot(store.root), before);

    await webview.getByRole('button', { name: 'bot' }).click();
    await outcome.getByText('after compacting').waitFor();
    assert.equal(await age.getAttribute('aria-valuetext'), '90 days');
    await webview.getByRole('button', { name: 'shop' }).click();
    const fills = new Set<string>();
    for (const [theme, look] of [
      ['Dark Modern', 'vscode-dark'],
      ['Dark High Contrast', 'vscode-high-contrast'],
    ]) {
      await editor.runCommand('Preferences: Color Theme');
      await editor.pickRow('Light Modern').waitFor();
      await page.keyboard.type(theme);
      await editor.pickRow(theme).first().click();
      await webview.locator(`body.${look}`).waitFor();
      fills.add(
        await webview
          .locator('rect.due')
          .first()
          .evaluate((rect) => getComputedStyle(rect).fill),
      );
      await webview.locator('section', { hasText: 'Auto-prune has not run yet' }).scrollIntoViewIfNeeded();
      await editor.screenshot(`overview ${theme}`);
    }
    assert.ok(fills.size === 2 && !fills.has('rgb(0, 0, 0)'));
  });

  it('saves limits for an added store alone, and says when they override those for all projects', async () => {
    const [store, home] = [new TestStore(), scratchFolder()];
    store.add({ daysOld: 20 });
    const editor = await open(scratchFolder(), { home, settings: { 'sessionKeeper.addedStores': [store.workspace] } });
    const save = async (scope: string): Promise<void> => {
      await editor.webview.getByRole('slider', { name: 'Keep for' }).press('ArrowLeft');
      await editor.webview.getByRole('button', { name: 'Save Policy', disabled: false }).click();
      await editor.pickRow(scope).click();
    };
    await editor.statusItem.waitFor();
    await editor.runCommand('Session Keeper: Storage Overview');
    await save('For shop Only');
    await editor.toast('The limits are saved for shop only').waitFor();
    const settings = Object.assign(
      {},
      ...['User', 'Machine'].map((side) => readJson(path.join(editor.server.userData, side, 'settings.json'))),
    );
    assert.deepEqual(
      [settings['sessionKeeper.storeLimits'], settings['sessionKeeper.maxAgeDays']],
      [{ [store.root]: { maxAgeDays: 14 } }, undefined],
    );
    await editor.webview.locator('#status').getByText('keep at most 50 sessions, 14 days').waitFor();
    await save('For All Projects');
    await editor.toast('For shop, its entry in the storeLimits setting overrides maxAgeDays').waitFor();
  });

  it("moves a store's limits along when it is renamed, and gives them to no store that takes its path", async () => {
    const old = new TestStore();
    const id = old.add({ daysOld: 20, turns: [{ prompt: 'From before' }] });
    const editor = await open(old.workspace);
    await editor.statusItem.waitFor();
    const file = path.join(editor.server.userData, 'Machine/settings.json');
    fs.writeFileSync(file, JSON.stringify({ 'sessionKeeper.storeLimits': { [old.root]: { maxAgeDays: 14 } } }));
    const url = editor.page.url();
    await editor.catchUpTo(/From before.*due for pruning/);
    await editor.page.goto('about:blank');
    fs.renameSync(old.workspace, `${old.workspace}-v2`);
    const moved = new TestStore(`${old.workspace}-v2`);
    new TestStore(old.workspace).add({ daysOld: 20, turns: [{ prompt: 'From the successor' }] });

    await editor.page.goto(url);
    await editor.catchUpTo('From the successor');
    assert.equal(await editor.row('due for pruning').count(), 0);
    await editor.page.goto(`${url}-v2`);
    await editor.catchUpTo(/From before.*due for pruning/);
    const saved = readJson(file)['sessionKeeper.storeLimits'];
    assert.deepEqual([saved, moved.ids()], [{ [moved.root]: { maxAgeDays: 14 } }, [id]]);
  });

  it('keeps a click on a session while the list around it changes', async () => {
    const store = new TestStore();
    const add = (prompt: string, bytes: number) =>
      store.add({ turns: [{ prompt, command: 'x', output: 'x'.repeat(bytes) }] });
    add('The first one', 100_000);
    const editor = await open(store.workspace);
    await editor.showSidebar();
    await editor.page.locator('.sidebar').getByRole('button', { name: 'Storage Overview' }).click();
    await editor.webview.getByRole('button', { name: 'The first one' }).hover();
    await editor.page.mouse.down();
    add('The second one', 10);
    await editor.page.waitForTimeout(4000);
    await editor.page.mouse.up();
    await editor.page.getByRole('tab', { name: /The first one/ }).waitFor();
  });

  it('offers the sample from a walkthrough step that needs a store, and goes on with that step', async () => {
    const editor = await open(scratchFolder());
    await editor.showSidebar();
    await editor.page.getByText('No agent history here yet').waitFor();
    await editor.runCommand('Welcome: Open Walkthrough');
    await editor.pickRow('Get Started with Session Keeper').click();
    const walkthrough = editor.page.locator('.editor-instance');
    await walkthrough.getByText('Give space back', { exact: true }).click();
    await walkthrough.getByText('Open Storage Overview').click();
    await editor.toast('no agent history yet').getByRole('button', { name: 'Try With Sample Data' }).click();
    await editor.webview.getByRole('slider', { name: 'Keep for' }).waitFor();
  });

  it('walks a new user through sample data, which touches nothing real and leaves nothing behind', async () => {
    const [workspace, home, temporary] = [scratchFolder(), scratchFolder(), scratchFolder()];
    const editor = await open(workspace, { home, env: { TMPDIR: temporary } });
    const { page } = editor;
    const samples = () => fs.readdirSync(temporary).filter((name) => name.startsWith('session-keeper-sample'));
    await editor.showSidebar();
    await page.getByText('No agent history here yet').waitFor();
    await editor.runCommand('Welcome: Open Walkthrough');
    await editor.pickRow('Get Started with Session Keeper').click();
    await page.locator('.editor-instance').getByText('See what is there', { exact: true }).click();
    const tryIt = page.locator('.editor-instance').getByText('Try With Sample Data');
    await tryIt.waitFor();
    await page.locator('.activitybar a[aria-label^="Session Keeper"]').click();
    await page.getByText('No agent history here yet').waitFor({ state: 'hidden' });
    await editor.screenshot('walkthrough picture');
    await tryIt.click();
    await editor.row('Migrate to ESM').waitFor();
    await editor.screenshot('walkthrough');
    await editor.runCommand('Session Keeper: Search Sessions');
    await editor.quickPick.getByText('Search Sessions', { exact: true }).waitFor();
    await page.keyboard.type('ledger');
    await editor.pickRow('Design refunds').waitFor();
    await page.keyboard.press('Escape');
    await editor.runCommand('Session Keeper: Prune Sessions');
    await editor.quickPick.getByText('move 3 sessions').waitFor();
    await page.keyboard.press('Enter');
    await editor.toast('Moved 3 sessions').waitFor();
    assert.deepEqual(
      [samples().length, fs.existsSync(path.join(home, 'data')), fs.readdirSync(workspace)],
      [1, false, []],
    );
    await editor.clickInMenu(/^Sample/, 'Remove Store from List');
    await page.getByText('No agent history here yet').waitFor();
    await eventually(() => samples().length === 0);
  });

  it('stops managing a store after a preview, restoring its archive, and manages it again', async () => {
    const store = new TestStore();
    const [pinned, archived] = ['Keep me', 'Shelve me'].map((prompt) => store.add({ turns: [{ prompt }] }));
    const home = scratchFolder();
    const editor = await open(store.workspace, { home });
    await editor.showSidebar();
    await editor.clickInline('Keep me', 'Pin');
    await editor.row(/Keep me.*kept/).waitFor();
    await editor.clickInMenu('Shelve me', 'Archive');
    await editor.toast('Archived 1 session').waitFor();
    await editor.row(/Shelve me.*archived/).waitFor();
    await editor.clickInMenu(/^shop/, 'Stop Managing This Store');
    await editor.dialog.getByText('1 session exists only in the archive').waitFor();
    await editor.screenshot('stop managing');
    await editor.dialog.getByRole('button', { name: 'Restore Archives and Stop' }).click();
    await editor.toast('no longer manages this store. Restored 1 session').waitFor();
    await editor.row('not managed').waitFor();
    assert.deepEqual([store.has(archived), store.has(pinned, 'retention-pin.json')], [true, false]);
    const [records] = fs.readdirSync(path.join(home, 'data/stores'));
    assert.deepEqual(fs.readdirSync(path.join(home, 'data/stores', records)).sort(), [
      'archive',
      'inventory.jsonl',
      'store.json',
    ]);
    await editor.clickInline('not managed', 'Manage Again');
    await editor.row('Shelve me').waitFor();
  });
});
