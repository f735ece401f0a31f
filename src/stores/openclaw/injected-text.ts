// OpenClaw sends its own words to the model in the user's role, alone or around what the user typed.

const INTERNAL_CONTEXT = /<<<BEGIN_OPENCLAW_INTERNAL_CONTEXT>>>[^]*?(?:<<<END_OPENCLAW_INTERNAL_CONTEXT>>>|$)/g;
const RECALLED =
  /(?:^(?:Untrusted c|C)ontext[^\n]{0,80}:\s*)?<(active_memory_plugin|relevant-memories)>[^]*?(?:<\/\1>|$(?![^]))/gm;
const CONTEXT_TO_THE_END = /^(?:Context: ⟦openclaw:ctx⟧|Untrusted context \(metadata[^\n]{0,80}\):)[^]*/m;
/** A header line, and its JSON fence or paragraph. Earlier versions have "(untrusted …):" in place of the marker. */
const METADATA =
  /^.{0,200}(?:⟦openclaw:ctx⟧|\(untrusted[^\n)]{0,80}\):)[ \t]*\r?\n(?:```[^]*?(?:^```|$(?![^]))|(?:[^\r\n]+(?:\r?\n|$))*)/gm;
const OWN_LINE =
  /^(?:\[message_id: [^\]\n]{1,200}\][ \t]*|Delivery: (?:to send a message, use|Final assistant text is|No visible reply is) .*)$/gm;
/** What others wrote, inside a message that is marked as its sender's. Where no end is marked, all the rest goes. */
const QUOTED = new RegExp(
  [
    // Up to the last such mark, since anyone in the chat can type one.
    /\[(?:Chat messages since your last reply|Recent chat messages) - for context\](?:[^]*\[Current message - respond to this\]|[^]*)/,
    /\[Replying to: ".*/,
    /\[(?:Thread (?:history|starter) - for context\]|Reply chain - |Forwarded from |(?:Replying to|Quoting) .{1,200}\]\r?\n)[^]*/,
    /<file name="[^]*?(?:<\/file>|$)/,
    /<<<EXTERNAL_UNTRUSTED_CONTENT[^]*?(?:<<<END_EXTERNAL_UNTRUSTED_CONTENT[^>]{0,80}>>>|$)/,
  ]
    .map(({ source }) => source)
    .join('|'),
  'g',
);
/** Such as `[Fri 2026-05-01 10:00 UTC]`, or the same after a channel's and a sender's name. */
const ENVELOPE = /^\s*\[(?!Forwarded from )[A-Z][^\]\n]{0,200} \d{4}-\d\d-\d\d[ T]\d\d:\d\d[^\]\n]{0,80}\]/;

const OWN_OPENINGS = [
  /^NO_REPLY$/,
  /^System(?: \(untrusted\))?: \[/,
  /^\[(?:cron:|OpenClaw |Subagent Context\]|System Message\]|Inter-session message\]|Queued announce )/,
  /^(?:Read HEARTBEAT\.md|Follow the heartbeat monitor |Pre-compaction memory flush)/,
  /^(?:A new session was started via |A scheduled reminder has been triggered|An async command you ran )/,
  /^exec (?:finished|completed|failed)(?::| ?\()/i,
];

export const withoutInternalContext = (text: string): string => text.replace(INTERNAL_CONTEXT, ' ');

/** What a person typed, or `undefined` if all of the message is OpenClaw's. */
export function typedIn(message: string): string | undefined {
  const typed = withoutInternalContext(message)
    .replace(ENVELOPE, '')
    .replace(RECALLED, '')
    .replace(CONTEXT_TO_THE_END, '')
    .replace(METADATA, '')
    .replace(QUOTED, '')
    .replace(OWN_LINE, '')
    .replace(ENVELOPE, '')
    .trim();
  const isOwn = OWN_OPENINGS.some((opening) => opening.test(typed)) || (typed === '' && message.trim() !== '');
  return isOwn ? undefined : typed;
}

/** What a message brings along from others: a chat's history, a forwarded message or an attached file. */
export const quotedIn = (message: string): string =>
  [
    ...(message.match(METADATA) ?? []).filter((block) => /^.*?(?:history|repl|thread|forward)/i.test(block)),
    ...(message.replace(METADATA, '').match(QUOTED) ?? []),
  ].join('\n');

/** Such a message tells of its group chat even after the list of sessions has forgotten it. */
export const isFromGroup = (message: string): boolean => /"is_group_chat": ?true/.test(message);

export const isSilentReply = (text: string): boolean => /^(?:NO_REPLY|HEARTBEAT_OK)$/.test(text);
