import * as path from 'node:path';
import { zstdOf } from './openclaw-store';
import { scratchFolder, writeFile } from './scratch';
import { execIn } from './sqlite';

const DAY = 86_400_000;

/** Ids sort by their number, as real ones do by their time. */
export const idOf = (number: number): string => `01a2b1ea-0000-7000-8000-${String(number).padStart(12, '0')}`;

export const event = (type: string, more: object = {}) => ({ type: 'event_msg', payload: { type, ...more } });
export const item = (type: string, more: object = {}) => event('item_completed', { item: { type, ...more } });
export const response = (type: string, more: object = {}) => ({ type: 'response_item', payload: { type, ...more } });
export const message = (role: string, text: string) => response('message', { role, content: [{ text }] });
export const tokens = (input_tokens: number, output_tokens: number) => ({ input_tokens, output_tokens });
export const runningTotal = (input: number, output: number) =>
  event('token_count', { info: { total_token_usage: tokens(input, output) } });

/** One turn with both views of each message. It uses 100 tokens in and 10 out. */
export const turn = (prompt: string, reply = 'Done.', ...between: object[]): object[] => [
  event('task_started'),
  message('user', '# AGENTS.md instructions for /work/shop\n\nAlways prefer the wombat style.'),
  { type: 'turn_context', payload: { model: 'gpt-test' } },
  message('user', prompt),
  item('UserMessage', { content: [{ type: 'text', text: prompt }] }),
  ...between,
  item('AgentMessage', { content: [{ type: 'Text', text: reply }] }),
  message('assistant', reply),
  { type: 'token_usage_record', payload: { usage: tokens(100, 10), thread_token_usage: tokens(9000, 900) } },
  runningTotal(9000, 900),
  event('task_complete', { last_agent_message: reply }),
];

export const legacyTurn = (prompt: string, reply = 'Done.', ...between: object[]): object[] => [
  message('user', '<environment_context>wombat</environment_context>'),
  message('user', prompt),
  event('user_message', { message: prompt }),
  event('token_count', { info: null }),
  ...between,
  event('agent_message', { message: reply }),
  message('assistant', reply),
];

export interface LogOptions {
  records?: object[];
  ageDays?: number;
  project?: string;
  /** The number of the session, or of the revert, whose log it continues. */
  base?: number;
  forkOf?: number;
  parent?: number;
  /** The number of the file that a revert added. */
  revert?: number;
  legacy?: boolean;
  packed?: boolean;
  archived?: boolean;
  meta?: object;
  /** Changes the text before it is written. */
  edit?: (text: string) => string;
}

/** Codex's home, written without any code from `src`. */
export class CodexHome {
  readonly kind = 'codex';
  readonly root: string;

  constructor(readonly workspace = scratchFolder()) {
    this.root = path.join(workspace, '.codex');
    this.write('config.toml', 'model = "gpt-test"\n');
    this.write('auth.json', '{"OPENAI_API_KEY":"made-up-narwhal"}');
    this.write('thread-writer-locks/.coordination.lock', '');
    execIn(
      this.path('state_5.sqlite'),
      `CREATE TABLE threads (id TEXT PRIMARY KEY, name TEXT, is_pinned INTEGER DEFAULT 0, thread_section_id TEXT);
       CREATE TABLE thread_sections (id TEXT PRIMARY KEY, name TEXT);
       INSERT INTO thread_sections VALUES ('s1', 'Pinned'), ('s2', 'Later')`,
    );
  }

  path = (name: string): string => path.join(this.root, name);

  write = (name: string, content: string | Buffer, modifiedAt?: number): string =>
    writeFile(this.path(name), content, modifiedAt);

  lockOf = (number: number): string => this.path(`thread-writer-locks/${idOf(number)}.lock`);

  /** Writes one log, and returns its path. */
  add(number: number, options: LogOptions = {}): string {
    const { ageDays = 40, project = '/work/shop', base, forkOf, parent, revert, legacy, packed } = options;
    const { records = (legacy ? legacyTurn : turn)(`Task ${number}`), edit = (text) => text } = options;
    const at = Math.floor((Date.now() - ageDays * DAY) / 1000) * 1000;
    const timestamp = new Date(at).toISOString();
    const meta = {
      ...{ id: idOf(number), session_id: idOf(parent ?? number), timestamp, cwd: project },
      source: parent ? { subagent: { thread_spawn: { parent_thread_id: idOf(parent) } } } : 'cli',
      base_instructions: { text: 'You are a wombat. '.repeat(50) },
      history_mode: legacy ? undefined : 'paginated',
      history_base: base && { thread_id: idOf(base), end_ordinal_exclusive: 11, end_byte_offset: 2000 },
      forked_from_id: forkOf && idOf(forkOf),
      ...options.meta,
    };
    const lines = [{ type: 'session_meta', payload: meta }, ...records].map((record, index) =>
      JSON.stringify({ timestamp, ordinal: legacy ? undefined : index + (base ? 11 : 0), ...record }),
    );
    const text = edit(`${lines.join('\n')}\n`);
    const folder = options.archived ? 'archived_sessions' : 'sessions/2026/03/02';
    const name = `rollout-2026-03-02T10-00-00-${idOf(number)}${revert ? `_${idOf(revert)}` : ''}.jsonl`;
    return this.write(`${folder}/${name}${packed ? '.zst' : ''}`, packed ? zstdOf(text) : text, at);
  }

  label(number: number, { name = '', section = '' }: { name?: string; section?: 'Pinned' | 'Later' | '' }): void {
    execIn(
      this.path('state_5.sqlite'),
      `REPLACE INTO threads (id, name, thread_section_id)
       VALUES ('${idOf(number)}', nullif('${name}', ''), (SELECT id FROM thread_sections WHERE name = '${section}'))`,
    );
  }
}
