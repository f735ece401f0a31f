import * as z from 'zod';
import { isFromNetwork } from '../../core/backfill/network';
import type { Distrust } from '../../core/backfill/outcomes';
import { groupBy } from '../../core/items';
import type { Job } from '../../core/job';
import { MAX_END_BYTES } from '../../core/transcript/bounds';
import type { Entry } from '../../core/transcript/model';
import { refusal } from '../../core/wording/refusals';
import { parseJson } from '../../system/files';
import type { Connection } from '../../system/sqlite/connection';
import type { Queryable } from '../../system/sqlite/database-file';
import { bytesAsText, endsOf, maybeNumber, maybeText } from '../../system/sqlite/values';
import type { Reader } from '../abilities';
import { distrustOfChannel, entriesOfMessage, readerOfRows } from '../database/rows';
import { describeArguments } from '../tool-arguments';
import { injectedEntry } from './injected';
import { instantOf } from './schema';

const ends = (column: string): string => endsOf(column, MAX_END_BYTES);

const sessionSchema = z.object({
  started_at: maybeText,
  ended_at: maybeText,
  model: maybeText,
  input_tokens: maybeNumber,
  output_tokens: maybeNumber,
  cost_usd: maybeNumber,
});
const listedSchema = z.object({ id: z.number(), message: maybeNumber, at: maybeText, bytes: maybeNumber });
const messageSchema = z.object({ role: maybeText, content: bytesAsText, reasoning: bytesAsText });
const callSchema = z.object({ name: maybeText, input: bytesAsText, output: bytesAsText, status: maybeText });

interface Row {
  table: 'session_messages' | 'session_tool_calls';
  id: number;
  /** A message's own calls that are shown after it. */
  laterCalls?: { id: number }[];
}

export function open(database: Queryable, id: string, job: Job): Reader {
  const list = (connection: Connection, table: Row['table'], message: string, text: string) =>
    connection
      .all(
        listedSchema,
        `SELECT id, ${message} AS message, created_at AS at, octet_length(${text}) AS bytes FROM ${table} WHERE session_id = ? ORDER BY id`,
        id,
      )
      .map((row) => ({ ...row, table, at: instantOf(row.at) }));
  const { session, messages, calls, reasoning } = database.read((connection) => ({
    session: connection.all(sessionSchema, 'SELECT * FROM sessions WHERE id = ?', id)[0],
    messages: list(connection, 'session_messages', 'id', 'content'),
    calls: list(connection, 'session_tool_calls', 'message_id', 'tool_output'),
    reasoning: connection.optionalColumns('session_messages')('reasoning_content'),
  }));
  if (!session) throw refusal('missing');

  // A call goes after its message (before it, if older). One without a message goes after the last earlier one.
  const places = new Map(messages.map((message, place) => [message.id, place]));
  let byTime = -1;
  const placed = calls.map((call) => {
    while ((messages[byTime + 1]?.at ?? Infinity) <= (call.at ?? -Infinity)) byTime++;
    const own = places.get(call.message ?? NaN);
    const isEarlier = own !== undefined && (call.at ?? Infinity) < (messages[own]?.at ?? -Infinity);
    return { ...call, place: (own ?? byTime) + (isEarlier ? -0.5 : 0.5), follows: isEarlier ? null : call.message };
  });
  const laterCalls = groupBy(placed, ({ follows }) => follows);
  const rows = [
    ...messages.map((message, place) => ({ ...message, place, laterCalls: laterCalls.get(message.id) })),
    ...placed,
  ].sort((a, b) => a.place - b.place);
  return readerOfRows(database, job, {
    rows,
    facts: {
      startedAt: instantOf(session.started_at),
      updatedAt: rows.reduce(
        (last, { at }) => (at !== null && at > (last ?? -Infinity) ? at : last),
        instantOf(session.ended_at),
      ),
      model: session.model,
    },
    total: {
      inputTokens: session.input_tokens ?? 0,
      outputTokens: session.output_tokens ?? 0,
      costUsd: session.cost_usd ?? 0,
    },
    entriesOf: (connection, row) => entriesOf(connection, row, reasoning),
  });
}

function callEntries(connection: Connection, id: number, output: string): Entry[] {
  const sql = `SELECT tool_name AS name, ${ends('tool_input')} AS input, ${output} AS output, status FROM session_tool_calls WHERE id = ?`;
  return connection.all(callSchema, sql, id).map(({ name, input, output, status }) => ({
    kind: 'tool',
    label: name ?? undefined,
    text: describeArguments(parseJson(input) ?? input),
    output,
    failed: /^(fail|error)/i.test(status ?? '') || undefined,
  }));
}

/** `reasoning` is SQL for that column of a message. */
function entriesOf(connection: Connection, { table, id, laterCalls = [] }: Row, reasoning: string): Entry[] {
  if (table === 'session_tool_calls') return callEntries(connection, id, ends('tool_output'));
  const sql = `SELECT role, ${ends('content')} AS content, ${ends(reasoning)} AS reasoning FROM ${table} WHERE id = ?`;
  // A call's row names its message, so a host may save it after the reply that used its result.
  const hasFetched = () => laterCalls.some((call) => callEntries(connection, call.id, 'NULL').some(isFromNetwork));
  return connection
    .all(messageSchema, sql, id)
    .flatMap(entriesOfMessage)
    .map((entry) => {
      if (entry.kind === 'prompt') return injectedEntry(entry.text) ?? entry;
      return entry.kind === 'reply' && hasFetched() ? { ...entry, untrusted: true } : entry;
    });
}

export function distrustOf(database: Queryable, id: string): Distrust | null {
  const row = z.object({ parent_session_id: maybeText, source_channel: maybeText });
  const [session] = database.read((connection) => connection.all(row, 'SELECT * FROM sessions WHERE id = ?', id));
  return session?.parent_session_id ? 'subagent' : distrustOfChannel(session?.source_channel ?? null);
}
