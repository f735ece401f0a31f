import * as fs from 'node:fs';
import { basename } from 'node:path';
import { errorCode, unlessDiskFails } from '../../core/errors';
import { totalBytes, type Session } from '../../core/items';
import { changeEach, emptyReport, type Report } from '../../core/job';
import { MIB } from '../../core/sizes';
import { DAY } from '../../core/times';
import {
  ARCHIVE_FILES,
  damageNoteOf,
  noteDamage,
  readArchiveFile,
  setFileDate,
  type ArchiveFile,
} from '../archive/archive-file';
import { hashEntries } from '../archive/contents';
import { distrustListing, isDamaged, listCopies, problemOf, type CopiesById, type Copy } from '../archive/copies';
import { copyEach } from '../keeping/refreshing';
import { survey } from '../library/survey';
import type { Context } from '../records/context';
import { assertTrusted } from '../records/locking';
import { deleteDamage, lossesOf } from './damage';

/** With a third of the archive read on each pass, a weekly pass still reaches every copy within a month. */
const DUE_AFTER_MS = { atRisk: DAY, other: 14 * DAY };
const SHARE = 1 / 3;
/** A pass may always read this much, even of copies that are not due. Each copy counts as at least `COPY_BYTES`. */
const LEAST_BYTES = 16 * MIB;
const COPY_BYTES = MIB / 16;

const readFiles = ({ earlier, pieces }: Copy): ArchiveFile[] => [...earlier, ...pieces];
const costOf = (copy: Copy): { bytes: number } => ({ bytes: Math.max(COPY_BYTES, totalBytes(readFiles(copy))) });

/** 0 if it never was. A time in the future, from a clock that was ahead, counts as never. */
function verifiedAtOf(copy: Copy, now: number): number {
  const times = readFiles(copy).map(({ verifiedAt }) =>
    verifiedAt !== null && verifiedAt < now + DAY ? verifiedAt : 0,
  );
  return copy.isNewer || isDamaged(copy) ? 0 : Math.min(...times);
}

/** Work at risk and all the rest, each with the copy that has waited longest first. */
function queuesOf(sessions: readonly Session[], copiesById: CopiesById, now: number) {
  const atRisk = new Set(sessions.flatMap(({ id, risk }) => (risk === null ? [] : id)));
  const sound = [...copiesById.values()].flat().filter((copy) => problemOf(copy) === null);
  return [true, false].map((isAtRisk) =>
    sound
      .filter(({ id }) => atRisk.has(id) === isAtRisk)
      .map((copy) => ({ copy, waited: now - verifiedAtOf(copy, now) }))
      .sort((a, b) => b.waited - a.waited)
      .map(({ copy, waited }) => ({ copy, isDue: waited >= DUE_AFTER_MS[isAtRisk ? 'atRisk' : 'other'] })),
  );
}

function shareOf(sessions: readonly Session[], copiesById: CopiesById, now: number): Copy[] {
  return queuesOf(sessions, copiesById, now).flatMap((queue) => {
    const share = Math.max(LEAST_BYTES, totalBytes(queue.map(({ copy }) => costOf(copy))) * SHARE);
    let spent = 0;
    return queue.flatMap(({ copy, isDue }) => {
      const { bytes } = costOf(copy);
      const fits = isDue ? spent < share : spent + bytes <= LEAST_BYTES;
      spent += fits ? bytes : 0;
      return fits ? copy : [];
    });
  });
}

export interface Proof {
  /** The copies that were read in full, and found sound, within the last month. */
  verified: number;
  lastVerifiedAt: number | null;
  verifyDue: number;
  damaged: number;
}

export function proofOf(sessions: readonly Session[], copiesById: CopiesById, now: number): Proof {
  const atRisk = new Set(copiesById.size === 0 ? [] : sessions.flatMap(({ id, risk }) => (risk === null ? [] : id)));
  const proof: Proof = { verified: 0, lastVerifiedAt: null, verifyDue: 0, damaged: 0 };
  for (const copy of [...copiesById.values()].flat()) {
    const at = verifiedAtOf(copy, now);
    if (isDamaged(copy)) proof.damaged++;
    else if (!copy.isNewer && now - at >= DUE_AFTER_MS[atRisk.has(copy.id) ? 'atRisk' : 'other']) proof.verifyDue++;
    if (now - at <= 31 * DAY) proof.verified++;
    if (at > (proof.lastVerifiedAt ?? 0)) proof.lastVerifiedAt = at;
  }
  return proof;
}

