import { t } from '@vscode/l10n';
import * as z from 'zod';
import { KIB } from '../../core/sizes';
import { parseTime } from '../../core/times';
import { entriesOfChange } from '../../core/transcript/changes';
import { compiled } from '../../system/compiled';
import { parseJson } from '../../system/files';
import type { Line } from '../../system/lines';
import { anything, count, maybe, text } from '../fields';
import { answersOf, type LogRecord } from '../reader';
import { describeArguments } from '../tool-arguments';
import { entriesOfMessage, injected, withTypedCommand, wordsOnRefusing } from './typed-text';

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
  answers: maybe(z.record(z.string(), z.string())),
  filePath: text,
  content: text,
  structuredPatch: maybe(z.array(hunkSchema)),
});
const recordSchema = z.object({
  type: z.string(),
  subtype: text,
  timestamp: text,
  sessionId: text,
  parentUuid: maybe(z.string().nullable()),
  leafUuid: text,
  operation: text,
  content: blocksOf(partSchema),
  cwd: text,
  relocatedCwd: text,
  relocatedAt: maybe(z.number()),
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
const lineSchema = compiled(recordSchema);
type Stored = z.infer<typeof recordSchema>;
type Part = z.infer<typeof partSchema>;
export type Entries = LogRecord['entries'];

const KNOWN_TYPE = new RegExp(
  `^(?:${[
    'user|assistant|system|attachment|summary|custom-title|ai-title|progress|queue-operation|last-prompt',
    'call-started|cost-state|tools-used|agent-name|atis-latch|mode|permission-mode|pr-link|relocated',
    'file-history-.*|api-request.*',
  ].join('|')})$`,
);
const KNOWN_SUBTYPE =
  /^(?:(?:micro)?compact_boundary|local_command|away_summary|turn_duration|stop_hook_summary|api_error)$/;
const KNOWN_BLOCK = /^(?:text|image|document|(?:redacted_)?thinking|\w*tool_(?:use|result))$/;
/** A tool's progress repeats its whole output so far, and can fill most of a log. Quotes inside texts are escaped. */
const PROGRESS = /^[^{]*\{[^{]*"type": ?"progress"/;
/** These lines repeat the prompts and the tools' definitions. They fill much of a log, so they are not even parsed. */
const REQUEST = '{"type":"api-request';
/** The model's name on a reply that Claude Code made up by itself. */
const NO_MODEL = '<synthetic>';

type Facts = Pick<Stored, 'cwd' | 'entrypoint' | 'version' | 'relocatedCwd' | 'relocatedAt'>;
type Titles = Pick<Stored, 'customTitle' | 'aiTitle' | 'summary' | 'leafUuid'>;

/** What one line of a log says. */
export interface ClaudeRecord extends LogRecord, Facts, Titles {
  /** Set only on a line of a model's reply to this conversation. */
  model?: string;
  /** Set only on a line in the user's role: the line that it follows. */
  parent?: string | null;
  /** What happened in the queue of prompts. */
  queued?: string;
  /** A fork has copied it. A log can also open with the last lines of the session before. */
  isForked?: boolean;
  /** The subagent whose report this line holds. */
  agentId?: string;
}

/** `undefined` if the line is no record. With the `id` of the log's session, it tells another session's lines apart. */
export function parseRecord({ bytes, cut, withoutPictures }: Line, id?: string): ClaudeRecord | undefined {
  const head = bytes.toString('latin1', 0, KIB);
  if (head.startsWith(REQUEST) || PROGRESS.test(head)) return { at: null, entries: [] };
  // Trimming also drops a byte order mark.
  const line = (withoutPictures ?? bytes).toString().trim();
  if (line === '') return { at: null, entries: [] };
  if (cut && !withoutPictures) return undefined;
  const stored = lineSchema.safeParse(parseJson(line)).data;
  if (!stored) return recordOfPrompt(parseJson(line));

  const { type, timestamp, cwd, entrypoint, version, message, sessionId, requestSessionId } = stored;
  const [at, unknownType] = [timestamp === undefined ? null : parseTime(timestamp), unknownTypeIn(stored)];
  if (unknownType === type) return { at, entries: [], unknownType };
  const entries = entriesOf(stored);
  if (stored.isSidechain) return { at, cwd, unknownType, entries: entries.map(asSubagents) };
  const isReply = type === 'assistant' && message?.model !== NO_MODEL;
  const usage = isReply ? message?.usage : undefined;
  const isForeign = (id ?? sessionId) !== (sessionId ?? id);
  const isForked = stored.forkedFrom !== undefined || (requestSessionId ?? sessionId) !== sessionId;
  return {
    at,
    entries,
    unknownType,
    cwd,
    entrypoint,
    version,
    ...(!isForeign && { customTitle: stored.customTitle, aiTitle: stored.aiTitle }),
    ...(type === 'relocated' && !isForeign && { relocatedCwd: stored.relocatedCwd, relocatedAt: stored.relocatedAt }),
    ...(type === 'summary' && { summary: stored.summary, leafUuid: stored.leafUuid }),
    model: isReply ? (message?.model ?? '') : undefined,
    parent: type === 'user' ? stored.parentUuid : undefined,
    queued: type === 'queue-operation' ? stored.operation : undefined,
    agentId: stored.toolUseResult?.agentId,
    isForked,
    isInherited: isForked || isForeign,
    usage: usage && {
      key: message?.id,
      inputTokens: usage.input_tokens + usage.cache_creation_input_tokens + usage.cache_read_input_tokens,
      outputTokens: usage.output_tokens,
    },
  };
}

const promptSchema = z.object({
  display: z.string(),
  timestamp: maybe(z.number()),
  pastedContents: z.record(z.string(), z.object({ content: text })).catch({}),
});

/** A line of the prompt history. It holds a short paste itself. */
function recordOfPrompt(given: unknown): ClaudeRecord | undefined {
  const line = promptSchema.safeParse(given).data;
  const typed = line?.display.replace(
    /\[Pasted text #(\d+)[^\]]*\]/g,
    (mark, number: string) => line.pastedContents[number]?.content ?? mark,
  );
  return line && { at: line.timestamp ?? null, entries: [withTypedCommand({ kind: 'prompt', text: typed ?? '' })] };
}

function unknownTypeIn({ type, subtype, message }: Stored): string | undefined {
  if (!KNOWN_TYPE.test(type)) return type;
  if (type === 'system') return subtype === undefined || KNOWN_SUBTYPE.test(subtype) ? undefined : `system/${subtype}`;
  const block = message?.content.find((each) => !KNOWN_BLOCK.test(each.type ?? ''));
  return block && `${type}/${block.type ?? ''}`;
}

/** A subagent's prompts are not the user's, and its replies are not the session's. */
export function asSubagents(entry: Entries[number]): Entries[number] {
  if (entry.kind === 'change') return entry;
  const { text, output, failed, callId } = entry;
  const label = entry.kind === 'tool' ? t`Subagent: ${entry.label ?? ''}` : t`Subagent`;
  return { kind: 'tool', label, text, output, failed, callId, untrusted: true };
}

const textOf = (parts: readonly Part[]): string =>
  parts.flatMap((part) => (part.type === 'image' ? t`[image]` : (part.text ?? []))).join('\n');

function entriesOf(stored: Stored): Entries {
  const { type, subtype, attachment, message, content, toolUseResult } = stored;
  if (type === 'assistant') return (message?.content ?? []).flatMap((block) => entriesOfReply(block, stored));
  if (type === 'system' && subtype === 'compact_boundary')
    return [{ kind: 'note', text: t`The conversation was compacted.` }];
  if (type === 'system' && (subtype === 'local_command' || subtype === 'away_summary'))
    return entriesOfMessage(content, !textOf(content).startsWith('<command-'));
  // A background task reports through the queue too.
  if (type === 'queue-operation' && stored.operation === 'enqueue' && !textOf(content).startsWith('{"task_id":'))
    return entriesOfMessage(content).flatMap(({ kind, text }) =>
      kind === 'prompt' && text ? withTypedCommand({ kind, label: t`while it worked`, text, isAside: true }) : [],
    );
  if (type === 'attachment' && attachment?.type === 'queued_command')
    return entriesOfMessage(attachment.prompt, attachment.isMeta || (attachment.commandMode ?? 'prompt') !== 'prompt');
  if (type !== 'user' || !message) return [];
  if (stored.isCompactSummary) return [injected(t`Summary of earlier turns`, textOf(message.content))];

  const said = entriesOfMessage(message.content, stored.isMeta || stored.promptSource === 'system');
  const results = message.content.filter((block) => block.type === 'tool_result');
  if (results.length === 0) return said;
  return [
    ...results.flatMap(({ content: parts, is_error: failed, tool_use_id: callId }): Entries => {
      const output = textOf(parts);
      return [
        { kind: 'tool', label: t`Tool output`, text: '', output, failed, callId },
        ...(failed ? wordsOnRefusing(output) : []),
      ];
    }),
    ...changeOf(stored.toolUseResult),
    ...answersOf(Object.values(toolUseResult?.answers ?? {})),
    // What stands beside a result was typed on allowing the call. A picture there is the tool's.
    ...said.flatMap((entry) => (entry.text === '' ? [] : { ...entry, isAside: entry.kind === 'prompt' || undefined })),
  ];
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

function changeOf({ type, filePath, content, structuredPatch }: z.infer<typeof resultSchema> = {}): Entries {
  if (filePath === undefined || !structuredPatch) return [];
  if (type === 'create') return entriesOfChange({ file: filePath, kind: 'add', content });
  const hunks = structuredPatch.map(({ oldStart, newStart, lines }) =>
    [oldStart === undefined ? '@@' : `@@ -${oldStart} +${newStart ?? oldStart} @@`, ...lines].join('\n'),
  );
  return entriesOfChange({ file: filePath, diff: hunks.join('\n') });
}
