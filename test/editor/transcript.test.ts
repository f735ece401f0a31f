import assert from 'node:assert/strict';
import * as fs from 'node:fs';
import * as path from 'node:path';
import type { Locator } from 'playwright-core';
import { cli } from '../support/cli';
import { eventually, scratchFolder, writeFile } from '../support/scratch';
import { eventLine, TestStore, turnEvents, type TurnSpec } from '../support/vtcode-store';
import { sharedEditor, type Workbench } from '../support/workbench';

describe('a transcript, in the installed VSIX', () => {
  const open = sharedEditor();
  const steps = (from: number, to: number): TurnSpec[] =>
    Array.from({ length: to - from + 1 }, (_, n) => ({ prompt: `Step ${from + n}.` }));
  const append = (store: TestStore, id: string, events: object[]) =>
    fs.appendFileSync(store.file(id, 'events.jsonl'), events.map((event) => eventLine(event)).join(''));
  const eventsOf = (turns: TurnSpec[]) => turns.flatMap((turn, n) => turnEvents(turn, n, new Date().toISOString()));
  const command = (name: string, output: string, exit_code = 0) => ({
    type: 'item.completed',
    item: { id: name, type: 'command_execution', command: name, aggregated_output: output, exit_code },
  });
  const button = (editor: Workbench, name: string) => editor.webview.getByRole('button', { name, exact: true }).first();
  const topOf = (element: Locator) => element.evaluate((each) => Math.round(each.getBoundingClientRect().top));
  /** Not folded away, scrolled away or under the bar. */
  const inView = (element: Locator) =>
    eventually(() =>
      element.evaluate((each) => {
        const [{ x, y, height }] = each.getClientRects();
        return each.contains(each.ownerDocument.elementFromPoint(x + 2, y + height / 2));
      }),
    );

  it('opens a hit inside a folded run, finds across pages, and starts each page and session at its top', async () => {
    const store = new TestStore();
    store.add({ turns: [{ prompt: 'Another one' }, ...steps(2, 50)] });
    const id = store.add({ turns: [{ prompt: 'Long one' }, ...steps(2, 400)], closed: false });
    const long = { prompt: 'Deploy', reply: 'A paragraph.\n\n'.repeat(150), open: true };
    append(store, id, [...eventsOf([long]), command('build', 'ok'), command('ship', 'No Zéppelin at step 7.', 1)]);
    const editor = await open(store.workspace);
    const { webview, page } = editor;
    const current = webview.locator('mark.current');

    await editor.statusItem.waitFor();
    await editor.runCommand('Session Keeper: Search Sessions');
    await editor.quickPick.getByText('Search Sessions', { exact: true }).waitFor();
    await page.keyboard.type('zeppelin');
    await editor.pickRow('Zéppelin').click();
    await inView(current.getByText('Zéppelin'));
    await webview.locator('.run > summary', { hasText: '2 tool calls, 1 failed' }).waitFor();
    await editor.screenshot('hit');

    await button(editor, 'First').click();
    await inView(webview.getByRole('heading', { name: 'Long one' }));
    await webview.getByRole('button', { name: 'Next', exact: true }).last().click();
    await inView(webview.getByText('Step 151.'));

    await page.keyboard.press('ControlOrMeta+f');
    await page.keyboard.type('step 7.');
    await webview.getByText('2 of 2').waitFor();
    await inView(webview.locator('pre mark.current'));
    await page.keyboard.press('Enter');
    await webview.getByText('1 of 2').waitFor();
    await inView(webview.locator('.prompt mark.current'));
    await page.keyboard.press('Shift+Enter');
    await inView(webview.locator('pre mark.current'));

    await editor.showSidebar();
    await editor.row('Another one').click();
    await inView(webview.getByRole('heading', { name: 'Another one' }));
    assert.equal(await webview.getByRole('searchbox').inputValue(), '');
  });

  it('expands all, copies coloured code and opens a changed file', async () => {
    const store = new TestStore();
    const code = 'const a = "<b>";\n\tgo(a);';
    writeFile(path.join(store.workspace, 'src/cart.ts'), 'the cart file');
    const reply = `~~~ts\n${code}\n~~~`;
    store.add({ turns: [{ prompt: 'Edit it', command: 'ls', output: 'listed', changedFile: 'src/cart.ts', reply }] });
    const settings = { 'workbench.colorTheme': 'Default High Contrast' };
    const editor = await open(store.workspace, { settings });
    const block = editor.webview.locator('.reply .block');

    await editor.showSidebar();
    await editor.row('Edit it').click();
    await button(editor, 'Expand All').click();
    await editor.webview.getByText('listed').waitFor();
    await button(editor, 'Collapse All').click();
    await editor.webview.getByText('listed').waitFor({ state: 'hidden' });

    const styleOf = (element: Locator) => element.evaluate((each) => ({ ...getComputedStyle(each) }));
    assert.notEqual((await styleOf(block)).borderTopColor, 'rgba(0, 0, 0, 0)');
    assert.notEqual((await styleOf(block.getByText('const'))).color, (await styleOf(block)).color);
    await block.getByRole('button', { name: 'Copy' }).click();
    await eventually(async () => (await editor.page.evaluate('navigator.clipboard.readText()')) === code);
    await button(editor, 'src/cart.ts').click();
    await editor.page.locator('.view-line', { hasText: /the.cart.file/ }).waitFor();
  });

  it('follows a live session from where the reader is, and a trimmed one', async () => {
    const store = new TestStore();
    const id = store.add({ turns: [{ prompt: 'Live one' }, ...steps(2, 140)], closed: false, daysOld: 0 });
    append(store, id, [...eventsOf([{ prompt: 'Run', open: true }]), command('first', 'first output')]);
    const editor = await open(store.workspace);
    const { webview } = editor;
    const scrollTo = (text: string) =>
      webview.getByText(text).evaluate((each) => each.scrollIntoView({ block: 'center' }));

    await editor.showSidebar();
    await editor.row('Live one').click();
    await webview.locator('summary', { hasText: 'first' }).click();
    await scrollTo('Step 100.');
    const top = await topOf(webview.getByText('Step 100.'));
    append(store, id, [command('second', ''), { type: 'turn.completed' }]);
    await webview.getByText('2 tool calls').waitFor();
    assert.deepEqual(
      [await topOf(webview.getByText('Step 100.')), await webview.getByText('first output').isVisible()],
      [top, true],
    );

    const log = store.file(id, 'events.jsonl');
    const { entries } = JSON.parse(fs.readFileSync(store.file(id, 'index/turns.json'), 'utf8'));
    const cut = entries[3].start_offset;
    store.editManifest(id, { retained_turn_base: 4, persisted_file_len: fs.statSync(log).size - cut });
    fs.renameSync(writeFile(`${log}.tmp`, fs.readFileSync(log).subarray(cut).toString()), log);
    await webview.getByText('This session was trimmed').waitFor();
    await webview.getByText('Step 2.').waitFor({ state: 'detached' });
    await inView(webview.getByText('Step 100.'));

    await scrollTo('first output');
    append(store, id, eventsOf(steps(142, 143)));
    await inView(webview.getByText('Step 143.'));
    append(store, id, eventsOf(steps(144, 200)));
    await inView(webview.getByText('Step 200.'));
    await webview.getByText('Page 2 of 2').first().waitFor();
  });

  it("follows another project's session that was opened from a search while it was quiet", async () => {
    const [here, other] = [new TestStore(), new TestStore(path.join(scratchFolder(), 'blog'))];
    here.add();
    const id = other.add({ turns: [{ prompt: 'Quiet zeppelin' }], daysOld: 2 });
    cli(other, 'list');
    const editor = await open(here.workspace);
    await editor.statusItem.waitFor();
    await editor.runCommand('Session Keeper: Search Sessions');
    await editor.quickPick.getByText('Search Sessions', { exact: true }).waitFor();
    await editor.page.keyboard.type('zeppelin');
    await editor.pickRow('Quiet zeppelin').click();
    await button(editor, 'Pin').waitFor();
    // Long enough for the editor's own first scans to have ended, since each makes the transcript catch up.
    await editor.page.waitForTimeout(5000);
    append(other, id, eventsOf(steps(2, 2)));
    await editor.webview.getByText('Step 2.').waitFor();
  });

  it('offers the actions that apply as a session of another project is pinned, archived and restored', async () => {
    const [here, other] = [new TestStore(), new TestStore(path.join(scratchFolder(), 'blog'))];
    here.add();
    const id = other.add({ turns: [{ prompt: 'Far away' }], closed: false, daysOld: 0 });
    cli(other, 'keep-everything', 'on');
    const editor = await open(here.workspace);
    const offers = (...names: string[]) =>
      eventually(async () => (await editor.webview.locator('.actions button').allInnerTexts()).join() === names.join());
    const always = ['Resume in Terminal', 'Export as Markdown', 'Copy as Context'];

    await editor.showSidebar();
    await editor.row('Other Projects').click();
    await editor.row('blog').click();
    await editor.row('Far away').click();
    await offers('Pin', ...always);
    append(other, id, eventsOf(steps(2, 2)));
    await editor.webview.getByText('Step 2.').waitFor();
    await button(editor, 'Pin').click();
    await offers('Unpin', ...always);

    fs.rmSync(other.file(id), { recursive: true });
    await editor.webview.getByText('blog (archived)').waitFor();
    await offers('Unpin', 'Restore', ...always);
    await button(editor, 'Restore').click();
    await offers('Unpin', ...always);
    await button(editor, 'Unpin').click();
    await offers('Pin', ...always);
  });

  it('says when a session is in the trash or removed, and restores it from there', async () => {
    const store = new TestStore();
    const id = store.add({ turns: [{ prompt: 'Going soon' }] });
    const editor = await open(store.workspace);
    await editor.showSidebar();
    await editor.row('Going soon').click();
    await button(editor, 'Pin').waitFor();
    await editor.clickInline('Going soon', 'Delete');
    await editor.dialog.getByRole('button', { name: 'Move to Trash' }).click();
    await editor.webview.getByText('This session is in the trash.').waitFor();
    await editor.screenshot('trashed transcript');
    await button(editor, 'Restore').click();
    await button(editor, 'Export as Markdown').waitFor();
    fs.rmSync(store.file(id), { recursive: true });
    await editor.webview.getByText('This session has been removed.').waitFor();
    await editor.webview.getByRole('searchbox').waitFor({ state: 'hidden' });
  });
});
