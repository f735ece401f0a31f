import assert from 'node:assert/strict';
import * as path from 'node:path';
import { makeDemo } from '../support/demo';
import { holdLock } from '../support/locks';
import { eventually, scratchFolder, snapshot } from '../support/scratch';
import { ownerAccepts } from '../support/vtcode-store';
import { sharedEditor } from '../support/workbench';

describe('the main job, in the installed VSIX', () => {
  const open = sharedEditor();

  it('warns, pins, prunes, undoes and reindexes', async () => {
    const home = scratchFolder();
    const { store, live, atRisk, empty, torn } = makeDemo(path.join(home, 'shop'));
    await holdLock(store.file(live, 'session.lock'));
    const [refunds, modules, report] = atRisk;
    const untouched = snapshot(store.root);
    const editor = await open(store.workspace, { home, height: 900 });
    await editor.statusItem.getByText('3 sessions at risk').waitFor();
    await editor.showSidebar();
    await editor.row('Fix cart total').locator('.monaco-tl-twistie').click();
    await editor.row('Find float arithmetic').waitFor();
    await editor.row('Migrate modules').hover();
    await editor.page.getByText("VT Code's own cleanup will delete it: it is older than 30 days.").waitFor();
    await editor.screenshot('tree');
    assert.deepEqual(snapshot(store.root), untouched, 'opening changes nothing');

    await editor.clickInline('Design the refund flow', 'Pin');
    await editor.statusItem.getByText('2 sessions at risk').waitFor();
    assert.ok(store.has(refunds, 'retention-pin.json'));
    await editor.row(/Design the refund flow.*pinned/).waitFor();
    await editor.row('4 sessions due for pruning').waitFor();
    await editor.screenshot('pinned');

    const before = snapshot(store.file(modules));
    await editor.runCommand('Session Keeper: Prune Sessions');
    await editor.quickPick.getByText('move 4 sessions').waitFor();
    await editor.pickRow('Draft the VAT report').click();
    await editor.quickPick.getByText('move 3 sessions').waitFor();
    await editor.screenshot('preview');
    await editor.quickPick.getByRole('button', { name: 'OK' }).click();
    await editor.toast('Moved 3 sessions').waitFor();
    assert.deepEqual(
      [modules, ...empty, report].map((id) => store.has(id)),
      [false, false, false, true],
    );
    await editor.row(/^Trash/).click();
    await editor.screenshot('pruned');

    await editor.toast('Moved 3 sessions').getByRole('button', { name: 'Undo' }).click();
    await editor.toast('Restored 3 sessions. Pinned 1').waitFor();
    assert.deepEqual(snapshot(store.file(modules), /retention-pin/), before);
    await editor.row(/^Trash/).waitFor({ state: 'detached' });
    await editor.screenshot('restored');

    await editor.clickInMenu('Tidy the order emails', 'Reindex');
    await editor.toast(/Repaired 1 session\./).waitFor();
    assert.ok(ownerAccepts(store.file(torn)));
    await editor.row('unreadable').waitFor({ state: 'detached' });
    await editor.screenshot('reindexed');

    await editor.statusItem.click();
    await editor.pickRow('1 session at risk').waitFor();
    await editor.screenshot('at-risk');
    await editor.choose('Turn Off the At-Risk Warning');
    await eventually(async () => !(await editor.statusItem.innerText()).includes('at risk'));
    await editor.reload();
    await editor.statusItem.getByText('not kept').waitFor();
    assert.doesNotMatch(await editor.statusItem.innerText(), /at risk/);
  });
});
