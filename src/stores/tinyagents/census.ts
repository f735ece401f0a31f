import * as z from 'zod';
import { errorCode } from '../../core/errors';
import { tableOf, type Item } from '../../core/items';
import type { Job } from '../../core/job';
import { MINUTE } from '../../core/times';
import type { DatabaseFile } from '../../system/sqlite/database-file';
import { maybeText, weightOf } from '../../system/sqlite/values';
import type { Moment } from '../abilities';
import { digestsOf } from '../database/digests';
import { assertTablesSound, indexSeemsToWork, meansDamagedIndex } from './damage';
import type { Load } from './owner';
import { IS_CALLS_ROW } from './owner-index';
import { scopeOf } from './policy';
import { goneSessions, oldLedgerRows, oldToolCalls, ORPHAN_TABLES, orphansOf, type Orphans } from './row-sets';
import { hasTable, INDEX, inRanges, readOnlyCauseOf, rowWeight } from './schema';
import { readSessions, type TitledSession } from './sessions';

const SESSIONS_AT_A_TIME = 100;
const ROWS_AT_A_TIME = 5000;
/** The table of each part of a prune that is about runs. */
const LEDGER = { 'run-events': 'run_events', telemetry: 'run_telemetry' } as const;

export interface Census {
  sessions: Map<string, TitledSession>;
  /** The rows of each table, and the size of their content. */
  tables: Map<string, Load>;
  orphans: Orphans[];
  /** Orphans do not count, since their sessions were deleted. */
  hasUnlistedMessages: boolean;
  /** Rows missing from the agent's index, and index rows whose source is gone. */
  index: { missing: number; stale: number } | 'damaged';
  /** What the last search of this same content found. */
  oldRows?: { scope: string; cutoff: number; items: Item[] };
}

const loadSchema = z.object({ rows: z.number(), bytes: z.number() });
const indexSchema = z.object({ id: maybeText, count: z.number(), calls: z.number(), bytes: z.number() });

export function addLoad(loads: Map<string, Load>, table: string, more: Load): void {
  const { rows = 0, bytes = 0 } = loads.get(table) ?? {};
  loads.set(table, { rows: rows + more.rows, bytes: bytes + more.bytes });
}

const isIn = (database: DatabaseFile, table: string): boolean =>
  database.read((connection) => hasTable(connection, table));

/** Reads the database in short steps. */
export async function takeCensus(database: DatabaseFile, moment: Moment): Promise<Census> {
  try {
    database.read(readOnlyCauseOf);
    return await count(database, moment);
  } catch (error) {
    // SQLite's own error does not say where the damage is.
    if (errorCode(error) === 'damaged') assertTablesSound(database.path);
    throw error;
  }
}

async function count(database: DatabaseFile, moment: Moment): Promise<Census> {
  const { job } = moment;
  const listed = await inRanges(database, 'sessions', SESSIONS_AT_A_TIME, job, (connection, range) =>
    readSessions(connection, 'rowid BETWEEN ? AND ?', ...range),
  );
  const sessions = new Map(listed.map((found) => [found.session.id, found]));
  const outlines = new Map(listed.map(({ session }) => [session.id, session.fingerprint]));
  const digests = await digestsOf(database, ['session_messages', 'session_tool_calls'], outlines, moment);
  for (const { session } of listed) session.contentStamp += `,${digests.get(session.id) ?? ''}`;
  const tables = new Map<string, Load>();
  for (const { session, weights } of sessions.values())
    for (const [table, bytes] of Object.entries(weights))
      addLoad(tables, table, { rows: session.rows?.[table] ?? 0, bytes });
  const orphans: Orphans[] = [];
  for (const table of ORPHAN_TABLES) {
    for (const id of database.read((connection) => goneSessions(connection, table))) {
      await job.pause();
      const found = database.read((connection) => orphansOf(connection, table, id));
      if (!found) continue;
      orphans.push(found);
      addLoad(tables, table, { rows: found.item.rows?.[table] ?? 0, bytes: found.item.bytes ?? 0 });
    }
  }
  // Count after the sessions, so that a message written meanwhile does not look unindexed.
  const index = isIn(database, INDEX)
    ? await addIndexRows(database, { sessions, tables, orphans }, job).catch((error: unknown) => {
        if (meansDamagedIndex(error)) return 'damaged' as const;
        throw error;
      })
    : { missing: 0, stale: 0 };

  for (const table of ['run_events', 'run_telemetry', 'agent_runs', 'workflow_runs']) {
    if (!isIn(database, table)) continue;
    const weight = database.read((connection) => rowWeight(connection, table));
    const sql = `SELECT count(*) AS rows, total(${weight}) AS bytes FROM ${table} WHERE rowid BETWEEN ? AND ?`;
    const loads = await inRanges(database, table, ROWS_AT_A_TIME, job, (connection, range) =>
      connection.all(loadSchema, sql, ...range),
    );
    for (const load of loads) addLoad(tables, table, load);
  }
  const unlisted = [
    "session_messages WHERE session_id IN (SELECT id FROM sessions WHERE typeof(id) != 'text')",
    // One fork of tinyagents keeps whole messages there.
    ...['entry_tree_entries', 'branch_entries'].filter((table) => isIn(database, table)),
  ];
  const hasUnlistedMessages = database.read((connection) => unlisted.some((rows) => connection.has(rows)));
  return { sessions, tables, orphans, index, hasUnlistedMessages };
}

