import { t } from '@vscode/l10n';
import * as z from 'zod';
import { tableOf, type Item } from '../../core/items';
import { MIB } from '../../core/sizes';
import { oneLine } from '../../core/text';
import type { Connection, Parameter } from '../../system/sqlite/connection';
import { maybeText } from '../../system/sqlite/values';
import { indexRowsOfCalls, indexRowsOfOrphans, indexRowsOfTrim } from './owner-index';
import { INDEX, instantOf, IS_FINISHED_SESSION, isBefore, rowWeight, runsThatAre, TABLES, type Table } from './schema';
import { readSession, type TitledSession } from './sessions';

// Rows that are pruned apart from a session: old ones, the early messages of a trim, and the orphans that a delete with
// foreign keys off leaves. Each set is one item, whose id has its table and its range of rowids.

/** So much fits a short transaction. */
const MAX_SET_BYTES = 8 * MIB;

export const ORPHAN_TABLES = ['session_messages', 'session_tool_calls'] as const;
const ORPHANED = 'orphaned';
const IS_ORPHAN = 'NOT EXISTS (SELECT 1 FROM sessions WHERE sessions.id = session_id)';

export interface Orphans {
  item: Item;
  latestAt: number | null;
}

const setSchema = z.object({
  count: z.number(),
  first: z.number(),
  last: z.number(),
  sum: z.number(),
  bytes: z.number(),
  earliest: maybeText,
  latest: maybeText,
});

/** Nothing if no row matches. */
function setOf(connection: Connection, table: Table, condition: string, ...parameters: Parameter[]) {
  const { time } = TABLES[table];
  const sql = `SELECT count(*) AS count, min(rowid) AS first, max(rowid) AS last, total(rowid) AS sum,
      total(${rowWeight(connection, table)}) AS bytes, min(${time}) AS earliest, max(${time}) AS latest
    FROM ${table} WHERE ${condition} HAVING count > 0`;
  return connection.all(setSchema, sql, ...parameters)[0];
}

const itemOf = (table: Table, set: z.infer<typeof setSchema>, fingerprint: string, title: string): Item => ({
  id: `${table}#${set.first}-${set.last}`,
  kind: 'rows',
  bytes: set.bytes,
  reasons: [],
  fingerprint,
  title: oneLine(title, 120),
  rows: { [table]: set.count },
});

export function rangeOf({ id }: Pick<Item, 'id'>): [first: number, last: number] {
  const [, first, last] = /#(-?\d+)-(-?\d+)$/.exec(id) ?? [];
  return [Number(first), Number(last)];
}

/** A run that the ledger does not list is not known to be finished. */
function isOld(connection: Connection, table: Table, cutoff: number): string {
  const runIs = (state: 'finished' | 'unfinished'): string =>
    ['0', ...runsThatAre(connection, state).map((runs) => `EXISTS (${runs} AND id = run_id)`)].join(' OR ');
  const isFinished =
    table === 'session_tool_calls'
      ? `EXISTS (SELECT 1 FROM sessions WHERE sessions.id = session_id AND ${IS_FINISHED_SESSION})`
      : `(${runIs('finished')}) AND NOT (${runIs('unfinished')})`;
  return `${isBefore(connection, TABLES[table].time, cutoff)} AND ${isFinished}`;
}

export function oldLedgerRows(connection: Connection, table: Table, cutoff: number, from: number, to: number): Item[] {
  const set = setOf(connection, table, `rowid BETWEEN ? AND ? AND ${isOld(connection, table, cutoff)}`, from, to);
  if (!set) return [];
  if (set.bytes > MAX_SET_BYTES && set.count > 1) {
    const middle = Math.floor((set.first + set.last) / 2);
    return [
      ...oldLedgerRows(connection, table, cutoff, set.first, middle),
      ...oldLedgerRows(connection, table, cutoff, middle + 1, set.last),
    ];
  }
  const days = [...new Set([set.earliest, set.latest].map((time) => time?.slice(0, 10)))].join(t` to `);
  const title = table === 'run_events' ? t`Run events, ${days}` : t`Run telemetry, ${days}`;
  return [itemOf(table, set, `${cutoff} ${set.sum}`, title)];
}

