import { randomBytes } from 'node:crypto';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { t } from '@vscode/l10n';
import { isDiskFull } from '../core/errors';
import type { ItemKind } from '../core/items';
import { refusal } from '../core/refusals';
import { childPath, entriesOf, isRealFolder, PRIVATE_FOLDER, statOf } from '../system/files';
import { ensureFolders, writeAtomically } from '../system/writing';
import type { Category, Disposal, TrashEntry } from './store';

export const KEEPER_FOLDER = '.keeper';
export const TRASH = [KEEPER_FOLDER, 'trash'];
const shelfOf = (kind: ItemKind): string => (kind === 'leftover' ? 'files' : 'sessions');
/** Directly in the store's folder, since making a folder for them would take space. */
const DOOMED_PREFIX = '.keeper-deleting-';

/**
 * The trash of a store that is made of files: `<root>/.keeper/trash/<batch>/<shelf>/<id>`. Each move is
 * one rename, so an item is whole in one place at every moment.
 */
export class FolderTrash {
  readonly unreadable = new Map<string, unknown>();

  constructor(private readonly root: string) {}

  list(): TrashEntry[] {
    this.unreadable.clear();
    if (!isRealFolder(this.root, TRASH)) return [];
    return subfolders(path.join(this.root, ...TRASH)).flatMap((batch) => {
      const shelved = (kind: ItemKind, list: (shelf: string) => string[]): TrashEntry[] => {
        const shelf = [...TRASH, batch, shelfOf(kind)];
        const ids = isRealFolder(this.root, shelf) ? list(path.join(this.root, ...shelf)) : [];
        return ids.map((id) => ({ batch, kind, id }));
      };
      try {
        return [...shelved('session', subfolders), ...shelved('leftover', filesUnder)];
      } catch (error) {
        this.unreadable.set(batch, error);
        return [];
      }
    });
  }

  pathOf({ batch, kind, id }: TrashEntry): string {
    return path.join(this.root, ...TRASH, batch, shelfOf(kind), id);
  }

  /** Returns what moves an item out of the store. The folders of a batch are made when first needed. */
  disposer(disposal: Disposal): (source: string, item: Pick<TrashEntry, 'kind' | 'id'>) => void {
    if (disposal === 'permanent') return (source) => this.destroy(source);
    const ready = new Set<string>();
    return (source, { kind, id }) => {
      const target = this.pathOf({ batch: disposal.batch, kind, id });
      const shelf = path.dirname(target);
      if (!ready.has(shelf)) {
        makeTrashFolder(this.root);
        ensureFolders(this.root, path.relative(this.root, shelf).split(path.sep));
        ready.add(shelf);
      }
      fs.renameSync(source, target);
    };
  }

  /** A new name in the store's folder. Whatever is under it at the next `recover` is deleted. */
  scratchPath(): string {
    return childPath(this.root, DOOMED_PREFIX + randomBytes(4).toString('hex'));
  }

  /** Renames first, so that a kill cannot leave half an item under its own name. */
  destroy(source: string): void {
    let doomed = this.scratchPath();
    try {
      fs.renameSync(source, doomed);
    } catch (error) {
      // Even a new name can need a block. Deleting in place never does.
      if (!isDiskFull(error)) throw error;
      doomed = source;
    }
    try {
      removeTree(doomed);
    } catch (error) {
      // What is left of it must not hide under a name that nobody sees.
      if (doomed !== source && !statOf(source)) fs.renameSync(doomed, source);
      throw error instanceof Error ? Object.assign(error, { path: source }) : error;
    }
  }

  recover(): void {
    for (const { name } of entriesOf(this.root)) {
      if (!name.startsWith(DOOMED_PREFIX)) continue;
      try {
        removeTree(childPath(this.root, name));
      } catch {
        // It was reported when it first failed, and must not block other work.
      }
    }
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
export function makeTrashFolder(root: string): void {
  const ignoreFile = childPath(ensureFolders(root, [KEEPER_FOLDER]), '.gitignore');
  if (!statOf(ignoreFile)) writeAtomically(ignoreFile, '*\n');
  ensureFolders(root, TRASH);
}

/** Only if nothing is left in it. */
export function removeTrashFolder(root: string): void {
  if (!isRealFolder(root, [KEEPER_FOLDER])) return;
  const folder = childPath(root, KEEPER_FOLDER);
  removeIfEmpty(path.join(root, ...TRASH));
  if (entriesOf(folder).every(({ name }) => name === '.gitignore')) fs.rmSync(folder, { recursive: true });
}

export const trashCategory = (bytes: number): Category => ({
  id: 'trash',
  label: t`Trash`,
  why: t`Deleted when it expires, or when you empty it.`,
  bytes,
  listed: true,
});

/** Never overwrites. `prepare` runs before the move, once the item is known to have a place. */
export function moveInto(root: string, source: string, target: string, prepare?: () => void): void {
  ensureFolders(root, path.relative(root, path.dirname(target)).split(path.sep));
  if (statOf(target)) throw refusal('exists');
  prepare?.();
  fs.renameSync(source, target);
}

/** A read-only folder inside does not stop its owner. */
function removeTree(target: string): void {
  const unlock = (folder: string): void => {
    fs.chmodSync(folder, PRIVATE_FOLDER);
    for (const name of subfolders(folder)) unlock(childPath(folder, name));
  };
  try {
    if (fs.lstatSync(target).isDirectory()) removeFolder(target);
    else fs.unlinkSync(target);
  } catch (error) {
    if (!statOf(target)?.isDirectory()) throw error;
    unlock(target);
    fs.rmSync(target, { recursive: true });
  }
}

/** Node's own makes three times as many calls. */
function removeFolder(folder: string): void {
  for (const entry of fs.readdirSync(folder, { withFileTypes: true })) {
    if (entry.isDirectory()) removeFolder(childPath(folder, entry.name));
    else fs.unlinkSync(childPath(folder, entry.name));
  }
  fs.rmdirSync(folder);
}

const subfolders = (folder: string): string[] =>
  entriesOf(folder)
    .filter((entry) => entry.isDirectory())
    .map(({ name }) => name);

const filesUnder = (folder: string): string[] =>
  entriesOf(folder).flatMap((entry) => {
    if (!entry.isDirectory()) return entry.isFile() ? entry.name : [];
    return filesUnder(childPath(folder, entry.name)).map((file) => `${entry.name}/${file}`);
  });

function removeEmptyFolders(folder: string): void {
  for (const name of subfolders(folder)) removeEmptyFolders(childPath(folder, name));
  removeIfEmpty(folder);
}

function removeIfEmpty(folder: string): void {
  try {
    fs.rmdirSync(folder);
  } catch {
    // Not empty, or not there.
  }
}
