import * as path from 'node:path';
import { t } from '@vscode/l10n';
import { cancellation, errorCode, errorSentence, throwIfCancelled, unlessDiskFails } from '../../core/errors';
import { changeSeveral } from '../../core/job';
import { percentDecoded } from '../../core/text';
import { removeTree } from '../../system/entries';
import { stampOf, statOf, subfoldersOf } from '../../system/files';
import { removeStaleTemporaries } from '../../system/writing';
import { isHeldBy } from '../archive/comparing';
import { listCopies, namesIn, type CopiesById } from '../archive/copies';
import type { Copy } from '../archive/copy';
import { COPIES, idOfCopyFile, isSoundFile, timeOfCopyFile } from '../archive/copy-file';
import { deletedTest } from '../archive/deletions';
import { Inventory } from '../archive/inventory';
import { archiveFolder } from '../archive/label';
import type { Context } from '../records/context';
import { withFolderLock } from '../records/locking';
import { makePrivateFolder } from '../records/record-file';
import { noteRemotes } from '../records/remotes';
import { recordsOf } from '../records/store-records';
import { claimPlace, placeOf, type Place } from './place';
import { copyRecord, Shelf, shelfStampOf } from './shelf';
import { deletionsStampOf, mirroredRecords, mirroredStampOf, owesDeletions, progressOf, shortNameOf } from './status';

export type Mirroring = Pick<Context, 'caller' | 'dataFolder' | 'now' | 'job' | 'store' | 'records'>;

const NO_PROGRESS = { place: '', at: null, stamp: '', copies: [], deletions: stampOf(undefined), failure: null };

/** It is not the store's lock, so a slow share holds up nothing else. */
export async function withShelf<T>(context: Mirroring, { own }: Place, use: (shelf: Shelf) => Promise<T>): Promise<T> {
  const lock = path.join(context.dataFolder, 'mirror-locks', context.records.id);
  makePrivateFolder(lock);
  removeStaleTemporaries(context.records.folder);
  claimPlace(context.dataFolder);
  return withFolderLock(context, lock, () => use(new Shelf(own, context.records.id)));
}

/** A copy leaves the second place only if the user has deleted it, or if another copy there holds all of it. */
async function dropUnwanted(context: Mirroring, shelf: Shelf, current: Shelf, copiesById: CopiesById): Promise<void> {
  const [wasDeleted, going] = [deletedTest(context.records), [] as string[]];
  for (const { id, file } of shelf.copies) {
    const own = copiesById.get(id) ?? [];
    const sent = own.filter((copy) => current.has(copy));
    const isSame = (copy: Copy): boolean => copy.file === file;
    // One that cannot be read cannot be compared, and would keep every part from being deleted.
    const isReplaced = ({ label }: Copy): boolean =>
      Date.parse(label?.replaces ?? '') === timeOfCopyFile(file) && !isSoundFile(shelf.folder, file);
    const goes = own.some(isSame)
      ? shelf !== current && sent.some(isSame)
      : wasDeleted({ id, file }) ||
        sent.some(isReplaced) ||
        (await isHeldBy(context, sent, { elsewhere: shelf.folder, file }));
    if (goes) going.push(file);
  }
  shelf.remove(going, [...copiesById.values()].flat());
}

/** Gives the first failure. One damaged copy does not hold up the others. */
async function send({ records, job }: Mirroring, shelf: Shelf, copies: readonly Copy[]): Promise<string | null> {
  try {
    shelf.prepare();
    for (const record of mirroredRecords(records)) copyRecord(record, shelf.records.folder);
  } catch (error) {
    return errorSentence(error);
  }
  const { failed, cancelled } = await changeSeveral(copies, job, async (copy) => {
    if (copy.tar)
      throw new Error(
        t`This copy of an earlier release must be converted first, which takes room in the data folder: ${copy.path}`,
      );
    await shelf.receive(archiveFolder(records), copy, job).catch((error: unknown) => {
      // If it has gone, a newer copy has replaced it just now.
      if (errorCode(error) !== 'damaged-archive' || statOf(copy.path)) throw error;
    });
  });
  shelf.flush(COPIES);
  if (cancelled) throw cancellation();
  return failed[0]?.message ?? null;
}

