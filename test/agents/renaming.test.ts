import assert from 'node:assert/strict';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { cli, idsOf } from '../support/cli';
import { scratchFolder } from '../support/scratch';
import { startModels, ThreeAgents, type Made } from './three-agents';

describe('a renamed project, with the real VT Code, Claude Code and Codex', function () {
  this.timeout(600_000);
  let models: Awaited<ReturnType<typeof startModels>>, agents: ThreeAgents, made: Made;
  let [home, old, now] = ['', '', ''];
  const ours = (...args: string[]) => cli({ workspace: now }, ...args);
  const relink = (...args: string[]) => ours('relink', old, '--with-sessions', ...args);
  const allIds = (): string[] => Object.values(made).flatMap(Object.values).sort();

  beforeEach(async () => {
    [home, models] = [process.env.HOME!, await startModels()];
    // Claude Code cuts the name of so long a folder, and adds a hash.
    [old, now] = [path.join(home, 'orchard'), path.join(scratchFolder(), 'up hill '.repeat(25), 'vineyard')];
    agents = new ThreeAgents(home, old, models);
    made = await agents.makeSessions();
    for (const workspace of [old, agents.claude.root, agents.codex.root]) cli({ workspace }, 'keep-everything', 'on');
  });
  afterEach(() => {
    agents.stop();
    models.stop();
  });

  function rename(): void {
    fs.mkdirSync(path.dirname(now));
    fs.renameSync(old, now);
    agents = new ThreeAgents(home, now, models);
  }

  it('has each agent list and resume its sessions after relink, also once that was undone and repeated', async () => {
    rename();
    assert.deepEqual(await agents.listedByCodex(), {});
    const due = idsOf(relink().sessions);
    assert.deepEqual(due, allIds());
    for (const flag of ['--apply', '--undo', '--apply']) {
      const { moved, memoryFiles, skipped, failed, exit } = relink(flag);
      assert.deepEqual([flag, moved.sort(), memoryFiles, skipped, failed, exit], [flag, due, 1, [], [], 0]);
      assert.equal(Object.keys(await agents.listedByCodex(old)).length, flag === '--undo' ? 3 : 0);
    }
    assert.deepEqual(relink().sessions, []);
    await agents.assertListedAndResumed(made);
    const listed = idsOf(ours('list', '--project').sessions);
    assert.deepEqual(
      allIds().filter((id) => !listed.includes(id)),
      [],
    );
  });

  it('moves what Codex has archived, which stays archived', async () => {
    const { parent } = made.codex;
    const call = (method: string, threadId: string) =>
      agents.codex.serve((server) => server.call(method, { threadId }));
    await call('thread/archive', parent);
    const archived = () => fs.readdirSync(path.join(agents.codex.root, 'archived_sessions')).sort();
    const before = archived();
    rename();
    const { moved, skipped, failed } = relink('--apply');
    assert.deepEqual([moved.sort(), skipped, failed], [allIds(), [], []]);
    assert.deepEqual([archived(), before.length], [before, 2]);
    await call('thread/unarchive', parent);
    await agents.assertListedAndResumed(made);
  });

  it('restores to the new folder what was only in the archive', async () => {
    for (const [workspace, { parent, fork }] of [
      [old, made.vtcode],
      [agents.claude.root, made.claude],
      [agents.codex.root, made.codex],
    ] as const)
      assert.deepEqual(cli({ workspace }, 'archive', parent, fork).skipped, []);
    fs.rmSync(agents.vtcode.resumeFiles, { recursive: true });
    rename();
    assert.deepEqual(relink('--apply').moved, []);
    for (const [workspace, { parent, fork }] of [
      [now, made.vtcode],
      [agents.claude.root, made.claude],
      [agents.codex.root, made.codex],
    ] as const)
      assert.deepEqual(cli({ workspace }, 'restore', parent, fork).settled.left, []);
    await agents.assertListedAndResumed(made);
  });
});
