import { t } from '@vscode/l10n';
import * as z from 'zod';
import type { Distrust } from '../core/backfill/outcomes';
import { KeeperError } from '../core/errors';
import type { Job } from '../core/job';
import { bounded, MAX_RAW_BYTES } from '../core/transcript/bounds';
import type { Cursor, Entry, Facts, Passage } from '../core/transcript/model';
import { quoteName, type Connection } from '../system/sqlite/connection';
import { bytesAsText, headOf } from '../system/sqlite/values';
import type { Reader } from './abilities';

/** The same size as a log's passages, so that pages and search treat all stores alike. */
export const PASSAGE_ENTRIES = 60;

/** A session that a database holds as a list of records. */
export interface Records<Key> {
  keys: readonly Key[];
  bytes: number;
  facts: Facts;
  total: Passage['total'];
  /** `undefined` if it has gone since it was listed. */
  load(key: Key): { at: number | null; entries: Entry[] } | undefined;
  raw(key: Key): string;
}

/** A position is a record's place in the list, and each prompt opens a turn. */
export function readerOfRecords<Key>(records: Records<Key>, job: Job): Reader {
  const { keys, bytes, facts } = records;
  return {
    end: keys.length,
    bytes,
    facts: () => Promise.resolve(facts),
    read: (from = { offset: 0, state: [0] }) => passagesOf(records, from, job),
    raw(at) {
      const key = keys[at];
      if (key === undefined) throw new KeeperError('missing', t`The session has no record ${at}.`);
      return Promise.resolve(records.raw(key));
    },
  };
}

async function* passagesOf<Key>(records: Records<Key>, from: Cursor, job: Job): AsyncGenerator<Passage> {
  let [turn = 0] = from.state;
  let passage: Passage | undefined;
  for (const [position, key] of records.keys.entries()) {
    if (position < from.offset) continue;
    await job.pause();
    const { at = null, entries = [] } = records.load(key) ?? {};
    const opensTurn = entries.some(({ kind }) => kind === 'prompt');
    if (!passage || opensTurn || passage.entries.length >= PASSAGE_ENTRIES) {
      if (passage) yield passage;
      const cursor = { offset: position, state: [turn] };
      turn += Number(opensTurn);
      passage = { cursor, turn, opensTurn, startedAt: at, entries: [], badLines: 0 };
    }
    passage.entries.push(...entries.map((entry) => bounded(entry, position)));
  }
  if (passage) yield { ...passage, total: records.total };
}

/** A row as indented JSON, each value as text. */
export function describeRow(connection: Connection, table: string, rowid: number): string {
  const columns = connection.columnsOf(table).map(({ name }) => quoteName(name));
  const selected = columns.map((column) => `${headOf(column, MAX_RAW_BYTES)} AS ${column}`).join();
  const row = z.record(z.string(), z.union([z.null(), bytesAsText]));
  return JSON.stringify(
    connection.all(row, `SELECT ${selected} FROM ${table} WHERE rowid = ?`, rowid)[0] ?? {},
    null,
    2,
  );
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
