import assert from 'node:assert/strict';
import * as path from 'node:path';
import { ClaudeHome } from '../../support/claude-code-store';
import { cli, idsOf } from '../../support/cli';
import { writeFile } from '../../support/scratch';
import { DAY, TestStore } from '../../support/vtcode-store';

describe('what Clean leaves to the agent', () => {
  const offered = (store: { workspace: string }) => idsOf(cli(store, 'clean').remove);

  it('is a paste, for as long as Claude Code keeps sessions', () => {
    const home = new ClaudeHome();
    home.add();
    for (const days of [2, 40]) home.file(`paste-cache/${days}.txt`, 'A stack trace', days);
    assert.deepEqual(offered(home), ['paste-cache/40.txt']);
    for (const days of [90, 0]) {
      home.limit(days);
      assert.deepEqual(offered(home), []);
    }
  });

  it("is the saved history that a VT Code fork's messages or summary point to", () => {
    const shop = new TestStore();
    const fork = shop.add();
    const put = (name: string, content: object) =>
      writeFile(path.join(shop.root, name), JSON.stringify(content), Date.now() - 40 * DAY);
    const saved = (turn: number, ending = 'jsonl') => `history/gone_000${turn}_20261101T090000Z.${ending}`;
    for (const turn of [1, 2, 3]) {
      put(saved(turn), {});
      put(saved(turn, 'memory.json'), { session_id: 'gone', history_artifact_path: saved(turn) });
    }
    put(`history/${fork.slice(0, 32)}.memory.json`, { session_id: fork, history_artifact_path: saved(1) });
    const resume = { metadata: { parent_session_id: 'gone' }, messages: [{ role: 'System', content: saved(2) }] };
    writeFile(path.join(process.env.VT_SESSION_DIR!, `${fork}.json`), JSON.stringify(resume));
    assert.deepEqual(offered(shop), [saved(3), saved(3, 'memory.json')]);
  });
});
