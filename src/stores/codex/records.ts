import { t } from '@vscode/l10n';
import * as z from 'zod';
import { parseTime } from '../../core/times';
import type { Usage } from '../../core/transcript/model';
import { decodeText, parseJson } from '../../system/files';
import type { Line } from '../../system/lines';
import { anything, count, maybe, text } from '../fields';
import type { LogRecord } from '../reader';
import {
  compaction,
  entriesOfItem,
  entriesOfPatch,
  entriesOfResponse,
  entriesOfReview,
  prompt,
  QUESTION,
  said,
} from './entries';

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
  session_id: text,
  ts: maybe(z.number()),
  text,
  ordinal: maybe(z.number()),
  payload: anything,
});
const payloadSchema = z
  .object({
    type: text,
    message: text,
    text,
    model: text,
    changes: anything,
    success: anything,
    name: text,
    turn_id: text,
    thread_name: text,
    revised_prompt: text,
    saved_path: text,
    num_turns: maybe(z.number()),
    item: maybe(z.looseObject({ type: text })),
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
  history_base: z.object({ thread_id: z.string(), end_ordinal_exclusive: maybe(z.number()) }).nullish(),
  subagent_history_start_ordinal: maybe(z.number()),
});

/** Events that repeat other records, or that say nothing of the conversation. */
const QUIET_EVENTS = new Set([
  ...['task_started', 'task_complete', 'thread_settings_applied', 'thread_name_updated'],
  ...['item_started', 'item_completed', 'token_count', 'user_message', 'agent_message', 'agent_reasoning'],
  ...['agent_reasoning_raw_content', 'context_compacted', 'exec_command_end', 'patch_apply_end'],
  ...['mcp_tool_call_end', 'web_search_end', 'collab_agent_spawn_end', 'collab_waiting_end', 'guardian_assessment'],
  'image_generation_end',
]);

/** The first line of a log. */
export type Header = Pick<Meta, 'startedAt' | 'project'> & Partial<Meta>;
type Meta = Exclude<ReturnType<typeof headerOf>, 'unknown'>;

export interface CodexRecord extends LogRecord {
  ordinal?: number;
  /** `unknown` if it is one of a kind that we do not know. */
  header?: Header | 'unknown';
  model?: string;
  /** The tokens of the whole session so far. */
  runningTotal?: Usage;
  /** The id of the turn that begins here. */
  turnId?: string;
  /** The name that the session was given here. */
  name?: string;
  /** How many turns are taken back here. */
  rollsBack?: number;
  /** The output of a call, which a current log also has as an item, unless the call asked the user. */
  repeated?: LogRecord['entries'];
}

/** `undefined` if the line is no JSON object. */
export function parseRecord({ bytes, withoutPictures }: Line): CodexRecord | undefined {
  const given = parseJson(decodeText(withoutPictures ?? bytes));
  const line = lineSchema.safeParse(given).data;
  if (!line) return undefined;
  const { type, ordinal } = line;
  const at = parseTime(line.timestamp ?? '');
  const payload = payloadSchema.parse(line.payload);
  const record = (entries: LogRecord['entries'] | undefined, more?: Partial<CodexRecord>): CodexRecord => ({
    at,
    ordinal,
    entries: entries ?? [],
    unknownType: entries ? undefined : [type ?? '', payload.type, payload.item?.type].filter(Boolean).join('/'),
    ...more,
  });

  if (line.payload === undefined) {
    if (type !== undefined) return record(entriesOfResponse(given, { messages: true }));
    // A line of the prompt history.
    if (line.session_id !== undefined) return record(prompt(line.text ?? ''), { at: line.ts ? line.ts * 1000 : null });
    if (line.id !== undefined) return record([], { header: { startedAt: at, project: null } });
    return record(line.record_type === undefined ? undefined : []);
  }
  if (type === 'session_meta') return record([], { header: headerOf(line.payload, at) });
  if (type === 'response_item') {
    const read = () => entriesOfResponse(line.payload, { messages: false });
    if (ordinal === undefined || payload.name === QUESTION) return record(read());
    return record([], { repeated: payload.type === 'function_call_output' ? read() : undefined });
  }
  if (type === 'world_state' || type === 'compacted') return record([]);
  if (type === 'turn_context') return record([], { model: payload.model });
  if (type === 'token_usage_record') return record([], { usage: payload.usage });
  if (type !== 'event_msg') return record(undefined);
  if (payload.type?.endsWith('_review_mode')) return record(entriesOfReview(line.payload));
  return record(entriesOfEvent(payload, ordinal !== undefined), {
    runningTotal: payload.info?.total_token_usage,
    turnId: payload.type === 'task_started' ? payload.turn_id : undefined,
    name: payload.thread_name,
    rollsBack: payload.type === 'thread_rolled_back' ? payload.num_turns : undefined,
  });
}

