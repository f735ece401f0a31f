import { headOf } from '../../system/sqlite/values';
import type { Selection } from '../database/exporting';
import { FORK_MARKS, jsonField, type Schema } from './schema';

/** The others hold the system prompt, the provider's address, and how the gateway reaches the user. */
const SESSION_COLUMNS =
  `id source title model model_config parent_session_id started_at ended_at end_reason last_activity_at
  cwd git_branch git_repo_root message_count tool_call_count input_tokens output_tokens cache_read_tokens cache_write_tokens
  reasoning_tokens estimated_cost_usd actual_cost_usd cost_status pinned archived hidden`.split(/\s+/);

export function selectionsOf(schema: Schema): Selection[] {
  const before = `(SELECT coalesce(${schema.predecessor}, ${schema.branchedFrom}) FROM sessions WHERE id = ?1)`;
  const calls = schema.message('tool_calls');
  // A copy of a message has the time, the text or the tool call of its original.
  const isOriginal = [
    'timestamp',
    `nullif(octet_length(content), 0), ${headOf('content', 200)}`,
    schema.message('tool_call_id'),
    `CASE WHEN json_valid(${calls}) THEN ${calls} ->> '$[0].id' END`,
  ].map((likeness) => `(role, ${likeness}) IN (SELECT role, ${likeness} FROM messages WHERE session_id = ?1)`);
  // The model's settings also say where a session came from.
  const marks = FORK_MARKS.map((key) => `'${key}', ${jsonField('model_config', key)}`).join();
  const sessions = {
    table: 'sessions',
    key: 'id',
    only: SESSION_COLUMNS,
    partly: { model_config: `json_patch('{}', json_object(${marks}))` },
  };
  const messages = { table: 'messages', key: 'id' };
  return [
    { ...sessions, where: 'id = ?1', compared: [] },
    { ...messages, where: 'session_id = ?1', compared: ['content', 'tool_calls', 'reasoning', 'reasoning_content'] },
    // A transcript tells what was copied from the session before, so it needs those originals.
    { ...sessions, partly: {}, only: ['id', 'end_reason'], where: `id = ${before} AND id != ?1`, compared: [] },
    {
      ...messages,
      where: `session_id = ${before} AND session_id != ?1 AND (${isOriginal.join(' OR ')})`,
      compared: [],
    },
  ];
}
