import { t } from '@vscode/l10n';
import * as z from 'zod';
import { parseTime } from '../../core/times';
import { entriesOfChange } from '../../core/transcript/changes';
import { parseJson } from '../../system/files';
import type { Line } from '../../system/lines';
import { anything, count, maybe, text } from '../fields';
import type { LogRecord } from '../reader';
import { describeArguments } from '../tool-arguments';
import { commandIn, isOwnText, withoutWrappers } from './typed-text';

const flag = maybe(z.boolean());
const asBlocks = (content: unknown): unknown =>
  typeof content === 'string' ? [{ type: 'text', text: content }] : (content ?? []);
const blocksOf = <T extends z.ZodType>(block: T) => z.preprocess(asBlocks, z.array(block)).default([]).catch([]);

const partSchema = z.object({ type: text, text });
const blockSchema = partSchema.extend({
  thinking: text,
  id: text,
  name: text,
  input: anything,
  tool_use_id: text,
  is_error: flag,
  content: blocksOf(partSchema),
});
const usageSchema = z.object({
  input_tokens: count,
  output_tokens: count,
  cache_creation_input_tokens: count,
  cache_read_input_tokens: count,
});
const hunkSchema = z.object({ oldStart: maybe(z.number()), newStart: maybe(z.number()), lines: z.array(z.string()) });
const resultSchema = z.object({
  type: text,
  agentId: text,
  filePath: text,
  content: text,
  structuredPatch: maybe(z.array(hunkSchema)),
});
const recordSchema = z.object({
  type: z.string(),
  subtype: text,
  timestamp: text,
  sessionId: text,
  cwd: text,
  entrypoint: text,
  version: text,
  isMeta: flag,
  isCompactSummary: flag,
  isSidechain: flag,
  isApiErrorMessage: flag,
  promptSource: text,
  customTitle: text,
  aiTitle: text,
  summary: text,
  requestSessionId: text,
  forkedFrom: maybe(z.object({ sessionId: z.string() })),
  message: maybe(z.object({ id: text, model: text, content: blocksOf(blockSchema), usage: maybe(usageSchema) })),
  attachment: maybe(z.object({ type: text, prompt: blocksOf(partSchema), commandMode: text, isMeta: flag })),
  toolUseResult: maybe(resultSchema),
});
type Stored = z.infer<typeof recordSchema>;
type Part = z.infer<typeof partSchema>;
export type Entries = LogRecord['entries'];

const KNOWN_TYPE = new RegExp(
  `^(?:${[
    'user|assistant|system|attachment|summary|custom-title|ai-title|progress|queue-operation|last-prompt',
    'call-started|cost-state|tools-used|agent-name|atis-latch|mode|permission-mode|file-history-.*|api-request.*',
  ].join('|')})$`,
);
/** These lines repeat the prompts and the tools' definitions. They fill much of a log, so they are not even parsed. */
const REQUEST = Buffer.from('{"type":"api-request');
/** The model's name on a reply that Claude Code made up by itself. */
const NO_MODEL = '<synthetic>';

/** What one line of a log says. */
export interface ClaudeRecord
  extends LogRecord, Pick<Stored, 'cwd' | 'entrypoint' | 'version' | 'customTitle' | 'aiTitle' | 'summary'> {
  /** Set only on a line of a model's reply to this conversation. */
  model?: string;
  /** The slash command that the user gave. */
  command?: string;
  /** The subagent whose report this line holds. */
  agentId?: string;
}

/** `undefined` if the line is no record. */
export function parseRecord({ bytes, cut }: Line): ClaudeRecord | undefined {
  if (REQUEST.equals(bytes.subarray(0, REQUEST.length))) return { at: null, entries: [] };
  // Trimming also drops a byte order mark.
  const line = bytes.toString().trim();
  if (line === '') return { at: null, entries: [] };
  const stored = cut ? undefined : recordSchema.safeParse(parseJson(line)).data;
  if (!stored) return undefined;

  const { type, timestamp, cwd, entrypoint, version, customTitle, aiTitle, summary, message, requestSessionId } =
    stored;
  const at = timestamp === undefined ? null : parseTime(timestamp);
  if (!KNOWN_TYPE.test(type)) return { at, entries: [], isUnknown: true };
  const entries = entriesOf(stored);
  if (stored.isSidechain) return { at, cwd, entries: entries.map(asSubagents) };
  const isReply = type === 'assistant' && message?.model !== NO_MODEL;
  const usage = isReply ? message?.usage : undefined;
  return {
    at,
    entries,
    cwd,
    entrypoint,
    version,
    customTitle,
    aiTitle,
    summary: type === 'summary' ? summary : undefined,
    model: isReply ? (message?.model ?? '') : undefined,
    command: type === 'user' ? commandIn(message?.content[0]?.text ?? '') : undefined,
    agentId: stored.toolUseResult?.agentId,
    isInherited: stored.forkedFrom !== undefined || (requestSessionId ?? stored.sessionId) !== stored.sessionId,
    usage: usage && {
      key: message?.id,
      inputTokens: usage.input_tokens + usage.cache_creation_input_tokens + usage.cache_read_input_tokens,
      outputTokens: usage.output_tokens,
    },
  };
}

