import assert from 'node:assert/strict';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { possibleParents } from '../../../../src/stores/vtcode/layout';
import { filesHolding } from '../../../support/archive';
import { cli, idsOf, runCli } from '../../../support/cli';
import { ask } from '../../../support/keeper';
import { passagesOf } from '../../../support/routes';
import { writeFile } from '../../../support/scratch';
import { asOrdinaryUser } from '../../../support/users';
import { eventLine, TestStore, turnEvents, writeResumeFile } from '../../../support/vtcode-store';

describe("what VT Code's terminal UI writes", () => {
  let store: TestStore;
  beforeEach(() => void (store = new TestStore()));

  it('gives each prompt once, also one typed twice, and keeps commands out of the memories', async () => {
    const id = store.add();
    const lines = ['Always weigh the quinces.', '/compact', 'go on', 'go on', '!ls', '/etc/hosts is wrong', '/exit'];
    const events = lines.flatMap((text, n) => [
      { type: 'interjected', text, source: 'direct', image_count: 0 },
      ...(/^(\/\w+$|!)/.test(text) ? [] : turnEvents({ prompt: text }, n, new Date().toISOString())),
    ]);
    writeFile(store.file(id, 'events.jsonl'), events.map((event) => eventLine(event)).join(''));
    writeResumeFile(
      id,
      [lines[0], 'go on', 'go on', '!ls', lines[5]].map((line) => [line, 'Done.']),
    );
    const entries = (await passagesOf(store, id)).flatMap((passage) => passage.entries);
    assert.deepEqual(
      entries.filter(({ kind }) => kind !== 'reply').map(({ kind, text }) => `${kind} ${text}`),
      lines.map((text) => `${['/compact', '!ls', '/exit'].includes(text) ? 'note' : 'prompt'} ${text}`),
    );
    const [, ...exported] = runCli(['--dir', store.workspace, 'show', id, '--markdown']).stdout.split('\n');
    assert.equal(exported.filter((line) => line.includes('quinces')).length, 1, 'once, below the title');
    cli(store, 'backfill', '--apply');
    const suggested = cli(store, 'memories').memories.map(({ text }) => text);
    assert.deepEqual(
      [lines[0], '/compact', '!ls', '/exit'].map((line) => suggested.includes(line)),
      [true, false, false, false],
    );
  });

  it("names each kind of subagent after its parent, whatever the project's name", () => {
    const uuid = '0f1e2d3c-4b5a-4978-8695-a4b3c2d1e0f9';
    const parent = 'session-my-agent-app-20270101T020304Z_000001-00002';
    const children = [
      `${parent}-agent-worker-${uuid}`,
      `${parent}-agent-explorer-20270101T020304567Z`,
      `${parent}-background-watcher-${uuid}`,
      `matrix-${parent}-${uuid}`,
      `${parent.toLowerCase()}-skill-haiku-20270101T020305Z`,
    ];
    assert.deepEqual([parent, ...children].map(possibleParents), [[], ...children.map(() => [parent])]);
  });

  describe('a subagent in a worktree of its own', () => {
    let parent: string, child: string, worktree: TestStore, file: string;
    beforeEach(() => {
      [parent, worktree] = [store.add(), new TestStore(path.join(store.root, 'worktrees/worker'))];
      child = worktree.add({ parent, turns: [{ prompt: 'Count the pears' }] });
      file = writeResumeFile(child, [['Count the pears', 'Twelve.']], worktree.workspace);
      writeResumeFile('session-of-the-user', [['Prune the plums', 'Done.']], worktree.workspace);
    });

    const sweep = () => assert.equal(runCli(['sweep', '--all', '--apply']).status, 0);
    const holders = () => filesHolding(process.env.SESSION_KEEPER_HOME!, 'Count the pears');
    const inProject = () =>
      idsOf(cli(store, 'list', '--project').sessions).filter((id) => id !== 'session-of-the-user');
    function keep(): void {
      for (const each of [store, worktree]) cli(each, 'keep-everything', 'on');
      sweep();
      assert.ok(holders().some((holder) => holder.includes('copies')));
    }

    it('is listed only there, and forgotten with its parent', () => {
      assert.deepEqual(idsOf(cli(store, 'list').sessions), [parent]);
      const { sessions, files } = cli(store, 'forget', parent);
      assert.deepEqual([idsOf(sessions).sort(), files], [[parent, child], [file]]);
      assert.deepEqual(cli(store, 'forget', parent, '--apply').forgotten, [parent, child]);
      assert.deepEqual([file, worktree.file(child)].filter(fs.existsSync), []);
    });

    for (const state of ['there', 'gone', 'gone and swept', 'made anew'])
      it(`is listed once, and leaves no copy when its parent is forgotten, with the worktree ${state}`, () => {
        keep();
        if (state !== 'there') fs.rmSync(worktree.workspace, { recursive: true });
        const next = state === 'made anew' ? [new TestStore(worktree.workspace).add()] : [];
        if (state !== 'gone') sweep();
        assert.deepEqual(inProject().sort(), [parent, child, ...next].sort());
        const { exit, forgotten, otherFiles, deletedFiles } = cli(store, 'forget', parent, '--apply');
        assert.deepEqual([exit, forgotten.sort(), otherFiles, deletedFiles], [0, [parent, child], [], [file]]);
        sweep();
        assert.deepEqual([inProject(), holders()], [next, []]);
      });

    it('is copied by the first sweep after its worktree has gone, if that store kept no copy', () => {
      cli(store, 'keep-everything', 'on');
      sweep();
      fs.rmSync(worktree.workspace, { recursive: true });
      sweep();
      assert.ok(cli(store, 'list').sessions.find(({ id }) => id === child)?.kept);
      assert.deepEqual(
        [cli(store, 'forget', parent, '--apply').otherFiles, fs.existsSync(file), holders()],
        [[], false, []],
      );
    });

    it('has one row in the sidebar once its worktree is gone', async () => {
      fs.rmSync(path.join(path.dirname(file), 'session-of-the-user.json'));
      keep();
      fs.rmSync(worktree.workspace, { recursive: true });
      sweep();
      const rows: number[] = [];
      for (const target of await ask(store, 'storesOfProject', { folders: [store.workspace] }))
        rows.push((await ask(store, 'overview', {}, target)).groups.reduce((sum, { count }) => sum + count, 0));
      assert.deepEqual(rows.sort(), [0, 2]);
    });

    it('is not counted again among the rest of the project', async () => {
      fs.rmSync(path.join(path.dirname(file), 'session-of-the-user.json'));
      keep();
      const counts = () => ask(store, 'countRestOfProject', undefined);
      assert.equal(await counts(), 1);
      fs.rmSync(worktree.workspace, { recursive: true });
      await ask(store, 'overview', {});
      assert.equal(await counts(), 0);
    });

    it("leaves its parent's store too, when it is forgotten in that of a worktree that is gone", () => {
      keep();
      fs.rmSync(worktree.workspace, { recursive: true });
      sweep();
      assert.deepEqual(cli(worktree, 'forget', child, '--apply').forgotten, [child]);
      sweep();
      assert.deepEqual([inProject(), holders(), fs.existsSync(file)], [[parent], [], false]);
    });

    it("stays, and is not reported as forgotten, if it is pinned in the worktree's store", () => {
      cli(worktree, 'pin', child);
      fs.rmSync(worktree.workspace, { recursive: true });
      const { forgotten, skipped } = cli(store, 'forget', parent, '--apply');
      assert.deepEqual([forgotten, idsOf(skipped), fs.existsSync(file)], [[parent], [child], true]);
    });

    it("stays in a copy of the project that lies at this one's former path", () => {
      cli(store, 'keep-everything', 'on');
      const moved = { workspace: `${store.workspace}-moved` };
      fs.renameSync(store.workspace, moved.workspace);
      cli(moved, 'list');
      fs.cpSync(moved.workspace, store.workspace, { recursive: true, preserveTimestamps: true });
      for (const each of [store, worktree]) cli(each, 'list');
      assert.deepEqual(cli(moved, 'forget', parent, '--apply').forgotten, [parent, child]);
      assert.deepEqual([store.has(parent), worktree.has(child)], [true, true]);
    });

    it('does not keep other sessions from being forgotten if its store cannot be read, which is named', async function () {
      if (process.platform === 'win32') this.skip();
      const [other, sessions] = [store.add(), path.join(worktree.root, 'sessions')];
      cli(worktree, 'list');
      fs.chmodSync(sessions, 0);
      const { done, otherFiles } = await asOrdinaryUser([store.workspace], async () =>
        ask(store, 'forget', await ask(store, 'previewForgetting', { ids: [other] })),
      );
      fs.chmodSync(sessions, 0o700);
      assert.deepEqual([done, otherFiles], [[other], [sessions]]);
    });

    it('has its forks named', () => {
      const fork = worktree.add();
      const forked = writeResumeFile(fork, [['Count the pears', 'Twelve.']], worktree.workspace);
      const content = JSON.parse(fs.readFileSync(forked, 'utf8'));
      writeFile(forked, JSON.stringify({ ...content, metadata: { ...content.metadata, parent_session_id: child } }));
      assert.deepEqual(cli(store, 'forget', parent, '--apply').forks, [fork]);
    });

    it('stays if its parent is resumed after the preview', async () => {
      const preview = await ask(store, 'previewForgetting', { ids: [parent] });
      fs.appendFileSync(store.file(parent, 'events.jsonl'), eventLine({ type: 'turn.started' }));
      assert.deepEqual((await ask(store, 'forget', preview)).done, []);
      assert.ok([file, worktree.file(child)].every(fs.existsSync));
    });

    it('is listed, kept and forgotten with its parent once the worktree is gone', () => {
      fs.rmSync(worktree.workspace, { recursive: true });
      cli(store, 'pin', parent);
      const listed = cli(store, 'list').sessions.map(({ id, parentId, kept }) => `${id} ${parentId} ${kept}`);
      assert.deepEqual(listed.sort(), [`${parent} null true`, `${child} ${parent} true`]);
      cli(store, 'unpin', parent);
      const { forgotten } = cli(store, 'forget', parent, '--apply');
      assert.deepEqual([forgotten.sort(), fs.existsSync(file)], [[parent, child], false]);
    });
  });

  it("keeps a pinned session's subagents from a prune and from VT Code", () => {
    const parent = store.add({ daysOld: 40 });
    const [child, other] = [store.add({ daysOld: 40, parent }), store.add({ daysOld: 40 })];
    cli(store, 'pin', parent);
    assert.deepEqual([idsOf(cli(store, 'prune').remove), store.has(child, 'retention-pin.json')], [[other], true]);
  });
});
