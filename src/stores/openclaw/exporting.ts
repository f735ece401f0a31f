import * as z from 'zod';
import { KeeperError } from '../../core/errors';
import { refusal } from '../../core/wording/refusals';
import type { Queryable } from '../../system/sqlite/database-file';
import { exactBlob, exactText } from '../../system/sqlite/exact-values';
import { flag, maybeNumber, maybeText } from '../../system/sqlite/values';
import { MAX_ROW_BYTES, rowsHaveGone, rowTooLarge, writeExport, type ExportedRow } from '../database/export-format';
import { text } from '../fields';
import type { Transcript } from './census';
import { eventsIn } from './database-sources';
import type { Readable } from './reader';

// OpenClaw moves a transcript between rows, packed archives and files. It is exported alike from all of them, as
// unpacked rows of `transcript_events`, so that a move makes no second copy.

const sessionSchema = z.object({
  key: text,
  label: maybeText,
  displayName: maybeText,
  spawnedBy: maybeText,
  parentKey: maybeText,
  isGroup: flag,
  isDriven: flag,
  unreadableList: text,
  model: text,
  startedAt: maybeNumber,
  updatedAt: maybeNumber,
});

export function exportOf(transcript: Transcript): Iterable<Buffer> {
  const facts = { ...transcript.live.info, ...transcript.summary };
  const columns = sessionSchema.keyof().options;
  const session = Object.fromEntries(
    columns.map((name) => [name, typeof facts[name] === 'boolean' ? Number(facts[name]) : facts[name]]),
  );
  return writeExport(transcript.id, [
    { table: 'session', key: 'key', columns, compared: [], rows: [session] },
    {
      table: 'transcript_events',
      key: 'seq',
      columns: ['seq', 'session_id', 'event_json', 'unreadable'],
      compared: ['event_json', 'unreadable'],
      rows: eventsOf(transcript),
    },
  ]);
}

function* eventsOf({ id, source, summary }: Transcript): Generator<ExportedRow> {
  const end = source.end?.() ?? summary.end;
  let reached = 0;
  for (const { position, next, text, bytes, damage } of source.records(0, MAX_ROW_BYTES)) {
    reached = next;
    if (text?.trim() === '') continue;
    if (!bytes) throw damage === undefined ? rowTooLarge() : new KeeperError('unreadable', damage);
    const record = text === undefined ? { unreadable: exactBlob(bytes) } : { event_json: exactText(bytes) };
    yield { seq: position, session_id: id, ...record };
  }
  // OpenClaw has moved or deleted it meanwhile.
  if (reached < end) throw rowsHaveGone();
}

export function readableOfExport(database: Queryable, id: string): Readable {
  const number = (sql: string): number =>
    database.read((connection) => connection.number(`SELECT ${sql} FROM transcript_events`));
  const [session] = database.read((connection) => connection.all(sessionSchema, 'SELECT * FROM session'));
  if (!session) throw refusal('missing');
  return {
    live: { info: session },
    summary: { ...session, end: number('max(seq) + 1'), bytes: number('total(octet_length(event_json))') },
    source: { records: (from, maxBytes) => eventsIn(database, id, 'NULL', from, maxBytes) },
  };
}
