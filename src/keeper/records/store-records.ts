import * as path from 'node:path';
import * as z from 'zod';
import { maskSecrets } from '../../core/backfill/secrets';
import { unlessDiskFails } from '../../core/errors';
import { indexById, ITEM_KINDS } from '../../core/items';
import { isoTime, parseTime } from '../../core/times';
import { entriesOf } from '../../system/files';
import { Catalog } from './catalog';
import { RecordFile, type RecordOptions } from './record-file';

export const time = z.iso.datetime();
export const policySchema = z.record(z.string(), z.number().nullable());
export const itemSchema = z.object({
  id: z.string(),
  kind: z.enum(ITEM_KINDS),
  bytes: z.number().nullable(),
  reasons: z.array(z.string()),
  title: z.string().optional(),
  holder: z.string().optional(),
  rows: z.record(z.string(), z.number()).optional(),
});

/** A title comes from a prompt, which may hold a key, and our records outlive the session. */
export const withMaskedTitle = <T extends { title?: string }>(item: T): T =>
  item.title === undefined ? item : { ...item, title: maskSecrets(item.title) };

const settings = z.record(z.string(), z.unknown());
/** `mainProject` is where a worktree's project lies in the main work tree, which git forgets once the worktree is gone. */
const signsSchema = z
  .object({
    folder: z.string(),
    project: z.string(),
    remote: z.string(),
    mainProject: z.string(),
    isWholeDrive: z.boolean(),
  })
  .partial();
const identitySchema = z.object({
  /** Where it was last seen. */
  store: z.object({ kind: z.string(), root: z.string(), name: z.string() }),
  formerRoots: z.array(z.string()).optional(),
  /** The records that were joined into these. Caches and the second place may still have things under those ids. */
  formerIds: z.array(z.string().regex(/^\w+$/)).optional(),
  signs: signsSchema.optional(),
  /** The id that we wrote into the store. */
  mark: z.string().optional(),
  /** The records that hold something which the user chose to keep, so that their loss is noticed. */
  expects: z.array(z.string()).optional(),
  /** The records of the store that this one was copied from, or whose path it took. */
  successorOf: z.string().optional(),
  /** The user has stopped managing it. Only its archive or its backfill is left. */
  left: z.boolean().optional(),
  /** We came across it, and the user has never opened or named it. */
  found: z.boolean().optional(),
  /** The user took it off the list while it was gone. */
  dropped: z.boolean().optional(),
  /** The editor's last settings for this store, for other windows and the command line to use. */
  editor: z.object({ limits: settings, schedule: settings, trusted: z.boolean() }).optional(),
});
/** People and scripts edit the pins file, so any unambiguous time format is accepted. */
const anyClearTime = z.string().transform(parseTime).pipe(z.number()).transform(isoTime);
const pinsSchema = z.object({
  pins: z.array(
    z.object({
      id: z.string(),
      reason: z.string().nullable(),
      pinnedAt: anyClearTime,
      isAutomatic: z.boolean().optional(),
    }),
  ),
});
const answersSchema = z.looseObject({
  ownerMayDelete: z.boolean().optional(),
  keepEverything: z.boolean().optional(),
  /** Any value is a decision, but only `true` is on. */
  autoPrune: z.unknown().optional(),
  snoozedUntil: time.optional().catch(undefined),
  /** `lapsed` if it was given for a store that may not be this one. Its limits still apply to a prune by hand. */
  approved: z
    .object({ policy: policySchema, by: z.enum(['editor', 'cli']), at: time, lapsed: z.boolean().optional() })
    .optional(),
  /** The key of this store's entry in the editor's `storeLimits` setting. */
  limitsKey: z.string().optional().catch(undefined),
  /** The records of stores that the user says are not this one. */
  notRelinked: z.array(z.string()).optional().catch(undefined),
  /** The projects' files to which the user has added memories from this store, for Forget to name. */
  rulesFiles: z.array(z.string()).optional().catch(undefined),
});
const sparedSchema = z.object({ items: z.array(z.object({ id: z.string(), until: time })) });
const parentsSchema = z.object({
  links: z.array(z.object({ id: z.string(), startedAt: z.number(), parentId: z.string() })),
});
/** The pins and the copies of version 1 that an import has brought, so that the next one does not bring them again. */
const importedSchema = z.object({ keys: z.array(z.string()) });
/** `copied` if the archive held all of the session when it was removed. For a database, `copyStamp` says in which copy. */
const trashedSchema = itemSchema.extend({ copied: z.boolean().optional(), copyStamp: z.string().optional() });
const removalSchema = z.object({
  removedAt: time,
  expiresAt: time,
  boot: z.object({ id: z.string(), at: z.number() }).optional(),
  /** While only the clock says that it is due: how long the system must still run, as of that uptime. */
  overdue: z.object({ uptime: z.number(), leftMs: z.number() }).optional(),
  items: z.array(trashedSchema),
});

