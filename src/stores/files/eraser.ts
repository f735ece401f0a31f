import { randomBytes } from 'node:crypto';
import * as fs from 'node:fs';
import { errorCode, isDiskFull } from '../../core/errors';
import { noteSetback, type Report } from '../../core/job';
import { childPath, entriesOf, PRIVATE_FOLDER, statOf, subfoldersOf } from '../../system/files';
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
  for (const { name } of entriesOf(root)) {
    if (!name.startsWith(DOOMED_PREFIX)) continue;
    try {
      removeTree(childPath(root, name));
    } catch {
      // It was reported when it first failed, and must not block other work.
    }
  }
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
      fs.renameSync(source, doomed);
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
    await (statOf(doomed)?.isDirectory() ? removeFolder(doomed) : fs.promises.unlink(doomed)).catch(() =>
      removeTree(doomed),
    );
  } catch (error) {
    // Give what remains its old name back, so that the user can see it.
    if (!statOf(source)) fs.renameSync(doomed, source);
    throw error instanceof Error ? Object.assign(error, { path: source }) : error;
  }
}

/** `fs.rm` makes three times as many system calls. */
async function removeFolder(folder: string): Promise<void> {
  for (const entry of await fs.promises.readdir(folder, { withFileTypes: true })) {
    const child = childPath(folder, entry.name);
    await (entry.isDirectory() ? removeFolder(child) : fs.promises.unlink(child));
  }
  await fs.promises.rmdir(folder);
}

/** Also removes read-only subfolders, if this user owns them. */
function removeTree(target: string): void {
  const unlock = (folder: string): void => {
    fs.chmodSync(folder, PRIVATE_FOLDER);
    for (const name of subfoldersOf(folder)) unlock(childPath(folder, name));
  };
  try {
    fs.rmSync(target, { recursive: true });
  } catch (error) {
    if (!statOf(target)?.isDirectory()) throw error;
    unlock(target);
    fs.rmSync(target, { recursive: true });
  }
}
