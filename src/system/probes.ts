import type { Stats } from 'node:fs';
import { readdir, realpath, stat } from 'node:fs/promises';
import { homedir } from 'node:os';
import * as path from 'node:path';

// For the extension host, where no call may block. Whatever goes wrong, the answer is "not there".

export const withHome = (file: string): string => file.replace(/^~(?=$|[\\/])/, () => homedir());

export const isWithin = (file: string, folder: string): boolean =>
  file.startsWith(folder) && (file.length === folder.length || file[folder.length] === path.sep);

export const realOrSame = (file: string): Promise<string> => realpath(file).catch(() => path.resolve(file));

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
