import { Connection, quoteName } from '../../system/sqlite/connection';
import type { Queryable } from '../../system/sqlite/database-file';
import { insertExactly, parameterOf, type ExactValue } from '../../system/sqlite/exact-values';
import { EXPORT, readExport, type ExportedRow, type Heading } from './export-format';

/** A reader is never closed, and the garbage collector does not see SQLite's memory. So an idle database is let go. */
const IDLE_MS = 1000;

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

/** An export as a database in memory, so that a store's own queries read it. */
export class ExportedRows implements Queryable {
  private connection: Connection | undefined;
  private idleTimer: NodeJS.Timeout | undefined;

  constructor(private readonly bytes: Buffer) {}

  read<T>(query: (connection: Connection) => T): T {
    this.connection ??= this.load();
    (this.idleTimer ??= setTimeout(() => this.close(), IDLE_MS).unref()).refresh();
    return query(this.connection);
  }

  /** The next `read` loads it again. */
  close(): void {
    this.connection?.close();
    clearTimeout(this.idleTimer);
    this.connection = this.idleTimer = undefined;
  }

  private load(): Connection {
    const connection = new Connection(EXPORT, 'memory');
    try {
      connection.transaction(() =>
        readExport(this.bytes, (heading) => {
          const { table, key, columns } = heading;
          // Columns without a type keep each value as it is.
          connection.exec(`CREATE TABLE IF NOT EXISTS db.${quoteName(table)} (${columns.map(quoteName).join()});
            CREATE INDEX IF NOT EXISTS db.${quoteName(`${table}_by_key`)} ON ${quoteName(table)} (${quoteName(key)})`);
          const insert = inserterOf(connection, table, ['rowid'], heading);
          return (row) => insert([rowidOf(row, heading)], row);
        }),
      );
      return connection;
    } catch (error) {
      connection.close();
      throw error;
    }
  }
}
