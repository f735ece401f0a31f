import * as path from 'node:path';
import { compareText } from '../../core/items';
import { entriesOf, isRealFolder } from '../../system/files';
import type { SessionFiles } from '../files/layout';
import { ARCHIVED, SESSIONS } from './locator';

const UUID = String.raw`[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}`;
export const ID = new RegExp(`^${UUID}$`);
const LOG_NAME = new RegExp(
  String.raw`^(?:${SESSIONS}|${ARCHIVED})/(?:[\w-]+/)*rollout-[\dT-]+-(${UUID})(?:_(${UUID}))?\.jsonl(\.zst)?$`,
);
const LIKE_A_LOG = /^rollout-.*\.jsonl(\.zst)?$/;

/** One of a session's files. */
export interface Log {
  name: string;
  id: string;
  /** What other logs call it. For the first file that is the session's id, and each revert adds a file with a new one. */
  part: string;
  isPacked: boolean;
}

export function logNamed(name: string): Log | undefined {
  const [, id, revert, packed] = LOG_NAME.exec(name) ?? [];
  return id === undefined ? undefined : { name, id, part: revert ?? id, isPacked: packed !== undefined };
}

/**
 * The files to read, oldest first. Of two that hold the same part, the plain one wins, and then the one in `sessions`.
 * A revert's id begins with its time in UTC, which unlike the local time in its name never steps back.
 */
export function inReadingOrder(names: readonly string[]): Log[] {
  const age = ({ id, part }: Log): string => (part === id ? '' : part);
  return names
    .flatMap((name) => logNamed(name) ?? [])
    .sort((a, b) => compareText(age(a), age(b)) || +a.isPacked - +b.isPacked || compareText(b.name, a.name))
    .filter(({ part }, at, sorted) => part !== sorted[at - 1]?.part);
}

export const logsOf = ({ log, others }: SessionFiles): Log[] =>
  inReadingOrder(log === null ? others : [log, ...others]);

/** The names of all but folders, at any depth. No link is followed. */
export function* entriesUnder(root: string, folder: string): Generator<{ name: string; isFile: boolean }> {
  if (!folder.includes('/') && !isRealFolder(root, [folder])) return;
  for (const entry of entriesOf(path.join(root, folder))) {
    const name = `${folder}/${entry.name}`;
    if (entry.isDirectory()) yield* entriesUnder(root, name);
    else yield { name, isFile: entry.isFile() };
  }
}

export interface LogIndex {
  sessions: SessionFiles[];
  parts: Map<string, Log>;
  /** Links and oddly named logs, which Codex may read and we do not. */
  strangers: string[];
}

export function indexLogs(root: string): LogIndex {
  const index: LogIndex = { sessions: [], parts: new Map(), strangers: [] };
  const namesById = new Map<string, string[]>();
  for (const { name, isFile } of [...entriesUnder(root, SESSIONS), ...entriesUnder(root, ARCHIVED)]) {
    const id = isFile ? logNamed(name)?.id : undefined;
    if (id !== undefined) namesById.set(id, [...(namesById.get(id) ?? []), name]);
    else if (!isFile || LIKE_A_LOG.test(path.posix.basename(name))) index.strangers.push(name);
  }
  for (const [id, names] of namesById) {
    const logs = inReadingOrder(names);
    for (const each of logs) index.parts.set(each.part, each);
    const log = logs.find(({ part, isPacked }) => part === id && !isPacked)?.name ?? null;
    index.sessions.push({ id, log, others: names.filter((name) => name !== log).sort() });
  }
  return index;
}
