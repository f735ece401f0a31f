import { randomBytes } from 'node:crypto';
import * as path from 'node:path';
import { errorCode, isDiskFull, unlessDiskFails } from '../../core/errors';
import { refusal } from '../../core/wording/refusals';
import { removeFile, removeTree, rename } from '../../system/entries';
import { childPath, entriesOf, isPlainPath, isRealFolder, statOf } from '../../system/files';
import { ensureFolders, writeAtomically, writerOf } from '../../system/writing';
import { FILES, LOG, NOTE, noteBytes, notItsFile, readNote, type BundleNote } from './bundle';
import { makeTrashFolder, TRASH, type Dispose } from './folder-trash';
import type { Layout } from './layout';
import type { SessionFiles } from './measuring';
import { foldersAbove, membersAt } from './members';
import { isStrayFile } from './strays';

// Several renames cannot be one step. So a session passes through a bundle with a telling name, and whatever a kill
// or a failure leaves in such a bundle goes into the store. That takes back a removal, and finishes a restore.

const MOVING_PREFIX = '.keeper-moving-';

/** The database that a side file belongs to. It is damaged by losing its own, and by getting another one's. */
export const databaseOf = (name: string): string | undefined => /^(.+\.sqlite)-(wal|shm)$/.exec(name)?.[1];

/** The names of a session's files and folders that exist, without passing a link. The log comes first. */
export const presentNames = (root: string, { log, others }: SessionFiles): string[] =>
  [log ?? [], others].flat().filter((name) => statOf(path.join(root, name)) && isRealFolder(root, foldersAbove(name)));

/** Whether any of a session's own files is in it. */
export function holdsFiles(bundle: string): boolean {
  for (const { name, type } of membersAt(bundle, ''))
    if (type !== 'directory' && name !== NOTE && !isStrayFile(name) && writerOf(name) === undefined) return true;
  return false;
}

export class Mover {
  constructor(
    private readonly root: string,
    private readonly layout: Pick<Layout, 'owns' | 'isId'>,
  ) {}

  unfinished(): string[] {
    return entriesOf(this.root).flatMap((entry) =>
      entry.isDirectory() && entry.name.startsWith(MOVING_PREFIX) ? childPath(this.root, entry.name) : [],
    );
  }

  /** Takes all of a session's files out of the store, or none. */
  takeOut(files: SessionFiles, note: Omit<BundleNote, 'version'>, dispose: Dispose, isForGood: boolean): void {
    const { root } = this;
    const [names, item] = [presentNames(root, files), { kind: 'session', id: files.id } as const];
    const bundle = this.newBundlePath();
    try {
      ensureFolders(root, [path.basename(bundle)]);
      writeAtomically(childPath(bundle, NOTE), noteBytes(note));
      for (const name of names) {
        const inside = name === files.log ? LOG : `${FILES}/${name}`;
        ensureFolders(bundle, foldersAbove(inside));
        rename(path.join(root, name), path.join(bundle, inside));
      }
      dispose(bundle, item);
    } catch (error) {
      this.settle(bundle);
      if (!isForGood || !isDiskFull(error)) throw error;
      // A deletion must work without room for a bundle. The log goes last, so that a kill leaves the rest listed.
      for (const name of presentNames(root, files).toReversed()) dispose(path.join(root, name), item);
    }
  }

  /**
   * Throws unless the bundle is this session's, and each of its files has a free place that the session could own.
   * A stray file that has no such place is deleted.
   */
  check(bundle: string, id: string): BundleNote {
    const note = readNote(bundle);
    const taken = (name: string, isFolder: boolean): boolean => {
      if (!isPlainPath(name) || !(isFolder || this.layout.owns(id, name))) throw notItsFile(name);
      return !isFolder && statOf(path.join(this.root, name)) !== undefined;
    };
    let isAnyTaken = false;
    const unwanted: string[] = [];
    for (const { name, type, path: file } of membersAt(childPath(bundle, FILES), '')) {
      if (type === 'file' && isStrayFile(name)) {
        if (!isPlainPath(name) || !this.layout.owns(id, name) || taken(name, false)) unwanted.push(file);
      } else if (name !== '' && taken(name, type === 'directory')) isAnyTaken = true;
    }
    const log = statOf(childPath(bundle, LOG));
    if (log && taken(note.log ?? '', false)) isAnyTaken = true;
    if (log?.isFile() === false) throw notItsFile(LOG);
    if (note.id !== id || !this.layout.isId(id)) throw notItsFile(note.id);
    if (isAnyTaken) throw refusal('exists');
    for (const file of unwanted) removeFile(file);
    return note;
  }

  /** Puts all of a checked bundle's files in their places, or none. */
  putBack(bundle: string): void {
    const renames: [from: string, to: string][] = [];
    const renameAndNote = (from: string, to: string): void => {
      rename(from, to);
      renames.unshift([from, to]);
    };
    const moving = this.newBundlePath();
    try {
      renameAndNote(bundle, moving);
      this.unbundle(moving, renameAndNote);
    } catch (error) {
      unlessDiskFails(() => renames.forEach(([from, to]) => rename(to, from)));
      throw error;
    }
    this.settle(moving);
  }

  recover(): void {
    for (const bundle of this.unfinished()) this.settle(bundle);
  }

  private newBundlePath(): string {
    return childPath(this.root, MOVING_PREFIX + randomBytes(4).toString('hex'));
  }

  /** What cannot be settled now stays where it is, and the scan reports it. */
  private settle(bundle: string): void {
    try {
      if (holdsFiles(bundle)) {
        this.check(bundle, readNote(bundle).id);
        this.unbundle(bundle, rename);
      }
      removeTree(bundle);
    } catch (error) {
      if (errorCode(error) === 'exists') unlessDiskFails(() => this.shelve(bundle));
    }
  }

  /** The agent has made a file of the same name meanwhile. Trash that has no record never expires. */
  private shelve(bundle: string): void {
    makeTrashFolder(this.root);
    const batch = `interrupted-${path.basename(bundle).slice(MOVING_PREFIX.length)}`;
    rename(bundle, childPath(ensureFolders(this.root, [...TRASH, batch, 'sessions']), readNote(bundle).id));
  }

  /** The log goes last, so the agent never finds a session whose other files are still on their way. */
  private unbundle(bundle: string, moveEntry: (from: string, to: string) => void): void {
    const { log } = readNote(bundle);
    const moveFrom = (folder: string, above: string[]): void => {
      for (const { name } of statOf(folder)?.isDirectory() ? entriesOf(folder) : [])
        move(childPath(folder, name), [...above, name]);
    };
    const move = (from: string, names: string[]): void => {
      const target = path.join(ensureFolders(this.root, names.slice(0, -1)), ...names.slice(-1));
      const there = statOf(target);
      if (!there) moveEntry(from, target);
      else if (there.isDirectory() && statOf(from)?.isDirectory()) moveFrom(from, names);
      else throw refusal('exists');
    };
    moveFrom(childPath(bundle, FILES), []);
    if (log !== null && statOf(childPath(bundle, LOG))) move(childPath(bundle, LOG), log.split('/'));
  }
}
