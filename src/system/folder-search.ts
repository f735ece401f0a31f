import * as fs from 'node:fs';
import type { Job } from '../core/job';
import { childPath } from './files';

/** Dependencies, build output, version control and trash. They hold most of a disk's files, and nobody's project. */
export const SKIPPED_FOLDERS = new Set([
  ...['node_modules', 'bower_components', 'vendor', 'Pods', 'site-packages', '.venv', 'venv', '.tox', '__pycache__'],
  ...['build', 'dist', 'out', 'target', 'obj', 'DerivedData', '.next', '.nuxt', '.gradle', '.terraform', '.cache'],
  ...['.git', '.hg', '.svn', '.jj', '.Trash', '.Trashes', '$RECYCLE.BIN', `.Trash-${process.getuid?.() ?? ''}`],
]);

export interface FolderSearch {
  /** The names of the files and folders to look for. Such a folder is not entered. */
  names: ReadonlySet<string>;
  /** May return further folders to look through. */
  onMatch(folder: string, name: string): Promise<string[]>;
  enters(folder: string, name: string): boolean;
}

/** Follows no link, and stays on the volume of `top`. Returns the folders that could not be read. */
export async function searchFolders(top: string, search: FolderSearch, job: Job): Promise<string[]> {
  let volume: number | undefined;
  const [waiting, unreadable] = [[top], [] as string[]];
  for (let read = 0, folder; (folder = waiting.pop()) !== undefined; read++) {
    job.progress(read, read + waiting.length + 1);
    await job.pause();
    let entries: fs.Dirent[] = [];
    try {
      const stats = fs.lstatSync(folder, { throwIfNoEntry: false });
      volume ??= stats?.dev;
      if (stats?.isDirectory() && stats.dev === volume) entries = fs.readdirSync(folder, { withFileTypes: true });
    } catch {
      unreadable.push(folder);
    }
    for (const entry of entries) {
      const { name } = entry;
      if (search.names.has(name) && !entry.isSymbolicLink()) waiting.push(...(await search.onMatch(folder, name)));
      else if (entry.isDirectory() && !SKIPPED_FOLDERS.has(name) && search.enters(folder, name))
        waiting.push(childPath(folder, name));
    }
  }
  return unreadable;
}
