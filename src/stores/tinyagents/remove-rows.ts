import * as z from 'zod';
import { isSession, totalBytes, type Item } from '../../core/items';
import type { Report } from '../../core/job';
import { refusal } from '../../core/wording/refusals';
import { LIST, type Connection } from '../../system/sqlite/connection';
import { assertRoom } from '../../system/sqlite/errors';
import type { Moment } from '../abilities';
import { linkSchema, type BatchWriter, type Doomed, type Link } from './batch-file';
import { assertSound } from './damage';
import { inTurns, writingTo, roomForTurns } from './owner';
import { indexRowsOf } from './owner-index';
import { rowidsOfSet } from './row-sets';
import { assertKnown, INDEX, LINKS, TABLES } from './schema';
import { readSession } from './sessions';

/** The trash's copy has its own keys and pages. */
const COPY_OVERHEAD = 1.5;

/** Each transaction checks its items again, saves them to the trash, and only then deletes. */
export function removeItems(
  file: string,
  items: readonly Item[],
  openBatch: (() => BatchWriter) | undefined,
  { job }: Moment,
): Promise<Report> {
  assertRoom(file, roomForTurns(items) + (openBatch ? COPY_OVERHEAD * totalBytes(items) : 0));
  assertSound(file);
  return writingTo(file, async (connection) => {
    const strays = new StrayCalls(connection);
    let batch: BatchWriter | undefined;
    try {
      return await inTurns(connection, items, job, (turn) => {
        const refused = new Map<Item, unknown>();
        connection.transaction(() => {
          assertKnown(connection);
          const doomed = turn.flatMap((item) => {
            const found = select(connection, item);
            if (!found) refused.set(item, refusal('changed'));
            return found ?? [];
          });
          if (doomed.length === 0) return;
          const links = linksOf(connection, doomed, strays);
          (batch ??= openBatch?.())?.add(doomed, links);
          deleteRows(connection, doomed, links);
        });
        batch?.confirm();
        return refused;
      });
    } finally {
      batch?.close();
    }
  });
}

/** The rows of an item, by table, if it is exactly as the preview showed it. */
function select(connection: Connection, item: Item): Doomed | undefined {
  const session = isSession(item) ? readSession(connection, item.id) : undefined;
  if (isSession(item) && session?.session.fingerprint !== item.fingerprint) return undefined;
  const own = (table: string, column: string): number[] =>
    connection.column(z.number(), `SELECT rowid FROM ${table} WHERE ${column} = ?`, item.id);
  const rowids = session
    ? {
        sessions: own('sessions', 'id'),
        session_messages: own('session_messages', 'session_id'),
        session_tool_calls: own('session_tool_calls', 'session_id'),
        [INDEX]: indexRowsOf(connection, item.id, item.rows?.[INDEX]),
      }
    : rowidsOfSet(connection, item, item.rows?.[INDEX] ?? 0);
  const isAsShown =
    rowids && Object.entries(rowids).every(([table, found]) => found.length === (item.rows?.[table] ?? 0));
  return isAsShown ? { item, title: session?.title ?? item.title ?? item.id, rowids } : undefined;
}

const allOf = (doomed: readonly Doomed[], table: string): string =>
  JSON.stringify(doomed.flatMap(({ rowids }) => rowids[table] ?? []).sort((a, b) => a - b));

/** Finds the rare tool calls that point into another session. Runs once, since `message_id` has no index. */
class StrayCalls {
  private readonly ids: number[] = [];
  private seenUpTo = Number.MIN_SAFE_INTEGER;

  constructor(private readonly connection: Connection) {
    this.current();
  }

  current(): number[] {
    const last = this.connection.number('SELECT max(id) FROM session_tool_calls');
    const sql = `SELECT call.id FROM session_tool_calls call JOIN session_messages message ON message.id = call.message_id
      WHERE call.id > ? AND call.id <= ? AND message.session_id != call.session_id`;
    for (const id of this.connection.column(z.number(), sql, this.seenUpTo, last)) this.ids.push(id);
    this.seenUpTo = Math.max(this.seenUpTo, last);
    return this.ids;
  }
}

/** Every reference from or to a row that is being removed. */
function linksOf(connection: Connection, doomed: readonly Doomed[], strays: StrayCalls): Link[] {
  const [sessions, messages, calls] = [
    allOf(doomed, 'sessions'),
    allOf(doomed, 'session_messages'),
    allOf(doomed, 'session_tool_calls'),
  ];
  const holders = JSON.stringify(doomed.flatMap(({ item }) => item.holder ?? []));
  const parents = connection.all(
    linkSchema,
    `SELECT 'sessions' AS "table", id AS child, parent_session_id AS parent FROM sessions WHERE parent_session_id IS NOT NULL
       AND (rowid IN ${LIST} OR parent_session_id IN (SELECT id FROM sessions WHERE rowid IN ${LIST}))`,
    sessions,
    sessions,
  );
  const callers = connection.all(
    linkSchema,
    `SELECT 'session_tool_calls' AS "table", id AS child, message_id AS parent FROM session_tool_calls
     WHERE message_id IS NOT NULL AND (id IN ${LIST} OR ((id IN ${LIST} OR session_id IN ${LIST}) AND message_id IN ${LIST}))`,
    calls,
    JSON.stringify(strays.current()),
    holders,
    messages,
  );
  return [...parents, ...callers];
}

/** With foreign keys off: a cascade would scan all tool calls for each message. */
function deleteRows(connection: Connection, doomed: readonly Doomed[], links: readonly Link[]): void {
  for (const table of [INDEX, ...Object.keys(TABLES).reverse()]) {
    const rowids = allOf(doomed, table);
    if (rowids !== '[]') connection.run(`DELETE FROM ${table} WHERE rowid IN ${LIST}`, rowids);
  }
  for (const { table, column, target } of LINKS) {
    const children = JSON.stringify(links.flatMap((link) => (link.table === table ? link.child : [])));
    const isDangling = `NOT EXISTS (SELECT 1 FROM ${target} target WHERE target.id = ${table}.${column})`;
    connection.run(`UPDATE ${table} SET ${column} = NULL WHERE id IN ${LIST} AND ${isDangling}`, children);
  }
}
