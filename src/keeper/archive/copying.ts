import * as fs from 'node:fs';
import { t } from '@vscode/l10n';
import { maskSecrets } from '../../core/backfill/secrets';
import { Refusal } from '../../core/errors';
import type { Session } from '../../core/items';
import { isoTime } from '../../core/times';
import type { Archiving } from '../../stores/abilities';
import { childPath, readBytes, statOf } from '../../system/files';
import { replaceFile, syncFolder, temporaryNameFor } from '../../system/writing';
import type { Context } from '../records/context';
import { unsupported } from '../records/features';
import { FORMAT_VERSION, makePrivateFolder } from '../records/record-file';
import { logSignOf, startOfNextPiece, stillBeginsWith } from './appending';
import {
  archiveFolder,
  changeStampOf,
  copyPath,
  damageNoteOf,
  partPath,
  setFileDate,
  type Label,
} from './archive-file';
import { filesBeforeLog, hashEntries, MAX_SAVED_RESUME_BYTES, resumeFileInCopy, unlessDamaged } from './contents';
import { isCurrent, newestPathOf, type Copy } from './copies';
import { firstDifference, membersOf, packVerified, sessionEntries, type Carried } from './packing';
import { losesFiles, makeReplaceable, removeSuperseded, type Packed } from './replacing';

// Every function here expects the store's lock to be held. `copies` are those of the session, the latest first.

export function archivingOf({ store }: Context): Archiving {
  if (!store.archiving) throw unsupported(store, t`archived`);
  return store.archiving;
}

export function resumeFileStampOf(archiving: Archiving, id: string): string | null {
  const file = archiving.findResumeFile(id);
  const stats = file === undefined ? undefined : statOf(file);
  return stats && stats.size <= MAX_SAVED_RESUME_BYTES ? `${stats.size}:${stats.mtimeMs}` : null;
}

/** A copy stays up to date when the agent's resume file expires. */
export function isUpToDate(archiving: Archiving, session: Session, copy: Copy | undefined): boolean {
  if (!copy || !isCurrent(copy, session)) return false;
  const stamp = resumeFileStampOf(archiving, session.id);
  return stamp === null || stamp === copy.label?.companionStamp;
}

const nextCopyPath = ({ records }: Context, id: string, copies: readonly Copy[]): string =>
  copyPath(records, id, Math.max(0, ...copies.map(({ generation }) => generation)) + 1);

/** Whether another process has copied this session since `copies` were listed. */
export function wasCopiedMeanwhile(context: Context, id: string, copies: readonly Copy[]): boolean {
  const { pieces = [], label } = copies[0] ?? {};
  const nextPiece = pieces[0] && label && partPath(pieces[0], 'later', label.logBytes);
  const isNew = (file: string): boolean => statOf(file)?.isFile() === true && file !== pieces.at(-1)?.path;
  return (
    isNew(nextCopyPath(context, id, copies)) ||
    (typeof nextPiece === 'string' && isNew(nextPiece)) ||
    pieces.some(({ path, stamp }) => {
      const stats = statOf(path);
      return !stats || changeStampOf(stats) !== stamp;
    })
  );
}

/**
 * Makes a verified copy, which continues or replaces the latest one only if that loses nothing. With `whole`, it is
 * one file. The caller flushes the archive's folder.
 */
export async function copySession(
  context: Context,
  session: Session,
  copies: readonly Copy[],
  { whole = false } = {},
): Promise<{ bytes: number; hashes: Map<string, string> }> {
  const { records, job } = context;
  const archiving = archivingOf(context);
  const [{ id }, [latest]] = [session, copies];
  if (!archiving.accepts(id)) throw new Refusal('unreadable', t`A folder with such a name cannot be archived.`);
  const resumeFile = await resumeFileFor(context, id, latest);
  const losesLog = session.isResumeOnly && !latest?.label?.isResumeOnly;
  const old = resumeFile?.losesPrompts || losesLog ? undefined : latest;
  const label = await labelFor(context, session, resumeFile?.stamp ?? null, latest);
  const logFrom = old && !whole ? await startOfNextPiece(archiving, old, label, job) : 0;
  if (logFrom > 0) label.logFrom = logFrom;
  const carried = old && (await unlessDamaged(carriedFrom(context, old, label)));
  if (carried) label.bytes = (label.bytes ?? 0) + carried.bytes;

  makePrivateFolder(archiveFolder(records));
  const temporary = temporaryNameFor(childPath(archiveFolder(records), 'copy'));
  try {
    const hashes = await packVerified(
      temporary,
      sessionEntries(archiving, label, resumeFile?.bytes, carried, job),
      job,
    );
    const next = { path: temporary, label, hashes };
    if (old && logFrom > 0 && !(await continues(context, old, next)))
      return await copySession(context, session, copies, { whole: true });
    removeSuperseded(old?.spent ?? []);
    const main = old && (logFrom > 0 || (await makeReplaceable(archiving, old, next, job))) ? old.pieces[0] : undefined;
    const path = !main ? nextCopyPath(context, id, copies) : logFrom > 0 ? partPath(main, 'later', logFrom) : main.path;
    setFileDate(temporary, label);
    replaceFile(temporary, path);
    if (old && main) {
      fs.rmSync(damageNoteOf(path), { force: true });
      removeSuperseded(
        old.pieces.slice(1).filter((piece) => piece.path !== path && (piece.label?.logFrom ?? 0) >= logFrom),
      );
    }
    return { bytes: statOf(path)?.size ?? 0, hashes };
  } finally {
    fs.rmSync(temporary, { force: true });
  }
}

