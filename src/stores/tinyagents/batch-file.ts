import * as fs from 'node:fs';
import * as path from 'node:path';
import { t } from '@vscode/l10n';
import * as z from 'zod';
import { KeeperError, newerFormat } from '../../core/errors';
import { tableOf, type Item } from '../../core/items';
import { oneLine } from '../../core/text';
import { refusal } from '../../core/wording/refusals';
import type { Chunks } from '../../system/chunks';
import { PRIVATE_FILE } from '../../system/files';
import { Connection, LIST, quoteName } from '../../system/sqlite/connection';
import { assertRoom } from '../../system/sqlite/errors';
import { keepOwnership, syncFolder } from '../../system/writing';
import { readExport } from '../database/export-format';
import { inserterOf, rowidOf } from '../database/exported-rows';
import { isOrphaned } from './row-sets';
import { agreeIn, INDEX, isTable, TABLES } from './schema';

// One removal's rows, in a SQLite file of our own: `items`, `links`, and `kept_<table>` for each table of the store.
// Two files cannot commit together, so an item is `settled` only while it is known to be here and not in the store.
// An item is always written to its destination first. After a kill, the store shows whether the move finished.

const VERSION = 1;

export interface Doomed {
  item: Item;
  title: string;
  rowids: Record<string, number[]>;
}

const keptSchema = z.object({
  id: z.string(),
  kind: z.enum(['session', 'rows']),
  title: z.string(),
  holder: z.string().nullable(),
  bytes: z.number().nullable(),
  rowCount: z.number(),
  settled: z.number(),
  parentId: z.string().nullable(),
});
export type KeptItem = z.infer<typeof keptSchema>;

const key = z.union([z.string(), z.number()]);
/** `child`, a row of `table`, referred to `parent`. */
export const linkSchema = z.object({ table: z.string(), child: key, parent: key });
export type Link = z.infer<typeof linkSchema>;

export const keptTable = (table: string): string => `kept_${table}`;

export class BatchFile {
  protected readonly connection: Connection;

  /** Opened for writing where that is allowed, since only a writer can roll back what a kill left half-written. */
  constructor(
    readonly file: string,
    private readonly storeFile: string,
  ) {
    this.connection = new Connection(file, 'rw');
    try {
      if (this.connection.number('PRAGMA db.user_version') > VERSION) throw newerFormat(file);
      // A cloned repository can contain a forged trash.
      if (this.connection.has("db.sqlite_master WHERE type NOT IN ('table', 'index')"))
        throw new KeeperError('foreign', t`${file} is not a part of the trash.`);
    } catch (error) {
      this.close();
      throw error;
    }
  }

  /** A kill can leave a file that never got its tables. */
  get isBlank(): boolean {
    return !this.connection.has('db.sqlite_master');
  }

  items(): KeptItem[] {
    if (this.isBlank) return [];
    return this.connection.all(
      keptSchema,
      `SELECT id, kind, title, holder, bytes, row_count AS rowCount, settled,
         (SELECT CAST(parent AS TEXT) FROM links WHERE source = 'sessions' AND child = +items.id) AS parentId FROM items`,
    );
  }

  /** The links that could outlive this batch: all but those from a tool call to a message of the same item. */
  looseLinks(): Link[] {
    if (this.isBlank) return [];
    const hasCalls = this.connection.columnsOf(keptTable('session_tool_calls')).length > 0;
    const whole = `SELECT id FROM ${keptTable('session_tool_calls')} WHERE keeper_item IN (SELECT id FROM items WHERE kind = 'session')`;
    const condition = hasCalls ? `WHERE source = 'sessions' OR child NOT IN (${whole})` : '';
    return this.connection.all(linkSchema, `SELECT source AS "table", child, parent FROM links ${condition}`);
  }

  /** Whether the store has this very item: its first row, by key and time. */
  isInStore({ id, kind }: KeptItem): boolean {
    const table = kind === 'session' ? 'sessions' : tableOf({ id });
    if (!isTable(table)) return false;
    this.attachStore();
    const same = agreeIn([...TABLES[table].key, TABLES[table].time]);
    const first = `(SELECT * FROM ${keptTable(table)} WHERE keeper_item = ? LIMIT 1)`;
    return this.connection.has(`${first} kept JOIN store.${table} stored ON ${same}`, id);
  }

