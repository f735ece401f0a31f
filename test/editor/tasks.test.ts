import assert from 'node:assert/strict';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { TestMachine } from '../support/breakages';
import { addFile } from '../support/machine';
import { newDisk } from '../support/mirror';
import { eventually, PROJECT } from '../support/scratch';
import { eventLine } from '../support/vtcode-store';
import { sharedEditor } from '../support/workbench';

const PAGE = fs.readFileSync(path.join(PROJECT, 'docs/tasks.md'), 'utf8');

/** Each name that the test follows must stand in bold on the page. */
function named(name: string): string {
  assert.ok(PAGE.includes(`**${name}**`), `The page does not name "${name}"`);
  return name;
}

// A moved project and a new machine have tests of their own.
describe("the manual's tasks, one after the other, in the installed VSIX", () => {
  const open = sharedEditor();
  let agent: NodeJS.Timeout | undefined;
  afterEach(() => clearInterval(agent));

  it('keeps, frees space, prunes, gets back, finds, forgets and uninstalls, while an agent writes', async function () {
    this.timeout(400_000);
    const [{ shop, crontab }, disk] = [new TestMachine(), newDisk()];
    const add = (prompt: string, daysOld: number) => shop.add({ daysOld, turns: [{ prompt }] });
    const [old, secret] = [add('Plan the refund flow', 40), add('Use the walrus key', 2)];
    add('Test the refund flow', 3);
    const leftover = addFile(shop, 'logs/trajectory-20260101T000000Z.jsonl', 200_000);
    const log = shop.file(shop.add({ daysOld: 0, closed: false }), 'events.jsonl');
    agent = setInterval(() => fs.appendFileSync(log, eventLine({ type: 'interjected', text: 'Go on' })), 300);
    const editor = await open(shop.workspace, { env: { PATH: process.env.PATH! } });
    const { page, dialog, quickPick } = editor;
    const run = async (command: string): Promise<void> => {
      await editor.runCommand('Notifications: Clear All Notifications');
      await editor.runCommand(`Session Keeper: ${named(command)}`);
    };
    const press = (name: string) => dialog.getByRole('button', { name }).first().click();
    const ok = () => quickPick.getByRole('button', { name: named('OK') }).click();
    const pickSession = async (title: string): Promise<void> => {
      await quickPick.getByPlaceholder('Choose by title or id').waitFor();
      await editor.pickRow(title).click();
      await ok();
    };
    await editor.statusItem.waitFor();

    await run('Keep All Sessions');
    await press('Keep All Sessions');
    await editor.toast('Keep Everything is on for this machine').waitFor();
    await editor.screenshot('task keep');
    await run('Protection');
    await editor.choose(named('Choose a Second Place'));
    await editor.typeFolder(disk, 'Choose');
    await press('Copy There');
    const isMirrored = () => fs.readdirSync(disk, { recursive: true }).some((name) => name.includes(`/${secret}@`));
    await eventually(isMirrored);

    await run('Prune Sessions');
    await editor.pickRow(shop.root).click();
    await editor.pickRow('Plan the refund flow').waitFor();
    await ok();
    await editor.toast('Moved 1 session').waitFor();
    await run('Restore');
    await editor.pickRow('Plan the refund flow').waitFor();
    await editor.screenshot('task restore');
    await pickSession('Plan the refund flow');
    await editor.toast('Restored 1 session').waitFor();
    assert.ok(shop.has(old));

    await run('Free Up Space');
    await editor.pickRow('Unused files').waitFor();
    await editor.screenshot('task free');
    await ok();
    await press('Free Up Space');
    await editor.toast('Freed').waitFor();
    assert.equal(fs.existsSync(leftover), false);

    await run('Protection');
    await editor.choose('shop…');
    await editor.pickRow('Keep Everything').first().waitFor();
    await editor.choose(named('Turn On Auto-Prune'));
    await press('Turn On');
    await editor.toast('Auto-prune is on').waitFor();

    await run('Search Sessions');
    await quickPick.getByText('Search Sessions', { exact: true }).waitFor();
    await quickPick.locator('.quick-input-box input').fill('refund flow');
    await editor.pickRow('Test the refund flow').click();
    await editor.webview.getByText('Test the refund flow').first().waitFor();
    await page.keyboard.press(named('F4'));
    await page.getByRole('treeitem', { selected: true }).filter({ hasText: 'Plan the refund flow' }).waitFor();
    await editor.screenshot('task find');

    await run('Delete');
    await pickSession('Use the walrus key');
    await press(named('Forget Everywhere'));
    await dialog.getByText('Forget 1 session everywhere?').waitFor();
    await press('Forget');
    await editor.toast('Forgot 1 session').waitFor();
    assert.deepEqual([shop.has(secret), isMirrored()], [false, false]);

    await editor.catchUpTo(/^Stores/);
    await editor.row(/^Stores/).click();
    await editor.screenshot('task uninstall');
    await editor.clickInMenu(/^VT Code/, named('Stop Managing This Store'));
    await press('Stop');
    await editor.toast('no longer manages this store').waitFor();
    await run('Protection');
    await editor.choose('Turn Off the Timer');
    await editor.toast('The timer is off').waitFor();
    assert.deepEqual([fs.readFileSync(crontab, 'utf8'), fs.existsSync(path.join(shop.root, '.keeper'))], ['', false]);
  });
});
