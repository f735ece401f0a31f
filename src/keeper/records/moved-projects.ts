import * as path from 'node:path';
import * as z from 'zod';
import type { Placed } from '../../core/items';
import { isSamePath, isWithin } from '../../system/probes';
import type { HomeContext } from './context';
import { withMachineLock } from './locking';
import { RecordFile } from './record-file';

const moveSchema = z.looseObject({
  from: z.string(),
  to: z.string(),
  /** Only what was last active at `from` before this time has moved. Another project may lie there since. */
  at: z.number(),
  /** An import moves only what it brought, and from that very path. Without this the folder was renamed, with all below it. */
  ids: z.array(z.string()).optional(),
  /** An import did not find their project, and another one lies at its path. They have none until a later import. */
  isMissing: z.boolean().optional(),
  /** The sessions that were skipped because they were in use. They belong to `to`, however long they go on at `from`. */
  inUse: z.array(z.string()).optional(),
  /** For Undo, by the root of each store: where each session was, and each memory file's old and new path. */
  brought: z
    .record(
      z.string(),
      z.object({ sessions: z.record(z.string(), z.string()), files: z.record(z.string(), z.string()) }),
    )
    .optional(),
});
export type Move = z.infer<typeof moveSchema>;

const recordSchema = z.looseObject({
  moves: z.array(moveSchema),
  /** Which very folder lay at each path that has sessions. */
  folders: z.array(z.object({ path: z.string(), sign: z.string() })).optional(),
  /** The renamings that the editor has asked about. */
  asked: z.array(z.object({ from: z.string(), to: z.string() })).optional(),
});
type MovesRecord = z.infer<typeof recordSchema>;

const files = new Map<string, RecordFile<MovesRecord>>();

/** One for each data folder, so that an unchanged file is parsed once. */
export function movesFile(dataFolder: string): RecordFile<MovesRecord> {
  const file = files.get(dataFolder) ?? new RecordFile(path.join(dataFolder, 'moved-projects.json'), recordSchema);
  files.set(dataFolder, file);
  return file;
}

/** For display. While the record cannot be read, each session is shown where its own log says. */
export const movesIn = (dataFolder: string): Move[] => movesFile(dataFolder).peek()?.moves ?? [];

export const changeMovesRecord = (
  home: HomeContext,
  change: (before: MovesRecord) => Partial<MovesRecord>,
): Promise<void> =>
  withMachineLock(home, () => {
    const file = movesFile(home.dataFolder);
    const before = file.read() ?? { moves: [] };
    file.write({ ...before, ...change(before) });
  });

export const changeMoves = (home: HomeContext, change: (moves: Move[]) => Move[]): Promise<void> =>
  changeMovesRecord(home, ({ moves }) => ({ moves: change(moves) }));

export const isSameMove = (one: Pick<Move, 'from' | 'to'>, other: Pick<Move, 'from' | 'to'>): boolean =>
  isSamePath(one.from, other.from) && isSamePath(one.to, other.to);

const idSets = new WeakMap<Move, Set<string>>();

/** A follower is often made for a single session, so the sets outlast it. */
function idsOf(move: Move): Set<string> {
  const ids = idSets.get(move) ?? new Set(move.ids);
  idSets.set(move, ids);
  return ids;
}

/** Names one copy among an import's `ids`. A memory needs that, since every project at one path has the same id. */
export const copyKey = (id: string, archivedAt = ''): string => `${id}@${archivedAt}`;

/** Returns a function that says where a session's project lies now. It only compares names, and never asks the disk. */
export function follower(moves: readonly Move[]): (session: Placed & { archivedAt?: string }) => string | null {
  const inOrder = moves.toSorted((a, b) => a.at - b.at);
  return ({ id, project = null, updatedAt, placedAt, archivedAt }) => {
    let [place, since, isMissing] = [project, Math.max(updatedAt ?? 0, placedAt ?? 0), false];
    for (const move of inOrder) {
      const { from, to, at, ids, inUse } = move;
      if (place === null || (since >= at && !inUse?.includes(id))) continue;
      const isNamed = ids && (idsOf(move).has(id) || idsOf(move).has(copyKey(id, archivedAt)));
      if (ids ? !isNamed || !isSamePath(place, from) : !isWithin(place, from)) continue;
      // Counting folders serves also where the two paths differ in case, or in how an accent is spelt.
      place = ids ? to : path.join(to, ...place.split(/[\\/]/).slice(from.split(/[\\/]/).length));
      since = Math.min(since, at);
      if (ids) isMissing = move.isMissing ?? false;
    }
    return isMissing ? null : place;
  };
}

/** Like `follower`, but a project that is missing is taken to lie where it did last. */
export const lastPlaceFollower = (moves: readonly Move[]) => follower(moves.filter(({ isMissing }) => !isMissing));