export function oldToolCalls(connection: Connection, cutoff: number, { session, title }: TitledSession): Item[] {
  const [table, holder] = ['session_tool_calls', session.id] as const;
  const set = setOf(connection, table, `session_id = ? AND ${isOld(connection, table, cutoff)}`, holder);
  if (!set) return [];
  const item = { ...itemOf(table, set, `${cutoff} ${set.sum}`, t`Tool calls of ${title}`), holder };
  return [withIndexRows(connection, item, session.rows?.[INDEX] ?? 0)];
}

export function earlyMessages(connection: Connection, holder: string, keepLast: number): Item | null {
  const table = 'session_messages';
  const early = `id IN (SELECT id FROM ${table} WHERE session_id = ? ORDER BY id DESC LIMIT -1 OFFSET ?)`;
  const [found, set] = [readSession(connection, holder), setOf(connection, table, early, holder, keepLast)];
  if (!found || !set) return null;
  const item = itemOf(table, set, found.session.fingerprint, t`Early messages of ${found.title}`);
  return withIndexRows(connection, { ...item, holder, reasons: ['trimmed'] });
}

const withIndexRows = (connection: Connection, item: Item, expected?: number): Item => ({
  ...item,
  rows: { ...item.rows, [INDEX]: rowidsOfSet(connection, item, expected)?.[INDEX]?.length ?? 0 },
});

export const isOrphaned = ({ kind, fingerprint }: Item): boolean => kind === 'rows' && fingerprint.startsWith(ORPHANED);

export const goneSessions = (connection: Connection, table: Table): string[] =>
  connection.column(
    z.string(),
    `SELECT session_id FROM (SELECT DISTINCT session_id FROM ${table}) WHERE typeof(session_id) = 'text' AND ${IS_ORPHAN}`,
  );

/** Each gone session gives one item for each table. Its index rows are not counted here. */
export function orphansOf(connection: Connection, table: Table, holder: string): Orphans | undefined {
  const set = setOf(connection, table, `session_id = ? AND ${IS_ORPHAN}`, holder);
  if (!set) return undefined;
  const title = table === 'session_messages' ? t`Messages of ${holder}` : t`Tool calls of ${holder}`;
  const item = itemOf(table, set, `${ORPHANED} ${set.sum} ${set.bytes}`, title);
  return { item: { ...item, holder, reasons: ['orphan'] }, latestAt: instantOf(set.latest) };
}

/** By table, the rows that an item stands for, unless they have changed. At least `expected` are in the index. */
export function rowidsOfSet(
  connection: Connection,
  item: Item,
  expected?: number,
): Record<string, number[]> | undefined {
  const { holder = '', fingerprint } = item;
  const table = tableOf(item) as Table;
  const select = (condition: string, ...parameters: string[]): number[] => {
    const sql = `SELECT rowid FROM ${table} WHERE rowid BETWEEN ? AND ? AND ${condition}`;
    return connection.column(z.number(), sql, ...rangeOf(item), ...parameters);
  };
  if (isOrphaned(item)) {
    if (orphansOf(connection, table, holder)?.item.fingerprint !== fingerprint) return undefined;
    return {
      [table]: select('session_id = ?', holder),
      [INDEX]: indexRowsOfOrphans(connection, holder, table, expected),
    };
  }
  if (table === 'session_messages') {
    if (readSession(connection, holder)?.session.fingerprint !== fingerprint) return undefined;
    return {
      [table]: select('session_id = ?', holder),
      [INDEX]: indexRowsOfTrim(connection, holder, rangeOf(item)[1]),
    };
  }
  const [cutoff = 0, sum] = fingerprint.split(' ').map(Number);
  const [old, isCalls] = [isOld(connection, table, cutoff), table === 'session_tool_calls'];
  const rowids = isCalls ? select(`session_id = ? AND ${old}`, holder) : select(old);
  if (rowids.reduce((total, rowid) => total + rowid, 0) !== sum) return undefined;
  return { [table]: rowids, [INDEX]: isCalls ? indexRowsOfCalls(connection, holder, rowids, expected) : [] };
}
