import assert from 'node:assert/strict';
import * as path from 'node:path';
import { cli } from '../support/cli';
import { eventually, scratchFolder, writeFile } from '../support/scratch';
import { TestStore } from '../support/vtcode-store';
import { sharedEditor } from '../support/workbench';

describe('the sidebar as a native view, in the installed VSIX', () => {
  const open = sharedEditor();
  let store: TestStore;
  beforeEach(() => void (store = new TestStore()));
  const add = (prompt: string, daysOld: number, parent?: string) => store.add({ daysOld, parent, turns: [{ prompt }] });
  const isPinned = (id: string): boolean => store.has(id, 'retention-pin.json');

  it('says the state first, marks kin, filters, and names its rows for a screen reader', async () => {
    const parent = add('Plan the shop', 3);
    add('Plan the shop', 40, parent);
    const metadata = { parent_session_id: parent, fork_mode: 'full_copy' };
    writeFile(
      path.join(process.env.VT_SESSION_DIR!, `${add('Plan the shop', 2)}.json`),
      JSON.stringify({ metadata }, null, 2),
    );
    cli(store, 'pin', add('Dear one', 5));
    const editor = await open(store.workspace);
    const sidebar = editor.page.locator('.sidebar');
    const nameOf = (text: string | RegExp) => editor.row(text).getAttribute('aria-label');
    await editor.showSidebar();
    await editor.row('Fork: Plan the shop').waitFor();
    assert.deepEqual(await Promise.all(['Previous 7 Days', 'Dear one', 'at risk'].map(nameOf)), [
      'Previous 7 Days, 4 sessions',
      'Dear one, pinned · 5d · 2 KB · kept · VT Code',
      '1 session at risk, 1 pinned',
    ]);
    const title = sidebar.locator('.composite.title h2');
    assert.deepEqual(
      [await title.textContent(), await title.evaluate((each) => each.scrollWidth <= each.clientWidth)],
      ['Session Keeper', true],
    );
    await editor.screenshot('sidebar');

    await editor.row('1 session at risk').click();
    await editor.row(/Subagent: Plan the shop.*at risk · 40d/).waitFor();
    assert.deepEqual(await editor.sessionTitles(), ['Subagent: Plan the shop']);
    await editor.screenshot('filtered');
    await sidebar.getByRole('button', { name: 'Show All Sessions' }).click();
    // The editor draws the view's buttons anew some time after its rows, which would close their menu.
    await editor.waitUntilStill('Dear one', 2500);
    await sidebar.getByRole('button', { name: 'Filter' }).click();
    await editor.page.getByRole('menuitem', { name: 'Only Pinned' }).hover();
    await editor.page.keyboard.press('Enter');
    await eventually(async () => (await editor.sessionTitles()).join() === 'Dear one');
  });

  it('pins, unpins and deletes a mixed selection, and deletes the focused row with the Delete key', async () => {
    const [first, second, third, fourth] = ['First', 'Second', 'Third', 'Fourth'].map((name, n) =>
      add(`${name} one`, 2 + n),
    );
    cli(store, 'pin', first);
    const editor = await open(store.workspace);
    const { keyboard } = editor.page;
    await editor.showSidebar();
    await editor.row('First one').click();
    await editor.row('Second one').click({ modifiers: ['Control'] });
    await editor.clickInMenu('First one', /^Pin$/);
    await editor.row(/Second one.*pinned/).waitFor();
    await editor.row('Third one').click({ modifiers: ['Control'] });
    await editor.clickInMenu('Third one', 'Delete');
    await editor.dialog.getByRole('button', { name: 'Move to Trash' }).click();
    await editor.toast(/Moved 1 session.*2 items were skipped\. It is pinned/).waitFor();
    assert.equal(store.has(third), false);
    await editor.row('Third one').waitFor({ state: 'detached' });
    await editor.row('Second one').click();
    await editor.row('Fourth one').click({ modifiers: ['Control'] });
    await editor.clickInMenu('Fourth one', 'Unpin');
    await eventually(() => !isPinned(second));
    await eventually(async () => !(await editor.row('Second one').innerText()).includes('pinned'));

    // The arrow keys move the focus, and leave the selection behind.
    await editor.row('Second one').click();
    await keyboard.press('ArrowDown');
    await keyboard.press('Delete');
    await editor.dialog.getByText('• Fourth one').waitFor();
    await keyboard.press('Enter');
    await eventually(() => !store.has(fourth));
    assert.deepEqual([store.has(second), isPinned(first)], [true, true]);
  });

  it('hands the focus from Show More to the next session, and undoes an archiving and resumes an archived one by name', async () => {
    const ids = Array.from({ length: 103 }, (_, n) => add(`Task ${n}.`, 10 + n / 100));
    const settings = { 'terminal.integrated.env.linux': { PATH: scratchFolder(), HISTFILE: '/dev/null' } };
    const editor = await open(store.workspace, {
      settings,
      keybindings: [{ key: 'f7', command: 'sessionKeeper.resume' }],
    });
    const focused = editor.page.locator('.sidebar .monaco-list:focus .monaco-list-row.focused');
    await editor.showSidebar();
    await editor.row('Task 0.').click();
    await editor.page.keyboard.press('End');
    await focused.getByText('Show More').waitFor();
    await editor.page.keyboard.press('Enter');
    await focused.getByText('Task 100.').waitFor();
    await editor.page.keyboard.press('ArrowDown');
    await focused.getByText('Task 101.').waitFor();

    await editor.clickInMenu('Task 99.', 'Archive');
    await editor.row(/Task 99\..*archived/).waitFor();
    await editor.runCommand('Session Keeper: Undo Last Removal');
    await editor.toast('Restored 1 session').waitFor();
    assert.ok(store.has(ids[99]));

    await editor.row(/Task 99\..*archived/).waitFor({ state: 'detached' });
    await editor.clickInMenu('Task 98.', 'Archive');
    await editor.row(/Task 98\..*archived/).waitFor();
    await editor.page.keyboard.press('F7');
    await editor.pickRow('Task 0.').waitFor();
    await editor.page.keyboard.type('Task 98.');
    await editor.pickRow(/Task 98\..*only in the archive/).waitFor();
    await editor.page.keyboard.press('Enter');
    await editor.toast('Restored 1 session first').waitFor();
    assert.ok(store.has(ids[98]));
  });
});
