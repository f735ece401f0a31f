import type { Distrust } from '../../core/backfill/outcomes';
import { errorCode } from '../../core/errors';
import type { Job } from '../../core/job';
import { refusal } from '../../core/wording/refusals';
import { sliceChunks, type Chunks } from '../../system/chunks';
import type { Queryable } from '../../system/sqlite/database-file';
import type { Archiving, LogSource, Member, Reader } from '../abilities';
import { EXPORT, holdsAllOf } from './export-format';
import { ExportedRows } from './exported-rows';

/** What a store in a database says of itself, so that its sessions can be kept. */
interface Exporter extends Pick<Archiving, 'receive'> {
  /** Differs once any session has changed. */
  stamp(): string;
  startOf(id: string): number | null;
  exportOf(id: string): Iterable<Buffer>;
  /** These two read the exported rows as the store reads its own. */
  open(rows: Queryable, id: string, job: Job): Reader;
  distrustOf(rows: Queryable, id: string): Distrust | null;
}

/** A session is archived as one file, the export of its rows. */
export class RowArchiving implements Archiving {
  readonly logName = EXPORT;
  readonly receive: Archiving['receive'];
  readonly accepts = (id: string): boolean => id !== '';
  readonly isBookkeeping = (): boolean => false;
  readonly comparerFor = () => holdsAllOf;

  constructor(private readonly exporter: Exporter) {
    this.receive = exporter.receive;
  }

  changeStamp(): Promise<string> {
    try {
      return Promise.resolve(this.exporter.stamp());
    } catch (error) {
      // The copies of a database that is gone are still searched.
      if (errorCode(error) !== 'unavailable') throw error;
      return Promise.resolve('gone');
    }
  }

  /** An export of one chunk is given whole, since a small file takes less room in the archive. */
  membersOf(id: string): Member[] {
    const [content, more] = this.exporter.exportOf(id);
    const body = content && !more ? { content } : { stream: (job: Job) => this.chunksOf(id, job) };
    return [{ name: EXPORT, type: 'file', ...body }];
  }

  /** The rows are exported only if the log is asked for. */
  sourceOf(id: string, job: Job): LogSource {
    const { exporter } = this;
    return {
      firstTurn: 1,
      startedAt: exporter.startOf(id),
      updatedAt: null,
      get logBytes() {
        let bytes = 0;
        try {
          for (const chunk of exporter.exportOf(id)) bytes += chunk.length;
        } catch {
          // Whoever reads the session meets the error again, and names it.
        }
        return bytes;
      },
      log: (from) => sliceChunks(this.chunksOf(id, job), from),
      resumeFile: () => Promise.resolve(undefined),
    };
  }

  /** Its `end` and `bytes` are known once anything has been read, such as its facts. */
  readerOf(source: LogSource): Reader {
    const job = source.others?.job;
    if (!job) throw refusal('missing');
    const rows = new ExportedRows(() => source.log(0));
    let own: Reader | undefined;
    const opened = (id: string): Reader => {
      own ??= this.exporter.open(rows, id, job);
      Object.assign(reader, { end: own.end, bytes: own.bytes });
      return own;
    };
    const reader: Reader = {
      end: 0,
      bytes: 0,
      facts: () => rows.holding((id) => opened(id).facts()),
      raw: (at) => rows.holding((id) => opened(id).raw(at)),
      async *read(from) {
        try {
          yield* opened(await rows.hold()).read(from);
        } finally {
          rows.release();
        }
      },
    };
    return reader;
  }

  distrustOf(source: LogSource): Promise<Distrust | null> {
    const rows = new ExportedRows(() => source.log(0));
    return rows.holding((id) => this.exporter.distrustOf(rows, id)).finally(() => rows.close());
  }

  private async *chunksOf(id: string, job: Job): Chunks {
    for (const chunk of this.exporter.exportOf(id)) {
      await job.pause();
      yield chunk;
    }
  }
}
