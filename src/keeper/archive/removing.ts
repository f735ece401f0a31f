import * as fs from 'node:fs';
import * as path from 'node:path';
import { t } from '@vscode/l10n';
import { KeeperError, newerFormat, unlessDiskFull } from '../../core/errors';
import { compareText } from '../../core/items';
import { removeFile, rename } from '../../system/entries';
import { entriesOf, statOf } from '../../system/files';
import { syncFolder, temporaryNameFor } from '../../system/writing';
import { StoreRecords } from '../records/store-records';
import { allCopies, spentAmong } from './copies';
import type { Copy } from './copy';
import { COPIES, partFile, PARTS } from './copy-file';
import { Inventory } from './inventory';
import { archiveFolder } from './label';

// The only code that deletes from the archive. The caller holds the store's lock.
// A temporary file in the archive's folder tells the next run that one was killed, and may have left loose parts.

/** Any part may belong to such a copy, so none is deleted while it is there. */
const hasUnknownParts = ({ tar, label }: Copy): boolean => !tar && !label;

/** With `sweeps`, the parts that a failure has left go too. It needs no free space. Gives the bytes that it freed. */
export function removeCopies(records: StoreRecords, copies: readonly Copy[], { sweeps = false } = {}): number {
  const [folder, inventory] = [archiveFolder(records), Inventory.of(records)];
  const strikeOff = (some = copies): void =>
    inventory.note(...some.flatMap(({ file }) => (inventory.copies.has(file) ? { remove: file } : [])));
  // Only the inventory can say what a damaged copy was, so that one is struck off last.
  unlessDiskFull(() => strikeOff(copies.filter(({ problem }) => problem === null)));
  const parts = copies.flatMap(({ sizes }) => Object.keys(sizes).filter((file) => file.startsWith(`${PARTS}/`)));
  const marker = temporaryNameFor(path.join(folder, 'deleting'));
  let freed = 0;
  const remove = (file: string): void => {
    freed += statOf(path.join(folder, file))?.size ?? 0;
    removeFile(path.join(folder, file));
  };
  for (const { tar, sizes, file, path: place } of copies) {
    // In version 1 the main file goes last, so that a kill leaves a copy that is still whole up to some time.
    if (tar)
      for (const name of Object.keys(sizes).sort(
        (a, b) => Number(a === file) - Number(b === file) || compareText(b, a),
      ))
        remove(name);
    else if (parts.length > 0 && !statOf(marker) && statOf(place)) rename(place, marker);
    else remove(file);
  }
  const isSweep = sweeps || copies.some(hasUnknownParts);
  if (parts.length > 0 || isSweep) {
    const going = new Set(copies.map(({ file }) => file));
    const staying = allCopies(records).filter(({ file }) => !going.has(file));
    const named = new Set(staying.flatMap(({ sizes }) => Object.keys(sizes)));
    const loose = isSweep ? entriesOf(path.join(folder, PARTS)).map(({ name }) => partFile(name)) : parts;
    if (!staying.some(hasUnknownParts))
      for (const file of new Set(loose)) if (!named.has(file) && /\/[\da-f]{64}$/.test(file)) remove(file);
  }
  remove(path.basename(marker));
  strikeOff();
  return freed;
}

/** Leaves nothing of deleted copies, or says why it cannot. */
export function eraseRemainders(records: StoreRecords): void {
  const unknown = allCopies(records).find(hasUnknownParts);
  if (unknown?.isNewer) throw newerFormat(unknown.path);
  removeCopies(records, [], { sweeps: true });
  Inventory.of(records).rewrite();
  if (unknown)
    throw new KeeperError(
      'damaged-archive',
      t`Its text may still be in the archive, which another copy that cannot be read may share. Mend or delete that copy, and try again: ${unknown.path}`,
    );
}

/** Records the copies that the inventory lacks. */
export function adoptCopies(records: StoreRecords, copies: readonly Copy[]): void {
  const inventory = Inventory.of(records);
  const unlisted = copies.flatMap(({ file, generation, label, sizes, tar, path: place }) =>
    label && !tar && !inventory.copies.has(file) && statOf(place)
      ? { add: { file, generation, label, sizes, verifiedAt: null } }
      : [],
  );
  unlessDiskFull(() => inventory.note(...unlisted));
}

export const temporariesIn = (records: StoreRecords): fs.Dirent[] =>
  entriesOf(archiveFolder(records)).filter(({ name }) => name.startsWith('.') && name.endsWith('.tmp'));

/** Finishes what a kill interrupted. */
export function tidyArchive(records: StoreRecords): void {
  const folder = archiveFolder(records);
  const temporaries = temporariesIn(records);
  if (temporaries.length === 0) return;
  const all = allCopies(records);
  const spent = spentAmong(all);
  adoptCopies(
    records,
    all.filter((copy) => !spent.has(copy)),
  );
  if (spent.size > 0) syncFolder(path.join(folder, COPIES));
  removeCopies(records, [...spent], { sweeps: true });
  for (const { name } of temporaries) removeFile(path.join(folder, name));
}