export async function findOldRows(database: DatabaseFile, census: Census, moment: Moment): Promise<Item[]> {
  const { only, cutoff } = scopeOf(moment);
  if (cutoff === null) return [];
  const [scope, known] = [[moment.choices?.before, ...only].join(), census.oldRows];
  // An age limit's cutoff moves with the clock, and a slightly earlier one only keeps more.
  if (known?.scope === scope && cutoff >= known.cutoff && cutoff - known.cutoff < MINUTE) return known.items;

  const items: Item[] = [];
  for (const [part, table] of Object.entries(LEDGER)) {
    if (!only.includes(part) || !isIn(database, table)) continue;
    const old = await inRanges(database, table, ROWS_AT_A_TIME, moment.job, (connection, range) =>
      oldLedgerRows(connection, table, cutoff, ...range),
    );
    items.push(...old);
  }
  for (const session of only.includes('tool-calls') ? census.sessions.values() : []) {
    await moment.job.pause();
    items.push(...database.read((connection) => oldToolCalls(connection, cutoff, session)));
  }
  census.oldRows = { scope, cutoff, items };
  return items;
}

async function addIndexRows(
  database: DatabaseFile,
  { sessions, tables, orphans }: Pick<Census, 'sessions' | 'tables' | 'orphans'>,
  job: Job,
): Promise<Census['index']> {
  const counts = new Map<string | null, number>();
  const callCounts = new Map<string | null, number>();
  // Through the table behind the index, whose text need not be loaded to be measured.
  const sql = `SELECT c0 AS id, count(*) AS count, total(${IS_CALLS_ROW}) AS calls,
      total(${weightOf(['c0', 'c1', 'c2', 'c3'])}) AS bytes
    FROM ${INDEX}_content WHERE rowid BETWEEN ? AND ? GROUP BY c0`;
  const groups = await inRanges(database, `${INDEX}_content`, ROWS_AT_A_TIME, job, (connection, range) =>
    connection.all(indexSchema, sql, ...range),
  );
  for (const { id, count, calls, bytes } of groups) {
    counts.set(id, (counts.get(id) ?? 0) + count);
    callCounts.set(id, (callCounts.get(id) ?? 0) + calls);
    addLoad(tables, INDEX, { rows: count, bytes });
    const found = id === null ? undefined : sessions.get(id);
    if (!found) continue;
    found.session.bytes = (found.session.bytes ?? 0) + bytes;
    found.weights[INDEX] = (found.weights[INDEX] ?? 0) + bytes;
  }
  const index = { missing: 0, stale: 0 };
  for (const { session } of sessions.values()) {
    const count = counts.get(session.id) ?? 0;
    const expected = Object.values(session.rows ?? {}).reduce((sum, rows) => sum + rows, 0);
    index.missing += Math.max(0, expected - count);
    if (session.state !== 'live') index.stale += Math.max(0, count - expected);
    session.rows = { ...session.rows, [INDEX]: count };
  }
  for (const [id, count] of counts) if (id === null || !sessions.has(id)) index.stale += count;
  for (const { item } of orphans) {
    const { holder = '' } = item;
    const calls = callCounts.get(holder) ?? 0;
    const own = tableOf(item) === 'session_tool_calls' ? calls : (counts.get(holder) ?? 0) - calls;
    item.rows = { ...item.rows, [INDEX]: own };
    // They go with their rows, and need no note of their own.
    index.stale -= own;
  }
  return database.read(indexSeemsToWork) ? index : 'damaged';
}
