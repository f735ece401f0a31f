import * as z from 'zod';
import { groupBy } from '../../core/items';
import { LIST, type Connection, type Parameter } from '../../system/sqlite/connection';
import { maybeText } from '../../system/sqlite/values';
import type { Choices } from '../abilities';
import { atLeast, readLimit } from '../limits';
import { hasTable, INDEX } from './schema';

// `sessions_fts`, the owner's search index: a row for each session, message and tool call, with no triggers.

/** Of a row in the table behind the index. A tool call's row has its name, and the others go with the messages. */
export const IS_CALLS_ROW = '(coalesce(octet_length(c3), 0) > 0)';

export const snippetBytesOf = ({ snippetBytes }: Choices = {}): number =>
  readLimit({ snippetBytes }, 'snippetBytes', atLeast(4), 2000);

/** SQL for the start of `content`, shortened to a whole character. In SQL, so that its bytes pass unchanged. */
function snippet(maxBytes: number): string {
  const bytes = 'CAST(content AS BLOB)';
  const continues = (back: number): string => `substr(${bytes}, ${maxBytes + 1 - back}, 1) BETWEEN x'80' AND x'bf'`;
  const length = `CASE WHEN NOT ${continues(0)} THEN 0 WHEN NOT ${continues(1)} THEN 1 WHEN NOT ${continues(2)} THEN 2 ELSE 3 END`;
  return `CASE WHEN octet_length(content) <= ${maxBytes} THEN content ELSE CAST(substr(${bytes}, 1, ${maxBytes} - ${length}) AS TEXT) END`;
}

/** In the order in which the owner indexes them. */
export const INDEXED = ['sessions', 'session_messages', 'session_tool_calls'] as const;

/** Indexes the rows of one table that match a condition, and returns how many. Those whose session is gone are left out. */
export function indexRows(
  connection: Connection,
  table: (typeof INDEXED)[number],
  snippetBytes: number,
  condition: string,
  ...parameters: Parameter[]
): number {
  const columns = {
    sessions: "id, agent_definition_name, '', ''",
    session_messages: `session_id, '', ${snippet(snippetBytes)}, ''`,
    session_tool_calls: "session_id, '', '', tool_name",
  };
  const hasSession = table === 'sessions' || 'EXISTS (SELECT 1 FROM db.sessions WHERE sessions.id = session_id)';
  const sql = `INSERT INTO ${INDEX} (session_id, agent_definition_name, content, tool_name)
    SELECT ${columns[table]} FROM db.${table} WHERE ${condition} AND ${hasSession} ORDER BY rowid`;
  return connection.run(sql, ...parameters);
}

/** The search for a session's index rows. */
export const phraseOf = (id: string): string => `session_id : "${id.replaceAll('"', '""')}"`;

/**
 * The rowids of a session's index rows. A match on its id finds them without the full scan that makes the owner's
 * prune quadratic. An id with no word in it matches nothing, so where rows are `expected` the scan remains.
 */
export function indexRowsOf(connection: Connection, id: string, expected?: number): number[] {
  if (!hasTable(connection, INDEX)) return [];
  const select = `SELECT rowid FROM ${INDEX} WHERE session_id = ?`;
  const matched = connection.column(z.number(), `${select} AND ${INDEX} MATCH ?`, id, phraseOf(id));
  return matched.length >= (expected ?? 1) ? matched : connection.column(z.number(), select, id);
}

/** Those of a gone session that go with its rows in this table. */
export function indexRowsOfOrphans(connection: Connection, id: string, table: string, expected?: number): number[] {
  const rowids = indexRowsOf(connection, id, expected);
  const own = `SELECT id FROM ${INDEX}_content WHERE id IN ${LIST} AND ${IS_CALLS_ROW} = ${table === 'session_tool_calls'}`;
  return rowids.length === 0 ? [] : connection.column(z.number(), own, JSON.stringify(rowids));
}

/** One index row for each of these tool calls, as far as there are any. Rows of the same tool are all alike. */
export function indexRowsOfCalls(
  connection: Connection,
  id: string,
  calls: readonly number[],
  expected?: number,
): number[] {
  const rowids = indexRowsOf(connection, id, expected);
  if (rowids.length === 0) return [];
  const row = z.object({ rowid: z.number(), name: maybeText });
  const names = (table: string, ids: readonly number[]) =>
    connection.all(
      row,
      `SELECT rowid AS rowid, tool_name AS name FROM ${table} WHERE rowid IN ${LIST} AND tool_name != ''`,
      JSON.stringify(ids),
    );
  const wanted = new Map<string | null, number>();
  for (const { name } of names('session_tool_calls', calls)) wanted.set(name, (wanted.get(name) ?? 0) + 1);
  return names(INDEX, rowids).flatMap(({ rowid, name }) => {
    const left = wanted.get(name) ?? 0;
    wanted.set(name, left - 1);
    return left > 0 ? rowid : [];
  });
}

/**
 * The index rows that go when a session loses its messages up to the id `last`. Nothing ties a row to its message, and
 * the host's cap on its length is not stored. So each message that stays keeps the longest row that it begins with.
 */
export function indexRowsOfTrim(connection: Connection, id: string, last: number): number[] {
  const rowids = indexRowsOf(connection, id);
  if (rowids.length === 0) return [];
  const text = z
    .instanceof(Uint8Array)
    .nullable()
    .transform((bytes) => Buffer.from(bytes ?? []).toString('latin1'));
  const rows = connection.all(
    z.object({ rowid: z.number(), text }),
    `SELECT id AS rowid, CAST(c2 AS BLOB) AS text FROM ${INDEX}_content
     WHERE id IN ${LIST} AND coalesce(c1, '') = '' AND coalesce(c3, '') = '' ORDER BY id`,
    JSON.stringify(rowids),
  );
  const unclaimed = groupBy(rows, (row) => row.text);
  const lengths = [...new Set(rows.map((row) => row.text.length))].sort((a, b) => b - a);
  // The row of an agent or a tool without a name looks like that of an empty message.
  const staying = `SELECT substr(CAST(content AS BLOB), 1, ?3) FROM session_messages WHERE session_id = ?1 AND id > ?2
    UNION ALL SELECT NULL FROM sessions WHERE id = ?1 AND agent_definition_name = ''
    UNION ALL SELECT NULL FROM session_tool_calls WHERE session_id = ?1 AND tool_name = ''`;
  for (const head of connection.column(text, staying, id, last, lengths[0] ?? 0))
    lengths.some((length) => length <= head.length && unclaimed.get(head.slice(0, length))?.pop());
  return [...unclaimed.values()].flat().map(({ rowid }) => rowid);
}

export function reindexSession(connection: Connection, id: string, snippetBytes: number, expected?: number): number {
  if (!hasTable(connection, INDEX)) return 0;
  connection.run(`DELETE FROM ${INDEX} WHERE rowid IN ${LIST}`, JSON.stringify(indexRowsOf(connection, id, expected)));
  return INDEXED.reduce(
    (sum, table) =>
      sum + indexRows(connection, table, snippetBytes, table === 'sessions' ? 'id = ?' : 'session_id = ?', id),
    0,
  );
}
