import * as path from 'node:path';
import { realPathOf } from '../../system/files';
import { isWithin } from '../../system/probes';
import { pickCopy, readCopies } from '../archive/copies';
import type { Context } from '../records/context';

// Which project a session belongs to. In most stores that is the folder that holds the store.

/** A project is compared only by name, since a log could name a network share. */
export function insideAny(folders: readonly string[] = []): (project: string | null | undefined) => boolean {
  const all = folders.flatMap((folder) => [folder, realPathOf(folder)]);
  return (project) => project != null && all.some((folder) => isWithin(project, folder));
}

/** The folder that the agent worked in, or `null` if the session does not say. */
export function projectOf(
  { store, records }: Context,
  { id, generation }: { id: string; generation?: number | null },
  copies = () => readCopies(records, id),
): string | null {
  if (!store.spansProjects) return path.dirname(store.ref.root);
  const project =
    generation == null && store.has({ id, kind: 'session' })
      ? store.projectOf?.(id)
      : pickCopy(copies(), generation ?? undefined)?.label?.project;
  return project != null && path.isAbsolute(project) ? project : null;
}
