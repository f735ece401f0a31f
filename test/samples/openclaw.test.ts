import assert from 'node:assert/strict';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { cli, idsOf } from '../support/cli';
import { snapshot } from '../support/scratch';
import { unpackSample } from './unpack';

describe('OpenClaw', () => {
  it('gives the expected sessions, hits and lines, and is byte-identical afterwards', () => {
    const { workspace, expected } = unpackSample('openclaw');
    const state = path.join(workspace, expected.root);
    const run = (...args: string[]) => cli({ workspace: state }, ...args, '--now', expected.now);
    const files = () => snapshot(state, /-(wal|shm)$/);
    const before = files();
    const all = [...expected.sessions, ...expected.deleted];
    const turnsOf = (sessions) => Object.fromEntries(sessions.map(({ id, turns }) => [id, turns]));
    assert.deepEqual(turnsOf(run('list').sessions), turnsOf(all));
    for (const { id, search } of all)
      for (const word of search) assert.deepEqual([...new Set(idsOf(run('search', word).hits))], [id], word);

    const corpus = path.join(path.dirname(run('backfill', '--apply').diary), 'corpus');
    const kept = fs
      .readdirSync(corpus)
      .map((name) => fs.readFileSync(path.join(corpus, name), 'utf8'))
      .join('');
    for (const line of expected.backfillHolds) assert.equal(kept.split(line).length, 2, line);
    for (const line of expected.backfillNeverHolds) assert.ok(!kept.includes(line), line);

    for (const line of ['status', 'prune', 'compact', 'reindex', 'sweep', 'free'])
      assert.equal(run(line).exit, 0, line);
    for (const line of ['prune', 'compact', 'clean', 'sweep', 'free']) cli({ workspace: state }, line, '--apply');
    assert.deepEqual(files(), before);
  });
});
