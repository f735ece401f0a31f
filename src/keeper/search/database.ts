import { randomUUID } from 'node:crypto';
import * as fs from 'node:fs';
import { promisify } from 'node:util';
import { brotliCompress, brotliDecompressSync, constants } from 'node:zlib';
import { t } from '@vscode/l10n';
import * as z from 'zod';
import { errorCode, KeeperError, unlessItFails } from '../../core/errors';
import type { Job } from '../../core/job';
import { KIB } from '../../core/sizes';
import { compiled } from '../../system/compiled';
import { freeBytesNow } from '../../system/disk';
import { parseJson, PRIVATE_FILE, statOf } from '../../system/files';
import { Connection, LIST } from '../../system/sqlite/connection';
import { keepOwnership } from '../../system/writing';
import { deleteIndex, indexFile, indexFolder } from '../records/index-files';
import { makePrivateFolder } from '../records/record-file';
import { allRecords } from '../records/store-records';
import { cursorSchema, passageTextSchema, type PassageText } from './passage-text';

// A row is a passage. It has the same rowid in `passages`, in `texts`, which holds it verbatim, and in each of `TABLES`.

const WORDS = "USING fts5(text, content = '', contentless_delete = 1, tokenize = ascii)";
const SCHEMA = `
  CREATE TABLE db.state (revision TEXT, purge TEXT, hasStrayWords INTEGER);
  CREATE TABLE db.stores (store TEXT PRIMARY KEY, stamp TEXT) WITHOUT ROWID;
  CREATE TABLE db.documents (number INTEGER PRIMARY KEY, store TEXT, key TEXT, facts TEXT, UNIQUE (store, key));
  CREATE TABLE db.passages (row INTEGER PRIMARY KEY AUTOINCREMENT, document INTEGER, position INTEGER, at INTEGER);
  CREATE TABLE db.texts (row INTEGER PRIMARY KEY, packed BLOB);
  CREATE INDEX db.passagesByDocument ON passages (document, position);
  CREATE VIRTUAL TABLE db.words ${WORDS};
  CREATE VIRTUAL TABLE db.prompts ${WORDS};
  CREATE VIRTUAL TABLE db.vocabulary USING fts5vocab(words, row);
  INSERT INTO words (words, rank) VALUES ('hashsize', 16777216);
  INSERT INTO words (words, rank) VALUES ('automerge', 12);
  INSERT INTO state VALUES ('', '', 0);
  PRAGMA db.user_version = 1;`;
const TABLES = ['words', 'prompts'] as const;
/** The first rewrite of a table only finishes a merge that was under way, and keeps what that had already copied. */
const TABLES_TWICE = [...TABLES, ...TABLES];

const json = <T>(schema: z.ZodType<T>) => z.string().transform(parseJson).pipe(schema);
const digestSchema = z.object({ logBytes: z.number(), log: z.string(), others: z.record(z.string(), z.string()) });
const factsSchema = z.object({
  id: z.string(),
  generation: z.number().nullable(),
  updatedAt: z.number().nullable(),
  project: z.string().nullish(),
  /** Empty until it has been read to its end. */
  stamp: z.string(),
  /** What has been read, so that reading can go on if the source still begins that way. */
  reading: z
    .object({ basis: z.string(), digest: digestSchema, last: z.string(), cursor: cursorSchema, position: z.number() })
    .optional(),
});
const documentSchema = z.object({
  number: z.number(),
  store: z.string(),
  key: z.string(),
  facts: json(compiled(factsSchema)),
});

export type Digest = z.infer<typeof digestSchema>;
export type DocumentFacts = z.infer<typeof factsSchema>;
export type IndexedDocument = z.infer<typeof documentSchema>;

export interface IndexRow {
  position: number;
  at: number | null;
  packed: Buffer;
  words: string;
  prompts: string;
}

/** Replaces a document's rows from `from` on. */
export interface Change {
  key: string;
  facts: DocumentFacts;
  from: number;
  rows: IndexRow[];
}

/** Most passages fit, and so take one step. */
const CHUNK_BYTES = 128 * KIB;

/** It runs on another thread, beside the reading of the next passages. */
export const packed = (text: PassageText): Promise<Buffer> =>
  promisify(brotliCompress)(JSON.stringify(text), {
    chunkSize: CHUNK_BYTES,
    params: { [constants.BROTLI_PARAM_QUALITY]: 4 },
  });

/** Long lists of numbers come as one JSON text, which is many times quicker than row by row. */
const numbers = (text: string | undefined): number[] => JSON.parse(text ?? '[]') as number[];

export class IndexDatabase {
  private constructor(private readonly connection: Connection) {}

