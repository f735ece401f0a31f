import * as path from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import type { Database } from 'sql.js';
import type * as z from 'zod';
import { unlessDiskFails, unlessItFails } from '../../core/errors';
import { MIB } from '../../core/sizes';
import { DAY } from '../../core/times';
import { removeFile, removeTree } from '../../system/entries';
import { readBytes, stampOf, statOf } from '../../system/files';
import { withDatabase } from '../../system/sql-js';
import { removeStaleTemporaries, writeAtomically } from '../../system/writing';
import { cacheFolderOf, makeCacheFolder } from './cache-folder';
import { makePrivateFolder } from './record-file';

// All that we have learnt about a store and can learn again, in one SQLite file. See docs/formats.md.

/** The name includes the format version, so releases with different formats never share a catalog. */
const FILE = 'catalog-3.db';
const FORMER_FILE = 'catalog-2.db';
const MAX_BYTES = 1024 * MIB;
const SCHEMA = `PRAGMA secure_delete = ON;
  CREATE TABLE IF NOT EXISTS facts (topic TEXT, id TEXT, json TEXT, PRIMARY KEY (topic, id));`;
/** Another process may still hold rows about a forgotten session, so for this long none is saved. */
const FORGOTTEN_FOR_MS = DAY;

export interface TableKind<Row> {
  name: string;
  schema: z.ZodType<Row>;
  /** The row as it may lie on the disk, or `undefined` if it must stay in this process. */
  toSave?(row: Row): Row | undefined;
  /** Its rows also describe a session's copies. */
  outlivesRemoval?: boolean;
  /** A row can hold another session's words, as a fork has its parent's title. So Forget drops all rows. */
  quotesOthers?: boolean;
  /** The rows to begin with, while there is no catalog. */
  seed?(folder: string): Iterable<[string, Row]>;
}

/** Rows of one kind, by id. */
export class Table<Row> {
  /** The ids whose rows have changed, each with what the file has for it. */
  readonly unsaved = new Map<string, Row | undefined>();
  /** The rows that this process has made, and not only found in the file. */
  readonly firstHand = new Set<string>();

  constructor(
    readonly kind: TableKind<Row>,
    readonly rows: Map<string, Row>,
  ) {}

  get(id: string): Row | undefined {
    return this.rows.get(id);
  }

  set(id: string, row: Row): void {
    this.noteChange(id);
    this.rows.set(id, row);
    this.firstHand.add(id);
  }

  keepOnly(isKept: (id: string) => boolean): void {
    for (const id of this.rows.keys()) {
      if (isKept(id)) continue;
      this.noteChange(id);
      this.rows.delete(id);
    }
  }

  /** Each id whose row differs from the file's, with the row to save, or without one if it must go. */
  changes(): [string, Row | undefined][] {
    return [...this.unsaved].flatMap(([id, saved]): [string, Row | undefined][] => {
      const row = this.savedForm(this.rows.get(id));
      return isDeepStrictEqual(row, this.savedForm(saved)) ? [] : [[id, row]];
    });
  }

  /** For a file that is begun afresh. */
  markAllUnsaved(): void {
    for (const id of this.rows.keys()) this.unsaved.set(id, undefined);
  }

  /** Takes over what another process has saved, except where this one has newer rows or the same. */
  adopt(saved: ReadonlyMap<string, Row> = new Map()): void {
    for (const [id, row] of saved) {
      if (this.unsaved.has(id) || isDeepStrictEqual(this.savedForm(this.rows.get(id)), row)) continue;
      this.rows.set(id, row);
      this.firstHand.delete(id);
    }
  }

  clear(): void {
    for (const each of [this.rows, this.unsaved, this.firstHand]) each.clear();
  }

  private noteChange(id: string): void {
    if (!this.unsaved.has(id)) this.unsaved.set(id, this.rows.get(id));
  }

  private savedForm(row: Row | undefined): Row | undefined {
    return row && this.kind.toSave ? this.kind.toSave(row) : row;
  }
}

/** A cache: if it cannot be read or saved, the next run is only slower. */
export class Catalog {
  readonly path: string;
  private readonly tables = new Map<string, Table<unknown>>();
  private readonly memory = new Map<string, { stamp: string; value: unknown }>();
  /** The file's stamp when we last read or wrote it. */
  private stamp = '';

  /**
   * `folder` holds the records that it goes with. `formerFiles` are what earlier releases kept there in its place. They can
   * hold titles, so they must not outlive a Forget.
   */
  constructor(
    private readonly dataFolder: string,
    private readonly folder: string,
    private readonly formerFiles: readonly string[],
  ) {
    this.path = path.join(cacheFolderOf(dataFolder), path.relative(dataFolder, folder), FILE);
  }

  table<Row>(kind: TableKind<Row>): Table<Row> {
    const known = this.tables.get(kind.name);
    if (known) return known as Table<Row>;
    this.catchUp();
    const saved = this.read((database) => rowsOf(database, kind));
    const table = new Table(kind, saved ?? new Map<string, Row>());
    for (const [id, row] of saved ? [] : (kind.seed?.(this.folder) ?? [])) table.set(id, row);
    this.tables.set(kind.name, table);
    return table;
  }

  /** A value that is too large or too short-lived to save, for as long as its stamp is the same. */
  // eslint-disable-next-line @typescript-eslint/no-unnecessary-type-parameters -- Each name has one caller, which knows its type.
  recall<T>(name: string, stamp: string): T | undefined {
    const known = this.memory.get(name);
    return known?.stamp === stamp ? (known.value as T) : undefined;
  }

