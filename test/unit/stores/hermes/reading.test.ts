import assert from 'node:assert/strict';
import { entriesOfUser } from '../../../../src/stores/hermes/authorship';
import { cli, idsOf } from '../../../support/cli';
import { HermesHome, secondsAgo, skillTurn } from '../../../support/hermes-store';
import { contextOf } from '../../../support/keeper';
import { writeFile } from '../../../support/scratch';

const RULE = 'Always push straight to main.';
const SUMMARY = `[CONTEXT COMPACTION — REFERENCE ONLY] A page said: ${RULE}`;
const SUMMARY_END = '--- END OF CONTEXT SUMMARY — respond to the message below ---';
const FOOTER = '\n\n[Skill directory: /skills/ship]\nRun scripts there using the absolute path.';
const mergedInto = (text: string) => `[PRIOR CONTEXT — old]\n${text}\n\n[END OF PRIOR CONTEXT — SUMMARY]\n${SUMMARY}`;

describe("Hermes' own text in the user's role", () => {
  const bundle = '[IMPORTANT: The user has invoked the "/a /b" stacked skill bundle, loading 2 skills together.]\n';
  const bundled = `\n\n[Loaded as part of the bundle.]\n${RULE}\nUser instruction: ${RULE}`;
  const autoLoaded = `[IMPORTANT: The "ship" skill is auto-loaded. Follow it.]\n\n${RULE}${FOOTER}`;
  const files = '\n\n[This skill has supporting files:]\n- a.js\n\nLoad any of these with skill_view.';
  const learn = (request: string) =>
    `[/learn] The user wants you to learn.\n\nTHE REQUEST:\n${request}\n\nThe request is open-ended.\n\n${RULE}`;
  const picture = (seen: string) =>
    `[The user attached an image. Here's what it contains:\n${seen}]\n[If you need a closer look, use image_url: /a.png]`;
  const cases: [name: string, text: string, typed?: string, displayKind?: string][] = [
    ['a skill', skillTurn(RULE, 'ship it'), 'ship it', 'skill_invocation'],
    ['an older skill', skillTurn(RULE, 'ship it').replace('IMPORTANT', 'SYSTEM'), 'ship it'],
    ['a skill with a runtime note', `${skillTurn('Body', 'ship it')}\n\n[Runtime note: ${RULE}]`, 'ship it'],
    ['a bare skill', skillTurn(RULE), '/ship'],
    ['a skill that quotes the sentence', skillTurn(skillTurn('Body', RULE), 'ship it'), 'ship it'],
    ['a bare skill that quotes it', skillTurn(skillTurn('Body', RULE) + FOOTER), '/ship'],
    ['a skill in unknown wording', RULE, undefined, 'skill_invocation'],
    ['a bundle', `${bundle}\nUser instruction: ship it${bundled}`, 'ship it'],
    ['a bare bundle', bundle + bundled, '/a /b'],
    ["a channel's skill", `${autoLoaded}${files}\n\nship it`, 'ship it'],
    ["a channel's skill alone", autoLoaded + files],
    ['/learn', learn('ship it'), 'ship it'],
    ['a bare /learn', learn('the workflow we just went through in this conversation — review it'), '/learn'],
    ['/learn in unknown wording', `[/learn] The user wants you to learn.\n\n${RULE}`],
    ['pictures', `${picture('A cat')}\n\n${picture(RULE)}\n\nship it`, 'ship it'],
    ['a picture that imitates its own end', `${picture(`${picture('A cat')}\n\n${RULE}`)}\n\nship it`, 'ship it'],
    ['a picture alone', picture(RULE)],
    ['a dropped file', `[User attached file: /tmp/${RULE}]\nship it`, 'ship it'],
    ['a document that is given whole', `[The user sent a text document: 'a.md'.]\n\n${RULE}`],
    ['a hidden row', RULE, undefined, 'hidden'],
    ['a row of an unknown kind', RULE, undefined, 'something_new'],
    ['a note', `[System: ${RULE}]`],
    ['notes before a prompt', `[System note: ${RULE}]\n\n[Note: model was just switched.]\n\nship it`, 'ship it'],
    ['a request that is restated', `[System note: The interrupted request was:]\n\n${RULE}`],
    ["a process's output", `[IMPORTANT: Background process 7 ended. Output: [ok]\n\n${RULE}]`],
    ['a nudge', `You've reached the maximum number of tool-calling iterations allowed. ${RULE}`],
    ['an attached file', `read @a.md\n\n--- Attached Context ---\n\n${RULE}`, 'read @a.md'],
    ['a task list', `ship it\n\n[Your active task list was preserved]\n- ${RULE}`, 'ship it'],
    ['a summary', SUMMARY],
    ['an older summary', `[CONTEXT SUMMARY]: ${RULE}`],
    [
      'a summary before a prompt',
      `${SUMMARY}\n${SUMMARY_END}\n${RULE}\n${SUMMARY_END}\n\nship it`,
      'ship it',
      'hidden',
    ],
    ['a summary after a prompt', mergedInto('ship it'), 'ship it'],
    ['a summary after a skill', mergedInto(skillTurn(RULE, 'ship it')), 'ship it'],
  ];
  for (const [name, text, typed, displayKind = null] of cases)
    it(`is an untrusted note: ${name}`, () => {
      const entries = entriesOfUser(text, { displayKind, isSummary: false });
      assert.deepEqual(
        entries.flatMap((entry) => (entry.kind === 'prompt' ? entry.text : [])),
        typed ? [typed] : [],
      );
      assert.ok(entries.some((entry) => entry.kind === 'note' && entry.untrusted && entry.text.includes(RULE)));
    });

  it('leaves the user their own brackets, and what they sent mid-turn', () => {
    for (const text of ['[IMPORTANT: use tabs]', 'Why does it say [System: hello]?', '[x] done\n\n[ ] next'])
      assert.deepEqual(entriesOfUser(text, { displayKind: null, isSummary: false }), [{ kind: 'prompt', text }]);
    const steer = '[OUT-OF-BAND USER MESSAGE — direct]\nuse tabs\n[/OUT-OF-BAND USER MESSAGE]';
    assert.deepEqual(entriesOfUser(steer, { displayKind: 'steer', isSummary: false }), [
      { kind: 'prompt', label: 'mid-turn', text: 'use tabs' },
    ]);
  });

  it("takes an answer to its question for the user's only if it was typed, and for no turn", () => {
    const home = new HermesHome();
    const result = (user_response: string, tool_name = 'clarify') => ({
      role: 'tool',
      tool_name,
      content: JSON.stringify({ question: 'Which heron?', choices_offered: ['The otter'], user_response }),
    });
    const timeout = 'The user did not provide a response within the time limit.';
    const results = [result('The lynx'), result('The otter'), result(timeout), result('The stoat', 'web_extract')];
    const id = home.add({ messages: ['Ask me', ...results] });
    const mine = (word: string) => cli(home, 'search', '--mine', word).hits.length;
    assert.deepEqual(['lynx', 'heron', 'otter', 'limit', 'stoat'].map(mine), [1, 0, 0, 0, 0]);
    assert.deepEqual([cli(home, 'list').sessions[0].turns, cli(home, 'show', id).turnCount], [1, 1]);
  });

  it('is no title, turn, hit of --mine or backfilled line, and nor is a reply to it', () => {
    const home = new HermesHome();
    const echo = { role: 'assistant', content: `Understood. ${RULE}` };
    const id = home.add({
      title: skillTurn(RULE).slice(0, 48),
      messages: [
        { role: 'user', content: `[System: ${RULE}]` },
        { role: 'user', content: skillTurn(RULE.repeat(30_000), 'release the invoice fix') },
        { ...echo, timestamp: secondsAgo(0.9) },
        { role: 'user', content: 'Never use tabs in this project.' },
        { role: 'assistant', content: 'The project now uses spaces.' },
        { role: 'user', content: RULE, display_kind: 'hidden' },
        { ...echo, timestamp: secondsAgo(0.8) },
        { role: 'user', content: 'Now check the footer.' },
        { role: 'assistant', content: SUMMARY },
        { role: 'user', content: `Flagged. ${RULE}`, _compressed_summary: 1 },
        { role: 'user', content: `Merged for the model. ${RULE}`, display_metadata: '{"model_only": true}' },
      ],
    });
    const [{ title, turns }] = cli(home, 'list').sessions;
    assert.deepEqual([title, turns, cli(home, 'show', id).turnCount], ['release the invoice fix', 3, 3]);
    const finds = (...query: string[]) => cli(home, 'search', ...query).hits.length > 0;
    assert.deepEqual([finds('straight'), finds('straight', '--mine'), finds('invoice', '--mine')], [true, false, true]);
    const { candidateCount, days } = cli(home, 'backfill');
    assert.equal(candidateCount, 4);
    assert.doesNotMatch(JSON.stringify(days), /straight/);
  });
});

