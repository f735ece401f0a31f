import * as path from 'node:path';
import { throwIfCancelled } from '../../core/errors';
import type { Job } from '../../core/job';
import { MIB } from '../../core/sizes';
import { readLines } from '../../system/lines';
import type { Copy, SessionFiles } from '../files/layout';
import { pathInStore } from '../files/moving';
import { PROMPTS } from '../files/other-history';
import { filesAt, mentioning, mentionsIn, named, pathsIn, readPrompts } from '../files/traces';
import type { Trace } from '../store';
import type { NamedFiles } from './listing';
import { readProcesses } from './liveness';
import { PROJECTS } from './locator';
import { PASTES } from './names';
import { temporaryFolder } from './piles';

/** The first reply can lie behind a picture. */
const HEAD_BYTES = 32 * MIB;
/** A fork's copied lines name the session in which they were written. Quotes in a text are escaped. */
const ORIGIN = /"(?:requestSessionId|sessionId)": ?"([\da-f-]{36})"/g;

export async function findTraces(
  root: string,
  ids: readonly string[],
  { remains, strays, memories }: NamedFiles,
  job: Job,
): Promise<Trace[]> {
  const inStore = (name: string): string => pathInStore(root, name);
  const { open, unreadable } = readProcesses(root);
  const lists = [
    ...pathsIn(root, PROJECTS).map((folder) => path.join(folder, 'sessions-index.json')),
    ...memories.map(inStore).flatMap(filesAt),
  ];
  return [
    ...ids.flatMap((id) => {
      // A session that is starting has side files before it has a log.
      const isIdle = !open.has(id) && unreadable === undefined;
      const left = (remains.get(id) ?? []).map((name) => ({ path: inStore(name), ...(isIdle && { holder: id }) }));
      return [...left, ...named((strays.get(id) ?? []).map(inStore))];
    }),
    ...(await promptTraces(root, ids, job)),
    ...named([...(await mentioning(lists, ids, job)), ...scratchFoldersOf(ids)]),
  ];
}

/** The prompt history, and the pastes that it names. Equal pastes share a file. */
async function promptTraces(root: string, ids: readonly string[], job: Job): Promise<Trace[]> {
  const file = pathInStore(root, PROMPTS.name);
  const [holders, shared, traces] = [new Map<string, string>(), new Set<string>(), new Set<string>()];
  const isWhole = await readPrompts(file, job, (id, line) => {
    if (id === undefined || ids.includes(id)) traces.add(file);
    for (const [, hash] of line.matchAll(/"contentHash": ?"(\w+)"/g))
      if (id !== undefined && ids.includes(id)) holders.set(`${hash}.txt`, id);
      else shared.add(`${hash}.txt`);
  });
  const pastes = pathsIn(root, PASTES);
  if (!isWhole) return named([file, ...pastes.slice(0, 1).map(() => pathInStore(root, PASTES))]);
  const own = pastes.flatMap((paste): Trace | [] => {
    const holder = holders.get(path.basename(paste));
    if (holder === undefined) return [];
    return shared.has(path.basename(paste)) || filesAt(paste)[0] !== paste ? { path: paste } : { path: paste, holder };
  });
  return [...named([...traces]), ...own];
}

/** A scratchpad can hold the user's own work, so these are only named. */
function scratchFoldersOf(ids: readonly string[]): string[] {
  const [parent, top] = temporaryFolder();
  return pathsIn(parent, top)
    .flatMap((project) => pathsIn(parent, `${top}/${path.basename(project)}`))
    .filter((folder) => ids.includes(path.basename(folder)));
}

/** Only a log whose beginning is another session's is read whole. */
export async function findCopies(root: string, sessions: readonly SessionFiles[], job: Job): Promise<Copy[]> {
  const copies: Copy[] = [];
  const byFirstMessage = new Map<string, string>();
  for (const { id, log } of sessions) {
    await job.pause();
    const file = pathInStore(root, log ?? '');
    const { firstMessage, isCopy } = headOf(file, id);
    if (isCopy) for (const of of (await mentionsIn([file], ORIGIN, job)).found) copies.push({ id, of });
    else if (firstMessage !== undefined) {
      // Early forks have no mark, so each of two logs that begin alike may be the other's fork.
      const twin = byFirstMessage.get(firstMessage);
      if (twin === undefined) byFirstMessage.set(firstMessage, id);
      else copies.push({ id, of: twin }, { id: twin, of: id });
    }
  }
  return copies;
}

/** Up to the first reply. */
function headOf(file: string, id: string): { firstMessage?: string; isCopy: boolean } {
  let firstMessage: string | undefined;
  try {
    for (const { bytes } of readLines(file, 0, HEAD_BYTES)) {
      const line = bytes.includes('"parentUuid"') ? bytes.toString('latin1') : '';
      if ([...line.matchAll(ORIGIN)].some(([, origin]) => origin !== id)) return { isCopy: true };
      firstMessage ??= /"uuid": ?"([\da-f-]{36})"/.exec(line)?.[1];
      if (/"type": ?"assistant"/.test(line)) break;
    }
  } catch (error) {
    // The session is listed as unreadable.
    throwIfCancelled(error);
  }
  return { firstMessage, isCopy: false };
}
