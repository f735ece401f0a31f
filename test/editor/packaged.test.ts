import assert from 'node:assert/strict';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { cli } from '../support/cli';
import { eventually } from '../support/scratch';
import { TestStore } from '../support/vtcode-store';
import { sharedEditor } from '../support/workbench';

describe('in an editor that is a snap', () => {
  const open = sharedEditor();

  it("moves the data folder to the user's own, and shows what it held", async () => {
    const XDG_DATA_HOME = path.join(process.env.HOME!, 'snap/code/170/.local/share');
    const former = (process.env.SESSION_KEEPER_HOME = path.join(XDG_DATA_HOME, 'session-keeper'));
    const store = new TestStore();
    store.add({ turns: [{ prompt: 'Still here' }] });
    cli(store, 'archive', store.add({ turns: [{ prompt: 'Only in the archive' }] }));
    const editor = await open(store.workspace, { env: { XDG_DATA_HOME, SESSION_KEEPER_HOME: '' } });
    await editor.showSidebar();
    await editor.row('Only in the archive').waitFor();
    await editor.screenshot('snap');
    await eventually(() => fs.lstatSync(former).isSymbolicLink());
    assert.equal(fs.readlinkSync(former), path.join(process.env.HOME!, '.local/share/session-keeper'));
  });
});
