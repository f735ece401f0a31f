import * as z from 'zod';
import { parseTime } from '../../core/times';
import type { Usage } from '../../core/transcript/model';
import { decodeText, parseJson } from '../../system/files';
import type { Line } from '../../system/lines';
import { anything, count, maybe, text } from '../fields';
import type { LogRecord } from '../reader';
import { compaction, entriesOfItem, entriesOfPatch, entriesOfResponse, prompt, said } from './entries';

// Each line shows its own generation, so reading can begin anywhere: a current one has an `ordinal`, a legacy one
// only a `payload`, and the oldest have neither.

const usageSchema = z
  .object({ input_tokens: count, output_tokens: count })
  .transform((usage): Usage => ({ inputTokens: usage.input_tokens, outputTokens: usage.output_tokens }));
const lineSchema = z.object({
  timestamp: text,
  type: text,
  id: text,
  record_type: text,
  ordinal: maybe(z.number()),
  payload: anything,
});
const payloadSchema = z
  .object({
    type: text,
    message: text,
    text,
    model: text,
    item: anything,
    changes: anything,
    success: anything,
    usage: maybe(usageSchema),
    info: maybe(z.object({ total_token_usage: usageSchema })),
  })
  .catch({});
const spawnSchema = z.object({ thread_spawn: z.object({ parent_thread_id: text }) });
const reviewSchema = z.object({ other: z.literal('guardian') });
/** It fails on a `history_base` of another shape, which must not pass for none. */
const headerSchema = z.object({
  timestamp: text,
  cwd: text,
  forked_from_id: text,
  parent_thread_id: text,
  source: maybe(z.object({ subagent: anything, internal: anything })),
  history_mode: z.enum(['paginated', 'legacy']).nullish(),
  history_base: z.object({ thread_id: z.string() }).nullish(),
});

/** Events that repeat other records, or that say nothing of the conversation. */
const QUIET_EVENTS = new Set([
  ...['task_started', 'task_complete', 'turn_aborted', 'thread_settings_applied', 'thread_name_updated'],
  ...['item_started', 'item_completed', 'token_count', 'user_message', 'agent_message', 'agent_reasoning'],
  ...['agent_reasoning_raw_content', 'context_compacted', 'exec_command_end', 'patch_apply_end'],
  ...['mcp_tool_call_end', 'web_search_end'],
]);

/** The first line of a log. */
export interface Header {
  startedAt: number | null;
  project: string | null;
  /** The log that holds its earlier turns, as a `Log`'s `part`. */
  base?: string;
  forkOf?: string;
  parentId?: string;
  isSubagent?: boolean;
  /** An automatic approval review. Only its prompt names the session that it is about. */
  isReview?: boolean;
}

export interface CodexRecord extends LogRecord {
  ordinal?: number;
  /** `unknown` if it is one of a kind that we do not know. */
  header?: Header | 'unknown';
  model?: string;
  /** The tokens of the whole session so far. */
  runningTotal?: Usage;
}

/** `undefined` if the line is no JSON object. */
export function parseRecord({ bytes }: Line): CodexRecord | undefined {
  const given = parseJson(decodeText(bytes));
  const line = lineSchema.safeParse(given).data;
  if (!line) return undefined;
  const { type, ordinal } = line;
  const at = parseTime(line.timestamp ?? '');
  const record = (entries: LogRecord['entries'] | undefined, more?: Partial<CodexRecord>): CodexRecord => ({
    at,
    ordinal,
    entries: entries ?? [],
    isUnknown: entries === undefined,
    ...more,
  });

  if (line.payload === undefined) {
    if (type !== undefined) return record(entriesOfResponse(given, { messages: true }));
    if (line.id !== undefined) return record([], { header: { startedAt: at, project: null } });
    return record(line.record_type === undefined ? undefined : []);
  }
  if (type === 'session_meta') return record([], { header: headerOf(line.payload, at) });
  if (type === 'response_item')
    return record(ordinal === undefined ? entriesOfResponse(line.payload, { messages: false }) : []);
  if (type === 'world_state' || type === 'compacted') return record([]);
  const payload = payloadSchema.parse(line.payload);
  if (type === 'turn_context') return record([], { model: payload.model });
  if (type === 'token_usage_record') return record([], { usage: payload.usage });
  if (type !== 'event_msg') return record(undefined);
  return record(entriesOfEvent(payload, ordinal !== undefined), { runningTotal: payload.info?.total_token_usage });
}

function entriesOfEvent(event: z.infer<typeof payloadSchema>, hasItems: boolean): LogRecord['entries'] | undefined {
  const { type = '', message } = event;
  if (type === 'error') return said('error', message);
  if (hasItems && type === 'item_completed') return entriesOfItem(event.item);
  if (!hasItems && type === 'user_message') return prompt(message ?? '');
  if (!hasItems && type === 'agent_message') return said('reply', message);
  if (!hasItems && type === 'agent_reasoning') return said('reasoning', event.text);
  if (!hasItems && type === 'patch_apply_end') return entriesOfPatch(event.changes, event.success === false);
  if (!hasItems && type === 'context_compacted') return compaction();
  return QUIET_EVENTS.has(type) ? [] : undefined;
}

function headerOf(payload: unknown, at: number | null): Header | 'unknown' {
  const meta = headerSchema.safeParse(payload).data;
  if (!meta) return 'unknown';
  const { subagent, internal } = meta.source ?? {};
  const parentId = meta.parent_thread_id ?? spawnSchema.safeParse(subagent).data?.thread_spawn.parent_thread_id;
  return {
    startedAt: parseTime(meta.timestamp ?? '') ?? at,
    project: meta.cwd ?? null,
    base: meta.history_base?.thread_id,
    forkOf: meta.forked_from_id,
    parentId,
    isSubagent: (parentId ?? subagent ?? internal) !== undefined,
    isReview: reviewSchema.safeParse(subagent).success,
  };
}
