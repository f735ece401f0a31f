import * as fs from 'node:fs';
import * as path from 'node:path';
import * as z from 'zod';
import { newerFormat, unlessDiskFails } from '../../core/errors';
import { MIB } from '../../core/sizes';
import { compiled } from '../../system/compiled';
import { parseJson, readTextOrNothing, stampOf, statOf, withFile } from '../../system/files';
import { openToAppend, writeAtomically } from '../../system/writing';
import { StoreRecords } from '../records/store-records';
import { ARCHIVE_VERSION, archiveFolder, labelSchema } from './label';

// What the archive should hold. It lies outside the archive, so that a deleted copy is noticed. A copy is recorded after
// it is written, and struck off before it is deleted: a kill then leaves only a copy that is not listed, which we adopt.

const MAX_BYTES = 500 * MIB;

const fileName = z.string().regex(/^(copies\/[^/\\]+@[\da-f-]+|parts\/[\da-f]{64})$/);
const recordSchema = z.object({
  /** The copy's own file. */
  file: fileName,
  generation: z.number(),
  label: labelSchema,
  /** The size on disk of that file, and of each part that it names. */
  sizes: z.record(fileName, z.number()),
  /** When all of them were last read and found sound. */
  verifiedAt: z.number().nullable(),
});
export type CopyRecord = z.infer<typeof recordSchema>;

const lineSchema = compiled(
  z.object({
    version: z.literal(ARCHIVE_VERSION),
    add: recordSchema.optional(),
    remove: fileName.optional(),
    verified: z.object({ file: fileName, at: z.number() }).optional(),
    damaged: fileName.optional(),
    mended: fileName.optional(),
  }),
);
type Line = Omit<z.infer<typeof lineSchema>, 'version'>;

export const inventoryPath = (records: StoreRecords): string => records.pathOf('inventory.jsonl');

const textOf = (lines: readonly Line[]): string =>
  lines.map((line) => `${JSON.stringify({ version: ARCHIVE_VERSION, ...line })}\n`).join('');

export class Inventory {
  /** By the copy's own file. */
  readonly copies = new Map<string, CopyRecord>();
  readonly damaged = new Set<string>();
  private lines = 0;
  private isNewer = false;

  /** A line that cannot be read is passed over, and its copy is adopted again. */
  private constructor(private readonly records: StoreRecords) {
    for (const text of readTextOrNothing(inventoryPath(records), MAX_BYTES).split('\n').filter(Boolean)) {
      this.isNewer ||= Number(/^\{"version":(\d+)/.exec(text)?.[1]) > ARCHIVE_VERSION;
      this.apply(lineSchema.safeParse(parseJson(text)).data ?? {});
    }
  }

  static of(records: StoreRecords): Inventory {
    const stamp = stampOf(statOf(inventoryPath(records)));
    return (
      records.catalog.recall<Inventory>('inventory', stamp) ??
      records.catalog.remember('inventory', stamp, new Inventory(records))
    );
  }

  assertWritable(): void {
    if (this.isNewer) throw newerFormat(inventoryPath(this.records));
  }

  note(...lines: Line[]): void {
    this.assertWritable();
    if (lines.length === 0) return;
    const opened = openToAppend(inventoryPath(this.records));
    const { stats } = opened;
    // Beginning with a line's end keeps these lines apart from one that a kill has torn.
    withFile(opened, (fd) => fs.writeFileSync(fd, `\n${textOf(lines)}`));
    for (const line of lines) this.apply(line);
    if (stats.size === 0 || this.records.catalog.recall('inventory', stampOf(stats)) === this) this.rememberAsCurrent();
  }

  /** Leaves out all that no longer holds, such as the titles of deleted copies. The caller holds the store's lock. */
  rewrite({ onlyIfLong = false } = {}): void {
    this.assertWritable();
    if (this.lines <= (onlyIfLong ? 2 * this.copies.size + 10 : this.copies.size)) return;
    const copies = [...this.copies.values()];
    const damaged = [...this.damaged].filter((file) => copies.some(({ sizes }) => file in sizes));
    writeAtomically(
      inventoryPath(this.records),
      textOf([...copies.map((add) => ({ add })), ...damaged.map((file) => ({ damaged: file }))]),
    );
    this.lines = copies.length + damaged.length;
    this.rememberAsCurrent();
  }

  private rememberAsCurrent(): void {
    this.records.catalog.remember('inventory', stampOf(statOf(inventoryPath(this.records))), this);
  }

  private apply({ add, remove, verified, damaged, mended }: Line): void {
    this.lines += 1;
    if (add) this.copies.set(add.file, add);
    if (remove) this.copies.delete(remove);
    if (damaged) this.damaged.add(damaged);
    if (mended) this.damaged.delete(mended);
    const sound = verified && this.copies.get(verified.file);
    if (!sound) return;
    this.copies.set(sound.file, { ...sound, verifiedAt: verified.at });
    for (const file of Object.keys(sound.sizes)) this.damaged.delete(file);
  }
}

/** Whichever command finds damage notes it, so that the copy no longer counts. */
export const noteDamage = (records: StoreRecords, file: string): void =>
  unlessDiskFails(() => {
    const inventory = Inventory.of(records);
    if (!inventory.damaged.has(file) && statOf(path.join(archiveFolder(records), file)))
      inventory.note({ damaged: file });
  });