  /**
   * A run that resumed after its events were pruned has used their numbers again. Its rows become an item of their own,
   * so that they do not hold back those of other runs.
   */
  splitOffClashes({ id, kind }: KeptItem): { id: string; runs: string; rows: number }[] {
    const table = tableOf({ id });
    if (kind !== 'rows' || (table !== 'run_events' && table !== 'run_telemetry')) return [];
    this.attachStore();
    const { connection } = this;
    const same = agreeIn(TABLES[table].key);
    const sql = `SELECT DISTINCT kept.run_id FROM ${keptTable(table)} kept JOIN store.${table} stored ON ${same} WHERE keeper_item = ?`;
    const runs = connection.column(z.string(), sql, id);
    const clashing = `FROM ${keptTable(table)} WHERE keeper_item = ? AND run_id IN ${LIST}`;
    const rows = connection.number(`SELECT count(*) ${clashing}`, id, JSON.stringify(runs));
    if (rows === 0 || rows === connection.number('SELECT row_count FROM items WHERE id = ?', id)) return [];
    const part = {
      id: `${id}+${connection.number('SELECT max(rowid) FROM items')}`,
      runs: oneLine(runs.join(', '), 200),
      rows,
    };
    connection.transaction(() => {
      connection.run(
        `UPDATE ${keptTable(table)} SET keeper_item = ? WHERE rowid IN (SELECT rowid ${clashing})`,
        part.id,
        id,
        JSON.stringify(runs),
      );
      const share = 'CAST(bytes * ?2 / row_count AS INTEGER)';
      connection.run(
        `INSERT INTO items SELECT ?3, kind, title, holder, ${share}, ?2, 1 FROM items WHERE id = ?1`,
        id,
        rows,
        part.id,
      );
      connection.run(`UPDATE items SET bytes = bytes - ${share}, row_count = row_count - ?2 WHERE id = ?1`, id, rows);
    }, 'BEGIN');
    return [part];
  }

  mark(ids: readonly string[], settled: boolean): void {
    if (ids.length > 0)
      this.connection.run(`UPDATE items SET settled = ? WHERE id IN ${LIST}`, Number(settled), JSON.stringify(ids));
  }

  /** Gives the space back, and overwrites their rows. */
  drop(ids: readonly string[]): void {
    if (ids.length === 0) return;
    const { connection } = this;
    const list = JSON.stringify(ids);
    connection.exec('PRAGMA db.secure_delete = ON');
    connection.transaction(() => {
      for (const table of [INDEX, ...Object.keys(TABLES)].map(keptTable))
        if (connection.columnsOf(table).length > 0)
          connection.run(`DELETE FROM ${table} WHERE keeper_item IN ${LIST}`, list);
      connection.run(`DELETE FROM items WHERE id IN ${LIST}`, list);
    }, 'BEGIN');
  }

  /** Pages that were split while the file was written keep stale copies of rows, which `drop` cannot reach. */
  scrub(): void {
    try {
      assertRoom(this.file, 2 * fs.statSync(this.file).size);
      this.connection.exec('VACUUM db');
    } catch {
      // A deletion must work on a full disk. What is left goes with the file.
    }
  }

  close(): void {
    this.connection.close();
  }

  protected attachStore(): void {
    this.connection.attach('store', this.storeFile, 'ro');
  }
}

/** The caller holds the store's write lock during `add`, so the rows cannot change while they are copied. */
export class BatchWriter extends BatchFile {
  private unconfirmed: string[] = [];
  private confirmed: string[] = [];

  /** `earlier` are the links in other batches. Copied along, they let batches be restored in any order. */
  static create(file: string, storeFile: string, earlier: readonly Link[]): BatchWriter {
    // SQLite gives its journal the file's mode and owner.
    fs.writeFileSync(file, '', { flag: 'wx', mode: PRIVATE_FILE });
    keepOwnership(file, path.dirname(file));
    syncFolder(path.dirname(file));
    const writer = new BatchWriter(file, storeFile);
    try {
      writer.connection
        .exec(`PRAGMA db.auto_vacuum = FULL; PRAGMA db.synchronous = EXTRA; BEGIN; PRAGMA db.user_version = ${VERSION};
        CREATE TABLE db.items (id TEXT PRIMARY KEY, kind TEXT, title TEXT, holder TEXT, bytes INTEGER, row_count INTEGER, settled INTEGER);
        CREATE TABLE db.links (source TEXT, child, parent, PRIMARY KEY (source, child)) WITHOUT ROWID`);
      writer.addLinks(earlier);
      writer.connection.exec('COMMIT');
      writer.attachStore();
      return writer;
    } catch (error) {
      writer.close();
      throw error;
    }
  }