/** A subagent's prompts are not the user's, and its replies are not the session's. */
function asSubagents(entry: Entries[number]): Entries[number] {
  if (entry.kind === 'change') return entry;
  const label = entry.kind === 'tool' ? t`Subagent: ${entry.label ?? ''}` : t`Subagent`;
  return { ...entry, kind: 'tool', label, untrusted: true };
}

const textOf = (parts: readonly Part[]): string =>
  parts.flatMap((part) => (part.type === 'image' ? t`[image]` : (part.text ?? []))).join('\n');

const injected = (label: string, said: string): Entries => [{ kind: 'note', label, text: said, untrusted: true }];

function entriesOf(stored: Stored): Entries {
  const { type, attachment, message } = stored;
  if (type === 'assistant') return (message?.content ?? []).flatMap((block) => entriesOfReply(block, stored));
  if (type === 'system' && stored.subtype === 'compact_boundary')
    return [{ kind: 'note', text: t`The conversation was compacted.` }];
  if (type === 'attachment' && attachment?.type === 'queued_command')
    return entriesOfPrompt(
      attachment.prompt,
      attachment.isMeta === true || (attachment.commandMode ?? 'prompt') !== 'prompt',
    );
  if (type !== 'user' || !message) return [];
  if (stored.isCompactSummary) return injected(t`Summary of earlier turns`, textOf(message.content));

  const results = message.content.flatMap(({ type: kind, content, is_error: failed, tool_use_id: callId }): Entries =>
    kind === 'tool_result'
      ? [{ kind: 'tool', label: t`Tool output`, text: '', output: textOf(content), failed, callId }]
      : [],
  );
  const isOwn = results.length > 0 || stored.isMeta === true || stored.promptSource === 'system';
  return [...results, ...changeOf(stored.toolUseResult), ...entriesOfPrompt(message.content, isOwn)];
}

function entriesOfReply(
  { type, ...block }: z.infer<typeof blockSchema>,
  { isApiErrorMessage, message }: Stored,
): Entries {
  if (type?.endsWith('tool_use')) {
    const call = { kind: 'tool', label: block.name, text: describeArguments(block.input), callId: block.id } as const;
    // Earlier versions call this tool Task. A subagent's report may repeat whatever it has read.
    return [
      block.name === 'Agent' || block.name === 'Task'
        ? { ...call, label: t`Task for a subagent`, untrusted: true }
        : call,
    ];
  }
  if (block.thinking) return [{ kind: 'reasoning', text: block.thinking }];
  if (!block.text?.trim()) return [];
  return [{ kind: isApiErrorMessage ? 'error' : message?.model === NO_MODEL ? 'note' : 'reply', text: block.text }];
}

function entriesOfPrompt(parts: readonly Part[], isOwn: boolean): Entries {
  const texts = parts.map((part) => withoutWrappers(part.text ?? '')).filter(Boolean);
  const typed = isOwn ? [] : texts.filter((each) => !isOwnText(each));
  const notes = texts
    .filter((each) => !typed.includes(each))
    .flatMap((each) => {
      const command = commandIn(each);
      return command ? injected(t`Command`, command) : injected(t`From Claude Code`, each);
    });
  // A picture alone opens a turn too.
  const isAsked = typed.length > 0 || (!isOwn && texts.length === 0 && parts.some(({ type }) => type === 'image'));
  return isAsked ? [{ kind: 'prompt', text: typed.join('\n') }, ...notes] : notes;
}

function changeOf({ type, filePath, content, structuredPatch }: z.infer<typeof resultSchema> = {}): Entries {
  if (filePath === undefined || !structuredPatch) return [];
  if (type === 'create') return entriesOfChange({ file: filePath, kind: 'add', content });
  const hunks = structuredPatch.map(({ oldStart, newStart, lines }) =>
    [oldStart === undefined ? '@@' : `@@ -${oldStart} +${newStart ?? oldStart} @@`, ...lines].join('\n'),
  );
  return entriesOfChange({ file: filePath, diff: hunks.join('\n') });
}
