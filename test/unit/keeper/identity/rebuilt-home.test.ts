import assert from 'node:assert/strict';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { ClaudeHome } from '../../../support/claude-code-store';
import { cli, idsOf } from '../../../support/cli';
import { CodexHome, idOf } from '../../../support/codex-store';
import { HermesHome } from '../../../support/hermes-store';
import { OpenClawAgent } from '../../../support/openclaw-store';
import { scratchFolder } from '../../../support/scratch';
import { TinyStore } from '../../../support/tinyagents-store';

/** Each makes a store with one session in a home folder, and gives the store's root. */
const agents: Record<string, (home: string, number: number) => string> = {
  'Claude Code': (home) => {
    const store = new ClaudeHome(home);
    return (store.add(), store.root);
  },
  Codex: (home, number) => {
    const store = new CodexHome(home);
    return (store.add(number), store.root);
  },
  Hermes: (home, number) => {
    const store = new HermesHome(path.join(home, '.hermes'));
    return (store.add({ id: idOf(number) }), store.root);
  },
  OpenClaw: (home, number) => {
    const store = new OpenClawAgent(path.join(home, '.openclaw'));
    const said = { type: 'message', id: 'a', message: { role: 'user', content: 'Hello' } };
    return (store.add([said], { id: idOf(number) }), store.root);
  },
  OpenHuman: (home, number) => {
    const store = new TinyStore(path.join(home, '.openhuman/workspace'));
    return (store.add({ id: idOf(number) }), store.root);
  },
};

describe("an agent's home in a rebuilt container", () => {
  const everywhere = (...args: string[]) => cli({ workspace: scratchFolder() }, ...args);
  /** The old home is moved out of sight, so that the new one cannot get its inodes. */
  const discard = (home: string): void => fs.renameSync(home, path.join(scratchFolder(), 'old'));

  for (const [name, make] of Object.entries(agents))
    it(`is kept by the next scheduled run, in the same archive: ${name}`, () => {
      const home = scratchFolder();
      const store = { workspace: make(home, 1) };
      cli(store, 'keep-everything', 'on');
      discard(home);
      make(home, 2);
      const swept = everywhere('sweep', '--all', '--apply', '--if-due');
      assert.deepEqual(
        [
          swept.problems.map(({ code }) => code),
          swept.stores.map(({ available, copied }) => [available, copied?.length]),
        ],
        [['timer-off'], [[true, 1]]],
      );
      assert.equal(idsOf(cli(store, 'list', '--archived').sessions).length, 2);
    });

  it('is not pruned until the user approves again', () => {
    const home = scratchFolder();
    const store = { workspace: agents.Codex(home, 1) };
    cli(store, 'auto', 'on', '--max-age-days', '50');
    assert.equal(cli(store, 'status').autoPrune.approved, true);
    discard(home);
    const log = new CodexHome(home).add(2, { ageDays: 400 });
    everywhere('sweep', '--all', '--apply');
    assert.deepEqual([fs.existsSync(log), cli(store, 'status').autoPrune.approved], [true, false]);
  });

  it('is not taken to be there while its folder is only an empty mount point', () => {
    const home = scratchFolder();
    const root = agents['Claude Code'](home, 1);
    cli({ workspace: root }, 'keep-everything', 'on');
    discard(home);
    fs.mkdirSync(root, { recursive: true });
    const swept = everywhere('sweep', '--all', '--apply');
    assert.deepEqual([swept.exit, swept.stores.map(({ available }) => available)], [1, [false]]);
  });
});
