import assert from 'node:assert/strict';
import { cli, idsOf } from '../support/cli';
import { scratchFolder } from '../support/scratch';
import { HermesModel, QUESTION } from './hermes-model';
import { HermesProgram } from './hermes-program';

// The tests run in order, on one store that the real program writes.

describe('the real Hermes', function () {
  this.timeout(600_000);
  this.bail(true);
  const steps = ['apples', 'beets', 'carrots', 'dates', 'endives', 'figs', 'hazels'].map((crop) => `Stack the ${crop}`);
  let model: HermesModel;
  let hermes: HermesProgram;
  let [compacted, branch, diary, open] = ['', '', '', ''];
  const ours = (...args: string[]) => cli({ workspace: hermes.root }, ...args);
  const mine = (word: string) => idsOf(ours('search', '--mine', word).hits);
  const promptsOf = (id: string) =>
    ours('show', id).turns.flatMap(({ entries }) =>
      entries.flatMap(({ kind, text }) => (kind === 'prompt' ? text : [])),
    );
  const deletedBy = async (work: () => Promise<unknown>) => {
    const before = hermes.ids();
    await work();
    const left = hermes.ids();
    return before.filter((id) => !left.includes(id));
  };

  before(async () => {
    model = await new HermesModel().start();
    hermes = new HermesProgram(scratchFolder(), model.url);
    let replies = 0;
    const say = (line: string): [string, string] => [line, `reply ${++replies}.`];
    await hermes.chat([
      ...steps.map(say),
      ['/compress', 'Compressed'],
      say('Now count the pallets'),
      ['/branch', 'Branched'],
      say('Try a landscape layout'),
      ['/new now', 'New session'],
      say('Start the rhubarb diary'),
      ['Ask me which database', QUESTION],
      say('Always use the persimmon database'),
      say('/learn how we pack the quinces'),
    ]);
    await hermes.shell('hermes chat -Q -q "Which port does the till use?"');
    [compacted, branch, diary, open] = hermes.column('SELECT id FROM sessions ORDER BY started_at');
    for (const id of [compacted, diary, open]) hermes.age(id, 120);
    await hermes.chat([['And water the seedlings', `reply ${model.replies + 1}.`]], '--resume', diary);
  });

  after(() => {
    hermes?.stop();
    model?.stop();
  });

  it('has each turn once after its compaction and its branch, and only what was typed as ours', () => {
    assert.ok(hermes.column(`SELECT id FROM messages WHERE session_id = '${compacted}' AND compacted`).length > 0);
    const turns = Object.fromEntries(ours('list').sessions.map(({ id, turns }) => [id, turns]));
    assert.deepEqual(turns, { [compacted]: 8, [branch]: 1, [diary]: 4, [open]: 1 });
    assert.deepEqual(promptsOf(compacted), [...steps, 'Now count the pallets']);
    assert.deepEqual(promptsOf(diary), [
      ...['Start the rhubarb diary', 'Ask me which database', 'Always use the persimmon database'],
      ...['how we pack the quinces', 'And water the seedlings'],
    ]);
    assert.deepEqual(['hazels', 'persimmon', 'importer', 'reusable'].map(mine), [[compacted], [diary], [], []]);
  });

  it('has no pins, so Pin hands over nothing and keeps a copy', async () => {
    await assert.rejects(hermes.shell(`hermes sessions pin ${diary}`), { code: 2 });
    const { exit, handover, copied } = ours('pin', diary);
    assert.deepEqual([exit, handover, copied], [0, undefined, [diary]]);
  });

  it('deletes what our preview names, a pinned session of today among them, and we read the copies', async () => {
    const before = [compacted, diary].map(promptsOf);
    // Each test has a data folder of its own.
    ours('pin', diary);
    const { remove, handover, copied } = ours('prune', '--archive', '--apply');
    assert.deepEqual([idsOf(remove), copied, handover.uncopied], [[compacted, diary].sort(), [compacted], []]);
    const [dryRun, real] = handover.commands;
    assert.deepEqual((await hermes.shell(dryRun)).match(/\d{8}_\d{6}_\w+/g)?.sort(), idsOf(remove));
    assert.deepEqual(await deletedBy(() => hermes.shell(real)), idsOf(remove));
    assert.deepEqual([compacted, diary].map(promptsOf), before);
    assert.deepEqual(mine('seedlings'), [diary]);
  });

  it('goes on with a session by the command that Resume gives', async () => {
    const { command } = ours('resume', branch);
    await hermes.chatWith(['sh', '-c', command], [['Where were we', `reply ${model.replies + 1}.`]]);
    assert.ok(model.inputs.some((input) => /landscape layout.*Where were we/.test(input)));
    assert.ok(promptsOf(branch).includes('Where were we'));
  });

  it('runs the compaction that we hand over', async () => {
    assert.match(await hermes.shell(ours('compact').handover.commands[0]), /Optimized/);
  });

  it('deletes at its start just what we mark as at risk', async () => {
    const check = async (expected: string[]) => {
      assert.deepEqual(idsOf(ours('list').sessions.filter(({ atRisk }) => atRisk)), expected);
      assert.deepEqual(await deletedBy(() => hermes.startAfterADay()), expected);
    };
    hermes.age(branch, 120);
    await hermes.chat([['Make it portrait', `reply ${model.replies + 1}.`]], '--resume', branch);
    hermes.configure({ auto_prune: true, retention_days: null });
    await check([]);
    hermes.configure();
    assert.equal(ours('auto', 'on').exit, 0);
    await check([branch]);
  });
});
