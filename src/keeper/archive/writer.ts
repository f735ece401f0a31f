import * as fs from 'node:fs';
import * as path from 'node:path';
import { promisify } from 'node:util';
import * as zlib from 'node:zlib';
import { t } from '@vscode/l10n';
import { asError, KeeperError, unlessDiskFails, unlessDiskFull } from '../../core/errors';
import type { Job } from '../../core/job';
import { inWholeBlocks, KIB, MIB } from '../../core/sizes';
import { spaceNow } from '../../system/disk';
import { removeFile } from '../../system/entries';
import { statOf } from '../../system/files';
import { openToAppend, syncFolder, temporaryNameFor, writeAtomically, writeInBackground } from '../../system/writing';
import { makePrivateFolder } from '../records/record-file';
import { StoreRecords } from '../records/store-records';
import { copyOf, filesOf } from './copies';
import type { Copy } from './copy';
import {
  COPIES,
  encodeCopy,
  isSoundFile,
  partFile,
  PARTS,
  partsOf,
  readChecked,
  sha256,
  type Manifest,
} from './copy-file';
import { Cutter } from './cutting';
import { Inventory, type CopyRecord } from './inventory';
import { archiveFolder } from './label';
import { README, README_FILE } from './readme';
import { removeCopies } from './removing';

const compress = promisify(zlib.brotliCompress);
/** Level 5 saves another 6% in half as much time again. A picture's letters shrink only by their frequency. */
export const QUALITY = { text: 4, picture: 1 };
/** Compressing runs in other threads. This many parts may wait for it, which bounds the memory. */
const PARTS_IN_FLIGHT = 4;
/** Copying leaves the agent this much of the disk, or a tenth of a small one. */
const RESERVE_BYTES = 500 * MIB;

/** Adds copies to a store's archive. The caller holds the store's lock until it has called `finish`. */
export class ArchiveWriter {
  readonly folder: string;
  private readonly inventory: Inventory;
  private listed: Map<string, number> | undefined;
  private readonly written = new Map<string, Promise<number>>();
  private readonly inFlight = new Set<Promise<unknown>>();
  private readonly replaced: Copy[] = [];
  private room = Infinity;
  private marker: string | undefined;
  private hasLooseParts = false;

  /** With `makesRoom`, each original is about to leave this very disk, so all of it may be used. */
  constructor(
    private readonly records: StoreRecords,
    private readonly makesRoom = false,
  ) {
    this.folder = archiveFolder(records);
    this.inventory = Inventory.of(records);
    this.inventory.assertWritable();
  }

  /** The size of each part that was there, by the inventory. */
  private get earlier(): Map<string, number> {
    return (this.listed ??= new Map([...this.inventory.copies.values()].flatMap(({ sizes }) => Object.entries(sizes))));
  }

  /** `make` stores its parts with `keep`, and can read them once `stored` has settled. The `replaced` copy goes in `finish`. */
  async add(
    make: (keep: Keep, stored: () => Promise<unknown>) => Promise<{ manifest: Manifest; replaced?: Copy }>,
  ): Promise<Copy> {
    const own = new Map<string, Promise<number>>();
    let failure: Error | undefined;
    const keep: Keep = async (bytes, isPicture) => {
      const hash = sha256(bytes);
      while (this.inFlight.size >= PARTS_IN_FLIGHT) await Promise.race(this.inFlight);
      const stored = this.storePart(partFile(hash), bytes, isPicture);
      if (stored) own.set(partFile(hash), stored);
      stored?.catch((error: unknown) => (failure ??= asError(error)));
      if (failure) throw failure;
      return hash;
    };
    try {
      const { manifest, replaced } = await make(keep, () => Promise.all(own.values()));
      await Promise.all(own.values());
      const parts = partsOf(manifest);
      const sizes: CopyRecord['sizes'] = {};
      for (const part of parts)
        sizes[part] = await (this.written.get(part) ?? this.earlier.get(part) ?? this.sizeOf(part) ?? 0);
      if (own.size > 0) syncFolder(path.join(this.folder, PARTS));
      const { file, bytes } = encodeCopy(manifest);
      sizes[file] = await this.write(file, bytes, QUALITY.text);
      // A part that was not written now is only as sure as the copy that it came from.
      const verifiedAt = parts.every((part) => this.written.has(part)) ? Date.now() : (replaced?.verifiedAt ?? null);
      const record = { file, generation: manifest.generation, label: manifest.label, sizes, verifiedAt };
      // If its line cannot be written, the copy is adopted later.
      unlessDiskFails(() =>
        this.inventory.note(
          { add: record },
          ...[...own.keys()].filter((part) => this.inventory.damaged.has(part)).map((mended) => ({ mended })),
        ),
      );
      if (replaced) this.replaced.push(replaced);
      return copyOf(this.records, record);
    } catch (error) {
      await Promise.allSettled(own.values());
      this.hasLooseParts = true;
      throw error;
    }
  }

