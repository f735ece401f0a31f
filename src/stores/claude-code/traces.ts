import * as path from 'node:path';
import { unlessItFails } from '../../core/errors';
import type { Job } from '../../core/job';
import { MIB } from '../../core/sizes';
import { statOf } from '../../system/files';
import { readLines } from '../../system/lines';
import type { Copy } from '../files/layout';
import type { SessionFiles } from '../files/measuring';
import { PROMPTS, promptsReader } from '../files/other-history';
import { filesAt, mentioning, mentionsIn, named, pathsIn } from '../files/traces';
import type { Trace } from '../store';
import type { NamedFiles } from './listing';
import { readProcesses } from './liveness';
import { PROJECTS } from './locator';
import { PASTES } from './names';
import { temporaryFolder } from './piles';
import { sendersOfPastes } from './sharing';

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
  const inStore = (name: string): string => path.join(root, name);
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
    ...promptTraces(root, ids),
    ...named([...(await mentioning(lists, ids, job)), ...scratchFoldersOf(ids)]),
  ];
}

/** The prompt history, and the pastes that it names. Equal pastes share a file. */
function promptTraces(root: string, ids: readonly string[]): Trace[] {
  const [file, pastes, prompts] = [path.join(root, PROMPTS.name), pathsIn(root, PASTES), promptsReader(root)()];
  if (!prompts) return named(pastes.length > 0 ? [file, path.join(root, PASTES)] : [file]);
  const senders = sendersOfPastes(prompts);
  const own = pastes.flatMap((paste): Trace | [] => {
    const all = senders.get(path.basename(paste)) ?? [];
    const holder = all.find((id) => ids.includes(id));
    if (holder === undefined) return [];
    return all.every((id) => ids.includes(id)) && statOf(paste)?.isFile() ? { path: paste, holder } : { path: paste };
  });
  return [...named([...ids, undefined].some((id) => prompts.has(id)) ? [file] : []), ...own];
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
    const file = path.join(root, log ?? '');
    // A log that cannot be read is listed as unreadable.
    const { firstMessage, isCopy } = unlessItFails(() => headOf(file, id)) ?? {};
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
  for (const { bytes } of readLines(file, 0, HEAD_BYTES)) {
    const line = bytes.includes('"parentUuid"') ? bytes.toString('latin1') : '';
    if ([...line.matchAll(ORIGIN)].some(([, origin]) => origin !== id)) return { isCopy: true };
    firstMessage ??= /"uuid": ?"([\da-f-]{36})"/.exec(line)?.[1];
    if (/"type": ?"assistant"/.test(line)) break;
  }
  return { firstMessage, isCopy: false };
}
