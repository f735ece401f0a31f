import { randomBytes } from 'node:crypto';
import * as fs from 'node:fs';
import { isDiskFull } from '../core/errors';
import { noteSetback, type Report } from '../core/job';
import { childPath, entriesOf, PRIVATE_FOLDER, statOf, subfoldersOf } from '../system/files';

/** Directly in the store's folder, since making a folder for them would take space. */
const DOOMED_PREFIX = '.keeper-deleting-';
/** Deleting mostly waits for the disk, so several at once take little longer than one. */
const MOST_AT_ONCE = 16;
/** What has begun cannot be cancelled, so slow items go one at a time. */
const QUICK_MS = 200;

/** A new name in the store's folder. Whatever is under it at the next `eraseDoomed` is deleted. */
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
    const doomed = doomedPath(this.root);
    try {
      fs.renameSync(source, doomed);
    } catch (error) {
      // Even a new name can need a block. Deleting in place never does.
      if (!isDiskFull(error)) throw error;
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

  /** Waits for the last deletions, and corrects a report that counts each begun one as done. */
  async settle(report: Report): Promise<Report> {
    await Promise.all(this.running);
    for (const { id, error } of this.failures) {
      report.done.splice(report.done.indexOf(id), 1);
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
    // What is left of it must not hide under a name that nobody sees.
    if (!statOf(source)) fs.renameSync(doomed, source);
    throw error instanceof Error ? Object.assign(error, { path: source }) : error;
  }
}

/** Node's own makes three times as many calls. */
async function removeFolder(folder: string): Promise<void> {
  for (const entry of await fs.promises.readdir(folder, { withFileTypes: true })) {
    const child = childPath(folder, entry.name);
    await (entry.isDirectory() ? removeFolder(child) : fs.promises.unlink(child));
  }
  await fs.promises.rmdir(folder);
}

/** A read-only folder inside does not stop its owner. */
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
