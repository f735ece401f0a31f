import assert from 'node:assert/strict';
import { cli } from '../../../support/cli';
import {
  CodexHome,
  event,
  idOf,
  item,
  legacyTurn,
  message,
  response,
  runningTotal,
  turn,
} from '../../../support/codex-store';

describe('whose words Codex’s logs hold', () => {
  let home: CodexHome;
  beforeEach(() => (home = new CodexHome()));
  const shown = (number: number) => cli(home, 'show', idOf(number));
  const entriesOf = (number: number) => shown(number).turns.flatMap(({ entries }) => entries);
  const textsOf = (number: number, kind: string) =>
    entriesOf(number).flatMap((entry) => (entry.kind === kind ? entry.text : []));
  const backfilled = (): string => JSON.stringify(cli(home, 'backfill').days);

  it('leaves out what the app and the editor put before a request', () => {
    const openings = [
      '\n## Referenced ChatGPT conversation:\nfeijoa\n## My request for Codex:\n',
      '# Context from my IDE setup:\nfeijoa\n## My request:\n',
      '# In app browser:\nfeijoa\n## My request for Codex:\n',
      '<in-app-browser-context source="x">feijoa</in-app-browser-context>\n\n## My request:\n',
    ];
    home.add(1, { records: openings.flatMap((opening) => turn(`${opening}Widen the gate`)) });
    assert.deepEqual([shown(1).title, ...textsOf(1, 'prompt')], Array(5).fill('Widen the gate'));
  });

  it('tells a prompt that begins with one of Codex’s tags from its own text', () => {
    const typed = ['<image> is broken in my svg', '<skill> elements fail to parse'];
    home.add(1, { records: [...typed, '<skill>Prune well</skill>', '<image>'].flatMap((text) => turn(text)) });
    assert.deepEqual(textsOf(1, 'prompt'), typed);
  });

  it('shows a plan once, as the model’s, and takes no set phrase for a prompt', () => {
    const plan = '# Trellis\n\nAlways tie the vine.';
    const proposed = [item('Plan', { text: plan }), message('assistant', `<proposed_plan>${plan}</proposed_plan>`)];
    home.add(1, {
      legacy: true,
      records: [...legacyTurn('Plan', 'Done.', ...proposed), ...legacyTurn('Implement the plan.')],
    });
    home.add(2, { records: turn(`PLEASE IMPLEMENT THIS PLAN:\n${plan}`) });
    assert.deepEqual(
      [textsOf(1, 'prompt'), textsOf(1, 'reply'), shown(1).turnCount],
      [['Plan'], [plan, 'Done.', 'Done.'], 2],
    );
    assert.deepEqual([textsOf(2, 'prompt'), shown(2).title], [[], 'Trellis']);
    assert.doesNotMatch(backfilled(), /User: [^"]*vine/);
  });

  it('takes answers for the user’s only if Codex asked, and a review’s findings for the model’s', () => {
    const output = JSON.stringify({ answers: { colour: { answers: ['Blue', 'user_note: a dark one'] } } });
    const between = [
      ...['request_user_input', 'mcp__shop__read'].flatMap((name) => [
        response('function_call', { name, call_id: name, arguments: '{}' }),
        response('function_call_output', { call_id: name, output }),
      ]),
      event('entered_review_mode', { target: { instructions: 'Mind the locks' } }),
      event('exited_review_mode', { review_output: { findings: [{ title: 'A race', body: 'In the cart.' }] } }),
    ];
    home.add(1, { records: turn('Paint', 'Done.', ...between) });
    home.add(2, { legacy: true, records: legacyTurn('Paint', 'Done.', ...between) });
    for (const number of [1, 2])
      assert.deepEqual(
        [textsOf(number, 'prompt'), textsOf(number, 'reply'), shown(number).turnCount],
        [['Paint', 'Blue', 'a dark one', 'Mind the locks'], ['A race\n\nIn the cart.', 'Done.'], 1],
      );
  });

  it('marks the turns that were rolled back, and keeps them from backfill', () => {
    const back = (count: number) => event('thread_rolled_back', { num_turns: count });
    const rules = ['Always use tabs.', 'Always use pipes.', 'Always use dashes.', 'Always use commas.'].map((rule) =>
      legacyTurn(rule),
    );
    home.add(1, {
      legacy: true,
      records: [...legacyTurn('Begin'), ...rules[0], ...rules[1], back(1), ...rules[2], back(2), ...rules[3]],
    });
    assert.deepEqual(
      entriesOf(1).flatMap(({ kind, isTakenBack = false }) => (kind === 'prompt' ? isTakenBack : [])),
      [false, true, true, true, false],
    );
    assert.deepEqual(backfilled().match(/tabs|pipes|dashes|commas/g), ['commas']);
  });

  it('marks the turns that a revert left behind in the earlier file', () => {
    home.add(1, { records: [...turn('Stands'), ...turn('Left behind')] });
    home.add(1, { revert: 2, base: 1, records: turn('Instead') });
    assert.deepEqual(
      entriesOf(1).flatMap(({ kind, isTakenBack, text }) => (kind === 'prompt' && isTakenBack ? text : [])),
      ['Left behind'],
    );
  });

  it('counts neither the words nor the tokens that a subagent or a fork copied from its parent', () => {
    const started = (time: string) => event('task_started', { turn_id: `${time}-0000-7000-8000-000000000000` });
    const records = [
      { type: 'session_meta', payload: { id: idOf(1), forked_from_id: idOf(9) } },
      ...[started('01a2b1e9'), ...legacyTurn('Copied'), runningTotal(100, 10)],
      ...[started('01a2b1eb'), ...legacyTurn('Own'), runningTotal(130, 13)],
    ];
    home.add(2, { legacy: true, records, parent: 1 });
    home.add(3, { legacy: true, records, forkOf: 1 });
    assert.deepEqual(
      [textsOf(2, 'prompt'), textsOf(3, 'prompt'), textsOf(3, 'note').length],
      [['Own'], ['Copied', 'Own'], 1],
    );
    for (const number of [2, 3]) assert.deepEqual([shown(number).turnCount, shown(number).inputTokens], [1, 30]);
    assert.deepEqual(
      cli(home, 'list').sessions.map(({ turns }) => turns),
      [1, 1],
    );
  });

  it('finds a title behind a picture, and a name in the log', () => {
    const picture = response('message', {
      role: 'user',
      content: [{ image_url: `data:image/png;base64,${'A'.repeat(3_000_000)}` }],
    });
    home.add(1, { records: [picture, ...turn('Why is this leaf brown?')] });
    home.add(2, { records: [...turn('Asked'), event('thread_name_updated', { thread_name: 'Named' })] });
    assert.deepEqual([shown(1).title, shown(2).title], ['Why is this leaf brown?', 'Named']);
  });

  it('shows what extensions did, and an interruption', () => {
    const between = [
      item('Extension', { kind: 'web.search', query: 'okapi' }),
      item('Extension', {
        kind: 'image_gen.generation',
        revisedPrompt: 'A leaf',
        savedPath: 'leaf.png',
        result: 'AAAA',
      }),
      item('SubAgentActivity'),
      event('turn_aborted'),
    ];
    home.add(1, { records: turn('Draw', 'Done.', ...between) });
    assert.deepEqual(
      [textsOf(1, 'tool'), textsOf(1, 'note'), shown(1).unknownLines],
      [['okapi', 'A leaf'], ['The turn was interrupted.'], undefined],
    );
  });
});
