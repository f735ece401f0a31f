import * as fs from 'node:fs';
import * as path from 'node:path';
import { t } from '@vscode/l10n';
import { KeeperError, unlessDiskFails } from '../core/errors';
import { removeFile, rename } from './entries';
import { childPath, entriesOf, openFile, PRIVATE_FILE, PRIVATE_FOLDER, statOf, withFile, type OpenFile } from './files';
import { isRunning } from './processes';
import { isWindows } from './windows';

/** A kill or a full disk leaves the old file or the new one, whole. Takes its mode and owner from `like`. */
export function writeAtomically(
  file: string,
  content: string | Uint8Array,
  like?: Pick<fs.Stats, 'mode' | 'uid' | 'gid'>,
): void {
  const temporary = temporaryNameFor(file);
  try {
    const fd = fs.openSync(temporary, 'wx', PRIVATE_FILE);
    try {
      fs.writeFileSync(fd, content);
      fs.fsyncSync(fd);
      keepOwnership(fd, path.dirname(file));
      if (like) fs.fchmodSync(fd, like.mode);
      if (like && process.getuid?.() === 0) fs.fchownSync(fd, like.uid, like.gid);
    } finally {
      fs.closeSync(fd);
    }
    rename(temporary, file);
  } catch (error) {
    removeFile(temporary);
    throw error instanceof Error ? Object.assign(error, { path: file }) : error;
  }
}

/** Like `writeAtomically`, but other work goes on while the disk flushes it. */
export async function writeInBackground(
  file: string,
  bytes: Buffer,
  temporary = temporaryNameFor(file),
): Promise<void> {
  const folder = path.dirname(temporary);
  try {
    await fs.promises.writeFile(temporary, bytes, { flag: 'wx', mode: PRIVATE_FILE, flush: true });
    keepOwnership(temporary, folder);
    rename(temporary, file);
  } catch (error) {
    removeFile(temporary);
    throw error instanceof Error ? Object.assign(error, { path: folder }) : error;
  }
}

/** Opens a file for appending, and makes it if it is missing. */
export function openToAppend(file: string): OpenFile {
  const opened = openFile(file, fs.constants.O_WRONLY | fs.constants.O_APPEND | fs.constants.O_CREAT);
  if (opened.stats.size === 0) keepOwnership(opened.fd, path.dirname(file));
  return opened;
}

/** Opens the file anew, since Windows will not shorten one through a handle that appends. */
export const truncateFile = (file: string, bytes: number): void =>
  withFile(openFile(file, fs.constants.O_WRONLY), (fd) => fs.ftruncateSync(fd, bytes));

/** Makes a rename in this folder last through a power cut. Windows cannot, and does not need to. */
export function syncFolder(folder: string): void {
  if (isWindows) return;
  const fd = fs.openSync(folder, 'r');
  try {
    fs.fsyncSync(fd);
  } finally {
    fs.closeSync(fd);
  }
}

export const temporaryNameFor = (file: string): string =>
  path.join(path.dirname(file), `.${path.basename(file)}.${process.pid}.${process.hrtime.bigint()}.0.tmp`);

/** The id of the process that wrote this temporary file. */
export const writerOf = (name: string): string | undefined => /^\..+\.(\d+)\.\d+\.0\.tmp$/.exec(name)?.[1];

/** Removes the temporary files of processes that are no longer running. */
export function removeStaleTemporaries(folder: string): void {
  unlessDiskFails(() => {
    for (const { name } of entriesOf(folder)) {
      const writer = writerOf(name);
      if (writer !== undefined && !isRunning(Number(writer))) removeFile(childPath(folder, name));
    }
  });
}

/** Run as root (cron, a container), we must not leave private files that the folder's owner cannot open. */
export function keepOwnership(made: number | string, folder: string): void {
  if (process.getuid?.() !== 0) return;
  const { uid, gid } = fs.statSync(folder);
  if (uid === 0) return;
  if (typeof made === 'number') fs.fchownSync(made, uid, gid);
  else fs.lchownSync(made, uid, gid);
}

/** Makes the missing folders of `root/…names`, and refuses to pass through a link. */
export function ensureFolders(root: string, names: readonly string[]): string {
  return names.reduce((parent, name) => {
    const folder = childPath(parent, name);
    const stats = statOf(folder);
    if (!stats) {
      fs.mkdirSync(folder, PRIVATE_FOLDER);
      keepOwnership(folder, parent);
    } else if (!stats.isDirectory()) {
      throw new KeeperError('not-a-folder', t`A link or a file is where a folder should be: ${folder}`);
    }
    return folder;
  }, root);
}
