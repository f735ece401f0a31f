import { t } from '@vscode/l10n';
import * as z from 'zod';
import type { Entry } from '../../core/transcript/model';
import { parseJson } from '../../system/files';
import { anything, maybe, text } from '../fields';
import { answersOf, isCommand } from '../reader';
import { asText, describeArguments } from '../tool-arguments';
import { typedInLog } from './typed-text';

// Turns events into transcript entries. A field of the wrong type is passed over, never fatal.

const number = maybe(z.number());

export const itemSchema = z.object({
  id: z.string().catch(''),
  type: z.string(),
  context: maybe(z.object({ parent_actor_id: text })),
  call_id: text,
  text,
  summary: text,
  rationale: text,
  message: text,
  event: text,
  query: text,
  tool_name: text,
  command: text,
  arguments: anything,
  output: text,
  aggregated_output: text,
  spool_path: text,
  unified_diff: text,
  diff_incomplete: anything,
  result: anything,
  results: maybe(z.array(z.string())),
  changes: maybe(z.array(z.object({ path: z.string(), kind: text }))),
  additions: number,
  deletions: number,
  exit_code: number,
  status: text,
  diagnostic: anything,
});

export type LogItem = z.infer<typeof itemSchema>;

/** What closes a run without a terminal, in the form of a reply. */
const STATISTICS = /^Task: .*\r?\nDescription: [^]*\nAgent Type: [^]*\nOutcome Code: /;
const ITEM_TYPES =
  /^(?:agent_message|plan|reasoning|decision|tool_(?:invocation|output)|command_execution|file_change|mcp_tool_call|web_search|harness|error)$/;
const EVENT_TYPES = new RegExp(
  `^(?:${[
    String.raw`thread\.(?:started|completed|compact_boundary)|turn\.(?:started|completed|failed|blocked)|interjected|error`,
    String.raw`item\.(?:started|updated|completed)|permission\.(?:requested|resolved)|context\.reset|app\.sandbox_denied`,
    String.raw`plan\.(?:delta|approval\.(?:requested|resolved))|(?:matrix|tracker|goal)\.updated`,
  ].join('|')})$`,
);

/** An item counts once, as it completes. */
export function unknownTypeOf(event: string, item: LogItem | undefined): string | undefined {
  if (!EVENT_TYPES.test(event)) return event;
  return item && event === 'item.completed' && !ITEM_TYPES.test(item.type) ? `${event}/${item.type}` : undefined;
}

/** The number in "Before prompt 3 snapshot saved" or "Rewound to turn 3". */
export function checkpointIn(
  item: LogItem | undefined,
  event: 'snapshot_created' | 'snapshot_restored',
): number | undefined {
  const number = item?.type === 'harness' && item.event === event ? /\d+/.exec(item.message ?? '')?.[0] : undefined;
  return number === undefined ? undefined : Number(number);
}

const answerSchema = z.object({ selected: z.array(z.string()).catch([]), other: text });
const answersSchema = z.object({ answers: z.record(z.string(), answerSchema) });

/** What the user picked or typed, if this call asked them. */
export function answersTo({ label, output = '' }: Entry): Entry[] {
  if (label !== 'request_user_input') return [];
  const { answers = {} } = answersSchema.safeParse(parseJson(output.slice(output.indexOf('{')))).data ?? {};
  return answersOf(Object.values(answers).flatMap(({ selected, other = '' }) => [...selected, other]));
}

export function entryOfItem(item: LogItem): Entry | null {
  const entry = wordItem(item);
  const isOthers = ['mcp_tool_call', 'web_search'].includes(item.type) || item.context?.parent_actor_id !== undefined;
  return entry && isOthers ? { ...entry, untrusted: true } : entry;
}

