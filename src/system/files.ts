import { isUtf8 } from 'node:buffer';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { t } from '@vscode/l10n';
import { errorCode, KeeperError, unlessItFails } from '../core/errors';
import { formatSize } from '../core/sizes';
import { isTooDeep } from './nesting';
import { withCapitalDrive } from './probes';
import { isWindows } from './windows';

/** No link is followed, and a named pipe left in a file's place cannot hang us. Windows has neither flag. */
export const SAFE_OPEN = isWindows ? 0 : fs.constants.O_NOFOLLOW | fs.constants.O_NONBLOCK;
export const PRIVATE_FILE = 0o600;
export const PRIVATE_FOLDER = 0o700;

/** `path.join` without normalising, which slows a scan measurably. */
export const childPath = (folder: string, name: string): string => folder + path.sep + name;

const isMissing = (error: unknown): boolean => ['ENOENT', 'ENOTDIR'].includes(errorCode(error));

export function unlessMissing<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch (error) {
    if (isMissing(error)) return undefined;
    throw error;
  }
}

export const statOf = (file: string): fs.Stats | undefined =>
  unlessMissing(() => fs.lstatSync(file, { throwIfNoEntry: false }));

export const entriesOf = (folder: string): fs.Dirent[] =>
  unlessMissing(() => fs.readdirSync(folder, { withFileTypes: true })) ?? [];

export const subfoldersOf = (folder: string): string[] =>
  entriesOf(folder)
    .filter((entry) => entry.isDirectory())
    .map(({ name }) => name);

/** For files of the user's own, outside any store, which may well be links. Only the native call corrects a path's case. */
export const realPathOf = (file: string): string =>
  unlessItFails(() => fs.realpathSync.native(file)) ?? withCapitalDrive(file);

/** Changes when the file is written or replaced. Uses small integers, which are faster to print. */
export const stampOf = (stats: fs.Stats | undefined): string =>
  stats
    ? `${stats.ino}:${stats.size}:${Math.floor(stats.mtimeMs / 1000)}:${Math.round((stats.mtimeMs % 1000) * 1000)}`
    : '-';

export type OpenFile = { fd: number; stats: fs.Stats };

/** Opens a regular file, never through a link. The caller closes it. */
export function openFile(file: string, flags = fs.constants.O_RDONLY): OpenFile {
  if (isWindows && statOf(file)?.isSymbolicLink()) throw notAFile(file);
  const fd = fs.openSync(file, flags | SAFE_OPEN, PRIVATE_FILE);
  const stats = fs.fstatSync(fd);
  if (stats.isFile()) return { fd, stats };
  fs.closeSync(fd);
  throw notAFile(file);
}

const notAFile = (file: string): KeeperError => new KeeperError('not-a-file', t`Not a regular file: ${file}`);

/** Closes the file once `use` has returned. */
export function withFile<T>(opened: OpenFile, use: (fd: number, stats: fs.Stats) => T): T {
  try {
    return use(opened.fd, opened.stats);
  } finally {
    fs.closeSync(opened.fd);
  }
}

export const readBytes = (file: string, maxBytes: number): Buffer =>
  withFile(openFile(file), (fd, { size }) => {
    if (size > maxBytes)
      throw new KeeperError(
        'oversized',
        t`Too large to read (${formatSize(size)}, over ${formatSize(maxBytes)}): ${file}`,
      );
    const bytes = Buffer.allocUnsafe(size);
    return bytes.subarray(0, fs.readSync(fd, bytes));
  });

/** Text as editors and shells save it: UTF-8, or UTF-16 with a byte order mark. */
export function decodeText(bytes: Buffer): string {
  if (bytes[0] === 0xff && bytes[1] === 0xfe) return new TextDecoder('utf-16le').decode(bytes);
  if (bytes[0] === 0xfe && bytes[1] === 0xff) return new TextDecoder('utf-16be').decode(bytes);
  const text = bytes.toString('utf8');
  return text.startsWith('\ufeff') ? text.slice(1) : text;
}

/** For a file that will be written back: refuses invalid bytes, which the edit would lose. */
export function decodeForEditing(bytes: Buffer, file: string): string {
  const text = decodeText(bytes);
  if (isUtf8(bytes) || !text.includes('\ufffd')) return text;
  throw notUtf8(file);
}

export const notUtf8 = (file: string): KeeperError =>
  new KeeperError('not-saved', t`${file} is not UTF-8, so an edit could spoil it. Save it as UTF-8 first.`);

/** A missing file is an empty one. */
export const readTextOrNothing = (file: string, maxBytes: number): string =>
  decodeText(unlessMissing(() => readBytes(file, maxBytes)) ?? Buffer.alloc(0));

/** `undefined` if the text is not JSON, or is nested too deeply. */
export const parseJson = (text: string): unknown =>
  isTooDeep(text) ? undefined : unlessItFails((): unknown => JSON.parse(text));

/** For files that only add detail: `undefined` whatever is wrong with them. */
export const peekJson = (file: string, maxBytes: number): unknown =>
  unlessItFails(() => parseJson(decodeText(readBytes(file, maxBytes))));

/** Whether `root/…names` is reached through real folders only. */
export const isRealFolder = (root: string, names: readonly string[]): boolean =>
  names.every((_, depth) => statOf(path.join(root, ...names.slice(0, depth + 1)))?.isDirectory());

/** Whether a path with `/` between its names stays inside the folder that it is joined to. */
export const isPlainPath = (relative: string): boolean =>
  relative.split('/').every((name) => !['', '.', '..'].includes(name) && !(isWindows && name.includes('\\')));

/**
 * Windows allows none of these characters in a name, and would take `a:b` for a hidden stream of the file `a`. They get
 * the stand-ins that WSL and Cygwin use.
 */
export const nameForThisSystem = (name: string): string =>
  // eslint-disable-next-line no-control-regex -- Windows forbids those too.
  isWindows ? name.replace(/[<>:"|?*\0-\x1f]/g, (mark) => String.fromCharCode(0xf000 + mark.charCodeAt(0))) : name;
