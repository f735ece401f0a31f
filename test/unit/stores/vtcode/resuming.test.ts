import assert from 'node:assert/strict';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { resumeCommand } from '../../../../src/keeper/views/transcripts';
import { cli, runCli } from '../../../support/cli';
import { contextOf } from '../../../support/keeper';
import { writeFile } from '../../../support/scratch';
import { eventLine, TestStore, writeResumeFile } from '../../../support/vtcode-store';

describe('resuming a VT Code session', () => {
  let store: TestStore;
  beforeEach(() => void (store = new TestStore()));
  const resumes = (id: string): boolean => resumeCommand(contextOf(store), { id }) !== null;

  describe('after a migration from ~/.vtcode', () => {
    let id: string, earlier: string, current: string;
    beforeEach(function () {
      if (process.platform !== 'linux') this.skip();
      id = store.add({ old: true });
      process.env.VT_SESSION_DIR = path.join(process.env.HOME!, '.vtcode/sessions');
      earlier = writeResumeFile(id, [['Rename the basket', 'Done.']]);
      current = path.join(process.env.XDG_STATE_HOME!, 'vtcode/sessions', `${id}.json`);
      process.env.VT_SESSION_DIR = '';
    });
    const migrate = () => fs.mkdirSync(path.join(process.env.XDG_STATE_HOME!, 'vtcode'), { recursive: true });

    it('is offered only for a file in the state folder, while the earlier one is still read', () => {
      assert.equal(resumes(id), true);
      migrate();
      assert.deepEqual([resumes(id), cli(store, 'show', id).title], [false, 'Rename the basket']);
      writeFile(current, fs.readFileSync(earlier));
      assert.equal(resumes(id), true);
      process.env.XDG_STATE_HOME = 'relative, and so ignored';
      assert.equal(resumes(id), true);
    });

    it('works again once the archive has put the file where VT Code looks', () => {
      migrate();
      cli(store, 'archive', id);
      assert.match(runCli(['--dir', store.workspace, 'restore', id]).stdout, /--with-resume/);
      assert.deepEqual(cli(store, 'restore', id, '--with-resume').resumeFilesRestored, [id]);
      assert.deepEqual([resumes(id), fs.readFileSync(current)], [true, fs.readFileSync(earlier)]);
    });
  });

  it('is not offered for an id that VT Code refuses', () => {
    writeResumeFile('session-v1.2', [['Hello', 'Hi']]);
    assert.equal(resumes('session-v1.2'), false);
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
