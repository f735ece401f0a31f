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
      // What was typed in a turn that was killed never reached the log.
      const prompts = typed.flatMap(({ kind, text, startsTurn, killed }) =>
        killed ? [] : kind === 'prompt' ? text : (startsTurn ?? []),
      );
      assert.deepEqual(shown, [...inheritedPrompts.filter((text) => !text.startsWith('!')), ...prompts], id);
    }
  });

  it('suggests what the user laid down as memories, and no command', () => {
    const { store, expected } = unpack();
    cli(store, 'backfill', '--apply', '--now', expected.now);
    const texts = cli(store, 'memories').memories.map(({ text }) => text);
    assert.ok(texts.includes('Always run the walnut linter before committing.'));
    assert.deepEqual(
      texts.filter((text) => /^[/!]/.test(text)),
      [],
    );
  });
});
