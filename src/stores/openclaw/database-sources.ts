import { t } from '@vscode/l10n';
import * as z from 'zod';
import { KeeperError } from '../../core/errors';
import { decodeText } from '../../system/files';
import { linesOf, MAX_LINE_BYTES } from '../../system/lines';
import type { Connection } from '../../system/sqlite/connection';
import type { DatabaseFile, Queryable } from '../../system/sqlite/database-file';
import { asBuffer } from '../../system/sqlite/exact-values';
import { flag, headOf, maybeNumber, maybeText, weightOf } from '../../system/sqlite/values';
import { unzstd } from '../../system/zstd';
import { MAX_ARCHIVE_BYTES, recordsOfArchive, type SessionInfo, type Source, type StoredRecord } from './sources';

// This database also holds the agent's credentials and memory. Only the tables named here are ever read.

const REQUIRED = {
  session_nodes: ['session_key', 'current_session_id'],
  session_windows: ['session_id', 'session_key'],
  transcript_events: ['session_id', 'seq', 'event_json'],
};
const EVENTS_AT_A_TIME = 32;

const blob = z.instanceof(Uint8Array).nullable().catch(null);
const windowSchema = z.object({
  id: z.string(),
  key: z.string(),
  changedAt: maybeNumber,
  count: z.number(),
  last: maybeNumber,
  label: maybeText,
  displayName: maybeText,
  spawnedBy: maybeText,
  parentKey: maybeText,
  isCurrent: flag,
  isPinned: flag,
  isRunning: flag,
  isOverCap: flag,
  isGroup: flag,
  isDriven: flag,
});
const archiveSchema = z.object({
  id: z.string(),
  name: z.string(),
  key: maybeText,
  reason: maybeText,
  encoding: maybeText,
  changedAt: maybeNumber,
  bytes: maybeNumber,
});
const eventSchema = z.object({ seq: z.number(), plain: blob, packed: blob });

/** Lists what the database holds, in one snapshot. `coldFile` gives the file that has a transcript in cold storage. */
export const sourcesInDatabase = (database: DatabaseFile, coldFile: (name: string) => Source | undefined): Source[] =>
  database.snapshot((connection) => {
    if (!connection.hasColumns(REQUIRED))
      throw new KeeperError('foreign', t`${database.path} has no OpenClaw sessions in a layout that we know.`);
    const windows = windowsIn(database, connection);
    const infoById = new Map(windows.map(({ id, info }) => [id, info]));
    const cold = archivesIn(database, connection, 'session_transcript_cold_archives').map((inside): Source => {
      const { id, name, stamp } = inside;
      const source = inside.weigh() > 0 ? inside : (coldFile(name) ?? inside);
      return { ...source, id, stamp: `${stamp},${source.stamp}`, form: 'cold', info: infoById.get(id) ?? {} };
    });
    const isCold = new Set(cold.map(({ id }) => id));
    const archives = archivesIn(database, connection, 'session_transcript_archives');
    return [...windows.filter(({ id }) => !isCold.has(id)), ...cold, ...archives];
  });

