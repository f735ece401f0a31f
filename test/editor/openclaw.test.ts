import assert from 'node:assert/strict';
import * as path from 'node:path';
import { OpenClawAgent, ran, replied, said, transcriptOf } from '../support/openclaw-store';
import { scratchFolder } from '../support/scratch';
import { sharedEditor } from '../support/workbench';

describe('an OpenClaw store, in the installed VSIX', () => {
  const open = sharedEditor();

  it('is added, followed, backfilled and handed over', async () => {
    const agent = new OpenClawAgent(path.join(process.env.HOME!, '.openclaw'));
    const id = agent.add([said('Always use tabs in the orchard'), ...ran('ls trees', 'bosc'), replied('Tabs it is.')]);
    agent.add([said('Plan the harvest')], { node: { pinned_at: 1 } });
    agent.archive('gone', [said('Never deploy on a Friday')]);
    agent.addFile('older.jsonl', transcriptOf('older', [said('I want metric units', {})]));
    const settings = { 'terminal.integrated.gpuAcceleration': 'off' };
    const editor = await open(scratchFolder(), {
      settings,
    });
    const { page } = editor;
    const typed = (text: string) =>
      page.locator('.terminal-wrapper.active .xterm-rows').getByText(text).first().waitFor();
    await editor.showSidebar();
    await page.getByText('add a store').click();
    await editor.pickRow('openclaw: main').click();
    await editor.row('Always use tabs').click();
    await editor.webview.getByText('Tabs it is.').waitFor();
    agent.append(id, [said('And which pears?'), replied('The ripe ones.')]);
    agent.add([said('Written meanwhile')]);
    await editor.catchUpTo('Written meanwhile');
    await editor.webview.getByText('The ripe ones.').waitFor();
    await editor.row('Always use tabs').hover();
    assert.equal(await editor.row('Always use tabs').getByRole('button', { name: /^Pin/ }).count(), 0);
    await editor.screenshot('openclaw store');

    await editor.runCommand('Session Keeper: Backfill');
    await editor.pickRow('Keep 7 Lines').waitFor();
    await editor.screenshot('openclaw backfill');
    await editor.pickRow('Count Unmarked Messages as Mine').click();
    await editor.dialog.getByRole('button', { name: 'They Are All Mine' }).click();
    await editor.pickRow('Keep 8 Lines').waitFor();
    await editor.pickRow("Fill OpenClaw's Own Memory").click();
    await editor.toast('what OpenClaw would remember').waitFor();
    await typed('OPENCLAW_STATE_DIR');
    await editor.screenshot('openclaw own backfill');

    await editor.runCommand('Session Keeper: Prune Sessions');
    await editor.dialog.getByText('Let OpenClaw clean up?').waitFor();
    await editor.screenshot('openclaw cleanup');
    await editor.dialog.getByRole('button', { name: 'Prepare Dry Run' }).click();
    await editor.toast('what OpenClaw would delete').waitFor();
    await editor.runCommand('View: Close All Editors');
    await editor.runCommand('Session Keeper: Storage Overview');
    await editor.webview.getByText('Only the agent knows').first().waitFor();
    await editor.screenshot('openclaw overview');
  });
});
