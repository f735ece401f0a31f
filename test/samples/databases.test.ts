import assert from 'node:assert/strict';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { helps, isLow } from '../../src/core/advice';
import { formatSize, MIB } from '../../src/core/sizes';
import { cli, idsOf } from '../support/cli';
import { scratchFolder, writeFile } from '../support/scratch';
import { execIn } from '../support/sqlite';
import { TinyStore } from '../support/tinyagents-store';
import { unpackSample } from './unpack';

describe('tinyagents', () => {
  const open = () => {
    const { workspace, expected } = unpackSample('tinyagents');
    const store = new TinyStore(workspace);
    return { store, expected, run: (...args: string[]) => cli(store, ...args, '--now', expected.now) };
  };
  const assertHits = (store: TinyStore, hits: Record<string, string[]>): void => {
    for (const [query, ids] of Object.entries(hits)) assert.deepEqual(store.hits(query), ids, query);
  };

  it('prunes 14 sessions, 4 events and 1 telemetry row, and undoes that exactly', () => {
    const { store, expected, run } = open();
    const before = store.dump();
    const { removedRows, remove } = run('prune', '--apply');
    const kept = expected.productDifferences.keptByProduct;
    assert.deepEqual(
      idsOf(remove.filter(({ kind }) => kind === 'session')),
      expected.pruneSessions.deleted.filter((id) => !kept.includes(id)),
    );
    assert.deepEqual([removedRows.sessions, removedRows.run_events, removedRows.run_telemetry], [14, 4, 1]);
    for (const [table, count] of Object.entries(store.counts()))
      assert.equal(count, expected.before[table] - (removedRows[table] ?? 0));
    for (const id of expected.pruneSessions.parentSetToNull)
      assert.deepEqual(store.column('SELECT parent_session_id FROM sessions WHERE id = ?', id), [null]);
    store.assertSound(['ghost-gone']);
    run('undo');
    assert.deepEqual(store.dump(), before);
    assertHits(store, expected.searchBefore);
  });

  it('frees what it estimates to within four pages, and counts just that', () => {
    const { store, run } = open();
    const before = fs.statSync(store.file).size;
    const { reclaimBytes } = run('status', '--max-age-days', '3').advice;
    run('prune', '--apply', '--max-age-days', '3');
    run('trash', '--empty');
    run('compact', '--apply');
    const freed = before - fs.statSync(store.file).size;
    assert.ok(Math.abs(freed - reclaimBytes) <= 4 * 4096, `${reclaimBytes} for ${freed}`);
    assert.equal(run('history').totals.freedBytes, freed);
  });

  it('trims, leaving 175 index rows', () => {
    const { store, expected, run } = open();
    assert.equal(run('trim', 'trim-me', '--keep-last', '2', '--apply').removedMessages, expected.trim.returned);
    assert.deepEqual(store.counts(), { ...expected.trim.after, sessions_fts: 175 });
    assert.deepEqual(
      [store.hits('aardvark'), store.column("SELECT message_id FROM session_tool_calls WHERE session_id = 'trim-me'")],
      [[], [null]],
    );
  });

  it("reindexes to the owner's rows and hits, all of which our search finds too", () => {
    const { store, expected, run } = open();
    assert.equal(run('reindex').indexedRows, expected.reindex.returned);
    assertHits(store, expected.reindex.search);
    const lengths = store.column(
      "SELECT octet_length(content) FROM sessions_fts WHERE session_id = 'long-multibyte' AND length(content) > 500",
    );
    assert.deepEqual(lengths, expected.reindex.longMultibyteSnippetBytes);
    for (const query of ['zeppelin', 'quokka', 'headword', 'C++', 'resume cafe', 'ПОИСКА', '検索']) {
      const ours = idsOf(run('search', query, '--limit', '500').hits);
      assert.deepEqual(
        expected.reindex.search[query].filter((id) => !ours.includes(id)),
        [],
        query,
      );
    }
  });
});

describe('tinyagents-real', () => {
  const open = () => {
    const { workspace, expected } = unpackSample('tinyagents-real');
    const store = new TinyStore(workspace);
    return { store, expected, run: (...args: string[]) => cli(store, ...args, '--now', expected.now) };
  };

  it('prunes what its own retention did, but for the resumed session and the paused run, and undoes that exactly', () => {
    const { store, expected, run } = open();
    const before = store.dump();
    const { remove } = run('prune', '--apply');
    assert.deepEqual(
      idsOf(remove.filter(({ kind }) => kind === 'session')),
      expected.ownRetention.removedSessions.filter((id) => id !== 'old-resumed'),
    );
    assert.deepEqual(store.column('SELECT DISTINCT run_id FROM run_events ORDER BY 1'), [
      'run-old-paused',
      ...Object.keys(expected.ownRetention.runEventsAfter),
    ]);
    assert.equal(run('list').sessions.find(({ id }) => id === 'late-child').parentId, 'old-parent');
    run('undo');
    assert.deepEqual(store.dump(), before);
  });

  it('forgets a pruned session with its subagents, and leaves none of their words in the trash', () => {
    const { store, run } = open();
    run('prune', '--apply');
    assert.deepEqual(run('forget', 'old-parent', '--apply').forgotten.sort(), [
      'late-child',
      'old-child',
      'old-parent',
    ]);
    const trash = path.join(store.root, '.keeper/trash');
    const [batch] = fs.readdirSync(trash);
    assert.doesNotMatch(fs.readFileSync(path.join(trash, batch), 'latin1'), /quince|Plan the orchard/);
  });
});

