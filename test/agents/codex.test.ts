import assert from 'node:assert/strict';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { commandLine } from '../../src/core/shell';
import { survey } from '../../src/keeper/library/survey';
import { idsOf } from '../support/cli';
import { ask, contextOf, pruneNow, sessionOf } from '../support/keeper';
import { passagesOf, removeNow, tryEveryRoute } from '../support/routes';
import { eventually, scratchFolder } from '../support/scratch';
import { withDatabase } from '../support/sqlite';
import { CodexModel, DELEGATE, DELEGATED, USAGE } from './codex-model';
import { CodexProgram } from './codex-program';

// The tests run in order, on one store that the real program writes.

describe('the real Codex', function () {
  this.bail(true);
  let model: CodexModel;
  let codex: CodexProgram;
  let store: { kind: string; root: string; workspace: string };
  let [parent, subagent, fork, lone] = ['', '', '', ''];
  const ours = async () => idsOf((await survey(contextOf(store))).sessions);
  const its = () => codex.serve((server) => server.listed());
  const pruneAllButOne = async () => (await pruneNow(store, { limits: { maxSessions: 1 } })).done.sort();

  /** Codex must list each session, and send the model its earlier turns when it goes on. */
  const assertResumes = (earlier: Record<string, string>) =>
    codex.serve(async (server) => {
      const listed = await server.listed();
      for (const [threadId, words] of Object.entries(earlier)) {
        assert.ok(listed.includes(threadId), words);
        await server.call('thread/resume', { threadId });
        await server.say(threadId, `Go on with ${threadId}.`);
        assert.ok(model.inputs.findLast((input) => input.includes(`Go on with ${threadId}.`))?.includes(words), words);
      }
    });
  const assertFamilyResumes = () =>
    assertResumes({ [parent]: 'Plant quinces.', [subagent]: DELEGATED, [fork]: 'Plant quinces.' });

  // Each test has a new data folder, which does not know the id that an earlier one left in the store.
  beforeEach(() => ask(store, 'startAfresh'));

  before(async () => {
    model = await new CodexModel().start();
    const home = scratchFolder();
    codex = new CodexProgram(home, model.url);
    store = { kind: 'codex', root: codex.root, workspace: home };
    await codex.serve(async (server) => {
      parent = (await server.call('thread/start', { cwd: codex.project })).thread.id;
      await server.say(parent, 'Plant quinces.');
      await server.call('thread/revert', { threadId: parent, beforeTurnId: await server.say(parent, 'Fell them.') });
      await server.say(parent, DELEGATE);
      const isAnother = ({ method, params }) => method === 'turn/completed' && params.threadId !== parent;
      subagent = (await eventually(() => server.received.find(isAnother))).params.threadId;
      await server.call('thread/name/set', { threadId: parent, name: 'Orchard plan' });
      fork = (await server.call('thread/fork', { threadId: parent })).thread.id;
      await server.say(fork, 'Try medlars.');
    });
    lone = await codex.exec('Sweep the yard.');
  });

  after(() => model?.stop());

  it('lists the sessions that its own list has, with their names, ties and tokens', async () => {
    assert.deepEqual(await ours(), await its());
    assert.equal(contextOf(store).store.titleOf(parent), 'Orchard plan');
    assert.deepEqual((await sessionOf(store, fork)).needs, [parent]);
    assert.equal((await sessionOf(store, subagent)).parentId, parent);
    const passages = (await Promise.all((await ours()).map((id) => passagesOf(store, id)))).flat();
    const sum = (count: (passage: (typeof passages)[number]) => number | undefined) =>
      passages.reduce((total, passage) => total + (count(passage) ?? 0), 0);
    assert.equal(
      sum(({ usage }) => usage?.inputTokens),
      model.inputs.length * USAGE.input_tokens,
    );
    assert.equal(
      sum(({ badLines, unknownTypes = [] }) => badLines + unknownTypes.length),
      0,
    );
  });

  it('lists and resumes a session, its fork and its subagent after our prune and undo', async () => {
    assert.deepEqual(await pruneAllButOne(), [parent, subagent, fork].sort());
    assert.deepEqual(await its(), [lone]);
    await ask(store, 'undo');
    await assertFamilyResumes();
  });

  it('lists and resumes them after we archive and restore them, and a fork that is restored alone', async () => {
    assert.equal((await removeNow(store, [parent, fork], 'archive')).done.length, 3);
    assert.deepEqual(await its(), [lone]);
    await ask(store, 'restoreArchived', { items: [{ id: fork }] });
    await assertResumes({ [fork]: 'Plant quinces.' });
    await ask(store, 'restoreArchived', { items: [{ id: subagent }] });
    await assertFamilyResumes();
  });

  it('still resumes a fork after a prune that it outlasts', async () => {
    await codex.exec('resume', fork, 'Water the medlars.');
    assert.deepEqual(await pruneAllButOne(), [lone]);
    await assertResumes({ [fork]: 'Plant quinces.' });
    await ask(store, 'undo');
  });

  it('keeps a session that it has open, and its log database, on every route', async () => {
    const newest = await codex.exec('Oil the gate.');
    await codex.serve(async (server) => {
      await server.call('thread/resume', { threadId: lone });
      assert.equal((await sessionOf(store, lone)).state, 'live');
      const logs = fs.readdirSync(codex.root).filter((name) => name.startsWith('logs_'));
      const files = [
        contextOf(store).store.pathOf({ id: lone, kind: 'session' }),
        ...logs.map((name) => path.join(codex.root, name)),
      ];
      await tryEveryRoute(store, [lone], (route) => assert.ok(files.every(fs.existsSync), route));
      await server.say(lone, 'Sweep the shed.');
    });
    assert.deepEqual(await ours(), [lone, newest].sort());
    await assertResumes({ [lone]: 'Sweep the shed.' });
  });

  it('has a pin that we honour, and runs on after we clean', async () => {
    await codex.serve(async (server) => {
      const [pinned] = (await server.call('threadSection/list', {})).data;
      await server.call('thread/section/move', { threadId: lone, sectionId: pinned.id });
    });
    assert.equal((await sessionOf(store, lone)).pin?.by, 'owner');
    const { token } = await ask(store, 'openPreview', { of: 'policy', sessions: false, leftovers: true });
    const { done } = await ask(store, 'applyPreview', { token, operation: 'clean', permanent: true });
    assert.ok(done.some((name) => name.startsWith('logs_')));
    await assertResumes({ [lone]: 'Sweep the yard.' });
  });

  it('runs the deletion that we hand over, which clears its second copy up to a revert', async () => {
    const history = fs.readdirSync(codex.root).find((name) => /^thread_history_\d+\.sqlite$/.test(name))!;
    const stillCopied = () =>
      withDatabase(path.join(codex.root, history), (database) => {
        const items = JSON.stringify(database.prepare('SELECT item_json FROM db.thread_items').all());
        return ['Plant quinces.', 'Try medlars.', DELEGATE].filter((prompt) => items.includes(prompt));
      });
    assert.equal(stillCopied().length, 3);
    for (const command of contextOf(store).store.erasing!([parent, subagent, fork]).commands)
      await codex.shell(commandLine(command, 'posix'));
    // The logs are gone, and only a revert's own file tells Codex the id of the rows that came after it. A caveat says so.
    assert.deepEqual(stillCopied(), [DELEGATE]);
  });

  it('reads the memories that were added to its project', async () => {
    await ask(store, 'rememberInProject', { texts: ['Always weigh the medlars.'], project: codex.project });
    await codex.exec('Good morning');
    assert.ok(model.inputs.findLast((each) => each.includes('Good morning'))?.includes('Always weigh the medlars.'));
  });
});