/** OpenClaw calls each transcript of a session key a window. */
function windowsIn(database: DatabaseFile, connection: Connection): Source[] {
  const window = connection.optionalColumns('session_windows');
  const node = connection.optionalColumns('session_nodes');
  const event = connection.optionalColumns('transcript_events');
  const events = 'FROM transcript_events WHERE session_id =';
  const sql = `SELECT session_windows.session_id AS id, session_key AS key,
      coalesce(${window('transcript_updated_at')}, ${window('updated_at')}, NULL) AS changedAt,
      (SELECT count(*) ${events} session_windows.session_id) AS count,
      (SELECT max(seq) ${events} session_windows.session_id) AS last,
      ${node('label')} AS label, ${node('display_name')} AS displayName,
      coalesce(${window('spawned_by')}, ${node('spawned_by')}) AS spawnedBy, ${node('parent_session_key')} AS parentKey,
      current_session_id = session_windows.session_id AS isCurrent, ${node('pinned_at')} AS isPinned,
      ${node('archived_at')} AND instr(${node('entry_json')}, '"active-session-cap"') AS isOverCap,
      ${node('status')} = 'running' AS isRunning, ${window('chat_type')} != 'direct' AS isGroup,
      ${window('acp_owned')} OR coalesce(${window('plugin_owner_id')}, ${window('hook_external_content_source')}) NOTNULL AS isDriven
    FROM session_windows LEFT JOIN session_nodes USING (session_key)`;
  const packed = event('event_zstd');
  return connection.all(windowSchema, sql).map(({ id, changedAt, count, last, ...row }): Source => {
    const info: SessionInfo = { ...row, isRunning: row.isRunning && row.isCurrent };
    const number = (query: string): number => database.read((open) => open.number(query, id));
    return {
      id,
      name: id,
      form: 'database',
      file: database.path,
      isInDatabase: true,
      changedAt,
      info,
      stamp: [count, last, changedAt].join(),
      weigh: () => number(`SELECT total(${weightOf(['event_json', packed, event('navigation_json')])}) ${events} ?`),
      end: () => number(`SELECT max(seq) + 1 ${events} ?`) || undefined,
      records: (from, maxBytes) => eventsIn(database, id, packed, from, maxBytes),
    };
  });
}

/** `packed` is SQL for the column of packed records. */
export function* eventsIn(
  database: Queryable,
  id: string,
  packed: string,
  from: number,
  maxBytes = MAX_LINE_BYTES,
): Generator<StoredRecord> {
  const select = `SELECT seq, ${headOf('event_json', maxBytes + 1)} AS plain, ${packed} AS packed
    FROM transcript_events WHERE session_id = ? AND seq >= ? ORDER BY seq LIMIT ${EVENTS_AT_A_TIME}`;
  for (let next = from, rows; (rows = database.read((open) => open.all(eventSchema, select, id, next))).length;)
    for (const stored of rows)
      yield { position: stored.seq, next: (next = stored.seq + 1), ...contentOf(stored, maxBytes) };
}

function contentOf({ plain, packed }: z.infer<typeof eventSchema>, maxBytes: number): Partial<StoredRecord> {
  const unpacked = (bytes: Buffer) => ({ text: decodeText(bytes), bytes });
  if (plain) return plain.length > maxBytes ? { isTooLong: true } : unpacked(asBuffer(plain));
  try {
    const [line] = packed ? linesOf(unzstd(packed), maxBytes) : [];
    if (line) return line.cut ? { isTooLong: true } : unpacked(line.bytes);
  } catch {
    // One record that cannot be unpacked counts as an unreadable line, and the rest are still read.
  }
  return { bytes: Buffer.from(packed ?? []) };
}

function archivesIn(database: DatabaseFile, connection: Connection, table: string): Source[] {
  if (!connection.hasColumns({ [table]: ['session_id', 'archive_name', 'archive_blob'] })) return [];
  const column = connection.optionalColumns(table);
  const sql = `SELECT session_id AS id, archive_name AS name, ${column('session_key')} AS key, ${column('reason')} AS reason,
      ${column('encoding')} AS encoding, coalesce(${column('created_at')}, ${column('archived_at')}) AS changedAt,
      octet_length(archive_blob) AS bytes FROM ${table}`;
  const select = `SELECT ${headOf('archive_blob', MAX_ARCHIVE_BYTES)} FROM ${table} WHERE archive_name = ?`;
  return connection.all(archiveSchema, sql).map(({ id, name, key, reason, encoding, changedAt, bytes }) => ({
    id,
    name,
    file: database.path,
    isInDatabase: true,
    changedAt,
    info: { key: key ?? undefined },
    form: reason === 'reset' ? 'reset' : 'deleted',
    stamp: [bytes, changedAt].join(),
    weigh: () => bytes ?? 0,
    records(from, maxBytes) {
      const [stored] = database.read((open) => open.column(blob, select, name));
      if (!stored) throw new KeeperError('missing', t`OpenClaw's archive ${name} is missing.`);
      return recordsOfArchive(stored, encoding !== 'identity', from, maxBytes);
    },
  }));
}
