import * as path from 'node:path';
import type { Placed } from '../../core/items';
import { emptyReport, noteSetback, type Report, type Settled } from '../../core/job';
import type { Relocation } from '../../stores/abilities';
import { statOf } from '../../system/files';
import { isLocal, isSamePath } from '../../system/probes';
import { copyPinned } from '../keeping/refreshing';
import { changeStore } from '../library/intent';
import { momentOf, type Context } from '../records/context';
import { follower, movesIn } from '../records/moved-projects';

// Puts sessions where their agent looks for them, once their project lies in another folder.

/** All that the store's agent has filed, each under the folder that it names. */
export const placesIn = (context: Context, ids?: readonly string[]): Promise<Placed[]> =>
  context.store.relocating?.places(momentOf(context, {}, { isOnlyALook: true }), ids) ?? Promise.resolve([]);

export async function relocate(context: Context, relocations: readonly Relocation[]): Promise<Report> {
  const { relocating, resumeFiles } = context.store;
  if (!relocating || relocations.length === 0) return emptyReport();
  // A resume file is changed in place, so a kept session's original goes into the archive first.
  if (resumeFiles) await copyPinned(context);
  return changeStore(context, () => relocating.relocate(relocations, momentOf(context, {})));
}

/** The agents file by real paths, so a link that was left at a project's old path counts as nothing. */
export const isGone = (folder: string): boolean => !isLocal(folder) || !statOf(folder)?.isDirectory();

/** Follows a restore, and comes before Resume. It never throws, so that it cannot hide a restore that has worked. */
export async function settleSessions(
  context: Context,
  ids: readonly string[],
  { areRestored = true } = {},
): Promise<Settled> {
  const { store } = context;
  const follow = follower(movesIn(context.dataFolder));
  const destinationOf = (placed: Placed): string | undefined => {
    const to = store.spansProjects ? follow(placed) : path.dirname(store.ref.root);
    return to === null || placed.project == null || isSamePath(to, placed.project) ? undefined : to;
  };
  let report = emptyReport();
  try {
    const all = (await placesIn(context, ids)).map((placed) => ({ id: placed.id, to: destinationOf(placed) }));
    // An agent's home also has a list of sessions, which a restored one may be missing from.
    const due = all.filter(({ to }) => to !== undefined || (areRestored && store.spansProjects));
    report = await relocate(context, due);
  } catch (error) {
    noteSetback(report, store.ref.name, error);
  }
  return { moved: report.done, left: [...report.skipped, ...report.failed] };
}
