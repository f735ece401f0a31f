import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { localFolderOf } from '../../src/system/data-folder';
import { cronUserForEachTest, noteRun } from '../support/cron';
import { TestStore } from '../support/vtcode-store';
import { sharedEditor } from '../support/workbench';

describe('the timer, in the installed VSIX', () => {
  const open = sharedEditor();
  const user = cronUserForEachTest();

  /** The palette does not list the command that turns the timer on, so it gets a key. */
  async function openWithKey(env: Record<string, string>, settings = {}) {
    const keybindings = [{ key: 'f9', command: 'sessionKeeper.turnOnTimer' }];
    const store = new TestStore();
    store.add({});
    const editor = await open(store.workspace, { env, settings, keybindings });
    await editor.statusItem.waitFor();
    return editor;
  }

  it('shows the entry before it writes it, and warns when a run fails or the entry is removed', async () => {
    const dataFolder = path.join(user().home, 'my data');
    user().crontab = '@daily true\n';
    const env = { PATH: user().pathForRoot(), SESSION_KEEPER_HOME: '' };
    const editor = await openWithKey(env, { 'sessionKeeper.dataFolder': dataFolder });
    await editor.page.keyboard.press('F9');
    await editor.dialog.getByText('sweep --all --apply --if-due').waitFor();
    await editor.screenshot('timer-preview');
    const shown = await editor.dialog.innerText();
    assert.equal(user().crontab, '@daily true\n');
    assert.ok(fs.existsSync(user().reachedFile), 'The editor would write the real crontab.');
    await editor.dialog.getByRole('button', { name: 'Turn On' }).click();
    await editor.toast('The timer is on').waitFor();
    const [other, entry] = user().crontab.split('\n');
    assert.equal(other, '@daily true');
    assert.ok(shown.includes(entry) && entry.includes(localFolderOf(dataFolder)), shown);

    process.env.SESSION_KEEPER_HOME = dataFolder;
    await noteRun('The store at /projects/shop is missing.');
    await editor.reload();
    const failure = editor.toast("The timer's last run failed. The store at /projects/shop is missing.");
    await failure.waitFor();
    await editor.screenshot('timer-failed');
    await failure.getByRole('button', { name: 'Run in Terminal' }).click();
    await editor.page.locator('.terminal-wrapper.active').waitFor();

    user().crontab = '@daily true\n';
    await editor.reload();
    await editor.toast('was removed or changed').getByRole('button', { name: 'Turn Off' }).click();
    await editor.toast('The timer is off').waitFor();
  });

  it('says when the scheduler cannot be used, and installs a command that outlasts the extension', async () => {
    const editor = await openWithKey({});
    await editor.page.keyboard.press('F9');
    await editor.dialog.getByText('Your crontab cannot be read').waitFor();
    await editor.screenshot('timer-no-scheduler');
    await editor.dialog.getByRole('button', { name: 'Cancel' }).click();

    await editor.runCommand("Session Keeper: Install 'session-keeper' Command in PATH");
    await editor.toast(/Installed the command line as .* Add .* to your PATH/).waitFor();
    await editor.screenshot('command-installed');
    await editor.page.goto('about:blank');
    const home = process.env.HOME!;
    fs.rmSync(editor.server.extensions, { recursive: true });
    const help = execFileSync(path.join(home, '.local/bin/session-keeper'), ['--help'], { env: {}, encoding: 'utf8' });
    assert.match(help, /^Usage: session-keeper/);
  });
});
