import * as fs from 'node:fs';
import * as path from 'node:path';
import type { Job } from '../../core/job';
import type { Archiving } from '../../stores/abilities';
import { sliceChunks } from '../../system/chunks';
import { syncFolder } from '../../system/writing';
import { folderEntry, parseFileName, partPath, removeArchiveFile, setFileDate, type Label } from './archive-file';
import { entryChunks, hashEntries, logEntry, logOf, unlessDamaged } from './contents';
import { bytesCutFromFront } from './continuity';
import { newestPathOf, type Copy } from './copies';
import { bufferEntry, labelEntry, packVerified } from './packing';

// A new copy takes the place of the last one only if that loses nothing.

/** A verified archive that is still a temporary file. */
export interface Packed {
  path: string;
  label: Label;
  hashes: Map<string, string>;
}

/** Whether the old copy has a file that cannot be made again, and that the new one lacks. */
export async function losesFiles(archiving: Archiving, old: Copy, next: Packed, job: Job): Promise<boolean> {
  const { id, label } = old;
  // In a copy with a sign the log comes last, so the other names can be had without reading it.
  const held = await hashEntries(newestPathOf(old), job, label?.logSign && logEntry(archiving, id));
  // Without a log, nothing shows that a changed file is a later state of the same session.
  const isKept = (name: string): boolean =>
    label?.logBytes ? next.hashes.has(name) : next.hashes.get(name) === held.get(name);
  // A folder that the agent has emptied is no loss where its files were carried over.
  const names = [...held.keys()].filter((name) => !archiving.carriesOver || held.get(name) !== 'directory');
  return names.some((name) => archiving.isIrreplaceable(name.slice(folderEntry(id).length + 1)) && !isKept(name));
}

/** A damaged copy cannot be compared, so its label must show that it held the same history, and no more. */
const heldNoMore = (old: Label, next: Label): boolean =>
  old.startedAt === next.startedAt &&
  old.firstTurn === next.firstTurn &&
  old.logBytes <= next.logBytes &&
  (old.contentStamp === next.contentStamp || (old.bytes ?? Infinity) <= (next.bytes ?? 0)) &&
  (old.companionStamp === null || next.companionStamp !== null);

/** Whether `next` can replace `old` without loss. Saves any text cut from the log as an earlier part. */
export async function makeReplaceable(archiving: Archiving, old: Copy, next: Packed, job: Job): Promise<boolean> {
  const { label, isNewer, problem, path: mainPath, pieces } = old;
  if (!label || isNewer || pieces[0]?.path !== mainPath) return false;
  const compared = problem === null ? await unlessDamaged(saveCutFront(archiving, old, next, job)) : undefined;
  return compared ?? heldNoMore(label, next.label);
}

async function saveCutFront(archiving: Archiving, old: Copy, next: Packed, job: Job): Promise<boolean> {
  const [main] = old.pieces;
  if (!old.label || !main || (await losesFiles(archiving, old, next, job))) return false;
  const name = logEntry(archiving, old.id);
  const before = { bytes: old.label.logBytes, read: () => logOf(old.pieces, name, job) };
  const after = { bytes: next.label.logBytes, read: () => entryChunks(next.path, name, job) };
  const cut = await bytesCutFromFront(before, after, (line) => archiving.isCarriedOver(line));
  if (cut === null) return false;
  if (cut === 0) return true;

  const temporary = `${next.path}.part.tmp`;
  try {
    const label = {
      ...old.label,
      logBytes: cut,
      bytes: cut,
      companionStamp: null,
      logFrom: undefined,
      logSign: undefined,
    };
    const front = { ...bufferEntry(name, Buffer.alloc(0)), size: cut, body: sliceChunks(before.read(), 0, cut) };
    await packVerified(temporary, [labelEntry(label), front], job);
    setFileDate(temporary, label);
    const lastNumber = parseFileName(path.basename(old.earlier.at(-1)?.path ?? ''))?.part?.place ?? 0;
    fs.renameSync(temporary, partPath(main, 'earlier', lastNumber + 1));
    syncFolder(path.dirname(main.path));
  } finally {
    fs.rmSync(temporary, { force: true });
  }
  return true;
}

/** Deletes the pieces that a new file has made needless, once that file is safely on the disk. */
export function removeSuperseded(files: readonly { path: string }[]): void {
  if (files[0]) syncFolder(path.dirname(files[0].path));
  for (const file of files) removeArchiveFile(file.path);
}
