import * as fs from 'node:fs';
import * as path from 'node:path';
import { t } from '@vscode/l10n';
import { unlessDiskFails } from '../../core/errors';
import { CHECKPOINTS, totalBytes, type Item, type ItemKind } from '../../core/items';
import { changeEach, type Job, type Report } from '../../core/job';
import { refusal } from '../../core/wording/refusals';
import { removeFile, removeTree, rename } from '../../system/entries';
import { childPath, entriesOf, isRealFolder, stampOf, statOf, subfoldersOf } from '../../system/files';
import { measure } from '../../system/measure';
import { assertNotOpen } from '../../system/open-files';
import { ensureFolders, writeAtomically } from '../../system/writing';
import type { Category, Disposal, TrashEntry } from '../store';
import { Eraser } from './eraser';
import { foldersAbove } from './members';
import { isStrayFile } from './strays';

export const KEEPER_FOLDER = '.keeper';
export const TRASH = [KEEPER_FOLDER, 'trash'];
const shelfOf = (kind: ItemKind): string => (kind === 'leftover' ? 'files' : 'sessions');

/** Takes the item at `source` out of the store. In the trash it lies under `name`. */
export type Dispose = (source: string, name: Pick<TrashEntry, 'kind' | 'id'>) => void;

/**
 * The trash of a store that is made of files: `<root>/.keeper/trash/<batch>/<shelf>/<id>`. Each move is
 * one rename, so an item is whole in one place at every moment. Each store adds its own way to restore.
 */
export class FolderTrash {
  readonly unreadable = new Map<string, unknown>();

  constructor(
    protected readonly root: string,
    /** A cloned repository can contain a forged trash, so only what the store could have put there is listed. */
    private readonly isOwn: (entry: TrashEntry) => boolean = () => true,
  ) {}

  private batches(): string[] {
    return isRealFolder(this.root, TRASH) ? subfoldersOf(path.join(this.root, ...TRASH)) : [];
  }

  list(): TrashEntry[] {
    this.unreadable.clear();
    return this.batches().flatMap((batch) => {
      const shelved = (kind: ItemKind, list: (shelf: string) => string[]): TrashEntry[] => {
        const shelf = [...TRASH, batch, shelfOf(kind)];
        const ids = isRealFolder(this.root, shelf) ? list(path.join(this.root, ...shelf)) : [];
        return ids.map((id) => ({ batch, kind, id })).filter(this.isOwn);
      };
      try {
        return [...shelved('session', subfoldersOf), ...shelved('leftover', filesUnder)];
      } catch (error) {
        this.unreadable.set(batch, error);
        return [];
      }
    });
  }

  pathOf({ batch, kind, id }: TrashEntry): string {
    return path.join(this.root, ...TRASH, batch, shelfOf(kind), id);
  }

  async sizeOf(entry: TrashEntry, job: Job): Promise<number | null> {
    const { bytes, error } = await measure(this.pathOf(entry), job);
    return error ? null : bytes;
  }

  async purge(entries: readonly TrashEntry[], job: Job): Promise<Report> {
    const report = await this.disposeEach(entries, 'permanent', job, (entry, dispose) =>
      dispose(this.pathOf(entry), entry),
    );
    this.tidy(entries.map(({ batch }) => batch));
    return report;
  }

  dismantle(): void {
    this.tidy(this.batches());
    removeTrashFolder(this.root);
  }

  /** Changes each item in turn, giving `change` the way to dispose of it. */
  async disposeEach<T extends { id: string }>(
    items: readonly T[],
    disposal: Disposal,
    job: Job,
    change: (item: T, dispose: Dispose) => unknown,
  ): Promise<Report> {
    if (disposal !== 'permanent') {
      const dispose = this.shelver(disposal.batch);
      const report = await changeEach(items, job, (item) => change(item, dispose));
      this.tidy([disposal.batch]);
      return report;
    }
    const eraser = new Eraser(this.root);
    const report = await changeEach(items, job, async (item) => {
      await eraser.waitForRoom();
      await job.pause();
      return change(item, (source) => eraser.begin(source, item.id));
    });
    return eraser.settle(report);
  }

