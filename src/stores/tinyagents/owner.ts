import { setTimeout } from 'node:timers/promises';
import { t } from '@vscode/l10n';
import * as z from 'zod';
import { errorCode, isCancelled, KeeperError } from '../../core/errors';
import { totalBytes, type RowCounts } from '../../core/items';
import { emptyReport, noteSetback, type Job, type Report } from '../../core/job';
import { MIB } from '../../core/sizes';
import { MINUTE } from '../../core/times';
import { Connection } from '../../system/sqlite/connection';
import { assertKnown, hasTable, instantOf, runsThatAre } from './schema';

// Sharing the database with a running owner, whose writes fail once they have waited 5 seconds.

const WATCH_MS = 1500;
const RECENT_MS = 2 * MINUTE;
/** A transaction of this size takes about a tenth of a second. */
const TURN = { rows: 8000, bytes: 4 * MIB };
/** Beyond this size, one could take the owner's whole timeout on a slow machine. */
const LONG = { rows: 30_000, bytes: 16 * MIB };
const HOLD_MS = 1000;
/** A waiting SQLite tries again every 100 ms, so a shorter rest might not let it in. */
const REST_MS = 120;

export interface Load {
  rows: number;
  bytes: number;
}

export const isLong = ({ rows, bytes }: Load): boolean => rows > LONG.rows || bytes > LONG.bytes;

/** Refuses a database that we must not write to. */
export async function writingTo<T>(file: string, work: (connection: Connection) => Promise<T>): Promise<T> {
  const connection = new Connection(file, 'rw');
  try {
    // A removal that we report, and above all a restore, must last through a power cut.
    connection.exec('PRAGMA db.synchronous = FULL; PRAGMA db.cache_size = -32000');
    assertKnown(connection);
    const result = await work(connection);
    try {
      emptyLog(connection);
    } catch {
      // The work is committed, and the owner's next checkpoint does the same.
    }
    return result;
  } finally {
    connection.close();
  }
}

/** False if a reader or writer is in the way. Only the quick last step locks the agent out, and it never waits. */
export function emptyLog(connection: Connection): boolean {
  connection.exec('PRAGMA db.wal_checkpoint(PASSIVE)');
  return connection.withoutWaiting(() => connection.number('PRAGMA db.wal_checkpoint(TRUNCATE)') === 0);
}

/** The agent has no lock. It counts as writing if unfinished work has a recent row, or it commits as we watch. */
async function isWriting(connection: Connection, job: Job): Promise<boolean> {
  const running = "SELECT id FROM sessions WHERE status = 'running'";
  const latest = (column: string, table: string, condition: string): string =>
    `SELECT ${column} FROM ${table} WHERE ${condition} ORDER BY rowid DESC LIMIT 1`;
  const queries = [
    latest('started_at', 'sessions', "status = 'running'"),
    latest('created_at', 'session_messages', `session_id IN (${running})`),
    latest('created_at', 'session_tool_calls', `session_id IN (${running})`),
  ];
  if (hasTable(connection, 'run_events'))
    queries.push(
      latest('timestamp', 'run_events', `run_id IN (${runsThatAre(connection, 'unfinished').join(' UNION ALL ')})`),
    );
  const times = queries.flatMap((sql) => connection.column(z.unknown(), sql));
  if (times.some((time) => Math.abs(Date.now() - (instantOf(time) ?? 0)) < RECENT_MS)) return true;

  const version = connection.number('PRAGMA db.data_version');
  for (let waited = 0; waited < WATCH_MS; waited += 100) {
    await setTimeout(100);
    await job.pause();
    if (connection.number('PRAGMA db.data_version') !== version) return true;
  }
  return false;
}

export async function assertQuiet(connection: Connection, job: Job): Promise<void> {
  if (await isWriting(connection, job)) {
    throw new KeeperError(
      'owner-writing',
      t`The agent is writing to ${connection.file}, and this could lock it out. Close the agent, or try again when it has been idle for 2 minutes.`,
    );
  }
}

interface Weighed {
  id: string;
  bytes: number | null;
  rows?: RowCounts;
}

const loadOf = (items: readonly Weighed[]): Load => ({
  rows: items.reduce((sum, { rows = {} }) => Object.values(rows).reduce((all, count) => all + count, sum), 0),
  bytes: totalBytes(items),
});

function turnsOf<T extends Weighed>(items: readonly T[]): T[][] {
  const turns: T[][] = [];
  let [rows, bytes] = [Infinity, Infinity];
  for (const item of items) {
    const load = loadOf([item]);
    if (rows + load.rows > TURN.rows || bytes + load.bytes > TURN.bytes) {
      turns.push([]);
      [rows, bytes] = [0, 0];
    }
    turns.at(-1)?.push(item);
    [rows, bytes] = [rows + load.rows, bytes + load.bytes];
  }
  return turns;
}

/** How much the write-ahead log may grow in the largest transaction. */
export const roomForTurns = (items: readonly Weighed[]): number =>
  turnsOf(items).reduce((most, turn) => Math.max(most, 3 * totalBytes(turn)), 0) + MIB;

/**
 * Changes whole items in short transactions, resting so that the owner gets its turns. `change` makes one transaction,
 * and returns the items that it refused with the reason. If it throws, none of them was changed.
 */
export async function inTurns<T extends Weighed>(
  connection: Connection,
  items: readonly T[],
  job: Job,
  change: (turn: T[]) => Map<T, unknown>,
): Promise<Report> {
  const report = emptyReport();
  let restedAt = performance.now();
  let reached = 0;
  let fatal: unknown;
  for (const turn of turnsOf(items)) {
    let refused = new Map<T, unknown>();
    try {
      if (fatal instanceof Error) throw fatal;
      job.progress(reached, items.length);
      if (performance.now() - restedAt > HOLD_MS) {
        await setTimeout(REST_MS);
        restedAt = performance.now();
      }
      await job.pause();
      if (isLong(loadOf(turn))) await assertQuiet(connection, job);
      refused = change(turn);
    } catch (error) {
      if (isCancelled(error)) return { ...report, cancelled: true };
      // A locked, full or damaged database would fail every later transaction too, so stop.
      if (errorCode(error) !== 'owner-writing') fatal = error;
      for (const item of turn) refused.set(item, error);
    }
    for (const item of turn) {
      if (refused.has(item)) noteSetback(report, item.id, refused.get(item));
      else report.done.push(item.id);
    }
    reached += turn.length;
  }
  return report;
}
