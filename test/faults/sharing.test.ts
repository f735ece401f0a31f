import assert from 'node:assert/strict';
import { fork } from 'node:child_process';
import { once } from 'node:events';
import * as path from 'node:path';
import fc from 'fast-check';
import { writeFile } from '../support/scratch';
import { TestStore } from '../support/vtcode-store';
import { folderCensus, idsAt } from './support/census';
import { LONG, Runner, SEED } from './support/runner';

const PRUNE = ['prune', '--apply', '--max-sessions', '3'];
const COMMANDS = [PRUNE, PRUNE, [...PRUNE, '--archive'], ['sweep', '--apply'], ['undo'], ['undo'], ['restore']];

describe(`an agent and two of our processes on one store (seed ${SEED})`, function () {
  if (LONG) this.timeout(600_000);
  const runners = [new Runner(), new Runner()];
  after(() => runners.forEach((runner) => runner.stop()));

  it('lose no line, move nothing that is locked, and remove nothing that is pinned', async function () {
    if (process.platform === 'win32') return this.skip();
    const store = new TestStore();
    // Young enough that VT Code would keep them, so they come back unpinned and can go again.
    const ids = Array.from({ length: 24 }, (_, n) => store.add({ daysOld: 1 + n }));
    const guards = path.join(store.root, 'session-guards');
    for (const id of ids) writeFile(path.join(guards, id), '');
    await runners[0].run(store.workspace, ['auto', 'on', '--max-sessions', '3']);

    const agent = fork(path.join(__dirname, 'support/agent.mjs'), [store.root, guards, `${SEED}`], { execArgv: [] });
    await once(agent, 'message');
    const counts = { commands: 0, removed: 0, restored: 0, heldBack: 0 };
    const run = async (runner: Runner, command: string[]): Promise<void> => {
      const args = command[0] === 'restore' ? ['restore', ...ids] : command;
      const { json } = await runner.run(store.workspace, args);
      assert.deepEqual([json.error, json.failed], [undefined, []], args.join(' '));
      counts.commands++;
      counts.removed += json.removed?.length ?? 0;
      counts.restored += json.restored?.length ?? 0;
      counts.heldBack += json.removed ? json.skipped.length : 0;
    };
    let told: { appended: [string, string][]; pinned: string[]; moved: string[] };
    try {
      const scripts = [0, 1].map((n) =>
        fc.sample(fc.noBias(fc.constantFrom(...COMMANDS)), { seed: SEED + n * 1000, numRuns: LONG ? 100 : 15 }),
      );
      await Promise.all(
        runners.map(async (runner, n) => {
          for (const command of scripts[n]) await run(runner, command);
        }),
      );
    } finally {
      agent.send('end');
      [told] = await once(agent, 'message');
    }

    assert.deepEqual(told.moved, []);
    for (const id of told.pinned) assert.ok(store.has(id, 'retention-pin.json'), `${id} was pinned`);
    const seen = await folderCensus(store.root, 'sessions');
    const logsOf = (id: string) => seen.flatMap((each) => (each.id === id ? each.log! : []));
    for (const id of ids)
      assert.ok(
        logsOf(id).some((log) => log.includes('thread.completed')),
        `${id} is lost`,
      );
    for (const [id, mark] of told.appended)
      assert.ok(
        logsOf(id).some((log) => log.includes(mark)),
        `${mark} is lost`,
      );
    assert.equal(idsAt(seen, 'store').length, ids.length - counts.removed + counts.restored);

    const figures = { ...counts, appends: told.appended.length, pins: told.pinned.length };
    assert.ok(counts.removed > 0 && counts.heldBack > 0, `They never met: ${JSON.stringify(figures)}`);
    if (LONG) console.log('     ', figures);
  });
});
