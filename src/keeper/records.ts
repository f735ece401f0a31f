import { createHash } from 'node:crypto';
import * as path from 'node:path';
import * as z from 'zod';
import { indexById, ITEM_KINDS } from '../core/items';
import type { StoreRef } from '../stores/store';
import { entriesOf } from '../system/files';
import { RecordFile } from './record-file';

const time = z.iso.datetime();

const identitySchema = z.object({ kind: z.string(), root: z.string(), name: z.string() });
const pinsSchema = z.object({
  pins: z.array(z.object({ id: z.string(), reason: z.string().nullable(), pinnedAt: time })),
});
const answersSchema = z.looseObject({ ownerMayDelete: z.boolean().optional() });
const removalSchema = z.object({
  removedAt: time,
  expiresAt: time,
  items: z.array(
    z.object({ id: z.string(), kind: z.enum(ITEM_KINDS), bytes: z.number().nullable(), reasons: z.array(z.string()) }),
  ),
});

export type PinRecord = z.infer<typeof pinsSchema>['pins'][number];
export type Answers = z.infer<typeof answersSchema>;
export type RemovalRecord = z.infer<typeof removalSchema>;

/** What the data folder holds about one store. See docs/formats.md. */
export class StoreRecords {
  readonly folder: string;
  readonly identity: RecordFile<StoreRef>;
  readonly answers: RecordFile<Answers>;
  private readonly pinFile: RecordFile<z.infer<typeof pinsSchema>>;
  private readonly removals = new Map<string, RecordFile<RemovalRecord>>();

  constructor(dataFolder: string, store: StoreRef) {
    const key = createHash('sha256').update(store.root).digest('hex').slice(0, 24);
    this.folder = path.join(dataFolder, 'stores', key);
    this.identity = new RecordFile(this.pathOf('store.json'), identitySchema);
    this.answers = new RecordFile(this.pathOf('answers.json'), answersSchema);
    this.pinFile = new RecordFile(this.pathOf('pins.json'), pinsSchema);
  }

  pathOf(...names: string[]): string {
    return path.join(this.folder, ...names);
  }

  pins(): Map<string, PinRecord> {
    return indexById(this.pinFile.read()?.pins ?? []);
  }

  savePins(pins: ReadonlyMap<string, PinRecord>): void {
    this.pinFile.write({ pins: [...pins.values()] });
  }

  answer(answers: Answers): void {
    this.answers.write({ ...this.answers.read(), ...answers });
  }

  removal(batch: string): RecordFile<RemovalRecord> {
    const file = this.removals.get(batch) ?? new RecordFile(this.pathOf('removals', `${batch}.json`), removalSchema);
    this.removals.set(batch, file);
    return file;
  }

  recordedBatches(): string[] {
    return entriesOf(this.pathOf('removals')).flatMap(({ name }) => /^([^.].*)\.json$/.exec(name)?.[1] ?? []);
  }
}
