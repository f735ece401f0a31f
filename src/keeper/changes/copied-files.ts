import { throwIfCancelled } from '../../core/errors';
import type { Trace } from '../../stores/store';
import { sourceOfCopy } from '../archive/contents';
import type { Library } from '../library/library';
import type { Context } from '../records/context';
import { follower, movesIn } from '../records/moved-projects';

/** A copy still tells which plans and pastes are its session's once the log or the prompt history is gone. They are only named. */
export async function tracesByCopies(context: Context, library: Library, ids: ReadonlySet<string>): Promise<Trace[]> {
  const { archiving } = context.store;
  if (!archiving?.sharedPathsOf) return [];
  const [follow, paths] = [follower(movesIn(context.dataFolder)), new Set<string>()];
  for (const copy of [...ids].flatMap((id) => library.copies.get(id) ?? [])) {
    await context.job.pause();
    try {
      const names = (await sourceOfCopy(context, copy).others?.names()) ?? [];
      for (const file of archiving.sharedPathsOf(names, copy.label && follow(copy.label))) paths.add(file);
    } catch (error) {
      // A copy that cannot be read must not keep its session from being forgotten.
      throwIfCancelled(error);
    }
  }
  return Array.from(paths, (path) => ({ path }));
}
