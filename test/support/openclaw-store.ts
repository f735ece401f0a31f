import { randomUUID } from 'node:crypto';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { scratchFolder, writeFile } from './scratch';
import { execIn, insert, withDatabase } from './sqlite';

const SCHEMA = `
  PRAGMA journal_mode = WAL;
  CREATE TABLE session_nodes (session_key TEXT PRIMARY KEY, current_session_id TEXT, status TEXT, label TEXT,
    pinned_at INTEGER, spawned_by TEXT, parent_session_key TEXT, archived_at INTEGER, entry_json TEXT);
  CREATE TABLE session_windows (session_id TEXT PRIMARY KEY, session_key TEXT, updated_at INTEGER, chat_type TEXT,
    plugin_owner_id TEXT);
  CREATE TABLE transcript_events (session_id TEXT, seq INTEGER, event_json TEXT, event_zstd BLOB, PRIMARY KEY (session_id, seq));
  CREATE TABLE session_transcript_archives (session_id TEXT, session_key TEXT, reason TEXT, encoding TEXT, archive_blob BLOB,
    archive_name TEXT, created_at INTEGER);
  CREATE TABLE session_transcript_cold_archives (session_id TEXT, archive_name TEXT, archive_blob BLOB, archived_at INTEGER);
  CREATE TABLE auth_profile_store (secret TEXT);
  INSERT INTO auth_profile_store VALUES ('credentialword');`;

export const WHEN = '2026-03-01T10:00:00.000Z';
export const OWNER = { __openclaw: { senderIsOwner: true } };

export const message = (role: string, content: unknown, more: object = {}) => ({
  type: 'message',
  timestamp: WHEN,
  message: { role, content, ...more },
});
export const said = (text: string, more: object = OWNER) => message('user', text, more);
export const replied = (text: string, more: object = {}) => message('assistant', [{ type: 'text', text }], more);
export const ran = (command: string, output = '') => [
  message('assistant', [{ type: 'toolCall', id: 'c1', name: 'exec', arguments: { command } }]),
  message('toolResult', [{ type: 'text', text: output }], { toolCallId: 'c1', toolName: 'exec' }),
];

const linesOf = (id: string, records: object[]): string[] =>
  [{ type: 'session', id, timestamp: WHEN }, ...records].map((record) => JSON.stringify(record));
export const transcriptOf = (id: string, records: object[]): string => `${linesOf(id, records).join('\n')}\n`;

/** A valid zstd frame whose blocks are stored, since Node 20 cannot compress. The sample and agent tests have real ones. */
export function zstdOf(text: string): Buffer {
  const [bytes, parts] = [Buffer.from(text), [Buffer.from([0x28, 0xb5, 0x2f, 0xfd, 0, 0x38])]];
  for (let at = 0; at < bytes.length; at += 200) {
    const [block, header] = [bytes.subarray(at, at + 200), Buffer.alloc(3)];
    header.writeUIntLE(8 * block.length + Number(at + 200 >= bytes.length), 0, 3);
    parts.push(header, block);
  }
  return Buffer.concat(parts);
}

/** One agent of OpenClaw, written without any code from `src`. */
export class OpenClawAgent {
  readonly kind = 'openclaw';
  readonly root: string;
  readonly workspace: string;
  readonly file: string;

  constructor(
    readonly state = path.join(scratchFolder(), '.openclaw'),
    { name = 'main', hasDatabase = true } = {},
  ) {
    this.workspace = this.root = path.join(state, 'agents', name);
    this.file = path.join(this.root, 'agent/openclaw-agent.sqlite');
    for (const folder of ['agent', 'sessions']) fs.mkdirSync(path.join(this.root, folder), { recursive: true });
    if (hasDatabase) execIn(this.file, SCHEMA);
  }

  insert(table: string, row: Record<string, unknown>): void {
    withDatabase(this.file, (database) => insert(database, table, row));
  }

  /** `node` and `window` are further columns. Long records are packed, as OpenClaw packs them. */
  add(
    records: object[],
    { id = randomUUID() as string, key = `agent:main:${id}`, node = {}, window = {} } = {},
  ): string {
    this.insert('session_nodes', { session_key: key, current_session_id: id, status: 'done', ...node });
    this.insert('session_windows', { session_id: id, session_key: key, updated_at: Date.now(), ...window });
    this.append(id, [{ type: 'session', id, timestamp: WHEN }, ...records]);
    return id;
  }

  append(id: string, records: object[]): void {
    withDatabase(this.file, (database) => {
      const { count } = database
        .prepare('SELECT count(*) AS count FROM transcript_events WHERE session_id = ?')
        .get(id);
      for (const [place, line] of records.map((record) => JSON.stringify(record)).entries()) {
        const stored = line.length > 1000 ? { event_zstd: zstdOf(line) } : { event_json: line };
        insert(database, 'transcript_events', { session_id: id, seq: count + place, ...stored });
      }
    });
  }

  addFile(name: string, content: string | Buffer): string {
    return writeFile(path.join(this.root, 'sessions', name), content, Date.parse(WHEN));
  }

  /** Leaves the transcript as OpenClaw's delete does: in a row of the database, and in a file. Returns the file. */
  archive(id: string, records: object[], reason = 'deleted'): string {
    const name = `${id}.jsonl.${reason}.2026-03-02T10-00-00.000Z.${'a'.repeat(32)}.zst`;
    const packed = zstdOf(transcriptOf(id, records));
    const row = { session_id: id, session_key: `agent:main:${id}`, reason, encoding: 'zstd' };
    this.insert('session_transcript_archives', { ...row, archive_blob: packed, archive_name: name, created_at: 1 });
    return this.addFile(name, packed);
  }

  dropRows(id: string, tables = ['transcript_events', 'session_windows']): void {
    for (const table of tables) execIn(this.file, `DELETE FROM ${table} WHERE session_id = '${id}'`);
  }

  /** Moves a session's records to cold storage, which wraps each in a row. */
  freeze(id: string, records: object[], storage: 'file' | 'sqlite'): void {
    const events = linesOf(id, records).map((line, seq) => ({ kind: 'event', row: { seq, event_json: line } }));
    const rows = [{ kind: 'header', version: 1 }, ...events, { kind: 'fts', row: { text: 'indexword' } }];
    const [packed, name] = [zstdOf(rows.map((row) => `${JSON.stringify(row)}\n`).join('')), `f${id}.jsonl.zst`];
    if (storage === 'file') this.addFile(`cold/${name}`, packed);
    const row = { session_id: id, archive_name: name, archive_blob: storage === 'file' ? undefined : packed };
    this.insert('session_transcript_cold_archives', row);
    this.dropRows(id, ['transcript_events']);
  }
}
