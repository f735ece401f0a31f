import { createHash } from 'node:crypto';
import { t } from '@vscode/l10n';
import * as z from 'zod';
import { KeeperError, newerFormat } from '../../core/errors';
import { formatSize, MIB } from '../../core/sizes';
import { parseJson } from '../../system/files';
import { exactValue, type ExactValue } from '../../system/sqlite/exact-values';

// One session's rows as JSON lines: a header, then each table's heading followed by its rows.

export const EXPORT = 'rows.jsonl';
const VERSION = 1;
/** An export is held in memory whole, both to write it and to read it. */
export const MAX_EXPORT_BYTES = 128 * MIB;

const headerSchema = z.object({ version: z.number(), session: z.string() });
const headingSchema = z.object({
  table: z.string(),
  /** The column that tells its rows apart, and orders them. */
  key: z.string(),
  columns: z.array(z.string()).min(1),
  /** The columns that hold the conversation. A later export replaces this one only if it has all their values. */
  compared: z.array(z.string()),
});
export type Heading = z.infer<typeof headingSchema>;
const lineSchema = z.union([z.object({ row: z.record(z.string(), exactValue) }), headingSchema]);

/** A column that is absent is NULL. */
export type ExportedRow = Partial<Record<string, ExactValue>>;

export const tooLarge = (): KeeperError =>
  new KeeperError('too-large', t`It cannot be copied, since its rows take more than ${formatSize(MAX_EXPORT_BYTES)}.`);

export class ExportWriter {
  private readonly lines: Buffer[] = [];
  private length = 0;

  constructor(session: string) {
    this.add({ version: VERSION, session });
  }

  /** Returns the function that adds a row, given a value for each column. */
  begin({ table, key, columns, compared }: Heading): (values: readonly ExactValue[]) => void {
    this.add({ table, key, columns, compared });
    return (values) =>
      this.add({ row: Object.fromEntries(columns.map((column, place) => [column, values[place] ?? undefined])) });
  }

  /** Refuses before anything is read, if so many more bytes cannot fit. */
  expect(bytes: number): void {
    if (this.length + bytes > MAX_EXPORT_BYTES) throw tooLarge();
  }

  finish(): Buffer {
    return Buffer.concat(this.lines.splice(0));
  }

  private add(line: object): void {
    const bytes = Buffer.from(`${JSON.stringify(line)}\n`);
    this.expect(bytes.length);
    this.length += bytes.length;
    this.lines.push(bytes);
  }
}

const damaged = (): KeeperError => new KeeperError('damaged', t`The copy's ${EXPORT} is damaged.`);

/** The lines are cut here, since one may be longer than a log's line can be. */
function* jsonLinesOf(bytes: Buffer): Generator<unknown, undefined> {
  for (let start = 0, end; start < bytes.length; start = end + 1) {
    end = bytes.indexOf('\n', start);
    if (end < 0) throw damaged();
    yield parseJson(bytes.toString('utf8', start, end));
  }
}

export function sessionOfExport(bytes: Buffer): string {
  const first = jsonLinesOf(bytes).next().value;
  if (z.object({ version: z.number().gt(VERSION) }).safeParse(first).success) throw newerFormat(EXPORT);
  const header = headerSchema.safeParse(first).data;
  if (!header) throw damaged();
  return header.session;
}

/** `begin` is given each heading, and returns the function that takes its rows. */
export function readExport(bytes: Buffer, begin: (heading: Heading) => (row: ExportedRow) => void): void {
  sessionOfExport(bytes);
  const lines = jsonLinesOf(bytes);
  lines.next();
  let take: ((row: ExportedRow) => void) | undefined;
  for (const json of lines) {
    const line = lineSchema.safeParse(json).data;
    if (line && 'table' in line) take = begin(line);
    else if (line && take) take(line.row);
    else throw damaged();
  }
}

/**
 * Whether the later export has every compared value of the earlier, as many times. Row ids do not count, since an
 * agent that rewrites a session numbers the same messages anew.
 */
export function holdsAllOf(earlier: Buffer, later: Buffer): boolean {
  const surplus = new Map<string, number>();
  const count = (bytes: Buffer, step: number): void =>
    readExport(bytes, ({ table, compared }) => (row) => {
      for (const column of compared) {
        if (row[column] === undefined) continue;
        const hash = createHash('sha256').update(JSON.stringify([table, column, row[column]]));
        const value = hash.digest('base64');
        surplus.set(value, (surplus.get(value) ?? 0) + step);
      }
    });
  try {
    count(later, 1);
    count(earlier, -1);
  } catch (error) {
    // What cannot be read is kept.
    if (error instanceof KeeperError) return false;
    throw error;
  }
  return [...surplus.values()].every((times) => times >= 0);
}
