import { t } from '@vscode/l10n';
import * as z from 'zod';
import { KeeperError } from '../../core/errors';
import { quoteName, type Connection } from '../../system/sqlite/connection';
import { weightOf } from '../../system/sqlite/values';

const REQUIRED = {
  sessions: ['id', 'source', 'started_at', 'ended_at', 'end_reason', 'parent_session_id'],
  messages: ['id', 'session_id', 'role', 'content', 'timestamp'],
};

/** The keys of `model_config` that name the session which this one came from, and does not continue. */
export const FORK_MARKS = ['_branched_from', '_delegate_from', '_reset_from'];

/** What the build of Hermes that writes a database does. No version number tells that, but its columns do. */
export const buildSchema = z.object({
  hasPins: z.boolean(),
  /** It prunes each ended session by the day it began, whatever came after. */
  prunesByStart: z.boolean(),
});
export type Build = z.infer<typeof buildSchema>;

/** Hermes adds columns without changing its version, so each is looked for. */
export interface Schema {
  build: Build;
  /** SQL for a column of `sessions`, or NULL where this database lacks it. */
  session: (name: string) => string;
  /** Likewise, of `messages`. */
  message: (name: string) => string;
  /** The bytes of every text, blob or untyped column of a message. */
  messageWeight: string;
  /** An undone message stays stored, but is no part of the conversation. Nor is one merged from others for the model. */
  isShown: string;
  /** For a row of `sessions`: whether another session started it. */
  isSubagent: string;
  /** Likewise, the id of the session that it continues after a compression, or NULL. */
  predecessor: string;
  /** Likewise, the session that it was branched from. */
  branchedFrom: string;
}

export function inspect(connection: Connection): Schema {
  if (!connection.hasColumns(REQUIRED))
    throw new KeeperError('foreign', t`${connection.file} is not a Hermes session database.`);
  const [session, message] = [connection.optionalColumns('sessions'), connection.optionalColumns('messages')];
  const markOf = (key: string): string => jsonField(session('model_config'), key);
  const hasPins = session('pinned') !== 'NULL';
  return {
    build: { hasPins, prunesByStart: !hasPins && session('last_activity_at') === 'NULL' },
    session,
    message,
    messageWeight: weightOf(
      connection.columnsOf('messages').flatMap(({ name, type }) => (/^$|TEXT|BLOB/i.test(type) ? quoteName(name) : [])),
    ),
    isShown: `(coalesce(${message('active')}, 1) OR coalesce(${message('compacted')}, 0))
      AND NOT coalesce(${jsonField(message('display_metadata'), 'model_only')}, 0)`,
    isSubagent: `(source IN ('subagent', 'tool') OR parent_session_id = ${markOf('_delegate_from')})`,
    predecessor: `(SELECT parent.id FROM sessions AS parent WHERE parent.id = sessions.parent_session_id
      AND parent.end_reason = 'compression' AND sessions.source IS NOT 'tool'
      AND ${FORK_MARKS.map((key) => `parent.id IS NOT ${markOf(key)}`).join(' AND ')})`,
    branchedFrom: `(SELECT parent.id FROM sessions AS parent WHERE parent.id = sessions.parent_session_id
      AND parent.id = ${markOf('_branched_from')})`,
  };
}

/** SQL for a field of a column that may not hold valid JSON. */
export const jsonField = (column: string, key: string): string =>
  `CASE WHEN json_valid(${column}) THEN ${column} ->> '$.${key}' END`;

/** SQL for a time in milliseconds. One outside Hermes' own range is damage, and reads as NULL. */
export const timeOf = (column: string): string =>
  `CASE WHEN ${column} BETWEEN 0 AND 4200000000 THEN CAST(${column} * 1000 AS INTEGER) END`;
