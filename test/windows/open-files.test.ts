import assert from 'node:assert/strict';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { AgentZeroHome } from '../support/agent-zero-store';
import { idsOf } from '../support/cli';
import { CodexHome, idOf } from '../support/codex-store';
import { contentOf, FILE_STORES, PRUNE } from './stores';
import { cli, describeOnWindows, inHome, spelled, whileOpen } from './wine';

const blocked = (id: string, file: string) => ({
  id,
  reason: 'live',
  message: `It is in use, since another program has this file open: ${spelled(file)}`,
});

describeOnWindows('a file that another program has open', () => {
  for (const [kind, write] of Object.entries(FILE_STORES))
    it(`keeps its whole ${kind} session in the store, and no other`, async () => {
      const { folder: workspace, root, ids, log, other } = write();
      const [[held, ...rest], before] = [ids, contentOf(root)];
      const run = (...args: string[]) => cli({ workspace }, ...args);

      await whileOpen(log, 'shared', () => {
        const { removed, skipped, failed } = run(...PRUNE, '--apply');
        assert.deepEqual([removed.sort(), skipped, failed], [rest.toSorted(), [blocked(held, log)], []]);
        assert.deepEqual(run('archive', held).skipped, [blocked(held, log)]);
        run('undo');
      });
      assert.deepEqual(contentOf(root), before);

      await whileOpen(other, 'unshared', () => {
        const { removed, error } = run(...PRUNE, '--apply', '--permanent');
        // A Codex log that cannot be read may continue any other session, so nothing at all is removed.
        if (kind === 'codex') assert.equal(error.code, 'unknown-needs');
        else assert.ok(!removed.includes(held));
      });
      assert.deepEqual([log, other].filter(fs.existsSync), [log, other]);
      assert.ok(run(...PRUNE, '--apply').removed.includes(held));
      run('undo');
      const after = contentOf(root);
      assert.deepEqual({ ...before, ...after }, before);
      assert.deepEqual([log, other].filter(fs.existsSync), [log, other]);
    });

  it("keeps its session's subagents too", async () => {
    const home = new CodexHome(inHome());
    const [log] = [home.add(1), home.add(2, { parent: 1 }), home.add(3)];
    await whileOpen(log, 'shared', () => {
      const { removed, skipped } = cli({ workspace: home.root }, ...PRUNE, '--apply');
      assert.deepEqual([removed, idsOf(skipped)], [[idOf(3)], [idOf(1), idOf(2)]]);
    });
  });

  it("keeps Agent Zero's history", async () => {
    const home = new AgentZeroHome(inHome('a0'));
    home.attached('projects/shop');
    const [held, other] = ['a', 'b'].map((name) => home.orphan(`projects/${name}`, { hoursIdle: 900 }));
    const file = path.join(home.shadow, held, 'repo.git/HEAD');
    await whileOpen(file, 'shared', () => {
      const { removed, skipped } = cli(home, 'prune', '--apply', '--permanent');
      assert.deepEqual([removed, skipped], [[other], [blocked(held, file)]]);
    });
    assert.ok(fs.existsSync(file));
  });
});
