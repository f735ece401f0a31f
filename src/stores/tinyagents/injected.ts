import { t } from '@vscode/l10n';
import type { Entry } from '../../core/transcript/model';

// The agent loop puts text of its own in the user's role. No column marks it, so it is known by how it opens.

const SUMMARIES = ['[Context checkpoint'];
/** For models that have no role for tools. */
const TOOL_RESULTS = ['[Tool results]', '<tool_result'];
const NUDGES = [
  '[steering:',
  'Your previous turn indicated a tool call but none was',
  'Your previous turn contained a tool-call block that',
  'Your previous reply was a tool call, but tools are not',
  'Your last reply ran out of output tokens while',
];

/** An SQL condition on `session_messages`: the user wrote this row. */
export const IS_PROMPT = `role = 'user' AND ${[...SUMMARIES, ...TOOL_RESULTS, ...NUDGES]
  .map((opening) => `substr(CAST(content AS TEXT), 1, ${opening.length}) IS NOT '${opening}'`)
  .join(' AND ')}`;

/** What a message in the user's role really is, unless it is a prompt. Results and summaries may quote a web page. */
export function injectedEntry(text: string): Entry | undefined {
  const opensWith = (openings: string[]): boolean => openings.some((opening) => text.startsWith(opening));
  if (opensWith(TOOL_RESULTS)) return { kind: 'tool', label: t`Tool output`, text: '', output: text, untrusted: true };
  if (opensWith(SUMMARIES)) return { kind: 'note', label: t`Summary of earlier turns`, text, untrusted: true };
  return opensWith(NUDGES) ? { kind: 'note', label: 'tinyagents', text } : undefined;
}