  /** The folders of a batch are made when first needed. */
  private shelver(batch: string): Dispose {
    const ready = new Set<string>();
    return (source, { kind, id }) => {
      assertNotOpen(source);
      const target = this.pathOf({ batch, kind, id });
      const shelf = path.dirname(target);
      if (!ready.has(shelf)) {
        makeTrashFolder(this.root);
        ensureFolders(this.root, path.relative(this.root, shelf).split(path.sep));
        ready.add(shelf);
      }
      rename(source, target);
    };
  }

  /** Removes the folders of batches that hold nothing any more. */
  tidy(batches: Iterable<string>): void {
    for (const batch of new Set(batches)) {
      if (!isRealFolder(this.root, [...TRASH, batch])) continue;
      const folder = path.join(this.root, ...TRASH, batch);
      removeIfEmpty(childPath(folder, shelfOf('session')));
      if (isRealFolder(folder, [shelfOf('leftover')])) removeEmptyFolders(childPath(folder, shelfOf('leftover')));
      removeIfEmpty(folder);
    }
  }
}

/** Private, and hidden from git. */
export function makeKeeperFolder(root: string): string {
  const folder = ensureFolders(root, [KEEPER_FOLDER]);
  if (!statOf(childPath(folder, '.gitignore'))) writeAtomically(childPath(folder, '.gitignore'), '*\n');
  return folder;
}

export function makeTrashFolder(root: string): void {
  makeKeeperFolder(root);
  ensureFolders(root, TRASH);
}

/** Only if nothing is left in it. */
export function removeTrashFolder(root: string): void {
  if (!isRealFolder(root, [KEEPER_FOLDER])) return;
  const folder = childPath(root, KEEPER_FOLDER);
  removeIfEmpty(path.join(root, ...TRASH));
  if (entriesOf(folder).every((entry) => entry.name === '.gitignore' || isStray(entry))) removeTree(folder);
}

export const trashCategory = (places: Category['places']): Category => ({
  id: 'trash',
  label: t`Trash`,
  why: t`Deleted when it expires, or when you empty it.`,
  bytes: totalBytes(places),
  places,
  listed: true,
});

/** Never overwrites. `prepare` runs before the move, once the item is known to have a place. */
export function moveInto(root: string, source: string, target: string, prepare?: () => void): void {
  ensureFolders(root, path.relative(root, path.dirname(target)).split(path.sep));
  if (statOf(target)) throw refusal('exists');
  prepare?.();
  rename(source, target);
}

/** Throws unless a single file is as the preview showed it, and no link leads to it. */
export function assertFileAsShown(root: string, { id, fingerprint }: Item): void {
  if (!isRealFolder(root, foldersAbove(id)) || stampOf(statOf(path.join(root, id))) !== fingerprint)
    throw refusal('changed');
}

/** The checkpoints are one item, so their folder is not entered. */
const filesUnder = (folder: string): string[] =>
  entriesOf(folder).flatMap((entry) => {
    if (!entry.isDirectory()) return entry.isFile() && !isStray(entry) ? entry.name : [];
    if (entry.name === CHECKPOINTS) return entry.name;
    return filesUnder(childPath(folder, entry.name)).map((file) => `${entry.name}/${file}`);
  });

function removeEmptyFolders(folder: string): void {
  for (const name of subfoldersOf(folder)) if (name !== CHECKPOINTS) removeEmptyFolders(childPath(folder, name));
  removeIfEmpty(folder);
}

const isStray = (entry: fs.Dirent): boolean => entry.isFile() && isStrayFile(entry.name);

/** Stray files go with it. */
export function removeIfEmpty(folder: string): void {
  // It fails if the folder is not empty, or not there.
  unlessDiskFails(() => {
    const entries = statOf(folder)?.isDirectory() ? entriesOf(folder) : [];
    // Deleting a file on macOS can take its `._` twin along.
    if (entries.every(isStray)) for (const { name } of entries) removeFile(childPath(folder, name));
    fs.rmdirSync(folder);
  });
}
