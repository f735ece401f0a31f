import assert from 'node:assert/strict';
import * as path from 'node:path';
import { cli, idsOf } from '../support/cli';
import { unpackSample } from './unpack';

describe('a store that Hermes 0.19.0 wrote', () => {
  const open = () => {
    const { workspace, expected } = unpackSample('hermes-real');
    const store = { workspace: path.join(workspace, expected.root) };
    return { expected, run: (...args: string[]) => cli(store, ...args, '--now', expected.now) };
  };

  it('has the turns that were typed, and none of its own text among them', () => {
    const { expected, run } = open();
    const listed = new Map(run('list').sessions.map(({ id, turns }) => [id, turns]));
    for (const { id, turns } of expected.sessions.filter(({ profile }) => profile === 'default'))
      assert.deepEqual([listed.get(id), run('show', id).turnCount], [turns, turns], id);
    const mine = (word: string) => run('search', '--mine', word).hits.length;
    for (const word of expected.neverUserText) assert.equal(mine(word), 0, word);
    for (const word of ['persimmon', 'hazels', 'peas', 'euros', '"this label"']) assert.equal(mine(word), 1, word);
  });

  it('previews what its prune took, and marks what its auto-prune took', () => {
    const { expected, run } = open();
    assert.deepEqual(idsOf(run('prune').remove), expected.ownerPrunes.dryRun);
    run('auto', 'on');
    assert.deepEqual(idsOf(run('list').sessions.filter(({ atRisk }) => atRisk)), expected.ownerPrunes.autoPrune);
  });
});
