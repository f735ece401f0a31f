import assert from 'node:assert/strict';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { listCopies } from '../../src/keeper/archive/copies';
import { bringBack, contentsOf, hitsIn, passagesIn, takeAway, totalsOf } from '../support/claude-code-checks';
import { DAY } from '../support/claude-code-store';
import { cli } from '../support/cli';
import { ask, contextOf, pruneNow, reasonsOf, sessionOf } from '../support/keeper';
import { forgetNow } from '../support/routes';
import { eventually, scratchFolder } from '../support/scratch';
import { MockMessages } from './claude-code-mock';
import { ClaudeCodeProgram } from './claude-code-program';

describe('the real Claude Code', function () {
  this.timeout(300_000);
  let model: MockMessages;
  let claude: ClaudeCodeProgram;
  before(async () => (model = await new MockMessages().start()));
  beforeEach(() => (claude = new ClaudeCodeProgram(scratchFolder(), model.url)));
  after(() => model?.stop());

  const logOf = (id: string) => contextOf(claude).store.pathOf({ id, kind: 'session' });
  const filesOf = (id: string) =>
    Object.fromEntries(Object.entries(contentsOf(claude.root)).filter(([name]) => name.includes(id)));
  function age(id: string, days: number): void {
    const then = new Date(Date.now() - days * DAY);
    for (const name of Object.keys(filesOf(id))) fs.utimesSync(path.join(claude.root, name), then, then);
  }

  it('reads the memories that were added to its project', async () => {
    await ask(claude, 'rememberInProject', { texts: ['Always weigh the medlars.'], project: claude.workspace });
    await claude.say('Good morning');
    assert.ok(model.requests.findLast((each) => each.includes('Good morning'))?.includes('Always weigh the medlars.'));
  });

  it('writes sessions and forks whose turns, tokens and long outputs we read', async () => {
    const id = await claude.say('Count the quinces');
    const fork = await claude.say('Try the medlars', `claude --resume ${id} --fork-session`);
    const counted = async (each: string) => [
      (await sessionOf(claude, each)).turns,
      totalsOf(await passagesIn(claude, each)),
    ];
    const totals = (requests: number) => ({
      turns: 1,
      badLines: 0,
      inputTokens: 57 * requests,
      outputTokens: 9 * requests,
      costUsd: null,
    });
    assert.deepEqual(
      [await counted(id), await counted(fork)],
      [
        [1, totals(2)],
        [1, totals(1)],
      ],
    );
    assert.equal((await sessionOf(claude, id)).project, claude.workspace);
    assert.deepEqual(await hitsIn(claude, 'quince8999'), [id]);
  });

  it('deletes an aged session that we kept, which we restore, and which it then spares and resumes', async () => {
    const id = await claude.say('Count the quinces');
    const witness = await claude.say('Nobody keeps this');
    const [log, witnessLog, before] = [logOf(id), logOf(witness), filesOf(id)];
    age(id, 40);
    assert.ok((await sessionOf(claude, id)).risk);
    await ask(claude, 'pin', { ids: [id] });
    await claude.cleanUp(() => Object.keys(filesOf(id)).length === 0);

    assert.deepEqual((await bringBack(claude, id)).done, [id]);
    age(witness, 40);
    await claude.cleanUp(() => !fs.existsSync(witnessLog));
    assert.deepEqual(filesOf(id), before);

    assert.equal(
      await claude.say('And the medlars?', (await ask(claude, 'prepareResume', { id })).commandInFolder),
      id,
    );
    assert.match(model.requests.at(-1)!, /Count the quinces.*quince1\b.*Understood, this is reply.*And the medlars/);
    assert.match(fs.readFileSync(log, 'utf8'), /And the medlars/);
  });

  it('leaves one copy of a session, however often it is resumed and renamed', async () => {
    const id = await claude.say('Count the quinces');
    for (const prompt of ['/rename A long first name', 'And the medlars?', '/rename Short', '/compact']) {
      assert.deepEqual((await ask(claude, 'setKeepEverything', { on: true })).done, [id]);
      await claude.say(prompt, `claude --resume ${id}`);
    }
    await ask(claude, 'setKeepEverything', { on: true });
    assert.equal(listCopies(contextOf(claude).records).get(id)?.length, 1);
  });

  it('keeps a session that it has open through every route', async () => {
    const [id, idle] = [await claude.say('Remember the quinces'), await claude.say('Nobody has this open')];
    const ours = (...args: string[]) => cli({ workspace: claude.root }, ...args);
    await claude.whileOpen(['--resume', id], async (say) => {
      await say('Stay open');
      // It goes on writing for a moment after a turn. Once the files are old, only its process shows that it is in use.
      await eventually(() => fs.readFileSync(logOf(id), 'utf8').match(/Stay open[^]*Understood/));
      for (const each of [id, idle]) age(each, 2);
      const [before, log] = [fs.readFileSync(logOf(id), 'utf8'), logOf(id)];
      const { ino } = fs.statSync(log);

      assert.deepEqual((await pruneNow(claude, { limits: { maxSize: 1 } })).done, [idle]);
      for (const route of ['delete', 'archive'] as const)
        assert.deepEqual(reasonsOf((await takeAway(claude, route, id)).skipped), { [id]: 'live' });
      assert.deepEqual(reasonsOf((await forgetNow(claude, [id])).skipped), { [id]: 'live' });
      const [swept, newest] = [await claude.say('Nor this'), await claude.say('The newest one')];
      const sweptLog = logOf(swept);
      for (const each of [swept, newest]) age(each, 2);
      assert.equal(ours('auto', 'on', '--max-sessions', '1').exit, 0);
      assert.equal(ours('sweep', '--apply').exit, 0);
      assert.ok(!fs.existsSync(sweptLog));
      assert.ok(ours('free', '--target', '1000TB', '--apply').offers);

      assert.equal(fs.statSync(log).ino, ino);
      assert.ok(fs.readFileSync(log, 'utf8').startsWith(before));
      await say('Still there?');
    });
    await claude.say('And now?', `claude --resume ${id}`);
    assert.match(model.requests.at(-1)!, /Remember the quinces.*Stay open.*Still there.*And now/);
    age(id, 2);
    assert.equal((await sessionOf(claude, id)).state, 'completed');
  });
});
