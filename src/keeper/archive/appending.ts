import * as fs from 'node:fs';
import type { Job } from '../../core/job';
import { KIB, MIB } from '../../core/sizes';
import type { Archiving } from '../../stores/abilities';
import { hashChunks, readChunks, readOpenFile, sliceChunks } from '../../system/chunks';
import { openFile } from '../../system/files';
import type { Label } from './archive-file';
import { logEntry, logOf, unlessDamaged } from './contents';
import { logLengthOf, type Copy } from './copies';

// A large log that has only grown is not compressed again: its copy gains a piece with the new end.

const LARGE_LOG_BYTES = MIB;
const END_BYTES = 64 * KIB;

/** The log's inode, with hashes of both ends of its first `length` bytes. An agent that cuts a log changes all three. */
export async function logSignOf(archiving: Archiving, id: string, length: number, job: Job): Promise<Label['logSign']> {
  if (length < LARGE_LOG_BYTES) return undefined;
  const { fd, stats } = openFile(archiving.logPathOf(id));
  try {
    const hashAt = (start: number): Promise<string> => hashChunks(readOpenFile(fd, job, start, start + END_BYTES));
    return {
      ends: [stats.ino, await hashAt(0), await hashAt(length - END_BYTES)].join(':'),
      modifiedAt: stats.mtimeMs,
    };
  } finally {
    fs.closeSync(fd);
  }
}

export async function stillBeginsWith(
  archiving: Archiving,
  { id, logSign, logBytes }: Label,
  job: Job,
): Promise<boolean> {
  return logSign !== undefined && logSign.ends === (await logSignOf(archiving, id, logBytes, job))?.ends;
}

/** The byte of the log at which a new piece of `latest` should begin, or 0 if the whole log must be copied. */
export async function startOfNextPiece(archiving: Archiving, latest: Copy, next: Label, job: Job): Promise<number> {
  const { id, label, pieces, isAsWritten } = latest;
  if (!label || !isAsWritten || next.logBytes < label.logBytes) return 0;
  const wasEdited = next.logBytes === label.logBytes && next.logSign?.modifiedAt !== label.logSign?.modifiedAt;
  if (wasEdited || !(await stillBeginsWith(archiving, label, job))) return 0;

  // The new piece takes the place of those that are not over twice its length. So a copy has few pieces, and each byte
  // is compressed only a few times.
  let start = label.logBytes;
  const absorbed = [];
  for (const piece of pieces.toReversed()) {
    if (logLengthOf(piece) > 2 * (next.logBytes - start)) break;
    start -= logLengthOf(piece);
    absorbed.unshift(piece);
  }
  if (start === 0 || start === label.logBytes) return start;
  const kept = await unlessDamaged(hashChunks(logOf(absorbed, logEntry(archiving, id), job)));
  const present = await hashChunks(
    sliceChunks(readChunks(archiving.logPathOf(id), job, start), 0, label.logBytes - start),
  );
  return kept === present ? start : 0;
}
