import { constants } from 'node:fs';
import { KIB } from '../core/sizes';
import type { FileFacts } from './files';
import { openLibc } from './libc';
import type { Listed, QuickListing } from './listing';

// Node looks up a whole path for each file, and makes four dates of the answer. These calls take a third less time.
// The numbers and layouts are those of statx(2) and getdents64(2), the same on x64 and arm64.

const AT = { workingFolder: -100, noFollow: 0x100 };
const CLOSE_ON_EXEC = 0o2000000;
/** The type, the modification time, the inode and the size. */
const WANTED = 0x1 | 0x40 | 0x100 | 0x200;
/** Positions in `struct statx`, in words of 32 bits. */
const STATX = { mask: 0, mode: 7, ino: 8, size: 10, mtime: 28, mtimeNanoseconds: 30, words: 64 };
/** Positions in `struct linux_dirent64`, in bytes. */
const DIRENT = { length: 16, type: 18, name: 19 };
const DIRENT_FOLDER = 4;

const answer = new Uint32Array(STATX.words);
const entries = Buffer.alloc(32 * KIB);
const word = (position: number): number => answer[position] ?? 0;
const doubleWord = (position: number): number => word(position) + word(position + 1) * 2 ** 32;

/** What `statx` has just answered. */
class Facts implements FileFacts {
  readonly ino = doubleWord(STATX.ino);
  readonly size = doubleWord(STATX.size);
  readonly mtimeMs = word(STATX.mtime) * 1000 + word(STATX.mtimeNanoseconds) / 1e6;
  private readonly type = word(STATX.mode) & constants.S_IFMT;

  isFile(): boolean {
    return this.type === constants.S_IFREG;
  }

  isDirectory(): boolean {
    return this.type === constants.S_IFDIR;
  }
}

/** `null` without the native part, or with a C library older than these calls. */
export function openLinuxListing(): QuickListing | null {
  try {
    return bindListing();
  } catch {
    return null;
  }
}

function bindListing(): QuickListing {
  const { func } = openLibc();
  const bind = (signature: string) => func(signature) as (...values: (number | string | ArrayBufferView)[]) => number;
  const open = bind('int open(const char *path, int flags)');
  const close = bind('int close(int fd)');
  const readEntries = bind('long getdents64(int fd, void *entries, size_t room)');
  const statx = bind('int statx(int folder, const char *path, int flags, uint32_t wanted, void *answer)');

  const factsAt = (folder: number, path: string): Facts | undefined => {
    const isWhole = statx(folder, path, AT.noFollow, WANTED, answer) === 0 && (word(STATX.mask) & WANTED) === WANTED;
    // Releases of Node differ on times before 1970.
    return isWhole && word(STATX.mtime + 1) === 0 ? new Facts() : undefined;
  };
  const listOpen = (fd: number): Listed[] | undefined => {
    const listed: Listed[] = [];
    for (let filled; (filled = readEntries(fd, entries, entries.length)) !== 0;) {
      if (filled < 0) return undefined;
      for (let at = 0; at < filled; at += entries.readUInt16LE(at + DIRENT.length)) {
        const name = nameAt(at + DIRENT.name);
        if (name === undefined) continue;
        if (entries[at + DIRENT.type] === DIRENT_FOLDER) listed.push({ name, isFolder: true, facts: undefined });
        else listed.push({ name, isFolder: false, facts: factsAt(fd, name) });
      }
    }
    return listed;
  };
  // C would end the path at a NUL, and so answer for another file.
  return {
    factsOf: (file) => (file.includes('\0') ? undefined : factsAt(AT.workingFolder, file)),
    list(folder) {
      const fd = folder.includes('\0') ? -1 : open(folder, constants.O_DIRECTORY | CLOSE_ON_EXEC);
      if (fd < 0) return undefined;
      try {
        return listOpen(fd);
      } finally {
        close(fd);
      }
    },
  };
}

/** `undefined` for `.` and `..`. */
function nameAt(start: number): string | undefined {
  let end = start;
  while (entries[end]) end++;
  const isDots = end - start <= 2 && entries[start] === 0x2e && entries[end - 1] === 0x2e;
  return isDots ? undefined : entries.toString('utf8', start, end);
}
