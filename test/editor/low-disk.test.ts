import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import * as fs from 'node:fs';
import { hostname } from 'node:os';
import * as path from 'node:path';
import { KIB, parseSize } from '../../src/core/sizes';
import { ClaudeHome } from '../support/claude-code-store';
import { cli, idsOf } from '../support/cli';
import { CodexHome, idOf, message, turn } from '../support/codex-store';
import { makeDemo } from '../support/demo';
import { addFile, wordyTurn } from '../support/machine';
import { fillReportedPlaces, repeatedPictures } from '../support/reported-places';
import { eventually, writeFile } from '../support/scratch';
import { blocksUnder, fillDisk, freeBytes, mountSmallDisk } from '../support/small-disk';
import { TestStore } from '../support/vtcode-store';
import { sharedEditor } from '../support/workbench';

describe('a low disk and sweeps, in the installed VSIX', () => {
  const open = sharedEditor();

  /** Just over half full, and so low, but with more than 500 MB free. */
  function mountLowDisk(test: Mocha.Context, reservedMegabytes = 630): string {
    const disk = mountSmallDisk(test, '1200m');
    execFileSync('fallocate', ['--length', `${reservedMegabytes}M`, path.join(disk, 'reserved')]);
    return disk;
  }

  for (const [button, expected] of [
    ['Later', 'default'],
    ["Don't Ask Again", 'user'],
  ]) {
    it(`asks once for two stores on a volume, and "${button}" holds after a reload`, async function () {
      const disk = mountLowDisk(this);
      const stores = [makeDemo(path.join(disk, 'shop')).store, new TestStore(path.join(disk, 'blog'))];
      const workspace = writeFile(
        path.join(disk, 'two.code-workspace'),
        JSON.stringify({ folders: [{ path: 'shop' }, { path: 'blog' }] }),
      );
      const editor = await open(workspace);
      const notice = editor.toast(`The disk of ${hostname()} is low`);
      await notice.getByText(/shop has the most.*not enough to end this warning/).waitFor();
      await editor.screenshot('low-disk');
      assert.deepEqual(await notice.locator('.monaco-button').allInnerTexts(), [
        'Free Up Space',
        'Later',
        "Don't Ask Again",
      ]);

      // Left unanswered, it comes again.
      await editor.reload();
      await notice.getByRole('button', { name: button }).click();
      for (const store of stores) {
        await eventually(() => {
          const { origin, snoozedUntil } = cli(store, 'status').autoPrune;
          return origin === expected && (snoozedUntil !== null) === (button === 'Later');
        });
      }
      await editor.reload();
      await editor.statusItem.getByText('low disk').waitFor();
      await editor.runCommand('Session Keeper: Protection');
      await editor.pickRow('Free Up Space').waitFor();
      assert.equal(await notice.count(), 0);
    });
  }

  it('offers auto-prune where it helps, sweeps, and pauses under a tighter limit', async function () {
    // Just under half is free, so a few megabytes end the warning.
    const { store, atRisk } = makeDemo(path.join(mountLowDisk(this, 592), 'shop (old) #1'));
    const editor = await open(store.workspace);
    const notice = editor.toast('Auto-prune runs every 6 hours');
    await notice.waitFor();
    await editor.screenshot('offer');
    await notice.getByRole('link', { name: 'Turn On Auto-Prune' }).click();
    await editor.quickPick.getByText('5 sessions and 3 leftover files').waitFor();
    await editor.quickPick.getByRole('button', { name: 'OK' }).click();
    await editor.screenshot('approve');
    await editor.dialog.getByRole('button', { name: 'Turn On' }).click();
    await editor.toast('Auto-prune is on. Moved 5 sessions').waitFor();
    assert.equal(store.has(atRisk[0]), false);

    const totals = path.join(path.dirname(cli(store, 'history').journal), 'totals.json');
    let overdue = '';
    await editor.reload(() => {
      overdue = store.add({ daysOld: 90 });
      writeFile(totals, JSON.stringify({ version: 1, lastSweepAt: new Date(Date.now() - 7 * 3_600_000) }));
    });
    await editor.toast('Auto-prune for shop (old) #1: Moved 1 session').getByRole('button', { name: 'Undo' }).click();
    await eventually(() => store.has(overdue));

    const before = store.ids();
    const limit = (count: number) =>
      writeFile(path.join(store.workspace, '.vscode/settings.json'), `{"sessionKeeper.maxSessions": ${count}}`);
    limit(40);
    await editor
      .toast('paused until you approve its new limits: keep at most 40')
      .getByRole('button', { name: 'Review and Approve' })
      .click();
    await editor.dialog.getByRole('button', { name: 'Approve' }).click();
    await editor.toast('Auto-prune has resumed').waitFor();
    limit(1);
    await editor.toast('paused until you approve its new limits: keep at most 1 session').waitFor();
    await editor.showSidebar();
    await editor.row('Auto-prune is paused').waitFor();
    await editor.runCommand('Session Keeper: Storage Overview');
    await editor.webview.getByText('Restore: put back').click();
    await editor.screenshot('history');
    await editor.webview.getByRole('button', { name: 'Open the whole history' }).click();
    await editor.page.locator('.view-line', { hasText: /Restore:.put.back/ }).waitFor();
    assert.deepEqual(store.ids(), before);
  });

  it('archives in place of deleting, also where the old copy of that session is ticked', async function () {
    const disk = mountLowDisk(this);
    process.env.SESSION_KEEPER_HOME = path.join(disk, 'data');
    const store = new TestStore(path.join(disk, 'shop'));
    const id = store.add({ daysOld: 90 });
    for (const command of ['pin', 'unpin']) cli(store, command, id);
    cli(store, 'archive', store.add());

    const editor = await open(store.workspace);
    const accept = () => editor.quickPick.getByRole('button', { name: 'OK' }).click();
    await editor.statusItem.getByText('low disk').click();
    // Archiving starts ticked, and each of the two takes the other's tick.
    for (const source of ['Delete what is due', 'Archive the sessions due', 'Archived sessions'])
      await editor.pickRow(source).click();
    await editor.quickPick.getByText('2 Selected').waitFor({ state: 'attached' });
    await accept();
    await editor.pickRow('one by one').click();
    await editor.pickRow('also in the store').click();
    await accept();
    await editor.dialog.getByRole('button', { name: 'Delete Permanently' }).click();
    await editor.toast(/Freed \d/).waitFor();
    assert.deepEqual([store.ids(), cli(store, 'restore', id).restored], [[], [id]]);
  });

  it('offers the archive of a project that is gone, also once the tree shows it', async function () {
    const disk = mountLowDisk(this);
    process.env.SESSION_KEEPER_HOME = path.join(disk, 'data');
    const [store, gone] = ['shop', 'blog'].map((name) => new TestStore(path.join(disk, name)));
    cli(gone, 'archive', gone.add());
    fs.rmSync(gone.workspace, { recursive: true });

    const editor = await open(store.workspace);
    await editor.showSidebar();
    await editor.row('Other Projects').click();
    await editor.row('archive only').waitFor();
    await editor.statusItem.getByText('low disk').click();
    await editor.pickRow(/Archived sessions.*blog/).waitFor();
  });

  it('shows a low disk and work at risk together, and holds an answer with no byte free for the data folder', async function () {
    const [disk, dataDisk] = [mountLowDisk(this), mountSmallDisk(this, '1m')];
    process.env.SESSION_KEEPER_HOME = path.join(dataDisk, 'data');
    const { store } = makeDemo(path.join(disk, 'shop'));
    cli(store, 'status');
    fillDisk(dataDisk);
    const editor = await open(store.workspace);
    const [notice, warning] = [editor.toast('is low'), editor.toast(`The disk that holds ${dataDisk}/data is full.`)];
    await warning.waitFor();
    await notice.getByRole('button', { name: "Don't Ask Again" }).click();
    await eventually(() => fs.readdirSync(path.join(dataDisk, 'data')).some((name) => name.includes('.off.')));
    await editor.reload();
    await warning.waitFor();
    await editor.statusItem.getByText('3 sessions at risk · Low disk').click();
    for (const remedy of ['Keep All Sessions', 'Free Up Space']) await editor.pickRow(remedy).first().waitFor();
    await editor.screenshot('both warnings');
    assert.equal(await editor.toast(/./).count(), 1);
  });

  it('leads in three clicks to nine tenths of what the reported places can give, as it promised', async function () {
    const [disk, gigabyte] = [mountSmallDisk(this, '80m'), 16 * KIB];
    const [claude, codex, store] = [new ClaudeHome(disk), new CodexHome(disk), new TestStore(path.join(disk, 'shop'))];
    const session = claude.add(undefined, { daysOld: 10 });
    const env = { CLAUDE_CODE_TMPDIR: path.join(disk, 'tmp'), XDG_CACHE_HOME: path.join(disk, '.cache') };
    Object.assign(process.env, env, { HOME: disk, SESSION_KEEPER_HOME: path.join(disk, 'data') });
    const files = fillReportedPlaces({ home: disk, temporary: env.CLAUDE_CODE_TMPDIR, session }, gigabyte);
    const long = claude.add(undefined, { daysOld: 10 });
    claude.beside(long, 'tool-results/b1.txt', wordyTurn('', 14 * gigabyte).reply, 10);
    const pictures = repeatedPictures(511 * gigabyte).map((picture) => message('user', picture));
    codex.add(1, { records: turn('Look at this', 'Seen.', ...pictures) });
    store.add();
    addFile(store, 'checkpoints/turn_1.json', 2 * gigabyte, 1);
    for (const { root } of [claude, codex, store]) cli({ workspace: root }, 'status');
    // Of all that is written, only the worktree and one copy of the picture have to stay.
    const canGo = blocksUnder(disk) - (20 + 51) * gigabyte;
    fillDisk(disk);

    const editor = await open(store.workspace, { env });
    const notice = editor.toast('0 B free');
    await notice.getByText('Not looked at yet: your other projects.').waitFor();
    const [, promised] = /frees about (\d+ MB)/.exec(await notice.innerText())!;
    await editor.screenshot('places-notice');
    await notice.getByRole('button', { name: 'Free Up Space' }).click();
    await editor.quickPick.getByText(`About ${promised} selected`).waitFor();
    await editor.screenshot('places-offers');
    await editor.quickPick.getByRole('button', { name: 'OK' }).click();
    await editor.dialog.getByText(`Free about ${promised}?`).waitFor();
    await editor.screenshot('places-confirm');
    await editor.dialog.getByRole('button', { name: 'Free Up Space' }).click();
    const [, freed] = /Freed (\d+ MB)/.exec(await editor.toast('The disk gained').innerText())!;
    await editor.screenshot('places-freed');

    const gained = freeBytes(disk);
    assert.ok(gained >= 0.9 * canGo, `${gained} of ${canGo}`);
    for (const figure of [promised, freed]) assert.ok(Math.abs(parseSize(figure)! - gained) <= gained / 10, figure);
    assert.deepEqual(Object.values(files).filter(fs.existsSync), [files.rewind, files.worktree]);
    assert.deepEqual(cli({ workspace: codex.root }, 'restore', idOf(1)).restored, [idOf(1)]);
  });

  it('trims an archive by age on the full disk of the data folder, which holds no store', async function () {
    const dataDisk = mountSmallDisk(this, '4m');
    process.env.SESSION_KEEPER_HOME = path.join(dataDisk, 'data');
    const store = new TestStore();
    const ids = [400, 40].map((daysOld) => store.add({ daysOld, turns: [wordyTurn(`Age ${daysOld}`, 900_000)] }));
    cli(store, 'archive', ...ids);
    cli(store, 'keep-everything', 'on');
    store.add();
    fillDisk(dataDisk);
    const editor = await open(store.workspace);
    await editor.toast(`${dataDisk}/data is full`).getByRole('button', { name: 'Free Up Space' }).click();
    await editor.pickRow('Archived sessions').click();
    await editor.quickPick.getByRole('button', { name: 'OK' }).click();
    await editor.pickRow('365 days').waitFor();
    await editor.screenshot('trim-archive');
    await editor.pickRow('365 days').click();
    await editor.quickPick.getByText('permanently delete 1 session').waitFor();
    await editor.quickPick.getByRole('button', { name: 'OK' }).click();
    await editor.dialog.getByText(/Age 400/).waitFor();
    await editor.dialog.getByRole('button', { name: 'Delete Permanently' }).click();
    await editor.toast(/Freed \d+ KB/).waitFor();
    const left = idsOf(cli(store, 'list', '--archived').sessions);
    assert.deepEqual([left.includes(ids[0]), left.includes(ids[1])], [false, true]);
  });

  it('frees space on a really full disk, from the stores of other workspaces too', async function () {
    const disk = mountSmallDisk(this, '24m');
    process.env.SESSION_KEEPER_HOME = path.join(disk, 'data');
    const { store, atRisk } = makeDemo(path.join(disk, 'shop'));
    const blog = new TestStore(path.join(disk, 'blog'));
    blog.add({ daysOld: 90, turns: [{ prompt: 'Old post', reply: 'x'.repeat(900_000) }] });
    cli(blog, 'prune', '--apply');
    cli(store, 'pin', atRisk[0]);
    cli(blog, 'archive', blog.add());
    cli(store, 'search', 'cart');
    fillDisk(disk);

    const editor = await open(store.workspace);
    await editor.toast('0 B free').getByRole('button', { name: 'Free Up Space' }).click();
    for (const source of ['Delete what is due', /Trash.*blog/]) await editor.pickRow(source).click();
    await editor.screenshot('free-up-space');
    await editor.quickPick.getByRole('button', { name: 'OK' }).click();
    await editor.quickPick.getByText('permanently delete 4 sessions').waitFor();
    await editor.pickRow(/Migrate modules.*no copy/).waitFor();
    await editor.screenshot('free-up-review');
    await editor.quickPick.getByRole('button', { name: 'OK' }).click();
    await editor.dialog.getByText(/• Migrate modules to ESM.*2 sessions have no other copy.*• Old post/s).waitFor();
    await editor.screenshot('free-up-confirm');
    await editor.dialog.getByRole('button', { name: 'Delete Permanently' }).click();
    await editor.toast(/Freed [67] MB\. The disk gained [67] MB/).waitFor();
    await editor.runCommand('Session Keeper: Storage Overview');
    await editor.webview.locator('#status').getByText('Only pinned sessions are copied').waitFor();
    await editor.screenshot('freed');

    assert.ok(freeBytes(disk) > 6_000_000);
    assert.deepEqual(
      atRisk.map((id) => store.has(id)),
      [true, false, false],
    );
    assert.deepEqual([cli(store, 'history').entries[0].items.length, cli(blog, 'history').entries.length], [4, 3]);
    assert.equal(cli(blog, 'list', '--archived').sessions.length, 1);
  });
});
