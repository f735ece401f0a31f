import { isCancelled } from '../../core/errors';
import { changeEach, emptyReport } from '../../core/job';
import type { Moment, ShieldedReport } from '../abilities';
import { moveInto } from '../files/folder-trash';
import { readFolder, type Folder } from './folder';
import { lockGuard } from './guard';
import { sessionPath } from './layout';
import { placeMarker } from './markers';
import { ExposureWatch, judgeAsOwner } from './owner-retention';
import { exposedIn, listFolders } from './scanner';

/** A session's folder on its way back into the store, from the trash or from an archive. */
export interface Returning {
  id: string;
  path: string;
}

export async function bringBack(
  root: string,
  sessions: readonly Returning[],
  pinReason: string,
  moment: Moment,
): Promise<ShieldedReport> {
  let endangered: Set<string>;
  try {
    endangered = await endangeredOnReturn(root, sessions, moment);
  } catch (error) {
    if (!isCancelled(error)) throw error;
    return { ...emptyReport(), cancelled: true, pinned: [] };
  }
  const report = await changeEach(sessions, moment.job, ({ id, path }) => {
    const release = lockGuard(root, id, 'exclusive');
    try {
      // Pinned before it is back, so that there is no moment at which VT Code could take it.
      moveInto(root, path, sessionPath(root, id), () => {
        if (endangered.has(id)) placeMarker(path, { by: 'user', reason: pinReason });
      });
    } finally {
      release?.();
    }
  });
  return { ...report, pinned: report.done.filter((id) => endangered.has(id)) };
}

async function endangeredOnReturn(
  root: string,
  sessions: readonly Returning[],
  { job, now, learn }: Moment,
): Promise<Set<string>> {
  const { folders, locked } = await listFolders(root, { learn });
  const present = new Set(folders.map(({ id }) => id));
  const returning: Folder[] = [];
  for (const { id, path } of sessions) {
    await job.pause();
    const folder = present.has(id) ? null : await readFolder(path, id, job);
    if (folder) returning.push(folder);
  }
  // Newest first, so that the sessions that get a pin are the ones that VT Code would delete.
  const exposure = new ExposureWatch(judgeAsOwner(exposedIn({ folders, locked }), now), now);
  const withWork = returning
    .filter(({ holdsWork }) => holdsWork)
    .sort((a, b) => (b.updatedAt ?? 0) - (a.updatedAt ?? 0));
  const endangered = exposedIn({ folders: withWork, locked }).filter((session) => exposure.wouldExpose(session));
  return new Set(endangered.map(({ id }) => id));
}
