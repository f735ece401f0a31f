import assert from 'node:assert/strict';
import * as fs from 'node:fs';
import { filesHolding } from '../../../support/archive';
import { ClaudeHome, replied, typed } from '../../../support/claude-code-store';
import { cli } from '../../../support/cli';
import { CodexHome, idOf, legacyTurn } from '../../../support/codex-store';
import { removeNow } from '../../../support/routes';
import { readJson, writeFile } from '../../../support/scratch';
import { TestStore, writeResumeFile } from '../../../support/vtcode-store';

describe('Forget, where only the archive or the trash has a fork', () => {
  function assertOffered(store: { workspace: string }, parent: string, forks: string[]): void {
    assert.deepEqual(cli(store, 'forget', parent).forks, forks.toSorted());
    assert.equal(cli(store, 'forget', parent, ...forks, '--apply').exit, 0);
    assert.deepEqual(filesHolding(process.env.SESSION_KEEPER_HOME!, 'walrus'), []);
  }

  it("offers Claude Code's, and the fork of that one in the store, but no other fork", () => {
    const home = new ClaudeHome();
    const forkOf = (origin: string, prompt: string) =>
      home.add([typed(prompt), replied('Done', { requestSessionId: origin })]);
    const parent = home.add([typed('the walrus key'), replied('Done')]);
    const fork = forkOf(parent, 'the walrus key');
    const [next, stranger] = [forkOf(fork, 'the walrus key'), forkOf(home.add(), 'Fix the cart')];
    cli(home, 'keep-everything', 'on');
    for (const id of [fork, stranger]) fs.rmSync(home.logOf(id));
    assertOffered(home, parent, [fork, next]);
  });

  for (const isEmptied of [false, true])
    it(`offers Claude Code's ${isEmptied ? 'that was copied from' : 'in'} the trash, but no session that only names it`, async () => {
      const home = new ClaudeHome();
      const parent = home.add([typed('the walrus key'), replied('Done')]);
      const fork = home.add([typed('the walrus key'), replied('Done', { requestSessionId: parent })]);
      const stranger = home.add([typed(`What was ${parent} about?`), replied('A key')]);
      await removeNow(home, [fork, stranger]);
      if (isEmptied) {
        cli(home, 'keep-everything', 'on');
        cli(home, 'trash', '--empty');
      }
      assertOffered(home, parent, [fork]);
      assert.deepEqual(filesHolding(home.root, 'walrus'), []);
    });

  it("offers Codex's in the trash", async () => {
    const [home, copy] = [new CodexHome(), { legacy: true, records: legacyTurn('the walrus key') }];
    home.add(1, copy);
    home.add(2, { ...copy, forkOf: 1 });
    assert.deepEqual((await removeNow(home, [idOf(2)])).done, [idOf(2)]);
    assertOffered(home, idOf(1), [idOf(2)]);
    assert.deepEqual(filesHolding(home.root, 'walrus'), []);
  });

  it("offers Codex's", () => {
    const [home, copy] = [new CodexHome(), { legacy: true, records: legacyTurn('the walrus key') }];
    home.add(1, copy);
    home.add(2, { ...copy, forkOf: 1 });
    assert.deepEqual(cli(home, 'archive', idOf(2)).archived, [idOf(2)]);
    assertOffered(home, idOf(1), [idOf(2)]);
  });

  it("offers VT Code's, once its resume file has expired", () => {
    const store = new TestStore();
    const [parent, fork] = ['the walrus key', 'Try another way'].map((prompt) => store.add({ turns: [{ prompt }] }));
    const file = writeResumeFile(fork, [['the walrus key', 'Done.']], store.workspace);
    const saved = readJson(file);
    writeFile(
      file,
      JSON.stringify({ ...saved, metadata: { ...saved.metadata, parent_session_id: parent, fork_mode: 'full_copy' } }),
    );
    cli(store, 'archive', fork);
    fs.rmSync(file);
    assertOffered(store, parent, [fork]);
  });
});
