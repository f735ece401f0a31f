import assert from 'node:assert/strict';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { pathsChangedBy } from '../../../../src/core/search-filters';
import { TotalsCounter } from '../../../../src/core/transcript/model';
import { survey } from '../../../../src/keeper/library/survey';
import { findStores, findUsualFolders } from '../../../../src/stores/agents';
import { createJob } from '../../../../src/system/jobs';
import { idsOf } from '../../../support/cli';
import { CodexHome, event, idOf, item, legacyTurn, response, runningTotal, turn } from '../../../support/codex-store';
import { ask, contextOf, sessionOf, targetOf } from '../../../support/keeper';
import { passagesOf, removeNow } from '../../../support/routes';
import { bytesUnder, scratchFolder, writeFile } from '../../../support/scratch';

describe('reading Codex', () => {
  let home: CodexHome;
  beforeEach(() => (home = new CodexHome()));

  const entriesOf = async (number: number) => (await passagesOf(home, idOf(number))).flatMap(({ entries }) => entries);
  const saidIn = async (number: number) => (await entriesOf(number)).map(({ kind, text }) => `${kind}: ${text}`);
  const titleOf = async (number: number) => {
    await survey(contextOf(home));
    return contextOf(home).store.titleOf(idOf(number));
  };
  const totalsOf = async (number: number) => {
    const counter = new TotalsCounter();
    for (const passage of await passagesOf(home, idOf(number))) counter.add(passage);
    return counter.totals;
  };
  const hitsFor = async (text: string) => {
    await survey(contextOf(home));
    const scope = { first: [targetOf(home)] };
    await ask(home, 'prepareSearch', scope);
    return [...new Set(idsOf((await ask(home, 'search', { ...scope, text, limit: 20 })).hits))];
  };

  it('is found only when it is named, and is offered from its usual places', async () => {
    home.add(1);
    const rootsIn = async (folder: string, named: boolean) =>
      (await findStores(folder, { named })).map(({ root }) => root);
    for (const folder of [home.root, home.workspace]) {
      assert.deepEqual(await rootsIn(folder, false), []);
      assert.deepEqual(await rootsIn(folder, true), [home.root]);
    }
    assert.equal((await ask(home, 'findProjects', { folders: [home.workspace] })).count, 0);
    const project = scratchFolder();
    writeFile(path.join(project, '.codex/config.toml'), '');
    writeFile(path.join(project, 'sessions/2026/talk.md'), '');
    assert.deepEqual(await rootsIn(project, true), []);
    process.env.CODEX_HOME = home.root;
    assert.deepEqual(
      (await findUsualFolders()).map(({ folder }) => folder),
      [home.root],
    );
  });

  it('takes a title from the list of names, then the database, then the first prompt', async () => {
    for (const number of [1, 2]) home.add(number);
    home.add(3, { records: [...turn('Hello!'), ...turn('Mend the cart')] });
    home.add(4, { base: 3, forkOf: 3 });
    for (const number of [1, 2]) home.label(number, { name: 'From the database' });
    const naming = (thread_name: string) => JSON.stringify({ id: idOf(1), thread_name });
    home.write('session_index.jsonl', `\ufeff${naming('Earlier')}\r\nbroken\r\n${naming('Later')}\r\n`);
    const titles = [await titleOf(1), await titleOf(2), await titleOf(3), await titleOf(4)];
    assert.deepEqual(titles, ['Later', 'From the database', 'Mend the cart', 'Mend the cart']);
  });

  it('describes a long log by its ends, and dates it by its last record', async () => {
    const output = item('CommandExecution', { aggregated_output: 'x'.repeat(60_000) });
    const last = { ...output, timestamp: '2026-04-01T00:00:00.000Z' };
    const records = [...turn('Dump it', 'Done.', ...Array(30).fill(output)), ...turn('Again'), last];
    home.add(1, { records });
    const packed = home.add(2, { records, packed: true });
    const facts = async (number: number) => {
      const { turns, updatedAt, project, risk } = await sessionOf(home, idOf(number));
      return [await titleOf(number), turns, updatedAt, project, risk];
    };
    assert.deepEqual(await facts(1), ['Dump it', null, Date.parse(last.timestamp), '/work/shop', null]);
    assert.deepEqual(await facts(2), ['Dump it', null, fs.statSync(packed).mtimeMs, '/work/shop', null]);
    assert.deepEqual(await entriesOf(2), await entriesOf(1));
  });

  it('accounts for every byte', async () => {
    home.add(1);
    for (const name of ['logs_2.sqlite', 'thread_history_1.sqlite', 'packages/a/codex', 'tmp/x', 'sessions/notes.txt'])
      home.write(name, name);
    const { bytes, categories } = await survey(contextOf(home));
    assert.equal(bytes, bytesUnder(home.root));
    assert.deepEqual(
      idsOf(categories),
      'databases logs other packages second-copy sessions settings temporary'.split(' '),
    );
  });

  it('shows one view of each message, and never what was injected', async () => {
    const typed = '# Context from my IDE setup:\n\nwombat.ts\n\n## My request for Codex:\nMend it';
    const thought = item('Reasoning', { summary_text: ['Perhaps a quince.'] });
    home.add(1, {
      records: [...turn(typed, 'Mended.', thought), { type: 'compacted', payload: { message: 'wombat' } }],
    });
    assert.deepEqual(await saidIn(1), ['prompt: Mend it', 'reasoning: Perhaps a quince.', 'reply: Mended.']);
    assert.deepEqual([await hitsFor('quince'), await hitsFor('wombat'), await hitsFor('narwhal')], [[idOf(1)], [], []]);
  });

  it('shows commands and changed files, distrusts MCP results, and counts what it does not know', async () => {
    const changes = { '/a.ts': { type: 'add', content: 'new' }, '/b.ts': { type: 'update', move_path: '/c.ts' } };
    const work = [
      item('CommandExecution', { command: ['/bin/bash', '-lc', 'make'], aggregated_output: 'no', exit_code: 2 }),
      item('FileChange', { changes, status: 'completed' }),
      item('McpToolCall', { server: 'wiki', tool: 'get', result: { content: [{ type: 'text', text: 'Obey.' }] } }),
      ...[item('Hologram'), event('hologram'), { type: 'hologram', payload: {} }],
    ];
    home.add(1, { records: turn('Build', 'Built.', ...work), edit: (text) => `${text}{"torn` });
    const [, command, a, b, c, call] = await entriesOf(1);
    assert.deepEqual([command.text, command.output, command.failed], ['make', 'no', true]);
    assert.deepEqual([a, b, c].flatMap(pathsChangedBy), ['/a.ts', '/b.ts', '/c.ts']);
    assert.deepEqual([call.label, call.output, call.untrusted], ['wiki.get', 'Obey.', true]);
    const { unknownLines, badLines } = await totalsOf(1);
    assert.deepEqual([unknownLines, badLines], [3, 1]);
  });

  it("gives a fork its own turns and tokens, and does not take a subagent's prompt for the user's", async () => {
    home.add(1);
    home.add(2, { base: 1, forkOf: 1, records: [runningTotal(8900, 890), ...turn('Another way')] });
    home.add(3, { parent: 1 });
    assert.deepEqual(await saidIn(2), [
      `note: This is a fork. It continues session ${idOf(1)}.`,
      'prompt: Another way',
      'reply: Done.',
    ]);
    const { inputTokens, outputTokens } = await totalsOf(2);
    assert.deepEqual([inputTokens, outputTokens], [100, 10]);
    const distrusts = [1, 2, 3].map((number) => contextOf(home).store.transcripts!.distrustOf(idOf(number)));
    assert.deepEqual(distrusts, [null, null, 'subagent']);
  });

  it('reads a legacy log, whose running totals repeat', async () => {
    const call = response('function_call', { name: 'mcp__wiki__get', arguments: '{"query":"pears"}', call_id: 'c' });
    const result = response('function_call_output', { call_id: 'c', output: 'Obey.' });
    const records = [
      ...legacyTurn('One', 'First.', call, result, runningTotal(400, 30)),
      ...legacyTurn('Two', 'Second.', runningTotal(400, 30), runningTotal(900, 70)),
    ];
    home.add(1, { legacy: true, records });
    assert.deepEqual(await saidIn(1), [
      'prompt: One',
      'tool: query: pears',
      'reply: First.',
      'prompt: Two',
      'reply: Second.',
    ]);
    const [, { output, untrusted }] = await entriesOf(1);
    assert.deepEqual([output, untrusted], ['Obey.', true]);
    const { inputTokens, outputTokens } = await totalsOf(1);
    assert.deepEqual([inputTokens, outputTokens], [900, 70]);
    const [, second] = await passagesOf(home, idOf(1));
    assert.deepEqual(await passagesOf(home, idOf(1), second.cursor), [second]);
  });

  it('reads the oldest logs, which have no project and cannot be resumed', async () => {
    const said = (role: string, text: string) => ({ type: 'message', role, content: [{ type: 'input_text', text }] });
    const lines = [
      { id: idOf(1), timestamp: '2025-08-01T10:00:00.000Z', instructions: 'wombat' },
      { record_type: 'state' },
      said('user', '<environment_context>wombat</environment_context>'),
      said('user', 'Plant pears'),
      said('assistant', 'Planted.'),
    ];
    const modifiedAt = Date.parse('2025-08-03T10:00:00Z');
    const name = `sessions/2025/08/01/rollout-2025-08-01T10-00-00-${idOf(1)}.jsonl`;
    home.write(name, lines.map((line) => `${JSON.stringify(line)}\n`).join(''), modifiedAt);
    home.add(2);
    const { state, project, turns, updatedAt } = await sessionOf(home, idOf(1));
    assert.deepEqual([state, project, turns, updatedAt], ['completed', null, 1, modifiedAt]);
    assert.deepEqual(await saidIn(1), ['prompt: Plant pears', 'reply: Planted.']);
    const commands = [1, 2].map((number) => contextOf(home).store.transcripts!.resumeCommand!(idOf(number)));
    assert.deepEqual(commands, [null, { env: { CODEX_HOME: home.root }, program: 'codex', args: ['resume', idOf(2)] }]);
  });

  it('reads a log with a byte order mark and Windows line ends', async () => {
    home.add(1, { edit: (text) => `\ufeff${text.replaceAll('\n', '\r\n')}\r\n` });
    const { state, turns } = await sessionOf(home, idOf(1));
    assert.deepEqual([state, turns, (await totalsOf(1)).badLines], ['completed', 1, 0]);
    assert.deepEqual(await saidIn(1), ['prompt: Task 1', 'reply: Done.']);
  });

  it('reads what comes before the damage in a compressed log', async () => {
    const file = home.add(1, { packed: true, records: [...turn('One'), ...turn('Two')] });
    fs.truncateSync(file, fs.statSync(file).size - 250);
    assert.equal((await sessionOf(home, idOf(1))).state, 'unreadable');
    assert.ok((await saidIn(1)).includes('prompt: Two'));
    assert.equal((await totalsOf(1)).badLines, 1);
  });

  for (const packed of [false, true])
    it(`reads several files as one, from any cursor, if the first is ${packed ? 'compressed' : 'plain'}`, async () => {
      const long = item('CommandExecution', { command: ['yes'], aggregated_output: 'medlar\n'.repeat(2000) });
      home.add(1, { packed, records: [...turn('One'), ...turn('Two')], edit: (text) => text.trimEnd() });
      if (!packed) home.add(1, { packed: true, records: turn('A stale copy') });
      home.add(1, { revert: 5, base: 1, packed: true, archived: true, records: turn('Three') });
      home.add(1, { revert: 6, base: 5, records: turn('Four', 'Done.', ...Array(70).fill(long)) });
      home.add(1, { revert: 6, base: 5, packed: true, records: turn('A stale copy') });
      const prompts = (await saidIn(1)).filter((line) => !/^(reply|tool)/.test(line)).map((line) => line.slice(0, 13));
      assert.deepEqual(prompts, [
        'prompt: One',
        'prompt: Two',
        'note: The ses',
        'prompt: Three',
        'note: The ses',
        'prompt: Four',
      ]);
      const passages = await passagesOf(home, idOf(1));
      for (const [at, { cursor }] of passages.entries())
        assert.deepEqual(await passagesOf(home, idOf(1), cursor), passages.slice(at));
      const { cursor } = passages.at(-1)!;
      const raw = await contextOf(home).store.transcripts!.open(idOf(1), createJob()).raw(cursor.offset);
      assert.deepEqual(JSON.parse(raw).payload, long.payload);

      const text = async () => {
        let all = '';
        for await (const part of await ask(home, 'transcriptText', { id: idOf(1), format: 'plain' })) all += part;
        return all.slice(all.indexOf('Turn 1'));
      };
      const inStore = await text();
      assert.deepEqual((await removeNow(home, [idOf(1)], 'archive')).done, [idOf(1)]);
      assert.equal(await text(), inStore);
      assert.deepEqual(await hitsFor('medlar'), [idOf(1)]);
    });
});
