import { createHash } from 'node:crypto';
import * as fs from 'node:fs';
import { dirname } from 'node:path';
import { Readable } from 'node:stream';
import { t } from '@vscode/l10n';
import { KeeperError, Refusal } from '../../core/errors';
import type { Job } from '../../core/job';
import { MIB } from '../../core/sizes';
import type { Archiving, Member } from '../../stores/abilities';
import { hashChunks, hashFile, readOpenFile } from '../../system/chunks';
import { openFile, PRIVATE_FILE, unlessMissing } from '../../system/files';
import { readTar, writeTar, type TarEntries, type TarEntry } from '../../system/tar';
import { resumeFileEntry, folderEntry, LABEL_ENTRY, type Label } from './archive-file';
import { hashEntries, logEntry } from './contents';

/** The session's files, under their names in an archive. */
export const membersOf = (archiving: Archiving, id: string): Member[] =>
  archiving.membersOf(id).map((member) => ({ ...member, name: [folderEntry(id), member.name || []].flat().join('/') }));

/** The files of an earlier copy that a new one takes over. */
export interface Carried {
  path: string;
  names: ReadonlySet<string>;
}

async function* carriedEntries({ path, names }: Carried, job: Job): AsyncGenerator<TarEntry> {
  let left = names.size;
  for await (const entry of readTar(path, job)) {
    if (!names.has(entry.name)) continue;
    yield entry;
    if (--left === 0) return;
  }
}

export const bufferEntry = (name: string, content: Buffer): TarEntry => ({
  name,
  type: 'file',
  size: content.length,
  mode: PRIVATE_FILE,
  modifiedAt: Date.now(),
  body: Readable.from([content]),
});

export const labelEntry = (label: Label): TarEntry =>
  bufferEntry(LABEL_ENTRY, Buffer.from(`${JSON.stringify(label)}\n`));

/** How much the session's files may exceed the label, which was made from a scan a moment before. */
const GROWTH_BYTES = MIB;

/** Returns a function that is given each of a session's files, and says whether they still fit the label. */
export function sizeCheck(label: Label | null): (isLog: boolean, size: number) => boolean {
  let others = 0;
  return (isLog, size) =>
    isLog ? size <= (label?.logBytes ?? GROWTH_BYTES) : (others += size) <= (label?.bytes ?? 0) + GROWTH_BYTES;
}

/** The label, the resume file and the session's folder, with the log last and exactly as long as the label says. */
export async function* sessionEntries(
  archiving: Archiving,
  label: Label,
  resumeFile: Buffer | undefined,
  carried: Carried | undefined,
  job: Job,
): AsyncGenerator<TarEntry> {
  const { id, logBytes, logFrom = 0, isResumeOnly } = label;
  const changed = (): Refusal => new Refusal('changed', t`It changed while it was being copied.`);
  if (isResumeOnly && !resumeFile) throw changed();
  yield labelEntry(label);
  if (resumeFile) yield bufferEntry(resumeFileEntry(id), resumeFile);
  const isLog = ({ name }: Member): boolean => name === logEntry(archiving, id);
  const fits = sizeCheck(label);
  const members = isResumeOnly ? [] : membersOf(archiving, id);
  if (logBytes > 0 && !members.some(isLog)) throw changed();
  if (carried) yield* carriedEntries(carried, job);
  for (const member of members.sort((a, b) => Number(isLog(a)) - Number(isLog(b)))) {
    if ('content' in member) {
      yield bufferEntry(member.name, member.content);
      continue;
    }
    const { name, path, type } = member;
    if (type === 'directory') {
      const { mode, mtimeMs } = fs.lstatSync(path);
      yield { name, type, size: 0, mode: mode & 0o777, modifiedAt: mtimeMs, body: Readable.from([]) };
    }
    const opened = type === 'file' ? unlessMissing(() => openFile(path)) : undefined;
    if (!opened) continue;
    const { fd, stats } = opened;
    try {
      // Each file is read only up to a size that is known now, so that a growing file still gives a valid entry.
      const [from, to] = isLog(member) ? [logFrom, logBytes] : [0, stats.size];
      if (stats.size < to || !fits(isLog(member), to)) throw changed();
      const body = readOpenFile(fd, job, from, to);
      yield { name, type, size: to - from, mode: stats.mode & 0o777, modifiedAt: stats.mtimeMs, body };
    } finally {
      fs.closeSync(fd);
    }
  }
}

/** Writes an archive, then reads it back and compares each entry with what went in. Returns their hashes. */
export async function packVerified(path: string, entries: TarEntries, job: Job): Promise<Map<string, string>> {
  const written = new Map<string, string>();
  async function* hashing({ name, body }: TarEntry): AsyncGenerator<Buffer> {
    const hash = createHash('sha256');
    for await (const chunk of body) {
      hash.update(chunk);
      yield chunk;
    }
    written.set(name, hash.digest('hex'));
  }
  async function* watched(): AsyncGenerator<TarEntry> {
    for await (const entry of entries) {
      written.set(entry.name, entry.type);
      yield { ...entry, body: hashing(entry) };
    }
  }
  await writeTar(path, watched());
  const read = await hashEntries(path, job);
  if (read.size !== written.size || [...written].some(([name, hash]) => read.get(name) !== hash)) {
    throw new KeeperError('not-verified', t`The new archive does not match the session's files: ${path}`);
  }
  return read;
}

/** Names the first of the session's files that the archive with these hashes does not match. */
export async function firstDifference(
  archiving: Archiving,
  id: string,
  hashes: ReadonlyMap<string, string>,
  job: Job,
): Promise<string | undefined> {
  const members = membersOf(archiving, id);
  for (const member of members) {
    const place = 'path' in member ? member.path : member.name;
    const hash =
      'content' in member
        ? hashChunks(Readable.from([member.content]))
        : member.type === 'file'
          ? hashFile(place, job)
          : member.type;
    if (hashes.get(member.name) !== (await hash)) return place;
  }
  const archived = [...hashes.keys()].filter((name) => `${name}/`.startsWith(`${folderEntry(id)}/`));
  return archiving.carriesOver || archived.length === members.length ? undefined : dirname(archiving.logPathOf(id));
}
