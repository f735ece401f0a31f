import { t } from '@vscode/l10n';
import * as z from 'zod';
import { KeeperError } from '../../core/errors';
import { emptyReport, type Job } from '../../core/job';
import { MIB } from '../../core/sizes';
import type { Connection } from '../../system/sqlite/connection';
import type { DatabaseFile } from '../../system/sqlite/database-file';
import { assertRoom } from '../../system/sqlite/errors';
import { isSound } from '../../system/sqlite/integrity';
import type { Moment, Repaired } from '../abilities';
import { assertUnread, compactAfter } from './compacting';
import { beyondReindex, hasDamagedIndex } from './damage';
import { assertQuiet, emptyLog, isLong, writingTo } from './owner';
import { INDEXED, indexRows, reindexSession, snippetBytesOf } from './owner-index';
import { hasTable, INDEX, INDEX_TABLES, inRanges } from './schema';

const ROWS_AT_A_TIME = 2000;

/** In one transaction, so that a kill or Cancel leaves the old index. With `ids`, only those sessions' rows, unless it is damaged. */
export async function reindex(
  database: DatabaseFile,
  ids: readonly string[] | undefined,
  { job, choices }: Moment,
): Promise<Repaired> {
  const snippetBytes = snippetBytesOf(choices);
  const ownerIndexRows = hasDamagedIndex(database.path)
    ? await replace(database, snippetBytes, job)
    : await rewrite(database.path, ids, snippetBytes, job);
  return { ...emptyReport(), pinned: [], ownerIndexRows };
}

function rewrite(file: string, ids: readonly string[] | undefined, snippetBytes: number, job: Job): Promise<number> {
  return writingTo(file, async (connection) => {
    if (!hasTable(connection, INDEX))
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
      await assertQuiet(connection, job);
    assertRoom(file, 4 * (bytes + 100 * rows) + MIB);

    connection.exec('BEGIN IMMEDIATE');
    const written = ids
      ? ids.reduce((sum, id) => sum + reindexSession(connection, id, snippetBytes), 0)
      : await rebuild(connection, snippetBytes, rows, job);
    connection.exec('COMMIT');
    return written;
  });
}

/** No row can be deleted from a damaged index, so a new one takes its place. Compacting then drops the old one's pages. */
async function replace(database: DatabaseFile, snippetBytes: number, job: Job): Promise<number> {
  let written = 0;
  await compactAfter(database, job, async (connection) => {
    const definition = `SELECT substr(sql, instr(upper(sql), 'USING')) FROM db.sqlite_master WHERE name = ?`;
    const [using = ''] = connection.column(z.string(), definition, INDEX);
    const rows = INDEXED.reduce((sum, table) => sum + connection.number(`SELECT count(*) FROM ${table}`), 0);
    // A trial, since the index's damage could hide other damage, such as a page in use that is also listed as free.
    connection.exec('BEGIN IMMEDIATE');
    connection.abandon(INDEX_TABLES);
    if (!isSound(connection)) throw beyondReindex(database.path);
    connection.exec('ROLLBACK');

    await assertUnread(connection);
    connection.exec('BEGIN IMMEDIATE');
    connection.abandon(INDEX_TABLES);
    connection.run(`CREATE VIRTUAL TABLE db.${INDEX} ${using}`);
    written = await rebuild(connection, snippetBytes, rows, job);
    connection.exec('COMMIT');
    emptyLog(connection);
  });
  return written;
}

async function rebuild(connection: Connection, snippetBytes: number, expected: number, job: Job): Promise<number> {
  let done = 0;
  const inSteps = async (table: string, step: (first: number, last: number) => number): Promise<number> => {
    const before = done;
    await inRanges({ read: (query) => query(connection) }, table, ROWS_AT_A_TIME, job, (_, bounds) => {
      job.progress(Math.min(done >> 1, expected), expected);
      done += step(...bounds);
      return [];
    });
    return done - before;
  };
  const range = 'rowid BETWEEN ? AND ?';
  await inSteps(`${INDEX}_content`, (...bounds) => connection.run(`DELETE FROM ${INDEX} WHERE ${range}`, ...bounds));
  // With no text left, this clears whatever deleting left behind.
  connection.exec(`INSERT INTO ${INDEX} (${INDEX}) VALUES ('rebuild')`);
  let written = 0;
  for (const table of INDEXED)
    written += await inSteps(table, (...bounds) => indexRows(connection, table, snippetBytes, range, ...bounds));
  return written;
}
