import * as path from 'node:path';
import { t } from '@vscode/l10n';
import { KeeperError } from '../../core/errors';
import { removeTree, rename } from '../../system/entries';
import { entriesOf, statOf } from '../../system/files';
import { syncFolder } from '../../system/writing';
import { allCopies } from '../archive/copies';
import { COPIES, PARTS } from '../archive/copy-file';
import { joinDeletions } from '../archive/deletions';
import { Inventory } from '../archive/inventory';
import { archiveFolder } from '../archive/label';
import { README_FILE } from '../archive/readme';
import { tarFilesIn } from '../archive/version-1';
import { BackfillFiles } from '../records/backfill-files';
import { joinJournals } from '../records/journal';
import { LOCK_FILE, tryLockStore } from '../records/locking';
import { makePrivateFolder } from '../records/record-file';
import type { StoreRecords } from '../records/store-records';

/** Pauses auto-prune until the user approves its limits for the store's new place. */
export function lapseApproval(records: StoreRecords): void {
  const approved = records.answers.read()?.approved;
  if (approved) records.answer({ approved: { ...approved, lapsed: true } });
}

/**
 * Moves all records of a store that is gone to those of the store that it became, whose lock the caller holds. Each
 * step can be repeated, and the old identity goes last, so that the next run finishes an interrupted join.
 */
export function joinRecords(into: StoreRecords, from: StoreRecords): void {
  const release = tryLockStore(undefined, from);
  if (!release) throw new KeeperError('busy', t`Another Session Keeper is working on ${from.folder}. Try again soon.`);
  try {
    joinChoices(into, from);
    const links = [from, into].flatMap(({ parents }) => parents.peek()?.links ?? []);
    if (links.length > 0) into.parents.write({ links });
    joinArchives(into, from);
    joinDeletions(into, from);
    for (const batch of from.recordedBatches()) moveInto(into.removal(batch).path, from.removal(batch).path);
    joinJournals(into, from);
    new BackfillFiles(into).takeOver(new BackfillFiles(from));
    const [own, old] = [into.identity.read(), from.identity.read()];
    if (own && old)
      into.identity.write({
        ...own,
        mark: own.mark ?? old.mark,
        formerIds: [...new Set([...(old.formerIds ?? []), from.id, ...(own.formerIds ?? [])])],
        formerRoots: [...(old.formerRoots ?? []), old.store.root, ...(own.formerRoots ?? [])],
      });
    from.expectNothing();
    from.catalog.delete();
    // What is left now is caches, and records that have been merged.
    for (const { name } of entriesOf(from.folder))
      if (from.pathOf(name) !== from.identity.path && name !== LOCK_FILE) removeTree(from.pathOf(name));
  } finally {
    release();
  }
  removeTree(from.folder);
}

/** Where both have an answer, the one given at the new place stands. */
function joinChoices(into: StoreRecords, from: StoreRecords): void {
  const pins = from.pins();
  if (pins.size > 0) into.savePins(new Map([...pins, ...into.pins()]));
  const keys = [from, into].flatMap(({ imported }) => imported.peek()?.keys ?? []);
  if (keys.length > 0) into.imported.write({ keys });
  const spared = from.spared.read()?.items;
  if (spared) into.spared.write({ items: [...spared, ...(into.spared.read()?.items ?? [])] });
  const answers = from.answers.read();
  const approved = answers?.approved && { ...answers.approved, lapsed: true };
  if (answers) into.answers.write({ ...answers, approved, ...into.answers.read() });
}

function moveInto(target: string, source: string): void {
  makePrivateFolder(path.dirname(target));
  rename(source, target);
}

/** Parts move before the copies that name them, and the inventory last. */
function joinArchives(into: StoreRecords, from: StoreRecords): void {
  const [source, target] = [archiveFolder(from), archiveFolder(into)];
  for (const copy of allCopies(from).filter(({ tar }) => tar))
    for (const [name, place] of tarFilesIn(target, copy)) moveInto(place, path.join(source, name));
  for (const shelf of [PARTS, COPIES]) {
    for (const { name } of entriesOf(path.join(source, shelf)))
      moveInto(path.join(target, shelf, name), path.join(source, shelf, name));
    if (statOf(path.join(target, shelf))) syncFolder(path.join(target, shelf));
  }
  // Files that we do not know, such as a newer release's, are not ours to lose. A temporary one asks for tidying.
  for (const { name } of entriesOf(source).filter((entry) => ![PARTS, COPIES].includes(entry.name)))
    moveInto(
      path.join(target, name === README_FILE || name.endsWith('.tmp') ? '' : `from-${from.id}`, name),
      path.join(source, name),
    );
  if (statOf(target)) syncFolder(target);
  const { copies, damaged } = Inventory.of(from);
  Inventory.of(into).note(
    ...Array.from(copies.values(), (add) => ({ add })),
    ...Array.from(damaged, (file) => ({ damaged: file })),
  );
}
