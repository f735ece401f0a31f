import assert from 'node:assert/strict';
import * as path from 'node:path';
import { survey } from '../../src/keeper/library/survey';
import { cli } from '../support/cli';
import { contextOf } from '../support/keeper';
import { passagesOf } from '../support/routes';
import { unpackSample } from './unpack';

describe("a day's work with the real VT Code", () => {
  function unpack() {
    const { workspace: folder, expected } = unpackSample('vtcode-written');
    process.env.VT_SESSION_DIR = path.join(folder, 'home/.local/state/vtcode/sessions');
    const workspace = path.join(folder, 'workspace');
    const sessions = expected.sessions.filter(({ hasFolder }) => hasFolder);
    return { store: { workspace, root: path.join(workspace, '.vtcode') }, expected, sessions };
  }

  it('links each subagent to its parent, and marks the fork', async () => {
    const { store, sessions } = unpack();
    const found = (await survey(contextOf(store))).sessions;
    for (const { id, relation, parent } of sessions)
      assert.deepEqual(
        [found.find((each) => each.id === id)!.parentId, contextOf(store).store.isFork!(id)],
        [relation === 'subagent' ? parent : null, relation === 'fork'],
        id,
      );
  });

  it('shows each prompt once, and no command as a prompt', async () => {
    const { store, sessions } = unpack();
    for (const { id, typed, relation, inheritedPrompts = [] } of sessions) {
      if (relation === 'subagent') continue;
      const entries = (await passagesOf(store, id)).flatMap((passage) => passage.entries);
      const shown = entries.filter(({ kind }) => kind === 'prompt').map(({ text }) => text);
      const prompts = typed.flatMap(({ kind, text, startsTurn }) =>
        kind === 'prompt' || kind === 'answer' ? text : (startsTurn ?? []),
      );
      assert.deepEqual(shown, [...inheritedPrompts.filter((text) => !text.startsWith('!')), ...prompts], id);
    }
  });

  it('shows the answers that the log lacks, marks what was rewound, and shows no noise', () => {
    const { store, sessions } = unpack();
    for (const { id, typed, relation, parent, repliesOutsideTheLog = [] } of sessions) {
      const { turns, unknownLines } = cli(store, 'show', id);
      const entries = turns.flatMap((turn) => turn.entries);
      const count = (words: string) => entries.filter(({ text }) => text.includes(words)).length;
      assert.deepEqual(
        {
          outside: repliesOutsideTheLog.map(count),
          rewound: entries.flatMap(({ kind, isTakenBack, text }) => (kind === 'prompt' && isTakenBack ? text : [])),
          noise: ['snapshot saved', 'Outcome Code', '[executed]'].map(count),
          fork: count(`continues session ${parent}`),
          unknownLines,
        },
        {
          outside: repliesOutsideTheLog.map(() => 1),
          rewound: typed.flatMap(({ rewound, text }) => (rewound ? text : [])),
          noise: [0, 0, 0],
          fork: Number(relation === 'fork'),
          unknownLines: undefined,
        },
        id,
      );
    }
  });

  it('suggests what the user laid down as memories, and no command', () => {
    const { store, expected } = unpack();
    cli(store, 'backfill', '--apply', '--now', expected.now);
    const texts = cli(store, 'memories').memories.map(({ text }) => text);
    assert.ok(texts.includes('Always run the walnut linter before committing.'));
    assert.deepEqual(
      texts.filter((text) => /^[/!]|jackal/.test(text)),
      [],
    );
  });
});
