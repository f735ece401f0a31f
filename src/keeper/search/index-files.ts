import * as fs from 'node:fs';
import * as path from 'node:path';
import { childPath, entriesOf, statOf } from '../../system/files';
import { allRecords, type StoreRecords } from '../records/store-records';

// One index serves all stores. It is a cache, and its name has its format's version, so releases never share one.

export const indexFolder = (dataFolder: string): string => path.join(dataFolder, 'search-2');
export const indexFile = (dataFolder: string): string => path.join(indexFolder(dataFolder), 'index.db');

/** Where release 0.1.0 kept a store's index, with its text. */
const oldFolder = (records: StoreRecords): string => records.pathOf('index-1');

export const deleteOldIndex = (records: StoreRecords): void =>
  fs.rmSync(oldFolder(records), { recursive: true, force: true });

const filesIn = (folder: string): string[] => entriesOf(folder).map(({ name }) => childPath(folder, name));

export const indexBytes = (dataFolder: string): number =>
  [indexFolder(dataFolder), ...allRecords(dataFolder).map(oldFolder)]
    .flatMap(filesIn)
    .reduce((sum, file) => sum + (statOf(file)?.size ?? 0), 0);

/** A process that is writing to the index then gets an error, and so adds nothing. The folder stays, since it is the lock. */
export function deleteIndex(dataFolder: string): void {
  for (const file of filesIn(indexFolder(dataFolder))) fs.rmSync(file, { force: true });
  allRecords(dataFolder).forEach(deleteOldIndex);
}
