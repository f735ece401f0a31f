import assert from 'node:assert/strict';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { AgentZeroHome } from '../support/agent-zero-store';
import { eventually, readJson, scratchFolder, writeFile } from '../support/scratch';
import { sharedEditor } from '../support/workbench';

describe('an Agent Zero store, in the installed VSIX', () => {
  const open = sharedEditor();

  it('shows each history, says why it doubts, edits the retention, prunes and undoes', async () => {
    const home = new AgentZeroHome(path.join(scratchFolder(), 'agent-zero/usr'));
    home.attached('projects/website', { hoursIdle: 40 * 24 });
    const wedged = home.attached('projects/scraper', { lockHours: 3, metadata: {} });
    home.attached('chats/Ab3dE9xZ/workdir', { hoursIdle: 70, setAsideHours: [48] });
    const orphan = home.orphan('projects/old-shop', { hoursIdle: 200, metadata: { project_name: 'old-shop' } });
    const settings = writeFile(home.file('settings.json'), '{');
    const editor = await open(path.dirname(home.workspace));
    const { page } = editor;
    await editor.showSidebar();
    await editor.row(/No history is removed.*settings\.json/).waitFor();
    await editor.row(/old-shop.*unmatched/).waitFor();
    await editor.screenshot('agent zero in doubt');

    fs.rmSync(settings);
    await editor.clickInViewMenu('Refresh');
    await editor.row(/old-shop.*orphaned/).waitFor();
    await editor.row(/scraper.*blocked/).waitFor();
    await editor.runCommand('Session Keeper: Configure Retention');
    await editor.pickRow('Delete history older than').waitFor();
    await editor.screenshot('agent zero retention');
    await editor.pickRow('Orphan grace period').click();
    await editor.quickPick.getByText('own cleanup follows this').waitFor();
    await page.keyboard.type('25\n');
    await page.locator('.monaco-dialog-box').getByText('its container may have turned retention off').waitFor();
    await editor.screenshot('agent zero retention may be off');
    assert.equal(fs.existsSync(home.config), false);
    await page.getByRole('button', { name: 'Turn On', exact: true }).click();
    await editor.pickRow(/Orphan grace period.*25/).waitFor();
    await editor.pickRow('Delete history older than').click();
    await editor.quickPick.getByText('own cleanup follows this').waitFor();
    await page.keyboard.type('30\n');
    await editor.pickRow(/Delete history older than.*30/).waitFor();
    await page.keyboard.press('Escape');
    assert.equal(readJson(home.config).retention_max_age_days, 30);

    await editor.runCommand('Session Keeper: Prune Sessions');
    await editor.quickPick.getByText('move 2 histories, 1 leftover file and 1 stale lock').waitFor();
    await editor.screenshot('agent zero preview');
    await page.keyboard.press('Enter');
    const toast = editor.toast(/Moved 2 histories and 1 leftover file.*Deleted 1 stale lock/);
    await toast.waitFor();
    assert.ok(!home.remaining().includes(orphan));
    await toast.getByRole('button', { name: 'Undo' }).click();
    await eventually(() => home.remaining().length === 4);
    home.snapshot(wedged);
  });
});
