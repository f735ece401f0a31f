import assert from 'node:assert/strict';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { possibleParents } from '../../../../src/stores/vtcode/layout';
import { cli, idsOf, runCli } from '../../../support/cli';
import { passagesOf } from '../../../support/routes';
import { writeFile } from '../../../support/scratch';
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
      child = worktree.add({ parent });
      file = writeResumeFile(child, [['Count the pears', 'Twelve.']], worktree.workspace);
      writeResumeFile('session-of-the-user', [['Prune the plums', 'Done.']], worktree.workspace);
    });

    it('is listed only there, and named when its parent is forgotten', () => {
      assert.deepEqual(idsOf(cli(store, 'list').sessions), [parent]);
      assert.ok(JSON.stringify(cli(store, 'forget', parent, '--apply')).includes(JSON.stringify(worktree.file(child))));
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
