import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { filesHolding } from '../support/archive';
import { cli, idsOf } from '../support/cli';
import { flipByte } from '../support/damage';
import { eventually, scratchFolder } from '../support/scratch';
import { eventLine, TestStore, writeResumeFile } from '../support/vtcode-store';
import { sharedEditor } from '../support/workbench';

describe('keeping, in the installed VSIX', () => {
  const open = sharedEditor();
  let writer: NodeJS.Timeout | undefined;
  afterEach(() => clearInterval(writer));

  it('goes on after the project is renamed, while an agent writes, and shows and repairs damage', async () => {
    const before = new TestStore();
    const noisy = (prompt: string) => before.add({ turns: [{ prompt, reply: randomBytes(30_000).toString('hex') }] });
    const [first, lost] = [noisy('Before the rename'), noisy('Only in the archive')];
    const live = before.add({ daysOld: 0, closed: false, turns: [{ prompt: 'Still at work' }] });
    writeResumeFile('session-resumed', [['Where do zebras sleep?', 'Standing up.']], before.workspace);
    const log = fs.openSync(before.file(live, 'events.jsonl'), 'a');
    writer = setInterval(() => fs.writeSync(log, eventLine({ type: 'plan.delta', delta: 'More' })), 200);
    const editor = await open(before.workspace);
    await editor.showSidebar();
    await editor.row(/Where do zebras sleep.*resume file only/).click();
    await editor.webview.getByText('Standing up.').waitFor();
    await editor.runCommand('Session Keeper: Protection');
    await editor.choose('Turn On Keep Everything');
    await editor.toast('has copied 4 sessions').waitFor();
    cli(before, 'archive', lost);

    const url = editor.page.url();
    await editor.page.goto('about:blank');
    fs.renameSync(before.workspace, `${before.workspace}-v2`);
    const store = new TestStore(`${before.workspace}-v2`, before.now + 1000);
    await editor.page.goto(`${url}-v2`);
    await editor.statusItem.waitFor();
    await editor.showSidebar();
    store.add({ daysOld: 0, turns: [{ prompt: 'After the rename' }] });
    await editor.catchUpTo(/After the rename.*kept/);
    await editor.row(/Where do zebras sleep.*kept/).waitFor();
    assert.equal(await editor.row('archive only').count(), 0);
    await editor.screenshot('renamed');

    for (const { id, path: file } of cli(store, 'list', '--archived').sessions)
      if ([first, lost].includes(id)) flipByte(file);
    await editor.runCommand('Session Keeper: Protection');
    await editor.pickRow(/Verify Copies.*5 copies verified/).waitFor();
    await editor.screenshot('verify');
    await editor.pickRow('Verify Copies').click();
    await editor.toast(/Checked 5 copies\. Made a new copy of 1 session.*no other copy/).waitFor();
    await editor.row(/Only in the archive.*damaged copy/).waitFor();
    await editor.statusItem.getByText('1 copy damaged').waitFor();
    await editor.screenshot('damaged');
  });

  it('shows an earlier copy under its session, and deletes it alone, while an agent writes', async () => {
    const store = new TestStore();
    const id = store.add({ turns: [{ prompt: 'Set up the deploy', reply: 'The password is swordfish.' }] });
    const live = store.add({ daysOld: 0, closed: false, turns: [{ prompt: 'Still at work' }] });
    writer = setInterval(
      () => fs.appendFileSync(store.file(live, 'events.jsonl'), eventLine({ type: 'plan.delta', delta: 'More' })),
      200,
    );
    cli(store, 'keep-everything', 'on');
    const log = store.file(id, 'events.jsonl');
    fs.writeFileSync(log, fs.readFileSync(log, 'utf8').replaceAll('swordfish', 'blanked'));
    cli(store, 'sweep', '--apply');
    assert.equal(cli(store, 'search', 'swordfish').hits.length, 1);

    const editor = await open(store.workspace);
    await editor.showSidebar();
    await editor
      .row(/Set up the deploy.*kept/)
      .locator('.monaco-tl-twistie')
      .click();
    await editor.row('Earlier copy').click();
    await editor.webview.getByText('The password is swordfish.').waitFor();
    await editor.clickInMenu('Earlier copy', 'Delete');
    await editor.dialog.getByText('Permanently delete this earlier copy?').waitFor();
    await editor.screenshot('earlier-copy');
    await editor.dialog.getByRole('button', { name: 'Delete Permanently' }).click();
    await editor.toast('The session itself stays').waitFor();
    await editor.row('Earlier copy').waitFor({ state: 'detached' });
    assert.deepEqual(filesHolding(process.env.SESSION_KEEPER_HOME!, 'swordfish'), []);
    assert.deepEqual([store.has(id), cli(store, 'search', 'blanked').hits.length], [true, 1]);
  });

  it('asks once about a fresh clone, relinks an archive from its menu, and takes a deleted store as ordinary', async () => {
    const [namesake, other] = [new TestStore(), new TestStore(path.join(scratchFolder(), 'blog'), Date.now() - 9000)];
    const archived = [namesake, other].map((old, n) => {
      const id = old.add({ turns: [{ prompt: `From project ${n}` }] });
      cli(old, 'keep-everything', 'on');
      fs.rmSync(old.workspace, { recursive: true });
      return id;
    });
    const clone = new TestStore();
    const editor = await open(clone.workspace);
    await editor.toast('Is shop the project that was at').waitFor();
    await editor.showSidebar();
    await editor.row('Other Projects').click();
    await editor.row(/blog.*archive only/).click();
    await editor.row('From project 1').waitFor();
    assert.equal(await editor.page.locator('.sidebar .codicon-warning').count(), 0);
    await editor.screenshot('relink');
    await editor.toast('Is shop the project').getByRole('button', { name: 'Relink' }).click();
    await editor.toast('with 1 session in the archive. Keep Everything is on.').waitFor();
    await editor.row(/shop.*archive only/).waitFor({ state: 'detached' });

    await editor.clickInMenu(/blog.*archive only/, 'Relink');
    await editor.pickRow('shop').click();
    await editor.dialog.getByRole('button', { name: 'Relink' }).click();
    await editor.toast('with 2 sessions in the archive').waitFor();
    assert.deepEqual(idsOf(cli(clone, 'list', '--archived').sessions), archived.sort());

    await editor.runCommand('Notifications: Clear All Notifications');
    fs.rmSync(clone.root, { recursive: true });
    await editor.catchUpTo(/shop.*archive only/);
    assert.equal(
      await editor.page.locator('.notification-toast .codicon-warning, .sidebar .codicon-warning').count(),
      0,
    );
  });

  it('closes the tabs of a session that is forgotten on the command line', async () => {
    const store = new TestStore();
    const id = store.add({ turns: [{ prompt: 'Secret plan', command: 'ls', output: 'x'.repeat(5000) }] });
    const editor = await open(store.workspace);
    await editor.showSidebar();
    await editor.row('Secret plan').click();
    await editor.webview.locator('summary').first().click();
    await editor.webview.getByText('Show All').click();
    await editor.page.getByRole('tab', { name: /exec_command/ }).waitFor();
    cli(store, 'forget', id, '--apply');
    await eventually(
      async () => (await editor.page.getByRole('tab', { name: /exec_command|Secret plan/ }).count()) === 0,
    );
  });
});
