import { t } from '@vscode/l10n';
import * as z from 'zod';
import { KeeperError } from '../../core/errors';
import type { Job } from '../../core/job';
import { isoTime, parseTime } from '../../core/times';
import { quoteName, type Connection } from '../../system/sqlite/connection';
import type { Queryable } from '../../system/sqlite/database-file';
import { weightOf } from '../../system/sqlite/values';
import type { Selection } from '../database/exporting';

const NEWEST_VERSION = 7;

export const INDEX = 'sessions_fts';
/** With the tables in which FTS5 keeps it. */
export const INDEX_TABLES = ['', '_data', '_idx', '_content', '_docsize', '_config'].map((part) => INDEX + part);
export const FINISHED_SESSION = ['completed', 'failed', 'interrupted'];
export const IS_FINISHED_SESSION = `status IN ('${FINISHED_SESSION.join("', '")}')`;
const IS_FINISHED_RUN = "status IN ('completed', 'failed', 'cancelled', 'interrupted')";
/** The tables whose ids a `run_id` can name, and when a row of each has finished. */
const RUNS = { agent_runs: IS_FINISHED_RUN, workflow_runs: IS_FINISHED_RUN, agent_teams: "status = 'closed'" };

/** SQL for the ids of the runs, workflows and teams in this state: a query for each of those tables that there is. */
export const runsThatAre = (connection: Connection, state: 'finished' | 'unfinished'): string[] =>
  Object.entries(RUNS)
    .filter(([table]) => connection.hasColumns({ [table]: ['id', 'status'] }))
    .map(([table, isOver]) => `SELECT id FROM ${table} WHERE ${state === 'finished' ? '' : 'NOT'} ${isOver}`);

/** The tables that we remove rows from, parents first. A row is known by its `key`, and dated by its `time`. */
export const TABLES = {
  sessions: { key: ['id'], time: 'started_at' },
  session_messages: { key: ['id'], time: 'created_at' },
  session_tool_calls: { key: ['id'], time: 'created_at' },
  run_events: { key: ['run_id', 'sequence'], time: 'timestamp' },
  run_telemetry: { key: ['run_id'], time: 'updated_at' },
} as const;
export type Table = keyof typeof TABLES;
export const isTable = (name: string): name is Table => Object.hasOwn(TABLES, name);

/** What a copy of a session takes. The index is made anew from these, and runs belong to no session. */
export const SESSION_ROWS: readonly Selection[] = [
  // An id can be used again, and then the start tells the two sessions apart.
  { table: 'sessions', key: 'id', where: 'id = ?1', compared: ['started_at'] },
  { table: 'session_messages', key: 'id', where: 'session_id = ?1', compared: ['content', 'reasoning_content'] },
  {
    table: 'session_tool_calls',
    key: 'id',
    where: 'session_id = ?1',
    compared: ['tool_name', 'tool_input', 'tool_output'],
  },
];

/** SQL for "the row `stored` and the row `kept` agree in these columns". */
export const agreeIn = (columns: readonly string[]): string =>
  columns.map((column) => `stored.${column} = kept.${column}`).join(' AND ');

/** The references that become NULL when their target goes. */
export const LINKS = [
  { table: 'sessions', column: 'parent_session_id', target: 'sessions' },
  { table: 'session_tool_calls', column: 'message_id', target: 'session_messages' },
] as const;

const REQUIRED = {
  sessions: ['id', 'agent_definition_name', 'parent_session_id', 'status', 'turn_count', 'started_at', 'ended_at'],
  session_messages: ['id', 'session_id', 'role', 'content', 'created_at'],
  session_tool_calls: ['id', 'session_id', 'message_id', 'tool_name', 'created_at'],
};

/** It does not open the table, since a damaged index cannot be opened. */
export const hasTable = (connection: Connection, name: string): boolean =>
  connection.has("db.sqlite_master WHERE type = 'table' AND name = ?", name);

/** The tables of later versions and of hosts, and those that we only count. */
export const otherTablesOf = (connection: Connection): string[] =>
  connection
    .column(
      z.string(),
      `SELECT name FROM pragma_table_list WHERE schema = 'db' AND name NOT LIKE 'sqlite_%' AND type = 'table'`,
    )
    .filter((name) => !Object.hasOwn(REQUIRED, name));

/** Throws if it is no session database at all. */
export function readOnlyCauseOf(connection: Connection): string | null {
  const hasMarker = connection.hasColumns({ schema_version: ['id', 'version'] });
  const version = hasMarker ? connection.number('SELECT version FROM schema_version WHERE id = 1') : 0;
  const newer =
    version > NEWEST_VERSION
      ? t`This store is read-only because its schema, version ${version}, is newer than this Session Keeper knows.`
      : null;
  if (!connection.hasColumns(REQUIRED))
    throw new KeeperError('foreign', newer ?? t`${connection.file} is not a tinyagents session database.`);

  // We delete with foreign keys off, which is right only for the references that we know.
  const stranger = otherTablesOf(connection).find((name) =>
    connection.column(z.string(), 'SELECT lower("table") FROM pragma_foreign_key_list(?, ?)', name, 'db').some(isTable),
  );
  const unknown = stranger && t`This store is read-only because an unknown table, ${stranger}, refers to its sessions.`;
  return newer ?? unknown ?? null;
}

export function assertKnown(connection: Connection): void {
  const cause = readOnlyCauseOf(connection);
  if (cause !== null) throw new KeeperError('read-only', cause);
}

export const rowWeight = (connection: Connection, table: string): string =>
  weightOf(connection.columnNames(table).map(quoteName));

export const instantOf = (value: unknown): number | null => (typeof value === 'string' ? parseTime(value) : null);

/**
 * SQL for "this column is strictly before the cutoff". The owner's own spelling is compared as text, which is several
 * times faster, and any other as an instant. One that does not parse is never before.
 */
export function isBefore(connection: Connection, column: string, cutoff: number): string {
  connection.define('instant', instantOf);
  const bounded = Math.min(Math.max(cutoff, Date.parse('0001-01-01')), Date.parse('9999-01-01'));
  // Without trailing zeros or an offset, it sorts before every spelling of the same instant.
  const text = isoTime(bounded).replace(/\.?0{0,3}Z$/, '');
  const isOwn = `${column} GLOB '????-??-??T??:??:??*+00:00' AND date(${column}) = substr(${column}, 1, 10)`;
  return `CASE WHEN ${isOwn} THEN ${column} < '${text}' ELSE instant(${column}) < ${bounded} END`;
}

/** Queries a table in runs of `size` rows, by their first and last possible rowids, and pauses between them. */
export async function inRanges<T>(
  database: Queryable,
  table: string,
  size: number,
  job: Job,
  query: (connection: Connection, range: [number, number]) => T[],
): Promise<T[]> {
  const sql = `SELECT max(rowid) FROM (SELECT rowid FROM ${quoteName(table)} WHERE rowid > ? ORDER BY rowid LIMIT ${size})`;
  const runs: T[][] = [];
  for (let after: number | null = Number.MIN_SAFE_INTEGER; after !== null;) {
    await job.pause();
    const from: number = after;
    const { last, found } = database.read((connection) => {
      const [end = null] = connection.column(z.number().nullable(), sql, from);
      return { last: end, found: end === null ? [] : query(connection, [from + 1, end]) };
    });
    runs.push(found);
    after = last;
  }
  return runs.flat();
}
