import assert from 'node:assert/strict';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { survey } from '../../src/keeper/library/survey';
import { contentsOf, hitsIn, passagesIn, textsOf, totalsOf } from '../support/claude-code-checks';
import { cli, idsOf } from '../support/cli';
import { contextOf, sessionOf } from '../support/keeper';
import { bytesUnder, snapshot } from '../support/scratch';
import { unpackSample } from './unpack';

describe('Claude Code', () => {
  let expected, workspace: string, store: { kind: string; root: string; workspace: string };
  beforeEach(() => {
    ({ workspace, expected } = unpackSample('claude-code'));
    store = { kind: 'claude-code', root: path.join(workspace, expected.root), workspace };
  });
  const run = (...args: string[]) => cli(store, ...args);

  it('gives the expected sessions, prompts and tokens, and changes nothing by looking', async () => {
    const before = snapshot(store.root);
    const listed = run('list').sessions;
    assert.deepEqual(idsOf(listed), idsOf(expected.sessions));
    for (const { id, name, firstPrompt, prompts, inheritedPrompts = [], tokens, ...facts } of expected.sessions) {
      const { title, turns, updatedAt, bytes } = listed.find((each) => each.id === id);
      const { project } = await sessionOf(store, id);
      assert.deepEqual(
        [title, project, turns, updatedAt],
        [name ?? firstPrompt, facts.project, facts.turns, facts.lastRecordAt],
      );
      const passages = await passagesIn(store, id);
      const typed = textsOf(passages, 'prompt').filter((text) => !text.startsWith('/'));
      assert.deepEqual(typed, [...inheritedPrompts, ...prompts]);
      assert.deepEqual(totalsOf(passages), {
        ...{ turns, badLines: 0, costUsd: null },
        inputTokens: tokens.input + tokens.cacheWrite + tokens.cacheRead,
        outputTokens: tokens.output,
      });
      assert.equal(
        textsOf(passages, 'note').filter((text) => text.includes('was compacted')).length,
        facts.compactions,
      );
      const files = [...facts.logs, ...facts.sideFiles].map((file) => bytesUnder(path.join(workspace, file)));
      assert.equal(
        bytes,
        files.reduce((sum, each) => sum + each),
      );
    }
    assert.equal((await survey(contextOf(store))).bytes, bytesUnder(store.root));
    assert.deepEqual(snapshot(store.root), before);
  });

  it('finds the expected words, also in the archive, and takes none of its own for the user’s', async () => {
    const hitsOf = (text: string, mine = false) => hitsIn(store, text, { mine });
    const check = async () => {
      for (const { id, search, subagents = [] } of expected.sessions)
        for (const word of [...Object.values(search), ...subagents.map((each) => each.search)].flat())
          assert.ok((await hitsOf(word)).includes(id), word);
      for (const word of [...expected.neverUserText, 'pelican']) assert.deepEqual(await hitsOf(word, true), [], word);
    };
    await check();

    const corpus = path.join(path.dirname(run('backfill', '--apply').diary), 'corpus');
    const kept = fs.readdirSync(corpus).map((name) => fs.readFileSync(path.join(corpus, name), 'utf8'));
    for (const word of [...expected.neverUserText, 'pelican']) assert.ok(!kept.join().includes(word), word);
    assert.equal(kept.join().split('Fix the rounding in the cart').length, 2, 'the fork does not repeat it');

    assert.equal(run('archive', ...idsOf(expected.sessions)).exit, 0);
    await check();
  });

  for (const route of ['prune', 'archive']) {
    it(`gives every file back byte for byte after ${route}`, () => {
      const ids = idsOf(expected.sessions);
      const [away, back] = route === 'prune' ? [['--max-size', '1B', '--apply'], ['undo']] : [ids, ['restore', ...ids]];
      const before = contentsOf(store.root);
      const untouched = () => expected.neverTouch.map((file) => snapshot(path.join(workspace, file)));
      const settings = untouched();
      assert.equal(run(route, ...away).exit, 0);
      assert.deepEqual(run('list').sessions, []);
      for (const { logs, sideFiles } of expected.sessions)
        for (const file of [...logs, ...sideFiles]) assert.ok(!fs.existsSync(path.join(workspace, file)), file);
      assert.equal(run('clean', '--apply').exit, 0);
      assert.equal(run(...back).exit, 0);
      assert.deepEqual(contentsOf(store.root), before);
      assert.deepEqual(untouched(), settings);
    });
  }
});
