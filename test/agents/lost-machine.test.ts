import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { cli } from '../support/cli';
import { onMachine } from '../support/machine';
import { newDisk, switchMachine } from '../support/mirror';
import { scratchFolder } from '../support/scratch';
import { startModels, ThreeAgents } from './three-agents';

describe('a lost machine, with the real VT Code, Claude Code and Codex', function () {
  this.timeout(600_000);
  let models: Awaited<ReturnType<typeof startModels>>, agents: ThreeAgents | undefined;
  before(async () => void (models = await startModels()));
  after(() => {
    agents?.stop();
    models.stop();
  });

  function machineOf(user: string, folder: string, remote: string): [home: string, agents: ThreeAgents] {
    const home = switchMachine(path.join(scratchFolder(), user));
    fs.mkdirSync(path.dirname(path.join(home, folder)), { recursive: true });
    agents = new ThreeAgents(home, path.join(home, folder), models);
    execFileSync('git', ['-C', agents.project, 'remote', 'add', 'origin', remote]);
    return [home, agents];
  }

  it('has each agent list and resume its sessions under another user name and path, from the mirror alone', async () => {
    const [oldHome, before] = machineOf('first', 'orchard', 'git@example.com:farm/orchard.git');
    const [made, disk] = [await before.makeSessions(), newDisk()];
    for (const workspace of [before.project, before.claude.root, before.codex.root])
      assert.equal(cli({ workspace }, 'keep-everything', 'on').exit, 0);
    assert.equal(onMachine('mirror', disk).exit, 0);
    before.stop();
    // The data folder and the project lie in it.
    fs.rmSync(oldHome, { recursive: true });

    const [, now] = machineOf('second', 'code/vineyard', 'https://example.com/farm/orchard');
    const ids = Object.values(made).flatMap(Object.values).sort();
    const { imported, projects, exit } = onMachine('import', disk, '--apply');
    assert.deepEqual([exit, imported, projects], [0, ids, [{ from: before.project, to: now.project, by: 'remote' }]]);
    const { restored, skipped, failed, settled } = onMachine('restore', '--all');
    assert.deepEqual([restored.sort(), skipped, failed, settled.left], [ids, [], [], []]);
    await now.assertListedAndResumed(made);
  });
});
