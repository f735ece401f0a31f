import * as fs from 'node:fs';
import type { Stats } from 'node:fs';
import * as path from 'node:path';
import { unlessItFails } from '../../core/errors';
import type { Item, PileReason } from '../../core/items';
import type { Job } from '../../core/job';
import { isRealFolder, realPathOf, statOf } from '../../system/files';
import { measure } from '../../system/measure';
import { openFiles } from '../../system/open-files';
import type { LeftoverSearch, Pile } from '../store';

// A pile is a place where an agent leaves files that can grow to gigabytes. Each is one row of data in its agent's `piles.ts`.

export interface PileRow extends Omit<Pile, 'entries' | 'loses'> {
  /** The folders outside the store that it lies in. Without this, it lies in the store. */
  outside?: string[];
  /** The path of one entry from there. Each part between slashes is a regular expression, and a group in one is a session's id. */
  pattern: string;
  holds: 'files' | 'folders';
  /** An entry counts only if all of these exist, as seen from it. */
  signs?: string[];
  /** Its entries are among their sessions' files. */
  inSessions?: boolean;
  /** It has only the entries whose session is in this store, or only those whose session is not. */
  whose?: 'present' | 'absent';
  /** When an entry may go. Without a rule it is only counted. */
  rule?: {
    reason: PileReason;
    unchangedMs: number;
    /** What must not be running. An entry that names no session waits for the whole agent instead. */
    waitsFor?: 'session' | 'agent';
    loses?: string;
  };
}

/** What of the agent is running. */
export interface Running {
  isAny: boolean;
  has(sessionId: string): boolean;
}

export interface PileEntry {
  row: PileRow;
  /** Its name in the store, or its absolute path if it lies outside. */
  id: string;
  path: string;
  /** The way to it, which holds no link. */
  folder: string;
  names: string[];
  sessionId: string | undefined;
  stats: Stats;
}

/** Anyone can make a folder of the right name in /tmp. */
const isOwn = ({ uid }: Stats): boolean => uid === (process.getuid?.() ?? uid);

/** From directory entries. No link is followed, and what cannot be listed is passed over. */
export function entriesInPile(root: string, row: PileRow): PileEntry[] {
  const parts = row.pattern.split('/').map((part) => new RegExp(`^(?:${part})$`));
  // By name, so that a database goes before its write-ahead log.
  const under = (folder: string, above: string[], namedSession?: string): PileEntry[] =>
    (unlessItFails(() => fs.readdirSync(path.join(folder, ...above))) ?? []).sort().flatMap((name) => {
      const [match, names] = [parts[above.length]?.exec(name), [...above, name]];
      const [file, sessionId] = [path.join(folder, ...names), match?.[1] ?? namedSession];
      const stats = match && unlessItFails(() => statOf(file));
      if (!stats || !isOwn(stats)) return [];
      if (names.length < parts.length) return stats.isDirectory() ? under(folder, names, sessionId) : [];
      const isEntry =
        (row.holds === 'files' ? stats.isFile() : stats.isDirectory()) &&
        (row.signs ?? []).every((sign) => unlessItFails(() => statOf(path.join(file, sign))));
      const id = row.outside ? file : names.join('/');
      return isEntry ? { row, id, path: file, folder, names, sessionId, stats } : [];
    });
  return [...new Set(row.outside?.map(realPathOf) ?? [root])].flatMap((folder) => under(folder, []));
}

/** The entry as it is now. Nothing if its row has no rule, a link has taken its place, or any of it cannot be read. */
export async function itemInPile(entry: PileEntry, job: Job): Promise<{ item: Item; changedAt: number } | undefined> {
  const { id, row, folder, names, sessionId } = entry;
  const stats = statOf(entry.path);
  if (!row.rule || !stats || stats.isSymbolicLink() || !isRealFolder(folder, names.slice(0, -1))) return undefined;
  const { bytes, files, mtimeMs, error } = await measure(entry.path, job);
  const changedAt = Math.max(mtimeMs, stats.mtimeMs);
  const fingerprint = [stats.ino, files, bytes, changedAt].join();
  const item: Item = { id, kind: 'leftover', bytes, reasons: [row.rule.reason], fingerprint, holder: sessionId };
  return error ? undefined : { item, changedAt };
}

export async function findPiles(
  root: string,
  rows: readonly PileRow[],
  running: Running,
  { sessions, now, job }: LeftoverSearch,
): Promise<Pile[]> {
  const present = new Set(sessions.map(({ id }) => id));
  let openerOf: Awaited<ReturnType<typeof openFiles>> | undefined;
  const judge = async (entry: PileEntry): Promise<Pick<Pile['entries'][number], 'item' | 'openIn'>> => {
    const { row, sessionId } = entry;
    if (!row.rule) return {};
    const { waitsFor, unchangedMs } = row.rule;
    const openIn = (openerOf ??= await openFiles())(entry.path);
    const isAwaited = waitsFor === 'session' && sessionId !== undefined ? running.has(sessionId) : running.isAny;
    if (openIn !== undefined || (waitsFor && isAwaited)) return { openIn };
    const found = await itemInPile(entry, job);
    return found && (unchangedMs === 0 || now - found.changedAt >= unchangedMs) ? { item: found.item } : {};
  };
  const piles: Pile[] = [];
  for (const row of rows) {
    const { id, label, why, itemised, isUncertain, rule } = row;
    const pile = piles.find((each) => each.id === id);
    const entries = pile?.entries ?? [];
    if (!pile) piles.push({ id, label, why, itemised, isUncertain, loses: rule?.loses, entries });
    for (const entry of entriesInPile(root, row)) {
      await job.pause();
      if (!row.whose || present.has(entry.sessionId ?? '') === (row.whose === 'present'))
        entries.push({ path: entry.path, volume: String(entry.stats.dev), ...(await judge(entry)) });
    }
  }
  return piles;
}