/** Reading to the end checks gzip's checksum, and notes any damage beside the file. */
async function verifyFile({ records, job }: Context, { path }: ArchiveFile): Promise<void> {
  const read = () => readArchiveFile(records, basename(path));
  const before = read();
  try {
    await hashEntries(path, job);
  } catch (error) {
    if (errorCode(error) === 'EIO') noteDamage(path);
    // A file that is missing has just been replaced or deleted by another process.
    else if (!['damaged-archive', 'ENOENT'].includes(errorCode(error))) throw error;
    return;
  }
  if (!before?.label || before.problem !== null || read()?.stamp !== before.stamp) return;
  const { label, isAsWritten } = before;
  unlessDiskFails(() => {
    fs.rmSync(damageNoteOf(path), { force: true });
    // A sound file can lose its date, as when the data folder is carried to a new machine.
    if (!isAsWritten) setFileDate(path, label);
  });
  const files = records.catalog.table(ARCHIVE_FILES);
  const sound = read() && files.get(basename(path));
  if (sound) files.set(basename(path), { ...sound, verifiedAt: Date.now() });
}

export interface Verification extends Report {
  checked: number;
  /** The sessions whose damaged copy was made again. */
  repaired: string[];
  /** The sessions that still have a damaged copy. `failed` says what that means for each. */
  damaged: string[];
  deleted: string[];
}

export const noVerification = (): Verification => ({
  ...emptyReport(),
  checked: 0,
  repaired: [],
  damaged: [],
  deleted: [],
});

/** Reads every copy in full, or with `share` a bounded part of them, and makes damaged ones again from the store. */
export async function verify(
  context: Context,
  { share = false, deleteDamaged = false }: { share?: boolean; deleteDamaged?: boolean },
): Promise<Verification> {
  const { records, job, now } = context;
  assertTrusted(context);
  if (!context.store.archiving) return noVerification();
  distrustListing(records);
  const before = await survey(context);
  const chosen = share
    ? shareOf(before.sessions, before.copiesById, now)
    : [...before.copiesById.values()].flat().filter(({ isNewer }) => !isNewer);
  const read = await changeEach(chosen, job, async (copy) => {
    for (const file of readFiles(copy)) await verifyFile(context, file);
  });

  let current = chosen.length > 0 ? listCopies(records) : before.copiesById;
  const damagedIn = (): Copy[] => [...current.values()].flat().filter(isDamaged);
  // A session whose copy is damaged may still have its resume file, which only now is listed.
  const { sessions } = damagedIn().length > 0 && !read.cancelled ? await survey(context) : before;
  const isBroken = (copy?: Copy): boolean => copy !== undefined && !copy.isNewer && copy.problem !== null;
  const broken = read.cancelled
    ? []
    : sessions.filter(({ id, contentStamp }) => contentStamp !== '' && isBroken(current.get(id)?.[0]));
  const remade = await copyEach(context, broken, current);
  if (broken.length > 0) current = listCopies(records);
  // A copy that we were not allowed to read may well be sound.
  const unread = new Set([...read.failed, ...remade.failed].map(({ id }) => id));
  const deleted =
    deleteDamaged && !read.cancelled
      ? await deleteDamage(
          context,
          damagedIn().filter(({ id }) => !unread.has(id)),
        )
      : [];
  if (deleted.length > 0) current = listCopies(records);

  const damaged = new Set(damagedIn().map(({ id }) => id));
  return {
    done: read.done,
    skipped: [],
    failed: [...read.failed, ...remade.failed, ...lossesOf(context, damagedIn(), sessions, current)],
    cancelled: read.cancelled || remade.cancelled,
    checked: read.done.length,
    repaired: remade.done.filter((id) => !damaged.has(id)).sort(),
    damaged: [...damaged].sort(),
    deleted,
  };
}