function wordItem(item: LogItem): Entry | null {
  const failed = item.status === 'failed' || (item.exit_code ?? 0) !== 0 || undefined;
  const tool = (label: string | undefined, text: string, output?: string): Entry => ({
    kind: 'tool',
    label,
    text,
    output,
    failed,
  });
  switch (item.type) {
    case 'agent_message':
      return STATISTICS.test(item.text ?? '') ? null : { kind: 'reply', text: item.text ?? '' };
    case 'plan':
      return { kind: 'reply', label: t`plan`, text: item.text ?? '' };
    case 'reasoning':
      return {
        ...(item.diagnostic ? { kind: 'note', label: 'VT Code' } : { kind: 'reasoning' }),
        text: item.text ?? '',
      };
    case 'decision':
      return { kind: 'note', label: t`Decision`, text: [item.summary, item.rationale].filter(Boolean).join(' — ') };
    case 'tool_invocation':
      return tool(item.tool_name, describeArguments(item.arguments));
    case 'tool_output':
      return tool(t`Tool output`, '', item.output || (item.spool_path && t`(written to ${item.spool_path})`));
    case 'command_execution':
      return tool(
        t`Command`,
        [item.command, describeArguments(item.arguments)].filter(Boolean).join('\n'),
        item.aggregated_output,
      );
    case 'mcp_tool_call':
      return tool(item.tool_name, describeArguments(item.arguments), asText(item.result));
    case 'web_search':
      return tool(t`Web search`, item.query ?? '', item.results?.join('\n'));
    case 'file_change': {
      const files = (item.changes ?? []).map(({ path, kind }) =>
        kind === 'update' || !kind ? path : `${path} (${kind})`,
      );
      const counts = item.additions === undefined ? '' : ` +${item.additions} −${item.deletions ?? 0}`;
      const label = item.diff_incomplete === true ? t`VT Code logged only part of the diff` : undefined;
      return { kind: 'change', label, text: files.join('\n') + counts, output: item.unified_diff, failed };
    }
    case 'harness':
      if (item.event === 'snapshot_created' || item.event === 'tool_latency_recorded') return null;
      return { kind: 'note', label: 'VT Code', text: item.message ?? item.event?.replaceAll('_', ' ') ?? '' };
    case 'error':
      return { kind: 'error', text: item.message ?? '' };
    default:
      return item.text === undefined ? null : { kind: 'note', label: item.type, text: item.text };
  }
}

const eventSchema = z.object({
  text,
  message: text,
  tool_name: text,
  decision: text,
  source: text,
  context: maybe(z.object({ origin: text, goal: text, parent_actor_id: text })),
});

/** What VT Code itself said in the user's role. */
export const automaticNote = (text: string): Entry => ({ kind: 'note', label: 'VT Code', text, isAutomatic: true });

function entryOfPrompt(message: string): Entry {
  const text = typedInLog(message);
  return text === null ? automaticNote(message) : { kind: 'prompt', text };
}

export function entryOfEvent(type: string, fields: unknown): Entry | null {
  const event = eventSchema.safeParse(fields).data ?? {};
  switch (type) {
    case 'turn.started': {
      const { origin = 'user', goal, parent_actor_id: parent } = event.context ?? {};
      const trust = parent === undefined ? {} : { untrusted: true };
      if (origin === 'user') return goal ? { ...entryOfPrompt(goal), ...trust } : null;
      // Other origins only repeat the task's first goal.
      return {
        kind: 'note',
        label: t`Started by`,
        text: origin.replaceAll('_', ' '),
        ...trust,
        ...(origin === 'correction' ? { goal: typedInLog(goal ?? '') ?? undefined } : { isAutomatic: true }),
      };
    }
    case 'interjected':
      if (!event.text) return null;
      if (/agent|mail|peer|schedul|system|hook/i.test(event.source ?? ''))
        return { kind: 'note', label: event.source, text: event.text, untrusted: true };
      return isCommand(event.text)
        ? { kind: 'note', label: t`Your command`, text: event.text }
        : entryOfPrompt(event.text);
    case 'turn.failed':
      return { kind: 'error', label: t`Turn failed`, text: event.message ?? '' };
    case 'error':
      return { kind: 'error', text: event.message ?? '' };
    case 'permission.resolved':
      return { kind: 'note', label: t`Permission`, text: `${event.tool_name ?? ''}: ${event.decision ?? ''}` };
    case 'plan.approval.resolved':
      return { kind: 'note', label: t`Plan approval`, text: event.decision ?? '' };
    case 'thread.compact_boundary':
    case 'context.reset':
      return { kind: 'note', label: 'VT Code', text: t`The conversation so far was compacted.` };
    default:
      return null;
  }
}
