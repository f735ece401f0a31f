import { createHash } from 'node:crypto';
import * as fs from 'node:fs';
import { Readable } from 'node:stream';
import { t } from '@vscode/l10n';
import { KeeperError } from '../../core/errors';
import { compareText } from '../../core/items';
import type { Job } from '../../core/job';
import { hashFile, readOpenFile } from '../../system/chunks';
import { childPath, entriesOf, openFile, PRIVATE_FILE, unlessMissing } from '../../system/files';
import { writeTar, type TarEntry } from '../../system/tar';
import { folderEntry, LABEL_ENTRY, type Label } from './catalog';
import { hashEntries } from './contents';

interface Member {
  /** Its name in the archive. */
  name: string;
  path: string;
  type: TarEntry['type'];
}

/** Links are listed, never followed. */
function membersOf(path: string, name: string): Member[] {
  const inside = entriesOf(path)
    .sort((a, b) => compareText(a.name, b.name))
    .flatMap((entry): Member[] => {
      const [childName, child] = [`${name}/${entry.name}`, childPath(path, entry.name)];
      return entry.isDirectory()
        ? membersOf(child, childName)
        : [{ name: childName, path: child, type: entry.isFile() ? 'file' : 'other' }];
    });
  return [{ name, path, type: 'directory' }, ...inside];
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

/** Each file is read only up to its size when opened, so that a growing file still gives a valid entry. */
export function* folderEntries(folder: string, id: string, job: Job): Generator<TarEntry> {
  for (const { name, path, type } of membersOf(folder, folderEntry(id))) {
    if (type === 'directory') {
      const { mode, mtimeMs } = fs.lstatSync(path);
      yield { name, type, size: 0, mode: mode & 0o777, modifiedAt: mtimeMs, body: Readable.from([]) };
    }
    const opened = type === 'file' ? unlessMissing(() => openFile(path)) : undefined;
    if (!opened) continue;
    const { fd, stats } = opened;
    try {
      yield {
        name,
        type,
        size: stats.size,
        mode: stats.mode & 0o777,
        modifiedAt: stats.mtimeMs,
        body: readOpenFile(fd, job, 0, stats.size),
      };
    } finally {
      fs.closeSync(fd);
    }
  }
}

/** Writes an archive, then reads it back and compares each entry with what went in. Returns their hashes. */
export async function packVerified(path: string, entries: Iterable<TarEntry>, job: Job): Promise<Map<string, string>> {
  const written = new Map<string, string>();
  async function* hashing({ name, body }: TarEntry): AsyncGenerator<Buffer> {
    const hash = createHash('sha256');
    for await (const chunk of body) {
      hash.update(chunk);
      yield chunk;
    }
    written.set(name, hash.digest('hex'));
  }
  function* watched(): Generator<TarEntry> {
    for (const entry of entries) {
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

export async function firstDifference(
  folder: string,
  id: string,
  hashes: ReadonlyMap<string, string>,
  job: Job,
): Promise<string | undefined> {
  const members = membersOf(folder, folderEntry(id));
  for (const { name, path, type } of members) {
    if (hashes.get(name) !== (type === 'file' ? await hashFile(path, job) : type)) return path;
  }
  const archived = [...hashes.keys()].filter((name) => `${name}/`.startsWith(`${folderEntry(id)}/`));
  return archived.length === members.length ? undefined : folder;
}
