import { t } from '@vscode/l10n';
import { KeeperError } from '../../core/errors';
import { emptyReport, type Job } from '../../core/job';
import { MIB } from '../../core/sizes';
import type { Connection } from '../../system/sqlite/connection';
import type { DatabaseFile } from '../../system/sqlite/database-file';
import { assertRoom } from '../../system/sqlite/errors';
import type { CompactionPreview, Moment, Repaired } from '../abilities';
import { assertQuiet, isLong, writingTo } from './owner';
import { INDEXED, indexRows, reindexSession, snippetBytesOf } from './owner-index';
import { assertKnown, BEFORE_FIRST_ROW, INDEX, nextBound } from './schema';

const ROWS_AT_A_TIME = 2000;

/** In one transaction, so that a kill or Cancel leaves the old index. With `ids`, only those sessions' rows. */
export function reindex(file: string, ids: readonly string[] | undefined, { job, choices }: Moment): Promise<Repaired> {
  const snippetBytes = snippetBytesOf(choices);
  return writingTo(file, async (connection) => {
    const schema = assertKnown(connection);
    if (!schema.tables.has(INDEX))
      throw new KeeperError(
        'unsupported',
        t`${file} is too old to have a search index, and Session Keeper does not upgrade databases.`,
      );
    const count = (what: string, table: string): number => {
      const column = table === 'sessions' ? 'id' : table.startsWith(INDEX) ? 'c0' : 'session_id';
      const chosen = `?1 IS NULL OR ${column} IN (SELECT value FROM json_each(?1))`;
      return connection.number(`SELECT ${what} FROM ${table} WHERE ${chosen}`, ids ? JSON.stringify(ids) : null);
    };
    const rows = INDEXED.reduce((sum, table) => sum + count('count(*)', table), 0);
    const bytes = count(`total(min(octet_length(content), ${snippetBytes}))`, 'session_messages');
    // Count the old index rows too: deleting one costs as much as writing one.
    if (isLong({ rows: Math.max(rows, count('count(*)', `${INDEX}_content`)), bytes }))
      await assertQuiet(connection, schema, job);
    assertRoom(file, 4 * (bytes + 100 * rows) + MIB);

    connection.exec('BEGIN IMMEDIATE');
    const written = ids
      ? ids.reduce((sum, id) => sum + reindexSession(connection, schema, id, snippetBytes), 0)
      : await rebuild(connection, snippetBytes, rows, job);
    connection.exec('COMMIT');
    return { ...emptyReport(), pinned: [], ownerIndexRows: written };
  });
}

async function rebuild(connection: Connection, snippetBytes: number, expected: number, job: Job): Promise<number> {
  let done = 0;
  const inSteps = async (table: string, step: (after: number, bound: number) => number): Promise<number> => {
    const before = done;
    for (
      let after = BEFORE_FIRST_ROW, bound;
      (bound = nextBound(connection, table, after, ROWS_AT_A_TIME)) !== null;
      after = bound
    ) {
      job.progress(Math.min(done >> 1, expected), expected);
      await job.pause();
      done += step(after, bound);
    }
    return done - before;
  };
  const range = 'rowid > ? AND rowid <= ?';
  await inSteps(`${INDEX}_content`, (...bounds) => connection.run(`DELETE FROM ${INDEX} WHERE ${range}`, ...bounds));
  // With no text left, this clears whatever deleting left behind, or an index that had drifted from its text.
  connection.exec(`INSERT INTO ${INDEX} (${INDEX}) VALUES ('rebuild')`);
  let written = 0;
  for (const table of INDEXED)
    written += await inSteps(table, (...bounds) => indexRows(connection, table, snippetBytes, range, ...bounds));
  return written;
}

/** `VACUUM` writes what is in use twice: to a temporary file, and through the log. */
export function previewCompaction(database: DatabaseFile): CompactionPreview {
  const used = database.usedBytes();
  const { bytes } = database;
  return { bytes, slackBytes: Math.max(0, bytes - used), roomNeeded: 2 * used + MIB };
}

export async function compact(database: DatabaseFile, job: Job): Promise<{ before: number; after: number }> {
  const { bytes: before, roomNeeded } = previewCompaction(database);
  database.close();
  assertRoom(database.path, roomNeeded);
  await writingTo(database.path, async (connection) => {
    const schema = assertKnown(connection);
    await assertQuiet(connection, schema, job);
    const steps = ['VACUUM db'];
    if (schema.tables.has(INDEX)) steps.unshift(`INSERT INTO ${INDEX} (${INDEX}) VALUES ('optimize')`);
    for (const [position, step] of steps.entries()) {
      job.progress(position, steps.length);
      await job.pause();
      connection.exec(`${step}; PRAGMA db.wal_checkpoint(TRUNCATE)`);
    }
  });
  return { before, after: database.bytes };
}
