import { KIB } from '../sizes';
import { firstBytes, lastBytes, withoutEscapes, withoutTerminalCodes } from '../text';
import type { Entry } from './model';

/** Of a long output, this much is kept from its beginning, and as much from its end, where errors tend to be. */
const OUTPUT_END_BYTES = 2000;
/** Escapes and colour codes can take several times the room of the text that they stand for. */
const OUTPUT_END_CHARACTERS = 8 * OUTPUT_END_BYTES;
const MAX_COMMAND_BYTES = 8 * KIB;
export const MAX_TEXT_BYTES = 256 * KIB;
export const MAX_RAW_BYTES = 2048 * KIB;

/** A line of compact JSON, as tools give their results. Indented JSON is more likely a file, and stays as it is. */
const JSON_LINE = /^\[?\{ ?"[\w-]+" ?:.*/gm;
const JSON_IN_STRING = /"\[?\{ ?\\"(?:[^"\\]|\\.)*/g;

const readable = (text: string): string =>
  withoutTerminalCodes(
    text.replace(JSON_LINE, (line) =>
      withoutEscapes(line.replace(JSON_IN_STRING, (inner) => inner.replace(/\\(["\\])/g, '$1'))),
    ),
  );

/** An output as a person would see it, without the middle of a long one. */
function visibleOutput(output: string, show: (text: string) => string): { text: string; isCut: boolean } {
  const most = OUTPUT_END_CHARACTERS;
  // With its line's beginning left on, the end of a long JSON line is still known to be JSON.
  const lastLineAt = output.lastIndexOf('\n', output.length - most) + 1;
  const lineStart = output.slice(lastLineAt, Math.min(lastLineAt + 40, output.length - most));
  const text = show(
    output.length <= 2 * most ? output : `${output.slice(0, most)}\n${lineStart}${output.slice(-most)}`,
  );
  if (firstBytes(text, 2 * OUTPUT_END_BYTES) === text && output.length <= 2 * most) return { text, isCut: false };
  return { text: `${firstBytes(text, OUTPUT_END_BYTES)}\n…\n${lastBytes(text, OUTPUT_END_BYTES)}`, isCut: true };
}

/** Whether `bounded` may have cut a tool's command. A cut falls between characters, which take up to 4 bytes. */
export const isCommandCut = ({ text, rawAt }: Entry): boolean =>
  rawAt !== undefined && firstBytes(text, MAX_COMMAND_BYTES - 4) !== text;

/** Makes a tool's output readable. It cuts a long entry, and then notes where the full text is. */
export function bounded(entry: Entry, rawAt: number | undefined, lineWasCut = false): Entry {
  const isTool = entry.kind === 'tool';
  const text = firstBytes(entry.text, isTool ? MAX_COMMAND_BYTES : MAX_TEXT_BYTES);
  const shown = entry.output ? visibleOutput(entry.output, isTool ? readable : (diff) => diff) : undefined;
  const output = shown?.text ?? entry.output;
  if (lineWasCut || text.length < entry.text.length || shown?.isCut) return { ...entry, text, output, rawAt };
  return output === entry.output ? entry : { ...entry, output };
}
