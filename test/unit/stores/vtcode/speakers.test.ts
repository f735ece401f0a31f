import assert from 'node:assert/strict';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { cli } from '../../../support/cli';
import { passagesOf } from '../../../support/routes';
import { writeFile } from '../../../support/scratch';
import { eventLine, TestStore, writeResumeFile } from '../../../support/vtcode-store';

describe('whose words VT Code’s files hold', () => {
  const START = Date.parse('2026-03-01T10:00:00Z');
  let store: TestStore, id: string;
  beforeEach(() => (id = (store = new TestStore()).add()));

  const done = (item: object) => ({ type: 'item.completed', item: { id: JSON.stringify(item), ...item } });
  const notice = (event: string, message: string) => done({ type: 'harness', event, message });
  const submitted = (text: string) => ({ type: 'interjected', text, source: 'direct' });
  const turn = (number: number, goal: string, ...items: object[]) => [
    submitted(goal),
    notice('snapshot_created', `Before prompt ${number} snapshot saved`),
    { type: 'turn.started', context: { origin: 'user', goal, timestamp: new Date(START + number * 60_000) } },
    ...[...items, { type: 'agent_message', text: `Reply ${number}` }].map(done),
    { type: 'turn.completed', usage: {} },
  ];
  const log = (...events: object[]) =>
    writeFile(store.file(id, 'events.jsonl'), events.map((event) => eventLine(event)).join(''));
  const typed = (content: string, minute: number, more = {}) => ({
    role: 'User',
    content,
    metadata: { source: 'user_input', timestamp: START / 1000 + minute * 60, ...more },
  });
  const said = (content: string) => ({ role: 'Assistant', content });
  const marker = (skill: string) => ({ role: 'User', content: `/skills use ${skill} [executed]` });
  const resumeFile = (messages: object[], metadata = {}) =>
    writeFile(writeResumeFile(id, []), JSON.stringify({ metadata, started_at: new Date(START), messages }));
  const checkpoint = (number: number, text: string, session = id) => {
    const named = (kind: string, end: string) =>
      path.join(store.root, 'checkpoints', `${kind}_${Buffer.from(session).toString('hex')}${end}.json`);
    writeFile(named('turn', `_${number}`), JSON.stringify({ metadata: { prompt_text: text } }));
    writeFile(named('branch', ''), JSON.stringify({ active: Array(number).fill(1) }));
  };
  async function shown(): Promise<string[]> {
    const passages = await passagesOf(store, id);
    for (const [place, { cursor }] of passages.entries())
      assert.deepEqual(await passagesOf(store, id, cursor), passages.slice(place));
    return passages.flatMap(({ entries }) => entries.map(({ kind, text }) => `${kind} ${text}`));
  }
  const backfilled = (): string => JSON.stringify(cli(store, 'backfill').days);

  it('gives an answer to the user and a warning to VT Code, and leaves out statistics and notices', async () => {
    const output = 'Structured output:\n{"answers":{"db":{"selected":["Small"],"other":"And fast"}}}';
    log(
      ...turn(
        1,
        'Ask me',
        { type: 'tool_invocation', id: 'c', tool_name: 'request_user_input' },
        { type: 'tool_output', call_id: 'c', output },
        { type: 'harness', event: 'tool_latency_recorded', message: '16ms' },
        { type: 'reasoning', text: 'Refused', diagnostic: {} },
        {
          type: 'agent_message',
          text: 'Task: Exec Task\nDescription: Ask me\nAgent Type: Single\nOutcome Code: success',
        },
      ),
    );
    assert.deepEqual(await shown(), [
      'prompt Ask me',
      'tool ',
      'prompt Small',
      'prompt And fast',
      'note Refused',
      'reply Reply 1',
    ]);
  });

  it("takes neither a template's text, nor a scheduled run's or a subagent's prompt, for the user's", async () => {
    writeFile(path.join(store.root, 'prompts/templates/peel.md'), 'Always peel the $1');
    log(
      submitted('/peel pears'),
      ...turn(1, 'Always peel the pears'),
      submitted('/status'),
      ...turn(2, 'Always weigh the quinces'),
    );
    const scheduled = store.add({ turns: [{ prompt: 'Always oil the press' }] });
    store.add({ turns: [{ prompt: 'Always count the rows' }], parent: id });
    const run = path.join(process.env.XDG_STATE_HOME!, 'vtcode/scheduled_tasks/runs/task/1/events.jsonl');
    writeFile(run, JSON.stringify({ type: 'thread.started', thread_id: scheduled }));
    assert.ok((await shown()).includes('prompt Always peel the pears'));
    const hits = (...flags: string[]) => cli(store, 'search', 'Always', ...flags).hits.map(({ turn }) => turn);
    assert.deepEqual([hits().length, hits('--mine')], [4, [2]]);
    assert.deepEqual([...new Set(backfilled().match(/Always \w+/g))], ['Always weigh']);
  });

  const resumed = () => ({ type: 'thread.started', thread_id: id });
  const mine = (words: string) =>
    cli(store, 'search', words, '--mine')
      .hits.map(({ turn }) => turn)
      .sort();

  it("takes what is typed after a template's command for the user's, unless it has that template's words", async () => {
    const templates = path.join(store.root, 'prompts/templates');
    writeFile(
      `${templates}/peel.md`,
      '\uFEFF---\r\ndescription: Peels all the fruit\r\n---\r\n$1: Always peel\r\nthem $@.',
    );
    writeFile(`${templates}/review.md`, 'Always look $1');
    writeFile(`${templates}/echo.md`, '$ARGUMENTS');
    log(
      ...[submitted('/peel pears'), ...turn(1, 'Always look at the quinces')],
      ...[submitted('/review'), ...turn(2, 'Always look twice')],
      ...[submitted('/peel'), resumed(), ...turn(3, 'Always peel them thinly')],
      ...[submitted('/echo Always rest'), ...turn(4, 'Always rest')],
      ...[submitted('/peel pears'), ...turn(5, 'pears: Always peel\nthem pears. And hurry.')],
    );
    await shown();
    assert.deepEqual(['look', 'peel', 'rest'].map(mine), [[1, 2], [3], [4]]);
    const kept = backfilled();
    assert.deepEqual([/quinces/.test(kept), /hurry/.test(kept)], [true, false]);
  });

  for (const isKilled of [false, true])
    it(`takes what is typed into a resumed scheduled run for the user's${isKilled ? ', also if the run was killed' : ''}`, async () => {
      const run = path.join(process.env.XDG_STATE_HOME!, 'vtcode/scheduled_tasks/runs/task/1/events.jsonl');
      writeFile(run, JSON.stringify(resumed()));
      log(
        ...turn(1, 'Always oil the press').slice(2, isKilled ? -1 : undefined),
        ...[resumed(), ...turn(2, 'Always weigh the quinces')],
        // As `vtcode exec resume` writes it.
        ...[resumed(), ...turn(3, 'Always shut the gate').slice(2)],
      );
      await shown();
      assert.deepEqual(mine('Always'), isKilled ? [1, 2] : [2, 3]);
      assert.deepEqual([...new Set(backfilled().match(/Always \w+/g))].sort(), ['Always shut', 'Always weigh']);
    });

  it('places what was typed into a running turn, and the answers to skills, also from before a compaction', async () => {
    log(submitted('/skills use haiku'), ...turn(1, 'Tidy'), submitted('/review it'), ...turn(2, 'Ship'));
    const saved = [
      { _metadata: { session_id: id } },
      { ...marker('haiku'), role: 'user' },
      { ...said('Lines'), role: 'assistant' },
    ];
    writeFile(
      path.join(store.root, `history/${id.slice(0, 32)}_0003_1.jsonl`),
      saved.map((line) => JSON.stringify(line)).join('\n'),
    );
    resumeFile([
      ...[typed('Tidy', 1), typed('Not the tests', 1, { intent_id: 'i' }), said('Reply 1')],
      ...[marker('cmd-review'), said('A finding'), typed('Ship', 2), said('Reply 2')],
    ]);
    assert.deepEqual(await shown(), [
      ...['note /skills use haiku', 'reply Lines', 'prompt Tidy', 'prompt Not the tests', 'reply Reply 1'],
      ...['note /review it', 'reply A finding', 'prompt Ship', 'reply Reply 2'],
    ]);
  });

  it('takes a killed turn’s prompt from its checkpoint, for the title and for a search that ran before', async () => {
    const hits = (word: string): number => cli(store, 'search', word).hits.length;
    const title = (): string => cli(store, 'list').sessions[0].title;
    log({ type: 'thread.started', thread_id: id });
    store.editManifest(id, { turn_count: 0 });
    assert.deepEqual([hits('pitayas'), title().includes('pitayas')], [0, false]);
    checkpoint(1, 'Sort the pitayas');
    assert.deepEqual([hits('pitayas'), title()], [1, 'Sort the pitayas']);
    log(...turn(2, 'Go on'));
    checkpoint(2, 'Go on');
    checkpoint(3, 'Killed again');
    assert.deepEqual(await shown(), [
      'prompt Sort the pitayas',
      'prompt Go on',
      'reply Reply 2',
      'prompt Killed again',
    ]);
  });

  it('names a fork’s parent, and shows but does not backfill what it inherited', async () => {
    log(...turn(1, 'Go on'));
    const messages = [
      typed('Always round.', -9),
      said('Rounded'),
      typed('Go on', -8),
      said('Earlier'),
      typed('Go on', 1),
      said('Reply 1'),
    ];
    resumeFile(messages, { parent_session_id: 'parent', fork_mode: 'full_copy' });
    assert.deepEqual(await shown(), [
      'note This is a fork. It continues session parent.',
      ...['prompt Always round.', 'reply Rounded', 'prompt Go on', 'reply Earlier', 'prompt Go on', 'reply Reply 1'],
    ]);
    assert.doesNotMatch(backfilled(), /round/i);
  });

  it("keeps a killed turn's prompt in the copy, so that it outlives the checkpoints and the session", () => {
    log(...turn(1, 'Begin'), ...turn(3, 'Go on'));
    for (const [place, text] of ['Begin', 'Sort the pitayas', 'Go on'].entries()) checkpoint(place + 1, text);
    const first = store.add({ turns: [], closed: false });
    checkpoint(1, 'Weigh the guavas', first);
    cli(store, 'keep-everything', 'on');
    // Only a checkpoint is new.
    checkpoint(4, 'Count the lychees');
    cli(store, 'sweep', '--apply');
    fs.rmSync(path.join(store.root, 'checkpoints'), { recursive: true });
    cli(store, 'sweep', '--apply');
    for (const each of [id, first]) fs.rmSync(store.file(each), { recursive: true });

    const prompts = () =>
      cli(store, 'show', id).turns.flatMap(({ entries }) =>
        entries.filter(({ kind }) => kind === 'prompt').map(({ text }) => text),
      );
    const all = ['Begin', 'Sort the pitayas', 'Go on', 'Count the lychees'];
    assert.deepEqual(prompts(), all);
    assert.deepEqual(
      ['pitayas', 'lychees', 'guavas'].map((word) =>
        cli(store, 'search', word).hits.map((hit) => [hit.id, hit.archived]),
      ),
      [[[id, true]], [[id, true]], [[first, true]]],
    );
    assert.deepEqual([cli(store, 'restore', id).exit, store.has(id), prompts()], [0, true, all]);
  });

  it('marks the turns that a rewind took back, unless the resume file still has them', () => {
    const rewind = [submitted('/rewind'), notice('snapshot_restored', 'Rewound to turn 2')];
    log(...turn(1, 'Begin'), ...turn(2, 'Always shout.'), ...turn(3, 'Louder'), ...rewind, ...turn(4, 'Always shout.'));
    const takenBack = () =>
      cli(store, 'show', id).turns.map(({ entries }) => entries.some((entry) => entry.isTakenBack));
    resumeFile([typed('Begin', 1), typed('Always shout.', 4)]);
    assert.deepEqual(takenBack(), [false, true, true, false]);
    assert.doesNotMatch(backfilled(), /Louder/);
    resumeFile([typed('Begin', 1), typed('Always shout.', 2), typed('Louder', 3), typed('Always shout.', 4)]);
    assert.deepEqual(takenBack(), [false, false, false, false]);
  });

  it('counts the events and items of unknown types', () => {
    log(...turn(1, 'Begin', { type: 'hologram' }), { type: 'dream.began' }, { type: 'goal.updated' });
    assert.deepEqual(
      cli(store, 'verify', '--logs').unknownTypes.map(({ type, records }) => `${type} ${records}`),
      ['dream.began 1', 'item.completed/hologram 1'],
    );
  });
});
