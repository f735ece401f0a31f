import { t } from '@vscode/l10n';
import * as z from 'zod';
import { Refusal } from '../../core/errors';
import { tableOf, totalBytes } from '../../core/items';
import type { Report } from '../../core/job';
import { refusal } from '../../core/wording/refusals';
import { LIST, quoteName, type Connection } from '../../system/sqlite/connection';
import { assertRoom } from '../../system/sqlite/errors';
import type { Moment } from '../abilities';
import { keptTable, type BatchFile, type KeptItem } from './batch-file';
import { inTurns, roomForTurns, writingTo } from './owner';
import { indexRows, reindexSession, snippetBytesOf } from './owner-index';
import { agreeIn, assertKnown, hasTable, INDEX, isTable, LINKS, TABLES } from './schema';

/**
 * Puts items back with their ids, links and index rows. The trash's `recover` then drops its copies. With `indexesAnew`,
 * the items are sessions that bring no index rows.
 */
export function bringBack(
  storeFile: string,
  batch: BatchFile,
  kept: readonly KeptItem[],
  { job, choices }: Moment,
  { indexesAnew = false } = {},
): Promise<Report> {
  const snippetBytes = snippetBytesOf(choices);
  // Sessions first, since other rows may belong to one.
  const items = kept
    .toSorted((a, b) => Number(b.kind === 'session') - Number(a.kind === 'session'))
    .map((item) => ({ ...item, rows: { all: item.rowCount } }));
  assertRoom(storeFile, roomForTurns(items) + totalBytes(items));
  return writingTo(storeFile, (connection) => {
    connection.attach('trash', batch.file, 'ro');
    connection.exec(`CREATE TEMP TABLE links AS SELECT * FROM trash.links;
      CREATE INDEX temp.by_child ON links (source, child); CREATE INDEX temp.by_parent ON links (source, parent)`);
    return inTurns(connection, items, job, (turn) => {
      const refused = new Map<(typeof turn)[number], unknown>();
      for (const item of turn) if (batch.isInStore(item)) refused.set(item, refusal('exists'));
      const wanted = turn.filter((item) => !refused.has(item));
      batch.mark(
        wanted.map(({ id }) => id),
        false,
      );
      connection.transaction(() => {
        assertKnown(connection);
        const returned = wanted.filter((item) => {
          const objection = objectionTo(connection, item);
          if (objection) refused.set(item, objection);
          else for (const table of Object.keys(TABLES)) insert(connection, table, [item.id]);
          return !objection;
        });
        const ids = returned.map(({ id }) => id);
        insert(connection, INDEX, ids);
        relink(connection, ids);
        if (indexesAnew) for (const id of ids) reindexSession(connection, id, snippetBytes, 0);
        for (const { id, holder } of returned)
          if (holder !== null && tableOf({ id }) === 'session_messages') indexTrimmed(connection, id, snippetBytes);
      });
      return refused;
    });
  });
}

const keptColumns = (connection: Connection, table: string): string[] =>
  connection.columnNames(keptTable(table), 'trash').filter((name) => !name.startsWith('keeper_'));

/** A trim by an earlier release saved no index rows. */
function indexTrimmed(connection: Connection, id: string, snippetBytes: number): void {
  const kept = (table: string): string => `trash.${keptTable(table)} WHERE keeper_item = ?`;
  const hasOwn = keptColumns(connection, INDEX).length > 0 && connection.has(kept(INDEX), id);
  if (!hasOwn && hasTable(connection, INDEX))
    indexRows(connection, 'session_messages', snippetBytes, `id IN (SELECT id FROM ${kept('session_messages')})`, id);
}

function objectionTo(connection: Connection, { id, holder }: KeptItem): Refusal | undefined {
  if (holder !== null && !connection.has('db.sessions WHERE id = ?', holder))
    return new Refusal('missing', t`Its session is not in the store. Restore that first.`);
  for (const table of Object.keys(TABLES).filter(isTable)) {
    const columns = keptColumns(connection, table);
    if (columns.length === 0) continue;
    if (!connection.hasColumns({ [table]: columns }))
      return new Refusal('changed', t`The columns of the table ${table} have changed since these rows were saved.`);
    const same = agreeIn(TABLES[table].key);
    const clashes = `trash.${keptTable(table)} kept JOIN db.${table} stored ON ${same} WHERE keeper_item = ?`;
    if (connection.has(clashes, id)) return refusal('exists');
  }
  return undefined;
}

/** Each row gets its old rowid where that is free, which keeps the owner's orderings. */
function insert(connection: Connection, table: string, ids: readonly string[]): void {
  const columns = keptColumns(connection, table).map(quoteName).join();
  if (columns === '' || !hasTable(connection, table)) return;
  const kept = `trash.${keptTable(table)}`;
  const isTaken = `EXISTS (SELECT 1 FROM db.${table} stored WHERE stored.rowid = keeper_rowid)`;
  const taken = JSON.stringify(
    connection.column(
      z.number(),
      `SELECT rowid FROM ${kept} WHERE keeper_item IN ${LIST} AND ${isTaken}`,
      JSON.stringify(ids),
    ),
  );
  connection.run(
    `INSERT INTO db.${table} (rowid, ${columns}) SELECT keeper_rowid, ${columns} FROM ${kept}
     WHERE keeper_item IN ${LIST} AND rowid NOT IN ${LIST} ORDER BY keeper_rowid`,
    JSON.stringify(ids),
    taken,
  );
  if (taken !== '[]')
    connection.run(`INSERT INTO db.${table} (${columns}) SELECT ${columns} FROM ${kept} WHERE rowid IN ${LIST}`, taken);
}

/** Clears references to rows that are still missing, and restores those whose two ends are back. */
function relink(connection: Connection, ids: readonly string[]): void {
  const returned = (table: string): string =>
    keptColumns(connection, table).length === 0
      ? '(SELECT NULL WHERE 0)'
      : `(SELECT id FROM trash.${keptTable(table)} WHERE keeper_item IN (SELECT value FROM json_each(?1)))`;
  const run = (sql: string): number => (sql.includes('?1') ? connection.run(sql, JSON.stringify(ids)) : 0);
  for (const { table, column, target } of LINKS) {
    const exists = (id: string): string => `EXISTS (SELECT 1 FROM db.${target} target WHERE target.id = ${id})`;
    run(
      `UPDATE db.${table} SET ${column} = NULL WHERE id IN ${returned(table)} AND NOT ${exists(`${table}.${column}`)}`,
    );
    for (const [end, rows] of [
      ['child', returned(table)],
      ['parent', returned(target)],
    ] as const) {
      run(`UPDATE db.${table} SET ${column} = link.parent FROM temp.links link
        WHERE link.source = '${table}' AND link.${end} IN ${rows} AND ${table}.id = link.child
          AND ${table}.${column} IS NULL AND ${exists('link.parent')}`);
    }
  }
}
