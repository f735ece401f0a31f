import { readFile } from 'node:fs/promises';

// Apart from locks.ts, so that the extension host loads no native part.

/** The inodes that Linux lists as locked by other processes, read without disturbing anyone. `null` where there is no such list. */
export async function lockedInodes(): Promise<Set<number> | null> {
  try {
    const table = await readFile('/proc/locks', 'utf8');
    const locks = [...table.matchAll(/FLOCK .* (\S+) [\da-f]+:[\da-f]+:(\d+) /g)];
    return new Set(locks.flatMap(([, holder, inode]) => (Number(holder) === process.pid ? [] : Number(inode))));
  } catch {
    return null;
  }
}