  add(doomed: readonly Doomed[], links: readonly Link[]): void {
    this.connection.transaction(() => {
      this.mark(this.confirmed, true);
      for (const { item, title, rowids } of doomed) {
        const tables = Object.entries(rowids).filter(([, found]) => found.length > 0);
        const count = tables.reduce((sum, [, found]) => sum + found.length, 0);
        this.connection.run(
          'INSERT INTO items VALUES (?, ?, ?, ?, ?, ?, 0)',
          item.id,
          item.kind,
          title,
          // A restore waits for the holder to be in the store, and an orphan's never will be.
          isOrphaned(item) ? null : (item.holder ?? null),
          item.bytes,
          count,
        );
        for (const [table, found] of tables) {
          if (this.connection.run(this.copierOf(table), item.id, JSON.stringify(found)) !== found.length)
            throw new KeeperError('damaged', t`The rows of ${item.id} could not all be copied to the trash.`);
        }
      }
      this.addLinks(links);
    }, 'BEGIN');
    [this.confirmed, this.unconfirmed] = [[], doomed.map(({ item }) => item.id)];
  }

  /** Takes the rows of an archived session as its only item. Returns the link to its parent, if it has one. */
  async addExport(id: string, rows: Chunks, bytes: number): Promise<Link[]> {
    const { connection } = this;
    let count = 0;
    connection.exec('BEGIN');
    const exported = await readExport(rows, (heading) => {
      if (!isTable(heading.table)) throw refusal('unreadable');
      this.createKept(heading.table, heading.columns);
      const insert = inserterOf(connection, keptTable(heading.table), ['keeper_item', 'keeper_rowid'], heading);
      return (row) => (count += insert([id, rowidOf(row, heading)], row));
    });
    if (exported !== id) throw refusal('unreadable');
    connection.run("INSERT INTO items VALUES (?1, 'session', ?1, NULL, ?2, ?3, 0)", id, bytes, count);
    for (const table of ['session_messages', 'session_tool_calls']) this.avoidTakenIds(table);
    connection.exec('COMMIT');
    const sql = `SELECT 'sessions' AS "table", id AS child, parent_session_id AS parent
      FROM ${keptTable('sessions')} WHERE parent_session_id IS NOT NULL`;
    return connection.all(linkSchema, sql);
  }

  /** Call after the store commits. The next `add`, or the trash's `recover`, marks those items settled. */
  confirm(): void {
    this.confirmed.push(...this.unconfirmed.splice(0));
  }

  private addLinks(links: readonly Link[]): void {
    const sql = `INSERT OR REPLACE INTO links SELECT value ->> 'table', value ->> 'child', value ->> 'parent' FROM json_each(?)`;
    this.connection.run(sql, JSON.stringify(links));
  }

  /** A database that was begun anew has given the same numbers to other sessions' rows. Ours then follow all of those. */
  private avoidTakenIds(table: string): void {
    const [{ connection }, kept] = [this, keptTable(table)];
    if (!connection.has(`${kept} JOIN store.${table} USING (id)`)) return;
    // The sequence also covers rows that are in the trash, and may return.
    const hasSequence = connection.columnsOf('sqlite_sequence', 'store').length > 0;
    const last = Math.max(
      connection.number(`SELECT max(id) FROM store.${table}`),
      hasSequence ? connection.number('SELECT seq FROM store.sqlite_sequence WHERE name = ?', table) : 0,
    );
    const shift = last + 1 - connection.number(`SELECT min(id) FROM ${kept}`);
    if (table === 'session_messages')
      connection.run(
        `UPDATE ${keptTable('session_tool_calls')} SET message_id = iif(message_id IN (SELECT id FROM ${kept}), message_id + ${shift}, NULL)`,
      );
    connection.run(`UPDATE ${kept} SET id = id + ${shift}, keeper_rowid = id + ${shift}`);
  }

  /** Columns without a type keep each value as it is, those of later schemas too. */
  private createKept(table: string, columns: readonly string[]): void {
    const [kept, all] = [keptTable(table), columns.map(quoteName).join()];
    this.connection.run(`CREATE TABLE IF NOT EXISTS db.${kept} (keeper_item TEXT, keeper_rowid INTEGER, ${all})`);
    this.connection.run(`CREATE INDEX IF NOT EXISTS db.${kept}_by_item ON ${kept} (keeper_item)`);
  }

  private copierOf(table: string): string {
    const columns = this.connection.columnNames(table, 'store');
    this.createKept(table, columns);
    return `INSERT INTO ${keptTable(table)} SELECT ?, rowid, ${columns.map(quoteName).join()} FROM store.${table} WHERE rowid IN ${LIST}`;
  }
}
