import * as z from 'zod';
import { refusal } from '../../core/wording/refusals';
import { quoteName, type Connection } from '../../system/sqlite/connection';
import type { DatabaseFile } from '../../system/sqlite/database-file';
import { selectedExactly, selectExactly } from '../../system/sqlite/exact-values';
import { weightOf } from '../../system/sqlite/values';
import { ExportWriter, type Heading } from './export-format';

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

/** All from one read transaction. The first selection is the session's own row. */
export const exportTables = (
  database: DatabaseFile,
  session: string,
  selectionsOf: (connection: Connection) => readonly Selection[],
): Buffer => database.snapshot((connection) => exportFrom(connection, session, selectionsOf(connection)));

function exportFrom(connection: Connection, session: string, selections: readonly Selection[]): Buffer {
  const writer = new ExportWriter(session);
  const queries = selections.map(({ where, only, partly = {}, ...heading }, place) => {
    const from = `FROM ${heading.table} WHERE ${where}`;
    if (place === 0 && connection.number(`SELECT count(*) ${from}`, session) === 0) throw refusal('missing');
    const columns = connection
      .columnNames(heading.table)
      .filter((name) => only?.includes(name) ?? !CREDENTIAL.test(name));
    const values = columns.map((name) => partly[name] ?? quoteName(name));
    return {
      heading: { ...heading, columns },
      bytes: connection.number(`SELECT total(${weightOf(values)}) ${from}`, session),
      // The rowids are sorted apart, or SQLite would sort the whole rows in a temporary file.
      sql: `SELECT ${values.map((value, at) => `${selectExactly(value)} AS v${at}`).join()}
        FROM ${heading.table} WHERE rowid IN (SELECT rowid ${from}) ORDER BY rowid`,
    };
  });
  writer.expect(queries.reduce((sum, { bytes }) => sum + bytes, 0));
  for (const { heading, sql } of queries)
    connection.each(z.array(selectedExactly), writer.begin(heading), sql, session);
  return writer.finish();
}
