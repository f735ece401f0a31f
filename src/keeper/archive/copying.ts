import * as fs from 'node:fs';
import { t } from '@vscode/l10n';
import { errorCode, Refusal } from '../../core/errors';
import type { Session } from '../../core/items';
import { isoTime } from '../../core/times';
import type { Archiving } from '../../stores/abilities';
import { sliceChunks } from '../../system/chunks';
import { childPath, readBytes, statOf } from '../../system/files';
import type { TarEntry } from '../../system/tar';
import { syncFolder, temporaryNameFor } from '../../system/writing';
import type { Context } from '../context';
import { unsupported } from '../features';
import { FORMAT_VERSION, makePrivateFolder } from '../records/record-file';
import {
  archiveFolder,
  companionEntry,
  copyPath,
  fileDateOf,
  folderEntry,
  isCurrent,
  nextPartPath,
  readArchiveFile,
  type Copy,
  type Label,
} from './catalog';
import { entryChunks, hashEntries, logEntry, MAX_COMPANION_BYTES, readCompanion } from './contents';
import { bytesCutFromFront } from './continuity';
import { bufferEntry, firstDifference, folderEntries, labelEntry, packVerified } from './packing';

// Every function here expects the store's lock to be held.

export function archivingOf({ store }: Context): Archiving {
  if (!store.archiving) throw unsupported(store, t`archived`);
  return store.archiving;
}

export function companionStampOf(archiving: Archiving, id: string): string | null {
  const file = archiving.findCompanion(id);
  const stats = file === undefined ? undefined : statOf(file);
  return stats && stats.size <= MAX_COMPANION_BYTES ? `${stats.size}:${stats.mtimeMs}` : null;
}

/** A copy stays up to date when the agent's resume file expires. */
export function isUpToDate(archiving: Archiving, session: Session, copy: Copy | undefined): boolean {
  if (!copy || !isCurrent(copy, session)) return false;
  const stamp = companionStampOf(archiving, session.id);
  return stamp === null || stamp === copy.label?.companionStamp;
}

/** Makes a verified copy, which replaces `latest` only if that loses nothing. */
export async function copySession(
  context: Context,
  session: Session,
  latest: Copy | undefined,
): Promise<{ bytes: number; hashes: Map<string, string> }> {
  const { records, job } = context;
  const archiving = archivingOf(context);
  const { id } = session;
  if (!archiving.accepts(id)) throw new Refusal('unreadable', t`A folder with such a name cannot be archived.`);
  const companion = await companionFor(context, id, latest);
  const label = labelFor(context, session, companion?.stamp ?? null, latest);
  function* entries(): Generator<TarEntry> {
    yield labelEntry(label);
    if (companion) yield bufferEntry(companionEntry(id), companion.bytes);
    for (const entry of folderEntries(archiving.folderOf(id), id, job)) {
      // The label already states the log's length, so copy exactly that many bytes.
      const isLog = entry.name === logEntry(archiving, id);
      if (isLog && entry.size < label.logBytes) throw new Refusal('changed', t`It changed while it was being copied.`);
      yield isLog ? { ...entry, size: label.logBytes, body: sliceChunks(entry.body, 0, label.logBytes) } : entry;
    }
  }

  makePrivateFolder(archiveFolder(records));
  const temporary = temporaryNameFor(childPath(archiveFolder(records), 'copy'));
  try {
    const hashes = await packVerified(temporary, entries(), job);
    const replaces =
      latest !== undefined &&
      !companion?.losesPrompts &&
      (await makeReplaceable(context, latest, { path: temporary, label, hashes }));
    const path = replaces ? latest.path : copyPath(records, id, (latest?.generation ?? 0) + 1);
    fs.utimesSync(temporary, fileDateOf(label) / 1000, fileDateOf(label) / 1000);
    fs.renameSync(temporary, path);
    syncFolder(archiveFolder(records));
    return { bytes: readArchiveFile(path)?.bytes ?? 0, hashes };
  } finally {
    fs.rmSync(temporary, { force: true });
  }
}

function labelFor(
  { store, job }: Context,
  session: Session,
  companionStamp: string | null,
  latest: Copy | undefined,
): Label {
  const { id, state, turns, updatedAt, bytes, contentStamp } = session;
  const { firstTurn = 1, startedAt = null, logBytes = 0 } = store.archiving?.sourceOf(id, job) ?? {};
  // Earlier parts are told apart by this time, so it never repeats.
  const archivedAt = isoTime(Math.max(Date.now(), Date.parse(latest?.label?.archivedAt ?? isoTime(0)) + 1));
  return {
    version: FORMAT_VERSION,
    id,
    archivedAt,
    title: store.titleOf(id),
    state,
    turns,
    firstTurn,
    startedAt,
    updatedAt,
    bytes,
    logBytes,
    contentStamp,
    companionStamp,
  };
}

