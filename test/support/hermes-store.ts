import { createHash } from 'node:crypto';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { scratchFolder, writeFile } from './scratch';
import { execIn, insert, withDatabase } from './sqlite';

const OLDEST = `
  PRAGMA journal_mode = WAL;
  CREATE TABLE sessions (id TEXT PRIMARY KEY, source TEXT, user_id TEXT, model TEXT, model_config TEXT, system_prompt TEXT,
    parent_session_id TEXT, started_at REAL, ended_at REAL, end_reason TEXT, message_count INTEGER, tool_call_count INTEGER,
    input_tokens INTEGER, output_tokens INTEGER);
  CREATE TABLE messages (id INTEGER PRIMARY KEY AUTOINCREMENT, session_id TEXT REFERENCES sessions, role TEXT, content TEXT,
    tool_call_id TEXT, tool_calls TEXT, tool_name TEXT, timestamp REAL, token_count INTEGER);
  CREATE INDEX by_session ON messages (session_id, timestamp);`;
const LATER_COLUMNS = {
  sessions: [
    'title TEXT',
    'estimated_cost_usd REAL',
    'last_activity_at REAL',
    'pinned INTEGER',
    'archived INTEGER',
    'cache_read_tokens INTEGER',
    'cache_write_tokens INTEGER',
    'actual_cost_usd REAL',
    'cost_status TEXT',
  ],
  messages: [
    'reasoning TEXT',
    'active INTEGER DEFAULT 1',
    'compacted INTEGER DEFAULT 0',
    '_compressed_summary INTEGER',
    'display_kind TEXT',
    'display_metadata TEXT',
  ],
};

export const secondsAgo = (days: number): number => Date.now() / 1000 - days * 86_400;

/** What Hermes stores in the user's role for `/ship`, with or without an instruction after it. */
export const skillTurn = (body: string, typed?: string): string =>
  `[IMPORTANT: The user has invoked the "ship" skill. The full skill content is loaded below.]\n\n${body}` +
  (typed ? `\n\nThe user has provided the following instruction alongside the skill invocation: ${typed}` : '');

export interface HermesSession {
  daysOld?: number;
  open?: boolean;
  /** A string is said by the user and the assistant in turn. An object is a row. */
  messages?: (string | Record<string, unknown>)[];
  [column: string]: unknown;
}

/** The home of a Hermes profile, written without any code from `src`. */
export class HermesHome {
  readonly kind = 'hermes';
  readonly workspace: string;
  readonly file: string;
  readonly config: string;
  private added = 0;

  constructor(
    readonly root = path.join(scratchFolder(), '.hermes'),
    { oldest = false } = {},
  ) {
    this.workspace = root;
    this.file = path.join(root, 'state.db');
    this.config = path.join(root, 'config.yaml');
    fs.mkdirSync(root, { recursive: true });
    const later = Object.entries(LATER_COLUMNS).flatMap(([table, columns]) =>
      columns.map((column) => `ALTER TABLE ${table} ADD ${column};`),
    );
    this.exec(OLDEST + (oldest ? '' : later.join('')));
  }

  exec(sql: string): void {
    execIn(this.file, sql);
  }

  configure(text: string): void {
    writeFile(this.config, text);
  }

  /** As Hermes' auto-prune notes each run. */
  notePrune(daysAgo: number): void {
    this.exec(`CREATE TABLE IF NOT EXISTS state_meta (key TEXT PRIMARY KEY, value TEXT);
      REPLACE INTO state_meta VALUES ('last_auto_prune', '${secondsAgo(daysAgo)}')`);
  }

  get checksum(): string {
    return `${fs.statSync(this.file).mtimeMs} ${createHash('sha1').update(fs.readFileSync(this.file)).digest('hex')}`;
  }

  add({ daysOld = 1, open = false, messages = ['Hello', 'Hi'], ...columns }: HermesSession = {}): string {
    const at = secondsAgo(daysOld);
    const row = { id: `chat-${++this.added}`, source: 'cli', started_at: at, ended_at: open ? null : at, ...columns };
    withDatabase(this.file, (database) => {
      database.exec('BEGIN');
      insert(database, 'sessions', row);
      for (const [n, message] of messages.entries()) {
        const { content, ...given } = typeof message === 'string' ? { content: message } : message;
        const id = insert(database, 'messages', {
          session_id: row.id,
          role: n % 2 ? 'assistant' : 'user',
          timestamp: at,
          ...given,
        });
        // As bytes, since content may hold a NUL.
        if (typeof content === 'string')
          database.prepare('UPDATE messages SET content = CAST(? AS TEXT) WHERE id = ?').run(Buffer.from(content), id);
      }
      database.exec('COMMIT');
    });
    return row.id;
  }
}
