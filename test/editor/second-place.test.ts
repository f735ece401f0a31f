import assert from 'node:assert/strict';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { ClaudeHome, turn } from '../support/claude-code-store';
import { cli, runCli } from '../support/cli';
import { onMachine } from '../support/machine';
import { archiveFiles, newDisk, switchMachine, unplug } from '../support/mirror';
import { eventually, scratchFolder, writeFile } from '../support/scratch';
import { eventLine, TestStore } from '../support/vtcode-store';
import { sharedEditor } from '../support/workbench';

describe('a second place and a new machine, in the installed VSIX', () => {
  const open = sharedEditor();
  let agent: NodeJS.Timeout | undefined;
  afterEach(() => clearInterval(agent));

  it('copies to a chosen folder while an agent writes, and says how far behind it is while that is away', async () => {
    const [store, disk] = [new TestStore(), newDisk()];
    store.add();
    const busy = store.add({ daysOld: 0, closed: false });
    cli(store, 'keep-everything', 'on');
    runCli(['check', '--accept', 'timer-off']);
    const line = eventLine({ type: 'interjected', text: 'Go on' });
    agent = setInterval(() => fs.appendFileSync(store.file(busy, 'events.jsonl'), line), 300);
    const editor = await open(store.workspace);
    await editor.statusItem.waitFor();
    await editor.runCommand('Session Keeper: Protection');
    await editor.choose('Choose a Second Place');
    await editor.typeFolder(disk, 'Choose');
    await editor.dialog.getByText('not encrypted').waitFor();
    await editor.screenshot('second place question');
    await editor.dialog.getByRole('button', { name: 'Copy There' }).click();
    await editor.toast(/disk (is )?up to date/).waitFor();
    // The window's own passes send a new session, with no further click.
    const later = store.add({ turns: [{ prompt: 'A later one' }] });
    await eventually(() => archiveFiles(disk, 'copies', later).length === 1, 90_000);

    clearInterval(agent);
    const plugIn = unplug(disk);
    cli(store, 'pin', store.add());
    await editor.runCommand('Session Keeper: Protection');
    await editor.pickRow(/Second place is behind.*lacks \d.*is not connected/).waitFor();
    await editor.screenshot('second place away');
    plugIn();
    await editor.choose('Second place is behind');
    await eventually(() => archiveFiles(disk, 'copies').length === 4);
    await editor.statusItem.getByText(/sessions.* kept/).waitFor();
  });

  it('restores a lost machine from the empty sidebar, with one project placed by hand', async () => {
    const [here, oldHome, disk] = [process.env.HOME!, switchMachine(), newDisk()];
    const [store, claude] = [new TestStore(path.join(oldHome, 'shop')), new ClaudeHome(oldHome)];
    const [shop, diary] = [path.join(scratchFolder(), 'webshop'), path.join(here, 'diary')];
    for (const folder of [store.workspace, shop])
      writeFile(path.join(folder, '.git/config'), '[remote "origin"]\nurl = https://example.com/shop\n');
    fs.mkdirSync(diary);
    cli(store, 'pin', store.add({ turns: [{ prompt: 'Design the checkout' }] }));
    claude.add(turn('Tidy the header'));
    const note = claude.add(turn('Sort my notes'), { project: path.join(oldHome, 'notes') });
    cli(claude, 'keep-everything', 'on');
    onMachine('mirror', disk);
    fs.rmSync(oldHome, { recursive: true });
    switchMachine(here);

    const editor = await open(shop);
    await editor.showSidebar();
    await editor.page.getByText('restore from a folder').click();
    await editor.typeFolder(disk, 'Read');
    await editor.pickRow(/webshop.*same git remote/).waitFor();
    await editor.screenshot('import plan');
    await editor.pickRow('No folder').click();
    await editor.typeFolder(diary, 'Choose');
    await editor.pickRow(/diary.*as you said/).waitFor();
    await editor.pickRow('Import 3 sessions and 1 pin').click();
    await editor.toast('Imported 3 sessions and 1 pin').getByRole('button', { name: 'Restore All' }).click();
    await editor.dialog.getByText('Restore 3 sessions').waitFor();
    await editor.screenshot('restore all question');
    await editor.dialog.getByRole('button', { name: 'Restore All' }).click();
    await editor.toast('Restored').waitFor();
    for (const title of ['Design the checkout', 'Tidy the header']) await editor.catchUpTo(title);
    await editor.screenshot('restore all done');
    assert.ok(fs.existsSync(`${here}/.claude/projects/${diary.replace(/[^A-Za-z0-9]/g, '-')}/${note}.jsonl`));

    await editor.runCommand('Session Keeper: Restore…');
    await editor.toast('nothing to restore').getByRole('button', { name: 'Restore from a Folder' }).waitFor();
  });
});
