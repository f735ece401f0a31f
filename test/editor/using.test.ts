import assert from 'node:assert/strict';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { cli, runCli } from '../support/cli';
import { holdLock } from '../support/locks';
import { eventually, scratchFolder, writeFile } from '../support/scratch';
import { TestStore } from '../support/vtcode-store';
import { sharedEditor } from '../support/workbench';

describe('using a session elsewhere, in the installed VSIX', () => {
  const open = sharedEditor();

  it('copies a conversation, offers that when Resume cannot work, and asks before it exports a secret', async () => {
    const store = new TestStore();
    const key = `ghp_${'a1B2'.repeat(9)}`;
    const turns = [
      { prompt: 'Publish the package', command: 'npm publish', output: 'not logged in', reply: 'I need a login.' },
      { prompt: `Use ${key}`, reply: 'Published:\n\n```c#\nvar a = b[0];\n```' },
    ];
    const id = store.add({ turns });
    const editor = await open(store.workspace);
    const clipboard = () => editor.page.evaluate(() => navigator.clipboard.readText());
    const brief = runCli(['show', id, '--brief', '--dir', store.workspace]).stdout;
    await editor.showSidebar();

    await editor.clickInMenu('Publish the package', 'Copy as Context');
    const copied = editor.toast('Copied 4 messages to paste into any agent. What looked like a secret is masked.');
    await copied.waitFor();
    await editor.screenshot('copied as context');
    assert.equal(await clipboard(), brief);
    await copied.hover();
    await copied.getByRole('button', { name: 'Clear Notification' }).click();

    await editor.page.evaluate(() => navigator.clipboard.writeText(''));
    // While the user is at work on rows, the row keeps its Resume although the session has been opened since.
    await holdLock(store.file(id, 'session.lock'));
    await editor.clickInline('Publish the package', 'Resume');
    const offer = editor.toast('open in VT Code right now').getByRole('button', { name: 'Copy as Context' });
    await offer.waitFor();
    await editor.screenshot('cannot resume');
    await offer.click();
    await copied.waitFor();
    assert.match(await clipboard(), /## User\n\nUse \*\*\*\n/);

    const file = path.join(store.workspace, `${id}.md`);
    for (const [answer, written] of [
      ['Mask Secrets', '***'],
      ['Export Unmasked', key],
    ]) {
      await editor.clickInMenu('Publish the package', 'Export as Markdown');
      await editor.dialog.getByText('The first is in turn 2.').waitFor();
      await editor.screenshot('export with a secret');
      await editor.dialog.getByRole('button', { name: answer }).click();
      await editor.quickPick.getByRole('button', { name: 'OK' }).click();
      await editor.toast('Exported to').hover();
      assert.ok(fs.readFileSync(file, 'utf8').includes(`\nUse ${written}\n`));
      await editor.toast('Exported to').getByRole('button', { name: 'Clear Notification' }).click();
      await editor.toast('Exported to').waitFor({ state: 'detached' });
      fs.rmSync(file);
    }
  });

  it('opens an older diary rendered, with one heading a day and links that work there and in its text', async () => {
    const store = new TestStore();
    const turns = [
      { prompt: 'Fix the rounding in the cart', reply: 'Fixed: the total was rounded twice.' },
      { prompt: 'Never push directly to main.', reply: 'I opened a branch.' },
    ];
    const id = store.add({ daysOld: 2, turns });
    const chat = writeFile(path.join(scratchFolder(), 'my (chat).jsonl'), '"first"\n"second"\n');
    const { diary } = cli(store, 'backfill', '--apply');
    const block = (name: string, heading: string, quote: string) =>
      `\n<!-- session-keeper:backfill 1 ${name} -->\n## ${heading}\n\n- ${quote}\n<!-- session-keeper:backfill end -->\n`;
    const address = `file://${path.dirname(chat)}/my%20%28chat%29.jsonl`;
    const text = [
      '# Diary\n',
      block('2026-03-01/a', '2026-03-01', `Never push. ([turn 2](session-keeper:${id}#2))`),
      block('2026-03-02/b', '2026-03-02', `From a file. ([line 2](${address}#L2))`),
      block('2026-03-01/digest', '2026-03-01: digest', `Rounding. ([turn 1](session-keeper:${id}#1))`),
      '\nMy own note.\n',
    ].join('');
    writeFile(diary, text);
    const editor = await open(store.workspace);
    const { page, webview } = editor;
    const activeTab = (name: string) => page.locator('.tab.active', { hasText: name });
    const openDiary = async () => {
      await editor.runCommand('View: Close All Editors');
      await editor.runCommand('Session Keeper: Backfill');
      await editor.pickRow('Open Diary').click();
      await webview.getByText('My own note.').waitFor();
      // The preview takes the focus a moment later, which would close a list that was opened meanwhile.
      await eventually(() => webview.locator('body').evaluate(() => document.hasFocus()));
    };
    const seesTurn = async () => {
      await activeTab('Fix the rounding').waitFor();
      await page.locator('.tab', { hasText: 'session-keeper-link' }).waitFor({ state: 'detached' });
      await page.locator('.tab', { hasText: 'diary.md' }).getByRole('button', { name: 'Close' }).click();
      await webview.locator('section.found').getByText('I opened a branch.').waitFor();
    };
    const seesLine = () =>
      Promise.all([activeTab('my (chat).jsonl').waitFor(), page.getByText('Ln 2, Col 1').waitFor()]);
    await editor.showSidebar();
    await editor.row('Fix the rounding').waitFor();

    await openDiary();
    assert.deepEqual(await webview.locator('h2').allInnerTexts(), ['2026-03-01', '2026-03-02']);
    await editor.screenshot('older diary');
    await webview.getByRole('link', { name: 'turn 2' }).click();
    await seesTurn();
    await editor.screenshot('turn from the diary');
    await openDiary();
    await webview.getByRole('link', { name: 'line 2' }).click();
    await seesLine();

    const clickInSource = async (label: string, address: string) => {
      await openDiary();
      await editor.runCommand('Markdown: Show Source');
      await page.locator('.tab', { hasText: 'Preview' }).click({ button: 'middle' });
      const link = (hasText: string) => page.locator('.detected-link', { hasText }).first();
      await link(label).waitFor();
      // Holding the key redraws the link, so the click goes to its place and not to the element.
      await link(address).hover();
      await page.keyboard.down('ControlOrMeta');
      await page.mouse.down();
      await page.mouse.up();
      await page.keyboard.up('ControlOrMeta');
    };
    await clickInSource('turn', 'session-keeper');
    await seesTurn();
    await clickInSource('line', 'file:');
    await seesLine();
    assert.equal(fs.readFileSync(diary, 'utf8'), text);

    await openDiary();
    await editor.runCommand('Session Keeper: Backfill');
    await editor.pickRow('Preview New Lines').click();
    await editor.pickRow('Write a Digest').click();
    await webview.getByRole('heading', { name: 'Likely to last' }).waitFor();
    cli(store, 'forget', id, '--apply');
    await webview.getByText('Never push').first().waitFor({ state: 'detached' });
    await webview.getByText('My own note.').waitFor();
  });
});
