import * as z from 'zod';
import { indexById, totalBytes } from '../../core/items';
import type { Job } from '../../core/job';
import { oneLine } from '../../core/text';
import { firstTitle, OPENING_PROMPTS, TITLE_LENGTH } from '../../core/titles';
import { DAY } from '../../core/times';
import { LIST, type Connection } from '../../system/sqlite/connection';
import type { DatabaseFile } from '../../system/sqlite/database-file';
import { bytesAsText, headOf, maybeNumber, maybeText } from '../../system/sqlite/values';
import type { Memo } from '../store';
import { contentAsText, contentHead } from './content';
import { timeOf, type Schema } from './schema';

const SESSIONS_AT_A_TIME = 50;
/** Editing a message does not change its session's stamp, so all sessions are weighed again this often. */
const WEIGHTS_VALID_MS = 7 * DAY;

const flag = z.unknown().transform(Boolean);
const rowSchema = z.object({
  id: maybeText,
  source: maybeText,
  title: bytesAsText,
  parentId: maybeText,
  startedAt: maybeNumber,
  hasEnded: flag,
  endedAt: maybeNumber,
  endReason: maybeText,
  heartbeatAt: maybeNumber,
  pinned: flag,
  messageCount: maybeNumber,
  branchedFrom: maybeText,
  delegateFrom: maybeText,
  resetFrom: maybeText,
});
const activitySchema = z.object({ id: maybeText, count: z.number(), lastId: maybeNumber, lastAt: maybeNumber });
const weightSchema = z.object({
  id: z.string(),
  bytes: z.number(),
  turns: z.number(),
  /** The first prompt that can serve as a title. */
  opening: z.string(),
  stamp: z.string(),
});
const memoSchema = z.object({ weighedAt: z.number(), weights: z.array(weightSchema) });
type Weight = z.infer<typeof weightSchema>;

export interface SessionRow extends Omit<z.infer<typeof rowSchema>, 'id'> {
  id: string;
  lastActiveAt: number | null;
  bytes: number;
  turns: number;
  stamp: string;
  hasMessages: boolean;
  /** Until when Hermes holds a lease or a lock on it. */
  heldUntil: number;
  hasQueuedWork: boolean;
}

export interface Census {
  rows: Map<string, SessionRow>;
  /** The weight of all messages, including those without a session. */
  totalWeight: number;
  weighedAt: number;
}

export const isOutdated = ({ weighedAt }: Pick<Census, 'weighedAt'>, now: number): boolean =>
  Math.abs(now - weighedAt) > WEIGHTS_VALID_MS;

/** Weighing reads every message, so only sessions that changed since the memo are weighed. */
export async function takeCensus(
  database: DatabaseFile,
  schema: Schema,
  memo: Memo,
  now: number,
  job: Job,
): Promise<Census> {
  const { sessions, activity, held, queued } = database.read((connection) =>
    connection.transaction(() => readAll(connection, schema), 'BEGIN'),
  );
  const counts = new Map(sessions.map(({ id, messageCount }) => [id, messageCount]));
  const stamps = new Map(
    activity.flatMap(({ id, count, lastId }) =>
      id === null ? [] : [[id, [count, lastId, counts.get(id)].join()] as const],
    ),
  );
  const remembered = memo.read(memoSchema);
  const { weighedAt, weights: earlier } =
    remembered && !isOutdated(remembered, now) ? remembered : { weighedAt: now, weights: [] };
  const weights = indexById(earlier.filter(({ id, stamp }) => stamps.get(id) === stamp));
  const changed = [...stamps.keys()].filter((id) => !weights.has(id));
  for (let done = 0; done < changed.length; done += SESSIONS_AT_A_TIME) {
    job.progress(done, changed.length);
    await job.pause();
    const ids = changed.slice(done, done + SESSIONS_AT_A_TIME);
    for (const weight of database.read((connection) => weigh(connection, schema, ids)))
      weights.set(weight.id, { ...weight, stamp: stamps.get(weight.id) ?? '' });
  }
  if (changed.length > 0 || weights.size !== earlier.length)
    memo.write(memoSchema, { weighedAt, weights: [...weights.values()] });

  const lastMessages = new Map(activity.map(({ id, lastAt }) => [id, lastAt]));
  const rows = sessions.flatMap(({ id, ...row }): SessionRow[] => {
    if (id === null) return [];
    const { bytes = 0, turns = 0, opening = '', stamp = 'none' } = weights.get(id) ?? {};
    const times = [row.heartbeatAt, lastMessages.get(id)].filter((time) => time != null);
    const title = firstTitle(row.title, opening) ?? oneLine(id, TITLE_LENGTH);
    const lastActiveAt = times.length > 0 ? Math.max(...times) : row.startedAt;
    const holds = { heldUntil: held.get(id) ?? 0, hasQueuedWork: queued.has(id) };
    return [
      {
        ...row,
        ...holds,
        id,
        title,
        lastActiveAt,
        bytes,
        turns,
        stamp: `${stamp},${bytes}`,
        hasMessages: weights.has(id),
      },
    ];
  });
  return { rows: indexById(rows), totalWeight: totalBytes(weights.values()), weighedAt };
}

