import * as fs from 'node:fs';
import * as path from 'node:path';

// A second reading of whole logs, which shares no code with the readers. Where they stream and go by the text, this
// has all lines at once and goes by their order.

export interface Facts {
  typed: string[];
  /** All that entered the queue, whether or not it reached the model. */
  queued?: string[];
  /** The name or title that the agent keeps for it, if there is one. */
  names: string[];
  /** What it could be titled with otherwise. */
  openings: string[];
  tokens: number[];
}

export const linesIn = (file: string) =>
  fs
    .readFileSync(file, 'utf8')
    .split('\n')
    .filter((line) => line.trim())
    .map((line) => JSON.parse(line));
type Lines = ReturnType<typeof linesIn>;

const blocksOf = (content: unknown): Lines =>
  typeof content === 'string' ? [{ type: 'text', text: content }] : Array.isArray(content) ? content : [];
const inside = (tag: string, text: string): string => text.split(`<${tag}>`)[1]?.split(`</${tag}>`)[0] ?? '';
const CLAUDES = ['<ide_', '<local-command-', '<task-notification', '<system-reminder', '<bash-std', '{"task_id'];
const CLAUDES_PHRASES = ['[Request interrupted', 'Unknown skill:', 'Implement the following plan:'];

function typedIn(content: unknown): string[] {
  const texts = blocksOf(content).flatMap(({ type, text }): string | [] => {
    if (type !== 'text' || [...CLAUDES, ...CLAUDES_PHRASES].some((opening) => text.trim().startsWith(opening)))
      return [];
    if (text.startsWith('<bash-input>')) return `!${inside('bash-input', text)}`;
    return text.startsWith('<command-') ? `${inside('command-name', text)} ${inside('command-args', text)}` : text;
  });
  return texts.join('').trim() === '' ? [] : [texts.join('\n')];
}

export function claudeFacts(all: Lines, id: string): Facts {
  const lines = all.filter(({ sessionId = id, isSidechain }) => sessionId === id && !isSidechain);
  /** By time and text, since a replay has the old times. */
  const typed = new Map<string, string>();
  const queue: Lines = [];
  for (const [place, line] of lines.entries()) {
    const add = (texts: string[]) =>
      texts.forEach((text, number) => typed.set(`${line.timestamp} ${number} ${text}`, text));
    const { type, operation, attachment, message } = line;
    if (operation === 'enqueue') queue.push(line);
    if (operation === 'dequeue') queue.shift();
    if (operation === 'popAll') queue.length = 0;
    if (operation === 'remove') {
      const content = queue.shift()?.content;
      const hasOwnLine = lines.slice(place - 2, place + 3).some((near) => near.attachment?.type === 'queued_command');
      if (!hasOwnLine) for (const text of typedIn(content)) typed.set(`queued ${place}`, text);
    }
    if (attachment?.commandMode === 'prompt') add(typedIn(attachment.prompt));
    if (line.subtype === 'local_command') add(typedIn(line.content));
    if (type !== 'user' || line.isMeta || line.isCompactSummary) continue;
    // Some versions log no dequeue.
    if (typeof message.content === 'string' && queue[0]?.content === message.content) queue.shift();
    add(typedIn(message.content));
    add(Object.values(line.toolUseResult?.answers ?? {}));
    for (const { is_error: failed, content } of blocksOf(message.content))
      if (failed && String(content).startsWith("The user doesn't want to proceed"))
        add(typedIn(String(content).split(/the user said:|reason for the rejection:/)[1]));
  }
  // What is still queued at the end was typed all the same.
  for (const [place, { content }] of queue.entries())
    for (const text of typedIn(content)) typed.set(`left ${place}`, text);

  const replies = new Map<string, number[]>();
  for (const { type, message } of lines) {
    if (type !== 'assistant' || message.model === '<synthetic>') continue;
    const { usage } = message;
    const input = usage.input_tokens + (usage.cache_creation_input_tokens ?? 0) + (usage.cache_read_input_tokens ?? 0);
    if (usage.output_tokens >= (replies.get(message.id)?.[1] ?? 0))
      replies.set(message.id, [input, usage.output_tokens]);
  }
  const queued = lines.flatMap(({ operation, content }) => (operation === 'enqueue' ? typedIn(content) : []));
  const uuids = new Set(all.map(({ uuid }) => uuid));
  const names = ['customTitle', 'aiTitle', 'summary'].flatMap(
    (field) =>
      lines.findLast((line) => line[field] && (field !== 'summary' || uuids.has(line.leafUuid)))?.[field] ?? [],
  );
  return {
    typed: [...typed.values()],
    queued,
    names: names.slice(0, 1),
    openings: [...typed.values(), ...queued],
    tokens: [0, 1].map((column) => [...replies.values()].reduce((sum, reply) => sum + reply[column], 0)),
  };
}

export function codexFacts(lines: Lines, id: string, root: string): Facts {
  const payloads = lines.map(({ payload }) => payload);
  const messages = payloads.flatMap(({ type, message }): string | [] =>
    type === 'user_message' ? message.split(/## My request(?: for Codex)?:/).at(-1) : [],
  );
  const asked = payloads.flatMap(({ name, call_id: call }) => (name === 'request_user_input' ? call : []));
  const answers = payloads
    .filter(({ call_id: call, output }) => asked.includes(call) && output?.startsWith('{'))
    .flatMap(({ output }) => Object.values<{ answers: string[] }>(JSON.parse(output).answers))
    .flatMap((each) => each.answers.map((answer) => answer.replace('user_note:', '')));
  const typed = messages.filter(
    (text) => text.trim() !== 'Implement the plan.' && !text.startsWith('PLEASE IMPLEMENT'),
  );
  const index = path.join(root, 'session_index.jsonl');
  const named = [...payloads, ...(fs.existsSync(index) ? linesIn(index).filter((line) => line.id === id) : [])];
  const total = payloads.findLast(({ info }) => info)?.info.total_token_usage;
  return {
    typed: payloads[0].source?.subagent ? [] : [...typed, ...answers].filter((text) => text.trim()),
    names: named.flatMap(({ thread_name: name }) => name ?? []).slice(-1),
    openings: payloads[0].source?.subagent?.other === 'guardian' ? ['Automatic approval review'] : messages,
    tokens: [total?.input_tokens ?? 0, total?.output_tokens ?? 0],
  };
}
