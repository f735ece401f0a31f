import assert from 'node:assert/strict';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { called, ClaudeHome, replied, returned, turn, typed } from '../support/claude-code-store';
import { CodexHome, idOf } from '../support/codex-store';
import { eventually, scratchEnvironment, scratchFolder } from '../support/scratch';
import { sharedEditor } from '../support/workbench';

describe('homes that all projects share, in the installed VSIX', () => {
  const open = sharedEditor();
  let agent: NodeJS.Timeout | undefined;
  afterEach(() => clearInterval(agent));

  it('are not read in a workspace at the home folder, and the offer can be dismissed', async () => {
    const claude = new ClaudeHome();
    claude.add();
    const home = claude.workspace;
    new CodexHome(home).add(1);
    const editor = await open(home, { home: scratchFolder(), env: scratchEnvironment(home) });
    await editor.showSidebar();
    await editor.page.getByText('dismiss this').click();
    await editor.page.getByText('dismiss this').waitFor({ state: 'detached' });
    await editor.page.getByText('No agent history here yet').waitFor();
    assert.equal(fs.existsSync(path.join(home, 'data/stores')), false);
  });

  it('show who spoke and what was taken back, also while a rewind happens, and open what is left of a session', async () => {
    const claude = new ClaudeHome();
    new CodexHome(claude.workspace).add(1);
    const refusal = "The user doesn't want to proceed with this tool use, the user said:\nNever push on a Friday";
    const id = claude.add(
      [
        ...[typed('Set up the ledger'), called('1', 'Bash', { command: 'git push' }), returned('1', refusal, '', true)],
        ...[replied('Which format?', { uuid: 'asked' }), ...turn('Always use tabs')],
      ],
      { daysOld: 0 },
    );
    const prompt = {
      display: 'Price the rambutan',
      timestamp: Date.now(),
      project: claude.project,
      sessionId: idOf(7),
    };
    claude.file('history.jsonl', `${JSON.stringify(prompt)}\n`);
    const editor = await open(claude.project, {
      home: scratchFolder(),
      env: scratchEnvironment(claude.workspace),
      height: 900,
    });
    const { page, webview } = editor;
    await editor.showSidebar();
    await page.getByText('add it', { exact: true }).click();
    await editor.pickRow('Claude Code').click();
    await editor.row('Set up the ledger').click();
    await webview.getByText('You (on refusing)').waitFor();
    fs.appendFileSync(
      claude.logOf(id),
      claude.textOf(id, [typed('Always use commas', { parentUuid: 'asked' })], { daysOld: 0 }),
    );
    await webview.getByText('Always use commas').waitFor();
    await webview.getByText('You (taken back)').waitFor();
    await editor.screenshot('taken back');

    await editor.runCommand('Session Keeper: Search Sessions');
    await editor.quickPick.getByText('Search Sessions', { exact: true }).waitFor();
    await page.keyboard.type('tabs');
    await editor.pickRow('turn 2 · taken back').click();
    await page.locator('[role=tree][aria-label*="Search Results"] .codicon-discard').waitFor();
    await editor.screenshot('taken back hit');

    await editor.runCommand('Session Keeper: Search Sessions');
    await editor.quickPick.locator('input[type=text]').fill('rambutan');
    await editor.pickRow('Left from a session').click();
    await webview.locator('mark').getByText('rambutan').first().waitFor();
    await editor.screenshot('remains');
  });

  it('are offered, added, followed, kept, pruned and forgotten', async function () {
    this.timeout(240_000);
    const claude = new ClaudeHome();
    const { workspace: home, project } = claude;
    claude.add(turn('Fix the cart'), { daysOld: 27 });
    claude.add(turn('Write the post'), { daysOld: 28, project: '/work/blog' });
    const busy = claude.add(turn('Tidy the checkout'), { daysOld: 0 });
    const codex = new CodexHome(home);
    codex.add(1, { project, ageDays: 100 });
    codex.add(2, { project, ageDays: 3 });
    codex.add(3, { project, ageDays: 5 });
    codex.label(3, { section: 'Pinned' });
    const settings = { 'terminal.integrated.gpuAcceleration': 'off', 'sessionKeeper.maxSessions': 1 };
    const editor = await open(project, { home: scratchFolder(), env: scratchEnvironment(home), settings, height: 900 });
    const { page } = editor;

    await editor.showSidebar();
    await page.getByText('Nothing in it is read until you say yes').waitFor();
    await editor.screenshot('shared offer');
    assert.equal(fs.existsSync(path.join(home, 'data/stores')), false);
    await page.getByText('add it', { exact: true }).click();
    await editor.pickRow('Claude Code').click();
    await editor.row(/Fix the cart.*goes in 3 days/).waitFor();
    agent = setInterval(
      () => fs.appendFileSync(claude.logOf(busy), claude.textOf(busy, turn('Go on'), { daysOld: 0 })),
      300,
    );
    await editor.statusItem.getByText('2 sessions at risk').waitFor();
    assert.equal(await editor.row('Write the post').count(), 0);
    await editor.row('In Other Projects').click();
    await editor.row('blog').click();
    await editor.row('Write the post').waitFor();
    claude.add(turn('Written meanwhile'), { daysOld: 0 });
    await editor.catchUpTo('Written meanwhile');
    await editor.row('found, not added').hover();
    await editor.screenshot('shared sidebar');

    await editor.statusItem.click();
    await editor.pickRow('2 sessions at risk').first().waitFor();
    await editor.screenshot('shared protection');
    await editor.choose('Keep Sessions Longer');
    await editor.toast('Copied: "cleanupPeriodDays"').waitFor();
    await editor.clickInline(/^1 session at risk/, 'Pin Sessions at Risk');
    await editor.toast("Pinned 1 session. A pin is Session Keeper's record and a copy").waitFor();
    await editor.row(/Fix the cart.*pinned/).waitFor();
    await editor.screenshot('shared pinned');
    await editor.runCommand('Notifications: Clear All Notifications');

    await editor.clickInline('found, not added', 'Add This Store');
    await editor.clickInline('Task 3', 'Unpin');
    await editor.toast('pinned in Codex, so unpin it there').waitFor();
    assert.equal(await editor.row('due for pruning').count(), 0);
    await editor.row(/^Stores/).click();
    await editor.clickInMenu(/^Codex/, 'Prune Sessions');
    await editor.pickRow('Keep the last 90 days').waitFor();
    await editor.screenshot('shared limit');
    await editor.pickRow('Keep the last 90 days').click();
    await editor.pickRow('Task 1').waitFor();
    await editor.screenshot('shared prune');
    await editor.quickPick.getByRole('button', { name: 'OK' }).click();
    await editor.toast(/Moved 1 session.*second copy/).waitFor();
    await editor.row(/^Trash/).waitFor();
    await editor.runCommand('Notifications: Clear All Notifications');

    await editor.clickInline('Task 2', 'Delete');
    await editor.dialog.getByRole('button', { name: 'Forget Everywhere' }).click();
    await editor.dialog.getByRole('button', { name: 'Forget', exact: true }).click();
    const terminal = page.locator('.terminal-wrapper.active .xterm-rows');
    await eventually(async () => (await terminal.innerText()).replace(/\s/g, '').includes(`delete${idOf(2)}`), 20_000);
    await editor.screenshot('shared forget');

    await editor.runCommand('Notifications: Clear All Notifications');
    await editor.runCommand('View: Toggle Panel Visibility');
    await editor.clickInMenu(/^Claude Code/, 'Storage Overview');
    await editor.webview.getByText('apply to each project').waitFor();
    await editor.screenshot('shared overview');
    // The agent's writes redraw the text, but not the section around it.
    await editor.webview.locator('section', { hasText: 'Retention' }).scrollIntoViewIfNeeded();
    await editor.screenshot('shared overview status');
  });
});
