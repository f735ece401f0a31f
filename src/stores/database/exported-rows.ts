import type { Chunks } from '../../system/chunks';
import { Connection, quoteName } from '../../system/sqlite/connection';
import type { Queryable } from '../../system/sqlite/database-file';
import { insertExactly, parameterOf, type ExactValue } from '../../system/sqlite/exact-values';
import { EXPORT, readExport, type ExportedRow, type Heading } from './export-format';

/** A reader is never closed, and the garbage collector does not see SQLite's memory. So an idle database is let go. */
const IDLE_MS = 1000;
/** A smaller export is read without any room on a disk. */
const IN_MEMORY_KIB = 128 * 1024;

/** Returns the function that inserts a row of an export into a table, with values for the `leading` columns. */
export function inserterOf(
  connection: Connection,
  table: string,
  leading: readonly string[],
  { columns }: Heading,
): (leadingValues: readonly ExactValue[], row: ExportedRow) => number {
  const names = [...leading, ...columns.map(quoteName)];
  const sql = `INSERT INTO db.${quoteName(table)} (${names.join()}) VALUES (${names.map((_, at) => insertExactly(at + 1)).join()})`;
  return (leadingValues, row) =>
    connection.run(sql, ...[...leadingValues, ...columns.map((column) => row[column] ?? null)].map(parameterOf));
}

/** In the store, a key that is a number is also the row's rowid. */
export function rowidOf(row: ExportedRow, { key }: Heading): number | null {
  const value = row[key];
  return typeof value === 'number' ? value : null;
}

/** An export as a temporary database, so that a store's own queries read it. They run between `hold` and `release`. */
export class ExportedRows implements Queryable {
  private connection: Connection | undefined;
  private loading: Promise<string> | undefined;
  private holders = 0;
  private idleTimer: NodeJS.Timeout | undefined;

  constructor(private readonly chunks: () => Chunks) {}

  /** Gives the session's id. */
  hold(): Promise<string> {
    this.holders++;
    clearTimeout(this.idleTimer);
    return (this.loading ??= this.load());
  }

  release(): void {
    if (--this.holders === 0) this.idleTimer = setTimeout(() => this.close(), IDLE_MS).unref();
  }

  async holding<T>(work: (id: string) => T): Promise<Awaited<T>> {
    try {
      return await work(await this.hold());
    } finally {
      this.release();
    }
  }

  read<T>(query: (connection: Connection) => T): T {
    return query(this.connection as Connection);
  }

  /** The next `hold` loads it again. */
  close(): void {
    this.connection?.close();
    this.connection = this.loading = undefined;
  }

  private async load(): Promise<string> {
    const connection = (this.connection = new Connection(EXPORT, 'temporary'));
    connection.exec(`PRAGMA db.cache_size = -${IN_MEMORY_KIB}; BEGIN`);
    const id = await readExport(this.chunks(), (heading) => {
      const { table, key, columns } = heading;
      // Columns without a type keep each value as it is.
      connection.exec(`CREATE TABLE IF NOT EXISTS db.${quoteName(table)} (${columns.map(quoteName).join()});
        CREATE INDEX IF NOT EXISTS db.${quoteName(`${table}_by_key`)} ON ${quoteName(table)} (${quoteName(key)})`);
      const insert = inserterOf(connection, table, ['rowid'], heading);
      return (row) => insert([rowidOf(row, heading)], row);
    });
    connection.exec('COMMIT');
    return id;
  }
}
