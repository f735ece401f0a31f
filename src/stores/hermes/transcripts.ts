import { t } from '@vscode/l10n';
import * as z from 'zod';
import type { Job } from '../../core/job';
import { refusal } from '../../core/wording/refusals';
import { MIB } from '../../core/sizes';
import { MAX_TEXT_BYTES } from '../../core/transcript/bounds';
import type { Entry } from '../../core/transcript/model';
import { parseJson } from '../../system/files';
import type { Connection } from '../../system/sqlite/connection';
import type { DatabaseFile } from '../../system/sqlite/database-file';
import { bytesAsText, headOf, maybeNumber, maybeText } from '../../system/sqlite/values';
import type { Reader } from '../abilities';
import { describeRow, entriesOfMessage, readerOfRecords } from '../record-reader';
import { describeArguments } from '../tool-arguments';
import { contentAsText, contentHead } from './content';
import { timeOf, type Schema } from './schema';

const sessionSchema = z.object({
  startedAt: maybeNumber,
  model: maybeText,
  input: maybeNumber,
  output: maybeNumber,
  cost: maybeNumber,
});
const listedSchema = z.object({ id: z.number(), at: maybeNumber, bytes: maybeNumber });
const messageSchema = z.object({
  role: maybeText,
  isPrompt: maybeNumber,
  content: contentAsText,
  reasoning: bytesAsText,
  toolName: maybeText,
  toolCalls: bytesAsText,
});
const callSchema = z.object({ name: z.string().optional(), arguments: z.unknown().optional() });
const callsSchema = z.array(
  z.union([z.object({ function: callSchema }).transform((call) => call.function), callSchema]),
);

export function openTranscript(database: DatabaseFile, schema: Schema, id: string, job: Job): Reader {
  const column = (name: string): string => schema.column('sessions', name);
  const { session, keys } = database.read((connection) => ({
    session: connection.all(
      sessionSchema,
      `SELECT ${timeOf('started_at')} AS startedAt, ${column('model')} AS model, ${column('input_tokens')} AS input,
         ${column('output_tokens')} AS output, coalesce(${column('actual_cost_usd')}, ${column('estimated_cost_usd')}) AS cost
       FROM sessions WHERE id = ?`,
      id,
    )[0],
    keys: connection.all(
      listedSchema,
      `SELECT id, ${timeOf('timestamp')} AS at, octet_length(content) AS bytes FROM messages WHERE session_id = ? AND ${schema.isShown} ORDER BY id`,
      id,
    ),
  }));
  if (!session) throw refusal('missing');
  return readerOfRecords(
    {
      keys,
      bytes: keys.reduce((sum, { bytes }) => sum + (bytes ?? 0), 0),
      facts: { startedAt: session.startedAt, updatedAt: keys.at(-1)?.at ?? null, model: session.model },
      total: { inputTokens: session.input ?? 0, outputTokens: session.output ?? 0, costUsd: session.cost ?? 0 },
      load: (key) => ({ at: key.at, entries: database.read((connection) => entriesOf(connection, schema, key.id)) }),
      raw: (key) => database.read((connection) => describeRow(connection, 'messages', key.id)),
    },
    job,
  );
}

function entriesOf(connection: Connection, schema: Schema, id: number): Entry[] {
  const column = (name: string): string => schema.column('messages', name);
  const most = MAX_TEXT_BYTES + 8;
  const sql = `SELECT role, ${schema.isPrompt} AS isPrompt, ${contentHead(most)} AS content,
      ${headOf(`coalesce(${column('reasoning')}, ${column('reasoning_content')})`, most)} AS reasoning,
      ${column('tool_name')} AS toolName, ${headOf(column('tool_calls'), 8 * MIB)} AS toolCalls
    FROM messages WHERE id = ?`;
  return connection.all(messageSchema, sql, id).flatMap((message): Entry[] => {
    const { role, content, toolName, toolCalls } = message;
    if (role === 'user' && !message.isPrompt)
      return [{ kind: 'note', label: t`Summary of earlier turns`, text: content }];
    if (role === 'tool' && toolName)
      return [{ kind: 'tool', label: t`Output of ${toolName}`, text: '', output: content }];
    const calls =
      toolCalls === ''
        ? []
        : (callsSchema.safeParse(parseJson(toolCalls) ?? toolCalls).data ?? [{ arguments: toolCalls }]);
    return [
      ...entriesOfMessage(message),
      ...calls.map(({ name, arguments: given }): Entry => {
        const text = describeArguments(typeof given === 'string' ? (parseJson(given) ?? given) : given);
        return { kind: 'tool', label: name, text };
      }),
    ];
  });
}
