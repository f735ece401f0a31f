import assert from 'node:assert/strict';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { survey } from '../../../../src/keeper/library/survey';
import { filesIn } from '../../../support/archive';
import { flipByte } from '../../../support/damage';
import { ClaudeHome, padding, turn } from '../../../support/claude-code-store';
import * as codex from '../../../support/codex-store';
import { ask, contextOf } from '../../../support/keeper';
import { forgetNow, removeNow } from '../../../support/routes';

describe('copies of a session that is a list of files', () => {
  const keep = (home: ClaudeHome | codex.CodexHome) => ask(home, 'setKeepEverything', { on: true });

  it('restores the latest state, though it has no count of turns and an earlier copy has', async () => {
    const [home, id] = [new codex.CodexHome(), codex.idOf(1)];
    const [log, revert] = [home.add(1), home.add(1, { revert: 5, base: 1 })];
    await keep(home);
    // Codex's own archiving moves the files, so the next copy cannot replace the first.
    fs.rmSync(revert);
    const records = [...codex.turn('Again'), ...codex.turn('More', 'x'.repeat(300_000))];
    const files = [log, home.add(1, { revert: 5, base: 1, archived: true, ageDays: 35, records })];
    const before = files.map((file) => fs.readFileSync(file, 'utf8'));
    await removeNow(home, [id], 'archive');
    await ask(home, 'restoreArchived', { items: [{ id }] });
    assert.deepEqual(
      files.map((file) => fs.existsSync(file) && fs.readFileSync(file, 'utf8').length),
      before.map(({ length }) => length),
    );
  });

  for (const isDamaged of [false, true])
    it(`keeps an expired output while a log grows${isDamaged ? ', and a part of it is damaged' : ''}`, async () => {
      const home = new ClaudeHome();
      const id = home.add([...turn('Fix the cart'), ...padding(1_200_000)]);
      const [log, output] = [home.logOf(id), home.beside(id, 'tool-results/a.txt', 'the whole output')];
      const grow = async () => {
        fs.appendFileSync(log, home.textOf(id, turn('More'), { daysOld: 1 }));
        await keep(home);
      };
      await keep(home);
      await grow();
      fs.rmSync(path.dirname(output), { recursive: true });
      if (isDamaged) {
        flipByte(filesIn(contextOf(home).records.pathOf('archive/parts'))[0]);
        await ask(home, 'verify', {});
      }
      await grow();
      await grow();
      const text = fs.readFileSync(log, 'utf8');
      fs.rmSync(log);
      await ask(home, 'restoreArchived', { items: [{ id }] });
      assert.ok(fs.readFileSync(log, 'utf8') === text);
      assert.equal(fs.readFileSync(output, 'utf8'), 'the whole output');
    });

  it('deletes, on Forget, the files that have outlived their log', async () => {
    const home = new ClaudeHome();
    const id = home.add();
    const edited = home.file(`file-history/${id}/a@v1`);
    await keep(home);
    fs.rmSync(home.logOf(id));
    assert.deepEqual([(await forgetNow(home, [id])).otherFiles, fs.existsSync(path.dirname(edited))], [[], false]);
  });

  it('reports what Undo has restored', async () => {
    const home = new ClaudeHome();
    const id = home.add();
    await removeNow(home, [id]);
    const { done, counts } = await ask(home, 'undo');
    assert.deepEqual([done, counts.session], [[id], 1]);
  });

  it('counts as trash only what is in the trash', async () => {
    const home = new ClaudeHome();
    const id = home.add();
    const sizes = async () => {
      const { categories } = await survey(contextOf(home));
      return ['trash', 'keeper'].map((wanted) => categories.some((category) => category.id === wanted));
    };
    await removeNow(home, [id]);
    assert.deepEqual(await sizes(), [true, true]);
    await ask(home, 'undo');
    assert.deepEqual(await sizes(), [false, true]);
  });
});