  remember<T>(name: string, stamp: string, value: T): T {
    this.memory.set(name, { stamp, value });
    return value;
  }

  /** Makes what this process has learnt count for no more than what others have. */
  doubt(): void {
    for (const table of this.tables.values()) table.firstHand.clear();
  }

  get hasUnsaved(): boolean {
    return [...this.tables.values()].some(({ unsaved }) => unsaved.size > 0);
  }

  /** Takes in what other processes have saved. */
  catchUp(): void {
    const stats = statOf(this.path);
    if (stampOf(stats) === this.stamp) return;
    // Forget on a full disk can only delete the file.
    for (const table of this.tables.values())
      if (stats) table.adopt(this.read((database) => rowsOf(database, table.kind)));
      else table.clear();
    this.stamp = stampOf(stats);
  }

  /** The caller holds the store's lock, so that this cannot undo a Forget. */
  save(): void {
    this.catchUp();
    if ([...this.tables.values()].some((table) => table.changes().length > 0)) this.write();
    else for (const table of this.tables.values()) table.unsaved.clear();
  }

  /** After our own removal, so that rows about sessions that have gone are not saved first. */
  drop(ids: ReadonlySet<string>): void {
    for (const table of this.tables.values()) if (!table.kind.outlivesRemoval) table.keepOnly((id) => !ids.has(id));
  }

  /** Leaves nothing of these sessions, even on a full disk. The caller holds the store's lock. */
  forget(ids: ReadonlySet<string>): void {
    this.catchUp();
    for (const table of this.tables.values()) table.keepOnly((id) => !ids.has(id) && !table.kind.quotesOthers);
    this.write((database) => {
      for (const id of ids) database.run("INSERT OR REPLACE INTO facts VALUES ('forgotten', ?, ?)", [id, Date.now()]);
      if (statOf(this.path)) removeFile(this.path);
      this.deleteFormerFiles();
    });
  }

  /** For a store whose records go. */
  delete(): void {
    removeTree(path.dirname(this.path));
  }

  /** Drops all rows but those of these tables. The caller holds the store's lock. */
  clear(...kept: TableKind<unknown>[]): void {
    const staying = new Set(kept.map((kind) => this.table(kind)));
    for (const table of this.tables.values()) if (!staying.has(table)) table.clear();
    const topics = JSON.stringify(['forgotten', ...kept.map(({ name }) => name)]);
    this.write((database) =>
      database.run('DELETE FROM facts WHERE topic NOT IN (SELECT value FROM json_each(?))', [topics]),
    );
  }

  private read<T>(use: (database: Database) => T): T | undefined {
    return unlessItFails(() => statOf(this.path) && withDatabase(readBytes(this.path, MAX_BYTES), use));
  }

  /** A damaged file is begun afresh. */
  private write(alsoDo?: (database: Database) => unknown): void {
    const change = (database: Database): Uint8Array => {
      database.run(`${SCHEMA} BEGIN`);
      for (const table of this.tables.values()) writeRows(database, table);
      alsoDo?.(database);
      database.run(`DELETE FROM facts WHERE topic = 'forgotten' AND abs(json - ${Date.now()}) > ${FORGOTTEN_FOR_MS};
        DELETE FROM facts WHERE topic != 'forgotten' AND id IN (SELECT id FROM facts WHERE topic = 'forgotten'); COMMIT`);
      return database.export();
    };
    let bytes = this.read(change);
    if (!bytes) for (const table of this.tables.values()) table.markAllUnsaved();
    bytes ??= withDatabase(undefined, change);
    removeStaleTemporaries(path.dirname(this.path));
    unlessDiskFails(() => {
      makeCacheFolder(this.dataFolder);
      makePrivateFolder(path.dirname(this.path));
      writeAtomically(this.path, bytes);
      this.stamp = stampOf(statOf(this.path));
      for (const table of this.tables.values()) table.unsaved.clear();
      this.deleteFormerFiles();
    });
  }

  private deleteFormerFiles(): void {
    const inData = [FILE, ...this.formerFiles].map((name) => path.join(this.folder, name));
    for (const file of [...inData, path.join(path.dirname(this.path), FORMER_FILE)]) if (statOf(file)) removeFile(file);
  }
}

/** All rows come as one text, which is several times quicker than one by one. A row that does not fit is left out. */
function rowsOf<Row>(database: Database, { name, schema }: TableKind<Row>): Map<string, Row> {
  const query = 'SELECT group_concat(json) FROM facts NOT INDEXED WHERE topic = ?';
  const text = String(database.exec(query, [name])[0]?.values[0]?.[0] ?? '');
  const rows = new Map<string, Row>();
  for (const [id, saved] of JSON.parse(`[${text}]`) as [string, unknown][]) {
    const row = schema.safeParse(saved).data;
    if (row !== undefined) rows.set(id, row);
  }
  return rows;
}

function writeRows(database: Database, table: Table<unknown>): void {
  const insert = database.prepare('INSERT OR REPLACE INTO facts VALUES (?, ?, ?)');
  const remove = database.prepare('DELETE FROM facts WHERE topic = ? AND id = ?');
  for (const [id, row] of table.changes())
    if (row === undefined) remove.run([table.kind.name, id]);
    else insert.run([table.kind.name, id, JSON.stringify([id, row])]);
}

/** A table of one row. */
export const singleRow = <Row>(name: string, schema: z.ZodType<Row>) => ({
  read: (catalog: Catalog): Row | undefined => catalog.table({ name, schema }).get(''),
  write: (catalog: Catalog, row: Row): void => catalog.table({ name, schema }).set('', row),
});
