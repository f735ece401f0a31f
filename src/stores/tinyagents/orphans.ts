import { t } from '@vscode/l10n';
import * as z from 'zod';
import { tableOf, type Item } from '../../core/items';
import { LIST, type Connection } from '../../system/sqlite/connection';
import { itemOf, setSchema, summaryOf } from './old-rows';
import { INDEX, instantOf, type Schema } from './schema';

// Messages and tool calls whose session is gone, as a delete with foreign keys off leaves them. Each gone session
// gives one item for each table.

export const ORPHAN_TABLES = ['session_messages', 'session_tool_calls'] as const;
type OrphanTable = (typeof ORPHAN_TABLES)[number];

const MARK = 'orphaned ';
const IS_ORPHAN = 'NOT EXISTS (SELECT 1 FROM sessions WHERE sessions.id = session_id)';
/** Of a row in the table behind the index. A tool call's row has its name, and the others go with the messages. */
export const IS_CALLS_ROW = '(coalesce(octet_length(c3), 0) > 0)';

export interface Orphans {
  item: Item;
  latestAt: number | null;
}

export const isOrphaned = ({ kind, fingerprint }: Item): boolean => kind === 'rows' && fingerprint.startsWith(MARK);

export const goneSessions = (connection: Connection, table: OrphanTable): string[] =>
  connection.column(
    z.string(),
    `SELECT session_id FROM (SELECT DISTINCT session_id FROM ${table}) WHERE typeof(session_id) = 'text' AND ${IS_ORPHAN}`,
  );

/** Its index rows are not counted here. */
export function orphansOf(
  connection: Connection,
  schema: Schema,
  table: OrphanTable,
  holder: string,
): Orphans | undefined {
  const sql = `SELECT ${summaryOf(schema, table)} FROM ${table} WHERE session_id = ? AND ${IS_ORPHAN}`;
  const [set] = connection.all(setSchema, sql, holder);
  if (!set?.count) return undefined;
  const title = table === 'session_messages' ? t`Messages of ${holder}` : t`Tool calls of ${holder}`;
  const item = itemOf(table, set, `${MARK}${set.sum} ${set.bytes}`, title);
  return { item: { ...item, holder, reasons: ['orphan'] }, latestAt: instantOf(set.latest) };
}

/** By table, or `undefined` if the session is back or its rows have changed. `indexRows` are all that it has. */
export function rowidsOfOrphans(
  connection: Connection,
  schema: Schema,
  item: Item,
  indexRows: readonly number[],
): Record<string, number[]> | undefined {
  const { holder = '' } = item;
  const table = tableOf(item) as OrphanTable;
  if (orphansOf(connection, schema, table, holder)?.item.fingerprint !== item.fingerprint) return undefined;
  const own = `SELECT id FROM ${INDEX}_content WHERE id IN ${LIST} AND ${IS_CALLS_ROW} = ${table === 'session_tool_calls'}`;
  return {
    [table]: connection.column(z.number(), `SELECT rowid FROM ${table} WHERE session_id = ?`, holder),
    [INDEX]: indexRows.length === 0 ? [] : connection.column(z.number(), own, JSON.stringify(indexRows)),
  };
}
