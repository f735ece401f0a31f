import * as fs from 'node:fs';
import { t } from '@vscode/l10n';
import { errorCode, isDiskFull, KeeperError } from '../../core/errors';
import { stampOf, statOf, unlessMissing } from '../files';
import { Connection, withConnection } from './connection';

/** How long an idle connection stays open. Opening can be slow, but an open one may block the agent. */
const IDLE_MS = 100;
const IO_RETRIES = 3;
const IO_RETRY_MS = 50;
/** File times are coarse, so a file this fresh may change again under the same stamp. */
const SETTLED_MS = 50;

/** The endings of the files that hold a database's content. */
export const DATABASE_PARTS = ['', '-wal', '-journal'];

/** Another program's database, read without ever holding it open for long. */
export class DatabaseFile {
  private connection: Connection | undefined;
  private inode = 0;
  private idleTimer: NodeJS.Timeout | undefined;

  constructor(readonly path: string) {}

  /** With its write-ahead log. */
  get bytes(): number {
    return DATABASE_PARTS.reduce((sum, suffix) => sum + (this.statOf(suffix)?.size ?? 0), 0);
  }

  /** The pages that are not free. */
  readonly usedBytes = this.remember(() => {
    const pragma = (name: string): number => this.read((connection) => connection.number(`PRAGMA db.${name}`));
    return (pragma('page_count') - pragma('freelist_count')) * pragma('page_size');
  });

  /** `bytes`, and how much of that is unused. */
  size(bytes = this.bytes): { bytes: number; slackBytes: number } {
    return { bytes, slackBytes: Math.max(0, bytes - this.usedBytes()) };
  }

  /** Differs after any commit. Throws if the file is gone. */
  stamp(): string {
    const [main, log] = [this.statOf(''), this.statOf('-wal')];
    if (!main?.isFile()) throw new KeeperError('unavailable', t`${this.path} is not there.`);
    if (main.ino !== this.inode) this.close();
    this.inode = main.ino;
    // Reading leaves an empty log behind, which is no change.
    const written = log?.size ? [main, log] : [main];
    const isFresh = written.some(({ mtimeMs }) => Math.abs(Date.now() - mtimeMs) < SETTLED_MS);
    return written.map(stampOf).join() + (isFresh ? `@${process.hrtime.bigint()}` : '');
  }

  /** Calls that follow each other share a connection, which closes when they stop. */
  read<T>(query: (connection: Connection) => T): T {
    for (let retries = 0; ; retries++) {
      try {
        const result = query((this.connection ??= this.open()));
        (this.idleTimer ??= setTimeout(() => this.close(), IDLE_MS).unref()).refresh();
        return result;
      } catch (error) {
        this.close();
        // A reader can meet an I/O error while the owner resets its log.
        if (errorCode(error) !== 'EIO' || retries === IO_RETRIES) throw error;
        Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, IO_RETRY_MS);
      }
    }
  }

  /** A reader makes files beside the database. Without room for them, one that holds all commits and stays unchanged is read as it lies. */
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
    this.connection = this.idleTimer = undefined;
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

  private open(): Connection {
    this.stamp();
    return new Connection(this.path, 'ro');
  }

  private statOf(suffix: string): fs.Stats | undefined {
    const real = unlessMissing(() => fs.realpathSync(this.path));
    return real === undefined ? undefined : statOf(real + suffix);
  }
}
