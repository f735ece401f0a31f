import { t } from '@vscode/l10n';
import * as z from 'zod';
import { parseTime } from '../../core/times';
import type { Entry } from '../../core/transcript/model';
import { parseJson } from '../../system/files';
import { anything, count, maybe, text } from '../fields';
import type { LogRecord } from '../reader';
import { describeArguments } from '../tool-arguments';
import { isFromGroup, isSilentReply, quotedIn, typedIn, withoutInternalContext } from './injected-text';

const time = maybe(
  z
    .union([
      z.string().transform(parseTime),
      z
        .number()
        .positive()
        .transform((given) => (given < 1e11 ? given * 1000 : given)),
    ])
    .pipe(z.number().max(8e15)),
);
const blockSchema = z.object({ type: text, text, thinking: text, id: text, name: text, arguments: anything }).catch({});
const messageSchema = z.object({
  role: z.string(),
  content: z
    .union([z.string().transform((whole) => [{ type: 'text', text: whole }]), z.array(z.unknown())])
    .pipe(z.array(blockSchema))
    .catch([]),
  timestamp: time,
  provenance: maybe(z.object({ kind: text })),
  __openclaw: maybe(z.object({ senderIsOwner: anything, turnTainted: anything })),
  toolCallId: text,
  toolName: text,
  isError: maybe(z.boolean()),
  errorMessage: text,
  model: text,
  usage: maybe(
    z.object({
      input: count,
      output: count,
      cacheRead: count,
      cacheWrite: count,
      cost: maybe(z.object({ total: count })),
    }),
  ),
});
const recordSchema = z.object({ type: text, id: text, timestamp: time, summary: text, message: maybe(messageSchema) });
type Message = z.infer<typeof messageSchema>;

/** What one line of a transcript says. */
interface TranscriptRecord extends LogRecord {
  /** Only the record at a transcript's top has it. */
  sessionId?: string;
  role?: string;
  model?: string;
}

/** `undefined` if the line is no JSON object. In a chat that others `share`, the user cannot claim unmarked messages. */
export function parseRecord(line: string, isShared = false): TranscriptRecord | undefined {
  const record = recordSchema.safeParse(parseJson(line)).data;
  if (!record) return undefined;
  const { type, id, message, summary = '' } = record;
  const at = message?.timestamp ?? record.timestamp ?? null;
  if (type === 'compaction')
    return { at, entries: [{ kind: 'note', label: t`Summary of earlier turns`, text: summary }] };
  if (type === 'reset') return { at, entries: [{ kind: 'note', text: t`The session was reset.` }] };
  if (type !== 'message' || !message) return { at, entries: [], sessionId: type === 'session' ? id : undefined };
  const { role, model, usage } = message;
  return {
    at,
    role,
    model,
    entries: entriesOf(message, isShared),
    usage: usage && {
      inputTokens: usage.input + usage.cacheRead + usage.cacheWrite,
      outputTokens: usage.output,
      costUsd: usage.cost?.total ?? 0,
    },
  };
}

function entriesOf(message: Message, isShared: boolean): TranscriptRecord['entries'] {
  const { role, content, toolCallId, toolName, isError, errorMessage } = message;
  const said = content.flatMap((block) => (block.type === 'text' ? (block.text ?? []) : [])).join('\n');
  if (role === 'user') {
    const [entry, quoted] = [entryOfUser(message, said, isShared || isFromGroup(said)), quotedIn(said)];
    if (quoted === '' || entry.text === said) return [entry];
    return [entry, { kind: 'note', label: t`Quoted from others`, text: quoted, untrusted: true }];
  }
  if (role === 'toolResult')
    return [{ kind: 'tool', label: toolName, text: '', output: said, failed: isError, callId: toolCallId }];
  if (role !== 'assistant') return [];

  const reply = withoutInternalContext(said).trim();
  const entries = content.flatMap(({ thinking }): Entry[] => (thinking ? [{ kind: 'reasoning', text: thinking }] : []));
  if (reply !== '' && !isSilentReply(reply))
    entries.push({ kind: 'reply', text: reply, untrusted: message.__openclaw?.turnTainted === true });
  if (errorMessage) entries.push({ kind: 'error', text: errorMessage });
  const calls = content.filter(({ type }) => type === 'toolCall');
  return [
    ...entries,
    ...calls.map((call) => ({
      kind: 'tool' as const,
      label: call.name,
      text: describeArguments(call.arguments),
      callId: call.id,
    })),
  ];
}

function entryOfUser({ provenance, __openclaw: marks }: Message, said: string, isShared: boolean): Entry {
  const isOwn = provenance?.kind === 'internal_system' || provenance?.kind === 'inter_session';
  const typed = isOwn ? undefined : typedIn(said);
  if (typed === undefined) return { kind: 'note', label: t`From OpenClaw`, text: said, untrusted: true };
  if (marks?.senderIsOwner === true) return { kind: 'prompt', text: typed };
  if (marks?.senderIsOwner === false) return { kind: 'note', label: t`Someone else`, text: typed, untrusted: true };
  return { kind: 'prompt', label: t`or someone else`, text: typed, untrusted: true, isUnmarked: !isShared };
}
