import * as fs from 'node:fs';
import * as path from 'node:path';
import { asError, errorCode, unlessDiskFails } from '../core/errors';
import { childPath, PRIVATE_FOLDER, unlessMissing } from './files';
import { isWindows } from './windows';

// All renaming and deleting goes through here, which the linter checks. `fs.rmSync` is of no use: on Windows, Node 23 to
// 24.13 skips a path that is not ASCII, and reports success.

const SCANNER_PAUSES = 40;
const SCANNER_PAUSE_MS = 25;
const SCANNER_ERRORS = ['EPERM', 'EBUSY', 'ENOTEMPTY'];
const SEPARATOR = Buffer.from(path.sep);

/** On Windows a virus scanner or another window holds a new file for a moment, and that blocks the folders above it too. */
export function waitingOutScanner<T>(attempt: () => T): T {
  for (let pauses = 0; ; pauses++) {
    try {
      return attempt();
    } catch (error) {
      if (!isWindows || !SCANNER_ERRORS.includes(errorCode(error)) || pauses === SCANNER_PAUSES) throw error;
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, SCANNER_PAUSE_MS);
    }
  }
}

export const rename = (from: string, to: string): void => waitingOutScanner(() => fs.renameSync(from, to));

/** Also removes a link. One that is missing is no failure. */
export const removeFile = (file: string | Buffer): void =>
  unlessMissing(() => waitingOutScanner(() => fs.unlinkSync(file)));

/**
 * Removes a file, or a folder with all in it, and follows no link. What cannot be listed or deleted does not stop the
 * rest, and the first such failure is thrown at the end. Names are held as bytes, since they need not be valid text.
 */
export function removeTree(target: string | Buffer): void {
  const stats = unlessMissing(() => fs.lstatSync(target, { throwIfNoEntry: false }));
  if (!stats) return;
  if (!stats.isDirectory()) return removeFile(target);
  // Some tools make their folders read-only, which the owner may undo.
  if ((stats.mode & PRIVATE_FOLDER) !== PRIVATE_FOLDER) unlessDiskFails(() => fs.chmodSync(target, PRIVATE_FOLDER));
  let failure: Error | undefined;
  for (const name of unlessMissing(() => fs.readdirSync(target, 'buffer')) ?? []) {
    try {
      removeTree(Buffer.concat([Buffer.from(target), SEPARATOR, name]));
    } catch (error) {
      failure ??= asError(error);
    }
  }
  if (failure) throw failure;
  unlessMissing(() => waitingOutScanner(() => fs.rmdirSync(target)));
}

/** The usual case of `removeTree`, off the main thread. At any trouble that takes over. */
export async function removeTreeInBackground(target: string): Promise<void> {
  const remove = async (file: string, entry: fs.Stats | fs.Dirent): Promise<void> => {
    if (!entry.isDirectory()) return fs.promises.unlink(file);
    for (const child of await fs.promises.readdir(file, { withFileTypes: true }))
      await remove(childPath(file, child.name), child);
    await fs.promises.rmdir(file);
  };
  try {
    await remove(target, fs.lstatSync(target));
  } catch {
    removeTree(target);
  }
}
