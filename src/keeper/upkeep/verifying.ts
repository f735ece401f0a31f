import { t } from '@vscode/l10n';
import { KeeperError, unlessDiskFails } from '../../core/errors';
import { totalBytes, type Session } from '../../core/items';
import { changeEach, emptyReport } from '../../core/job';
import { MIB } from '../../core/sizes';
import { DAY } from '../../core/times';
import { hashChunks } from '../../system/chunks';
import { statOf } from '../../system/files';
import { manifestOf, openCopy } from '../archive/contents';
import { isDamaged, listCopies, type CopiesById } from '../archive/copies';
import type { Copy } from '../archive/copy';
import { isSoundFile, partsOf } from '../archive/copy-file';
import { Inventory, noteDamage } from '../archive/inventory';
import { archiveFolder, unlessDamaged } from '../archive/label';
import { adoptCopies } from '../archive/removing';
import { convert } from '../archive/rewriting';
import { placeInSession } from '../archive/unpacking';
import { noteTarVerified } from '../archive/version-1';
import { roomForCopies, withWriter } from '../archive/writer';
import { copyEach, lookAfreshAtArchive } from '../keeping/refreshing';
import { survey } from '../library/survey';
import { verifyMirror, type MirrorCheck } from '../mirror/repairing';
import type { Context } from '../records/context';
import { assertTrusted, tryUnderLock } from '../records/locking';
import { deleteDamage, lossesOf } from './damage';

/** With a third of the archive read on each pass, a weekly pass still reaches every copy within a month. */
const DUE_AFTER_MS = { atRisk: DAY, other: 14 * DAY };
const SHARE = 1 / 3;
/** A pass may always read this much. Each copy counts as at least `COPY_BYTES`. */
const LEAST_BYTES = 16 * MIB;
const COPY_BYTES = MIB / 16;

const costOf = (copy: Copy): { bytes: number } => ({ bytes: Math.max(COPY_BYTES, copy.bytes) });

/** 0 if it never was. A time in the future, from a clock that was ahead, counts as never. */
const verifiedAtOf = ({ verifiedAt, problem }: Copy, now: number): number =>
  problem === null && verifiedAt !== null && verifiedAt < now + DAY ? verifiedAt : 0;

/** Work at risk and all the rest, each with the copy that has waited longest first. One of version 1 is due for converting. */
function dueQueues({ now, records }: Context, sessions: readonly Session[], all: readonly Copy[]): Copy[][] {
  const atRisk = new Set(all.length === 0 ? [] : sessions.flatMap(({ id, risk }) => (risk === null ? [] : id)));
  const room = all.some(({ tar }) => tar) ? roomForCopies(records) : 0;
  const isDue = (copy: Copy): boolean =>
    copy.problem === null &&
    (canConvert(copy, room) || now - verifiedAtOf(copy, now) >= DUE_AFTER_MS[atRisk.has(copy.id) ? 'atRisk' : 'other']);
  const due = all.filter(isDue).sort((a, b) => verifiedAtOf(a, now) - verifiedAtOf(b, now));
  return [true, false].map((isAtRisk) => due.filter(({ id }) => atRisk.has(id) === isAtRisk));
}

/** One that was verified and is still of version 1 could not be converted, and waits until it is due again. */
const canConvert = ({ tar, bytes, label, verifiedAt }: Copy, room: number): boolean =>
  tar !== undefined && bytes < room && (verifiedAt ?? 0) <= Date.parse(label?.archivedAt ?? '');

function shareOf(queue: readonly Copy[]): Copy[] {
  let left = Math.max(LEAST_BYTES, totalBytes(queue.map(costOf)) * SHARE);
  return queue.filter((copy) => {
    const fits = left > 0;
    left -= costOf(copy).bytes;
    return fits;
  });
}

export type Proof = ReturnType<typeof proofOf>;

export function proofOf(context: Context, sessions: readonly Session[], copiesById: CopiesById) {
  const all = [...copiesById.values()].flat();
  const times = all.map((copy) => verifiedAtOf(copy, context.now));
  return {
    /** The copies that were read in full, and found sound, within the last month. */
    verified: times.filter((at) => context.now - at <= 31 * DAY).length,
    lastVerifiedAt: times.reduce((latest, at) => Math.max(latest, at), 0) || null,
    verifyDue: dueQueues(context, sessions, all).flat().length,
    damaged: all.filter(isDamaged).length,
  };
}

