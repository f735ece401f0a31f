import * as path from 'node:path';
import { errorSentence, throwIfCancelled } from '../../core/errors';
import { describeAway } from '../../core/wording/mirror';
import { statOf } from '../../system/files';
import { isHeldBy } from '../archive/comparing';
import { allCopies, filesOf, isDamaged, listCopies } from '../archive/copies';
import type { Copy } from '../archive/copy';
import { isSoundFile } from '../archive/copy-file';
import { deletedTest } from '../archive/deletions';
import { unlessDamaged } from '../archive/label';
import { withWriter, type ArchiveWriter } from '../archive/writer';
import type { Context } from '../records/context';
import { withStoreLock } from '../records/locking';
import { PINS } from '../records/store-records';
import { updateShelf, withShelf } from './mirroring';
import { placeOf } from './place';
import { copyRecord, shelfFolderOf, type Shelf } from './shelf';
import { progressOf, shortNameOf } from './status';

export interface MirrorCheck {
  /** The sessions whose copy here was mended or brought back from there. */
  restored: string[];
  /** The sessions whose copy there was damaged or missing, and was written again. */
  resent: string[];
  /** Why the second place could not be read, or brought up to date. */
  problem: string | null;
}

/** Mends our damaged copies from the shelf, and fetches those that were lost together with the inventory. */
async function takeBack(context: Context, shelf: Shelf): Promise<string[]> {
  const { records, job } = context;
  const [own, wasDeleted] = [listCopies(records), deletedTest(records)];
  const wanted = new Set<string>();
  for (const { id, file } of shelf.copies) {
    const copies = own.get(id) ?? [];
    const same = copies.find((copy) => copy.file === file);
    const isSpent = async () =>
      wasDeleted({ id, file }) || isHeldBy(context, copies, { elsewhere: shelf.folder, file });
    if (same ? isDamaged(same) : !(await isSpent())) wanted.add(file);
  }
  const ids = new Set(shelf.copies.flatMap(({ id, file }) => (wanted.has(file) ? id : [])));
  if (ids.size === 0) return [];
  const restored = new Set<string>();
  const takeWanted = async (writer: ArchiveWriter): Promise<void> => {
    // Forget may have run while we waited for the lock.
    const [isGone, ours] = [deletedTest(records), new Map(allCopies(records, ids).map((copy) => [copy.file, copy]))];
    for (const theirs of allCopies(shelf.records, ids).filter((copy) => wanted.has(copy.file) && !isGone(copy))) {
      // Each side may be damaged in another file, and only one of them still tell what the copy consists of.
      const copy = theirs.label ? theirs : ours.get(theirs.file);
      if (copy?.label) await unlessDamaged(writer.take(shelf.folder, copy, job).then(() => restored.add(copy.id)));
    }
  };
  await withStoreLock(context, () => withWriter(records, takeWanted));
  return [...restored];
}

/** Unpinning leaves an empty list, so a file that is missing was lost. */
async function takeBackPins(context: Context, shelf: Shelf): Promise<void> {
  const { records } = context;
  const [own, theirs] = [records.pinsFile.path, shelf.records.pinsFile];
  if (!statOf(own) && records.identity.peek()?.expects?.includes(PINS))
    await withStoreLock(context, () => statOf(own) ?? copyRecord(theirs, path.dirname(own)));
}

/** Reads the `chosen` copies in the second place, and repairs either side from the other. Nothing if there is none. */
export async function verifyMirror(context: Context, chosen: readonly Copy[]): Promise<MirrorCheck | null> {
  const { dataFolder, records, job } = context;
  const place = placeOf(dataFolder);
  if (!place) return null;
  const check: MirrorCheck = { restored: [], resent: [], problem: null };
  if (place.id === undefined)
    return { ...check, problem: place.problem ? errorSentence(place.problem) : describeAway(place.folder) };
  try {
    if (chosen.length === 0 && !statOf(shelfFolderOf(place.own, records.id))) return check;
    await withShelf(context, place, async (shelf) => {
      const [sent, unsound] = [new Set(progressOf(records).peek()?.copies), new Set<string>()];
      const files = [...new Set(chosen.flatMap(filesOf))];
      for (const [position, file] of files.entries()) {
        job.progress(position, files.length);
        await job.pause();
        if (shelf.files.has(file) && !isSoundFile(shelf.folder, file)) unsound.add(file);
      }
      await takeBackPins(context, shelf);
      check.restored = await takeBack(context, shelf);
      // What counts as missing is sent again, over the damaged file.
      for (const file of unsound) shelf.files.delete(file);
      const harmed = chosen.filter((copy) => sent.has(shortNameOf(copy)) && !shelf.has(copy));
      check.problem = await updateShelf(context, place, shelf);
      check.resent = [...new Set(harmed.filter((copy) => shelf.has(copy)).map(({ id }) => id))];
    });
    return check;
  } catch (error) {
    throwIfCancelled(error);
    return { ...check, problem: errorSentence(error) };
  }
}
