// VT Code steers the model with messages in the user's role, and wraps what the user typed in text of its own. Only
// its latest builds mark such a message, so its own history picker also goes by these openings.

const OWN_OPENINGS = [
  'You are running vtcode ',
  'Relevant Context:\n',
  'Implement the approved plan now.',
  'This is a fresh execution context.',
  'This is a tool-free planning synthesis',
  'This is the final planning turn within the configured budget.',
  'Plan-mode auto-continue:',
  'Preflight corrective turn:',
  'Continue autonomously from the last stalled turn.',
  'Continue working toward the active thread goal:',
  'Review the authoritative background subprocess completion notice',
  'The previous turn ended on a recoverable block:',
  'The task tracker still has incomplete steps:',
  'Task tracker steps still open:',
  'The harness task tracker could not be loaded',
  "It looks like you're repeating the same response.",
  'No tool calls or completion for ',
  'You have reached the tool-call iteration limit of ',
  'Evaluator rejected the candidate implementation in round ',
  'The following tool calls were blocked by the safety escalation gate:',
  "I've tried multiple approaches but the safety escalation gate",
  'Durable matrix results:',
  'Run a verifier and observe its terminal exit',
];
/** A user could begin like these too, so more of them must match. */
const OWN_SHAPES = [
  /^(?:Verification failed|Unverified): [^]*run verification again/,
  /^Context \[[^\]\n]+\]: /,
  /^Perform a comprehensive .{1,200} codebase analysis for this workspace\. Include key findings/,
];
/** How a run without a terminal is given its task. */
const TASK = /^Task: .*\r?\nDescription: /;

/** Group 1 is what the user typed. */
const WRAPPERS = [
  /^Task: Exec Task\r?\nDescription: ([^]*)/,
  /^VT Code WebMCP handoff\.\s(?=[^]*<webmcp_authoritative_diff>)(?:[^]*?\nUser request:\n([^]*?)(?:\n\nAuthoritative unified diff|<webmcp_authoritative_diff>|$))?/,
  /^User request: (?=[^]*Please interpret the user's request using this context\.)([^]*?)(?:\n\n|$)/,
  /^([^]*?)\n\n(?:\[(?:file|agent)_reference_metadata\]|Note: For diagnostics, inspect files)/,
];

/** The part of a message that the user typed, or `null` if none is. `source` is VT Code's mark, where there is one. */
export function typedText(message: string, source: string | undefined): string | null {
  if (source !== undefined && source !== 'user_input') return null;
  const text = WRAPPERS.reduce((rest, wrapper) => {
    const match = wrapper.exec(rest);
    return match ? (match[1] ?? '') : rest;
  }, message);
  const start = text.trimStart();
  const isOwn =
    OWN_OPENINGS.some((opening) => start.startsWith(opening)) ||
    OWN_SHAPES.some((shape) => shape.test(start)) ||
    (source === undefined && TASK.test(start));
  return isOwn || start === '' ? null : text;
}

/** The same for a goal or an interjection in the log, which claims to be the user's. */
export const typedInLog = (message: string): string | null => typedText(message, 'user_input');

/** `/review` runs the skill `cmd-review`. Neither it nor another skill starts a turn. */
export const skillAskedBy = (line: string): string | undefined =>
  /^\s*\/review(?:\s|$)/.test(line) ? 'review' : /^\s*\/skills use (\S+)/.exec(line)?.[1]?.replace(/^cmd-/, '');

/** In the conversation, a marker stands for such a request. */
export const skillMarkedBy = (message: string): string | undefined =>
  /^\/skills use \S+ \[executed\]\s*$/.test(message) ? skillAskedBy(message) : undefined;
