import * as z from 'zod';
import { errorCode } from '../../core/errors';
import { quoteName, type Connection } from './connection';

/** A heading, or a page that belongs to nothing. Such a page only takes room, and compacting drops it. */
const HARMLESS = /^(ok|\*\*\* in database .*|Page \d+: never used)$/;

/** SQLite's own check of one table with its indexes, or of the whole file. It writes nothing, and cannot pause. */
export function isSound(connection: Connection, table?: string): boolean {
  try {
    // The check stops at its limit of findings, so the harmless ones must not use that up.
    const scope = table === undefined ? connection.number('PRAGMA db.page_count') + 1 : quoteName(table);
    const findings = connection.column(z.string(), `PRAGMA db.integrity_check(${scope})`);
    return findings.flatMap((finding) => finding.split('\n')).every((line) => HARMLESS.test(line));
  } catch (error) {
    if (errorCode(error) === 'damaged') return false;
    throw error;
  }
}