/** The files that the agent has deleted early, and that only the last copy of this same session still has. */
async function carriedFrom(
  context: Context,
  old: Copy,
  { id, startedAt }: Label,
): Promise<(Carried & { bytes: number }) | undefined> {
  const archiving = archivingOf(context);
  // The newest piece holds all of these files, so damage to an earlier one does not matter.
  const isSound = old.pieces.at(-1)?.problem === null;
  if (!archiving.carriesOver || !isSound || old.label?.startedAt !== startedAt) return undefined;
  const sizes = await filesBeforeLog(archiving, old, context.job);
  for (const { name } of membersOf(archiving, id)) sizes.delete(name);
  if (sizes.size === 0) return undefined;
  // Damage would pass into the new copy unnoticed, so the old one must prove sound first.
  await hashEntries(newestPathOf(old), context.job);
  return {
    path: newestPathOf(old),
    names: new Set(sizes.keys()),
    bytes: [...sizes.values()].reduce((sum, size) => sum + size),
  };
}

/** The log is checked again, since the agent may have cut it while the piece was being packed. */
async function continues(context: Context, old: Copy, next: Packed): Promise<boolean> {
  const archiving = archivingOf(context);
  return (
    old.label !== null &&
    (await stillBeginsWith(archiving, old.label, context.job)) &&
    (await unlessDamaged(losesFiles(archiving, old, next, context.job))) === false
  );
}

async function labelFor(
  context: Context,
  session: Session,
  companionStamp: string | null,
  latest: Copy | undefined,
): Promise<Label> {
  const { store, job } = context;
  const archiving = archivingOf(context);
  const { id, state, turns, updatedAt, bytes, contentStamp, isResumeOnly, project, parentId, needs } = session;
  const { firstTurn, startedAt, logBytes } = archiving.sourceOf(id, job);
  // A copy's parts are told apart by this time, so it never repeats.
  const archivedAt = isoTime(Math.max(Date.now(), Date.parse(latest?.label?.archivedAt ?? isoTime(0)) + 1));
  return {
    version: FORMAT_VERSION,
    id,
    archivedAt,
    title: maskSecrets(store.titleOf(id)),
    state,
    turns,
    firstTurn,
    startedAt,
    updatedAt,
    bytes,
    logBytes,
    contentStamp,
    companionStamp,
    isResumeOnly,
    // The file that shows a fork may have expired since the last copy.
    isFork: latest?.label?.isFork ?? (store.isFork?.(id) || undefined),
    ...(store.spansProjects && { project: project ?? undefined, parentId: parentId ?? undefined, needs }),
    logSign: await logSignOf(archiving, id, logBytes, job),
  };
}

interface ResumeFile {
  bytes: Buffer;
  stamp: string;
  /** It lacks prompts that the last copy has, as after a compaction. */
  losesPrompts?: boolean;
}

/** Returns the agent's resume file, or the one in the last copy if the agent's is missing or unusable. */
async function resumeFileFor(context: Context, id: string, latest: Copy | undefined): Promise<ResumeFile | undefined> {
  const archiving = archivingOf(context);
  const savedStamp = latest?.pieces.length ? latest.label?.companionStamp : undefined;
  const saved = latest && savedStamp ? await unlessDamaged(resumeFileInCopy(latest, context.job)) : undefined;
  const [file, stamp] = [archiving.findResumeFile(id), resumeFileStampOf(archiving, id)];
  if (file === undefined || stamp === null)
    return saved && savedStamp ? { bytes: saved, stamp: savedStamp } : undefined;
  const bytes = readBytes(file, MAX_SAVED_RESUME_BYTES);
  const verdict = saved && archiving.compareResumeFiles(saved, bytes);
  return { bytes: saved && verdict === 'unusable' ? saved : bytes, stamp, losesPrompts: verdict === 'differs' };
}

/** Makes sure that one archive file matches the session byte for byte before removal. Returns its size. */
export async function secureSession(context: Context, session: Session, copies: readonly Copy[]): Promise<number> {
  const { job, records } = context;
  const archiving = archivingOf(context);
  const [latest] = copies;
  const differs = (hashes: Map<string, string>) => firstDifference(archiving, session.id, hashes, job);
  if (latest?.pieces.length === 1 && isUpToDate(archiving, session, latest)) {
    const hashes = await unlessDamaged(hashEntries(latest.path, job));
    if (hashes && (await differs(hashes)) === undefined) return latest.bytes;
  }
  const { bytes, hashes } = await copySession(context, session, copies, { whole: true });
  syncFolder(archiveFolder(records));
  const difference = await differs(hashes);
  if (difference === undefined) return bytes;
  throw new Refusal(
    'not-verified',
    t`The session was not removed, because it has a link or a changing file, which cannot be archived: ${difference}`,
  );
}
