import assert from 'node:assert/strict';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { cli } from '../support/cli';
import { judgementsIn, transcriptOf } from '../support/kept-rows';
import { execIn, withDatabase } from '../support/sqlite';
import { TinyStore } from '../support/tinyagents-store';
import { unpackSample } from './unpack';

/** One sample has triggers that refuse some deletions. */
function emptyHermes(root: string): void {
  const file = `${root}/state.db`;
  const sql = "SELECT name FROM db.sqlite_master WHERE type = 'trigger'";
  const drops = withDatabase(file, (database) => database.prepare(sql).all()).map(
    ({ name }) => `DROP TRIGGER ${name};`,
  );
  execIn(file, `PRAGMA foreign_keys = OFF; ${drops.join('')} DELETE FROM messages; DELETE FROM sessions`);
}
const emptyTinyagents = (root: string) => new TinyStore(root).exec('DELETE FROM sessions; DELETE FROM sessions_fts');
function emptyOpenClaw(root: string): void {
  const tables = ['transcript_events', 'session_windows', 'session_transcript_archives'];
  execIn(
    `${root}/agent/openclaw-agent.sqlite`,
    `PRAGMA foreign_keys = OFF; ${tables.map((table) => `DELETE FROM ${table};`).join('')}`,
  );
  fs.rmSync(`${root}/sessions`, { recursive: true });
}

describe('copies of the sessions in databases', () => {
  for (const [sample, folder, empty] of [
    ['hermes', '', emptyHermes],
    ['hermes-real', '.hermes', emptyHermes],
    ['tinyagents', '', emptyTinyagents],
    ['tinyagents-real', '', emptyTinyagents],
    ['openclaw', '.openclaw/agents/main', emptyOpenClaw],
  ] as const)
    it(`read as the originals did: ${sample}`, () => {
      const store = { workspace: path.join(unpackSample(sample).workspace, folder) };
      const { copied, failed } = cli(store, 'keep-everything', 'on');
      assert.deepEqual([copied.length > 3, failed], [true, []]);
      const read = () => {
        const judgements = judgementsIn(store);
        return copied.map((id: string) => [transcriptOf(store, id).transcript, judgements[id]]);
      };
      const before = read();
      empty(store.workspace);
      assert.deepEqual([cli(store, 'list').sessions, read()], [[], before]);
    });

  it("restore all of tinyagents' own rows, index rows included", () => {
    const store = new TinyStore(unpackSample('tinyagents-real').workspace);
    const ids = store.column('SELECT id FROM sessions') as string[];
    const before = store.dump();
    cli(store, 'pin', ...ids);
    emptyTinyagents(store.workspace);
    assert.equal(cli(store, 'restore', ...ids).exit, 0);
    assert.deepEqual(store.dump(), before);
    store.assertSound();
  });
});