  /** Takes over a copy from the archive in `source`, or mends our own. Only what is missing or damaged here is written. */
  async take(source: string, copy: Copy, job: Job): Promise<void> {
    const { file, generation, label } = copy;
    if (!label) return;
    const sizes: CopyRecord['sizes'] = {};
    try {
      for (const name of filesOf(copy)) {
        await job.pause();
        if (name === file && this.marker && Object.keys(sizes).length > 0) syncFolder(path.join(this.folder, PARTS));
        if (!this.written.has(name) && !isSoundFile(this.folder, name))
          this.written.set(name, this.put(name, readChecked(source, name).packed));
        await this.written.get(name);
        sizes[name] = this.sizeOf(name) ?? 0;
      }
    } catch (error) {
      this.hasLooseParts = true;
      throw error;
    }
    const at = Date.now();
    this.inventory.note({ add: { file, generation, label, sizes, verifiedAt: at } }, { verified: { file, at } });
  }

  /** Makes the copies so far last through a power cut. */
  flush(): void {
    if (this.marker) syncFolder(path.join(this.folder, COPIES));
  }

  /** Deletes the copies that were replaced, and what a failure has left. If that fails, the next run does it. */
  finish(): void {
    const { marker, records } = this;
    if (marker === undefined) return;
    unlessDiskFails(() => {
      this.flush();
      removeCopies(records, this.replaced.splice(0), { sweeps: this.hasLooseParts });
      removeFile(marker);
      Inventory.of(records).rewrite({ onlyIfLong: true });
    });
    this.marker = undefined;
    // A part that was loose has gone.
    for (const file of this.hasLooseParts ? this.written.keys() : [])
      if (this.sizeOf(file) === undefined) this.written.delete(file);
  }

  private sizeOf(file: string): number | undefined {
    return statOf(path.join(this.folder, file))?.size;
  }

  /** Nothing if a sound copy has this part already. */
  private storePart(file: string, bytes: Buffer, isPicture: boolean): Promise<number> | undefined {
    const isSound = this.earlier.has(file) && !this.inventory.damaged.has(file);
    if (this.written.has(file) || (isSound && this.sizeOf(file) === this.earlier.get(file)))
      return this.written.get(file);
    const stored = this.write(file, bytes, isPicture ? QUALITY.picture : QUALITY.text);
    const settled: Promise<unknown> = stored
      .catch(() => this.written.delete(file))
      .finally(() => this.inFlight.delete(settled));
    this.inFlight.add(settled);
    this.written.set(file, stored);
    return stored;
  }

  /** Compresses the bytes, and reads them back. Gives the file's size. */
  private async write(file: string, bytes: Buffer, quality: number): Promise<number> {
    const { BROTLI_PARAM_QUALITY, BROTLI_PARAM_SIZE_HINT } = zlib.constants;
    const chunkSize = Math.max(bytes.length, KIB);
    const packed = await compress(bytes, {
      chunkSize,
      params: { [BROTLI_PARAM_QUALITY]: quality, [BROTLI_PARAM_SIZE_HINT]: bytes.length },
    });
    const target = path.join(this.folder, file);
    if (!zlib.brotliDecompressSync(packed, { chunkSize }).equals(bytes))
      throw new KeeperError('not-verified', t`The new archive does not match the session's files: ${target}`);
    return this.put(file, packed);
  }

  /** Flushes the file before it gets its name. */
  private async put(file: string, packed: Buffer): Promise<number> {
    const target = path.join(this.folder, file);
    this.begin();
    const taken = inWholeBlocks(packed.length);
    if (taken > this.room) throw noRoomToCopy(this.records);
    this.room -= taken;
    await writeInBackground(target, packed, temporaryNameFor(path.join(this.folder, 'new')));
    return packed.length;
  }

  private begin(): void {
    const { folder, records } = this;
    if (this.marker) return;
    this.room = this.makesRoom ? Infinity : roomForCopies(records);
    if (this.room <= 0) throw noRoomToCopy(records);
    const readme = path.join(folder, README_FILE);
    if (![COPIES, PARTS, README_FILE].every((name) => statOf(path.join(folder, name)))) {
      for (const name of [COPIES, PARTS]) makePrivateFolder(path.join(folder, name));
      // A new folder lasts through a power cut only once the one above it is flushed.
      for (let above = folder; above !== path.dirname(records.dataFolder); above = path.dirname(above))
        syncFolder(above);
      unlessDiskFails(() => syncFolder(path.dirname(records.dataFolder)));
      unlessDiskFull(() => writeAtomically(readme, README));
    }
    const marker = temporaryNameFor(path.join(folder, 'unfinished'));
    fs.closeSync(openToAppend(marker).fd);
    this.marker = marker;
  }
}

/** Also after a failure, the writer is finished. The caller holds the store's lock. */
export async function withWriter<T>(
  records: StoreRecords,
  use: (writer: ArchiveWriter) => Promise<T>,
  { makesRoom = false } = {},
): Promise<T> {
  const writer = new ArchiveWriter(records, makesRoom);
  return use(writer).finally(() => writer.finish());
}

export type Keep = ConstructorParameters<typeof Cutter>[0];

/** How much copies may still take. */
export function roomForCopies({ dataFolder }: Pick<StoreRecords, 'dataFolder'>): number {
  const disk = spaceNow(dataFolder);
  return disk ? disk.freeBytes - Math.min(RESERVE_BYTES, disk.totalBytes / 10) : Infinity;
}

const noRoomToCopy = (records: StoreRecords): KeeperError =>
  new KeeperError(
    spaceNow(records.dataFolder)?.freeBytes === 0 ? 'disk-full' : 'low-disk',
    t`Copying has stopped, so that agents still have room to write. Free some space on the disk of ${archiveFolder(records)}.`,
  );
