import * as path from 'node:path';
import { throwIfCancelled, unlessDiskFails } from '../../core/errors';
import { withNeeded } from '../../core/family';
import { groupBy } from '../../core/items';
import type { Job } from '../../core/job';
import { entriesOf, isRealFolder, statOf } from '../../system/files';
import { readLines } from '../../system/lines';
import type { Trace } from '../store';
import { FolderTrash } from './folder-trash';
import type { Copy, Sharing } from './layout';
import { membersAt } from './members';
import { searchLog } from './mentions';
import { pathInStore } from './moving';
import { sessionOfPrompt } from './other-history';

// What the stores share to find a session's text outside its own files. Whatever cannot be read may mention anything.

/** A file of a session's, which stays if another mentions one of its `keys`. */
export interface Claim extends Trace {
  keys: string[];
}

export const named = (paths: readonly string[]): Trace[] => paths.map((file) => ({ path: file }));

/** The paths of a folder's entries. No link below `root` is followed, and a folder that cannot be listed stands for them. */
export function pathsIn(root: string, folder = ''): string[] {
  const place = pathInStore(root, folder);
  try {
    const entries = folder === '' || isRealFolder(root, folder.split('/')) ? entriesOf(place) : [];
    return entries.map(({ name }) => path.join(place, name));
  } catch {
    return [place];
  }
}

/** The files at any depth, or the place itself if it cannot be listed. */
export function filesAt(place: string): string[] {
  try {
    return [...membersAt(place, '')].flatMap((member) => (member.type === 'file' ? member.path : []));
  } catch {
    return [place];
  }
}

/** The longest come first, since one word can begin with another. */
export function anyOf(words: Iterable<string>): RegExp {
  const escaped = [...words].sort((a, b) => b.length - a.length).map((word) => word.replace(/[^\w-]/g, '\\$&'));
  return new RegExp(`(${escaped.join('|') || '(?!)'})`, 'g');
}

/** What the pattern's first group finds in these files. */
export async function mentionsIn(files: Iterable<string>, pattern: RegExp, job: Job) {
  const mentions = { found: new Set<string>(), isWhole: true };
  for (const file of files) {
    try {
      if (!statOf(file)) continue;
      const search = searchLog(file, undefined, { pattern, found: mentions.found, maxBytes: Infinity });
      // An error that is thrown into the search closes the file.
      while (!search.next().done) await job.pause().catch((error: unknown) => search.throw(error));
    } catch (error) {
      throwIfCancelled(error);
      mentions.isWhole = false;
    }
  }
  return mentions;
}

/** Those of the files that mention one of the words, or may. */
export async function mentioning(files: readonly string[], words: readonly string[], job: Job): Promise<string[]> {
  const [pattern, holding] = [anyOf(words), [] as string[]];
  for (const file of files) {
    const { found, isWhole } = await mentionsIn([file], pattern, job);
    if (found.size > 0 || !isWhole) holding.push(file);
  }
  return holding;
}

/** Calls `take` with each line of a prompt history and its session. False if it cannot be read. */
export async function readPrompts(file: string, job: Job, take: (id: string | undefined, line: string) => void) {
  try {
    for (const { bytes } of statOf(file) ? readLines(file) : []) {
      await job.pause();
      const line = bytes.toString('latin1');
      if (line.trim() !== '') take(sessionOfPrompt(line), line);
    }
    return true;
  } catch (error) {
    throwIfCancelled(error);
    return false;
  }
}

/** The logs of the sessions in the store, and of those in its trash, which has none of their shared files. */
export function withTrashedLogs(root: string, inStore: Iterable<[string, string[]]>): Map<string, string[]> {
  const [logs, trash] = [new Map(inStore), new FolderTrash(root)];
  for (const entry of trash.list().filter(({ kind }) => kind === 'session')) {
    const place = trash.pathOf(entry);
    const found = filesAt(place).filter((file) => file === place || path.basename(file).includes('.jsonl'));
    logs.set(entry.id, [...(logs.get(entry.id) ?? []), ...found]);
  }
  // A folder cannot be read as a log, so nothing then counts as unmentioned.
  return trash.unreadable.size > 0 ? logs.set('', [root]) : logs;
}

/** The entries of the shared folders that these sessions' logs name. Without a log, any of them may be a session's. */
export async function sharedClaims(
  root: string,
  sharing: Sharing,
  ids: readonly string[],
  logs: ReadonlyMap<string, string[]>,
  job: Job,
): Promise<Claim[]> {
  const entries = sharing.folders.flatMap((folder) =>
    pathsIn(root, folder).map((file) => {
      const name = `${folder}/${path.basename(file)}`;
      return { file, name, place: pathInStore(root, folder), keys: sharing.keysOf(name, root) };
    }),
  );
  const isOwnable = ({ file, name }: (typeof entries)[number]): boolean => {
    let isAll = false;
    unlessDiskFails(() => {
      const members = [...membersAt(file, name)].filter(({ type }) => type !== 'directory');
      isAll = members.every((member) => member.type === 'file' && sharing.isPlace(member.name));
    });
    return isAll;
  };
  const claims: Claim[] = [];
  for (const id of entries.length > 0 ? ids : []) {
    const own = (logs.get(id) ?? []).filter(statOf);
    const { found, isWhole } = await mentionsIn(own, sharing.mention, job);
    for (const entry of entries) {
      const { file, place, keys } = entry;
      if (keys.some((key) => found.has(key)))
        claims.push({ path: file, keys, ...(isOwnable(entry) && { holder: id }) });
      else if (own.length === 0 || !isWhole || file === place) claims.push({ path: place, keys: [] });
    }
  }
  return claims;
}

/** Takes the holder from each claim that one of the other files mentions. They are read only if there is such a claim. */
export async function unlessMentioned(claims: readonly Claim[], others: () => string[], job: Job): Promise<Trace[]> {
  const wanted = new Set(claims.flatMap(({ holder, keys }) => (holder === undefined ? [] : keys)));
  const { found, isWhole } = await mentionsIn(wanted.size > 0 ? others() : [], anyOf(wanted), job);
  // A match hides a shorter key that it begins with.
  const isShared = (key: string): boolean => !isWhole || [...found].some((word) => word.startsWith(key));
  return claims.map(({ keys, ...trace }) => (keys.some(isShared) ? { path: trace.path } : trace));
}

/** Each path once. Nothing is ours to delete through a store's folder that is a link. */
export function distinct(root: string, traces: readonly Trace[]): Trace[] {
  const isLinked = statOf(root)?.isSymbolicLink();
  return Array.from(
    groupBy(traces, (trace) => trace.path),
    ([file, same]) => (isLinked ? undefined : same.find(({ holder }) => holder !== undefined)) ?? { path: file },
  );
}

/** The sessions that were copied from these, at any remove. */
export function descendantsOf(ids: readonly string[], copies: readonly Copy[]): string[] {
  const byOrigin = groupBy(copies, ({ of }) => of);
  const all = withNeeded(ids, (origin) => byOrigin.get(origin)?.map(({ id }) => id));
  for (const id of ids) all.delete(id);
  return [...all].sort();
}
