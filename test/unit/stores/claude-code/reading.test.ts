import assert from 'node:assert/strict';
import * as fs from 'node:fs';
import * as path from 'node:path';
import fc from 'fast-check';
import { hitsIn, passagesIn, takeAway, textsOf, totalsOf } from '../../../support/claude-code-checks';
import { block, called, ClaudeHome, padding, replied, returned, turn, typed } from '../../../support/claude-code-store';
import { ask, contextOf, sessionOf } from '../../../support/keeper';
import { scratchFolder, writeFile } from '../../../support/scratch';

describe('reading Claude Code’s logs', () => {
  let home: ClaudeHome;
  beforeEach(() => (home = new ClaudeHome()));
  const read = (id: string) => passagesIn(home, id);
  const titleOf = (id: string) => contextOf(home).store.titleOf(id);
  const backfilled = async () => (await ask(home, 'backfill', { mode: 'preview' })).candidateCount;
  const persisted = (file: string) => `<persisted-output>\nToo large. Saved to: ${file}\n\nPreview:\nglimpse`;

  it('takes only typed words for prompts', async () => {
    const queued = (prompt: string, commandMode: string) => ({
      type: 'attachment',
      attachment: { type: 'queued_command', prompt, commandMode },
    });
    const id = home.add([
      typed([
        { type: 'text', text: '<ide_opened_file>injected</ide_opened_file>' },
        { type: 'text', text: 'First <system-reminder>injected</system-reminder>' },
      ]),
      ...['isMeta', 'isCompactSummary', 'isSidechain'].map((mark) => typed('injected', { [mark]: true })),
      ...[
        '<command-name>',
        '<local-command-stdout>',
        '<task-notification>',
        '<bash-stdout>',
        '[Request interrupted',
      ].map((opening) => typed(`${opening} injected`)),
      typed('injected', { promptSource: 'system' }),
      typed('Unknown skill: injected'),
      { type: 'system', subtype: 'away_summary', content: 'injected' },
      { type: 'attachment', attachment: { type: 'instructions', content: 'unindexed' } },
      { type: 'last-prompt', lastPrompt: 'unindexed' },
      queued('injected', 'task-notification'),
      queued('Second', 'prompt'),
    ]);
    const passages = await read(id);
    assert.deepEqual([textsOf(passages, 'prompt'), (await sessionOf(home, id)).turns], [['First', 'Second'], 2]);
    const injected = passages.flatMap(({ entries }) => entries).filter(({ text }) => text.includes('injected'));
    assert.ok(injected.length > 8 && injected.every(({ untrusted }) => untrusted));
    assert.deepEqual([await hitsIn(home, 'injected', { mine: true }), await hitsIn(home, 'unindexed')], [[], []]);
  });

  it('titles a session by its name, then by Claude Code’s title, then by its first prompt', () => {
    const [ai, summary] = [
      { type: 'ai-title', aiTitle: 'Written' },
      { type: 'summary', summary: 'Summed' },
    ];
    const named = (customTitle: string) => ({ type: 'custom-title', customTitle });
    for (const filler of [[], padding(400_000)]) {
      const titled = (...last: Record<string, unknown>[]) =>
        home.add([...turn('Hello'), ...turn('Asked'), ...filler, replied('Yes'), ...last]);
      const saved = titled(ai);
      home.beside(saved, 'custom-title.json', '{"customTitle":"Saved"}');
      const ids = [titled(named('Old'), named('New'), ai), saved, titled(ai, summary), titled(summary), titled()];
      contextOf(home).store.dropMeasurements();
      assert.deepEqual(ids.map(titleOf), ['New', 'Saved', 'Written', 'Summed', 'Asked']);
    }
  });

  it('lists a long log by its ends, with the first folder as its project', async () => {
    const picture = { type: 'image', source: { data: 'A'.repeat(1_500_000) } };
    const timestamp = '2026-03-01T10:00:00.000Z';
    const id = home.add([
      typed([picture, { type: 'text', text: 'Look at this' }]),
      ...padding(400_000),
      ...padding(3_000_000),
      { type: 'custom-title', customTitle: 'In the unread middle' },
      ...padding(2_000_000),
      typed('Resumed elsewhere', { cwd: '/elsewhere', timestamp }),
      ...padding(100_000),
    ]);
    const { project, turns, updatedAt } = await sessionOf(home, id);
    assert.deepEqual(
      [titleOf(id), project, turns, updatedAt],
      ['Look at this', home.project, null, Date.parse(timestamp)],
    );
  });

  it('reads a log with a byte order mark and CRLF, and counts what it cannot read or does not know', async () => {
    const id = home.add();
    const text = `${home.textOf(id, [...turn('Café 東京'), { type: 'hologram' }])}\n{"type":"us\n${home.textOf(id, turn('More'))}`;
    home.file(path.relative(home.root, home.logOf(id)), `\ufeff${text.replaceAll('\n', '\r\n')}`);
    const { turns, badLines, unknownLines } = totalsOf(await read(id));
    assert.deepEqual(
      [titleOf(id), (await sessionOf(home, id)).turns, turns, badLines, unknownLines],
      ['Café 東京', 2, 2, 1, 1],
    );
  });

  it('counts a split reply once, at its largest, also where it spans passages', async () => {
    const lines = Array.from({ length: 300 }, (_, number) =>
      replied('Part', { id: 'msg_1', output: number === 9 ? 70 : 7 }),
    );
    const passages = await read(home.add([typed('Go on'), ...lines, { type: 'cost-state', totalCostUSD: 9 }]));
    assert.ok(passages.length > 1);
    assert.deepEqual(totalsOf(passages), { turns: 1, badLines: 0, inputTokens: 130, outputTokens: 70, costUsd: null });
  });

  it('shows what a fork inherited, but counts and backfills only its own', async () => {
    const [first, second] = ['Always use tabs in the shop.', 'Never deploy the shop on a Friday.'];
    const parent = home.add([typed(first), replied('Tabs will be used from now on.')]);
    const inParent = await backfilled();
    const forkedFrom = { sessionId: parent };
    const forks = [
      [typed(first), replied('Tabs will be used from now on.', { requestSessionId: parent })],
      [typed(first, { forkedFrom }), replied('Tabs will be used from now on.', { forkedFrom })],
    ].map((inherited) => home.add(inherited));
    assert.equal(await backfilled(), inParent);
    for (const id of forks) {
      const { mtime } = fs.statSync(home.logOf(id));
      fs.appendFileSync(home.logOf(id), home.textOf(id, turn(second)));
      fs.utimesSync(home.logOf(id), mtime, mtime);
      const passages = await read(id);
      const { turns, inputTokens } = totalsOf(passages);
      assert.deepEqual(textsOf(passages, 'prompt'), [first, second]);
      assert.deepEqual([turns, (await sessionOf(home, id)).turns, inputTokens], [1, 1, 130]);
    }
    assert.deepEqual(await hitsIn(home, 'tabs', { mine: true }), [parent]);
  });

  it('reads a long output by its base name, never by its path, and does without a missing one', async () => {
    const outside = writeFile(path.join(scratchFolder(), 'tool-results/b2.txt'), 'outsider');
    const id = home.add([
      typed('Dump it'),
      ...[called('1', 'Bash', { command: 'dump' }), returned('1', persisted('C:\\moved\\tool-results\\b1.txt'))],
      ...[called('2', 'Bash', { command: 'dump' }), returned('2', persisted(outside))],
    ]);
    home.beside(id, 'tool-results/b1.txt', `opening\n${'filler\n'.repeat(200_000)}closing`);
    for (const isArchived of [false, true]) {
      if (isArchived) await takeAway(home, 'archive', id);
      const [, whole, missing] = (await read(id))[0].entries;
      assert.ok(whole.output === `opening\n${'filler\n'.repeat(200_000)}closing`);
      assert.match(missing.output!, /glimpse$/);
    }
  });

  it('shows a subagent’s steps at its call, all and untrusted, in both generations', async () => {
    const steps = Array.from({ length: 300 }, (_, number) => replied(`step${number}`));
    const subagent = [typed('Count pelicans'), ...steps].map((line) => ({ ...line, isSidechain: true }));
    const lines = [
      typed('Audit'),
      called('1', 'Agent', {}),
      returned('1', 'Three', { agentId: 'a1' }),
      replied('Done'),
    ];
    const [current, old] = [home.add(lines), home.add(lines)];
    home.beside(current, 'subagents/agent-a1.jsonl', home.textOf(current, subagent));
    home.file(`${home.folderOf()}/agent-a1.jsonl`, home.textOf(old, subagent));
    for (const word of ['pelicans', 'step299']) assert.deepEqual(await hitsIn(home, word), [current, old].sort());
    const passages = await read(current);
    const [, call, ...rest] = passages.flatMap(({ entries }) => entries);
    assert.deepEqual(
      [call.label, call.output, rest.filter(({ untrusted }) => untrusted).length],
      ['Task for a subagent', 'Three', 301],
    );
    assert.deepEqual([textsOf(passages, 'reply'), totalsOf(passages).inputTokens], [['Done'], 260]);
  });

  it('finds the sessions that changed a file', async () => {
    const input = { file_path: '/shop/cart.js' };
    const patch = { filePath: '/shop/cart.js', structuredPatch: [{ lines: ['-a', '+b', '+c'] }] };
    const id = home.add([typed('Fix it'), called('1', 'Edit', input), returned('1', 'Updated', patch)]);
    home.add([typed('Fix it'), called('1', 'Edit', input), returned('1', 'No match', 'Error', true)]);
    home.add([typed('Read it'), called('1', 'Read', input), returned('1', 'a')]);
    assert.deepEqual(textsOf(await read(id), 'change'), ['/shop/cart.js +2 −1']);
    assert.deepEqual(await hitsIn(home, '', { changed: 'cart.js' }), [id]);
  });

  it('reads the same from any cursor as from the start', async () => {
    const line = fc.constantFrom(
      ...[typed('Ask'), typed('Told', { isMeta: true }), { type: 'hologram' }, { type: 7 }, { type: 'mode' }],
      ...[replied('Own'), replied('Split', { id: 'msg_1' }), replied('Copied', { requestSessionId: 'parent' })],
      ...['enqueue', 'remove'].map((operation) => ({ type: 'queue-operation', operation, content: 'Wait' })),
      typed('<command-name>/model</command-name>'),
      ...[called('1', 'Bash', { command: 'ls' }), returned('1', 'a'), block({ type: 'thinking', thinking: 'Hm' })],
    );
    const runs = fc.array(fc.tuple(line, fc.constantFrom(1, 1, 1, 1, 1, 70)), { maxLength: 12 });
    const isSame = fc.asyncProperty(runs, async (given) => {
      // A reply that recurs is known only to a reading that met it before, so each run is a reply of its own.
      const own = (each: Record<string, unknown>, run: number) =>
        JSON.parse(JSON.stringify(each).replace('msg_', `msg_${run}_`));
      const id = home.add(given.flatMap(([each, count], run) => Array<typeof each>(count).fill(own(each, run))));
      contextOf(home).store.dropMeasurements();
      const passages = await read(id);
      for (const [place, { cursor }] of passages.entries())
        if (place < 8) assert.deepEqual(await passagesIn(home, id, cursor), passages.slice(place));
    });
    await fc.assert(isSame, { numRuns: 40 });
  });
});
