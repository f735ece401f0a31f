import { unlessItFails } from './errors';

// Control characters, line breaks and the marks that reorder text on screen.
const UNPRINTABLE = /[\s\p{Cc}\u202a-\u202e\u2066-\u2069]+/gu;

// eslint-disable-next-line no-control-regex -- terminal colours, cursor moves, titles, links and character sets
const TERMINAL_CODES = /\x1b(\[[\d:;<=>?]*[ -/]*[@-~]|\][^\x07\x1b]{0,2000}(\x07|\x1b\\)|[()][A-Z\d])/g;

/** A code that moves the cursor or erases parts two words, whereas a colour can lie inside one. */
export const withoutTerminalCodes = (text: string): string =>
  text.replace(TERMINAL_CODES, (_, code: string) => (/^\[.*[A-J]$|^\[2K$/.test(code) ? ' ' : ''));

const ESCAPES: Record<string, string> = { n: '\n', t: '\t', r: '\n' };

/** Resolves the JSON escapes that hide a word: line breaks, tabs and `\u`. It works on a part of a JSON text too. */
export const withoutEscapes = (json: string): string =>
  json.replace(/\\(?:u([\da-fA-F]{4})|(?:r\\)?([ntr])|\\)/g, (whole, code?: string, letter?: string) =>
    code ? String.fromCharCode(parseInt(code, 16)) : (ESCAPES[letter ?? ''] ?? whole),
  );

/** Stored text as one harmless line, cut between characters. */
export function oneLine(text: string, maxLength = Infinity): string {
  const line = text.replace(TERMINAL_CODES, '').replace(UNPRINTABLE, ' ').trim();
  if (line.length <= maxLength) return line;
  return `${line.slice(0, maxLength - 1).replace(/[\ud800-\udbff]$| +$/, '')}…`;
}

/** Stored text with its lines, but with nothing that a terminal would obey or that reorders the screen. */
export const printable = (text: string): string =>
  text
    .replace(TERMINAL_CODES, '')
    .replace(/\r\n?|[\u2028\u2029]/g, '\n')
    .replace(/[^\P{Cc}\n\t]|[\u202a-\u202e\u2066-\u2069]/gu, '');

const [encoder, decoder] = [new TextEncoder(), new TextDecoder('utf-8', { ignoreBOM: true })];

/** Cuts to `maxBytes` of UTF-8, between characters. The result is a copy, so a huge original can be freed. */
export function firstBytes(text: string, maxBytes: number): string {
  if (text.length * 3 <= maxBytes) return text;
  const bytes = new Uint8Array(Math.min(maxBytes, text.length * 3));
  const { read, written } = encoder.encodeInto(text, bytes);
  return read === text.length ? text : decoder.decode(bytes.subarray(0, written));
}

export const sentences = (...parts: (string | false | null | undefined)[]): string => parts.filter(Boolean).join(' ');

/** Text that only looks percent-encoded stays as it is. */
export const percentDecoded = (text: string): string => unlessItFails(() => decodeURIComponent(text)) ?? text;

/** `encodeURIComponent` leaves brackets, and one would end a Markdown link early. */
export const escapeBrackets = (address: string): string => address.replaceAll('(', '%28').replaceAll(')', '%29');
