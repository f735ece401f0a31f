import assert from 'node:assert/strict';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { cli } from '../support/cli';
import { CodexHome, turn } from '../support/codex-store';
import { eventually, scratchEnvironment, scratchFolder } from '../support/scratch';
import { eventLine, TestStore } from '../support/vtcode-store';
import { sharedEditor } from '../support/workbench';

describe('whole sessions, in the installed VSIX', () => {
  const open = sharedEditor();
  let agent: NodeJS.Timeout | undefined;
  afterEach(() => clearInterval(agent));

  it('opens a change in the diff view and long output whole, while the agent writes', async () => {
    const store = new TestStore();
    const output = `${'early\n'.repeat(2000)}the pelican\n${'late\n'.repeat(2000)}`;
    const id = store.add({
      closed: false,
      turns: [{ prompt: 'Round the total', command: 'npm test', output, open: true }],
    });
    const append = (fields: object) =>
      fs.appendFileSync(store.file(id, 'events.jsonl'), eventLine({ type: 'item.completed', item: fields }));
    const diffOf = (file: string, hunk: string) => `--- a/${file}\n+++ b/${file}\n${hunk}`;
    append({
      ...{ id: 'c', type: 'file_change', changes: [{ path: 'src/cart.ts' }, { path: 'NOTES.md', kind: 'add' }] },
      unified_diff: [
        diffOf('src/cart.ts', '@@ -3,3 +3,3 @@\n function total() {\n-  return sum;\n+  return Math.round(sum);\n }\n'),
        diffOf('NOTES.md', '@@ -0,0 +1 @@\n+Totals are rounded.\n'),
      ].join('\n'),
    });
    const editor = await open(store.workspace);
    const { page, webview } = editor;
    await editor.showSidebar();
    await editor.row('Round the total').click();
    let step = 0;
    agent = setInterval(() => append({ id: `r${++step}`, type: 'reasoning', text: `Step ${step}` }), 1000);
    await webview.getByText('NOTES.md (add) +1 −0').waitFor();
    await webview.locator('.diff > summary').first().click();
    await editor.screenshot('changes by file');
    await webview.getByRole('button', { name: 'Open Changes' }).first().click();
    await page.locator('.monaco-diff-editor .modified .view-line', { hasText: 'Math.round(sum)' }).waitFor();
    await editor.screenshot('change in the diff view');

    await editor.row('Round the total').click();
    await webview.getByRole('searchbox').fill('pelican');
    await webview.locator('mark.current').waitFor();
    await editor.screenshot('match in the middle of long output');
    await webview.getByRole('button', { name: 'Show All' }).click();
    await page.locator('.view-line', { hasText: 'npm test' }).waitFor();
    await page.keyboard.press('Control+End');
    await page.getByText('Ln 4004').waitFor();
  });

  it('exports a selection into one folder, and copies context unmasked on request', async () => {
    const store = new TestStore();
    const key = `ghp_${'a1B2'.repeat(9)}`;
    for (const prompt of ['First task', 'Second task', 'Third task'])
      store.add({ turns: [{ prompt, reply: `Used ${key}` }] });
    const editor = await open(store.workspace);
    await editor.showSidebar();
    await editor.clickInMenu('Third task', 'Copy as Context');
    await editor.toast('is masked').getByRole('button', { name: 'Copy Unmasked' }).click();
    await editor.toast('Nothing is masked').waitFor();
    assert.ok((await editor.page.evaluate(() => navigator.clipboard.readText())).includes(key));

    await editor.row('First task').click();
    await editor.row('Second task').click({ modifiers: ['ControlOrMeta'] });
    await editor.clickInMenu('Second task', 'Export as Markdown');
    await editor.dialog.getByRole('button', { name: 'Mask Secrets' }).click();
    await editor.quickPick.getByRole('button', { name: 'Export Here' }).click();
    await editor.toast('Exported 2 sessions').waitFor();
    await editor.screenshot('exported a selection');
    const names = fs.readdirSync(store.workspace).filter((name) => name.endsWith('.md'));
    assert.deepEqual(names.map((name) => /\w+-task/.exec(name)?.[0]).sort(), ['first-task', 'second-task']);
    assert.match(fs.readFileSync(path.join(store.workspace, names[0]), 'utf8'), /Used \*\*\*/);
  });

  it("offers this project's memories first, for the file that Codex reads", async () => {
    const codex = new CodexHome();
    const project = path.join(codex.workspace, 'shop');
    fs.mkdirSync(project);
    codex.add(1, { project: '/work/blog', records: turn('From now on never push directly to main.') });
    codex.add(2, { project, records: turn('I prefer money in integer cents.') });
    const env = { ...scratchEnvironment(codex.workspace), SESSION_KEEPER_HOME: process.env.SESSION_KEEPER_HOME! };
    cli(codex, 'list');
    cli(codex, 'backfill', '--apply');
    const editor = await open(project, { home: scratchFolder(), env });
    await editor.showSidebar();
    await editor.row('I prefer money').waitFor();
    await editor.runCommand('Session Keeper: Backfill');
    await editor.pickRow('Review Memories').click();
    await editor.pickRow('never push').waitFor();
    await editor.screenshot('memories by project');
    const rows = await editor.quickPick.locator('.monaco-list-row').allInnerTexts();
    assert.match(rows.join('\n'), /integer cents[^]*shop · You[^]*never push[^]*blog · You/);
    await editor.pickRow('integer cents').click();
    await editor.quickPick.getByRole('button', { name: 'OK' }).click();
    await editor.dialog.getByText('Add to AGENTS.md?').waitFor();
    await editor.dialog.getByRole('button', { name: 'Add' }).click();
    await eventually(() => fs.readFileSync(path.join(project, 'AGENTS.md'), 'utf8').includes('- I prefer money'));
  });
});
