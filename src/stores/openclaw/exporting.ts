import { t } from '@vscode/l10n';
import * as z from 'zod';
import { KeeperError } from '../../core/errors';
import { formatSize } from '../../core/sizes';
import { refusal } from '../../core/wording/refusals';
import { MAX_LINE_BYTES } from '../../system/lines';
import type { Queryable } from '../../system/sqlite/database-file';
import { exactBlob, exactText } from '../../system/sqlite/exact-values';
import { flag, maybeNumber, maybeText } from '../../system/sqlite/values';
import { ExportWriter } from '../database/export-format';
import { text } from '../fields';
import { liveCopyOf, type Transcript } from './census';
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

export function exportOf(transcript: Transcript): Buffer {
  const { id, source, summary } = transcript;
  const writer = new ExportWriter(id);
  writer.expect(source.weigh());
  const session = { ...liveCopyOf(transcript).info, ...summary };
  const columns = sessionSchema.keyof().options;
  const addSession = writer.begin({ table: 'session', key: 'key', columns, compared: [] });
  addSession(
    columns.map((name) => session[name]).map((value) => (typeof value === 'boolean' ? Number(value) : (value ?? null))),
  );

  const addEvent = writer.begin({
    table: 'transcript_events',
    key: 'seq',
    columns: ['seq', 'session_id', 'event_json', 'unreadable'],
    compared: ['event_json', 'unreadable'],
  });
  let isEmpty = true;
  for (const { position, text, bytes, damage } of source.records(0)) {
    isEmpty = false;
    if (text?.trim() === '') continue;
    if (!bytes)
      throw new KeeperError(
        'unreadable',
        damage ?? t`It cannot be copied, since one of its records takes more than ${formatSize(MAX_LINE_BYTES)}.`,
      );
    addEvent([position, id, ...(text === undefined ? [null, exactBlob(bytes)] : [exactText(bytes), null])]);
  }
  if (isEmpty && summary.beginning !== undefined) throw refusal('missing');
  return writer.finish();
}

export function readableOfExport(database: Queryable, id: string): Readable {
  const number = (sql: string): number =>
    database.read((connection) => connection.number(`SELECT ${sql} FROM transcript_events`));
  const [session] = database.read((connection) => connection.all(sessionSchema, 'SELECT * FROM session'));
  if (!session) throw refusal('missing');
  return {
    info: session,
    summary: { ...session, end: number('max(seq) + 1'), bytes: number('total(octet_length(event_json))') },
    source: { records: (from, maxBytes) => eventsIn(database, id, 'NULL', from, maxBytes) },
  };
}
