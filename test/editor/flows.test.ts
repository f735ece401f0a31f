import assert from 'node:assert/strict';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { makeDemo } from '../support/demo';
import { holdLock } from '../support/locks';
import { eventually, readJson, scratchFolder, snapshot } from '../support/scratch';
import { TestStore } from '../support/vtcode-store';
import { sharedEditor } from '../support/workbench';

describe('the installed VSIX, by mouse and keyboard', () => {
  const open = sharedEditor();
  let home: string;
  let demo: ReturnType<typeof makeDemo>;

  beforeEach(async () => {
    home = scratchFolder();
    demo = makeDemo(path.join(home, 'shop'));
    await holdLock(demo.store.file(demo.live, 'session.lock'));
  });

  it('asks before deleting, emptying the trash and removing a blocker pin', async () => {
    const { store, blocked, parent } = demo;
    const editor = await open(store.workspace, { home });
    await editor.showSidebar();
    await editor.row(/Deploy to staging.*kept/).waitFor();

    await editor.clickInline('Deploy to staging', 'Unpin');
    await editor.dialog.getByRole('button', { name: 'Cancel' }).click();
    assert.equal(readJson(store.file(blocked, 'retention-pin.json')).reason, 'unresolved-blocker');
    await editor.clickInline('Deploy to staging', 'Unpin');
    await editor.screenshot('blocker');
    await editor.dialog.getByRole('button', { name: 'Remove Pin' }).click();
    await eventually(() => !store.has(blocked, 'retention-pin.json'));
    await editor.row('6 sessions due for pruning').waitFor();

    await editor.row('Speed up product').click();
    await editor.row('Fix cart total').click({ modifiers: ['Control'] });
    await editor.clickInMenu('Fix cart total', 'Delete');
    await editor.dialog.getByText(/Speed up product search.*2 subagents/s).waitFor();
    await editor.screenshot('delete');
    await editor.dialog.getByRole('button', { name: 'Move to Trash' }).click();
    await editor.row(/^Trash/).click();
    await editor.row('Find float arithmetic').waitFor();
    await editor.clickInline('Fix cart total', 'Restore');
    await editor.toast('Restored 1 session.').waitFor();
    assert.ok(store.has(parent));

    await editor.clickInline(/^Trash.*3 items/, 'Empty Trash');
    await editor.dialog.getByText('delete 3 items').waitFor();
    await editor.dialog.getByText(/• Speed up product search.*3 sessions have no other copy/s).waitFor();
    await editor.dialog.getByRole('button', { name: 'Delete Permanently' }).click();
    await editor.toast('Permanently deleted 3').waitFor();
    assert.deepEqual(fs.readdirSync(path.join(store.root, '.keeper/trash')), []);
  });

  it('works from the palette alone', async () => {
    const { store, atRisk, parent } = demo;
    const editor = await open(store.workspace, { home });
    const choose = async (command: string, row: string): Promise<void> => {
      await editor.runCommand(`Session Keeper: ${command}`);
      await editor.quickPick.getByPlaceholder('Choose by title or id').waitFor();
      await editor.page.keyboard.type(`${row}\n`);
    };
    await editor.statusItem.waitFor();
    await editor.page.keyboard.press('F1');
    await editor.quickPick.locator('.quick-input-box input').fill('>Session Keeper: ');
    await editor.pickRow('Protection').waitFor();
    // Sixteen of ours, and the editor's own command that focuses the view.
    assert.equal(await editor.pickRow('Protection').getAttribute('aria-setsize'), '17');
    await editor.screenshot('palette');
    await editor.page.keyboard.press('Escape');

    await choose('Pin', 'Fix cart total');
    await editor.quickPick.getByPlaceholder('Reason (optional)').fill('For the audit');
    await editor.page.mouse.click(700, 600);
    await editor.quickPick.getByPlaceholder('Reason (optional)').press('Enter');
    await eventually(() => readJson(store.file(parent, 'retention-pin.json')).reason === 'For the audit');
    await editor.toast('Pinned 1 session.').waitFor();
    await choose('Unpin', 'Fix cart total');
    await editor.toast('Unpinned 1 session.').waitFor();
    await eventually(() => !store.has(parent, 'retention-pin.json'));

    await editor.runCommand('Session Keeper: Undo Last Removal');
    await editor.toast('nothing to undo: Session Keeper has removed nothing').waitFor();
    await choose('Delete', 'Migrate modules');
    await editor.dialog.getByRole('button', { name: 'Move to Trash' }).click();
    await editor.toast('Moved 1 session').waitFor();
    await choose('Restore', 'Migrate modules');
    await editor.toast('Restored 1 session').waitFor();
    assert.ok(store.has(atRisk[1]));

    await editor.runCommand('Session Keeper: Restore');
    await editor.toast('There is nothing to restore').waitFor();

    await editor.runCommand('Session Keeper: Clean Leftover Files');
    await editor.quickPick.getByText('move 2 leftover files').waitFor();
    await editor.quickPick.getByRole('button', { name: 'OK' }).click();
    await editor.toast('Moved 2 leftover files').waitFor();
    await choose('Restore', 'logs/trajectory');
    await editor.toast('Restored 1 leftover file').waitFor();
  });

  it('lists a long preview a page at a time, and keeps the ticks', async () => {
    const store = new TestStore();
    const ids = Array.from({ length: 520 }, (_, n) =>
      store.add({ daysOld: 40 + n / 100, turns: [{ prompt: `Task ${n}.` }] }),
    );
    const editor = await open(store.workspace, { home });
    await editor.statusItem.waitFor();
    await editor.runCommand('Session Keeper: Prune Sessions');
    await editor.pickRow('Task 1.').click();
    await editor.pickRow('20 older ones').waitFor();
    await editor.quickPick.locator('.quick-input-titlebar').getByRole('button', { name: 'List More' }).click();
    await editor.pickRow('20 older ones').waitFor({ state: 'detached' });
    await editor.quickPick.locator('.quick-input-box input').fill('Task 519.');
    await editor.pickRow('Task 519.').click();
    await editor.quickPick.getByText('move 518 sessions').waitFor();
    await editor.quickPick.locator('.quick-input-box input').press('Enter');
    await editor.quickPick.getByPlaceholder('The filter hid some rows').waitFor();
    assert.equal(store.ids().length, 520);
    await editor.quickPick.getByRole('button', { name: 'OK' }).click();
    await editor.toast('Moved 518 sessions').waitFor();
    assert.deepEqual(store.ids(), [ids[519], ids[1]]);
  });

  it('finds the oldest of many sessions by name, and keeps what is ticked from one search to the next', async () => {
    const store = new TestStore();
    const ids = Array.from({ length: 620 }, (_, n) => store.add({ daysOld: 1 + n, turns: [{ prompt: `Task ${n}.` }] }));
    const editor = await open(store.workspace);
    const input = editor.quickPick.locator('.quick-input-box input');
    const pinned = () => ids.flatMap((id, n) => (store.has(id, 'retention-pin.json') ? n : []));
    await editor.statusItem.waitFor();
    await editor.runCommand('Session Keeper: Pin');
    await editor.quickPick.getByPlaceholder('search all 620').fill('no such task\u00a0here');
    await editor.quickPick.getByText('nothing has that title or id').waitFor();
    await input.press('Enter');
    for (const title of ['Task 619.', 'Task 3.']) {
      await input.fill(title);
      await editor.quickPick.locator('.monaco-list-row.focused', { hasText: title }).click();
    }
    await editor.screenshot('picker');
    await input.press('Enter');
    await editor.quickPick.getByPlaceholder('Reason (optional)').press('Enter');
    await editor.toast('Pinned 2 sessions.').waitFor();
    assert.deepEqual(pinned(), [3, 619]);
  });

  it('keeps the subagents of an unticked session, and has a short menu for the store', async () => {
    const store = new TestStore();
    const add = (prompt: string, parent?: string) => store.add({ daysOld: 40, parent, turns: [{ prompt }] });
    const parent = add('The parent');
    const child = add('A helper', parent);
    add('Another one');
    const editor = await open(store.workspace, { home });
    await editor.showSidebar();
    await editor.row('3 sessions due for pruning').click();
    await editor.pickRow(/A helper.*no copy.*Subagent of "The parent"/).waitFor();
    for (const going of ['1 session', '3 sessions', '1 session']) {
      await editor.pickRow(/^The parent/).click();
      await editor.quickPick.getByText(`move ${going} (`).waitFor();
    }
    await editor.screenshot('family');
    await editor.quickPick.getByRole('button', { name: 'OK' }).click();
    await editor.toast('Moved 1 session').waitFor();
    assert.deepEqual(store.ids(), [parent, child]);

    await editor.row(/^Trash/).waitFor();
    await editor.row(/^shop/).click({ button: 'right' });
    await editor.page.getByRole('menuitem', { name: 'Protection' }).waitFor();
    assert.equal(await editor.page.locator('.monaco-menu').getByRole('menuitem').count(), 8);
  });

  it('browses an untrusted workspace, and refuses to change it', async () => {
    const untouched = snapshot(demo.store.root);
    const settings = { 'security.workspace.trust.startupPrompt': 'never' };
    const editor = await open(demo.store.workspace, { home, askForTrust: true, settings });
    await editor.showSidebar();
    await editor.row('Design the refund flow').waitFor();
    await editor.row('Read-only').waitFor();
    await editor.runCommand('Session Keeper: Pin');
    await editor.toast('until you trust this workspace').getByRole('button', { name: 'Manage Trust' }).waitFor();
    await editor.screenshot('untrusted');
    assert.deepEqual(snapshot(demo.store.root), untouched);
  });

  it('is silent without a store, picks one up later, and shows stored text as text', async () => {
    const workspace = path.join(home, 'new project');
    fs.mkdirSync(workspace);
    const editor = await open(workspace, { home });
    await editor.showSidebar();
    await editor.page.getByText('No agent history here yet').waitFor();
    assert.equal(await editor.statusItem.count(), 0);
    await editor.screenshot('welcome');

    const prompt = '$(bug) [x](command:a) <b>';
    new TestStore(workspace).add({ daysOld: 40, turns: [{ prompt }] });
    await editor.row(prompt).waitFor();
    await editor.runCommand('Session Keeper: Prune Sessions');
    await editor.pickRow('[x](command:a) <b>').waitFor();
    assert.equal(await editor.page.locator('.codicon-bug').count(), 0);
  });
});
