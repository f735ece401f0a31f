import * as fs from 'node:fs';
import * as path from 'node:path';
import { usualDataFolder } from '../../system/data-folder';
import { removeTree } from '../../system/entries';
import { realPathOf, statOf } from '../../system/files';
import { removeStaleTemporaries, writeAtomically } from '../../system/writing';
import { makePrivateFolder } from './record-file';

/** The end of each platform's usual data folder, and what takes its place for the caches. */
const USUAL_PLACES = [
  ['/.local/share/session-keeper', '/.cache/session-keeper/indexes'],
  ['/Library/Application Support/session-keeper', '/Library/Caches/session-keeper'],
  ['\\session-keeper\\Data', '\\session-keeper\\Cache'],
] as const;

/** Backup programs know a cache by this file. */
const TAG = { name: 'CACHEDIR.TAG', text: 'Signature: 8a477f597d28d172789f06886806bc55\n' };

/**
 * Where the search index and the catalogs lie. Both hold text, so Forget must find them from any process: the place
 * follows from the data folder's path alone, and from no variable. A data folder that the user chose keeps them inside.
 */
export function cacheFolderOf(dataFolder: string): string {
  // In two steps, so that the answer is the same before the data folder is made.
  const real = realPathOf(inRealParent(dataFolder));
  return cachesBeside(real) ?? path.join(dataFolder, 'keeper-cache');
}

/** Follows the links above a folder, but not one in its own place. */
const inRealParent = (folder: string): string => path.join(realPathOf(path.dirname(folder)), path.basename(folder));

function cachesBeside(folder: string): string | undefined {
  const usual = USUAL_PLACES.find(([data]) => folder.endsWith(data));
  return usual && folder.slice(0, -usual[0].length) + usual[1];
}

/** Moving the usual data folder elsewhere, with or without a link in its place, leaves its caches behind, text and all. */
export function deleteStrandedCaches(dataFolder: string): void {
  const usual = usualDataFolder();
  const caches = cachesBeside(inRealParent(usual));
  if (caches !== undefined && caches !== cacheFolderOf(dataFolder) && !statOf(usual)?.isDirectory()) removeTree(caches);
}

/** The system may wipe the caches at any time, so this comes before each write of one. */
export function makeCacheFolder(dataFolder: string): void {
  const tag = path.join(cacheFolderOf(dataFolder), TAG.name);
  makePrivateFolder(path.dirname(tag));
  removeStaleTemporaries(path.dirname(tag));
  if (!fs.existsSync(tag)) writeAtomically(tag, TAG.text);
}
