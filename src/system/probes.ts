import type { Stats } from 'node:fs';
import { readdir, realpath, stat } from 'node:fs/promises';
import { homedir } from 'node:os';
import * as path from 'node:path';
import { isWindows } from './windows';

// For the extension host, where no call may block. Whatever goes wrong, the answer is "not there".

export const withHome = (file: string): string => file.replace(/^~(?=$|[\\/])/, () => homedir());

const ignoresCase = isWindows || process.platform === 'darwin';

/**
 * An accent can be spelt in two ways, and agents differ in which they record. Windows and macOS ignore case, and
 * Windows takes either slash.
 */
export function comparablePath(file: string): string {
  const composed = ignoresCase ? file.normalize().toLowerCase() : file.normalize();
  return isWindows ? composed.replaceAll('/', '\\') : composed;
}
export const isSamePath = (one: string, other: string): boolean => comparablePath(one) === comparablePath(other);

/** A log can name a folder on a network share, and even a `stat` of that would use the network. */
export const isLocal = (folder: string): boolean => path.isAbsolute(folder) && !/^[\\/]{2}/.test(folder);

export const isWithin = (file: string, folder: string): boolean =>
  comparablePath(file + path.sep).startsWith(comparablePath(folder + path.sep));

/** As the system spells a real path, for one that is gone and so cannot be asked about. */
export const withCapitalDrive = (file: string): string =>
  isWindows ? file.replace(/^[a-z]:/, (drive) => drive.toUpperCase()) : file;

export const realOrSame = (file: string): Promise<string> =>
  realpath(file).catch(() => withCapitalDrive(path.resolve(file)));

const probe = (parts: string[]): Promise<Stats | undefined> => stat(path.join(...parts)).catch(() => undefined);
export const isFile = async (...parts: string[]): Promise<boolean> => (await probe(parts))?.isFile() ?? false;
export const isFolder = async (...parts: string[]): Promise<boolean> => (await probe(parts))?.isDirectory() ?? false;

/** The paths of the folders in a folder, hidden ones aside. */
export async function foldersIn(folder: string): Promise<string[]> {
  const entries = await readdir(folder, { withFileTypes: true }).catch(() => []);
  return entries
    .filter((entry) => !entry.isFile() && !entry.name.startsWith('.'))
    .map(({ name }) => path.join(folder, name))
    .sort();
}

export async function those<T>(things: readonly T[], test: (thing: T) => Promise<boolean>): Promise<T[]> {
  const passed = await Promise.all(things.map(test));
  return things.filter((_, position) => passed[position]);
}

/** Matches each file in each folder. VS Code drops a slash that ends an alternative, so each one is a whole path. */
export const globOf = (folders: readonly string[], files: readonly string[]): string =>
  `{${folders.flatMap((folder) => files.map((file) => folder + file)).join()}}`;
