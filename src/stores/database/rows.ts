import { t } from '@vscode/l10n';
import * as z from 'zod';
import type { Distrust } from '../../core/backfill/outcomes';
import { totalBytes } from '../../core/items';
import type { Job } from '../../core/job';
import { MAX_RAW_BYTES } from '../../core/transcript/bounds';
import type { Entry, Facts, Passage } from '../../core/transcript/model';
import { quoteName, type Connection } from '../../system/sqlite/connection';
import type { Queryable } from '../../system/sqlite/database-file';
import { bytesAsText, headOf } from '../../system/sqlite/values';
import type { Reader } from '../abilities';
import { readerOfRecords } from '../reader';

interface Row {
  table: string;
  /** Its rowid. */
  id: number;
  at: number | null;
  bytes: number | null;
}

/** A session that a database holds as a list of rows. */
interface Rows<T extends Row> {
  rows: readonly T[];
  facts: Facts;
  total: Passage['total'];
  /** Empty if the row has gone since it was listed. */
  entriesOf(connection: Connection, row: T): Entry[];
  /** Where not every prompt opens a turn. */
  opensTurn?(row: T, entries: readonly Entry[]): boolean;
}

/** A position is a row's place in the list. */
export function readerOfRows<T extends Row>(database: Queryable, job: Job, session: Rows<T>): Reader {
  const { rows, facts, total } = session;
  return readerOfRecords(job, {
    end: rows.length,
    bytes: totalBytes(rows),
    total,
    facts: () => facts,
    *from(first) {
      for (const [position, row] of rows.entries()) {
        if (position < first) continue;
        const entries = database.read((connection) => session.entriesOf(connection, row));
        const isInherited = session.opensTurn?.(row, entries) === false;
        yield { position, record: { at: row.at, entries, isInherited } };
      }
    },
    raw(position) {
      const row = rows[position];
      return row && database.read((connection) => describeRow(connection, row));
    },
  });
}

/** A row as indented JSON, each value as text. */
function describeRow(connection: Connection, { table, id }: Row): string {
  const columns = connection.columnNames(table).map(quoteName);
  const selected = columns.map((column) => `${headOf(column, MAX_RAW_BYTES)} AS ${column}`).join();
  const values = z.record(z.string(), z.union([z.null(), bytesAsText]));
  const [row = {}] = connection.all(values, `SELECT ${selected} FROM ${table} WHERE rowid = ?`, id);
  return JSON.stringify(row, null, 2);
}

/** A chat message in the usual roles. */
export function entriesOfMessage(message: { role: string | null; content: string; reasoning: string }): Entry[] {
  const { role, content: text, reasoning } = message;
  const entries: Entry[] = reasoning ? [{ kind: 'reasoning', text: reasoning }] : [];
  if (role === 'user') entries.push({ kind: 'prompt', text });
  else if (role === 'tool') entries.push({ kind: 'tool', label: t`Tool output`, text: '', output: text });
  else if (text)
    entries.push(role === 'assistant' ? { kind: 'reply', text } : { kind: 'note', label: role ?? undefined, text });
  return entries;
}

/** Only a channel on the user's own machine is known to carry the user's words. */
export function distrustOfChannel(channel: string | null): Distrust | null {
  if (channel === null || /^(cli|tui|desktop|web|acp|local)$/i.test(channel)) return null;
  return /cron|schedul|heartbeat/i.test(channel) ? 'scheduled' : 'shared';
}
