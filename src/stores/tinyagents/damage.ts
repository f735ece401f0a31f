import { t } from '@vscode/l10n';
import * as z from 'zod';
import { errorCode, KeeperError } from '../../core/errors';
import { oneLine } from '../../core/text';
import { Connection, withConnection } from '../../system/sqlite/connection';
import { isSound } from '../../system/sqlite/integrity';
import { maybeText } from '../../system/sqlite/values';
import { phraseOf } from './owner-index';
import { hasTable, INDEX, INDEX_TABLES } from './schema';

// The search index can be made again from the tables, so its damage is told apart from theirs. The checks open the file
// read-only, since even closing a writer can copy the log into it.

const SAMPLES = 16;

/** A full-text table that has lost a part, or its settings, fails with a general error. */
export const meansDamagedIndex = (error: unknown): boolean => ['damaged', 'database-error'].includes(errorCode(error));

function passes(check: () => boolean): boolean {
  try {
    return check();
  } catch (error) {
    if (meansDamagedIndex(error)) return false;
    throw error;
  }
}

export function beyondReindex(file: string, table?: string): KeeperError {
  const where = table === undefined ? t`its structure` : t`its table ${oneLine(table, 80)}`;
  return new KeeperError(
    'damaged',
    t`${file} is damaged in ${where}, so Session Keeper does not write to it. Reindex cannot mend that: restore a backup, or salvage a copy with the .recover command of sqlite3.`,
  );
}

/** Throws, naming the first damaged table outside the search index. */
export function assertTablesSound(file: string): void {
  const damaged = withConnection(file, 'ro', (connection) =>
    connection
      .column(z.string(), "SELECT name FROM db.sqlite_master WHERE type = 'table'")
      .find((table) => !INDEX_TABLES.includes(table) && !isSound(connection, table)),
  );
  if (damaged !== undefined) throw beyondReindex(file, damaged);
}

/** Reads the whole file. Throws if anything but the search index is damaged. */
export function hasDamagedIndex(file: string): boolean {
  return withConnection(file, 'ro', (connection) => {
    if (passes(() => isSound(connection))) return false;
    assertTablesSound(file);
    const isIndexSound =
      !hasTable(connection, INDEX) || passes(() => INDEX_TABLES.every((table) => isSound(connection, table)));
    if (isIndexSound) throw beyondReindex(file);
    return true;
  });
}

/** Comes before every write, since writing to a damaged file can spoil what could still be salvaged. */
export function assertSound(file: string): void {
  if (hasDamagedIndex(file))
    throw new KeeperError(
      'damaged-index',
      t`The search index in ${file} is damaged, so nothing was changed. The history is intact. Run Reindex, then try again.`,
    );
}

/** Quick enough for every scan: the pages that hold the words are whole, and a search finds rows from all over the index. */
export function indexSeemsToWork(connection: Connection): boolean {
  const sample = `WITH RECURSIVE share(n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM share WHERE n < ${SAMPLES}),
      ends(first, last) AS (SELECT (SELECT min(id) FROM ${INDEX}_content), (SELECT max(id) FROM ${INDEX}_content))
    SELECT DISTINCT id AS rowid, c0 AS id FROM share, ends, ${INDEX}_content
    WHERE id = (SELECT min(id) FROM ${INDEX}_content WHERE id >= first + (last - first) * n / ${SAMPLES})`;
  const search = `SELECT count(*) FROM ${INDEX} WHERE ${INDEX} MATCH ? AND rowid = CAST(? AS INTEGER)`;
  const findsSample = (): boolean =>
    connection
      .all(z.object({ rowid: z.number(), id: maybeText }), sample)
      // An id with no word in it matches nothing.
      .every(({ rowid, id }) => id === null || !/[a-z\d]/i.test(id) || connection.number(search, phraseOf(id), rowid));
  return passes(
    () =>
      ['data', 'idx', 'docsize'].every((part) => isSound(connection, `${INDEX}_${part}`)) &&
      connection.transaction(findsSample, 'BEGIN'),
  );
}