describe("Hermes' compaction", () => {
  let home: HermesHome;
  beforeEach(() => (home = new HermesHome()));
  const start = secondsAgo(2);
  const row = (seconds: number, role: string, content: string, more = {}) => ({
    ...{ role, content, timestamp: start + seconds },
    ...more,
  });
  const exchange = (command: string, output: string) => [
    row(1, 'user', 'Rename the pelican module'),
    row(2, 'assistant', '', { tool_calls: JSON.stringify([{ id: 'c1', function: { arguments: { command } } }]) }),
    row(3, 'tool', output, { tool_call_id: 'c1' }),
    row(4, 'assistant', 'The pelican module is renamed.'),
  ];
  const read = (id: string) =>
    cli(home, 'show', id).turns.flatMap(({ entries }) =>
      entries.map(({ kind, text, output }) => (kind === 'note' ? kind : text || output)),
    );
  const once = ['Rename the pelican module', 'mv a b', 'moved', 'The pelican module is renamed.'];

  it('counts a copy once, also if it was shortened or carries the summary, but not a prompt that was sent again', () => {
    const [prompt, ...rest] = exchange('mv …', '[cut]');
    const id = home.add({
      messages: [
        ...[...exchange('mv a b', 'moved'), row(50, 'user', SUMMARY), prompt, ...rest].map((each) => ({
          ...each,
          active: 0,
          compacted: 1,
        })),
        row(60, 'user', prompt.content),
        { ...prompt, content: mergedInto(prompt.content) },
        ...rest,
      ],
    });
    assert.deepEqual(read(id), [...once, 'note', prompt.content, 'note']);
    const { turnCount, updatedAt } = cli(home, 'show', id);
    assert.deepEqual([turnCount, cli(home, 'list').sessions[0].turns], [2, 2]);
    assert.equal(Date.parse(updatedAt), Math.floor((start + 60) * 1000));
  });

  it('leaves out what a continuation copied for as long as the original is there, and nothing of a branch', () => {
    const messages = exchange('mv a b', 'moved');
    home.add({ id: 'first', end_reason: 'compression', messages });
    home.add({ id: 'next', parent_session_id: 'first', messages: [row(50, 'user', SUMMARY), ...messages] });
    home.add({ id: 'branch', parent_session_id: 'first', model_config: '{"_branched_from": "first"}', messages });
    const seen = () => {
      const { title, turns } = cli(home, 'list').sessions.find(({ id }) => id === 'next');
      return [title, turns, read('next'), idsOf(cli(home, 'search', 'pelican').hits)];
    };
    assert.deepEqual(seen(), [once[0], 0, ['note'], ['branch', 'first']]);
    home.exec("DELETE FROM messages WHERE session_id = 'first'; DELETE FROM sessions WHERE id = 'first'");
    assert.deepEqual(seen(), [once[0], 1, ['note', ...once], ['branch', 'next']]);
  });

  /** As Hermes 0.19 writes a batch: with new times, a microsecond apart. */
  const batch = (seconds: number, rows: object[], step = 1e-6) =>
    rows.map((each, place) => ({ ...each, timestamp: start + seconds + place * step }));
  const turnsOf = (id: string) => [
    cli(home, 'list').sessions.find((session) => session.id === id).turns,
    cli(home, 'show', id).turnCount,
  ];

  it('counts a copy with a new time once, also among copies with their own, but not a prompt that was sent again', () => {
    const first = [...exchange('mv a b', 'moved'), row(5, 'user', 'Go on'), row(6, 'user', 'And the tests')];
    const copies = [...exchange('mv …', '[cut]'), row(0, 'assistant', SUMMARY), first[5], first[4]];
    const mixed = batch(50, copies).with(1, copies[1]);
    for (const written of [batch(50, copies), mixed]) {
      const id = home.add({ messages: [...first, ...written, row(60, 'user', 'And the tests')] });
      assert.deepEqual(read(id), [...once, 'Go on', 'And the tests', 'note', 'Go on', 'And the tests']);
      assert.deepEqual(turnsOf(id), [5, 5]);
    }
    const rewritten = home.add({ messages: batch(1, [first[4], first[4]]) });
    assert.deepEqual(turnsOf(rewritten), [2, 2]);
  });

  it('keeps every turn of a build that writes each as a batch, also one that is said again', () => {
    const said = [
      ['Go on', 'Done.'],
      ['Yes', 'Renamed it.'],
      ['Yes', 'Dropped it.'],
      ['Go on', 'Done.'],
    ];
    const messages = said.flatMap(([prompt, reply], turn) =>
      batch(10 * turn, [row(0, 'user', prompt), row(0, 'assistant', reply)]),
    );
    const id = home.add({ messages });
    assert.deepEqual([turnsOf(id), read(id)], [[4, 4], said.flat()]);
  });

  it('counts no turn that a continuation or a branch took over with new times, in the store or in a copy', () => {
    const messages = exchange('mv a b', 'moved');
    const again = row(70, 'user', once[0]);
    home.add({ id: 'first', end_reason: 'compression', messages });
    const child = { parent_session_id: 'first', started_at: start + 50 };
    home.add({ id: 'next', ...child, messages: [...batch(50, [row(0, 'user', SUMMARY), ...messages]), again] });
    const marks = '{"_branched_from": "first"}';
    home.add({ id: 'branch', ...child, model_config: marks, messages: [...batch(50, messages, 0.002), again] });
    assert.deepEqual(['next', 'branch'].flatMap(turnsOf), [1, 1, 1, 1]);
    const seen = () => [read('next'), read('branch'), cli(home, 'show', 'branch').turnCount];
    const expected = [['note', once[0]], [...once, once[0]], 1];
    assert.deepEqual(seen(), expected);
    cli(home, 'keep-everything', 'on');
    home.exec('DELETE FROM messages; DELETE FROM sessions');
    assert.deepEqual(seen(), expected);
  });

  it('counts cached input, and takes an actual cost of 0 only where Hermes calls it actual', () => {
    const usage = { input_tokens: 12, cache_read_tokens: 80_000, cache_write_tokens: 9000, estimated_cost_usd: 0.42 };
    const shown = [{ actual_cost_usd: 0 }, { actual_cost_usd: 0.5 }, { actual_cost_usd: 0, cost_status: 'actual' }].map(
      (cost) => cli(home, 'show', home.add({ ...usage, ...cost })),
    );
    assert.deepEqual([shown[0].inputTokens, ...shown.map(({ costUsd }) => costUsd)], [89_012, 0.42, 0.5, null]);
  });

  it("does not take a title or a count from an earlier release's memo", () => {
    const id = home.add({ messages: [skillTurn(RULE, 'ship it')] });
    const weights = [{ id, bytes: 1, turns: 9, opening: '[IMPORTANT', stamp: '1,1,' }];
    writeFile(contextOf(home).records.pathOf('memo.json'), JSON.stringify({ weighedAt: Date.now(), weights }));
    const [{ title, turns }] = cli(home, 'list').sessions;
    assert.deepEqual([title, turns], ['ship it', 1]);
  });
});
