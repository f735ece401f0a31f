import { KIB } from '../sizes';
import { firstBytes, lastBytes, withoutTerminalCodes } from '../text';
import type { Entry } from './model';

/** Of a long output, this much is kept from its beginning, and as much from its end, where errors tend to be. */
const OUTPUT_END_BYTES = 2000;
/** Escapes and colour codes can take several times the room of the text that they stand for. */
const OUTPUT_END_CHARACTERS = 8 * OUTPUT_END_BYTES;
const MAX_COMMAND_BYTES = 8 * KIB;
export const MAX_TEXT_BYTES = 256 * KIB;
export const MAX_RAW_BYTES = 2048 * KIB;

const JSON_LINE = /^[ \t]*(\[?\{ ?"|\[ ?"|"[\w .-]+": ?["[{]).*/gm;
const JSON_ARGUMENT = /^(\w+: )?\[?\{ ?".*/gm;
const ESCAPES: Record<string, string> = { n: '\n', t: '\t', r: '' };

/** It works on a part of a JSON text too, which a parser would refuse. */
const unescaped = (json: string): string =>
  json.replace(/\\(?:u([\da-fA-F]{4})|([ntr"\\/]))/g, (_, code: string | undefined, sign: string) =>
    code ? String.fromCharCode(parseInt(code, 16)) : (ESCAPES[sign] ?? sign),
  );

/** A tool's result can be JSON that holds JSON. */
const readable = (text: string): string =>
  withoutTerminalCodes(
    text.replace(JSON_LINE, (line) => (/\\"[\w-]+\\": ?/.test(line) ? unescaped(unescaped(line)) : unescaped(line))),
  );

/** An output as a person would see it, without the middle of a long one. */
function visibleOutput(output: string): string {
  const most = OUTPUT_END_CHARACTERS;
  // With its line's beginning left on, the end of a long JSON line is still known to be JSON.
  const lastLineAt = output.lastIndexOf('\n', output.length - most) + 1;
  const lineStart = output.slice(lastLineAt, Math.min(lastLineAt + 40, output.length - most));
  const text = readable(
    output.length <= 2 * most ? output : `${output.slice(0, most)}\n${lineStart}${output.slice(-most)}`,
  );
  if (firstBytes(text, 2 * OUTPUT_END_BYTES) === text && output.length <= 2 * most) return text;
  return `${firstBytes(text, OUTPUT_END_BYTES)}\n…\n${lastBytes(text, OUTPUT_END_BYTES)}`;
}

/** Cuts a long entry and makes a tool's output readable. If that changes it, it notes where the stored text is. */
export function bounded(entry: Entry, rawAt: number | undefined, lineWasCut = false): Entry {
  const isTool = entry.kind === 'tool';
  const text = isTool
    ? firstBytes(entry.text, MAX_COMMAND_BYTES).replace(JSON_ARGUMENT, unescaped)
    : firstBytes(entry.text, MAX_TEXT_BYTES);
  const output = entry.output && visibleOutput(entry.output);
  return lineWasCut || text !== entry.text || output !== entry.output ? { ...entry, text, output, rawAt } : entry;
}
