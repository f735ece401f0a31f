import * as fs from 'node:fs';
import { t } from '@vscode/l10n';
import { errorCode, isDiskFull, KeeperError } from '../../core/errors';
import { MIB } from '../../core/sizes';
import { stampOf, statOf, unlessMissing } from '../files';
import { Connection, withConnection } from './connection';

/** How long an idle connection stays open. Opening can be slow, but an open one may block the agent. */
const IDLE_MS = 100;
const IO_RETRIES = 3;
const IO_RETRY_MS = 50;
/** File times are coarse, so a file this fresh may change again under the same stamp. */
const SETTLED_MS = 50;
/** The same where times are whole seconds, or even ones. */
const COARSE_SETTLED_MS = 2000 + SETTLED_MS;
/** A log that is this old belongs to a connection that stays open. A younger one may be gone before we lock it. */
const LASTING_LOG_MS = 1000;
const MAX_WAIT_FOR_REST_MS = 3000;
/** A database up to this size can be read whole after every write. */
const QUICKLY_READ_BYTES = 32 * MIB;

const sleep = (ms: number): unknown => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, ms);

/** The endings of the files that hold a database's content. */
export const DATABASE_PARTS = ['', '-wal', '-journal'];

/** `undefined` unless the file holds every commit, no program writes to it, and any write would change this stamp. */
function restingStampOf(file: string): string | undefined {
  const stats = statOf(file);
  if (!stats || ['-wal', '-journal'].some((suffix) => statOf(file + suffix))) return undefined;
  const settledMs = stats.mtimeMs % 1000 === 0 ? COARSE_SETTLED_MS : SETTLED_MS;
  return Math.abs(Date.now() - stats.mtimeMs) < settledMs ? undefined : stampOf(stats);
}

/** As root, SQLite gives the files that it makes to the database's owner. */
const isAnotherUsers = (file: string): boolean => ![undefined, 0, statOf(file)?.uid].includes(process.getuid?.());

/** Waits until the file can be read without making one beside it. Gives its `restingStampOf`, if it is then at rest. */
function awaitHarmlessMoment(file: string, deadline: number): string | undefined {
  for (; performance.now() < deadline; sleep(5)) {
    const [stamp, log] = [restingStampOf(file), statOf(`${file}-wal`)];
    if (stamp !== undefined || (log && Math.abs(Date.now() - log.birthtimeMs) > LASTING_LOG_MS)) return stamp;
  }
  throw new KeeperError(
    'database-busy',
    t`Another user's program keeps writing to ${file}, and reading it now could lock that program out. Try again later, or as that user.`,
  );
}

/** Something to query: an agent's database, or the rows that were exported from one. */
export type Queryable = Pick<DatabaseFile, 'read'>;

/** Another program's database, read without ever holding it open for long. */
export class DatabaseFile {
  private connection: Connection | undefined;
  /** Set while the connection takes no locks: the file's real path, and its `restingStampOf` when it was opened. */
  private frozen: { file: string; stamp: string } | undefined;
  private isReading = false;
  private inode = 0;
  private idleTimer: NodeJS.Timeout | undefined;

  constructor(readonly path: string) {}

  /** With its write-ahead log. */
  get bytes(): number {
    return DATABASE_PARTS.reduce((sum, suffix) => sum + (this.statOf(suffix)?.size ?? 0), 0);
  }

  /** Even a change that fails would leave files beside such a database. */
  get isClosedToUs(): boolean {
    if (!statOf(this.path) || !isAnotherUsers(this.path)) return false;
    try {
      fs.accessSync(this.path, fs.constants.W_OK);
      return false;
    } catch {
      return true;
    }
  }

  /** The pages that are not free. */
  readonly usedBytes = this.remember(() => {
    const pragma = (name: string): number => this.read((connection) => connection.number(`PRAGMA db.${name}`));
    return (pragma('page_count') - pragma('freelist_count')) * pragma('page_size');
  });

  /** What the file would take with no rows: its schema, and the first page of each table and index. */
  readonly leastBytes = this.remember(() =>
    this.read((connection) => {
      const schema = connection.number("SELECT pageno FROM dbstat('db', 1) WHERE name = 'sqlite_schema'");
      const roots = connection.number('SELECT count(*) FROM db.sqlite_master WHERE rootpage > 0');
      return (schema + roots) * connection.number('PRAGMA db.page_size');
    }),
  );

  /** `bytes`, and how much of that is unused. */
  size(bytes = this.bytes): { bytes: number; slackBytes: number } {
    return { bytes, slackBytes: Math.max(0, bytes - this.usedBytes()) };
  }

  /** Differs after any commit, and whenever `editStamp` does. Throws if the file is gone. */
  stamp(): string {
    return this.stamps().join();
  }