describe('hermes', () => {
  const open = () => {
    const sample = unpackSample('hermes');
    return { ...sample, run: (...args: string[]) => cli(sample, ...args, '--now', sample.expected.now) };
  };

  it("gives Hermes' last activity, selection, estimate and hits, and leaves state.db as it was", () => {
    const { workspace, expected, run } = open();
    const before = fs.readFileSync(path.join(workspace, 'state.db'));
    const lastActive = run('list').sessions.map(({ id, updatedAt }) => [id, updatedAt && Date.parse(updatedAt) / 1000]);
    assert.deepEqual(Object.fromEntries(lastActive), expected.lastActive);
    const { remove, handover } = run('prune');
    assert.deepEqual(idsOf(remove), expected.autoPrune.selected);
    assert.deepEqual(handover.caveats.join('\n').match(/(?<=^• )[^:]+/gm), [
      ...['pin-head-2 (pinned)', 'pin-head-3 (pinned)'],
      ...['inherit-1', 'live-chain-1', 'live-chain-2', 'pin-tip-1'],
    ]);
    assert.deepEqual(idsOf(run('list').sessions.filter(({ problem }) => problem)), expected.autoPrune.skippedBusy);

    const { advisor } = expected;
    const { advice, storeBytes, sessionBytes } = run('status');
    assert.deepEqual(
      [
        advice.prunableSessions,
        advice.totalSessions,
        storeBytes,
        sessionBytes,
        remove.reduce((sum, { bytes }) => sum + bytes, 0),
      ],
      [
        advisor.prunableSessions,
        advisor.totalSessions,
        advisor.dbBytes,
        advisor.totalMessageBytes,
        advisor.prunableMessageBytes,
      ],
    );
    // Hermes' own estimate also counts the pages that an empty database has.
    const copy = path.join(scratchFolder(), 'state.db');
    fs.writeFileSync(copy, before);
    const due = `('${expected.autoPrune.selected.join("', '")}')`;
    execIn(
      copy,
      `PRAGMA foreign_keys = OFF; DELETE FROM session_admissions; DELETE FROM worker_executions;
      DELETE FROM messages WHERE session_id IN ${due}; DELETE FROM sessions WHERE id IN ${due};
      INSERT INTO messages_fts (messages_fts) VALUES ('optimize');
      INSERT INTO messages_fts_trigram (messages_fts_trigram) VALUES ('optimize'); VACUUM`,
    );
    const freed = before.length - fs.statSync(copy).size;
    assert.ok(Math.abs(freed - advice.reclaimBytes) <= 4 * 4096, `${advice.reclaimBytes} for ${freed}`);
    // Our own index has what Hermes' still lacks, and leaves out what was undone.
    // Hermes' own index ends before `tailword`, but ours has the end of each output too.
    const hits = { ...expected.search, tailword: ['old-1'], quokka: ['not-indexed'], otter: [] };
    for (const [query, ids] of Object.entries(hits))
      assert.deepEqual([...new Set(idsOf(run('search', query).hits))], ids, query);

    for (const [days, ids] of Object.entries(expected.selectedAtOtherRetentions)) {
      writeFile(path.join(workspace, 'config.yaml'), `sessions: {retention_days: ${days}}`);
      assert.deepEqual(idsOf(run('prune').remove), ids, days);
    }
    assert.deepEqual(fs.readFileSync(path.join(workspace, 'state.db')), before);
  });

  it("agrees with the figures of Hermes' advisor", () => {
    const { workspace, expected, run } = open();
    const { low, helpsCases, sizes, retention } = expected.advisor;
    const diskOf = ({ free, total }) => ({ freeBytes: free, totalBytes: total });
    for (const each of low) assert.equal(isLow(diskOf(each)), each.low);
    for (const each of helpsCases) {
      const estimate = {
        prunableSessions: each.prunable,
        prunableOthers: 0,
        totalSessions: 1,
        reclaimBytes: each.reclaim,
      };
      assert.equal(helps(estimate, diskOf(each)), each.helps);
    }
    // Below 1 MB, we show kilobytes and bytes.
    for (const [bytes, text] of sizes) if (bytes >= MIB) assert.equal(formatSize(bytes), text);
    for (const [value, days] of retention) {
      writeFile(path.join(workspace, 'config.yaml'), JSON.stringify({ sessions: { retention_days: value } }));
      assert.equal(run('status').policy.retentionDays, days);
    }
  });
});
