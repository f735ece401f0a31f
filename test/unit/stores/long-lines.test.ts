import assert from 'node:assert/strict';
import * as claude from '../../support/claude-code-store';
import { cli, runCli } from '../../support/cli';
import * as codex from '../../support/codex-store';
import * as openclaw from '../../support/openclaw-store';

describe('a log line that is too long to be read with the others', () => {
  const long = () => `${'word '.repeat(3_500_000)}END`;
  const stores = {
    'Claude Code'() {
      const store = new claude.ClaudeHome();
      return { store, id: store.add([...claude.turn('Before'), claude.replied(long()), ...claude.turn('After')]) };
    },
    Codex() {
      const store = new codex.CodexHome();
      store.add(1, { records: [...codex.turn('Before', long()), ...codex.turn('After')] });
      return { store, id: codex.idOf(1) };
    },
    OpenClaw() {
      const [store, id] = [new openclaw.OpenClawAgent(), 'long'];
      const records = [openclaw.said('Before'), openclaw.replied(long()), openclaw.said('After')];
      store.addFile(`${id}.jsonl`, openclaw.transcriptOf(id, records));
      return { store, id };
    },
  };

  for (const [name, make] of Object.entries(stores))
    it(`is named in its place, and printed whole on request: ${name}`, () => {
      const { store, id } = make();
      const shown = runCli(['--dir', store.root, 'show', id]).stdout;
      const [, at] = /Before[^]*more than 16 MB is left out here[^]*--raw (\d+)[^]*After/.exec(shown) ?? [];
      assert.ok(at, shown);
      assert.ok(cli(store, 'show', id, '--raw', at).raw.includes(long()));
    });
});
