import assert from 'node:assert/strict';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { uncancellable } from '../../../src/core/job';
import { ClaudeHome } from '../../support/claude-code-store';
import { cli, idsOf } from '../../support/cli';
import { CodexHome, idOf } from '../../support/codex-store';
import { contextOf } from '../../support/keeper';
import { removeNow } from '../../support/routes';
import { writeFile } from '../../support/scratch';
import { TinyStore } from '../../support/tinyagents-store';
import { TestStore } from '../../support/vtcode-store';

/** Leaves in each folder what Finder and Explorer would. */
function browse(folder: string): void {
  const entries = fs.readdirSync(folder, { withFileTypes: true });
  for (const name of ['.DS_Store', 'Thumbs.db', 'desktop.ini', ...entries.map((entry) => `._${entry.name}`)])
    if (!fs.existsSync(path.join(folder, name))) writeFile(path.join(folder, name), 'stray');
  for (const entry of entries) if (entry.isDirectory()) browse(path.join(folder, entry.name));
}

describe('the stray files of Finder and Explorer', () => {
  const makers = {
    'VT Code'() {
      const home = new TestStore();
      return { home, id: home.add() };
    },
    'Claude Code'() {
      const home = new ClaudeHome();
      const id = home.add();
      home.file(`file-history/${id}/a@v1`);
      return { home, id };
    },
    Codex() {
      const home = new CodexHome();
      home.add(1);
      home.write(`generated_images/${idOf(1)}/a.png`, 'png');
      return { home, id: idOf(1) };
    },
    tinyagents() {
      const home = new TinyStore();
      return { home, id: home.add() };
    },
  };

  for (const [agent, make] of Object.entries(makers))
    describe(`in the trash of ${agent}`, () => {
      async function trashed() {
        const { home, id } = make();
        await removeNow(home, [id]);
        const ours = path.join(home.root, '.keeper');
        browse(ours);
        return { home, id, ours, trash: contextOf(home).store.trash };
      }

      it('are no items, and do not block Undo', async () => {
        const { home, id, trash } = await trashed();
        assert.deepEqual([idsOf(trash.list()), trash.unreadable.size], [[id], 0]);
        assert.equal(cli(home, 'undo').exit, 0);
        assert.deepEqual(idsOf(cli(home, 'list').sessions), [id]);
      });

      it('do not keep our folder in the store', async () => {
        const { home, id, ours, trash } = await trashed();
        assert.deepEqual((await trash.purge(trash.list(), uncancellable)).done, [id]);
        assert.equal(cli(home, 'leave', '--apply').exit, 0);
        assert.equal(fs.existsSync(ours), false);
      });
    });

  it("do not stop a half-moved session's return, nor take an upload of such a name from it", async () => {
    const home = new ClaudeHome();
    const id = home.add();
    const upload = home.file(`uploads/${id}/desktop.ini`, 'mine');
    await removeNow(home, [id]);
    const { store } = contextOf(home);
    const moving = path.join(home.root, '.keeper-moving-0');
    fs.renameSync(store.trash.pathOf(store.trash.list()[0]!), moving);
    browse(moving);
    home.file(`uploads/${id}/.DS_Store`);
    home.file('.keeper-moving-1/.DS_Store');
    store.recover!();
    assert.deepEqual(
      [store.isInterrupted!(), fs.existsSync(home.logOf(id)), fs.readFileSync(upload, 'utf8')],
      [false, true, 'mine'],
    );
  });

  it('are not offered by Clean', () => {
    const home = new ClaudeHome();
    for (const name of ['.DS_Store', '._a.sh', 'a.sh']) home.file(`shell-snapshots/${name}`);
    assert.deepEqual(idsOf(cli(home, 'clean').remove), ['shell-snapshots/a.sh']);
  });
});
