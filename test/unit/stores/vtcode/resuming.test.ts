import assert from 'node:assert/strict';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { cli, runCli } from '../../../support/cli';
import { holdLock } from '../../../support/locks';
import { readJson, scratchFolder, writeFile } from '../../../support/scratch';
import { DAY, eventLine, ownerTime, TestStore, turnEvents, writeResumeFile } from '../../../support/vtcode-store';

describe('resuming a VT Code session', () => {
  let store: TestStore;
  beforeEach(() => void (store = new TestStore()));
  const fileOf = (id: string): string => path.join(process.env.VT_SESSION_DIR!, `${id}.json`);
  const saidIn = (id: string): string[] =>
    readJson(fileOf(id)).messages.map(({ role, content }) => `${role}: ${content}`);
  /** A session whose resume file we have copied, and which VT Code has then deleted. */
  function addForgotten(route: 'pin' | 'archive') {
    const id = store.add({ daysOld: 40 });
    const bytes = fs.readFileSync(writeResumeFile(id, [['Fix the cart', 'Done, with tools.']]));
    cli(store, route, id);
    fs.rmSync(fileOf(id));
    return { id, bytes };
  }

  for (const route of ['pin', 'archive'] as const)
    it(`puts back what is missing after ${route}, and nothing the second time`, () => {
      const { id, bytes } = addForgotten(route);
      const { command, cwd, restored, resumeFile } = cli(store, 'resume', id);
      assert.deepEqual(
        [command, cwd, restored, resumeFile],
        [`vtcode --resume ${id}`, store.workspace, route === 'pin' ? [] : [id], 'restored'],
      );
      assert.deepEqual([store.has(id, 'events.jsonl'), fs.readFileSync(fileOf(id))], [true, bytes]);
      const again = cli(store, 'resume', id);
      assert.deepEqual([again.restored, again.resumeFile], [[], null]);
    });

  it('takes a session from the trash, and builds the file from its log if no copy has one', () => {
    const id = store.add({
      daysOld: 40,
      turns: [{ prompt: 'One?', command: 'ls', reply: 'First' }, { prompt: 'Two?' }],
    });
    cli(store, 'prune', '--apply');
    const { restored, resumeFile } = cli(store, 'resume', id);
    assert.deepEqual([restored, resumeFile], [[id], 'rebuilt']);
    assert.deepEqual(saidIn(id), ['User: One?', 'Assistant: First', 'User: Two?', 'Assistant: Done.']);
    const [{ pinned, archived }] = cli(store, 'list').sessions;
    assert.deepEqual([pinned, archived], [true, true]);
  });

  /** Pins a session whose log has two turns and whose resume file has the first, and lets VT Code delete that file. */
  function addWithShortFile(savedAt: number) {
    const id = store.add({ daysOld: 3, turns: [{ prompt: 'One?' }] });
    const later = turnEvents({ prompt: 'Two?' }, 2, ownerTime(store.now - DAY));
    fs.appendFileSync(store.file(id, 'events.jsonl'), later.map((event) => eventLine(event)).join(''));
    const saved = readJson(
      writeResumeFile(id, [
        ['Inherited', 'Yes.'],
        ['One?', 'Done.'],
      ]),
    );
    saved.messages.push({ role: 'Tool', content: 'ls' });
    const text = JSON.stringify({ ...saved, ended_at: ownerTime(savedAt) });
    writeFile(fileOf(id), text);
    cli(store, 'pin', id);
    fs.rmSync(fileOf(id));
    return { id, text };
  }

  it("adds to VT Code's own file the turns that came after it was copied", () => {
    const { id } = addWithShortFile(store.now - 2 * DAY);
    assert.deepEqual(
      [cli(store, 'resume', id).resumeFile, readJson(fileOf(id)).metadata.model],
      ['rebuilt', 'test-model'],
    );
    assert.deepEqual(saidIn(id), [
      'User: Inherited',
      'Assistant: Yes.',
      'User: One?',
      'Assistant: Done.',
      'Tool: ls',
      'User: Two?',
      'Assistant: Done.',
    ]);
  });

  it('does not bring back a turn that was rewound before the file was saved', () => {
    const { id, text } = addWithShortFile(store.now);
    assert.deepEqual([cli(store, 'resume', id).resumeFile, fs.readFileSync(fileOf(id), 'utf8')], ['restored', text]);
  });

  it('says when a conversation is too long to rebuild whole', () => {
    const id = store.add({ turns: [1, 2, 3, 4].map((n) => ({ prompt: `Step ${n}`, reply: 'word '.repeat(15_000) })) });
    assert.match(runCli(['--dir', store.workspace, 'resume', id, '--print']).stderr, /its middle is left out/);
    assert.deepEqual([saidIn(id)[0], saidIn(id).at(-2)], ['User: Step 1', 'User: Step 4']);
  });

  it('starts the agent in the workspace, or prints the command alone', function () {
    if (process.platform === 'win32') this.skip();
    const { id } = addForgotten('archive');
    const { stdout, stderr } = runCli(['--dir', store.workspace, 'resume', id, '--print']);
    assert.equal(stdout, `cd ${store.workspace} && vtcode --resume ${id}\n`);
    assert.match(stderr, /Put back the file that VT Code resumes from/);
    const agent = writeFile(path.join(scratchFolder(), 'vtcode'), '#!/bin/sh\necho "$*" > started');
    fs.chmodSync(agent, 0o755);
    process.env.PATH = `${path.dirname(agent)}:${process.env.PATH}`;
    assert.equal(runCli(['--dir', store.workspace, 'resume', id]).status, 0);
    assert.equal(fs.readFileSync(path.join(store.workspace, 'started'), 'utf8'), `--resume ${id}\n`);
  });

  it('refuses a running session, an id that VT Code refuses, and a log without prompts', async () => {
    const [live, dotted, mute] = [store.add(), store.add({ id: 'session-v1.2' }), store.add({ old: true })];
    const release = await holdLock(store.file(live, 'session.lock'));
    const refusals = [live, dotted, mute].map((id) => runCli(['--dir', store.workspace, 'resume', id, '--print']));
    await release();
    for (const [n, why] of [/open in VT Code right now/, /cannot reopen/, /no prompt to go on from/].entries()) {
      assert.deepEqual([refusals[n].status, refusals[n].stdout], [1, '']);
      assert.match(refusals[n].stderr, why);
    }
    assert.equal(fs.existsSync(process.env.VT_SESSION_DIR!), false);
  });

  it("restores a named session's file too, unless that would push out another's", () => {
    const [first, second] = [addForgotten('archive'), addForgotten('archive')];
    process.env.VT_SESSION_MAX_FILES = '3';
    writeResumeFile('session-of-another-project', [['Hello', 'Hi']]);
    assert.deepEqual(cli(store, 'restore', first.id).resumeFilesRestored, [first.id]);
    assert.match(runCli(['--dir', store.workspace, 'restore', second.id]).stdout, /Resume/i);
    assert.equal(cli(store, 'restore', second.id).skipped.length, 1);
    assert.deepEqual([store.has(second.id), fs.existsSync(fileOf(second.id))], [true, false]);
    assert.deepEqual(cli(store, 'restore', second.id, '--with-resume').resumeFilesRestored, [second.id]);
  });

  it('copies the file to the state folder after a migration from ~/.vtcode, where VT Code now looks', function () {
    if (process.platform !== 'linux') this.skip();
    const id = store.add({ old: true });
    process.env.VT_SESSION_DIR = path.join(process.env.HOME!, '.vtcode/sessions');
    const earlier = writeResumeFile(id, [['Rename the basket', 'Done.']]);
    const current = path.join(process.env.XDG_STATE_HOME!, 'vtcode/sessions', `${id}.json`);
    process.env.VT_SESSION_DIR = '';
    assert.equal(cli(store, 'resume', id).resumeFile, null);
    fs.mkdirSync(path.join(process.env.XDG_STATE_HOME!, 'vtcode'), { recursive: true });
    assert.equal(cli(store, 'resume', id).resumeFile, 'restored');
    assert.deepEqual(fs.readFileSync(current), fs.readFileSync(earlier));
    process.env.XDG_STATE_HOME = 'relative, and so ignored';
    assert.equal(cli(store, 'resume', id).resumeFile, null);
  });

  it('adds up the cost of its runs as it does their tokens, also after a run with no turn', () => {
    const usageOf = (tokens: number) => ({ input_tokens: tokens, output_tokens: tokens / 10 });
    const run = (tokens: number, cost?: number) => [
      { type: 'thread.started', thread_id: 'a' },
      ...(tokens > 0 ? [{ type: 'turn.started' }, { type: 'turn.completed', usage: usageOf(tokens) }] : []),
      {
        ...{ type: 'thread.completed', thread_id: 'a', session_id: 'a', subtype: 'success', outcome_code: 'exit' },
        ...{ usage: usageOf(tokens), total_cost_usd: cost, num_turns: Number(tokens > 0) },
      },
    ];
    const id = store.add();
    const events = [...run(1000, 0.5), ...run(500, 0.25), ...run(0)];
    writeFile(store.file(id, 'events.jsonl'), events.map((event) => eventLine(event)).join(''));
    const { inputTokens, outputTokens, costUsd } = cli(store, 'show', id);
    assert.deepEqual([inputTokens, outputTokens, costUsd], [1500, 150, 0.75]);
  });
});
