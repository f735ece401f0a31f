import { isCancelled } from '../../core/errors';
import { indexById } from '../../core/items';
import { changeEach, emptyReport } from '../../core/job';
import type { Moment, ShieldedReport } from '../abilities';
import { moveInto } from '../files/folder-trash';
import { readFolder, type Folder } from './folder';
import { lockGuard } from './guard';
import { sessionPath } from './layout';
import { placeMarker } from './markers';
import { exposureWatch } from './owner-retention';
import { exposedIn, listFolders } from './scanner';

/** A session's folder on its way back into the store, from the trash or from an archive. */
interface Returning {
  id: string;
  folder: string;
}

export async function bringBack(
  root: string,
  sessions: Returning[],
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
  const report = await changeEach(sessions, moment.job, ({ id, folder }) => {
    const release = lockGuard(root, id, 'exclusive');
    try {
      // Pinned before it is back, so that there is no moment at which VT Code could take it.
      moveInto(root, folder, sessionPath(root, id), () => {
        if (endangered.has(id)) placeMarker(folder, { by: 'user', reason: pinReason });
      });
    } finally {
      release?.();
    }
  });
  return { ...report, pinned: report.done.filter((id) => endangered.has(id)) };
}

async function endangeredOnReturn(root: string, sessions: Returning[], { job, now, learn }: Moment) {
  const { folders, locked } = await listFolders(root, { learn });
  const [present, withWork] = [indexById(folders), new Array<Folder>()];
  for (const { id, folder } of sessions) {
    await job.pause();
    const read = present.has(id) ? null : await readFolder(folder, id, job);
    if (read?.holdsWork) withWork.push(read);
  }
  // Newest first, so that the sessions that get a pin are the ones that VT Code would delete.
  withWork.sort((a, b) => (b.updatedAt ?? 0) - (a.updatedAt ?? 0));
  const endangered = exposedIn({ folders: withWork, locked }).filter(
    exposureWatch(exposedIn({ folders, locked }), now),
  );
  return new Set(endangered.map(({ id }) => id));
}
