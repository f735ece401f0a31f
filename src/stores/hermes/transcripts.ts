import * as z from 'zod';
import type { Distrust } from '../../core/backfill/outcomes';
import type { Job } from '../../core/job';
import { refusal } from '../../core/wording/refusals';
import type { Queryable } from '../../system/sqlite/database-file';
import { maybeNumber, maybeText } from '../../system/sqlite/values';
import type { Reader } from '../abilities';
import { distrustOfChannel, readerOfRows } from '../database/rows';
import { Messages, opensTurn, READING } from './messages';
import { jsonField, timeOf, type Schema } from './schema';
import { isSubagent } from './selection';

const amount = z.number().catch(0);
const sessionSchema = z.object({
  startedAt: maybeNumber,
  model: maybeText,
  input: amount,
  cacheRead: amount,
  cacheWrite: amount,
  output: amount,
  actualCost: amount,
  estimatedCost: amount,
  costStatus: maybeText,
});

export function openTranscript(database: Queryable, schema: Schema, id: string, job: Job): Reader {
  const column = (name: string): string => schema.column('sessions', name);
  const { session, messages } = database.read((connection) => ({
    session: connection.all(
      sessionSchema,
      `SELECT ${timeOf('started_at')} AS startedAt, ${column('model')} AS model, ${column('input_tokens')} AS input,
         ${column('cache_read_tokens')} AS cacheRead, ${column('cache_write_tokens')} AS cacheWrite,
         ${column('output_tokens')} AS output, ${column('actual_cost_usd')} AS actualCost,
         ${column('estimated_cost_usd')} AS estimatedCost, ${column('cost_status')} AS costStatus
       FROM sessions WHERE id = ?`,
      id,
    )[0],
    messages: new Messages(connection, schema, id),
  }));
  if (!session) throw refusal('missing');
  const { startedAt, model, input, cacheRead, cacheWrite, output, actualCost, estimatedCost, costStatus } = session;
  const rows = messages.listed.map((row) => ({ ...row, table: 'messages' }));
  // The last row may be a copy, with the time of its original.
  const updatedAt = rows.reduce((latest, { at }) => Math.max(latest, at ?? 0), 0) || null;
  return readerOfRows(database, job, {
    rows,
    facts: { startedAt, updatedAt, model },
    total: {
      inputTokens: input + cacheRead + cacheWrite,
      outputTokens: output,
      // The actual cost is 0 also where the provider has not reported one.
      costUsd: costStatus === 'actual' ? actualCost : actualCost || estimatedCost,
    },
    entriesOf: (connection, row) => messages.entriesOf(connection, row),
    opensTurn: (row, entries) => opensTurn(row, entries),
    // The search index reads on from a passage that it recognises, and must not recognise one of an earlier reading.
    state: [READING],
  });
}

const originSchema = z.object({ source: maybeText, parentId: maybeText, delegateFrom: maybeText });

export function distrustOf(database: Queryable, schema: Schema, id: string): Distrust | null {
  const sql = `SELECT source, parent_session_id AS parentId,
    ${jsonField(schema.column('sessions', 'model_config'), '_delegate_from')} AS delegateFrom FROM sessions WHERE id = ?`;
  const [origin] = database.read((connection) => connection.all(originSchema, sql, id));
  return origin && isSubagent(origin) ? 'subagent' : distrustOfChannel(origin?.source ?? 'unknown');
}
