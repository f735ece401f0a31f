import assert from 'node:assert/strict';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { ClaudeHome, turn } from '../support/claude-code-store';
import { cli } from '../support/cli';
import { readJson, scratchEnvironment, scratchFolder } from '../support/scratch';
import { TestStore, writeResumeFile } from '../support/vtcode-store';
import { sharedEditor } from '../support/workbench';

describe('a renamed project, in the installed VSIX', () => {
  const open = sharedEditor();
  let agent: NodeJS.Timeout | undefined;
  afterEach(() => clearInterval(agent));

  it('asks once, previews, skips what is being written, undoes, and can be brought later from its row', async () => {
    const claude = new ClaudeHome(process.env.HOME);
    const [old, now] = [claude.project, path.join(claude.workspace, 'vineyard')];
    const [idle, busy] = [claude.add(turn('Graft the pomelo')), claude.add(turn('Keep picking'), { daysOld: 0 })];
    claude.file(`${claude.folderOf()}/memory/MEMORY.md`);
    const id = new TestStore(old).add({ turns: [{ prompt: 'Weigh the quinces' }] });
    const resumeFile = writeResumeFile(id, [['Weigh the quinces', 'Done.']], old);
    cli({ workspace: claude.root }, 'list');
    fs.renameSync(old, now);
    agent = setInterval(() => fs.appendFileSync(claude.logOf(busy), '{"type":"mode"}\n'), 500);
    const places = () => [fs.existsSync(claude.logOf(idle)), readJson(resumeFile).metadata.workspace_path];
    const options = { home: scratchFolder(), env: scratchEnvironment(claude.workspace), height: 900 };
    const editor = await open(now, options);
    const dialog = editor.page.locator('.monaco-dialog-box');
    const press = (toast: string, name: string) =>
      editor.toast(toast).getByRole('button', { name, exact: true }).click();

    await editor.showSidebar();
    await editor.toast('Bring 3 Claude Code and VT Code sessions to this folder?').waitFor();
    await editor.screenshot('renamed project question');
    await press('Bring 3', 'Preview…');
    await dialog.getByText(/Graft the pomelo[^]*in use \(1 session\)[^]*cannot rewind/).waitFor();
    await editor.screenshot('renamed project preview');
    assert.deepEqual(places(), [true, old]);
    await dialog.getByRole('button', { name: 'Bring Sessions' }).click();
    await editor.toast('Moved 2 sessions and 1 memory file').waitFor();
    await editor.catchUpTo(/Graft the pomelo/);
    await editor.screenshot('renamed project moved');
    assert.deepEqual([places(), fs.existsSync(claude.logOf(busy))], [[false, now], true]);

    await press('Moved 2 sessions', 'Undo');
    await editor.toast(`memory file to ${old}`).waitFor();
    assert.deepEqual(places(), [true, old]);

    await editor.reload();
    await editor.showSidebar();
    await editor.row(/Weigh the quinces/).waitFor();
    for (const row of [/^Stores/, /^Claude Code/, /^In Other Projects/]) await editor.row(row).click();
    assert.equal(await editor.toast('Bring 3').count(), 0);
    await editor.clickInMenu(/^shop/, 'Bring Sessions to the Open Folder');
    await dialog.getByRole('button', { name: 'Bring Sessions' }).click();
    await editor.toast('Moved 2 sessions').waitFor();
  });
});