  /** `undefined` if there is no index, and none is to be made. */
  static open(dataFolder: string, { create = false } = {}): IndexDatabase | undefined {
    const file = indexFile(dataFolder);
    if (!statOf(file)) {
      if (!create) return undefined;
      makePrivateFolder(indexFolder(dataFolder));
      fs.writeFileSync(file, '', { flag: 'a', mode: PRIVATE_FILE });
      keepOwnership(file, indexFolder(dataFolder));
    }
    const connection = new Connection(file, 'rw');
    try {
      const isNew = (): boolean => connection.number('PRAGMA db.user_version') === 0;
      connection.exec('PRAGMA db.secure_delete = ON');
      if (isNew()) {
        connection.exec('PRAGMA db.auto_vacuum = FULL');
        connection.transaction(() => isNew() && connection.exec(SCHEMA));
      }
      return new IndexDatabase(connection);
    } catch (error) {
      connection.close();
      throw error;
    }
  }

  close(): void {
    this.connection.close();
  }

  /** Differs after every change. */
  get revision(): string {
    return this.text('SELECT revision FROM state');
  }

  /** Differs after every `purge`. What was read from a store before that must not be written. */
  get purgeMark(): string {
    return this.text('SELECT purge FROM state');
  }

  /** The words of a removed document stay in the file until the next `merge` or `purge`. */
  get hasStrayWords(): boolean {
    return this.connection.number('SELECT hasStrayWords FROM state') === 1;
  }

  /** What the store looked like when all of it was last indexed. */
  stampOf(store: string): string {
    return this.text('SELECT stamp FROM stores WHERE store = ?', store);
  }

  documents(store?: string): IndexedDocument[] {
    return store === undefined
      ? this.connection.all(documentSchema, 'SELECT * FROM documents')
      : this.connection.all(documentSchema, 'SELECT * FROM documents WHERE store = ?', store);
  }

  hasDocuments(store: string): boolean {
    return this.connection.number('SELECT 1 FROM documents WHERE store = ? LIMIT 1', store) === 1;
  }

  stores(): string[] {
    return this.connection.column(z.string(), 'SELECT DISTINCT store FROM documents');
  }

  rowCount(store?: string): number {
    return store === undefined
      ? this.connection.number('SELECT count(*) FROM passages')
      : this.connection.number(
          'SELECT count(*) FROM documents JOIN passages ON document = number WHERE store = ?',
          store,
        );
  }

  /** Every row, in rising order, with its document and its time or 0. */
  passages(): Record<'rows' | 'documents' | 'times', number[]> {
    const column = (name: string) => numbers(this.text(`SELECT json_group_array(${name}) FROM passages NOT INDEXED`));
    const read = () => ({ rows: column('row'), documents: column('document'), times: column('coalesce(at, 0)') });
    return this.connection.transaction(read, 'BEGIN');
  }

  /**
   * The rows that have a phrase of each group, in rising order. A `*` at a phrase's end stands for the rest of a word.
   * `undefined` if there is no group, so that every row has.
   */
  matches(table: (typeof TABLES)[number], groups: readonly string[][]): number[] | undefined {
    const query = groups.map((phrases) => `(${phrases.map((each) => each.replace(/[^*]+/, '"$&"')).join(' OR ')})`);
    const sql = `SELECT json_group_array(rowid) FROM ${table} WHERE ${table} MATCH ?`;
    return groups.length > 0 ? numbers(this.text(sql, query.join(' AND '))) : undefined;
  }

  /** The words that go on from this beginning with an ASCII letter, or not at all. */
  wordsFrom(beginning: string): string[] {
    const sql = 'SELECT term FROM vocabulary WHERE term >= ? AND term < ?';
    return this.connection.column(z.string(), sql, beginning, `${beginning}{`);
  }

  /** `undefined` if another process has just removed the row. */
  textOf(row: number): PassageText | undefined {
    const [bytes] = this.connection.column(z.instanceof(Uint8Array), 'SELECT packed FROM texts WHERE row = ?', row);
    try {
      return (
        bytes && passageTextSchema.parse(JSON.parse(brotliDecompressSync(bytes, { chunkSize: CHUNK_BYTES }).toString()))
      );
    } catch {
      throw new KeeperError('damaged', t`The search index is damaged.`);
    }
  }

  /** All or nothing. `stamp` is empty unless the store is then wholly indexed. */
  write(
    store: string,
    {
      changes,
      removed,
      stamp,
      purgeMark,
    }: { changes: readonly Change[]; removed: readonly number[]; stamp: string; purgeMark: string },
  ): void {
    const { connection } = this;
    this.change(() => {
      if (this.purgeMark !== purgeMark) throw new KeeperError('purged', '');
      this.remove(removed);
      if (removed.length > 0) connection.exec('UPDATE state SET hasStrayWords = 1');
      const added = changes.flatMap(({ key, facts, from, rows }) => {
        const upsert =
          'INSERT INTO documents (store, key, facts) VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET facts = excluded.facts RETURNING number';
        const document = connection.number(upsert, store, key, JSON.stringify(facts));
        this.removeRows(document, from);
        return rows.map(({ position, at, packed, ...texts }) => {
          const insert = 'INSERT INTO passages VALUES (NULL, ?, ?, ?) RETURNING row';
          const row = connection.number(insert, document, position, at);
          connection.run('INSERT INTO texts VALUES (?, ?)', row, packed);
          return { ...texts, row };
        });
      });
      // These come in one run, since any other write in between makes FTS5 write out what it has collected.
      for (const table of TABLES)
        for (const { row, [table]: text } of added)
          if (text) connection.run(`INSERT INTO ${table} (rowid, text) VALUES (CAST(? AS INTEGER), ?)`, row, text);
      connection.run('REPLACE INTO stores VALUES (?, ?)', store, stamp);
    });
  }

