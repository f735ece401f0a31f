import assert from 'node:assert/strict';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { BREAKAGES, TestMachine } from '../support/breakages';
import { turn } from '../support/claude-code-store';
import { CodexHome } from '../support/codex-store';
import { eventually } from '../support/scratch';
import { sharedEditor } from '../support/workbench';

describe('one question and one verdict, in the installed VSIX', () => {
  const open = sharedEditor();
  let agent: NodeJS.Timeout | undefined;
  afterEach(() => clearInterval(agent));

  const openOn = (folder: string, offerSetup = true) =>
    open(folder, {
      env: { PATH: process.env.PATH! },
      settings: { 'sessionKeeper.offerSetup': offerSetup },
      keybindings: [{ key: 'f9', command: 'sessionKeeper.refresh' }],
    });

  it('keeps every session on the machine in two clicks, for a Claude Code user with no .vtcode', async function () {
    this.timeout(300_000);
    const { claude, code, data, crontab, run, home } = new TestMachine();
    const project = path.join(code, 'site');
    fs.mkdirSync(project);
    const busy = claude.add(turn('Tidy the header'), { daysOld: 0, project });
    const goOn = () =>
      fs.appendFileSync(claude.logOf(busy), claude.textOf(busy, turn('Go on'), { daysOld: 0, project }));
    agent = setInterval(goOn, 300);
    const editor = await openOn(project);
    const notice = editor.toast('Claude Code deletes conversations after 30 days');
    await notice.waitFor();
    await editor.showSidebar();
    await editor.page.getByText('Nothing in it is read until you say yes').waitFor();
    await editor.screenshot('setup notice');

    await notice.getByRole('button', { name: 'Keep All Sessions' }).click();
    await editor.dialog.getByText('This approves no removal').waitFor();
    await editor.screenshot('setup confirmation');
    const shown = await editor.dialog.innerText();
    for (const part of [claude.root, code, data, 'sweep --all --apply --if-due'])
      assert.ok(shown.includes(part), shown);
    assert.equal(fs.existsSync(data), false);
    await editor.dialog.getByRole('button', { name: 'Keep All Sessions' }).click();
    await editor.toast('Copied 4 sessions').waitFor();
    assert.match(fs.readFileSync(crontab, 'utf8'), /sweep --all/);
    assert.equal(run('check').safe, true);
    clearInterval(agent);
    // The window copies the last turns after a rest. Until then, the status bar may still show an earlier verdict.
    await eventually(() => run('check').kept === 4, 120_000);
    await editor.statusItem.getByText('All 4 sessions are kept').waitFor();
    await editor.catchUpTo(/All 4 sessions are kept.*checked today/);
    await editor.firstRow.getByText('All 4 sessions are kept').waitFor();
    await editor.row('Tidy the header').waitFor();
    await editor.screenshot('setup done');

    new CodexHome(home).add(1);
    await editor.page.keyboard.press('F9');
    await editor.statusItem.getByText('Codex is not kept').waitFor();
    await editor.runCommand('Notifications: Clear All Notifications');
    await editor.firstRow.getByText('1 problem').click();
    await editor.pickRow('Codex keeps no backup').hover();
    await editor.screenshot('verdict problems');
    await editor.pickRow('Codex keeps no backup').getByRole('button', { name: 'Accept This Problem' }).click();
    await editor.statusItem.getByText(/^\s*4 sessions kept/).waitFor();
    assert.equal(run('check').accepted[0].code, 'home-not-kept');

    await editor.clickInMenu(/^Claude Code/, 'Remove Store from List');
    await editor.toast('is no longer read').waitFor();
    await editor.statusItem.getByText('2 sessions kept').waitFor();
    assert.deepEqual(
      run('stores').stores.map(({ kind }) => kind),
      ['vtcode', 'vtcode'],
    );
  });

  for (const answer of ['Later', "Don't Ask Again"])
    it(`does not ask again after "${answer}"`, async () => {
      const { shop } = new TestMachine();
      const editor = await openOn(shop.workspace);
      const notice = editor.toast('VT Code deletes sessions for good');
      await notice.getByRole('button', { name: answer }).click();
      await editor.page.getByText('asked again').waitFor();
      await editor.runCommand('Developer: Reload Window');
      await editor.page.waitForEvent('load');
      await editor.statusItem.getByText('Claude Code is not kept').click();
      await editor.pickRow('Keep All Sessions').first().waitFor();
      assert.equal(await notice.count(), 0);
    });

  it('shows in the status bar each problem that check does, until it is mended', async function () {
    this.timeout(300_000);
    const machine = new TestMachine();
    machine.run('setup', '--yes', '--scan', machine.code);
    const editor = await openOn(machine.shop.workspace, false);
    const shows = async (text: string | RegExp, name: string): Promise<void> => {
      await editor.page.keyboard.press('F9');
      await editor.statusItem
        .getByText(text)
        .waitFor()
        .catch(async () => assert.fail(`${name}: ${await editor.statusItem.innerText()}`));
    };
    await editor.statusItem.getByText('All 3 sessions are kept').waitFor();
    // This window would make such copies by itself.
    for (const { name, label, cause } of BREAKAGES.filter(({ isMendedByTimer }) => !isMendedByTimer)) {
      const mend = cause(machine, this);
      await shows(label, name);
      const { summary } = machine.run('check');
      await eventually(async () => (await editor.statusItem.getAttribute('aria-label'))?.includes(summary));
      mend();
      await shows(/All \d+ sessions are kept/, name);
    }
  });
});
