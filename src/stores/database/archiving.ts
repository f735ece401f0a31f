import type { Distrust } from '../../core/backfill/outcomes';
import { errorCode } from '../../core/errors';
import type { Job } from '../../core/job';
import { refusal } from '../../core/wording/refusals';
import type { Queryable } from '../../system/sqlite/database-file';
import type { Archiving, LogSource, Member, Reader } from '../abilities';
import { EXPORT, holdsAllOf, MAX_EXPORT_BYTES, sessionOfExport } from './export-format';
import { ExportedRows } from './exported-rows';

/** What a store in a database says of itself, so that its sessions can be kept. */
interface Exporter extends Pick<Archiving, 'receive'> {
  /** Differs once any session has changed. */
  stamp(): string;
  startOf(id: string): number | null;
  exportOf(id: string): Buffer;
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

  membersOf(id: string): Member[] {
    return [{ name: EXPORT, type: 'file', content: this.exporter.exportOf(id) }];
  }

  /** The rows are exported only if the log is asked for. */
  sourceOf(id: string): LogSource {
    const { exporter } = this;
    return {
      firstTurn: 1,
      startedAt: exporter.startOf(id),
      updatedAt: null,
      get logBytes() {
        try {
          return exporter.exportOf(id).length;
        } catch (error) {
          // Whoever reads the session meets the error again, and names it.
          return errorCode(error) === 'too-large' ? MAX_EXPORT_BYTES : 0;
        }
      },
      async *log(from) {
        yield await Promise.resolve(exporter.exportOf(id).subarray(from));
      },
      resumeFile: () => Promise.resolve(undefined),
    };
  }

  /** Its `end` and `bytes` are known once anything has been read, such as its facts. */
  readerOf(source: LogSource): Reader {
    const job = source.others?.job;
    if (!job) throw refusal('missing');
    let opening: Promise<Reader> | undefined;
    const opened = () =>
      (opening ??= load(source).then(({ rows, id }) => {
        const own = this.exporter.open(rows, id, job);
        Object.assign(reader, { end: own.end, bytes: own.bytes });
        return own;
      }));
    const reader: Reader = {
      end: 0,
      bytes: 0,
      facts: async () => (await opened()).facts(),
      async *read(from) {
        yield* (await opened()).read(from);
      },
      raw: async (at) => (await opened()).raw(at),
    };
    return reader;
  }

  async distrustOf(source: LogSource): Promise<Distrust | null> {
    const { rows, id } = await load(source);
    try {
      return this.exporter.distrustOf(rows, id);
    } finally {
      rows.close();
    }
  }
}

async function load(source: LogSource): Promise<{ rows: ExportedRows; id: string }> {
  // Filled in place, since joining the chunks would take twice the memory.
  const bytes = Buffer.alloc(Math.min(source.logBytes, MAX_EXPORT_BYTES));
  let filled = 0;
  for await (const chunk of source.log(0)) filled += chunk.copy(bytes, filled);
  return { rows: new ExportedRows(bytes), id: sessionOfExport(bytes) };
}
