import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { idsOf } from '../support/cli';
import { holdLock } from '../support/locks';
import { TinyStore } from '../support/tinyagents-store';
import { TestStore } from '../support/vtcode-store';

/** Runs an installed command line on a store, and gives its JSON. */
export const commandLine =
  (program: string, ...first: string[]) =>
  ({ workspace }: { workspace: string }, ...args: string[]) =>
    JSON.parse(spawnSync(program, [...first, '--dir', workspace, '--json', ...args], { encoding: 'utf8' }).stdout);

type Run = ReturnType<typeof commandLine>;

export async function assertMainJob(run: Run, indexedRows = 3): Promise<void> {
  const store = new TestStore();
  const [old, pinned, live] = [1, 2, 3].map(() => store.add({ daysOld: 40 }));
  await holdLock(store.file(live, 'session.lock'));
  run(store, 'pin', pinned);
  assert.deepEqual([run(store, 'prune', '--apply').removed, run(store, 'undo').restored], [[old], [old]]);
  assert.deepEqual(
    [run(store, 'reindex').indexedRows, idsOf(run(store, 'search', 'cart').hits).includes(old)],
    [indexedRows, true],
  );
}

export function pruneDatabase(run: Run) {
  const store = new TinyStore();
  store.add({ daysOld: 100 });
  return run(store, 'prune', '--apply');
}
