import { t } from '@vscode/l10n';
import * as z from 'zod';
import type { Session } from '../../core/items';
import { oneLine } from '../../core/text';
import { MINUTE } from '../../core/times';
import { firstTitle, OPENING_PROMPTS, TITLE_LENGTH } from '../../core/titles';
import type { Connection, Parameter } from '../../system/sqlite/connection';
import { bytesAsText, headOf, maybeNumber, maybeText } from '../../system/sqlite/values';
import { IS_PROMPT } from './injected';
import { FINISHED_SESSION, instantOf, rowWeight } from './schema';

export const IN_USE_MS = 10 * MINUTE;

const summary = z
  .string()
  .transform((json): unknown => JSON.parse(json))
  .pipe(
    z.object({ count: z.number(), lastId: maybeNumber, bytes: z.number(), lastAt: maybeText, prompts: z.number() }),
  );

const rowSchema = z.object({
  id: maybeText,
  parentId: maybeText,
  status: maybeText,
  agent: maybeText,
  turns: maybeNumber,
  startedAt: maybeText,
  endedAt: maybeText,
  bytes: z.number(),
  prompt: bytesAsText,
  messages: summary,
  calls: summary,
});
type Row = z.infer<typeof rowSchema>;

export interface TitledSession {
  session: Session;
  title: string;
  /** Its content's size in each table. */
  weights: Record<string, number>;
  /** When it last got a row, if that was after its end. */
  lateWriteAt: number | null;
}

/** The owner has no lock, so rows that still arrive count as use, whatever the status says. */
export const judgedAt = ({ session, lateWriteAt }: TitledSession, now: number): Session =>
  lateWriteAt !== null && Math.abs(now - lateWriteAt) < IN_USE_MS ? { ...session, state: 'live' } : session;

/** The sessions that match a condition. Their index rows are not counted here. */
export function readSessions(connection: Connection, condition: string, ...parameters: Parameter[]): TitledSession[] {
  const summarise = (table: string, promptCount: string): string => `(
    SELECT json_object('count', count(*), 'lastId', max(id), 'bytes', total(${rowWeight(connection, table)}),
      'lastAt', CAST(max(created_at) AS TEXT), 'prompts', ${promptCount})
    FROM ${table} WHERE session_id = sessions.id)`;
  const prompts = (id: string, count: number): string => `SELECT ${headOf('content', 10 * TITLE_LENGTH)}
    FROM session_messages WHERE session_id = ${id} AND ${IS_PROMPT} ORDER BY id LIMIT ${count}`;
  const sql = `
    SELECT id, parent_session_id AS parentId, status, agent_definition_name AS agent, turn_count AS turns,
      started_at AS startedAt, ended_at AS endedAt, ${rowWeight(connection, 'sessions')} AS bytes,
      (${prompts('sessions.id', 1)}) AS prompt,
      ${summarise('session_messages', `total(CASE WHEN sessions.turn_count THEN 0 ELSE ${IS_PROMPT} END)`)} AS messages,
      ${summarise('session_tool_calls', '0')} AS calls
    FROM sessions WHERE ${condition}`;
  return connection.all(rowSchema, sql, ...parameters).flatMap((row) => {
    const title =
      firstTitle(row.prompt) ??
      firstTitle(...connection.column(bytesAsText, prompts('?', OPENING_PROMPTS), row.id), row.agent);
    const lastRowAt = Math.max(...[row.messages, row.calls].map(({ lastAt }) => instantOf(lastAt) ?? 0));
    const lateWriteAt = lastRowAt > (instantOf(row.endedAt) ?? Infinity) + MINUTE ? lastRowAt : null;
    const weights = { sessions: row.bytes, session_messages: row.messages.bytes, session_tool_calls: row.calls.bytes };
    return row.id === null
      ? []
      : { session: sessionOf(row.id, row), weights, lateWriteAt, title: title ?? oneLine(row.id, TITLE_LENGTH) };
  });
}

export const readSession = (connection: Connection, id: string): TitledSession | undefined =>
  readSessions(connection, 'id = ?', id)[0];

function sessionOf(id: string, row: Row): Session {
  const { status, messages, calls } = row;
  const isRunning = status === 'running';
  const endedAt = isRunning ? null : instantOf(row.endedAt);
  const startedAt = instantOf(row.startedAt);
  // An ended session takes new rows and keeps its end, so the later of the two counts.
  const times = [endedAt ?? startedAt, instantOf(messages.lastAt), instantOf(calls.lastAt)].flatMap(
    (time) => time ?? [],
  );
  const holdsWork = messages.count + calls.count > 0;
  const problem = isRunning
    ? null
    : !FINISHED_SESSION.includes(status ?? '')
      ? t`Its status, "${status ?? ''}", is unknown.`
      : row.endedAt !== null && endedAt === null
        ? t`Its end time, "${row.endedAt}", is not a date.`
        : null;
  const written = [messages, calls].flatMap(({ count, lastId, bytes }) => [count, lastId, bytes]);
  // A copy from before the end would be restored as running, and without its totals.
  const contentStamp = [status, row.endedAt, ...written].join();
  return {
    id,
    parentId: row.parentId,
    startedAt: startedAt ?? undefined,
    state: isRunning ? 'live' : problem !== null ? 'unreadable' : holdsWork ? 'completed' : 'empty',
    bytes: row.bytes + messages.bytes + calls.bytes,
    // The owner writes its total only at the end.
    turns: row.turns || messages.prompts,
    updatedAt: times.length > 0 ? Math.max(...times) : null,
    holdsWork,
    pin: null,
    risk: null,
    problem,
    ...(row.endedAt === null && { exemption: 'no-end' }),
    fingerprint: contentStamp,
    contentStamp,
    rows: { sessions: 1, session_messages: messages.count, session_tool_calls: calls.count },
  };
}
