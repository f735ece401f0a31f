import { readSettingsText } from './settings-files';

// A `.env` as the Python agents read it. JavaScript's readers differ: they end `a#b` at the `#`, and take `KEY: value`.

const SPACE = String.raw`[^\S\r\n]`;
const KEY = String.raw`(?:export${SPACE}+)?(?:'(?<quotedKey>[^']+)'|(?<key>[^=#\s]+))`;
const VALUE = String.raw`'(?<single>(?:\\'|[^'])*)'|"(?<double>(?:\\"|[^"])*)"|(?![\s'"])(?<bare>[^\r\n]*)`;
const ASSIGNMENT = String.raw`${KEY}${SPACE}*=${SPACE}*(?!${SPACE})(?:${VALUE})?${SPACE}*(?:#[^\r\n]*)?(?=[\r\n]|$)`;
/** Any other line is passed over. */
const STATEMENT = new RegExp(String.raw`${ASSIGNMENT}|\S[^\r\n]*`, 'g');
const ESCAPES: Record<string, string> = { a: '\x07', b: '\b', f: '\f', n: '\n', r: '\r', t: '\t', v: '\v' };

const unescaped = (_: string, mark: string): string => ESCAPES[mark] ?? mark;

export function parseEnvFile(text: string): Map<string, string> {
  const variables = new Map<string, string>();
  for (const { groups: { quotedKey, key = quotedKey, single, double, bare = '' } = {} } of text.matchAll(STATEMENT)) {
    const value =
      single?.replace(/\\([\\'])/g, unescaped) ??
      double?.replace(/\\([\\'"abfnrtv])/g, unescaped) ??
      bare.replace(/\s#.*/, '').trimEnd();
    if (key !== undefined) variables.set(key, value);
  }
  return variables;
}

export const readEnvFile = (file: string): Map<string, string> => parseEnvFile(readSettingsText(file) ?? '');
