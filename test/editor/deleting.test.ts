import assert from 'node:assert/strict';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { cli, idsOf } from '../support/cli';
import { readJson, writeFile } from '../support/scratch';
import { DAY, eventLine, TestStore, writeResumeFile } from '../support/vtcode-store';
import { sharedEditor } from '../support/workbench';

describe('deleting, in the installed VSIX, while an agent writes', () => {
  const open = sharedEditor();
  let store: TestStore, writer: NodeJS.Timeout;
  const add = (prompt: string, daysOld = 2): string => store.add({ daysOld, turns: [{ prompt }] });
  beforeEach(() => {
    store = new TestStore();
    const log = store.file(
      store.add({ daysOld: 0, closed: false, turns: [{ prompt: 'Still at work' }] }),
      'events.jsonl',
    );
    writer = setInterval(() => fs.appendFileSync(log, eventLine({ type: 'plan.delta', delta: 'More' })), 200);
  });
  afterEach(() => clearInterval(writer));

  it('offers the forks on Forget, and lists the other files that go', async () => {
    const [secret, fork] = [add('Draft the merger letter'), add('Try another tone')];
    const files = [secret, fork].map((id) =>
      writeResumeFile(id, [['Draft the merger letter', 'Done.']], store.workspace),
    );
    const saved = readJson(files[1]);
    const metadata = { ...saved.metadata, parent_session_id: secret, fork_mode: 'full_copy' };
    writeFile(files[1], JSON.stringify({ ...saved, metadata }));
    const editor = await open(store.workspace);
    await editor.showSidebar();
    await editor.clickInMenu('Draft the merger letter', /^Delete/);
    await editor.dialog.getByRole('button', { name: 'Forget Everywhere' }).click();
    await editor.dialog.getByText(/1 fork holds the same text.*Try another tone.*1 other file/s).waitFor();
    await editor.screenshot('forget with a fork');
    await editor.dialog.getByRole('button', { name: 'Include the Forks' }).click();
    await editor.dialog.getByText('Forget 2 sessions everywhere?').waitFor();
    await editor.dialog.getByRole('button', { name: 'Forget', exact: true }).click();
    await editor.toast('Forgot 2 sessions').waitFor();
    assert.deepEqual([store.ids().length, files.filter(fs.existsSync)], [1, []]);
  });

  it('empties the trash of a kept store but for the only copy, and says why', async () => {
    const [pruned, remains] = [
      add('Pruned before the keeping', 40),
      'history/session-gone_0004_20261101T080000Z.jsonl',
    ];
    writeFile(path.join(store.root, remains), '{"role":"user"}\n', Date.now() - 40 * DAY);
    cli(store, 'prune', '--apply');
    assert.deepEqual(cli(store, 'clean', '--apply').removed, [remains]);
    cli(store, 'keep-everything', 'on');
    const editor = await open(store.workspace);
    await editor.showSidebar();
    await editor.clickInMenu('Trash', /^Empty Trash/);
    await editor.dialog.getByText(/delete 1 item.*Pruned before.*1 item stays.*keeps a copy/s).waitFor();
    await editor.screenshot('empty the trash of a kept store');
    await editor.dialog.getByRole('button', { name: 'Delete Permanently' }).click();
    await editor.toast(/Permanently deleted 1 session.*no sound copy/).waitFor();
    assert.deepEqual([idsOf(cli(store, 'trash').items), cli(store, 'restore', pruned).restored], [[remains], [pruned]]);
  });

  it('makes no new data folder in place of one that is gone, until Start Afresh', async () => {
    const old = add('Long ago', 40);
    cli(store, 'pin', old);
    const data = process.env.SESSION_KEEPER_HOME!;
    fs.renameSync(data, `${data}-away`);
    const editor = await open(store.workspace);
    await editor.showSidebar();
    await editor.row('Cannot be read').waitFor();
    await editor.runCommand('Session Keeper: Prune Sessions');
    await editor.toast('is missing or empty').waitFor();
    await editor.screenshot('missing data folder');
    assert.equal(fs.existsSync(data), false);
    await editor.toast('is missing or empty').getByRole('button', { name: 'Start Afresh' }).click();
    await editor.dialog.getByRole('button', { name: 'Start Afresh' }).click();
    await editor.toast('goes on without the missing records').waitFor();
    assert.equal(cli(store, 'sweep', '--apply').exit, 0);
  });

  it('shows that records are missing, and prunes only after Start Afresh', async () => {
    const old = add('Long ago', 40);
    cli(store, 'pin', add('Dear to me'));
    const records = path.join(process.env.SESSION_KEEPER_HOME!, 'stores');
    fs.rmSync(path.join(records, fs.readdirSync(records)[0], 'pins.json'));
    const editor = await open(store.workspace);
    await editor.showSidebar();
    await editor.row('Records are missing').waitFor();
    await editor.runCommand('Session Keeper: Prune Sessions');
    await editor.toast('what you chose to keep is missing').waitFor();
    await editor.screenshot('missing records');
    await editor.toast('what you chose to keep is missing').getByRole('button', { name: 'Start Afresh' }).click();
    await editor.dialog.getByRole('button', { name: 'Start Afresh' }).click();
    await editor.catchUpTo('Records are missing', 'detached');
    await editor.runCommand('Session Keeper: Prune Sessions');
    await editor.quickPick.getByRole('button', { name: 'OK' }).click();
    await editor.toast('Moved 1 session').waitFor();
    assert.equal(store.has(old), false);
  });
});
