import * as z from 'zod';
import { groupBy } from '../../core/items';
import { MIB } from '../../core/sizes';
import { refusal } from '../../core/wording/refusals';
import { LIST, quoteName, type Connection } from '../../system/sqlite/connection';
import type { DatabaseFile } from '../../system/sqlite/database-file';
import { selectedExactly, selectExactly } from '../../system/sqlite/exact-values';
import { weightOf } from '../../system/sqlite/values';
import { MAX_ROW_BYTES, rowsHaveGone, rowTooLarge, writeExport, type Heading, type Table } from './export-format';

/** Some of one table's rows. */
export interface Selection extends Omit<Heading, 'columns'> {
  /** SQL in which `?1` is the session's id. */
  where: string;
  /** For a table that also holds settings: the only columns to take, as far as the table has them. */
  only?: readonly string[];
  /** SQL for the part of a column that is taken in its place. */
  partly?: Record<string, string>;
}

/** Agents and their hosts add columns, and a copy outlives whatever would have deleted a key in one. */
const CREDENTIAL = /api_?key|secret|passw|credential|authorization|cookie|(^|_)token$/i;

/** So much of a table is read at a time, so that memory stays small and the agent never waits for long. */
const STEP_BYTES = 2 * MIB;

const listedSchema = z.object({ rowid: z.number(), bytes: z.number() });
const rowSchema = z.record(z.string(), selectedExactly);

/** It has the rows of one moment, though a large session's are read later. The first selection is the session's own row. */
export function exportTables(
  database: DatabaseFile,
  session: string,
  selectionsOf: (connection: Connection) => readonly Selection[],
): Iterable<Buffer> {
  const tableOf = (
    connection: Connection,
    { where, only, partly = {}, ...heading }: Selection,
    place: number,
  ): Table => {
    const { table } = heading;
    const columns = connection.columnNames(table).filter((name) => only?.includes(name) ?? !CREDENTIAL.test(name));
    const valueOf = (name: string): string => partly[name] ?? quoteName(name);
    const list = `SELECT rowid AS rowid, ${weightOf(columns.map(valueOf))} AS bytes FROM ${table} WHERE ${where} ORDER BY rowid`;
    const listed = connection.all(listedSchema, list, session);
    if (place === 0 && listed.length === 0) throw refusal('missing');
    if (listed.some(({ bytes }) => bytes > MAX_ROW_BYTES)) throw rowTooLarge();

    const selected = columns.map((name) => `${selectExactly(valueOf(name))} AS ${quoteName(name)}`);
    const select = `SELECT ${selected.join()} FROM ${table} WHERE rowid IN ${LIST} ORDER BY rowid`;
    const rowsOf = (step: typeof listed) => {
      const rows = database.read((open) => open.all(rowSchema, select, JSON.stringify(step.map(({ rowid }) => rowid))));
      if (rows.length < step.length) throw rowsHaveGone();
      return rows;
    };
    let total = 0;
    const [first = [], ...later] = groupBy(listed, ({ bytes }) => Math.floor((total += bytes) / STEP_BYTES)).values();
    const firstRows = rowsOf(first);
    function* rows() {
      yield* firstRows;
      for (const step of later) yield* rowsOf(step);
    }
    return { ...heading, columns, rows: rows() };
  };
  return writeExport(
    session,
    database.snapshot((connection) => selectionsOf(connection).map((each, place) => tableOf(connection, each, place))),
  );
}
