import assert from 'node:assert/strict';
import * as fs from 'node:fs';
import * as path from 'node:path';
import type { DatabaseSyncInstance } from '@photostructure/sqlite';
import { scratchFolder } from './scratch';
import { execIn, insert, otherProcess, withDatabase } from './sqlite';

export const PAGE_BYTES = 4096;
const DAY = 86_400_000;
export const spelled = (time: number): string => new Date(time).toISOString().replace(/(\.000)?Z/, '+00:00');
export const daysAgo = (days: number): string => spelled(Date.now() - days * DAY);

const SCHEMA = `
  PRAGMA journal_mode = WAL;
  CREATE TABLE schema_version (id INTEGER PRIMARY KEY, version INTEGER);
  INSERT INTO schema_version VALUES (1, 3);
  CREATE TABLE sessions (id TEXT PRIMARY KEY, agent_definition_id TEXT, agent_definition_name TEXT NOT NULL, session_key TEXT,
    parent_session_id TEXT REFERENCES sessions ON DELETE SET NULL, thread_id TEXT, source_channel TEXT, status TEXT NOT NULL,
    model TEXT, turn_count INTEGER DEFAULT 0, input_tokens INTEGER, output_tokens INTEGER, cached_input_tokens INTEGER,
    cost_usd REAL, transcript_path TEXT, started_at TEXT NOT NULL, ended_at TEXT);
  CREATE TABLE session_messages (id INTEGER PRIMARY KEY AUTOINCREMENT, session_id TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE,
    role TEXT, content TEXT, model TEXT, input_tokens INTEGER, output_tokens INTEGER, cost_usd REAL, created_at TEXT);
  CREATE TABLE session_tool_calls (id INTEGER PRIMARY KEY AUTOINCREMENT, session_id TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE,
    message_id INTEGER REFERENCES session_messages ON DELETE SET NULL, tool_name TEXT, tool_input TEXT, tool_output TEXT,
    status TEXT, duration_ms INTEGER, created_at TEXT);
  CREATE TABLE agent_runs (id TEXT PRIMARY KEY, kind TEXT, status TEXT, summary TEXT, started_at TEXT, updated_at TEXT, completed_at TEXT);
  CREATE TABLE run_events (run_id TEXT, sequence INTEGER, event_type TEXT, payload_json TEXT, timestamp TEXT, PRIMARY KEY (run_id, sequence));
  CREATE TABLE run_telemetry (run_id TEXT PRIMARY KEY, input_tokens INTEGER, updated_at TEXT);
  CREATE VIRTUAL TABLE sessions_fts USING fts5(session_id, agent_definition_name, content, tool_name);
  ${[
    ...[
      'agent_definition_id',
      'status',
      'started_at',
      'parent_session_id',
      'thread_id',
      'source_channel',
      'session_key',
    ].map((column) => `sessions (${column})`),
    ...[
      'session_messages (session_id)',
      'session_tool_calls (session_id)',
      'session_tool_calls (tool_name)',
      'run_events (timestamp)',
    ],
  ]
    .map((target, n) => `CREATE INDEX by_${n} ON ${target};`)
    .join('')}`;

export const TABLES = [
  'sessions',
  'session_messages',
  'session_tool_calls',
  'sessions_fts',
  'agent_runs',
  'run_events',
  'run_telemetry',
];

export interface SessionSpec {
  id?: string;
  daysOld?: number;
  status?: string;
  endedAt?: string | null;
  parent?: string;
  /** Turn by turn, the user first. */
  messages?: string[];
  calls?: number;
  callsAt?: string;
  output?: string;
}

/** A tinyagents database, written without any code from `src`. */
export class TinyStore {
  readonly kind = 'tinyagents';
  readonly root: string;
  readonly file: string;
  private added = 0;

  constructor(readonly workspace = path.join(scratchFolder(), 'bot')) {
    this.root = path.join(workspace, 'session_db');
    this.file = path.join(this.root, 'sessions.db');
    fs.mkdirSync(this.root, { recursive: true });
    if (!fs.existsSync(this.file)) this.exec(SCHEMA);
  }

  exec(sql: string): void {
    execIn(this.file, sql);
  }

  column(sql: string, ...parameters: string[]): unknown[] {
    return withDatabase(this.file, (database) => database.prepare(sql).all(...parameters)).map(
      (row) => Object.values(row)[0],
    );
  }

  add(spec: SessionSpec = {}): string {
    return this.addMany(1, () => spec)[0];
  }

  addMany(count: number, specOf: (n: number) => SessionSpec): string[] {
    return this.write((database) => Array.from({ length: count }, (_, n) => this.addTo(database, specOf(n))));
  }

  addRun(id: string, status: string | null, eventTimes: string[], payload = '{}'): void {
    this.write((database) => {
      if (status) insert(database, 'agent_runs', { id, status });
      for (const [n, timestamp] of eventTimes.entries())
        insert(database, 'run_events', { run_id: id, sequence: n + 1, payload_json: payload, timestamp });
      insert(database, 'run_telemetry', { run_id: id, updated_at: eventTimes.at(-1) });
    });
  }

