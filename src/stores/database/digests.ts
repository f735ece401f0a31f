import { createHash } from 'node:crypto';
import * as z from 'zod';
import { errorCode } from '../../core/errors';
import { quoteName, type Connection } from '../../system/sqlite/connection';
import type { DatabaseFile } from '../../system/sqlite/database-file';
import type { Moment } from '../abilities';

// No column tells that a row was edited in place, so a session is stamped with a hash of its rows.

const digestSchema = z.object({ fingerprint: z.string(), digest: z.string() });
const rowSchema = z.object({ bytes: z.instanceof(Uint8Array) });

/**
 * By session, a hash of its rows in these tables. `outlines` gives for each session what is cheap to learn, such as its
 * number of rows. One is read again when that has changed, and all are when the database's `editStamp` has.
 */
export async function digestsOf(
  database: DatabaseFile,
  tables: readonly string[],
  outlines: ReadonlyMap<string, string>,
  { learn, job }: Pick<Moment, 'learn' | 'job'>,
): Promise<Map<string, string | undefined>> {
  const editStamp = database.editStamp();
  const sessions = [...outlines].map(([id, outline], place) => ({ id, place, fingerprint: `${outline} ${editStamp}` }));
  let queries: string[] | undefined;
  const digestOf = (connection: Connection, id: string): string => {
    const hash = createHash('sha1');
    for (const sql of (queries ??= tables.map((table) => queryOf(connection, table))))
      connection.each(rowSchema, ({ bytes }) => hash.update(bytes), sql, id);
    return hash.digest('base64url');
  };
  const learnt = await learn(
    {
      name: 'digests',
      schema: digestSchema,
      fingerprintOf: ({ fingerprint }) => fingerprint,
      describe({ id, place, fingerprint }) {
        job.progress(place, sessions.length);
        try {
          return { fingerprint, digest: database.read((connection) => digestOf(connection, id)) };
        } catch (error) {
          // One damaged session spoils no other. Whoever reads it meets the error again, and names it.
          if (errorCode(error) !== 'damaged') throw error;
          return { fingerprint, digest: `damaged ${outlines.get(id) ?? ''}` };
        }
      },
    },
    sessions,
  );
  return new Map(sessions.map(({ id }, place) => [id, learnt[place]?.digest]));
}

function queryOf(connection: Connection, table: string): string {
  const values = connection.columnNames(table).map((name) => `coalesce(${quoteName(name)}, '')`);
  return `SELECT CAST(concat_ws(char(31), ${values.join()}, '') AS BLOB) AS bytes FROM ${table} WHERE session_id = ?`;
}
