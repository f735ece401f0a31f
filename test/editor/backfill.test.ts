import assert from 'node:assert/strict';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { cli } from '../support/cli';
import { TestStore } from '../support/vtcode-store';
import { sharedEditor } from '../support/workbench';

describe('backfill, in the installed VSIX', () => {
  const open = sharedEditor();

  it('previews, keeps, digests, takes only ticked memories, rolls back, and comes before a prune', async () => {
    const store = new TestStore();
    const turns = [
      { prompt: 'Fix the rounding in the cart', reply: 'Fixed: the total was rounded twice.' },
      { prompt: 'From now on keep money in integer cents.', reply: 'The cart uses cents throughout.' },
      { prompt: 'Never push directly to main.', reply: 'I opened a branch.' },
    ];
    const old = store.add({ daysOld: 45, turns });
    store.add({ daysOld: 45, parent: old });
    store.add({ daysOld: 2, turns: [{ prompt: 'Add a coupon field', reply: 'Added it, with a test.' }] });
    fs.writeFileSync(path.join(store.workspace, 'AGENTS.md'), 'x'.repeat(16_350));
    const editor = await open(store.workspace);
    const { page } = editor;
    await editor.showSidebar();
    await editor.row('Add a coupon field').waitFor();

    await editor.runCommand('Session Keeper: Backfill');
    await editor.pickRow('Keep 8 Lines').waitFor();
    await editor.screenshot('backfill preview');
    await editor.pickRow('Keep 8 Lines').click();
    await editor
      .toast(/Kept 8 lines from 2 days.*left out 1 session whose words may not be yours/)
      .getByRole('button', { name: 'Review Memories' })
      .click();
    await editor.pickRow('integer cents').click();
    await editor.screenshot('review memories');
    await editor.quickPick.getByRole('button', { name: 'OK' }).click();
    await editor.dialog.getByText('It may be committed').waitFor();
    await editor.dialog.getByText('come to 16,426 with these rules. It will not see the last rules.').waitFor();
    await editor.dialog.getByText('add the line @.vtcode/rules/session-keeper.md to').waitFor();
    await editor.screenshot('add memories');
    await editor.dialog.getByRole('button', { name: 'Add' }).click();
    await page.locator('.view-line').getByText('integer').waitFor();
    const rules = fs.readFileSync(path.join(store.root, 'rules/session-keeper.md'), 'utf8');
    assert.equal(rules, '# Lessons from earlier sessions\n\n- From now on keep money in integer cents.\n');

    const backfill = (choice: string) =>
      editor.runCommand('Session Keeper: Backfill').then(() => editor.pickRow(choice).click());
    await backfill('Preview New Lines');
    await editor.pickRow('Write a Digest').click();
    await page.locator('.tab', { hasText: 'diary.md' }).waitFor();
    await editor.webview.getByRole('heading', { name: 'Likely to last' }).waitFor();
    assert.equal(await editor.webview.locator('h2').count(), 2);
    await editor.screenshot('diary');

    await backfill('Roll Back');
    await editor.dialog.getByRole('button', { name: 'Roll Back' }).click();
    await editor.toast('Removed 8 backfilled lines, 4 diary entries and').waitFor();
    await page.locator('.tab', { hasText: 'diary.md' }).waitFor({ state: 'detached' });

    await editor.runCommand('Session Keeper: Prune Sessions');
    await editor.quickPick.getByRole('button', { name: 'Backfill First' }).click();
    await editor.toast(/Moved 2 sessions.*Backfilled first\. .*lines of 1 session.*left out 1 session/).waitFor();
    assert.deepEqual(
      [store.has(old), cli(store, 'memories').memories[0].text],
      [false, 'Never push directly to main.'],
    );
  });
});
