import assert from 'node:assert/strict';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { formatLocalTime } from '../../src/core/times';
import { cli } from '../support/cli';
import { eventually, scratchFolder, writeFile } from '../support/scratch';
import { DAY, eventLine, TestStore } from '../support/vtcode-store';
import { sharedEditor } from '../support/workbench';

describe('search, in the installed VSIX', () => {
  const open = sharedEditor();
  let writer: NodeJS.Timeout | undefined;
  afterEach(() => clearInterval(writer));

  it('filters, names a filter that it does not know, reaches every session, and finds who changed a file', async () => {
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

    await input.fill('deploy author:me');
    await editor.pickRow('"author:me" is not understood as a filter').waitFor();
    await editor.screenshot('search-unknown-filter');
    assert.equal(await editor.pickRow('No session matches').count(), 0);

    await input.fill('deploy');
    await editor.pickRow('Task 0:').waitFor();
    await keyboard.press('ArrowUp');
    await editor.pickRow('More sessions match').waitFor();
    await keyboard.press('Enter');
    await editor.page.getByText('46 hits in 46 sessions.').waitFor();
    await editor.screenshot('search-all');

    await editor.runCommand('View: Show Explorer');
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

  it('keeps the results in a view, steps through them by key, and drops a forgotten session', async () => {
    const store = new TestStore();
    const prompts = ['Plan the upload', 'It retries for ever, which is wrong', 'Add a retry with a backoff of 2 s'];
    store.add({ daysOld: 1, turns: prompts.map((prompt) => ({ prompt })) });
    const secret = store.add({
      daysOld: 5,
      turns: [{ prompt: 'Mend the login', reply: 'The secret call was retried' }],
    });
    const log = store.file(store.add({ daysOld: 0, closed: false }), 'events.jsonl');
    writer = setInterval(() => fs.appendFileSync(log, eventLine({ type: 'interjected', text: 'Go on' })), 300);
    const editor = await open(store.workspace);
    const { page, webview } = editor;
    const results = page.getByRole('tree', { name: /Search Results/ });
    const isAt = async (text: string, mark: string) => {
      await results.getByRole('treeitem', { selected: true }).filter({ hasText: text }).waitFor();
      await webview.locator('section.found mark').getByText(mark, { exact: true }).waitFor();
    };
    await editor.statusItem.waitFor();

    await editor.runCommand('Session Keeper: Search Sessions');
    await editor.quickPick.getByText('Search Sessions', { exact: true }).waitFor();
    // At once, since the hit for a first letter looks the same and marks only that letter.
    await editor.quickPick.locator('.quick-input-box input').fill('retry since:30d');
    await editor.pickRow('Add a retry').click();
    await page.getByText('3 hits in 2 sessions.', { exact: true }).waitFor();
    await isAt('Add a retry', 'retry');
    await results.getByRole('treeitem', { name: /Plan the upload.*2 hits/ }).waitFor();
    await results.getByText(formatLocalTime(store.now - 5 * DAY).slice(0, 10)).waitFor();
    await editor.screenshot('search-results');

    await page.keyboard.press('F4');
    await isAt('It retries', 'retries');
    await page.keyboard.press('F4');
    await isAt('was retried', 'retried');
    await page.keyboard.press('F4');
    await isAt('Add a retry', 'retry');
    await page.keyboard.press('Shift+F4');
    await isAt('was retried', 'retried');
    await results.getByText('It retries').click();
    await isAt('It retries', 'retries');

    cli(store, 'forget', secret, '--apply');
    await page.getByText('2 hits in 1 session.').waitFor();
    await results.hover();
    await page.getByRole('button', { name: 'Clear Results' }).click();
    await results.waitFor({ state: 'detached' });
  });
});
