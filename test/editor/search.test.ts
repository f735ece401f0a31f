import assert from 'node:assert/strict';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { eventually, scratchFolder, writeFile } from '../support/scratch';
import { eventLine, TestStore } from '../support/vtcode-store';
import { sharedEditor } from '../support/workbench';

describe('search, in the installed VSIX', () => {
  const open = sharedEditor();
  let writer: NodeJS.Timeout | undefined;
  afterEach(() => clearInterval(writer));

  it('filters, reaches every session, comes back to its results, and finds who changed a file', async () => {
    const store = new TestStore();
    for (let n = 0; n < 45; n++)
      store.add({ daysOld: 1 + n / 10, turns: [{ prompt: `Task ${n}:`, reply: 'Ready to deploy' }] });
    store.add({ daysOld: 9, turns: [{ prompt: 'Please deploy the cart', changedFile: 'cart.ts' }] });
    writeFile(path.join(store.workspace, 'cart.ts'), '');
    const log = store.file(store.add({ daysOld: 0, closed: false }), 'events.jsonl');
    writer = setInterval(() => fs.appendFileSync(log, eventLine({ type: 'interjected', text: 'Go on' })), 300);
    const editor = await open(store.workspace);
    const { keyboard } = editor.page;
    const input = editor.quickPick.locator('input[type=text]');
    await editor.statusItem.waitFor();

    await editor.runCommand('Session Keeper: Search Sessions');
    await editor.pickRow('Only your own words').waitFor();
    await editor.screenshot('search-filters');
    await editor.pickRow('Only your own words').click();
    await eventually(async () => (await input.inputValue()) === 'is:mine ');
    await input.focus();
    await keyboard.type('deploy');
    await editor.pickRow('Please deploy the cart').waitFor();
    assert.deepEqual([await input.inputValue(), await editor.pickRow('Task').count()], ['is:mine deploy', 0]);

    await input.fill('deploy');
    await editor.pickRow('Task 0:').waitFor();
    await keyboard.press('ArrowUp');
    await editor.pickRow('More sessions match').waitFor();
    await editor.screenshot('search-more');
    await keyboard.press('Enter');
    await editor.pickRow('More sessions match').waitFor({ state: 'detached' });
    await keyboard.press('ArrowDown');
    await keyboard.press('Enter');
    await editor.webview.getByRole('heading', { name: 'Task 39:' }).waitFor();
    // The editor gives the page the focus a moment after it shows, and that closes an open list.
    await eventually(() => editor.webview.locator('body').evaluate(() => document.hasFocus()));
    await editor.screenshot('search-hit');
    await editor.runCommand('Session Keeper: Search Sessions');
    const highlighted = editor.quickPick.locator('.monaco-list-row.focused').getByText('Task 39:');
    await highlighted.waitFor();
    await editor.screenshot('search-again');
    assert.deepEqual([await input.inputValue(), await highlighted.count()], ['deploy', 1]);
    await keyboard.press('Escape');

    await editor.clickInMenu('cart.ts', 'Sessions That Changed This File');
    await editor.pickRow('Please deploy the cart').waitFor();
    await editor.screenshot('search-changed');
    assert.equal(await editor.pickRow('Task').count(), 0);
    await keyboard.press('Escape');

    fs.symlinkSync(scratchFolder(), path.join(store.root, 'history'), 'junction');
    await editor.runCommand('Session Keeper: Search Sessions');
    await input.fill('cart');
    await editor.pickRow('Not searched: history').waitFor();
    await editor.screenshot('search-passed-over');
  });
});
