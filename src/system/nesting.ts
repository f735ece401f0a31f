import { t } from '@vscode/l10n';
import { KeeperError } from '../core/errors';

// Parsers and `JSON.stringify` recurse, so text that is nested without end would overflow the stack, or take seconds.

export const MAX_JSON_DEPTH = 500;

export const nestedTooDeeply = (file: string, most = MAX_JSON_DEPTH): KeeperError =>
  new KeeperError('invalid-config', t`${file} is nested over ${most} levels deep.`);

function countUpTo(text: string, mark: string, most: number): number {
  let count = 0;
  for (let at = text.indexOf(mark); at !== -1 && count < most; at = text.indexOf(mark, at + 1)) count++;
  return count;
}

/** The text need not be whole or valid. */
export function isTooDeep(json: string): boolean {
  // A fast path that nearly every log line takes.
  if (json.length <= MAX_JSON_DEPTH) return false;
  if (countUpTo(json, '{', MAX_JSON_DEPTH + 1) + countUpTo(json, '[', MAX_JSON_DEPTH + 1) <= MAX_JSON_DEPTH)
    return false;
  let depth = 0;
  for (let at = 0; at < json.length; at++) {
    const mark = json[at];
    if (mark === '"') at = endOfString(json, at);
    else if (mark === '}' || mark === ']') depth = Math.max(0, depth - 1);
    else if ((mark === '{' || mark === '[') && ++depth > MAX_JSON_DEPTH) return true;
  }
  return false;
}

function endOfString(json: string, start: number): number {
  for (let at = json.indexOf('"', start + 1); at !== -1; at = json.indexOf('"', at + 1)) {
    let backslashes = 0;
    while (json[at - backslashes - 1] === '\\') backslashes++;
    if (backslashes % 2 === 0) return at;
  }
  return json.length;
}