export type Signs = z.infer<typeof signsSchema>;
export type Identity = z.infer<typeof identitySchema>;
export type PinRecord = z.infer<typeof pinsSchema>['pins'][number];
export type Answers = z.infer<typeof answersSchema>;
export type RemovalRecord = z.infer<typeof removalSchema>;

export const PINS = 'pins.json';
const ANSWERS = 'answers.json';
const FORMER_CACHES = ['catalog-1.db', 'catalog-2.db', 'memo.json', 'seen.json', 'estimate.json', 'quiet.json'];

const storesFolder = (dataFolder: string): string => path.join(dataFolder, 'stores');

export interface KnownStore {
  records: StoreRecords;
  identity: Identity;
}

const opened = new Map<string, StoreRecords>();

/** One object for each store, so that what it has read is reused. */
export function recordsOf(dataFolder: string, id: string): StoreRecords {
  const key = path.join(dataFolder, id);
  const records = opened.get(key) ?? new StoreRecords(dataFolder, id);
  opened.set(key, records);
  return records;
}

export const openRecords = (): StoreRecords[] => [...opened.values()];

export const allRecords = (dataFolder: string): StoreRecords[] =>
  entriesOf(storesFolder(dataFolder)).map(({ name }) => recordsOf(dataFolder, name));

/** Every store that was ever opened with this data folder, whether or not it still exists. */
export function knownStores(dataFolder: string, among = allRecords(dataFolder)): KnownStore[] {
  return among.flatMap((records) => {
    const identity = records.identity.peek();
    return identity ? { records, identity } : [];
  });
}

/** What the data folder holds about one store. See docs/formats.md. */
export class StoreRecords {
  readonly folder: string;
  readonly catalog: Catalog;
  readonly identity: RecordFile<Identity>;
  readonly answers: RecordFile<Answers>;
  readonly spared: RecordFile<z.infer<typeof sparedSchema>>;
  readonly parents: RecordFile<z.infer<typeof parentsSchema>>;
  readonly imported: RecordFile<z.infer<typeof importedSchema>>;
  readonly pinsFile: RecordFile<z.infer<typeof pinsSchema>>;
  private readonly files = new Map<string, RecordFile<object>>();

  constructor(
    readonly dataFolder: string,
    readonly id: string,
  ) {
    this.folder = path.join(storesFolder(dataFolder), id);
    this.catalog = new Catalog(dataFolder, this.folder, FORMER_CACHES);
    this.identity = this.file('store.json', identitySchema);
    this.spared = this.file('spared.json', sparedSchema);
    this.parents = this.file('parents.json', parentsSchema, { disposable: true });
    this.imported = this.file('imported.json', importedSchema, { disposable: true });
    const expected = <T extends object>(name: string, schema: z.ZodType<T>): RecordFile<T> =>
      this.file(name, schema, { isExpected: () => this.identity.peek()?.expects?.includes(name) ?? false });
    this.answers = expected(ANSWERS, answersSchema);
    this.pinsFile = expected(PINS, pinsSchema);
  }

  pathOf(...names: string[]): string {
    return path.join(this.folder, ...names);
  }

  /** One object for each name, so that an unchanged file is parsed once. */
  file<T extends object>(name: string, schema: z.ZodType<T>, options?: RecordOptions): RecordFile<T> {
    const file = this.files.get(name) ?? new RecordFile(this.pathOf(name), schema, options);
    this.files.set(name, file);
    return file as RecordFile<T>;
  }

  pins(): Map<string, PinRecord> {
    return indexById(this.pinsFile.read()?.pins ?? []);
  }

  pinsForDisplay(): Map<string, PinRecord> {
    return indexById(this.pinsFile.peek()?.pins ?? []);
  }

  savePins(pins: ReadonlyMap<string, PinRecord>): void {
    this.pinsFile.write({ pins: [...pins.values()] });
    this.noteExpected();
  }

  /** An `undefined` value takes that answer back. */
  answer(answers: Answers): void {
    this.answers.write({ ...this.answers.read(), ...answers });
    this.noteExpected();
  }

  /** After a failure, the next survey notes them. */
  noteExpected(): void {
    const identity = this.identity.peek();
    const held = [this.pinsFile.peek()?.pins.length ? PINS : [], this.answers.peek()?.keepEverything ? ANSWERS : []];
    const added = held.flat().filter((name) => !identity?.expects?.includes(name));
    if (identity && added.length > 0)
      unlessDiskFails(() => this.identity.write({ ...identity, expects: [...(identity.expects ?? []), ...added] }));
  }

  expectNothing(): void {
    const identity = this.identity.read();
    if (identity?.expects) this.identity.write({ ...identity, expects: undefined });
  }

  removal(batch: string): RecordFile<RemovalRecord> {
    return this.file(`removals/${batch}.json`, removalSchema);
  }

  recordedBatches(): string[] {
    return entriesOf(this.pathOf('removals')).flatMap(({ name }) => /^([^.].*)\.json$/.exec(name)?.[1] ?? []);
  }
}