export function readTitle(connection: Connection, schema: Schema, id: string): string {
  const sql = `SELECT ${headOf(schema.column('sessions', 'title'), 10 * TITLE_LENGTH)} FROM sessions WHERE id = ?`;
  const [given] = connection.column(bytesAsText, sql, id);
  return firstTitle(given, weigh(connection, schema, [id])[0]?.opening) ?? oneLine(id, TITLE_LENGTH);
}

function readAll(connection: Connection, schema: Schema) {
  const column = (name: string): string => schema.column('sessions', name);
  const marker = (key: string): string =>
    `CASE WHEN json_valid(${column('model_config')}) THEN ${column('model_config')} ->> '$.${key}' END`;
  const sessions = connection.all(
    rowSchema,
    `SELECT id, source, ${headOf(column('title'), 10 * TITLE_LENGTH)} AS title, parent_session_id AS parentId,
       ${timeOf('started_at')} AS startedAt, ended_at IS NOT NULL AS hasEnded, ${timeOf('ended_at')} AS endedAt,
       end_reason AS endReason, ${timeOf(column('last_activity_at'))} AS heartbeatAt, ${column('pinned')} AS pinned,
       ${column('message_count')} AS messageCount, ${marker('_branched_from')} AS branchedFrom,
       ${marker('_delegate_from')} AS delegateFrom, ${marker('_reset_from')} AS resetFrom
     FROM sessions`,
  );
  const activity = connection.all(
    activitySchema,
    `SELECT session_id AS id, count(*) AS count, max(id) AS lastId, max(${timeOf('timestamp')}) AS lastAt FROM messages GROUP BY session_id`,
  );
  const pairs = (table: string, id: string, needed: string, value: string): [string | null, number][] => {
    const names = connection.columnsOf(table).map(({ name }) => name);
    const pair = z.object({ id: maybeText, value: z.number().catch(0) });
    const rows =
      names.includes(id) && names.includes(needed)
        ? connection.all(pair, `SELECT ${id} AS id, max(${value}) AS value FROM ${table} GROUP BY 1`)
        : [];
    return rows.flatMap((row) => (row.value > 0 ? [[row.id, row.value]] : []));
  };
  const held = new Map([
    ...pairs('compression_locks', 'session_id', 'expires_at', timeOf('expires_at')),
    ...pairs('session_turn_leases', 'conversation_id', 'expires_at', timeOf('expires_at')),
  ]);
  const queued = new Map([
    ...pairs('session_admissions', 'target_session_id', 'status', "status != 'terminal'"),
    ...pairs('worker_executions', 'session_id', 'status', "status != 'terminal'"),
  ]);
  return { sessions, activity, held, queued };
}

function weigh(connection: Connection, schema: Schema, ids: readonly string[]): Omit<Weight, 'stamp'>[] {
  const sums = z.object({ id: z.string(), bytes: z.number(), turns: z.number(), promptId: maybeNumber });
  const sql = `SELECT session_id AS id, total(${schema.messageWeight}) AS bytes, count(*) FILTER (WHERE ${schema.isPrompt}) AS turns,
    min(id) FILTER (WHERE ${schema.isPrompt}) AS promptId FROM messages WHERE session_id IN ${LIST} GROUP BY session_id`;
  const titleAmong = (condition: string, ...parameters: (string | number | null)[]): string | undefined =>
    firstTitle(
      ...connection.column(
        contentAsText,
        `SELECT ${contentHead(10 * TITLE_LENGTH)} FROM messages WHERE ${condition}`,
        ...parameters,
      ),
    );
  const opening = `session_id = ? AND ${schema.isPrompt} ORDER BY id LIMIT ${OPENING_PROMPTS}`;
  return connection.all(sums, sql, JSON.stringify(ids)).map(({ promptId, ...weight }) => ({
    ...weight,
    opening: titleAmong('id = ?', promptId) ?? titleAmong(opening, weight.id) ?? '',
  }));
}
