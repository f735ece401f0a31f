import type * as Sqlite from '@photostructure/sqlite';
import * as z from 'zod';
import { explain } from './errors';
import { loadSqlite, uriOf, type Mode } from './opening';

// Other programs' databases and our search index, through a SQLite that takes real file locks. While one is open, this process must touch
// its file with `stat` only: closing any other handle on it would drop those locks.

const BUSY_TIMEOUT_MS = 5000;

export type Parameter = string | number | Uint8Array | null;

export const quoteName = (name: string): string => `"${name.replaceAll('"', '""')}"`;
/** Follows `IN`, with a JSON array as its parameter. */
export const LIST = '(SELECT value FROM json_each(?))';

const named = z.object({ name: z.string(), type: z.string() });

/**
 * The file is attached as `db` to an empty database in memory. The library cannot finalize a statement, so closing
 * a connection would leave its file open, and its locks held, until garbage collection. Detaching lets go at once.
 */
export class Connection {
  private readonly database: Sqlite.DatabaseSyncInstance;
  private readonly statements = new Map<string, Sqlite.StatementSyncInstance>();
  private readonly attached = new Set<string>();
  private readonly defined = new Set<string>();

  /** It never creates the file. Foreign keys are off, so a caller that deletes sees to them. */
  constructor(
    readonly file: string,
    mode: Mode,
  ) {
    const { DatabaseSync } = loadSqlite();
    const options = { timeout: BUSY_TIMEOUT_MS, enableForeignKeyConstraints: false };
    this.database = new DatabaseSync(':memory:', options);
    this.exec('PRAGMA trusted_schema = OFF');
    this.attach('db', file, mode);
  }

  attach(name: string, file: string, mode: Mode): void {
    if (this.attached.has(name)) return;
    this.run(`ATTACH ? AS ${name}`, uriOf(file, mode));
    this.attached.add(name);
  }

  exec(sql: string): void {
    this.attempt(() => this.database.exec(sql));
  }

  /** Returns how many rows it changed. */
  run(sql: string, ...parameters: Parameter[]): number {
    return this.attempt(() => this.prepare(sql).run(...parameters)).changes;
  }

  all<T>(row: z.ZodType<T>, sql: string, ...parameters: Parameter[]): T[] {
    return this.attempt(() => (this.prepare(sql).all(...parameters) as unknown[]).map((each) => row.parse(each)));
  }

  /** Visits each row in turn, so that only one is in memory. */
  each<T>(row: z.ZodType<T>, visit: (row: T) => void, sql: string, ...parameters: Parameter[]): void {
    this.attempt(() => {
      for (const each of this.prepare(sql).iterate(...parameters) as Iterable<unknown>) visit(row.parse(each));
    });
  }

  /** The first column of each row. */
  column<T>(value: z.ZodType<T>, sql: string, ...parameters: Parameter[]): T[] {
    return this.attempt(() =>
      (this.prepare(sql).all(...parameters) as object[]).map((each) => value.parse(Object.values(each)[0])),
    );
  }

  /** The first value, or 0 for none or NULL. */
  number(sql: string, ...parameters: Parameter[]): number {
    return this.column(z.number().nullable(), sql, ...parameters)[0] ?? 0;
  }

  /** Whether any row is found by this, the rest of a query after its `FROM`. */
  has(rows: string, ...parameters: Parameter[]): boolean {
    return this.number(`SELECT EXISTS (SELECT 1 FROM ${rows})`, ...parameters) > 0;
  }

  /** Empty where there is no such table. */
  columnsOf(table: string, schema = 'db'): z.infer<typeof named>[] {
    return this.all(named, 'SELECT name, type FROM pragma_table_info(?, ?)', table, schema);
  }

  columnNames(table: string, schema?: string): string[] {
    return this.columnsOf(table, schema).map(({ name }) => name);
  }

  /** Agents add columns from one version to the next. This gives SQL for a column, or NULL where it is absent. */
  optionalColumns(table: string): (name: string) => string {
    const names = this.columnNames(table);
    return (name) => (names.includes(name) ? `${table}.${name}` : 'NULL');
  }

  /** Whether each of these tables has all of these columns. */
  hasColumns(tables: Record<string, readonly string[]>): boolean {
    return Object.entries(tables).every(([table, names]) => !names.map(this.optionalColumns(table)).includes('NULL'));
  }

  define(name: string, compute: (value: unknown) => number | null): void {
    if (!this.defined.has(name)) this.database.function(name, { deterministic: true, directOnly: true }, compute);
    this.defined.add(name);
  }

  /** Takes the write lock at once. With `BEGIN`, takes only a consistent snapshot. */
  transaction<T>(work: () => T, begin: 'BEGIN IMMEDIATE' | 'BEGIN' = 'BEGIN IMMEDIATE'): T {
    this.exec(begin);
    try {
      const result = work();
      this.exec('COMMIT');
      return result;
    } finally {
      if (this.database.isTransaction) this.exec('ROLLBACK');
    }
  }

  /** Fails at once, instead of waiting, where another program has a lock. */
  withoutWaiting<T>(work: () => T): T {
    this.exec('PRAGMA busy_timeout = 0');
    try {
      return work();
    } finally {
      this.exec(`PRAGMA busy_timeout = ${BUSY_TIMEOUT_MS}`);
    }
  }

  /**
   * Takes tables out of the schema, and leaves their pages unused until a `VACUUM`. `DROP` would fail on a damaged page,
   * or follow it and free the pages of another table. A transaction that commits this must also create a table, since only that
   * makes other connections read the schema again.
   */
  abandon(tables: readonly string[]): void {
    this.database.enableDefensive(false);
    try {
      this.exec('PRAGMA writable_schema = ON');
      this.run(`DELETE FROM db.sqlite_master WHERE tbl_name IN ${LIST}`, JSON.stringify(tables));
    } finally {
      this.exec('PRAGMA writable_schema = RESET');
      this.database.enableDefensive(true);
    }
  }

  /** Rolls back an open transaction. */
  close(): void {
    if (this.database.isTransaction) this.exec('ROLLBACK');
    for (const name of this.attached) this.exec(`DETACH ${name}`);
    this.database.close();
  }

  private prepare(sql: string): Sqlite.StatementSyncInstance {
    const statement = this.statements.get(sql) ?? this.database.prepare(sql);
    this.statements.set(sql, statement);
    return statement;
  }

  private attempt<T>(work: () => T): T {
    try {
      return work();
    } catch (error) {
      throw explain(error, this.file);
    }
  }
}

export function withConnection<T>(file: string, mode: Mode, work: (connection: Connection) => T): T {
  const connection = new Connection(file, mode);
  try {
    return work(connection);
  } finally {
    connection.close();
  }
}
