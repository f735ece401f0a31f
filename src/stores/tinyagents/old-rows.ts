import { t } from '@vscode/l10n';
import * as z from 'zod';
import { tableOf, type Item } from '../../core/items';
import { MIB } from '../../core/sizes';
import { oneLine } from '../../core/text';
import type { Connection } from '../../system/sqlite/connection';
import { maybeNumber, maybeText } from '../../system/sqlite/values';
import { indexRowsOfCalls, indexRowsOfTrim } from './owner-index';
import { INDEX, IS_FINISHED_SESSION, isBefore, rowWeight, runsThatAre, TABLES, type Schema } from './schema';
import { readSession, type TitledSession } from './sessions';

// Rows that are pruned while their session or run stays. Each set is one item, and fits a short transaction.

const MAX_SET_BYTES = 8 * MIB;

export type LedgerTable = 'run_events' | 'run_telemetry';

export const setSchema = z.object({
  count: z.number(),
  first: maybeNumber,
  last: maybeNumber,
  sum: z.number(),
  bytes: z.number(),
  earliest: maybeText,
  latest: maybeText,
});
type RowSet = z.infer<typeof setSchema>;

export const summaryOf = (schema: Schema, table: keyof typeof TABLES): string =>
  `count(*) AS count, min(rowid) AS first, max(rowid) AS last, total(rowid) AS sum, total(${rowWeight(schema, table)}) AS bytes,
   min(${TABLES[table].time}) AS earliest, max(${TABLES[table].time}) AS latest`;

/** A run that the ledger does not list is not known to be finished. */
function isOld(
  connection: Connection,
  schema: Schema,
  table: LedgerTable | 'session_tool_calls',
  cutoff: number,
): string {
  const runIs = (state: 'finished' | 'unfinished'): string =>
    ['0', ...runsThatAre(schema, state).map((runs) => `EXISTS (${runs} AND id = run_id)`)].join(' OR ');
  const isFinished =
    table === 'session_tool_calls'
      ? `EXISTS (SELECT 1 FROM sessions WHERE sessions.id = session_id AND ${IS_FINISHED_SESSION})`
      : `(${runIs('finished')}) AND NOT (${runIs('unfinished')})`;
  return `${isBefore(connection, TABLES[table].time, cutoff)} AND ${isFinished}`;
}

export const itemOf = (
  table: string,
  { first, last, count, bytes }: RowSet,
  fingerprint: string,
  title: string,
): Item => ({
  id: `${table}#${first ?? 0}-${last ?? 0}`,
  kind: 'rows',
  bytes,
  reasons: [],
  fingerprint,
  title: oneLine(title, 120),
  rows: { [table]: count },
});

export function rangeOf({ id }: Pick<Item, 'id'>): [first: number, last: number] {
  const [, first, last] = /#(-?\d+)-(-?\d+)$/.exec(id) ?? [];
  return [Number(first), Number(last)];
}

export function oldLedgerRows(
  connection: Connection,
  schema: Schema,
  table: LedgerTable,
  cutoff: number,
  [from, to]: [number, number],
): Item[] {
  const sql = `SELECT ${summaryOf(schema, table)} FROM ${table} WHERE rowid BETWEEN ? AND ? AND ${isOld(connection, schema, table, cutoff)}`;
  const [set] = connection.all(setSchema, sql, from, to);
  if (set?.first == null || set.last === null) return [];
  if (set.bytes > MAX_SET_BYTES && set.count > 1) {
    const middle = Math.floor((set.first + set.last) / 2);
    const halves: [number, number][] = [
      [set.first, middle],
      [middle + 1, set.last],
    ];
    return halves.flatMap((half) => oldLedgerRows(connection, schema, table, cutoff, half));
  }
  const days = [...new Set([set.earliest, set.latest].map((time) => time?.slice(0, 10)))].join(t` to `);
  const title = table === 'run_events' ? t`Run events, ${days}` : t`Run telemetry, ${days}`;
  return [itemOf(table, set, `${cutoff} ${set.sum}`, title)];
}

export function oldToolCalls(
  connection: Connection,
  schema: Schema,
  cutoff: number,
  { session, title }: TitledSession,
): Item[] {
  const holder = session.id;
  const table = 'session_tool_calls';
  const sql = `SELECT ${summaryOf(schema, table)} FROM ${table} WHERE session_id = ? AND ${isOld(connection, schema, table, cutoff)}`;
  const [set] = connection.all(setSchema, sql, holder);
  if (!set?.count) return [];
  const item = { ...itemOf(table, set, `${cutoff} ${set.sum}`, t`Tool calls of ${title}`), holder };
  const indexRows = indexRowsOfCalls(
    connection,
    schema,
    holder,
    rowidsOf(connection, schema, item) ?? [],
    session.rows?.[INDEX] ?? 0,
  );
  return [{ ...item, rows: { ...item.rows, [INDEX]: indexRows.length } }];
}

export function earlyMessages(connection: Connection, schema: Schema, holder: string, keepLast: number): Item | null {
  const table = 'session_messages';
  const sql = `SELECT ${summaryOf(schema, table)} FROM ${table} WHERE id IN
    (SELECT id FROM ${table} WHERE session_id = ? ORDER BY id DESC LIMIT -1 OFFSET ?)`;
  return connection.transaction(() => {
    const [found, [set]] = [readSession(connection, schema, holder), connection.all(setSchema, sql, holder, keepLast)];
    if (!found || !set?.count) return null;
    const item = itemOf(table, set, found.session.fingerprint, t`Early messages of ${found.title}`);
    const indexRows = indexRowsOfTrim(connection, schema, holder, rangeOf(item)[1]);
    return { ...item, holder, reasons: ['trimmed'], rows: { ...item.rows, [INDEX]: indexRows.length } };
  }, 'BEGIN');
}

/** The rows that such an item stands for, or `undefined` if they are not the ones that were shown. */
export function rowidsOf(connection: Connection, schema: Schema, item: Item): number[] | undefined {
  const { holder = '', fingerprint } = item;
  const table = tableOf(item);
  const select = (condition: string, ...parameters: string[]): number[] =>
    connection.column(
      z.number(),
      `SELECT rowid FROM ${table} WHERE rowid BETWEEN ? AND ? AND ${condition}`,
      ...rangeOf(item),
      ...parameters,
    );
  if (table === 'session_messages')
    return readSession(connection, schema, holder)?.session.fingerprint === fingerprint
      ? select('session_id = ?', holder)
      : undefined;

  const [cutoff = 0, sum] = fingerprint.split(' ').map(Number);
  const rowids =
    table === 'session_tool_calls'
      ? select(`session_id = ? AND ${isOld(connection, schema, table, cutoff)}`, holder)
      : select(isOld(connection, schema, table as LedgerTable, cutoff));
  return rowids.reduce((total, rowid) => total + rowid, 0) === sum ? rowids : undefined;
}