interface Companion {
  bytes: Buffer;
  stamp: string;
  /** It lacks prompts that the last copy has, as after a compaction. */
  losesPrompts?: boolean;
}

/** Returns the agent's resume file, or the one in the last copy if the agent's is missing or unusable. */
async function companionFor(context: Context, id: string, latest: Copy | undefined): Promise<Companion | undefined> {
  const archiving = archivingOf(context);
  const savedStamp = latest?.label?.companionStamp;
  const saved = savedStamp ? await unlessDamaged(readCompanion(latest, context.job)) : undefined;
  const [file, stamp] = [archiving.findCompanion(id), companionStampOf(archiving, id)];
  if (file === undefined || stamp === null)
    return saved && savedStamp ? { bytes: saved, stamp: savedStamp } : undefined;
  const bytes = readBytes(file, MAX_COMPANION_BYTES);
  const verdict = saved && archiving.compareCompanions(saved, bytes);
  return { bytes: saved && verdict === 'unusable' ? saved : bytes, stamp, losesPrompts: verdict === 'differs' };
}

const unlessDamaged = <T>(reading: Promise<T>): Promise<T | undefined> =>
  reading.catch((error: unknown) => {
    if (errorCode(error) !== 'damaged-archive') throw error;
    return undefined;
  });

/** Whether the new copy can replace `latest` without loss. Saves any text cut from the log as an earlier part. */
async function makeReplaceable(
  context: Context,
  latest: Copy,
  next: { path: string; label: Label; hashes: Map<string, string> },
): Promise<boolean> {
  const { job } = context;
  const archiving = archivingOf(context);
  const { id, label } = latest;
  const held = label && (await unlessDamaged(hashEntries(latest.path, job)));
  if (!label || !held) return false;
  // Without a log, nothing shows that a changed file is a later state of the same session.
  const isKept = (name: string): boolean =>
    label.logBytes > 0 ? next.hashes.has(name) : next.hashes.get(name) === held.get(name);
  const isLost = (name: string): boolean =>
    archiving.isIrreplaceable(name.slice(folderEntry(id).length + 1)) && !isKept(name);
  if ([...held.keys()].some(isLost)) return false;

  const name = logEntry(archiving, id);
  const before = { bytes: label.logBytes, read: () => entryChunks(latest.path, name, job) };
  const after = { bytes: next.label.logBytes, read: () => entryChunks(next.path, name, job) };
  const cut = await bytesCutFromFront(before, after, (line) => archiving.isCarriedOver(line));
  if (cut === null) return false;
  for (const { path } of latest.uncommitted) fs.rmSync(path, { force: true });
  if (cut === 0) return true;

  const temporary = `${next.path}.part.tmp`;
  try {
    const front = { ...bufferEntry(name, Buffer.alloc(0)), size: cut, body: sliceChunks(before.read(), 0, cut) };
    await packVerified(
      temporary,
      [labelEntry({ ...label, logBytes: cut, bytes: cut, companionStamp: null }), front],
      job,
    );
    fs.renameSync(temporary, nextPartPath(latest, label));
  } finally {
    fs.rmSync(temporary, { force: true });
  }
  return true;
}

/** Makes sure that an archive matches the session byte for byte before removal. Returns the archive's size. */
export async function secureSession(context: Context, session: Session, latest: Copy | undefined): Promise<number> {
  const { job } = context;
  const archiving = archivingOf(context);
  const differs = (hashes: Map<string, string>) =>
    firstDifference(archiving.folderOf(session.id), session.id, hashes, job);
  if (latest && isUpToDate(archiving, session, latest)) {
    const hashes = await unlessDamaged(hashEntries(latest.path, job));
    if (hashes && (await differs(hashes)) === undefined) return latest.bytes;
  }
  const { bytes, hashes } = await copySession(context, session, latest);
  const difference = await differs(hashes);
  if (difference === undefined) return bytes;
  throw new Refusal(
    'not-verified',
    t`The session was not removed, because it has a link or a changing file, which cannot be archived: ${difference}`,
  );
}