/** Reads each file of a copy against its hash, and notes what it finds. `sound` are the parts that were read just now. */
async function verifyCopy(context: Context, copy: Copy, sound: Set<string>): Promise<void> {
  const { records, job } = context;
  if (copy.tar) return verifyAndConvert(context, copy);
  const parts = partsOf(manifestOf(context, copy));
  for (const part of parts) {
    await job.pause();
    if (sound.has(part) || isSoundFile(archiveFolder(records), part)) sound.add(part);
    else noteDamage(records, part);
  }
  if (parts.every((part) => sound.has(part)))
    unlessDiskFails(() => Inventory.of(records).note({ verified: { file: copy.file, at: Date.now() } }));
}

/** A copy of version 1 that cannot be converted now, as on a low disk, stays as it is and is only read. */
export async function verifyAndConvert(context: Context, copy: Copy): Promise<void> {
  const { records } = context;
  // Another process may have converted or deleted it since it was listed.
  const convertIfThere = () => !statOf(copy.path) || withWriter(records, (writer) => convert(context, writer, copy));
  const mayConvert = copy.problem === null && copy.bytes < roomForCopies(records);
  if (mayConvert && (await tryUnderLock<unknown>(context, convertIfThere))) return;
  for await (const entry of openCopy(context, copy).entries()) {
    placeInSession(entry, copy);
    await hashChunks(entry.body);
  }
  noteTarVerified(records, copy);
}

export const noVerification = () => ({
  ...emptyReport(),
  checked: 0,
  /** The sessions whose damaged copy was made again. */
  repaired: [] as string[],
  /** The sessions that still have a damaged copy. `failed` says what that means for each. */
  damaged: [] as string[],
  deleted: [] as string[],
  /** `null` if there is no second place, or it was not its turn. */
  mirror: null as MirrorCheck | null,
});
export type Verification = ReturnType<typeof noVerification>;

/** Reads every copy in full, or with `share` a bounded part of them, and makes damaged ones again from the second place or the store. */
export async function verify(
  context: Context,
  { share = false, deleteDamaged = false }: { share?: boolean; deleteDamaged?: boolean },
): Promise<Verification> {
  const { records, job } = context;
  assertTrusted(context);
  if (!context.store.archiving) return noVerification();
  await lookAfreshAtArchive(context);
  const before = await survey(context);
  const all = [...before.copiesById.values()].flat();
  if (all.some(({ file, tar }) => !tar && !Inventory.of(records).copies.has(file)))
    await tryUnderLock(context, () => adoptCopies(records, all));
  const chosen = share
    ? dueQueues(context, before.sessions, all).flatMap(shareOf)
    : all.filter(({ isNewer }) => !isNewer);
  const sound = new Set<string>();
  const read = await changeEach(chosen, job, (copy) => unlessDamaged(verifyCopy(context, copy, sound)));

  const looksAtMirror = !read.cancelled && (!share || chosen.length > 0 || all.some(isDamaged));
  const mirror = looksAtMirror ? await verifyMirror(context, chosen) : null;

  let current = chosen.length > 0 || mirror ? listCopies(records) : before.copiesById;
  const damagedIn = (): Copy[] => [...current.values()].flat().filter(isDamaged);
  // A session whose copy is damaged may still have its resume file, which only now is listed.
  const mayRepair = damagedIn().length > 0 && !read.cancelled;
  const sessions = mayRepair
    ? [...(await survey(context)).sessions, ...(context.store.archiving.otherHistory?.list() ?? [])]
    : before.sessions;
  const isBroken = ({ id, contentStamp }: Session) =>
    contentStamp !== '' && current.get(id)?.slice(0, 1).some(isDamaged);
  const broken = read.cancelled ? [] : sessions.filter(isBroken);
  const remade = await copyEach(context, broken, current);
  if (broken.length > 0) current = listCopies(records);
  if (deleteDamaged && mirror?.problem && damagedIn().length > 0)
    throw new KeeperError(
      'no-mirror',
      t`Nothing was deleted, since the second place may have sound copies. ${mirror.problem}`,
    );
  // A copy that we were not allowed to read may well be sound.
  const unread = new Set([...read.failed, ...remade.failed].map(({ id }) => id));
  const hopeless = damagedIn().filter(({ id }) => !unread.has(id));
  const deleted = deleteDamaged && !read.cancelled ? await deleteDamage(context, hopeless) : [];
  if (deleted.length > 0) current = listCopies(records);

  const damaged = new Set(damagedIn().map(({ id }) => id));
  return {
    done: read.done,
    skipped: [],
    failed: [...read.failed, ...remade.failed, ...lossesOf(context, damagedIn(), sessions, current, mirror?.problem)],
    cancelled: read.cancelled || remade.cancelled,
    checked: read.done.length,
    repaired: [...new Set([...(mirror?.restored ?? []), ...remade.done])].filter((id) => !damaged.has(id)).sort(),
    damaged: [...damaged].sort(),
    deleted,
    mirror,
  };
}