  /**
   * Differs when it is time to read all rows again, which alone shows an edit in place. For a small database, that is
   * after any commit. A large one has periods of up to a second for each megabyte, and is due when one with a write ends.
   */
  editStamp(): string {
    const [written, period] = this.stamps();
    return period ?? written;
  }

  /**
   * Calls that follow each other share a connection, which closes when they stop. The query may run more than once, so
   * it must return its findings and keep none.
   */
  read<T>(query: (connection: Connection) => T): T {
    if (this.isReading && this.connection) return query(this.connection);
    const deadline = performance.now() + MAX_WAIT_FOR_REST_MS;
    for (let retries = 0, mayFreeze = true; ; mayFreeze = false) {
      try {
        this.isReading = true;
        const result = query((this.connection ??= this.open(mayFreeze, deadline)));
        (this.idleTimer ??= setTimeout(() => this.close(), IDLE_MS).unref()).refresh();
        if (!this.hasThawed()) return result;
        this.close();
      } catch (error) {
        const hasThawed = this.hasThawed();
        this.close();
        if (hasThawed) continue;
        // A reader can meet an I/O error while the owner resets its log.
        if (errorCode(error) !== 'EIO' || retries++ === IO_RETRIES) throw error;
        sleep(IO_RETRY_MS);
      } finally {
        this.isReading = false;
      }
    }
  }

  /** In one read transaction, which the calls to `read` inside it share. */
  snapshot<T>(query: (connection: Connection) => T): T {
    return this.read((connection) => connection.transaction(() => query(connection), 'BEGIN'));
  }

  /** A reader with locks makes files beside the database. Without room for them, one that holds all commits and stays unchanged is read as it lies. */
  readEvenIfFull<T>(query: (connection: Connection) => T): T {
    try {
      return this.read(query);
    } catch (error) {
      const stamp = this.stamp();
      if (!isDiskFull(error) || this.bytes !== this.statOf('')?.size) throw error;
      const result = withConnection(this.path, 'frozen', query);
      if (this.stamp() !== stamp) throw error;
      return result;
    }
  }

  close(): void {
    this.connection?.close();
    clearTimeout(this.idleTimer);
    this.connection = this.idleTimer = this.frozen = undefined;
  }

  /** Keeps a result for as long as the database is unchanged. */
  remember<T>(compute: () => T): () => T {
    let known: { stamp: string; value: T } | undefined;
    return () => {
      const stamp = this.stamp();
      if (known?.stamp !== stamp) known = { stamp, value: compute() };
      return known.value;
    };
  }

  /**
   * A reader that takes locks makes two files beside the database and cannot remove them, which can stop an owner that
   * runs as another user. So a database at rest is read as it lies, and read again with locks if it wakes meanwhile.
   * Another user's is locked only while its owner holds those files open.
   */
  private open(mayFreeze: boolean, deadline: number): Connection {
    this.stamp();
    const file = fs.realpathSync(this.path);
    const stamp = isAnotherUsers(file)
      ? awaitHarmlessMoment(file, deadline)
      : mayFreeze
        ? restingStampOf(file)
        : undefined;
    const connection = new Connection(this.path, stamp === undefined ? 'ro' : 'frozen');
    if (stamp !== undefined) this.frozen = { file, stamp };
    return connection;
  }

  private stamps(): [written: string, period?: string] {
    const [main, log] = [this.statOf(''), this.statOf('-wal')];
    if (!main?.isFile()) throw new KeeperError('unavailable', t`${this.path} is not there.`);
    if (main.ino !== this.inode) this.close();
    this.inode = main.ino;
    // Reading leaves an empty log behind, which is no change.
    const files = log?.size ? [main, log] : [main];
    const times = files.map(({ mtimeMs }) => mtimeMs);
    const isFresh = times.some((time) => Math.abs(Date.now() - time) < SETTLED_MS);
    const written = files.map(stampOf).join() + (isFresh ? `@${process.hrtime.bigint()}` : '');
    if (main.size <= QUICKLY_READ_BYTES) return [written];
    const periodMs = 1000 * 2 ** Math.floor(Math.log2(main.size / MIB));
    return [written, `${main.ino}:${Math.floor(Math.min(Date.now(), Math.max(...times) + periodMs) / periodMs)}`];
  }

  private hasThawed(): boolean {
    return this.frozen !== undefined && restingStampOf(this.frozen.file) !== this.frozen.stamp;
  }

  private statOf(suffix: string): fs.Stats | undefined {
    const real = unlessMissing(() => fs.realpathSync(this.path));
    return real === undefined ? undefined : statOf(real + suffix);
  }
}
