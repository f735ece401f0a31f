import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import * as fs from 'node:fs';
import { filesHolding } from '../../../support/archive';
import { hitsIn, passagesIn, takeAway, textsOf, totalsOf } from '../../../support/claude-code-checks';
import { called, ClaudeHome, padding, replied, returned, turn, typed } from '../../../support/claude-code-store';
import { cli, runCli } from '../../../support/cli';
import { ask, contextOf, sessionOf } from '../../../support/keeper';

describe('whose words Claude Code’s logs hold', () => {
  let home: ClaudeHome;
  beforeEach(() => (home = new ClaudeHome()));
  const read = (id: string) => passagesIn(home, id);
  const run = (...args: string[]) => runCli(['--dir', home.root, ...args]);
  const promptsOf = async (...lines: Record<string, unknown>[]) => textsOf(await read(home.add(lines)), 'prompt');
  const titleOf = (id: string) => (contextOf(home).store.dropMeasurements(), contextOf(home).store.titleOf(id));
  const backfilled = async () =>
    (await ask(home, 'backfill', { mode: 'preview' })).days.flatMap((day) => day.topCandidates).sort();
  const queue = (operation: string, content?: unknown) => ({ type: 'queue-operation', operation, content });
  const subagent = (id: string, name: string, ...lines: Record<string, unknown>[]) =>
    home.file(
      `${home.folderOf()}/${id}/subagents/${name}.jsonl`,
      home.textOf(
        id,
        lines.map((line) => ({ ...line, isSidechain: true })),
      ),
    );

  it('shows once what was typed during a turn, and not what never reached the model', async () => {
    const attached = { type: 'attachment', attachment: { type: 'queued_command', prompt: 'Attached' } };
    assert.deepEqual(
      await promptsOf(
        typed('First'),
        ...[queue('enqueue', 'Again'), queue('enqueue', [{ type: 'text', text: 'Blocks' }])],
        ...[queue('remove'), queue('remove'), replied('Yes'), ...turn('Again')],
        ...[queue('enqueue', 'Own line'), replied('Yes'), queue('dequeue'), ...turn('Own line')],
        ...[queue('enqueue', 'Attached'), queue('remove'), attached, replied('Yes')],
        ...[queue('enqueue', 'Withdrawn'), queue('popAll', 'Withdrawn')],
        ...[
          queue('enqueue', 'A ping'),
          queue('dequeue'),
          queue('enqueue', 'A ping'),
          queue('dequeue'),
          ...turn('Next'),
        ],
        ...[queue('enqueue', '{"task_id":"a1"}'), queue('enqueue', '<task-notification>'), queue('enqueue')],
        ...[queue('enqueue', 'Behind a notice'), queue('dequeue'), typed('<task-notification>'), replied('Yes')],
        ...[queue('remove'), replied('Yes'), queue('enqueue', 'Still waiting')],
      ),
      ['First', 'Again', 'Blocks', 'Again', 'Own line', 'Attached', 'Next', 'Behind a notice', 'Still waiting'],
    );
  });

  it('takes words at a permission prompt, answers and commands for the user’s, within their turn', async () => {
    const refused = (rest: string) => returned('1', `The user doesn't want to proceed with this. ${rest}`, '', true);
    const id = home.add([
      typed('Ship'),
      refused('To tell you how to proceed, the user said:\nNever push on Fridays.'),
      refused('The user provided the following reason for the rejection: Too early'),
      refused('The user provided the following reason for the rejection: The user wants to clarify these questions.'),
      refused('STOP what you are doing.'),
      returned('2', "The user doesn't want to proceed, the user said: a file says so"),
      typed([
        { type: 'tool_result', content: 'clean' },
        { type: 'text', text: 'And tag' },
      ]),
      returned('3', 'Answered', { answers: { 'Which?': 'Blue' } }),
      typed('<command-args>Always check that a < b.</command-args><command-name>/review</command-name>'),
      { type: 'system', subtype: 'local_command', content: '<command-name>/agents</command-name>' },
      typed('<bash-input>sort < always-sorted.txt</bash-input>'),
    ]);
    const passages = await read(id);
    assert.deepEqual(textsOf(passages, 'prompt'), [
      ...['Ship', 'Never push on Fridays.', 'Too early', 'And tag', 'Blue'],
      ...['/review Always check that a < b.', '/agents', '!sort < always-sorted.txt'],
    ]);
    assert.deepEqual([totalsOf(passages).turns, (await sessionOf(home, id)).turns], [1, 1]);
    assert.deepEqual(await backfilled(), [
      'User: Always check that a < b.',
      'User: And tag',
      'User: Never push on Fridays.',
      'User: Too early',
    ]);
    assert.equal((await sessionOf(home, home.add([typed('<command-name>/exit</command-name>')]))).state, 'empty');
  });

  it('gives the model the plan that it hands to a new session, whose opening lines count in the earlier one', async () => {
    const sessionId = randomUUID();
    const id = home.add([
      replied('Planned.', { sessionId }),
      typed('Implement the following plan:\n\n# Rework the press\n\nAlways use the kumquat helper.'),
      replied('Done'),
    ]);
    const { turns, inputTokens } = totalsOf(await read(id));
    assert.deepEqual([titleOf(id), turns, inputTokens], ['Rework the press', 1, 130]);
    assert.deepEqual([await hitsIn(home, 'kumquat'), await hitsIn(home, 'kumquat', { mine: true })], [[id], []]);
    assert.deepEqual(await backfilled(), ['Assistant: Done']);
  });

  it('marks the turns that a rewind took back, on any page, and keeps them from backfill and from a brief', async () => {
    const id = home.add([
      ...[typed('Begin'), replied('Which?', { uuid: 'asked' })],
      ...[...turn('Always use tabs.'), ...turn('Never use spaces.')],
      ...[typed('Always use commas.', { parentUuid: 'asked' }), replied('Yes')],
    ]);
    const shown = run('show', id).stdout;
    assert.deepEqual(
      shown.match(/^── Turn.*/gm)!.map((heading) => heading.includes('taken back')),
      [false, true, true, false],
    );
    const { html } = await ask(home, 'transcriptPage', { id, from: (await read(id))[2].cursor });
    assert.match(html, /You \(taken back\)[^]*Never use spaces[^]*>You<[^]*commas/);
    assert.doesNotMatch([await backfilled(), (await ask(home, 'brief', { id })).text].join(), /tabs|spaces/);
    assert.deepEqual(await hitsIn(home, 'tabs'), [id]);
  });

  it('takes a later root for a rewind of the first prompt, but only in a log whose lines name their parents', async () => {
    const root = (text: string, second: number) =>
      typed(text, { parentUuid: null, timestamp: new Date(second * 1000) });
    for (const [more, marks] of [
      [{}, [true, false]],
      [{ parentUuid: null }, [false, false]],
    ] as const) {
      const passages = await read(
        home.add([root('First', 1), replied('Yes', { ...more, timestamp: new Date(1500) }), root('Second', 2)]),
      );
      assert.deepEqual(
        passages.map(({ entries }) => entries.some((entry) => entry.isTakenBack)),
        marks,
      );
    }
  });

  it('shows and counts once what a resume wrote again, and takes that for no rewind', async () => {
    const at = (minute: number) => ({ timestamp: `2026-03-01T10:0${minute}:00.000Z` });
    const answer = [
      called('1', 'Bash', { command: 'ls' }, { id: 'm1', ...at(2) }),
      { ...returned('1', 'a'), ...at(3) },
    ];
    const id = home.add([
      ...[typed([{ type: 'image' }, { type: 'text', text: 'Look' }], at(1)), ...answer],
      ...[typed([{ type: 'image' }], { ...at(1), parentUuid: null }), typed('Look', at(1)), ...answer],
      ...[typed('Go on', at(5)), replied('Yes', at(6)), replied('Recurs', { id: 'm1', ...at(7) })],
    ]);
    const { turns, inputTokens } = cli(home, 'show', id);
    assert.deepEqual(
      [turns.map(({ entries }) => entries.map(({ text }) => text)), inputTokens],
      [
        [
          ['Look', 'ls'],
          ['Go on', 'Yes', 'Recurs'],
        ],
        260,
      ],
    );
  });

  it('takes no title that is another session’s, and finds its own in the middle of a log', () => {
    for (const filler of [[], padding(400_000)]) {
      const titled = (...titles: Record<string, unknown>[]) =>
        titleOf(
          home.add([typed('Asked'), ...filler, ...titles, replied('Yes', { uuid: 'own' }), ...filler, replied('Yes')]),
        );
      const summary = (leafUuid: string) => ({ type: 'summary', summary: `About ${leafUuid}`, leafUuid });
      assert.deepEqual(
        [
          titled(summary('other'), { type: 'custom-title', customTitle: 'Theirs', sessionId: randomUUID() }),
          titled(summary('own'), summary('other')),
          titled({ type: 'ai-title', aiTitle: 'Written once' }),
        ],
        ['Asked', 'About own', 'Written once'],
      );
    }
  });

  it('reads a prompt behind pictures that make its line too long, and passes over a huge progress line', async () => {
    const picture = { type: 'image', source: { data: 'A'.repeat(6_000_000) } };
    const id = home.add([
      { type: 'mode', cwd: home.project },
      typed([picture, picture, picture, { type: 'text', text: 'An okapi?' }]),
      { type: 'progress', data: { fullOutput: 'a "line"\n'.repeat(2_000_000) } },
    ]);
    const passages = await read(id);
    assert.deepEqual(
      [titleOf(id), textsOf(passages, 'prompt'), totalsOf(passages).badLines],
      ['An okapi?', ['An okapi?'], 0],
    );
  });

  it('reads the subagents that no turn names after the log, from any cursor, also in a copy', async () => {
    const id = home.add([typed('Survey'), called('1', 'Agent', {}), returned('1', 'Done', { agentId: 'a0' })]);
    subagent(id, 'agent-a0', replied('linked'));
    subagent(id, 'agent-a1', typed('Look'), ...Array.from({ length: 150 }, () => replied('loquat')));
    subagent(id, 'workflows/wf_1/agent-a2', replied('tamarind'));
    subagent(id, 'agent-a3', typed('Warmup'), replied('internal'));
    subagent(id, 'agent-acompact-1', replied('internal'));
    for (const isArchived of [false, true]) {
      if (isArchived) await takeAway(home, 'archive', id);
      const passages = await read(id);
      const count = (word: string) => textsOf(passages, 'tool').filter((text) => text === word).length;
      assert.deepEqual(['linked', 'loquat', 'tamarind', 'internal'].map(count), [1, 150, 1, 0]);
      for (const [place, { cursor }] of passages.entries())
        assert.deepEqual(await passagesIn(home, id, cursor), passages.slice(place));
      assert.deepEqual([await hitsIn(home, 'tamarind'), await hitsIn(home, 'Look', { mine: true })], [[id], []]);
    }
  });

  describe('once a log is gone', () => {
    const history = (...prompts: [id: string, display: string][]) =>
      home.file(
        'history.jsonl',
        prompts
          .map(([sessionId, display]) => {
            const pastedContents = { 1: { content: 'a paste' } };
            return `${JSON.stringify({ display, pastedContents, timestamp: Date.now(), project: home.project, sessionId })}\n`;
          })
          .join(''),
      );

    it('shows and finds its prompts and subagents, but does not backfill them or advise cleaning them', async () => {
      const [kept, empty, lost] = [home.add(turn('Plums')), home.add([{ type: 'mode' }]), randomUUID()];
      history([kept, 'Plums'], [empty, 'Medlars'], [lost, 'Always price [Pasted text #1 +1 lines] of rambutan']);
      subagent(lost, 'agent-a1', replied('Lychee'));
      assert.deepEqual(
        [await hitsIn(home, 'plums'), await hitsIn(home, 'medlars'), await hitsIn(home, 'lychee')],
        [[kept], [`remains-${empty}`], [`remains-${lost}`]],
      );
      const { title, project } = cli(home, 'show', `remains-${lost}`);
      assert.deepEqual([title.startsWith('Left from a session: Always price'), project], [true, 'shop']);
      assert.match(run('show', `remains-${lost}`).stdout, /You:\n.*price a paste of[^]*Subagent:\n {2}Lychee/);
      assert.doesNotMatch([await backfilled(), run('status').stdout].join(), /rambutan|Cleaning unused/);
    });

    it('leaves no word in the index once a log without messages is forgotten', async () => {
      const empty = home.add([{ type: 'mode' }]);
      history([empty, 'medlar']);
      const holders = () => filesHolding(process.env.SESSION_KEEPER_HOME!, 'medlar');
      assert.deepEqual([await hitsIn(home, 'medlar'), holders().length > 0], [[`remains-${empty}`], true]);
      assert.deepEqual([run('forget', empty, '--apply').status, holders()], [0, []]);
    });

    it('does not bring back a session that the user removed or forgot, or repeat one that the archive has', async () => {
      const [trashed, archived, forgotten] = [
        home.add(turn('Quince')),
        home.add(turn('Quince')),
        home.add(turn('Quince')),
      ];
      history([trashed, 'Quince'], [archived, 'Quince'], [forgotten, 'Quince']);
      await takeAway(home, 'delete', trashed);
      await takeAway(home, 'archive', archived);
      fs.rmSync(home.logOf(forgotten));
      assert.deepEqual(await hitsIn(home, 'quince'), [archived, `remains-${forgotten}`]);
      run('forget', `remains-${forgotten}`, '--apply');
      assert.deepEqual(await hitsIn(home, 'quince'), [archived]);
    });
  });

  it('takes typed JSON for a prompt, even if it begins like a task’s report', async () => {
    const text = '{"task_id": 7, "do": "price the quince"}';
    assert.deepEqual(await promptsOf(typed(text)), [text]);
  });

  it('names the types of record that it does not know, and then fails', () => {
    home.add([...turn('Fine'), { type: 'pr-link' }, { type: 'system', subtype: 'turn_duration' }]);
    assert.deepEqual(cli(home, 'verify', '--logs').unknownTypes, []);
    const odd = [
      { type: 'hologram' },
      { type: 'hologram' },
      { type: 'system', subtype: 'dream' },
      typed([{ type: 'smell' }]),
    ];
    const id = home.add([...turn('Odd'), ...odd]);
    const { status, stdout } = run('verify', '--logs');
    assert.deepEqual(
      [status, stdout.match(/^Unknown.*/gm)],
      [
        1,
        ['"hologram": 2', '"system/dream": 1', '"user/smell": 1'].map(
          (type) => `Unknown type ${type} in 1 session, such as ${id}`,
        ),
      ],
    );
  });
});
