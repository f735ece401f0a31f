import * as path from 'node:path';
import { throwIfCancelled, unlessItFails } from '../../core/errors';
import { withNeeded } from '../../core/family';
import { groupBy, isSession } from '../../core/items';
import type { Job } from '../../core/job';
import { entriesOf, statOf } from '../../system/files';
import type { Trace, TraceSearch } from '../store';
import { FolderTrash } from './folder-trash';
import type { Copy, SharedEntry, Sharing } from './layout';
import { filesAmong, membersAt, namesIn, type OnDisk } from './members';
import { searchLog } from './mentions';
import { isCommonId, remainsId, sessionBehind } from './other-history';
import type { Parts } from './parts';
import { listShared } from './shared-files';

// What the stores share to find a session's text outside its own files. Whatever cannot be read may mention anything.

/** A file of a session's, which stays if another mentions one of its `keys`. */
export interface Claim extends Trace {
  keys: string[];
}

export const named = (paths: readonly string[]): Trace[] => paths.map((file) => ({ path: file }));

/** The paths of a folder's entries. No link below `root` is followed, and a folder that cannot be listed stands for them. */
export function pathsIn(root: string, folder = ''): string[] {
  const names = unlessItFails(() => (folder === '' ? entriesOf(root).map(({ name }) => name) : namesIn(root, folder)));
  return (names ?? [folder]).map((name) => path.join(root, name));
}

/** The files at any depth, or the place itself if it cannot be listed. */
export const filesAt = (place: string): string[] =>
  unlessItFails(() => filesAmong(membersAt(place, '')).map((file) => file.path)) ?? [place];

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
      for (const words of statOf(file) ? searchLog(file, pattern) : []) {
        for (const word of words) mentions.found.add(word);
        await job.pause();
      }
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
  movedOf: (id: string) => SharedEntry[] = () => [],
): Promise<Claim[]> {
  const { paths, errors } = listShared(root, sharing);
  const withKeys = ([name, file]: SharedEntry) => ({ name, file, keys: sharing.keysOf(name) });
  const inStore = Array.from(paths, withKeys);
  const isOwnable = ({ name, type }: OnDisk) => type === 'directory' || (type === 'file' && sharing.isPlace(name));
  const claims: Claim[] = Array.from(errors.keys(), (folder) => ({ path: folder, keys: [] }));
  for (const id of ids) {
    const entries = [...inStore, ...movedOf(id).map(withKeys)];
    if (entries.length === 0) continue;
    const own = (logs.get(id) ?? []).filter(statOf);
    const { found, isWhole } = await mentionsIn(own, sharing.mention, job);
    for (const { name, file, keys } of entries) {
      if (keys.some((key) => found.has(key)))
        claims.push({
          path: file,
          keys,
          ...(unlessItFails(() => [...membersAt(file, name)].every(isOwnable)) && { holder: id }),
        });
      else if (own.length === 0 || !isWhole) claims.push({ path: path.dirname(file), keys: [] });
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

/** The traces of sessions, or of other history, in an agent's home. */
export async function tracesInHome(parts: Parts, ids: readonly string[], search: TraceSearch) {
  const { root, scanner, layout, sharedFiles } = parts;
  const inStore = (name: string): string => path.join(root, name);
  const [listed, other] = [scanner.files({ fresh: true }), scanner.otherHistory()];
  const sessions = [...new Set(ids.map(sessionBehind))].filter((id) => layout.isId(id));
  const unremovable = named(ids.flatMap((id) => (isCommonId(id) ? (other.get(id)?.others ?? []) : [])).map(inStore));
  if (sessions.length === 0) return unremovable;
  const logs = withTrashedLogs(
    root,
    [...listed.values(), ...other.values()].map((files) => [
      sessionBehind(files.id),
      layout.logsOf({ log: null, ...files }).map(inStore),
    ]),
  );
  const trash = new FolderTrash(root);
  const trashed = groupBy(trash.list().filter(isSession), ({ id }) => id);
  const movedOf = (id: string): SharedEntry[] =>
    [parts.projectOf(id), ...(trashed.get(id) ?? []).map((entry) => parts.projectOf(id, trash.pathOf(entry)))].flatMap(
      (project) => sharedFiles.movedIn(project),
    );
  // Remains can be forgotten by their own id, while their session is in the store, the trash or the archive.
  const asAsked = ({ path: file, holder }: Trace): Trace => {
    if (holder === undefined || ids.includes(holder)) return { path: file, ...(holder && { holder }) };
    return search.staying.includes(holder) || listed.has(holder)
      ? { path: file }
      : { path: file, holder: remainsId(holder) };
  };
  return distinct(root, [...(await layout.traces(sessions, logs, search.job, movedOf)), ...unremovable].map(asAsked));
}

/** Plans and attachments are the user's documents too, and a log that we cannot see may share them. So they are only named. */
export const namedClaims = async (...search: Parameters<typeof sharedClaims>): Promise<Trace[]> =>
  named((await sharedClaims(...search)).map((claim) => claim.path));