  /** Removes documents, and rewrites the index so that no word of any removed row stays in the file. */
  purge(doomedByStore: ReadonlyMap<string, (id: string) => boolean>): void {
    this.change(() => {
      for (const [store, isDoomed] of doomedByStore) {
        this.remove(this.documents(store).flatMap(({ number, facts }) => (isDoomed(facts.id) ? number : [])));
        this.connection.run('DELETE FROM stores WHERE store = ?', store);
      }
      this.connection.run('UPDATE state SET purge = ?, hasStrayWords = 0', randomUUID());
      for (const table of TABLES_TWICE) this.connection.exec(`INSERT INTO ${table} (${table}) VALUES ('optimize')`);
    });
  }

  /** Merges the pieces that updates leave, in steps. Each piece repeats the list of words, and can hold stray ones. */
  async merge(job: Job, mayGoOn: () => Promise<void>): Promise<void> {
    const changes = (): number => this.connection.number('SELECT total_changes()');
    const { revision } = this;
    for (const table of TABLES_TWICE) {
      for (let before = -2, pages = -500; changes() - before >= 2; pages = 500) {
        await job.pause();
        await mayGoOn();
        before = changes();
        this.connection.exec(`INSERT INTO ${table} (${table}, rank) VALUES ('merge', ${pages})`);
      }
    }
    this.connection.run('UPDATE state SET hasStrayWords = 0 WHERE revision = ?', revision);
  }

  private change(work: () => void): void {
    this.connection.transaction(() => {
      work();
      this.connection.run('UPDATE state SET revision = ?', randomUUID());
    });
  }

  private remove(documents: readonly number[]): void {
    for (const document of documents) this.removeRows(document, 0);
    this.connection.run(`DELETE FROM documents WHERE number IN ${LIST}`, JSON.stringify(documents));
  }

  private removeRows(document: number, from: number): void {
    const sql = 'DELETE FROM passages WHERE document = ? AND position >= ? RETURNING row';
    const rows = this.connection.column(z.number(), sql, document, from);
    for (const table of rows.length > 0 ? ['texts', ...TABLES] : [])
      this.connection.run(`DELETE FROM ${table} WHERE rowid IN ${LIST}`, JSON.stringify(rows));
  }

  private text(sql: string, ...parameters: string[]): string {
    return this.connection.column(z.string(), sql, ...parameters)[0] ?? '';
  }
}

export const isIndexDamaged = (error: unknown): boolean =>
  ['damaged', 'foreign', 'database-error'].includes(errorCode(error));

/** For a short use. `undefined` if there is no index. */
export function withIndex<T>(dataFolder: string, use: (index: IndexDatabase) => T): T | undefined {
  const index = IndexDatabase.open(dataFolder);
  try {
    return index && use(index);
  } finally {
    index?.close();
  }
}

/** A rewrite takes room for the new words, and for a journal of the old ones. */
const ROOM_TO_REWRITE = 2;

/** Leaves no word of these sessions. If the index cannot be rewritten, as on a full disk, all of it goes. */
export function purgeFromIndex(dataFolder: string, store: string, isDoomed: (id: string) => boolean): void {
  try {
    const bytes = statOf(indexFile(dataFolder))?.size ?? 0;
    if (bytes > 0 && (freeBytesNow(indexFolder(dataFolder)) ?? Infinity) < ROOM_TO_REWRITE * bytes)
      return deleteIndex(dataFolder);
    withIndex(dataFolder, (index) => {
      // A store that has moved has a new id, and until the next search its text also lies under the former one.
      const known = new Set(allRecords(dataFolder).map(({ id }) => id));
      const former = index.stores().filter((each) => each !== store && !known.has(each));
      index.purge(new Map([[store, isDoomed], ...former.map((each) => [each, () => true] as const)]));
    });
  } catch {
    deleteIndex(dataFolder);
  }
}

/** About how much of the index is this store's. */
export function shareOfIndex(dataFolder: string, store: string): number {
  const share = unlessItFails(() =>
    withIndex(dataFolder, (index) => index.rowCount(store) / Math.max(1, index.rowCount())),
  );
  return Math.round((share ?? 0) * (statOf(indexFile(dataFolder))?.size ?? 0));
}
