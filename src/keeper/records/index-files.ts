import * as path from 'node:path';
import { removeFile, removeTree } from '../../system/entries';
import { childPath, entriesOf, statOf } from '../../system/files';
import { cacheFolderOf } from './cache-folder';
import { allRecords, type StoreRecords } from './store-records';

// One index serves all stores. It is a cache, and its name has a version, which rises
// whenever its format changes or logs are cut into passages differently.

const VERSION = 8;

export const indexFolder = (dataFolder: string): string => path.join(cacheFolderOf(dataFolder), `search-${VERSION}`);
export const indexFile = (dataFolder: string): string => path.join(indexFolder(dataFolder), 'index.db');

/** Earlier builds kept the index in the data folder, and release 0.1.0 had one for each store. */
const oldFolders = (dataFolder: string, stores: StoreRecords[]): string[] => [
  ...['search-2', 'search-3'].map((name) => path.join(dataFolder, name)),
  ...Array.from({ length: VERSION - 3 }, (_, n) => path.join(cacheFolderOf(dataFolder), `search-${3 + n}`)),
  ...stores.map((records) => records.pathOf('index-1')),
];

export function deleteOldIndex(dataFolder: string, ...stores: StoreRecords[]): void {
  for (const folder of oldFolders(dataFolder, stores)) removeTree(folder);
}

const filesIn = (folder: string): string[] => entriesOf(folder).map(({ name }) => childPath(folder, name));

export const indexBytes = (dataFolder: string): number =>
  [indexFolder(dataFolder), ...oldFolders(dataFolder, allRecords(dataFolder))]
    .flatMap(filesIn)
    .reduce((sum, file) => sum + (statOf(file)?.size ?? 0), 0);

/** A process that is writing to the index then gets an error, and so adds nothing. The folder stays, since it is the lock. */
export function deleteIndex(dataFolder: string): void {
  for (const file of filesIn(indexFolder(dataFolder))) removeFile(file);
  deleteOldIndex(dataFolder, ...allRecords(dataFolder));
}
