import assert from 'node:assert/strict';
import * as fs from 'node:fs';
import { cpus } from 'node:os';
import { cli } from '../support/cli';
import { targetOf } from '../support/keeper';
import { bytesUnder, removeScratchFolders, scratchEnvironment, scratchFolder } from '../support/scratch';
import { eventLine, TestStore, turnEvents } from '../support/vtcode-store';
import { activation } from './activation';
import { backfill, grep, prune, reindex, scale, scan } from './baselines';
import { keeping } from './keeping';
import { limits } from './limits';
import { machine } from './machine';
import { MB, medianOf, ms, print, timed, values, withWorker } from './measuring';
import { realLogs } from './stores';
import { proseWriter } from './text';
import { tinyagents } from './tinyagents';

// `npm run bench -- [--samples <folder>] [--release <folder>] [--only <name>] [--slow]`. Times go through the built worker, as the editor's do.

const benchmarks: Record<string, () => Promise<void>> = {
  activation,
  scan,
  prune,
  reindex,
  grep,
  scale,
  keeping,
  machine,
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

  async search() {
    const store = new TestStore();
    const { text, word } = proseWriter(1);
    const turn = () => ({ prompt: text(200), reply: text(3040), command: text(60), output: text(1943) });
    const ids = Array.from({ length: 2000 }, (_, n) =>
      store.add({ daysOld: n / 100, turns: Array.from({ length: 20 }, turn) }),
    );
    const scope = { first: [targetOf(store)] };
    const caller = { frontEnd: 'editor' } as const;
    await withWorker('building', 'under 400 MB', async (client) => {
      print(
        'first index of 200 MB of text in 2,000 sessions',
        ms(await timed(() => client.call('prepareSearch', caller, scope))),
      );
    });
    print('index on disk', `${(bytesUnder(process.env.SESSION_KEEPER_HOME!) / MB).toFixed(0)} MB`);

    await withWorker('searching', 'under 400 MB', async (client) => {
      const search = (query: string) => client.call('search', caller, { ...scope, text: query, limit: 40 });
      print('loading it in a new process', ms(await timed(() => client.call('prepareSearch', caller, scope))));
      const queries = {
        'the commonest word': word(0),
        'a rare word': word(150_000),
        'no match': 'zzzzqqqq',
        'one letter': 't',
        'two common words': `${word(1)} ${word(2)}`,
        'three words': `${word(40)} ${word(900)} ${word(3000)}`,
        'a common and a rare word': `${word(0)} ${word(150_000)}`,
        'a rare word and one letter': `${word(150_000)} t`,
        'a middling word and one letter': `${word(5000)} t`,
        'a middling word and two letters': `${word(5000)} te`,
        'a middling word and three letters': `${word(5000)} tee`,
        'a phrase': `${word(3)}-${word(500)}`,
      };
      for (const [name, query] of Object.entries(queries)) {
        assert.equal((await search(query)).length === 0, name === 'no match', name);
        print(`warm query: ${name}`, ms(await medianOf(9, () => timed(() => search(query)))), 'under 50 ms');
      }
      const change = await medianOf(5, (run) => {
        fs.appendFileSync(
          store.file(ids[run * 400], 'events.jsonl'),
          eventLine({ type: 'interjected', text: `novelty${run}` }),
        );
        return timed(async () => {
          await client.call('prepareSearch', caller, scope);
          assert.equal((await search(`novelty${run}`)).length, 1);
        });
      });
      print('one changed session searchable', ms(change), 'under 1 s');
    });
  },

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
