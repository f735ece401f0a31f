import { randomBytes } from 'node:crypto';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { isDiskFull } from '../core/errors';
import type { ItemKind } from '../core/items';
import { refusal } from '../core/refusals';
import { childPath, ensureFolders, entriesOf, isRealFolder, statOf, writeAtomically } from '../system/files';
import type { Disposal, TrashEntry } from './store';

export const KEEPER_FOLDER = '.keeper';
const TRASH = [KEEPER_FOLDER, 'trash'];
const SHELVES: Record<ItemKind, string> = { session: 'sessions', leftover: 'files' };
/** Directly in the store's folder, since making a folder for them would take space. */
const DOOMED_PREFIX = '.keeper-deleting-';

/**
 * The trash of a store that is made of files: `<root>/.keeper/trash/<batch>/<shelf>/<id>`. Each move is
 * one rename, so an item is whole in one place at every moment.
 */
export class FolderTrash {
  constructor(private readonly root: string) {}

  list(): TrashEntry[] {
    if (!isRealFolder(this.root, TRASH)) return [];
    return subfolders(path.join(this.root, ...TRASH)).flatMap((batch) => {
      const shelved = (kind: ItemKind, list: (shelf: string) => string[]): TrashEntry[] => {
        const shelf = [...TRASH, batch, SHELVES[kind]];
        const ids = isRealFolder(this.root, shelf) ? list(path.join(this.root, ...shelf)) : [];
        return ids.map((id) => ({ batch, kind, id }));
      };
      return [...shelved('session', subfolders), ...shelved('leftover', filesUnder)];
    });
  }

  pathOf({ batch, kind, id }: TrashEntry): string {
    return path.join(this.root, ...TRASH, batch, SHELVES[kind], id);
  }

  /** Returns what moves an item out of the store. The folders of a batch are made when first needed. */
  disposer(disposal: Disposal): (source: string, item: Pick<TrashEntry, 'kind' | 'id'>) => void {
    if (disposal === 'permanent') return (source) => this.destroy(source);
    const ready = new Set<string>();
    return (source, { kind, id }) => {
      const target = this.pathOf({ batch: disposal.batch, kind, id });
      const shelf = path.dirname(target);
      if (!ready.has(shelf)) {
        this.hideFromGit();
        ensureFolders(this.root, path.relative(this.root, shelf).split(path.sep));
        ready.add(shelf);
      }
      fs.renameSync(source, target);
    };
  }

  /** `prepare` runs while the item is still in the trash, once it is known to have a place. */
  restore(entry: TrashEntry, target: string, prepare?: () => void): void {
    ensureFolders(this.root, path.relative(this.root, path.dirname(target)).split(path.sep));
    if (statOf(target)) throw refusal('exists');
    prepare?.();
    fs.renameSync(this.pathOf(entry), target);
  }

  /** Renames first, so that a kill cannot leave half an item under its own name. */
  destroy(source: string): void {
    let doomed = childPath(this.root, DOOMED_PREFIX + randomBytes(4).toString('hex'));
    try {
      fs.renameSync(source, doomed);
    } catch (error) {
      // Even a new name can need a block. Deleting in place never does.
      if (!isDiskFull(error)) throw error;
      doomed = source;
    }
    fs.rmSync(doomed, { recursive: true });
  }

  recover(): void {
    for (const { name } of entriesOf(this.root)) {
      if (!name.startsWith(DOOMED_PREFIX)) continue;
      try {
        fs.rmSync(childPath(this.root, name), { recursive: true });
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
      removeIfEmpty(childPath(folder, SHELVES.session));
      if (isRealFolder(folder, [SHELVES.leftover])) removeEmptyFolders(childPath(folder, SHELVES.leftover));
      removeIfEmpty(folder);
    }
  }

  private hideFromGit(): void {
    const ignoreFile = childPath(ensureFolders(this.root, [KEEPER_FOLDER]), '.gitignore');
    if (!statOf(ignoreFile)) writeAtomically(ignoreFile, '*\n');
  }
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
