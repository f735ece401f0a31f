import assert from 'node:assert/strict';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { cli } from '../support/cli';
import { scratchFolder } from '../support/scratch';
import { withDatabase } from '../support/sqlite';
import { daysAgo, TinyStore } from '../support/tinyagents-store';
import { medianOf, ms, print, timed, values } from './measuring';
import { proseWriter } from './text';

/** Every other session is old, so that what goes is spread over the whole file. */
function build(sessions: number): TinyStore {
  const store = new TinyStore();
  const { text } = proseWriter(3);
  store.addMany(sessions, (n) => ({
    daysOld: n % 2 ? 10 : 100,
    messages: Array.from({ length: 50 }, () => text(300)),
    calls: 5,
    output: text(1000),
  }));
  return store;
}

function copyOf({ file }: TinyStore): TinyStore {
  const workspace = scratchFolder();
  fs.cpSync(file, path.join(workspace, 'session_db/sessions.db'));
  return new TinyStore(workspace);
}

/** What tinyagents does: in one transaction, a delete from the index for each session, then one cascading delete. */
function ownersPrune({ file }: TinyStore): void {
  withDatabase(file, (database) => {
    const isOld = `status != 'running' AND ended_at IS NOT NULL AND ended_at < '${daysAgo(90)}'`;
    database.exec('PRAGMA foreign_keys = ON; BEGIN IMMEDIATE');
    for (const { id } of database.prepare(`SELECT id FROM sessions WHERE ${isOld}`).all())
      database.prepare('DELETE FROM sessions_fts WHERE session_id = ?').run(id);
    database.exec(`DELETE FROM sessions WHERE ${isOld}; COMMIT`);
  });
}

export async function tinyagents(): Promise<void> {
  const ours = (original: TinyStore, removed: number) =>
    medianOf(3, async () => {
      const store = copyOf(original);
      const time = await timed(() => assert.equal(cli(store, 'prune', '--apply').removed.length, removed));
      fs.rmSync(store.root, { recursive: true });
      return time;
    });
  const small = build(2000);
  const time = await ours(small, 1000);
  print('prune 1,000 of 2,000 to the trash, whole command', ms(time));
  if (values.slow) {
    const baseline = await timed(() => ownersPrune(copyOf(small)));
    print("tinyagents' own statements", ms(baseline));
    print('times faster', (baseline / time).toFixed(0), 'at least 40');
  } else print("tinyagents' own statements: not run without --slow", '');
  const large = await ours(build(20_000), 10_000);
  print('prune 10,000 of 20,000', ms(large));
  print('times as long as a tenth of that', (large / time).toFixed(1), 'about 10');
}
