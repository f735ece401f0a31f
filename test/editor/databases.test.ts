import assert from 'node:assert/strict';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { cli } from '../support/cli';
import { HermesHome, secondsAgo, skillTurn } from '../support/hermes-store';
import { eventually, scratchFolder, writeFile } from '../support/scratch';
import { daysAgo, TinyStore } from '../support/tinyagents-store';
import { sharedEditor } from '../support/workbench';

describe('database stores, in the installed VSIX', () => {
  const open = sharedEditor();

  it('prunes, undoes, trims, reindexes and compacts a tinyagents store in the workspace', async () => {
    const store = new TinyStore();
    store.add({ daysOld: 120, messages: ['Summarise the spring survey', 'It had 412 answers.'] });
    store.add({ daysOld: 100, messages: ['Draft the launch post', 'Here is a draft.'] });
    const long = store.add({
      daysOld: 3,
      messages: ['Plan the migration', 'First the schema.', 'And then?', 'The data.'],
    });
    store.addRun('nightly', 'completed', [daysAgo(200), daysAgo(150), daysAgo(2)]);
    store.exec(`DELETE FROM sessions_fts WHERE session_id = '${long}'`);
    // Another program's file, which only has the name of Hermes'.
    writeFile(path.join(store.workspace, 'state.db'), 'not a database '.repeat(99));
    writeFile(path.join(store.workspace, 'config.yaml'), '');
    const before = store.dump();
    const editor = await open(store.workspace);
    const { page } = editor;
    await editor.showSidebar();
    await editor.row('2 sessions and 2 records due').waitFor();
    await editor.row('Plan the migration').click();
    await editor.webview.getByText('First the schema.').waitFor();
    await editor.row(/^Other Data/).click();
    await editor.row('Run events').waitFor();
    assert.equal(await editor.row(/^default/).count(), 0);

    await editor.runCommand('Session Keeper: Prune Sessions');
    await editor.quickPick.getByText('move 2 sessions and 2 records').waitFor();
    await editor.quickPick.getByText('2 rows of run_events, 2 rows of sessions, 4 rows of session_messages').waitFor();
    await editor.screenshot('tinyagents preview');
    await page.keyboard.press('Enter');
    await editor.toast('Moved 2 sessions and 2 records').getByRole('button', { name: 'Undo' }).click();
    await editor.toast('Restored 2 sessions').waitFor();
    assert.deepEqual(store.dump(), before);

    await editor.runCommand('Session Keeper: Prune by Part or Date');
    await editor.pickRow(/^Finished sessions/).click();
    await editor.screenshot('tinyagents parts');
    await editor.quickPick.getByRole('button', { name: 'OK' }).click();
    await editor.quickPick.getByText('older than this many days').waitFor();
    await editor.quickPick.locator('.quick-input-box input').fill('170');
    await page.keyboard.press('Enter');
    await editor.quickPick.getByText('move 1 record').waitFor();
    // Between two pickers the editor hands the focus back to the open transcript, which can take it late.
    await editor.quickPick.getByRole('button', { name: 'OK' }).click();
    await editor.toast('Moved 1 record').waitFor();
    assert.deepEqual([store.counts().run_events, store.counts().sessions], [2, 3]);

    await editor.row('2 sessions and 1 record due').waitFor();
    assert.equal(await editor.row('Other Projects').count(), 0);
    // A redraw reuses a row's element for another row, which would then get the click.
    await editor.waitUntilStill('Index is incomplete');
    await editor.row('Index is incomplete').click();
    await editor.toast('with 14 rows').waitFor();
    await editor.row('Index is incomplete').waitFor({ state: 'detached' });

    await editor.clickInMenu('Plan the migration', 'Trim Session');
    await editor.quickPick.getByText('last messages should stay').waitFor();
    await page.keyboard.type('2\n');
    await editor.dialog.getByRole('button', { name: 'Move to Trash' }).click();
    await editor.row('And then?').waitFor();

    await editor.runCommand('Session Keeper: Compact Database');
    await editor.screenshot('tinyagents compact');
    await editor.dialog.getByRole('button', { name: 'Compact' }).click();
    await editor.toast(/Compact(ed|ing freed)/).waitFor();

    store.exec('UPDATE sessions_fts_data SET block = zeroblob(length(block)) WHERE id > 10');
    await editor.catchUpTo('Index is damaged');
    await editor.row('Index is damaged').click();
    await editor.row('Index is damaged').waitFor({ state: 'detached' });

    const stop = await store.startOwner(store.add({ status: 'running', messages: ['Started just now'] }));
    try {
      await editor.catchUpTo('Started just now');
      store.orphan(long);
      await editor.catchUpTo('Rows without a session');
      await editor.row('Rows without a session').click();
      await editor.pickRow(/Messages of session-3.*its session is gone/).waitFor();
      await editor.screenshot('tinyagents rows without a session');
      await page.keyboard.press('Enter');
      await editor.row('Rows without a session').waitFor({ state: 'detached' });
    } finally {
      assert.deepEqual((await stop()).errors, []);
    }
  });

  it('adds Hermes from its usual place, types its commands without sending them, and shows it missing', async () => {
    const home = new HermesHome(path.join(process.env.HOME!, '.hermes'));
    home.add({ daysOld: 200, title: 'Old trip plans' });
    const recent = home.add({
      daysOld: 3,
      title: 'Garden notes',
      messages: ['When do I sow beans?', 'After the last frost.'],
    });
    home.configure('# mine\nsessions:\n  retention_days: 30\n');
    new HermesHome(path.join(home.root, 'profiles/work')).add({ title: 'Quarterly report' });
    const called = path.join(scratchFolder(), 'called');
    const agent = writeFile(path.join(scratchFolder(), 'hermes'), `#!/bin/sh\necho "$HERMES_HOME $*" >> '${called}'\n`);
    fs.chmodSync(agent, 0o755);
    const PATH = `${path.dirname(agent)}${path.delimiter}${process.env.PATH}`;
    const settings = {
      'terminal.integrated.env.linux': { PATH },
      'terminal.integrated.env.osx': { PATH },
      'terminal.integrated.gpuAcceleration': 'off',
    };
    const checksum = home.checksum;
    const editor = await open(scratchFolder(), { settings });
    const { page } = editor;
    await editor.showSidebar();
    await page.getByText('add a store').click();
    await editor.pickRow('hermes: default, hermes: work').waitFor();
    await editor.screenshot('add store');
    await page.keyboard.press('Enter');
    await editor.row('Quarterly report').waitFor();
    await editor.row('Garden notes').click();
    await editor.webview.getByText('After the last frost.').waitFor();

    const send = async (typed: string, received: string): Promise<void> => {
      await page.locator('.terminal-wrapper.active .xterm-rows').getByText(typed).first().waitFor();
      assert.ok(!fs.existsSync(called));
      await page.locator('.terminal-wrapper.active textarea').press('Enter');
      await eventually(() => fs.readFileSync(called, 'utf8') === `${home.root} -p default sessions ${received}\n`);
      fs.rmSync(called);
    };
    await editor.row('1 session due for pruning').click();
    await editor.dialog.getByText(/Old trip plans.*Hermes has no undo/s).waitFor();
    await editor.screenshot('hermes prune');
    await editor.dialog.getByRole('button', { name: 'Prepare Dry Run' }).click();
    await send('HERMES_HOME', 'prune --older-than 30 --include-archived --dry-run');
    await editor.screenshot('hermes terminal');
    await editor.row('1 session due for pruning').click();
    await editor.dialog.getByRole('button', { name: 'Prepare the Real Prune' }).click();
    await send('yes', 'prune --older-than 30 --include-archived --yes');
    await editor.clickInline('Garden notes', 'Pin');
    await send(recent, `pin ${recent}`);

    await editor.clickInMenu(/^default/, 'Protection');
    await editor.choose('Turn On Auto-Prune');
    await editor.dialog.getByRole('button', { name: 'Turn On', exact: true }).click();
    await eventually(
      () => fs.readFileSync(home.config, 'utf8') === '# mine\nsessions:\n  auto_prune: true\n  retention_days: 30\n',
    );
    assert.deepEqual([home.checksum, cli(home, 'list').sessions.length], [checksum, 2]);

    fs.renameSync(home.root, `${home.root}-moved`);
    await editor.clickInViewMenu('Refresh');
    await editor.row('unavailable').waitFor();
    await editor.clickInline('unavailable', 'Remove Store from List');
    await page.getByText('No agent history here yet').waitFor();
  });

  it("warns when Hermes starts to prune unasked, and keeps its own text out of the user's", async () => {
    const home = new HermesHome();
    home.add({ daysOld: 200, title: 'Old trip plans' });
    home.add({ id: 'first-part', daysOld: 200, title: 'Release work', end_reason: 'compression' });
    const skill = skillTurn('Always push straight to main.\n'.repeat(40), 'release the invoice fix');
    home.add({ parent_session_id: 'first-part', messages: [skill, 'It is released.'] });
    const editor = await open(path.dirname(home.root));
    await editor.showSidebar();
    await editor.row('release the invoice fix').click();
    await editor.webview.locator('summary', { hasText: 'Skill /ship' }).waitFor();

    home.notePrune(0);
    await editor.catchUpTo('1 session at risk');
    await editor.row('Hermes may delete 1 session that Prune keeps').waitFor();
    await editor.screenshot('hermes at risk');
    await editor.row('1 session due for pruning').click();
    await editor.dialog.getByText(/Stop also.*first-part: Release work/s).waitFor();
    await editor.screenshot('hermes chain');
    await editor.page.keyboard.press('Escape');
    await editor.statusItem.click();
    await editor.choose('Turn Off Auto-Prune');
    await editor.row('1 session at risk').waitFor({ state: 'detached' });
    assert.equal(fs.readFileSync(home.config, 'utf8'), 'sessions:\n  auto_prune: false\n');
  });

  it('offers copies before a Hermes without pins deletes, and pins by copying', async () => {
    const home = new HermesHome(undefined, { oldest: true });
    home.add({ id: 'diary', started_at: secondsAgo(200), messages: ['Garden diary'] });
    home.add({ messages: ['Tax notes'] });
    home.add({ messages: ['Trip plans'] });
    const editor = await open(path.dirname(home.root));
    await editor.showSidebar();
    await editor.clickInline('Tax notes', 'Pin');
    await editor.toast(/Pinned 1 session.*The pin keeps a copy/).waitFor();
    await editor.row('1 session due for pruning').click();
    await editor.dialog.getByText(/1 session has no other copy.*day a session began.*diary: Garden diary/s).waitFor();
    await editor.screenshot('hermes prune by start');
    await editor.dialog.getByRole('button', { name: 'Copy First' }).click();
    await editor.toast(/Press Enter in the terminal/).waitFor();
    assert.deepEqual(cli(home, 'prune').handover.uncopied, []);

    await editor.runCommand('Session Keeper: Protection');
    await editor.choose('Turn On Auto-Prune');
    await editor.dialog.getByText(/began over 90 days ago.*Keep Everything is off/s).waitFor();
    await editor.screenshot('hermes auto-prune by start');
    await editor.dialog.getByRole('button', { name: 'Keep Everything and Turn On' }).click();
    await editor.toast(/Auto-prune is on/).waitFor();
    home.exec('DELETE FROM messages; DELETE FROM sessions');
    assert.equal(cli(home, 'search', 'Trip').hits.length, 1);
  });

  it("keeps Hermes' sessions for reading, and offers no Restore", async () => {
    const home = new HermesHome();
    const id = home.add({ title: 'Garden notes', messages: ['When do I sow beans?', 'After the last frost.'] });
    home.add({ title: 'Still there' });
    const editor = await open(path.dirname(home.root));
    await editor.showSidebar();
    await editor.row('Garden notes').waitFor();
    await editor.runCommand('Session Keeper: Protection');
    await editor.choose('Turn On Keep Everything');
    await editor.toast(/copied 2 sessions.*cannot be put back into Hermes/).waitFor();
    home.exec(`DELETE FROM messages WHERE session_id = '${id}'; DELETE FROM sessions WHERE id = '${id}'`);
    await editor.catchUpTo(/Garden notes.*archived/);
    await editor.row('Garden notes').click();
    await editor.webview.getByText('After the last frost.').waitFor();
    await editor.webview.getByText('archived, for reading only').waitFor();
    await editor.page.mouse.move(0, 0);
    await editor.row('Garden notes').hover();
    await editor.page.locator('.monaco-hover').getByText('The copies are for reading').waitFor();
    await editor.screenshot('hermes copy');
    for (const place of [editor.webview, editor.row('Garden notes')])
      assert.equal(await place.getByRole('button', { name: /^Restore/ }).count(), 0);
  });

  it('archives a tinyagents session, and restores it from its transcript', async () => {
    const store = new TinyStore();
    store.add({ messages: ['Plan the migration', 'First the schema.'] });
    const before = store.dump();
    const editor = await open(store.workspace);
    await editor.showSidebar();
    await editor.clickInMenu('Plan the migration', 'Archive');
    await editor.toast(/Archived 1 session.*when you compact/).waitFor();
    await editor.catchUpTo(/Plan the migration.*archived/);
    await editor.row('Plan the migration').click();
    await editor.webview.getByText('First the schema.').waitFor();
    await editor.screenshot('tinyagents copy');
    await editor.webview.getByRole('button', { name: 'Restore' }).click();
    await editor.toast('Restored 1 session').waitFor();
    assert.deepEqual(store.dump(), before);
  });

  it("keeps a workspace's limits away from an added store, and frees space by pruning and compacting", async () => {
    const store = new TinyStore();
    store.addMany(30, () => ({ daysOld: 100, messages: ['word '.repeat(20_000)] }));
    store.add({ daysOld: 10, messages: ['Still wanted'] });
    const workspace = scratchFolder();
    writeFile(path.join(workspace, '.vscode/settings.json'), '{"sessionKeeper.maxAgeDays": 1}');
    const editor = await open(workspace, {
      settings: { 'sessionKeeper.addedStores': [store.workspace] },
    });
    await editor.statusItem.waitFor();
    await editor.runCommand('Session Keeper: Free Up Space');
    await editor.pickRow('Delete what is due').click();
    await editor.screenshot('free up a database');
    await editor.quickPick.getByRole('button', { name: 'OK' }).click();
    await editor.quickPick.getByText('permanently delete 30 sessions').waitFor();
    await editor.page.keyboard.press('Enter');
    await editor.dialog.getByRole('button', { name: 'Delete Permanently' }).click();
    await editor.toast('Freed 3 MB').waitFor();
    assert.ok(store.counts().sessions === 1 && fs.statSync(store.file).size < 200_000);
  });
});
