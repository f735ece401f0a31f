import assert from 'node:assert/strict';
import * as fs from 'node:fs';
import { targetOf } from '../support/keeper';
import { readJson } from '../support/scratch';
import { MB, ms, print, timed, timedCli, values, withWorker } from './measuring';
import { storeOf, storeOfLogs } from './stores';
import { proseWriter } from './text';

const SESSIONS = 165_000;

/** The largest store and the largest log that users have reported. */
export async function limits(): Promise<void> {
  if (!values.slow) return print('not run: give --slow, and have 20 GB of disk', '');
  const run = async (what: string, workspace: string, ...args: string[]) => {
    const { time, peak, json } = await timedCli(workspace, ...args);
    print(`${what} (${peak})`, ms(time));
    return json;
  };

  const large = storeOf(SESSIONS);
  await withWorker('165,000 sessions', '', async (client) => {
    const scan = async () =>
      assert.equal((await client.call('overview', targetOf(large), {})).sessions.count, SESSIONS);
    print('165,000 sessions: first scan and plan', ms(await timed(scan)));
  });
  const { removed } = await run('165,000 sessions: prune to the trash', large.workspace, 'prune', '--apply');
  assert.deepEqual([(removed as string[]).length, large.ids().length], [SESSIONS - 50, 50]);
  await run('165,000 sessions: undo', large.workspace, 'undo');
  assert.equal(large.ids().length, SESSIONS);

  const long = storeOfLogs(1, 256 * MB, proseWriter(8).text);
  const [id] = long.ids();
  const log = long.file(id, 'events.jsonl');
  const block = fs.readFileSync(log);
  for (let n = 1; n < 40; n++) fs.appendFileSync(log, block);
  fs.utimesSync(log, new Date(2026, 0), new Date(2026, 0));
  fs.rmSync(long.file(id, 'manifest.json'));
  await withWorker('a 10 GB log', '', async (client) =>
    print('a 10 GB log: first page', ms(await timed(() => client.call('transcriptPage', targetOf(long), { id })))),
  );
  await run('a 10 GB log: reindex --metadata-only', long.workspace, 'reindex', '--metadata-only');
  assert.equal(readJson(long.file(id, 'manifest.json')).persisted_file_len, fs.statSync(log).size);
}
