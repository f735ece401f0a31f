import assert from 'node:assert/strict';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { TotalsCounter } from '../../src/core/transcript/model';
import { survey } from '../../src/keeper/library/survey';
import { cli, idsOf } from '../support/cli';
import { ask, contextOf, pruneNow, targetOf } from '../support/keeper';
import { passagesOf, removeNow, tryEveryRoute } from '../support/routes';
import { bytesUnder, snapshot } from '../support/scratch';
import { unpackSample } from './unpack';

describe('Codex', () => {
  function unpack() {
    const { workspace, expected } = unpackSample('codex');
    return { store: { kind: 'codex', workspace, root: path.join(workspace, expected.root) }, expected };
  }

  it('gives the expected sessions, prompts and tokens', async () => {
    const { store, expected } = unpack();
    const { sessions, bytes } = await survey(contextOf(store));
    assert.deepEqual(idsOf(sessions), idsOf(expected.sessions));
    assert.equal(bytes, bytesUnder(store.root));
    for (const wanted of expected.sessions) {
      const { id, relation, parent } = wanted;
      const session = sessions.find((each) => each.id === id)!;
      const passages = await passagesOf(store, id);
      const counter = new TotalsCounter();
      for (const passage of passages) counter.add(passage);
      const entries = passages.flatMap((passage) => passage.entries);
      const { inputTokens, outputTokens, badLines, unknownLines } = counter.totals;
      assert.deepEqual(
        {
          ...{ project: session.project, turns: session.turns, updatedAt: session.updatedAt, bytes: session.bytes },
          ...{ parentId: session.parentId, needs: session.needs, isPinned: session.pin?.by === 'owner' },
          ...{ inputTokens, outputTokens, badLines, unknownLines },
          title: contextOf(store).store.titleOf(id),
          prompts: entries.filter(({ kind }) => kind === 'prompt').map(({ text }) => text),
          compactions: entries.filter(({ kind, text }) => kind === 'note' && text.includes('condensed')).length,
        },
        {
          ...{ project: wanted.project, turns: wanted.turns, updatedAt: Date.parse(wanted.lastRecordAt) },
          bytes: bytesUnder(path.join(store.workspace, wanted.logs[0])),
          parentId: relation === 'subagent' ? parent : null,
          needs: relation === 'fork' ? [parent] : [],
          isPinned: wanted.pinnedByOwner,
          ...{ inputTokens: wanted.tokens.input, outputTokens: wanted.tokens.output },
          ...{ badLines: 0, unknownLines: undefined, prompts: wanted.prompts, compactions: wanted.compactions },
          title: wanted.name ?? wanted.firstPrompt,
        },
      );
    }
  });

  it('finds the expected words, and keeps no injected text', async () => {
    const { store, expected } = unpack();
    const scope = { first: [targetOf(store)] };
    await ask(store, 'prepareSearch', scope);
    const hitsFor = async (text: string) => idsOf((await ask(store, 'search', { ...scope, text, limit: 50 })).hits);
    for (const { id, search } of expected.sessions)
      for (const word of Object.values<string[]>(search).flat()) assert.ok((await hitsFor(word)).includes(id), word);

    const corpus = path.join(path.dirname(cli(store, 'backfill', '--apply').diary), 'corpus');
    const kept = fs
      .readdirSync(corpus)
      .map((name) => fs.readFileSync(path.join(corpus, name), 'utf8'))
      .join('');
    for (const { prompts, relation } of expected.sessions)
      for (const prompt of prompts) assert.equal(kept.includes(prompt), relation !== 'subagent', prompt);
    for (const words of expected.neverUserText)
      assert.deepEqual([kept.includes(words), await hitsFor(words)], [false, []], words);
  });

  it('is byte-identical after a prune and its undo, and after archiving and restoring', async () => {
    const { store, expected } = unpack();
    const files = () => snapshot(store.root, /^\.keeper|-(wal|shm)$/);
    const before = files();
    assert.equal((await pruneNow(store, { limits: { maxSessions: 1 } })).done.length > 3, true);
    await ask(store, 'undo');
    assert.deepEqual(files(), before);

    const all = idsOf(expected.sessions);
    const { done } = await removeNow(store, all, 'archive');
    assert.equal(done.length, 6, 'all but the pinned session and its subagent');
    await ask(store, 'restoreArchived', { items: done.map((id) => ({ id })) });
    // An archive keeps times in whole seconds, which is all that the sample has.
    assert.deepEqual(files(), before);

    const untouched = () => expected.neverTouch.map((name: string) => snapshot(path.join(store.workspace, name)));
    const first = untouched();
    await tryEveryRoute(store, all, (route) => assert.deepEqual(untouched(), first, route));
  });
});
