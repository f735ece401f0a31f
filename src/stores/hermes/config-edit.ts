import { isDeepStrictEqual } from 'node:util';
import { t } from '@vscode/l10n';
import { isMap, isNode, isScalar, type Document, type Pair, type YAMLMap } from 'yaml';
import { KeeperError } from '../../core/errors';
import { parseConfig } from './config';

const KEY = 'auto_prune';

/** Changes the text only where the key is, so that comments, quoting and `${VAR}` stay as the user wrote them. */
export function withAutoPrune(text: string, on: boolean, file: string): string {
  const { document, data } = parseConfig(text, file);
  const wanted = { ...data, sessions: { ...data?.sessions, [KEY]: on } };
  const edited = edit(text, document, on) ?? text;
  try {
    if (isDeepStrictEqual(parseConfig(edited, file).data, wanted)) return edited;
  } catch {
    // An edit that does not parse is refused below.
  }
  throw new KeeperError(
    'not-saved',
    t`${file} is written in a way that Session Keeper cannot safely edit. Set sessions.${KEY} there yourself.`,
  );
}

const lastPair = (map: YAMLMap, key: string): Pair | undefined =>
  map.items.findLast((pair) => isScalar(pair.key) && pair.key.value === key);
const rangeOf = (node: unknown): readonly number[] => (isNode(node) ? (node.range ?? []) : []);

function edit(text: string, { contents: root }: Document, on: boolean): string | undefined {
  const newline = text.includes('\r\n') ? '\r\n' : '\n';
  const entry = `${KEY}: ${String(on)}`;
  const splice = (start: number, end: number, inserted: string): string =>
    text.slice(0, start) + inserted + text.slice(end);
  const lineStart = (at: number): number => text.lastIndexOf('\n', at - 1) + 1;
  const indentAt = (at: number): string => ' '.repeat(at - lineStart(at));

  const section = isMap(root) ? lastPair(root, 'sessions') : undefined;
  if (!section) {
    const [start = 0] = rangeOf(root);
    if (isMap(root) && root.flow)
      return splice(start + 1, start + 1, `"sessions": {${entry}}${root.items.length > 0 ? ', ' : ''}`);
    const indent = isMap(root) ? indentAt(start) : '';
    const separator = text === '' || text.endsWith('\n') ? '' : newline;
    return `${text}${separator}${indent}sessions:${newline}${indent}  ${entry}${newline}`;
  }

  const [start, end] = rangeOf(section.value);
  if (start === undefined || end === undefined) return undefined;
  const replace = (from: number, to: number, value: string): string => {
    if (from < to) return splice(from, to, value);
    // An empty value has no range, so insert right after the colon.
    const afterColon = text.lastIndexOf(':', from - 1) + 1;
    return splice(afterColon, afterColon, ` ${value}`);
  };
  if (!isMap(section.value)) return replace(start, end, `{${entry}}`);

  const [from, to] = rangeOf(lastPair(section.value, KEY)?.value);
  if (from !== undefined && to !== undefined) return replace(from, to, String(on));
  if (section.value.flow) return splice(start + 1, start + 1, `${entry}${section.value.items.length > 0 ? ', ' : ''}`);
  // Insert right under `sessions:`, so that no comment is separated from its key.
  const under = text.indexOf('\n', rangeOf(section.key)[1]) + 1;
  return splice(under, under, `${indentAt(start)}${entry}${newline}`);
}
