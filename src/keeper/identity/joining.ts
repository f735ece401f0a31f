import * as fs from 'node:fs';
import * as path from 'node:path';
import { t } from '@vscode/l10n';
import { KeeperError } from '../../core/errors';
import { entriesOf, statOf } from '../../system/files';
import { syncFolder } from '../../system/writing';
import { archiveFolder, copyPath, damageNoteOf } from '../archive/archive-file';
import { filesOf, listCopies } from '../archive/copies';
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
    joinArchives(into, from);
    for (const batch of from.recordedBatches()) moveInto(into.removal(batch).path, from.removal(batch).path);
    joinJournals(into, from);
    new BackfillFiles(into).takeOver(new BackfillFiles(from));
    const [own, old] = [into.identity.read(), from.identity.read()];
    if (own && old)
      into.identity.write({
        ...own,
        formerRoots: [...(old.formerRoots ?? []), old.store.root, ...(own.formerRoots ?? [])],
      });
    // What is left now is caches, and records that have been merged.
    for (const { name } of entriesOf(from.folder))
      if (from.pathOf(name) !== from.identity.path && name !== LOCK_FILE)
        fs.rmSync(from.pathOf(name), { recursive: true });
  } finally {
    release();
  }
  fs.rmSync(from.folder, { recursive: true, force: true });
}

/** Where both have an answer, the one given at the new place stands. */
function joinChoices(into: StoreRecords, from: StoreRecords): void {
  const pins = from.pins();
  if (pins.size > 0) into.savePins(new Map([...pins, ...into.pins()]));
  const spared = from.spared.read()?.items;
  if (spared) into.spared.write({ items: [...spared, ...(into.spared.read()?.items ?? [])] });
  const answers = from.answers.read();
  const approved = answers?.approved && { ...answers.approved, lapsed: true };
  if (answers) into.answers.write({ ...answers, approved, ...into.answers.read() });
}

function moveInto(target: string, source: string): void {
  makePrivateFolder(path.dirname(target));
  fs.renameSync(source, target);
}

/** A copy's main file moves last, and decides its new number, so that its parts never get separated from it. */
function joinArchives(into: StoreRecords, from: StoreRecords): void {
  for (const copy of [...listCopies(from).values()].flat().reverse()) {
    let generation = 1;
    while (statOf(copyPath(into, copy.id, generation))) generation++;
    const stem = copyPath(into, copy.id, generation).replace(/\.tar\.gz$/, '');
    for (const file of filesOf(copy).flatMap(({ path }) => [damageNoteOf(path), path]))
      if (statOf(file)) moveInto(stem + path.basename(file).replace(/^[^@]+@\d+/, ''), file);
  }
  // Files that we do not know, such as a newer release's, are not ours to lose.
  for (const { name } of entriesOf(archiveFolder(from)).filter((entry) => !entry.name.endsWith('.tmp')))
    moveInto(path.join(archiveFolder(into), `from-${from.id}`, name), path.join(archiveFolder(from), name));
  if (statOf(archiveFolder(into))) syncFolder(archiveFolder(into));
}
