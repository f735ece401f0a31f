import { createHash } from 'node:crypto';
import { t } from '@vscode/l10n';
import * as z from 'zod';
import { errorCode, KeeperError, newerFormat, Refusal } from '../../core/errors';
import { formatSize, MIB } from '../../core/sizes';
import type { Chunks } from '../../system/chunks';
import { parseJson } from '../../system/files';
import { lineRuns } from '../../system/lines';
import { exactValue, type ExactValue } from '../../system/sqlite/exact-values';

// One session's rows as JSON lines: a header, then each table's heading followed by its rows.

export const EXPORT = 'rows.jsonl';
const VERSION = 1;
/** A row is one line, and Node holds no text of twice this length. */
export const MAX_ROW_BYTES = 256 * MIB;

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

export interface Table extends Heading {
  rows: Iterable<ExportedRow>;
}

export const rowTooLarge = (): KeeperError =>
  new KeeperError(
    'too-large',
    t`It cannot be copied, since one of its records takes more than ${formatSize(MAX_ROW_BYTES)}.`,
  );

export const rowsHaveGone = (): Refusal => new Refusal('changed', t`It changed while it was being copied.`);

/** Makes the export as it is read, in chunks of a megabyte or more. Only the last is shorter. */
export function* writeExport(session: string, tables: readonly Table[]): Generator<Buffer> {
  const lineOf = (line: object): string => `${JSON.stringify(line, (_, value: unknown) => value ?? undefined)}\n`;
  let pending = lineOf({ version: VERSION, session });
  for (const { table, key, columns, compared, rows } of tables) {
    pending += lineOf({ table, key, columns, compared });
    for (const row of rows) {
      if (pending.length >= MIB) {
        yield Buffer.from(pending);
        pending = '';
      }
      pending += lineOf({ row });
    }
  }
  yield Buffer.from(pending);
}

/** Unlike damage to the archive that holds it. */
class DamagedExport extends KeeperError {
  constructor() {
    super('damaged', t`The copy's ${EXPORT} is damaged.`);
  }
}

function sessionOfHeader(json: unknown): string {
  if (z.object({ version: z.number().gt(VERSION) }).safeParse(json).success) throw newerFormat(EXPORT);
  const header = headerSchema.safeParse(json).data;
  if (!header) throw new DamagedExport();
  return header.session;
}

/** `begin` is given each heading, and returns the function that takes its rows. Gives the session's id. */
export async function readExport(
  chunks: Chunks,
  begin: (heading: Heading) => (row: ExportedRow) => void,
): Promise<string> {
  let session: string | undefined;
  let take: ((row: ExportedRow) => void) | undefined;
  for await (const lines of lineRuns(chunks, 0, Infinity))
    for (const { bytes, start, end } of lines) {
      const hasLineFeed = end - start > bytes.length;
      const json = hasLineFeed ? parseJson(bytes.toString()) : undefined;
      const line = lineSchema.safeParse(json).data;
      if (session === undefined) session = sessionOfHeader(json);
      else if (line && 'table' in line) take = begin(line);
      else if (line && take) take(line.row);
      else throw new DamagedExport();
    }
  if (session === undefined) throw new DamagedExport();
  return session;
}

/**
 * Whether the later export has every compared value of the earlier, as many times. Row ids do not count, since an
 * agent that rewrites a session numbers the same messages anew.
 */
export async function holdsAllOf(earlier: Chunks, later: Chunks): Promise<boolean> {
  const surplus = new Map<string, number>();
  const count = (chunks: Chunks, step: number) =>
    readExport(chunks, ({ table, compared }) => (row) => {
      for (const column of compared) {
        if (row[column] === undefined) continue;
        const hash = createHash('sha256').update(JSON.stringify([table, column, row[column]]));
        const value = hash.digest('base64');
        surplus.set(value, (surplus.get(value) ?? 0) + step);
      }
    });
  try {
    await count(later, 1);
    await count(earlier, -1);
  } catch (error) {
    // What cannot be read is kept.
    if (error instanceof DamagedExport || errorCode(error) === 'newer-format') return false;
    throw error;
  }
  return [...surplus.values()].every((times) => times >= 0);
}