function entriesOfEvent(event: z.infer<typeof payloadSchema>, hasItems: boolean): LogRecord['entries'] | undefined {
  const { type = '', message } = event;
  if (type === 'error') return said('error', message);
  if (type === 'turn_aborted') return [{ kind: 'note', text: t`The turn was interrupted.` }];
  if (type === 'thread_rolled_back') return [];
  // A legacy log has its other items as events too.
  if (type === 'item_completed' && (hasItems || event.item?.type === 'Plan')) return entriesOfItem(event.item);
  if (type === 'image_generation_end' && !hasItems)
    return [{ kind: 'tool', label: 'image_gen', text: event.revised_prompt ?? '', output: event.saved_path }];
  if (!hasItems && type === 'user_message') return prompt(message ?? '');
  if (!hasItems && type === 'agent_message') return said('reply', message);
  if (!hasItems && type === 'agent_reasoning') return said('reasoning', event.text);
  if (!hasItems && type === 'patch_apply_end') return entriesOfPatch(event.changes, event.success === false);
  if (!hasItems && type === 'context_compacted') return compaction();
  return QUIET_EVENTS.has(type) ? [] : undefined;
}

function headerOf(payload: unknown, at: number | null) {
  const meta = headerSchema.safeParse(payload).data;
  if (!meta) return 'unknown';
  const { subagent, internal } = meta.source ?? {};
  const parentId = meta.parent_thread_id ?? spawnSchema.safeParse(subagent).data?.thread_spawn.parent_thread_id;
  return {
    startedAt: parseTime(meta.timestamp ?? '') ?? at,
    project: meta.cwd ?? null,
    /** The log that holds its earlier turns, as a `Log`'s `part`. */
    base: meta.history_base?.thread_id,
    /** The number of the first line of that log that it leaves behind. */
    baseEndsAt: meta.history_base?.end_ordinal_exclusive,
    /** The number of a subagent's first line, after those that it has copied from its parent. */
    ownFrom: meta.subagent_history_start_ordinal,
    forkOf: meta.forked_from_id,
    parentId,
    isSubagent: (parentId ?? subagent ?? internal) !== undefined,
    /** An automatic approval review. Only its prompt names the session that it is about. */
    isReview: reviewSchema.safeParse(subagent).success,
  };
}

/** A line's time, number and types come before its text. */
export const START_BYTES = 400;
export const startOf = ({ bytes }: Line): string => bytes.toString('latin1', 0, START_BYTES);

const TIMED_ID = /^[\da-f]{8}-[\da-f]{4}(?=-7)/;

/** A subagent or a legacy fork can begin with a copy of its parent, under new times. But ids begin with their time too. */
export function isParentsTurn(turnId: string, sessionId: string, header: Header | undefined): boolean {
  const [turn, session] = [turnId, sessionId].map((id) => TIMED_ID.exec(id)?.[0]);
  const mayCopy = header?.ownFrom === undefined && (header?.parentId ?? header?.forkOf) !== undefined;
  return mayCopy && turn !== undefined && session !== undefined && turn < session;
}

export const isParentsLine = ({ ordinal = Infinity }: CodexRecord, header: Header | undefined): boolean =>
  ordinal < (header?.ownFrom ?? 0);
