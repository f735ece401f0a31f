import assert from 'node:assert/strict';
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { networkInterfaces } from 'node:os';
import * as path from 'node:path';
import { createInterface } from 'node:readline';
import { setTimeout } from 'node:timers/promises';
import { cli, idsOf } from '../support/cli';
import { judgementsIn, transcriptOf } from '../support/kept-rows';
import { scratchFolder } from '../support/scratch';
import { TinyStore } from '../support/tinyagents-store';

/** One of the calls in `tinyagents-host/src/main.rs`, with its arguments. */
type Call = [name: string, ...values: (string | number | null)[]];

describe('a real tinyagents host', () => {
  const program = path.join(process.env.AGENTS_PREFIX!, 'tinyagents-host/target/debug/tinyagents-host');
  const long = `${'compost '.repeat(400)}salsify`;
  let workspace: string;
  let store: TinyStore;
  /** After the old sessions and runs, and before the recent ones. */
  let cutoff: string;

  const options = () => ({ cwd: workspace, env: { HOME: workspace } });
  /** Gives the answer to the last call. */
  function host(...calls: Call[]) {
    const input = calls.map((call) => `${JSON.stringify(call)}\n`).join('');
    const answers = execFileSync(program, [workspace], { ...options(), input, encoding: 'utf8' });
    return JSON.parse(answers.trim().split('\n').at(-1)!);
  }
  const found = (query: string | null = null) => idsOf(host(['search', query]));
  const ours = (...args: string[]) => {
    const answer = cli(store, ...args);
    assert.equal(answer.exit, 0, JSON.stringify(answer));
    return answer;
  };
  const session = (id: string, status: string | null, parent: string | null = null): Call[] => [
    ['start', id, parent],
    ['say', id, 'user', `Always water the ${id} bed`],
    ['call', id, 'hose'],
    ['say', id, 'assistant', 'Watered.'],
    ...(status === null ? [] : [['end', id, status] satisfies Call]),
  ];
  const runsWithRows = () =>
    ['run_events', 'run_telemetry'].map((table) => store.column(`SELECT run_id FROM ${table} ORDER BY 1`));

  beforeEach(async () => {
    assert.deepEqual(Object.keys(networkInterfaces()), ['lo'], 'Run this with "npm run test:agents".');
    workspace = scratchFolder();
    host(
      ...['completed', 'failed', 'interrupted'].flatMap((status) => session(status, status)),
      ...session('helper', 'completed', 'completed'),
      ...session('outliving', null, 'completed'),
      ...session('running', null),
      ...session('resumed', 'completed'),
      ['run', 'done', 'agent', 'completed'],
      ['run', 'paused', 'agent', 'paused'],
      ['run', 'flow', 'workflow', 'completed'],
      ['run', 'team', 'team', 'closed'],
    );
    await setTimeout(5);
    cutoff = new Date().toISOString();
    await setTimeout(5);
    host(
      ['end', 'outliving', 'completed'],
      ['say', 'resumed', 'user', 'Add lovage'],
      ['run', 'recent', 'agent', 'completed'],
      ['cap', 8000],
      ['start', 'recent', null],
      ['say', 'recent', 'user', 'Sow radish'],
      ['say', 'recent', 'assistant', long],
      ['end', 'recent', 'completed'],
    );
    store = new TinyStore(workspace);
  });

  it('deletes what our prune takes, and besides that only what we say we keep', () => {
    const before = store.dump();
    ours('prune', '--apply', '--before', cutoff);
    const [sessions, runs] = [found(), runsWithRows()];
    assert.deepEqual(sessions, ['outliving', 'recent', 'resumed', 'running']);
    assert.deepEqual(runs, Array(2).fill(['paused', 'recent']));
    ours('undo');
    assert.deepEqual(store.dump(), before);

    host(['retain', cutoff]);
    assert.deepEqual(
      [found(), runsWithRows()],
      [sessions.filter((id) => id !== 'resumed'), runs.map((ids) => ids.filter((id) => id !== 'paused'))],
    );
    assert.deepEqual(ours('prune', '--before', cutoff).remove, []);
    assert.match(judgementsIn(store).outliving[1], /subagent/);
  });

  it('leaves a kept session to be read and searched after deleting it, and takes it back', () => {
    const [{ transcript }, messages] = [transcriptOf(store, 'failed'), host(['messages', 'failed'])];
    ours('pin', 'failed');
    host(['retain', cutoff]);
    assert.deepEqual(found('failed bed'), []);
    assert.deepEqual(transcriptOf(store, 'failed').transcript, transcript);
    assert.deepEqual(idsOf(ours('search', 'failed bed').hits), ['failed']);
    ours('restore', 'failed');
    assert.deepEqual([found('failed bed'), host(['messages', 'failed'])], [['failed'], messages]);
  });

  it('carries on writing through our prune, undo, trim and reindex, and its search follows them', async () => {
    const writer = spawn(program, [workspace], { ...options(), stdio: ['pipe', 'pipe', 'inherit'] });
    const [closed, lines] = [once(writer, 'close'), createInterface(writer.stdout)[Symbol.asyncIterator]()];
    const hits = () => ['helper', 'radish', 'salsify'].flatMap((word) => found(word));
    try {
      writer.stdin.write('["keep-writing", "running"]\n');
      assert.equal((await lines.next()).value, '"ready"');
      for (const [change, expected] of [
        [
          ['prune', '--apply', '--before', cutoff],
          ['recent', 'recent'],
        ],
        [['undo'], ['helper', 'recent', 'recent']],
        [
          ['trim', 'recent', '--keep-last', '1', '--apply'],
          ['helper', 'recent'],
        ],
        [['undo'], ['helper', 'recent', 'recent']],
        [
          ['reindex', '--snippet-bytes', '8000'],
          ['helper', 'recent', 'recent'],
        ],
      ]) {
        ours(...change);
        assert.deepEqual(hits(), expected, change.join(' '));
      }
    } finally {
      writer.stdin.end();
      await closed;
    }
    const { written, errors } = JSON.parse((await lines.next()).value);
    assert.ok(written > 1);
    const beats = ['session_messages', 'sessions_fts'].flatMap((table) =>
      store.column(`SELECT count(*) FROM ${table} WHERE content = 'beat'`),
    );
    assert.deepEqual([errors, beats], [[], [written, written]]);
    store.assertSound();
  });
});