/** Gives why the place still lacks something, if it does. With `only`, the copies of other sessions wait for the next pass. */
export async function updateShelf(
  context: Mirroring,
  place: Place,
  shelf: Shelf,
  only?: ReadonlySet<string>,
): Promise<string | null> {
  const { records } = context;
  const { store, formerIds = [] } = records.identity.read() ?? {};
  const ownProject = store && path.dirname(store.root);
  const projects = Array.from(Inventory.of(records).copies.values(), ({ label }) => label.project ?? ownProject);
  noteRemotes(records, projects);
  const last = progressOf(records).peek();
  const progress = { ...NO_PROGRESS, ...(last?.place === place.id && last), place: place.id ?? '', stamp: '' };
  // After a kill in the first pass, Forget must know that the place may have some copies.
  if (!last) unlessDiskFails(() => progressOf(records).write(progress));
  // The stamps are taken before the listing, so that a change during the pass is not missed.
  const [stamp, deletions, copiesById] = [mirroredStampOf(records), deletionsStampOf(records), listCopies(records)];
  const all = [...copiesById.values()].flat();
  const isDue = (copy: Copy): boolean => copy.problem === null && !shelf.has(copy);
  const due = all.filter((copy) => isDue(copy) && (only?.has(copy.id) ?? true));
  // A new store at the old path gets the old id.
  const isInUse = (id: string): boolean => recordsOf(context.dataFolder, id).identity.peek() !== undefined;
  let failure: string | null = null;
  try {
    failure = await send(context, shelf, due);
    await dropUnwanted(context, shelf, shelf, copiesById);
    for (const former of formerIds.flatMap((id) => (isInUse(id) ? [] : new Shelf(place.own, id)))) {
      await dropUnwanted(context, former, shelf, copiesById);
      if (former.copies.length === 0) removeTree(former.records.folder);
    }
    progress.deletions = deletions;
    if (failure === null && !all.some(isDue))
      Object.assign(progress, { at: Date.now(), stamp, shelf: shelfStampOf(place.own, records.id) });
  } catch (error) {
    throwIfCancelled(error);
    failure ??= errorSentence(error);
  } finally {
    progressOf(records).write({ ...progress, failure, copies: all.filter((copy) => shelf.has(copy)).map(shortNameOf) });
  }
  return failure;
}

/** Brings the second place up to date for one store. It gives a failure instead of throwing it, and the verdict shows it too. */
export async function mirrorStore(context: Mirroring, only?: ReadonlySet<string>): Promise<string | null> {
  const { dataFolder, records } = context;
  const place = placeOf(dataFolder);
  if (place?.id === undefined) return null;
  const last = progressOf(records).peek();
  const isSame = (): boolean =>
    last?.place === place.id &&
    last?.stamp === mirroredStampOf(records) &&
    last.shelf === shelfStampOf(place.own, records.id);
  if (last ? isSame() : !statOf(archiveFolder(records)) && !owesDeletions(records)) return null;
  return withShelf(context, place, (shelf) => updateShelf(context, place, shelf, only)).catch((error: unknown) => {
    throwIfCancelled(error);
    const failure = errorSentence(error);
    if (errorCode(error) !== 'busy')
      unlessDiskFails(() => progressOf(records).write({ ...(last ?? NO_PROGRESS), stamp: '', failure }));
    return failure;
  });
}

/** The second place, if a deletion in this store has yet to reach it. */
export function owedDeletions({ dataFolder, records }: Mirroring): string | null {
  return owesDeletions(records) ? (placeOf(dataFolder)?.folder ?? null) : null;
}

/** What the second place still has of these sessions: other machines' copies, and a sync client's conflict files. */
export function copiesBeyondReach({ dataFolder, store }: Mirroring, ids: ReadonlySet<string>): string[] {
  const place = placeOf(dataFolder);
  const below = (folder: string): string[] => subfoldersOf(folder).map((name) => path.join(folder, name));
  const isMeant = (id: string): boolean => ids.has(id) && !store.isCommonId?.(id);
  const found: string[] = [];
  unlessDiskFails(() => {
    for (const machine of place?.id === undefined ? [] : below(place.folder))
      unlessDiskFails(() => {
        for (const folder of below(path.join(machine, 'stores')).map((each) => path.join(each, 'archive', COPIES)))
          for (const name of namesIn(folder))
            if (isMeant(percentDecoded(name.replace(/@.*/s, ''))) && (machine !== place?.own || !idOfCopyFile(name)))
              found.push(path.join(folder, name));
      });
  });
  return found;
}
