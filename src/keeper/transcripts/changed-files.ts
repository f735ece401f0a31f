import * as fs from 'node:fs';
import * as path from 'node:path';
import { isWithin } from '../../system/probes';
import { projectOf } from '../library/projects';
import type { Context } from '../records/context';

/**
 * Where a file that a session changed lies in the workspace's `folders`, as the editor knows it. `null` if it is not
 * there, or if a link leads out of the folder.
 */
export function changedFile(
  context: Context,
  { file, folders, ...ref }: { file: string; folders: string[]; id: string; generation?: number | null },
): string | null {
  const project = projectOf(context, ref);
  if (project === null && !path.isAbsolute(file)) return null;
  const named = path.resolve(project ?? '', file);
  for (const folder of folders) {
    try {
      const realFolder = fs.realpathSync.native(folder);
      // The name is checked before the disk is, since a log could name a network share.
      if (!isWithin(named, folder) && !isWithin(named, realFolder)) continue;
      const real = fs.realpathSync.native(named);
      if (isWithin(real, realFolder) && fs.statSync(real).isFile())
        return path.join(folder, path.relative(realFolder, real));
    } catch {
      // It is not in this folder.
    }
  }
  return null;
}
