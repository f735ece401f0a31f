import { readFile } from 'node:fs/promises';

// Apart from locks.ts, so that the extension host loads no native part.

/** The inodes that Linux lists as locked, read without disturbing anyone. `null` where there is no such list. */
export async function lockedInodes(): Promise<Set<number> | null> {
  try {
    const table = await readFile('/proc/locks', 'utf8');
    return new Set(Array.from(table.matchAll(/FLOCK .* [\da-f]+:[\da-f]+:(\d+) /g), (match) => Number(match[1])));
  } catch {
    return null;
  }
}
