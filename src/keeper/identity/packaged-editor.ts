import * as fs from 'node:fs';
import * as path from 'node:path';
import { errorCode, unlessDiskFails } from '../../core/errors';
import { unmovedDataFolder, usualDataFolder } from '../../system/data-folder';
import { removeTree, rename } from '../../system/entries';
import { entriesOf, statOf } from '../../system/files';
import { isLocked } from '../../system/locks';
import { syncFolder } from '../../system/writing';
import { cacheFolderOf } from '../records/cache-folder';
import type { HomeContext } from '../records/context';
import { withFolderLock } from '../records/locking';
import { machineFile } from '../records/machine-record';
import { missingDataFolder } from '../records/missing-data-folder';
import { makePrivateFolder } from '../records/record-file';
import { allRecords } from '../records/store-records';
import { joinRecords } from './joining';
import { placeForRecords } from './locate';

// Moves a data folder out of a snap or Flatpak editor's own folder. First it goes, whole, into the user's data folder.
// Then it is merged with what is there, in steps that the next run can repeat.

const ARRIVED = 'from-editor';

/** On a full disk, trying again before each operation would only slow them all. */
let hasFailed = false;

/** Says whether the data folder may be another one now. If it cannot be moved, it goes on serving, and `dataFolderWarnings` says so. */
export async function leavePackagedEditor(home: HomeContext): Promise<boolean> {
  const isInEditor = home.dataFolder === unmovedDataFolder();
  const folder = isInEditor ? usualDataFolder() : home.dataFolder;
  const arrived = path.join(folder, ARRIVED);
  if (isInEditor ? hasFailed || missingDataFolder(folder) : !fs.existsSync(arrived)) return false;
  const finish = (): Promise<void> => withFolderLock(home, folder, () => merge(arrived, folder));
  try {
    if (isInEditor) {
      makePrivateFolder(folder);
      await finish();
      await withFolderLock(home, folder, () => bringOver(arrived));
    }
  } catch (error) {
    // While another window moves it, we must not write to it.
    if (errorCode(error) === 'busy') throw error;
    hasFailed = true;
  }
  if (fs.existsSync(arrived)) await finish();
  return isInEditor;
}

async function bringOver(arrived: string): Promise<void> {
  const former = unmovedDataFolder();
  // A run of the timer may be writing there. The next operation tries again.
  if (former === undefined || isLocked(path.join(former, 'timer'))) return;
  const [part, spent] = [`${arrived}.part`, `${former}.moved`];
  // The caches hold text, and Forget would not find them any more.
  for (const each of [cacheFolderOf(former), part, spent]) removeTree(each);
  try {
    rename(former, arrived);
  } catch (error) {
    // Flatpak mounts the editor's folder by itself.
    if (errorCode(error) !== 'EXDEV') throw error;
    try {
      await fs.promises.cp(former, part, { recursive: true, preserveTimestamps: true });
      for (const name of ['', ...fs.readdirSync(part, { recursive: true, encoding: 'utf8' })])
        syncFolder(path.join(part, name));
      rename(part, arrived);
    } finally {
      removeTree(part);
    }
    syncFolder(path.dirname(arrived));
    rename(former, spent);
  }
  // The timer and the command on PATH may still lead there.
  unlessDiskFails(() => fs.symlinkSync(path.dirname(arrived), former));
  removeTree(spent);
}

/** Where both folders have a choice, the one in the user's own stands. */
function merge(arrived: string, folder: string): void {
  if (!statOf(arrived)) return;
  for (const from of allRecords(arrived)) {
    const into = placeForRecords(folder, from);
    makePrivateFolder(path.dirname(into.folder));
    if (statOf(into.folder)) joinRecords(into, from);
    else rename(from.folder, into.folder);
  }
  const [own, old] = [machineFile(folder).read(), machineFile(arrived).read()];
  if (own && old) {
    const lists = (['folders', 'unmanaged', 'forgotten', 'accepted'] as const).map(
      (key) => [key, [...new Set([own[key] ?? [], old[key] ?? []].flat())]] as const,
    );
    machineFile(folder).write({ ...old, ...own, ...Object.fromEntries(lists) });
  }
  for (const { name } of entriesOf(arrived))
    if (!statOf(path.join(folder, name))) rename(path.join(arrived, name), path.join(folder, name));
  removeTree(arrived);
}