  counts(): Record<string, number> {
    return Object.fromEntries(
      TABLES.map((table) => [table, this.column(`SELECT count(*) FROM ${table}`)[0] as number]),
    );
  }

  /** Every value of every row, as bytes. Index rows have no identity but their content. */
  dump(): Record<string, unknown[]> {
    const rowsOf = (table: string): unknown[] => {
      const values = this.column(`SELECT name FROM pragma_table_info('${table}')`).map(
        (name) => `typeof(${name}) || hex(${name})`,
      );
      return this.column(`SELECT concat_ws(',', ${values}) FROM ${table} ORDER BY 1`);
    };
    return Object.fromEntries(TABLES.map((table) => [table, rowsOf(table)]));
  }

  /** The owner's own search. */
  hits(query: string): unknown[] {
    const terms = query.split(/\s+/).map((term) => `"${term.replaceAll('"', '""')}"`);
    return this.column(
      'SELECT DISTINCT session_id FROM sessions_fts WHERE sessions_fts MATCH ? AND session_id IN (SELECT id FROM sessions) ORDER BY 1',
      terms.join(' AND '),
    );
  }

  assertSound(strayIndexRows: string[] = []): void {
    assert.deepEqual(this.column('PRAGMA db.integrity_check'), ['ok']);
    assert.deepEqual(this.column('PRAGMA db.foreign_key_check'), []);
    assert.deepEqual(this.column('SELECT session_id FROM sessions_fts EXCEPT SELECT id FROM sessions'), strayIndexRows);
  }

  /** Deletes sessions as the sqlite3 shell does, with foreign keys off, so that their other rows stay. */
  orphan(...ids: string[]): void {
    this.exec(`PRAGMA foreign_keys = OFF; DELETE FROM sessions WHERE id IN ('${ids.join("', '")}')`);
  }

  /** Overwrites a page in the middle of a table or an index. */
  spoilPage(tree: string): void {
    const pages = this.column("SELECT pageno FROM dbstat('db') WHERE name = ? AND pagetype = 'leaf'", tree);
    const start = ((pages[pages.length >> 1] as number) - 1) * PAGE_BYTES;
    fs.writeFileSync(this.file, fs.readFileSync(this.file).fill(0xff, start, start + PAGE_BYTES));
  }

  /** Commits a message with its index row every few milliseconds. Ending it gives `{commits, errors}`. */
  startOwner(sessionId: string, at = daysAgo(0)) {
    return otherProcess(
      this.file,
      `const state = { commits: 0, errors: [] };
       const timer = setInterval(() => {
         if (ending) return clearInterval(timer), say(state);
         const db = open();
         try {
           db.exec(\`BEGIN IMMEDIATE;
             INSERT INTO session_messages (session_id, role, content, created_at) VALUES ('${sessionId}', 'user', 'beat', '${at}');
             INSERT INTO sessions_fts VALUES ('${sessionId}', '', 'beat', ''); COMMIT\`);
           state.commits++;
         } catch (error) { state.errors.push(error.message); }
         db.close();
         if (state.commits === 1) say(state);
       }, 5);`,
    );
  }

  private write<T>(work: (database: DatabaseSyncInstance) => T): T {
    return withDatabase(this.file, (database) => {
      database.exec('BEGIN IMMEDIATE');
      const result = work(database);
      database.exec('COMMIT');
      return result;
    });
  }

  private addTo(database: DatabaseSyncInstance, spec: SessionSpec): string {
    const {
      id = `session-${++this.added}`,
      daysOld = 0.01,
      status = 'completed',
      messages = ['Hello', 'Hi'],
      calls = 1,
    } = spec;
    const at = daysAgo(daysOld);
    const { endedAt = status === 'running' ? null : at, callsAt = at } = spec;
    const index = (row: object) =>
      insert(database, 'sessions_fts', {
        session_id: id,
        agent_definition_name: '',
        content: '',
        tool_name: '',
        ...row,
      });
    insert(database, 'sessions', {
      id,
      agent_definition_name: 'Helper',
      parent_session_id: spec.parent,
      status,
      started_at: at,
      ended_at: endedAt,
    });
    index({ agent_definition_name: 'Helper' });
    const ids = messages.map((content, n) => {
      index({ content: content.slice(0, 2000) });
      return insert(database, 'session_messages', {
        session_id: id,
        role: n % 2 ? 'assistant' : 'user',
        content,
        created_at: at,
      });
    });
    for (let n = 0; n < calls; n++) {
      const call = {
        tool_name: 'shell',
        tool_input: '{"command":"ls"}',
        tool_output: spec.output ?? 'notes.txt',
        status: 'completed',
      };
      insert(database, 'session_tool_calls', {
        ...call,
        session_id: id,
        message_id: ids[n % ids.length],
        created_at: callsAt,
      });
      index({ tool_name: 'shell' });
    }
    return id;
  }
}
