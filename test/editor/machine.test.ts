import assert from 'node:assert/strict';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { MIB } from '../../src/core/sizes';
import { cli } from '../support/cli';
import { addFile, onMachine, wordyTurn } from '../support/machine';
import { eventually, scratchFolder } from '../support/scratch';
import { freeBytes, mountSmallDisk, unmountSmallDisks } from '../support/small-disk';
import { eventLine, TestStore } from '../support/vtcode-store';
import { sharedEditor } from '../support/workbench';

describe('the whole machine, in the installed VSIX', () => {
  const open = sharedEditor();
  let writer: NodeJS.Timeout | undefined;
  afterEach(() => clearInterval(writer));

  /** Five projects, of which an agent is writing to `shop`. */
  function fiveProjects(top: string) {
    const [shop, api, blog, game, infra] = ['shop', 'api', 'blog', 'game', 'infra'].map(
      (name) => new TestStore(path.join(top, name)),
    );
    const log = shop.file(
      shop.add({ daysOld: 0, closed: false, turns: [{ prompt: 'Still at work' }] }),
      'events.jsonl',
    );
    writer = setInterval(() => fs.appendFileSync(log, eventLine({ type: 'plan.delta', delta: 'More' })), 200);
    addFile(shop, 'worktrees/feature/big.bin', 2 * MIB);
    addFile(shop, 'checkpoints/turn_1.json', MIB);
    addFile(api, 'context/tool_outputs/write_stdin_run-0a1b2c3d.txt', 4 * MIB);
    const old = blog.add({ daysOld: 90, turns: [wordyTurn('Write the launch post', 8 * MIB)] });
    addFile(game, 'checkpoints/turn_1.json', 16 * MIB);
    addFile(infra, 'worktrees/migration/big.bin', 10 * MIB);
    return { shop, api, blog, game, infra, old };
  }

  it('leads from the low-disk notification to space freed in projects that are not open', async function () {
    const disk = mountSmallDisk(this, '48m');
    process.env.SESSION_KEEPER_HOME = path.join(disk, 'data');
    const { shop, blog, game, infra, old } = fiveProjects(disk);
    onMachine('stores', '--scan', disk);
    const before = freeBytes(disk);
    const editor = await open(shop.workspace);
    const notice = editor.toast('Agent history takes 41 MB, and game has the most (16 MB)');
    await notice.waitFor();
    await editor.screenshot('machine-notice');
    await notice.getByRole('button', { name: 'Free Up Space' }).click();
    await editor.quickPick.getByText('About 10 MB selected').waitFor();
    await editor.quickPick.getByText('Worktrees / migration in infra (10 MB)').waitFor();
    await editor.screenshot('machine-offers');

    await editor.pickRow('Set a Target').click();
    await editor.quickPick.getByText('How much should be freed?').waitFor();
    await editor.page.keyboard.type('20MB');
    await editor.page.keyboard.press('Enter');
    await editor.quickPick.getByText('About 26 MB selected. Your target is 20 MB.').waitFor();
    await editor.screenshot('machine-target');
    await editor.quickPick.getByRole('button', { name: 'OK' }).click();
    await editor.dialog.getByText(/game: Checkpoints \(16 MB\)\. Rewind will no longer work/).waitFor();
    await editor.screenshot('machine-confirm');
    await editor.dialog.getByRole('button', { name: 'Delete Permanently' }).click();
    await editor.toast('Freed 26 MB. The disk gained 26 MB').waitFor();
    await editor.screenshot('machine-freed');

    assert.equal(Math.round((freeBytes(disk) - before) / MIB), 26);
    const exists = ({ root }: TestStore, name: string) => fs.existsSync(path.join(root, name));
    assert.deepEqual([exists(game, 'checkpoints'), exists(infra, 'worktrees/migration/big.bin')], [false, true]);
    assert.deepEqual(cli(blog, 'restore', old).restored, [old]);
  });

  it('finds projects, keeps them all, reads one, and drops one that is gone', async () => {
    const top = scratchFolder();
    const { shop, api, blog, old } = fiveProjects(top);
    const editor = await open(shop.workspace);
    await editor.showSidebar();
    await editor.row('Still at work').waitFor();
    await editor.clickInViewMenu('Find Projects');
    await editor.screenshot('machine-find');
    await editor.pickRow(top).click();
    await editor.toast('Found 5 projects, 4 of them new').getByRole('button', { name: 'Keep All Sessions' }).click();
    await editor.dialog.getByText('The timer cannot be turned on').waitFor();
    await editor.dialog.getByRole('button', { name: 'Keep All Sessions' }).click();
    await editor.toast(/Keep Everything is on for this machine.*Timer is off/).waitFor();
    await eventually(() =>
      onMachine('list', '--all', '--archived').stores.some(({ sessions }) => sessions[0]?.id === old),
    );
    assert.equal(await editor.row('blog').count(), 0);
    await editor.row('Other Projects').click();
    await editor.row(/blog.*8 MB/).click();
    await editor.row(/Write the launch post.*kept/).waitFor();
    await editor.row('Other Files').first().click();
    await editor.row('Worktrees').click();
    await editor.row(/feature.*2 MB/).waitFor();
    await editor.screenshot('machine-sidebar');
    await editor.runCommand('Session Keeper: Protection');
    await editor.pickRow('Turn Off Keep Everything for This Machine').waitFor();
    await editor.screenshot('machine-protection');
    await editor.page.keyboard.press('Escape');

    await editor.clickInline('Checkpoints', 'Clean');
    await editor.quickPick.getByText('move nothing').waitFor();
    await editor.pickRow('rewind will no longer work').click();
    await editor.quickPick.getByRole('button', { name: 'OK' }).click();
    await editor.toast('Moved the checkpoints (1 MB) to the trash').waitFor();

    for (const gone of [api, blog]) fs.rmSync(gone.workspace, { recursive: true });
    await editor.clickInViewMenu('Refresh');
    await editor.row(/blog.*archive only/).waitFor();
    assert.equal(await editor.row(/unavailable|^api/).count(), 0);
    await editor.runCommand('Session Keeper: Search Sessions');
    await editor.quickPick.locator('input[type=text]').fill('launch');
    await editor.pickRow('Write the launch post').waitFor();
    assert.equal(await editor.pickRow('unavailable').count(), 0);
    await editor.screenshot('machine-search');
    await editor.page.keyboard.press('Escape');
    await editor.clickInMenu(/blog.*archive only/, 'Remove Store from List');
    await editor.row(/blog.*archive only/).waitFor({ state: 'detached' });
    assert.deepEqual(cli(shop, 'search', 'launch').hits, []);
  });

  it('warns of a kept project whose drive is away, until it is taken off the list', async function () {
    const disk = mountSmallDisk(this, '8m');
    const [shop, blog, api] = [new TestStore(), ...['blog', 'api'].map((name) => new TestStore(path.join(disk, name)))];
    for (const store of [shop, blog, api]) store.add();
    cli(blog, 'keep-everything', 'on');
    cli(api, 'status');
    unmountSmallDisks();
    const editor = await open(shop.workspace);
    await editor.showSidebar();
    await editor.row(/Other Projects.*2 unavailable/).click();
    await editor.row(/^blog.*unavailable/).click();
    await editor.row('Keeping has stopped').waitFor();
    await editor.screenshot('machine-away');
    await editor.clickInMenu(/^blog.*unavailable/, 'Remove Store from List');
    await editor.row(/Other Projects.*1 unavailable/).waitFor();
    await editor.clickInline(/api.*unavailable/, 'Remove Store from List');
    await eventually(() => onMachine('stores').stores.length === 1);
  });

  it('has an overview of every project, which fits 300 pixels and keeps the focus', async () => {
    const top = scratchFolder();
    const { shop } = fiveProjects(top);
    cli(shop, 'clean', '--checkpoints', '--apply');
    onMachine('stores', '--scan', top);
    const editor = await open(shop.workspace, { height: 1100 });
    await editor.statusItem.waitFor();
    await editor.runCommand('Session Keeper: Storage Overview');
    const { webview } = editor;
    await webview.getByText('Agent history takes 41 MB of it').waitFor();
    assert.deepEqual(await webview.locator('#disks [data-store]').allInnerTexts(), [
      'game',
      'infra',
      'blog',
      'api',
      'shop',
    ]);
    await webview.getByRole('button', { name: 'Reveal feature' }).waitFor();
    await editor.screenshot('machine-overview');

    const entry = webview.locator('#history summary');
    await entry.focus();
    await editor.page.keyboard.press('Enter');
    cli(shop, 'undo');
    await eventually(async () => (await entry.count()) === 2);
    assert.match(await webview.locator('details[open] > summary:focus').innerText(), /Clean: moved the checkpoints/);
    await webview.getByRole('button', { name: 'infra' }).focus();
    await editor.page.keyboard.press('Enter');
    await webview.getByRole('button', { name: 'Reveal migration' }).waitFor();
    assert.equal(await webview.locator('button:focus').innerText(), 'infra');

    await editor.page.keyboard.press('Control+B');
    await editor.page.setViewportSize({ width: 348, height: 1700 });
    const page = webview.locator('html');
    await eventually(async () => {
      // On a busy machine the editor can miss the one event that the browser sends.
      await editor.page.evaluate(() => window.dispatchEvent(new Event('resize')));
      return (await page.evaluate(() => window.innerWidth)) <= 300;
    });
    assert.ok(await page.evaluate((html) => html.scrollWidth <= html.clientWidth));
    await editor.screenshot('machine-narrow');
  });
});
