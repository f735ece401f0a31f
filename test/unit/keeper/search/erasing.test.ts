import assert from 'node:assert/strict';
import * as fs from 'node:fs';
import * as path from 'node:path';
import * as z from 'zod';
import { indexFile, indexFolder } from '../../../../src/keeper/records/index-files';
import { withConnection } from '../../../../src/system/sqlite/connection';
import { cli } from '../../../support/cli';
import { TestStore } from '../../../support/vtcode-store';

describe('the text in the search index', () => {
  let store: TestStore, id: string, traces: Buffer[];
  const dataFolder = () => process.env.SESSION_KEEPER_HOME!;
  const held = (trace: Buffer | string): boolean =>
    fs
      .readdirSync(indexFolder(dataFolder()))
      .some((name) => fs.readFileSync(path.join(indexFolder(dataFolder()), name)).includes(trace));

  beforeEach(() => {
    store = new TestStore();
    id = store.add({ daysOld: 90, turns: [{ prompt: 'qsecret' }] });
    cli(store, 'search', 'qsecret');
    // The text is compressed, so its very bytes are sought, besides its word.
    const texts = withConnection(indexFile(dataFolder()), 'ro', (index) =>
      index.column(z.instanceof(Uint8Array), 'SELECT packed FROM texts'),
    );
    traces = ['qsecret', ...texts].map((each) => Buffer.from(each));
    store.add({ turns: [{ prompt: 'vstays' }] });
    cli(store, 'search', 'vstays');
    assert.ok(traces.length > 1 && traces.every(held));
  });

  const run = (...command: string[]): void => assert.equal(cli(store, ...command).exit, 0, command.join(' '));
  function move(): void {
    const moved = `${store.workspace}-moved`;
    fs.renameSync(store.workspace, moved);
    store = new TestStore(moved);
    run('list');
  }
  const deletions: Record<string, () => void> = {
    Forget: () => run('forget', id, '--apply'),
    'a permanent prune': () => run('prune', '--apply', '--permanent'),
    'Empty Trash': () => {
      run('prune', '--apply');
      run('trash', '--empty');
    },
    'Empty Trash after a search has dropped the session': () => {
      run('prune', '--apply');
      run('search', 'vstays');
      run('trash', '--empty');
    },
    'the next search, once the agent has deleted the session': () => {
      fs.rmSync(path.join(store.root, 'sessions', id), { recursive: true });
      run('search', 'vstays');
    },
    'Stop Managing': () => run('leave', '--apply'),
  };
  for (const [name, remove] of Object.entries(deletions)) {
    it(`goes with ${name}`, () => {
      remove();
      assert.deepEqual([traces.some(held), held('vstays')], [false, name !== 'Stop Managing']);
    });

    it(`goes with ${name}, in a project that has moved`, () => {
      move();
      remove();
      assert.ok(!traces.some(held));
    });
  }

  it('can be read by its owner alone', function () {
    if (process.platform === 'win32') this.skip();
    const modes = [indexFolder(dataFolder()), indexFile(dataFolder())].map((each) => fs.statSync(each).mode & 0o777);
    assert.deepEqual(modes, [0o700, 0o600]);
  });
});
