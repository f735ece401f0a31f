import { t } from '@vscode/l10n';
import * as z from 'zod';
import { entriesOfChange } from '../../core/transcript/changes';
import { parseJson } from '../../system/files';
import { anything, maybe, text } from '../fields';
import { acceptedPlan, answersOf, type LogRecord } from '../reader';
import { asText, describeArguments } from '../tool-arguments';

// What was said and done, in the shapes that Codex's generations give it. `undefined` stands for a type that we do not know.

type Entries = LogRecord['entries'];

const block = z.union([z.string(), z.object({ text: z.string() }).transform((each) => each.text)]).catch('');
/** A string, or a list of strings or blocks. Images have no text. */
const words = z.union([z.string(), z.array(block).transform((all) => all.filter(Boolean).join('\n'))]).catch('');

/** People do begin a prompt with `<image>` or `<skill>`, so those are Codex's only if nothing else follows. */
const INJECTED =
  /^\s*(?:<(?:environment_context|user_instructions|subagent_notification|turn_aborted|recommended_plugins)>|<skill>[^]*<\/skill>\s*$|(?:<\/?image>\s*)+$|# AGENTS\.md instructions)/;
/** Codex's app and editor extension put open files, a page or a conversation before what the user typed. */
const PREAMBLE =
  /^\s*(?:# (?:Context from my IDE|Files mentioned by the user|In app browser)|## Referenced ChatGPT conversation|<in-app-browser-context)[^]*\n## My request(?: for Codex)?:\s*/;
const PLAN_ACCEPTED = /^\s*(?:Implement the plan\.\s*$|PLEASE IMPLEMENT THIS PLAN:)/;

export function prompt(message: string): Entries {
  const typed = message.replace(PREAMBLE, '');
  const phrase = PLAN_ACCEPTED.exec(typed)?.[0];
  if (phrase !== undefined) return acceptedPlan(phrase.trim(), typed.slice(phrase.length));
  return INJECTED.test(message) ? [] : [{ kind: 'prompt', text: typed }];
}
export const said = (kind: 'reply' | 'reasoning' | 'error', all = ''): Entries => (all ? [{ kind, text: all }] : []);
export const compaction = (): Entries => [{ kind: 'note', text: t`Codex condensed the earlier turns.` }];

/** Codex runs each command as `bash -lc <command>`. */
const commandOf = (parts: string[]): string =>
  parts.length === 3 && /^-(l?c|Command)$/.test(parts[1] ?? '') ? (parts[2] ?? '') : parts.join(' ');

const findingSchema = z.object({ title: text, body: text });
const reviewSchema = z
  .object({
    target: maybe(z.object({ instructions: text })),
    review_output: maybe(z.object({ findings: z.array(findingSchema).catch([]) })),
  })
  .catch({});

/** The beginning or the end of a review, as an event or as an item. */
export function entriesOfReview(given: unknown): Entries {
  const { target, review_output: output } = reviewSchema.parse(given);
  const label = t`review`;
  if (target?.instructions) return [{ kind: 'prompt', label, text: target.instructions, isAside: true }];
  return (output?.findings ?? []).map(({ title, body }) => ({
    kind: 'reply',
    label,
    text: [title, body].filter(Boolean).join('\n\n'),
  }));
}

export const QUESTION = 'request_user_input';
const answersSchema = z.object({ answers: z.record(z.string(), z.object({ answers: z.array(z.string()) })) });

/** What the user picked or typed, from the output of a `QUESTION`. */
export const answersIn = (output: string): Entries =>
  answersOf(
    Object.values(answersSchema.safeParse(parseJson(output)).data?.answers ?? {}).flatMap(({ answers }) =>
      answers.map((answer) => answer.replace(/^user_note:\s*/, '')),
    ),
  );

const changeSchema = z.object({ type: text, unified_diff: text, content: text, move_path: text }).catch({});
const changesSchema = z.record(z.string(), changeSchema).catch({});

export const entriesOfPatch = (changes: unknown, failed: boolean): Entries =>
  Object.entries(changesSchema.parse(changes))
    .flatMap(([file, { type: kind, unified_diff: diff, content, move_path: movedTo }]) =>
      entriesOfChange({ file, kind, diff, content, movedTo }),
    )
    .map((entry) => ({ ...entry, failed }));

const itemSchema = z.object({
  type: text,
  status: text,
  text,
  aggregated_output: text,
  server: text,
  tool: text,
  prompt: text,
  path: text,
  query: text,
  kind: text,
  revisedPrompt: text,
  savedPath: text,
  action: anything,
  results: anything,
  arguments: anything,
  error: maybe(z.object({ message: text })),
  content: words,
  summary_text: words,
  command: z.array(z.string()).catch([]),
  exit_code: maybe(z.number()),
  changes: anything,
  result: maybe(z.object({ content: words, isError: maybe(z.boolean()) })),
});

/** A finished item, which is how current logs record everything that the user saw. */
export function entriesOfItem(given: unknown): Entries | undefined {
  const item = itemSchema.safeParse(given).data;
  const failed = item?.status === 'failed' || item?.status === 'declined' || !!item?.exit_code;
  switch (item?.type) {
    case 'UserMessage':
      return prompt(item.content);
    case 'AgentMessage':
      return said('reply', item.content);
    case 'Plan':
      return item.text ? [{ kind: 'reply', label: t`plan`, text: item.text }] : [];
    case 'EnteredReviewMode':
    case 'ExitedReviewMode':
      return entriesOfReview(given);
    case 'Reasoning':
      return said('reasoning', item.summary_text);
    case 'CommandExecution':
      return [{ kind: 'tool', label: 'shell', text: commandOf(item.command), output: item.aggregated_output, failed }];
    case 'FileChange':
      return entriesOfPatch(item.changes, failed);
    case 'McpToolCall':
    case 'DynamicToolCall':
      return [
        {
          kind: 'tool',
          label: [item.server, item.tool].filter(Boolean).join('.'),
          text: describeArguments(item.arguments),
          output: item.result?.content ?? item.error?.message,
          failed: failed || item.result?.isError === true,
          untrusted: true,
        },
      ];
    case 'WebSearch':
      return [{ kind: 'tool', label: 'web_search', text: item.query ?? '', untrusted: true }];
    case 'Extension': {
      const { kind: label, query, action, results, revisedPrompt, savedPath } = item;
      const asked = query || revisedPrompt || describeArguments(action);
      return [{ kind: 'tool', label, text: asked, output: savedPath ?? asText(results), failed, untrusted: true }];
    }
    case 'CollabAgentToolCall':
      return [{ kind: 'tool', label: item.tool, text: item.prompt ?? '', failed }];
    case 'ImageView':
      return [{ kind: 'tool', label: 'view_image', text: item.path ?? '' }];
    case 'ContextCompaction':
      return compaction();
    case 'HookPrompt':
    case 'SubAgentActivity':
      return [];
    default:
      return undefined;
  }
}

const responseSchema = z.object({
  type: text,
  role: text,
  name: text,
  namespace: text,
  call_id: text,
  input: text,
  arguments: text,
  action: anything,
  output: anything,
  content: z.array(block).catch([]),
  summary: words,
});
const wrappedOutput = z.object({ output: z.string(), metadata: z.object({ exit_code: z.number() }) });

/** What the model saw, which is all that earlier logs have of tools. Only the oldest have no other view of `messages`. */
export function entriesOfResponse(given: unknown, { messages }: { messages: boolean }): Entries | undefined {
  const item = responseSchema.safeParse(given).data;
  switch (item?.type) {
    case 'message': {
      const joined = (parts: string[]): string => parts.filter(Boolean).join('\n');
      const typed = joined(item.content.filter((part) => !INJECTED.test(part)));
      if (messages && item.role === 'user' && typed) return prompt(typed);
      return messages && item.role === 'assistant' ? said('reply', joined(item.content)) : [];
    }
    case 'reasoning':
      return messages ? said('reasoning', item.summary) : [];
    case 'function_call':
    case 'custom_tool_call':
    case 'local_shell_call': {
      const { name: label = 'shell', namespace = '', input, action, call_id: callId } = item;
      const described = input ?? describeArguments(action ?? parseJson(item.arguments ?? '') ?? item.arguments);
      // The tools of an MCP server are named after it, with two underscores between.
      return [{ kind: 'tool', label, text: described, callId, untrusted: (namespace + label).includes('__') }];
    }
    case 'function_call_output':
    case 'custom_tool_call_output': {
      const whole = words.parse(item.output) || (Array.isArray(item.output) ? '' : asText(item.output));
      const wrapped = whole.startsWith('{') ? wrappedOutput.safeParse(parseJson(whole)).data : undefined;
      const failed = wrapped
        ? wrapped.metadata.exit_code !== 0
        : /^(Exit code:|Process exited with code) -?[1-9]|^(apply_patch verification failed|patch rejected)/m.test(
            whole.slice(0, 200),
          );
      return [{ kind: 'tool', text: '', output: wrapped?.output ?? whole, failed, callId: item.call_id }];
    }
    case 'web_search_call':
      return [{ kind: 'tool', label: 'web_search', text: describeArguments(item.action), untrusted: true }];
    case 'image_generation_call':
    case 'additional_tools':
    case 'compaction':
    case 'ghost_snapshot':
      return [];
    default:
      return undefined;
  }
}
