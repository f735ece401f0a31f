import { childPath } from '../../system/files';
import { DatabaseFile } from '../../system/sqlite/database-file';
import { NO_TRASH, type Store, type StoreRef, type Trash } from '../store';

/** What the stores in an agent's SQLite file share. A `Census` is all that one reading of the store has found. */
export abstract class DatabaseStore<Census> {
  readonly needsCompacting = true;
  readonly trash: Trash = NO_TRASH;
  readonly pathOf: Store['pathOf'] = () => this.database.path;
  protected readonly database: DatabaseFile;
  /** The last one, which may be out of date. */
  protected census: (Census & { stamp: string }) | undefined;

  /** `name` is the database's path inside the store. */
  constructor(
    readonly ref: StoreRef,
    name: string,
  ) {
    this.database = new DatabaseFile(childPath(ref.root, name));
  }

  readOnlyCause(): string | null {
    return null;
  }

  dropMeasurements(): void {
    this.census = undefined;
  }

  /** Takes a new one only if the database has changed. */
  protected async currentCensus(take: () => Promise<Census>): Promise<Census> {
    const stamp = this.database.stamp();
    if (this.census?.stamp !== stamp) this.census = { ...(await take()), stamp };
    return this.census;
  }

  protected hasRow(table: string, column: string, key: string | number): boolean {
    return this.database.read((connection) => connection.has(`${table} WHERE ${column} = ?`, key));
  }
}
