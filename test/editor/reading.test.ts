import assert from 'node:assert/strict';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { cli, idsOf } from '../support/cli';
import { makeDemo } from '../support/demo';
import { eventually, scratchFolder, snapshot, writeFile } from '../support/scratch';
import { eventLine, TestStore, writeResumeFile } from '../support/vtcode-store';
import { sharedEditor } from '../support/workbench';

describe('reading, searching and archiving, in the installed VSIX', () => {
  const open = sharedEditor();

  it('finds, reads and restores a pinned session that VT Code 0.147 has deleted', async () => {
    const { store, atRisk } = makeDemo(path.join(scratchFolder(), 'shop'));
    const [refunds] = atRisk;
    const editor = await open(store.workspace, { height: 900 });
    await editor.showSidebar();
    await editor.clickInline('Design the refund flow', 'Pin');
    await eventually(() => idsOf(cli(store, 'list', '--archived').sessions).includes(refunds));
    const before = snapshot(store.file(refunds));
    fs.rmSync(store.file(refunds), { recursive: true });
    await editor.catchUpTo(/Design the refund flow.*archived.*pinned/);

    await editor.runCommand('Session Keeper: Search Sessions');
    await editor.quickPick.getByText('Search Sessions', { exact: true }).waitFor();
    await editor.page.keyboard.type('rec');
    await editor.pickRow('Translate receipts').waitFor();
    await editor.screenshot('search');
    await editor.page.keyboard.type('onc');
    await editor.pickRow('Translate receipts').waitFor({ state: 'detached' });
    await editor.pickRow(/archived.*partial ones reconcile/).click();
    await editor.webview.locator('section.found').getByText('Refunds go through a ledger').waitFor();
    await editor.webview.getByText('18,000 tokens in, 700 out').waitFor();
    await editor.screenshot('transcript');
    await editor.page.getByRole('tree', { name: /Search Results/ }).hover();
    await editor.page.getByRole('button', { name: 'Clear Results' }).click();

    await editor.clickInline('Design the refund flow', 'Restore');
    await editor.toast('Restored 1 session').waitFor();
    const withoutTimes = (files: object) => JSON.stringify(files).replace(/ \d{13}(\.\d+)? /g, ' ');
    assert.equal(withoutTimes(snapshot(store.file(refunds))), withoutTimes(before));
  });

  it('pages a transcript, opens a long output, shows stored text as text, exports and resumes', async () => {
    const store = new TestStore();
    const reply = '[run](command:workbench.action.reloadWindow) ![i](https://example.com/i.png) <img src=x> **bold**';
    const first = { prompt: 'Long one', reply, command: 'cat big', output: `${'line\n'.repeat(900)}THE END` };
    const id = store.add({ turns: [first, ...Array.from({ length: 400 }, (_, n) => ({ prompt: `Step ${n + 2}` }))] });
    writeResumeFile(id, []);
    const called = path.join(scratchFolder(), 'called');
    const agent = writeFile(path.join(scratchFolder(), 'vtcode'), `#!/bin/sh\necho "$PWD $*" > '${called}'\n`);
    fs.chmodSync(agent, 0o755);
    const PATH = `${path.dirname(agent)}${path.delimiter}${process.env.PATH}`;
    const settings = { 'terminal.integrated.env.linux': { PATH }, 'terminal.integrated.env.osx': { PATH } };
    const editor = await open(store.workspace, { settings });
    const transcript = editor.webview;
    const press = (name: string) => transcript.getByRole('button', { name, exact: true }).first().click();

    await editor.showSidebar();
    await editor.row('Long one').click();
    await transcript.getByText('[run](command:workbench.action.reloadWindow)').waitFor();
    assert.deepEqual([await transcript.locator('a, img').count(), await transcript.locator('strong').count()], [0, 1]);
    await press('Last');
    await transcript.getByText('Step 401').waitFor();
    await press('Previous');
    await transcript.getByText('Page 2 of 3').first().waitFor();
    await press('First');
    await transcript.getByText('Page 1 of 3').first().waitFor();

    await press('Export as Markdown');
    await editor.quickPick.getByRole('button', { name: 'OK' }).click();
    await editor.toast('Exported to').waitFor();
    assert.match(fs.readFileSync(path.join(store.workspace, `${id}.md`), 'utf8'), /## Turn 401/);
    await press('Resume in Terminal');
    await eventually(() => fs.readFileSync(called, 'utf8') === `${store.workspace} --resume ${id}\n`);

    await transcript.locator('summary', { hasText: 'cat big' }).click();
    await press('Show All');
    await editor.page.locator('.view-line', { hasText: 'cat big' }).waitFor();
  });

  it('keeps everything as logs grow, archives in place of a prune, and forgets', async () => {
    const { store, live, atRisk, empty } = makeDemo(path.join(scratchFolder(), 'shop'));
    const editor = await open(store.workspace);
    await editor.statusItem.getByText('3 sessions at risk').click();
    await editor.pickRow('Keep Everything').first().waitFor();
    await editor.screenshot('remedies');
    await editor.choose('Turn On Keep Everything');
    await editor.toast('Nothing is copied while the editor is closed').waitFor();
    await eventually(async () => !(await editor.statusItem.innerText()).includes('at risk'));
    fs.appendFileSync(store.file(live, 'events.jsonl'), eventLine({ type: 'interjected', text: 'And vouchers' }));
    await eventually(() => JSON.stringify(cli(store, 'show', live, '--generation', '1')).includes('And vouchers'));

    await editor.showSidebar();
    await editor.runCommand('Session Keeper: Prune Sessions');
    await editor.quickPick.getByRole('button', { name: 'Archive Instead' }).click();
    await editor.toast('Archived 5 sessions').waitFor();
    assert.deepEqual(
      [...atRisk, ...empty].filter((id) => store.has(id)),
      [],
    );

    await editor.row(/Migrate modules.*archived/).waitFor();
    await editor.clickInMenu('Cache shipping quotes', 'Delete');
    await editor.dialog.getByRole('button', { name: 'Forget Everywhere' }).click();
    await editor.dialog.getByText(/• Cache shipping quotes.*cannot be undone/s).waitFor();
    await editor.dialog.getByRole('button', { name: 'Forget', exact: true }).click();
    await editor.toast('Forgot 1 session').waitFor();
    await editor.row('Cache shipping quotes').waitFor({ state: 'detached' });
    await editor.screenshot('archive');
    assert.deepEqual(cli(store, 'search', 'postcode').hits, []);
  });

  it('tells two projects of one name apart, and restores from the palette once their stores are deleted', async () => {
    const folder = scratchFolder();
    const stores = ['work', 'fork'].map((parent) => new TestStore(path.join(folder, parent, 'shop')));
    const [id] = stores.map((store) => store.add({ turns: [{ prompt: 'Kept as a copy' }] }));
    cli(stores[0], 'keep-everything', 'on');
    const folders = stores.map(({ workspace }) => ({ path: workspace }));
    const editor = await open(writeFile(path.join(folder, 'both.code-workspace'), JSON.stringify({ folders })));
    await editor.showSidebar();
    for (const name of ['shop (work)', 'shop (fork)']) await editor.row(`VT Code in ${name}`).waitFor();
    await editor.screenshot('same-name');

    for (const { root } of stores) fs.rmSync(root, { recursive: true });
    await editor.catchUpTo('archive only');
    await editor.catchUpTo('shop (fork)', 'detached');
    await editor.runCommand('Session Keeper: Restore');
    await editor.pickRow('Kept as a copy').click();
    await editor.quickPick.getByRole('button', { name: 'OK' }).click();
    await editor.toast('Restored 1 session').waitFor();
    assert.deepEqual(stores[0].ids(), [id]);
  });

  it("lists a moved project's archive, restores it into the open folder, and puts the resume file back", async () => {
    const old = new TestStore();
    const id = old.add({ turns: [{ prompt: 'From the old place' }] });
    const resumeFile = writeResumeFile(id, [['From the old place', 'Done.']]);
    cli(old, 'archive', id);
    for (const gone of [old.workspace, resumeFile]) fs.rmSync(gone, { recursive: true });
    const workspace = path.dirname(writeFile(path.join(scratchFolder(), 'moved/README.md'), ''));

    const editor = await open(workspace);
    await editor.showSidebar();
    await editor.row('Other Projects').click();
    await editor.row('archive only').click();
    await editor.row('From the old place').click();
    await editor.webview.getByText('shop (archived)').waitFor();
    await editor.clickInline('From the old place', 'Restore');
    await editor.pickRow('moved').click();
    await editor.toast('Restored 1 session. VT Code can resume 1 session again').waitFor();
    await editor.screenshot('moved');
    assert.deepEqual([idsOf(cli({ workspace }, 'list').sessions), fs.existsSync(resumeFile)], [[id], true]);
  });
});
