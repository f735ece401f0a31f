import { isUtf8 } from 'node:buffer';
import { visit } from 'jsonc-parser';
import * as z from 'zod';
import { parseJson } from '../../system/files';
import type { Line } from '../../system/lines';
import { maybe } from '../fields';
import { counter } from './manifest';

export interface LogEvent {
  type: string;
  /** The event's other fields. `null` for a line too long to hold in memory. */
  fields: Record<string, unknown> | null;
}

const PREFIX = /^\{"schema_version":"[\w.+-]*","event":\{"type":"([\w.-]+)"([,}])/;
const ENVELOPE_KEYS = ['["schema_version"]', '["event"]', '["event","type"]'];
const PREFIX_BYTES = 128;
const [OPEN_BRACE, CLOSE_BRACE, COMMA] = [0x7b, 0x7d, 0x2c];

const isObject = (value: unknown): value is Record<string, unknown> =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

const envelopeSchema = z.object({ schema_version: z.string(), event: z.looseObject({ type: z.string() }) });

/** Reads an event leniently: a byte order mark or an odd spelling does not hide it. */
export function readEvent(line: Line): LogEvent | null {
  const usual = readUsualSpelling(line);
  if (usual) return usual;
  const event = envelopeSchema.safeParse(parseJson(line.bytes.toString('utf8').trim())).data?.event;
  return event ? { type: event.type, fields: event } : null;
}

/** The event on a line only if VT Code's own scan would count it. */
export function readCountedEvent(line: Line): LogEvent | null {
  if (!line.cut && !isUtf8(line.bytes)) return null;
  let event = readUsualSpelling(line);
  if (!event) {
    event = line.bytes[0] === 0xef ? null : readEvent(line);
    if (!event || !hasPlainEnvelope(line.bytes.toString('utf8').trim())) return null;
  }
  const schema = lifecycleSchemas.get(event.type);
  return !schema || !event.fields || schema.safeParse(event.fields).success ? event : null;
}

/**
 * Nearly every line starts the same way. Parsing only what follows the type, as one object, also proves that
 * neither the envelope's keys nor `type` occur twice, which `JSON.parse` of the whole line would hide.
 */
function readUsualSpelling({ bytes, cut }: Line): LogEvent | null {
  const match = PREFIX.exec(bytes.toString('latin1', 0, PREFIX_BYTES));
  const type = match?.[1];
  if (!match || type === undefined) return null;
  if (cut) return { type, fields: null };

  const end = bytes.length - (bytes.at(-1) === 0x0d ? 2 : 1);
  const rest = match[0].length - 1;
  if (bytes[end] !== CLOSE_BRACE) return null;
  if (match[2] === '}') return end === rest + 1 ? { type, fields: {} } : null;
  if (bytes[rest + 1] !== 0x22) return null;
  bytes[rest] = OPEN_BRACE;
  const fields = parseJson(bytes.toString('utf8', rest, end));
  bytes[rest] = COMMA;
  return isObject(fields) && !('type' in fields) ? { type, fields } : null;
}

/** For valid JSON: no repeated envelope or `type` key, and no escape in the version or the type. */
function hasPlainEnvelope(json: string): boolean {
  const isOfEnvelope = (keys: unknown[]): boolean => ENVELOPE_KEYS.includes(JSON.stringify(keys));
  let [count, hasEscape] = [0, false];
  visit(json, {
    onObjectProperty(key, _offset, _length, _line, _column, keysAbove) {
      count += Number(isOfEnvelope([...keysAbove(), key]));
    },
    onLiteralValue(value, _offset, length, _line, _column, keys) {
      hasEscape ||= isOfEnvelope(keys()) && length !== String(value).length + 2;
    },
  });
  return count === ENVELOPE_KEYS.length && !hasEscape;
}

const text = z.string();
const usage = z.object({
  input_tokens: counter.nullish(),
  cached_input_tokens: counter.nullish(),
  cache_creation_tokens: counter.nullish(),
  output_tokens: counter.nullish(),
});
const turnContext = z.object({
  task_id: text,
  turn_id: text,
  actor_id: text,
  parent_actor_id: text.nullish(),
  timestamp: text,
  origin: z.enum(['user', 'correction', 'plan_approval', 'continuation', 'retry']),
  goal: text.nullish(),
});
const tokenBreakdown = z.object({
  system_prompt_tokens: counter,
  tool_schema_tokens: counter,
  instruction_file_tokens: counter,
  message_history_tokens: counter,
  cache_read_tokens: counter,
  cache_write_tokens: counter,
  cache_miss_tokens: counter,
});

/** VT Code counts these five types only when they are well-formed. */
const lifecycleSchemas = new Map<string, z.ZodType>([
  ['thread.started', z.object({ thread_id: text })],
  [
    'thread.completed',
    z.object({
      thread_id: text,
      session_id: text,
      subtype: text,
      outcome_code: text,
      usage,
      num_turns: counter,
      result: text.nullish(),
      stop_reason: text.nullish(),
      total_cost_usd: z.number().nullish(),
      completed_at: text.nullish(),
    }),
  ],
  ['turn.started', z.object({ context: turnContext.nullish(), token_breakdown: tokenBreakdown.nullish() })],
  [
    'turn.completed',
    z.object({ usage, completed_at: text.nullish(), in_progress_exec_sessions: z.array(z.unknown()).nullish() }),
  ],
  ['turn.failed', z.object({ message: text, usage: usage.nullish(), completed_at: text.nullish() })],
]);

const stamped = maybe(z.object({ timestamp: text }));
const timesSchema = z.object({
  completed_at: maybe(text),
  context: stamped,
  item: maybe(z.object({ context: stamped })),
});

/** Events carry a time only from schema 0.17 on. */
export function timeOfEvent(event: LogEvent | undefined): string | undefined {
  const times = timesSchema.safeParse(event?.fields).data;
  return times?.completed_at ?? times?.context?.timestamp ?? times?.item?.context?.timestamp;
}
