import * as path from 'node:path';
import { t } from '@vscode/l10n';
import { KeeperError, unlessDiskFails } from '../../core/errors';
import type { Job } from '../../core/job';
import { inWholeBlocks } from '../../core/sizes';
import { removeFile } from '../../system/entries';
import { readBytes, stampOf, statOf, unlessMissing } from '../../system/files';
import {
  ensureFolders,
  removeStaleTemporaries,
  syncFolder,
  writeAtomically,
  writeInBackground,
} from '../../system/writing';
import { filesOf, namesIn } from '../archive/copies';
import type { Copy } from '../archive/copy';
import { COPIES, idOfCopyFile, PARTS, partsOf, readChecked, readManifest } from '../archive/copy-file';
import { archiveFolder } from '../archive/label';
import { README, README_FILE } from '../archive/readme';
import { roomForCopies } from '../archive/writer';
import type { RecordFile } from '../records/record-file';
import { StoreRecords } from '../records/store-records';

/** Copies a record into a folder, unless that has the same. If the record is missing or damaged, the folder keeps its own. */
export function copyRecord(record: Pick<RecordFile<object>, 'path' | 'peek'>, folder: string): void {
  const file = record.path;
  if (!record.peek()) return;
  const [bytes, sent] = [file, path.join(folder, path.basename(file))].map((each) =>
    unlessMissing(() => readBytes(each, Infinity)),
  );
  if (bytes && !sent?.equals(bytes)) writeAtomically(path.join(folder, path.basename(file)), bytes);
}

export const shelfFolderOf = (own: string, id: string): string => archiveFolder(new StoreRecords(own, id));

/** Differs once a file has come or gone there. */
export const shelfStampOf = (own: string, id: string): string =>
  [COPIES, PARTS].map((kind) => stampOf(statOf(path.join(shelfFolderOf(own, id), kind)))).join();

/** One store's archive in the second place, known by the names of its files. The caller holds the lock on it. */
export class Shelf {
  /** These are never saved, since they are not among the open records. */
  readonly records: StoreRecords;
  readonly folder: string;
  readonly files = new Set<string>();
  private readonly sent = new Map<string, Promise<void>>();
  private room: number | undefined;

  constructor(own: string, id: string) {
    this.records = new StoreRecords(own, id);
    this.folder = archiveFolder(this.records);
    for (const kind of [COPIES, PARTS]) {
      removeStaleTemporaries(path.join(this.folder, kind));
      for (const name of namesIn(path.join(this.folder, kind))) this.files.add(`${kind}/${name}`);
    }
  }

  /** A sync client's conflict files are no copies. */
  get copies(): { id: string; file: string }[] {
    return [...this.files].flatMap((file) => {
      const id = file.startsWith(COPIES) ? idOfCopyFile(path.posix.basename(file)) : undefined;
      return id === undefined ? [] : { id, file };
    });
  }

  has(copy: Copy): boolean {
    return filesOf(copy).every((file) => this.files.has(file));
  }

  /** It never makes this machine's folder itself, which is missing if the disk has gone meanwhile. */
  prepare(): void {
    const { dataFolder, folder } = this.records;
    for (const kind of [COPIES, PARTS])
      ensureFolders(dataFolder, path.relative(dataFolder, path.join(this.folder, kind)).split(path.sep));
    for (const each of [folder, this.folder]) removeStaleTemporaries(each);
    if (!statOf(path.join(this.folder, README_FILE))) writeAtomically(path.join(this.folder, README_FILE), README);
  }

  /** Each file is checked against its name first, so that damage never spreads. */
  async receive(source: string, copy: Copy, job: Job): Promise<void> {
    const missing = filesOf(copy).filter((file) => !this.files.has(file));
    for (const file of missing) {
      await job.pause();
      if (file === copy.file && missing.length > 1) this.flush(PARTS);
      // Copies that are sent at the same time can share a part.
      if (!this.sent.has(file)) this.sent.set(file, this.write(source, file));
      await this.sent.get(file);
    }
  }

  private async write(source: string, file: string): Promise<void> {
    const { packed } = readChecked(source, file);
    this.room = (this.room ?? roomForCopies(this.records)) - inWholeBlocks(packed.length);
    if (this.room < 0)
      throw new KeeperError('low-disk', t`Too little space is left on the disk of ${this.records.dataFolder}.`);
    await writeInBackground(path.join(this.folder, file), packed);
    this.files.add(file);
  }

  /** Deletes these copies, and then every part that neither the others nor our `own` copies name. */
  remove(going: readonly string[], own: readonly Copy[]): void {
    if (going.length > 0) this.flush(COPIES);
    for (const file of going) this.delete(file);
    const named = new Set(own.flatMap(({ label, sizes }) => (label ? Object.keys(sizes) : [])));
    const loose = new Set([...this.files].filter((file) => /^parts\/[\da-f]{64}$/.test(file) && !named.has(file)));
    // This throws at a copy that cannot be read, since any part may be that one's.
    for (const { file } of loose.size > 0 ? this.copies : [])
      if (!named.has(file)) for (const part of partsOf(readManifest(this.folder, file))) loose.delete(part);
    for (const file of loose) this.delete(file);
  }

  /** Some network drives cannot flush a folder. */
  flush(kind: string): void {
    unlessDiskFails(() => syncFolder(path.join(this.folder, kind)));
  }

  private delete(file: string): void {
    removeFile(path.join(this.folder, file));
    this.files.delete(file);
  }
}
