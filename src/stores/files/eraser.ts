import { randomBytes } from 'node:crypto';
import { errorCode, isDiskFull, unlessDiskFails } from '../../core/errors';
import { noteSetback, type Report } from '../../core/job';
import { removeTree, removeTreeInBackground, rename } from '../../system/entries';
import { childPath, entriesOf, statOf } from '../../system/files';
import { assertNotOpen } from '../../system/open-files';

/** Items being deleted lie directly in the store's folder, since a subfolder would need free space. */
const DOOMED_PREFIX = '.keeper-deleting-';
/** Deleting mostly waits for the disk, so several at once take little longer than one. */
const MOST_AT_ONCE = 16;
/** A deletion cannot be cancelled once begun, so slow items go one at a time. */
const QUICK_MS = 200;

/** A fresh name for an item being deleted. `eraseDoomed` deletes whatever is left under such names. */
export const doomedPath = (root: string): string => childPath(root, DOOMED_PREFIX + randomBytes(4).toString('hex'));

export function eraseDoomed(root: string): void {
  // A failure was reported the first time, and must not block other work.
  for (const { name } of entriesOf(root))
    if (name.startsWith(DOOMED_PREFIX)) unlessDiskFails(() => removeTree(childPath(root, name)));
}

/** One run of permanent deletions. Each item leaves its place at once, and its files go in the background. */
export class Eraser {
  private readonly running = new Set<Promise<void>>();
  private readonly failures: { id: string; error: unknown }[] = [];
  private width = 1;

  constructor(private readonly root: string) {}

  async waitForRoom(): Promise<void> {
    while (this.running.size >= this.width) await Promise.race(this.running);
  }

  /** Renames first, so that a kill cannot leave half an item under its own name. */
  begin(source: string, id: string): void {
    assertNotOpen(source);
    const doomed = doomedPath(this.root);
    try {
      rename(source, doomed);
    } catch (error) {
      // On a full disk even a rename can fail. Deleting in place needs no space, and serves a pile on another disk too.
      if (!isDiskFull(error) && errorCode(error) !== 'EXDEV') throw error;
      return removeTree(source);
    }
    const started = performance.now();
    const erasing = erase(doomed, source)
      .catch((error: unknown) => void this.failures.push({ id, error }))
      .then(() => {
        this.running.delete(erasing);
        this.width = performance.now() - started < QUICK_MS ? Math.min(this.width + 1, MOST_AT_ONCE) : 1;
      });
    this.running.add(erasing);
  }

  /** Waits for the running deletions, and moves those that failed out of the report's `done`. */
  async settle(report: Report): Promise<Report> {
    await Promise.all(this.running);
    for (const { id, error } of this.failures) {
      // On a full disk a session goes file by file, so it can fail more than once.
      const place = report.done.indexOf(id);
      if (place < 0) continue;
      report.done.splice(place, 1);
      noteSetback(report, id, error);
    }
    return report;
  }
}

async function erase(doomed: string, source: string): Promise<void> {
  try {
    await removeTreeInBackground(doomed);
  } catch (error) {
    // Give what remains its old name back, so that the user can see it.
    if (!statOf(source)) rename(doomed, source);
    throw error instanceof Error ? Object.assign(error, { path: source }) : error;
  }
}
