import assert from 'node:assert/strict';
import * as fs from 'node:fs';
import { cpus } from 'node:os';
import which from 'which';
import { loadSqlJs } from '../../src/system/sql-js';
import { cli } from '../support/cli';
import { targetOf } from '../support/keeper';
import { exitWithLoopbackOnly } from '../support/loopback';
import { bytesUnder, removeScratchFolders, scratchEnvironment, scratchFolder } from '../support/scratch';
import { eventLine, TestStore, turnEvents } from '../support/vtcode-store';
import { activation } from './activation';
import { archivedPage, pictures } from './archive';
import { backfill, prune, reindex, scale, scan, start } from './baselines';
import { homes } from './homes';
import { keeping } from './keeping';
import { limits } from './limits';
import { machine } from './machine';
import { MB, ms, print, timed, values, withWorker } from './measuring';
import { largeSearch, peers } from './peers';
import { search } from './search';
import { secondPlace } from './second-place';
import { realLogs } from './stores';
import { proseWriter } from './text';
import { tinyagents } from './tinyagents';

// The flags are in measuring.ts, and the results in docs/tested.md. Times go through the built worker, as the editor's do.

const benchmarks: Record<string, () => Promise<void>> = {
  peers,
  activation,
  start,
  scan,
  prune,
  reindex,
  scale,
  keeping,
  'second-place': secondPlace,
  pictures,
  'archived-page': archivedPage,
  machine,
  homes,
  limits,
  tinyagents,
  backfill,

  async archive() {
    const real = realLogs();
    if (!real) return;
    const { workspace, sessions } = real;
    const before = bytesUnder(sessions);
    const { archivedBytes, exit } = cli({ workspace }, 'archive', ...fs.readdirSync(sessions));
    assert.equal(exit, 0);
    print(
      'archives of the real logs, share of their size',
      `${((100 * archivedBytes) / before).toFixed(1)}%`,
      'under 10%',
    );
  },

  search,
  'large-search': largeSearch,

  async transcript() {
    const store = new TestStore();
    const { text } = proseWriter(2);
    const [long, wide] = [store.add(), store.add()];
    const turns = Array.from({ length: 200 }, (_, n) =>
      turnEvents({ prompt: text(200), reply: text(3000), command: text(60), output: text(20_000) }, n, undefined),
    );
    const block = turns
      .flat()
      .map((event) => eventLine(event))
      .join('');
    for (let bytes = 0; bytes < 2048 * MB; bytes += block.length)
      fs.appendFileSync(store.file(long, 'events.jsonl'), block);
    const output = { id: 'a', type: 'tool_output', output: 'x'.repeat(100 * MB) };
    fs.appendFileSync(store.file(wide, 'events.jsonl'), eventLine({ type: 'item.completed', item: output }));

    for (const [name, id] of [
      ['a 2 GB log', long],
      ['a 100 MB line', wide],
    ]) {
      await withWorker(name, '', async (client) => {
        print(`${name}: first page`, ms(await timed(() => client.call('transcriptPage', targetOf(store), { id }))));
        print(
          `${name}: totals and page count`,
          ms(await timed(() => client.call('transcriptOutline', targetOf(store), { id }))),
        );
      });
    }
  },
};

async function main(): Promise<void> {
  // These can use the network, and agentsview starts a server, which must not meet the user's own.
  const needsIsolation = ['agentsview', 'ccusage', 'restic'].some((name) => which.sync(name, { nothrow: true }));
  if (needsIsolation && process.platform === 'linux' && !process.env.BENCH_IS_ISOLATED)
    exitWithLoopbackOnly([process.execPath, ...process.execArgv, ...process.argv.slice(1)], { BENCH_IS_ISOLATED: '1' });
  await loadSqlJs();
  // Some machines set it, and then each start of Node, ours or a baseline's, first reads every certificate.
  delete process.env.NODE_EXTRA_CA_CERTS;
  console.log(`Node ${process.version}, ${process.platform} ${process.arch}, ${cpus().length} × ${cpus()[0].model}`);
  for (const [name, run] of Object.entries(benchmarks)) {
    if (values.only && !values.only.split(',').includes(name)) continue;
    console.log(name);
    Object.assign(process.env, scratchEnvironment(scratchFolder()));
    await run().finally(removeScratchFolders);
  }
}

void main();
