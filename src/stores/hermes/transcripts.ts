import * as z from 'zod';
import type { Distrust } from '../../core/backfill/outcomes';
import type { Job } from '../../core/job';
import { refusal } from '../../core/wording/refusals';
import type { Queryable } from '../../system/sqlite/database-file';
import { flag, maybeNumber, maybeText } from '../../system/sqlite/values';
import type { Reader } from '../abilities';
import { distrustOfChannel, readerOfRows } from '../database/rows';
import { Messages, opensTurn } from './messages';
import { inspect, timeOf } from './schema';

const amount = z.number().catch(0);
const sessionSchema = z.object({
  startedAt: maybeNumber,
  model: maybeText,
  input_tokens: amount,
  cache_read_tokens: amount,
  cache_write_tokens: amount,
  output_tokens: amount,
  actual_cost_usd: amount,
  estimated_cost_usd: amount,
  cost_status: maybeText,
});

export function open(database: Queryable, id: string, job: Job): Reader {
  const sql = `SELECT *, ${timeOf('started_at')} AS startedAt FROM sessions WHERE id = ?`;
  const { session, messages } = database.read((connection) => ({
    messages: new Messages(connection, inspect(connection), id),
    session: connection.all(sessionSchema, sql, id)[0],
  }));
  if (!session) throw refusal('missing');
  const { startedAt, model, actual_cost_usd: actualCost } = session;
  const rows = messages.listed.map((row) => ({ ...row, table: 'messages' }));
  // The last row may be a copy, with the time of its original.
  const updatedAt = rows.reduce((latest, { at }) => Math.max(latest, at ?? 0), 0) || null;
  return readerOfRows(database, job, {
    rows,
    facts: { startedAt, updatedAt, model },
    total: {
      inputTokens: session.input_tokens + session.cache_read_tokens + session.cache_write_tokens,
      outputTokens: session.output_tokens,
      // The actual cost is 0 also where the provider has not reported one.
      costUsd: session.cost_status === 'actual' ? actualCost : actualCost || session.estimated_cost_usd,
    },
    entriesOf: (connection, row) => messages.entriesOf(connection, row),
    opensTurn: (row, entries) => opensTurn(row, entries),
  });
}

const originSchema = z.object({ source: maybeText, isSubagent: flag });

export function distrustOf(database: Queryable, id: string): Distrust | null {
  const [origin] = database.read((connection) => {
    const sql = `SELECT source, ${inspect(connection).isSubagent} AS isSubagent FROM sessions WHERE id = ?`;
    return connection.all(originSchema, sql, id);
  });
  return origin?.isSubagent ? 'subagent' : distrustOfChannel(origin?.source ?? 'unknown');
}
