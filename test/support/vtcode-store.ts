import * as fs from 'node:fs';
import * as path from 'node:path';
import { scratchFolder, writeFile } from './scratch';

// Writes stores as VT Code does. It shares no code with src/, so that the two check each other.

export const DAY = 86_400_000;

export interface TurnSpec {
  prompt: string;
  reply?: string;
  command?: string;
  output?: string;
  changedFile?: string;
  /** Never closed, as after a crash. */
  open?: boolean;
}

export interface SessionSpec {
  daysOld?: number;
  turns?: TurnSpec[];
  closed?: boolean;
  /** As VT Code 0.147 writes it: no lock, no prompts, no times, fewer manifest fields. */
  old?: boolean;
  parent?: string;
  id?: string;
}

export const ownerTime = (time: number): string => new Date(time).toISOString().replace('Z', '000+00:00');
export const eventLine = (event: object, version = '0.22.0'): string =>
  `${JSON.stringify({ schema_version: version, event })}\n`;
export const USAGE = { input_tokens: 9000, cached_input_tokens: 4000, cache_creation_tokens: 0, output_tokens: 350 };

export function turnEvents(turn: TurnSpec, number: number, timestamp: string | undefined): object[] {
  const context = timestamp && { task_id: `task-${number}`, turn_id: `turn-${number}`, actor_id: 'main', timestamp };
  const item = (phase: string, name: string, fields: object) => ({
    type: `item.${phase}`,
    item: { context, id: `${name}_${number}`, ...fields },
  });
  const reply = turn.reply ?? 'Done.';
  const call = { type: 'tool_invocation', tool_name: 'exec_command', arguments: { cmd: turn.command } };
  return [
    { type: 'turn.started', context: context && { ...context, origin: 'user', goal: turn.prompt } },
    ...(turn.command
      ? [
          item('started', 'call', { ...call, status: 'in_progress' }),
          item('completed', 'call', { ...call, status: 'completed' }),
          item('completed', 'output', {
            type: 'tool_output',
            call_id: `call_${number}`,
            output: turn.output ?? '',
            exit_code: 0,
            status: 'completed',
          }),
        ]
      : []),
    ...(turn.changedFile
      ? [
          item('completed', 'change', {
            type: 'file_change',
            changes: [{ path: turn.changedFile, kind: 'update' }],
            status: 'completed',
            additions: 12,
            deletions: 3,
          }),
        ]
      : []),
    item('started', 'reply', { type: 'agent_message', text: reply.slice(0, 3) }),
    item('completed', 'reply', { type: 'agent_message', text: reply }),
    ...(turn.open ? [] : [{ type: 'turn.completed', usage: USAGE, completed_at: timestamp }]),
  ];
}

let storesMade = 0;

export class TestStore {
  readonly root: string;
  /** Part of each id, since two stores that share a session count as copies of one project. */
  private readonly micros = String(storesMade++).padStart(6, '0');
  private serial = 0;

  constructor(
    readonly workspace = path.join(scratchFolder(), 'shop'),
    readonly now = Date.now(),
  ) {
    this.root = path.join(workspace, '.vtcode');
    fs.mkdirSync(path.join(this.root, 'sessions'), { recursive: true });
  }

  /** A path inside a session's folder. */
  file(id: string, ...names: string[]): string {
    return path.join(this.root, 'sessions', id, ...names);
  }

  has(id: string, ...names: string[]): boolean {
    return fs.existsSync(this.file(id, ...names));
  }

  ids(): string[] {
    return fs.readdirSync(path.join(this.root, 'sessions')).sort();
  }

  add({
    daysOld = 1,
    turns = [{ prompt: 'Fix the cart' }],
    closed = true,
    old = false,
    parent,
    id,
  }: SessionSpec = {}): string {
    const updated = Math.round(this.now - daysOld * DAY);
    const stamp = new Date(updated - 60_000).toISOString().replace(/[-:.]/g, '');
    const serial = String(++this.serial).padStart(5, '0');
    id ??= parent
      ? `${parent}-agent-explorer-${old ? stamp.replace(/\d{3}Z/, `${serial.slice(2)}Z`) : `00000000-0000-4000-8000-0000000${serial}`}`
      : `session-shop-${stamp.slice(0, 15)}Z_${this.micros}-${serial}`;
    const timestamp = old ? undefined : ownerTime(updated);
    const version = old ? '0.11.0' : '0.22.0';

    let log = eventLine({ type: 'thread.started', thread_id: id }, version);
    let eventCount = 1;
    const entries = turns.map((turn, position) => {
      const events = turnEvents(turn, position + 1, timestamp);
      const start_offset = Buffer.byteLength(log);
      log += events.map((event) => eventLine(event, version)).join('');
      eventCount += events.length;
      return {
        turn_number: position + 1,
        start_offset,
        end_offset: Buffer.byteLength(log),
        event_count: events.length,
        ts: ownerTime(updated),
      };
    });
    if (closed) {
      const ids = { thread_id: id, session_id: id, subtype: 'success', outcome_code: 'exit' };
      const usage = Object.fromEntries(Object.entries(USAGE).map(([name, count]) => [name, count * turns.length]));
      log += eventLine(
        {
          type: 'thread.completed',
          ...ids,
          usage,
          total_cost_usd: 0.02 * turns.length,
          num_turns: turns.length,
          completed_at: timestamp,
        },
        version,
      );
      eventCount += 1;
    }
    const inTurn = turns.at(-1)?.open ?? false;
    const manifest = {
      session_id: id,
      schema_version: 1,
      created_at: ownerTime(updated - 60_000),
      updated_at: ownerTime(updated),
      turn_count: turns.length - (inTurn ? 1 : 0),
      event_count: eventCount,
      status: closed ? 'completed' : 'active',
      ...(!old && { in_turn: inTurn, persisted_file_len: Buffer.byteLength(log), retained_turn_base: 1 }),
    };

    writeFile(this.file(id, 'events.jsonl'), log, updated);
    writeFile(this.file(id, 'index', 'turns.json'), JSON.stringify({ entries }), updated);
    writeFile(this.file(id, 'manifest.json'), JSON.stringify(manifest), updated);
    fs.mkdirSync(this.file(id, 'derived'));
    if (!old) writeFile(this.file(id, 'session.lock'), '', updated);
    return id;
  }

  editManifest(id: string, changes: object): void {
    const file = this.file(id, 'manifest.json');
    fs.writeFileSync(file, JSON.stringify({ ...JSON.parse(fs.readFileSync(file, 'utf8')), ...changes }));
  }

  pinAsBlocker(id: string): void {
    writeFile(
      this.file(id, 'retention-pin.json'),
      JSON.stringify({ reason: 'unresolved-blocker', pinned_at: ownerTime(this.now) }),
    );
  }
}

/** VT Code's copy of the conversation, in the scratch home. */
export function writeResumeFile(id: string, exchanges: [prompt: string, reply: string][], workspace?: string): string {
  const messages = exchanges.flatMap(([prompt, reply]) => [
    { role: 'User', content: prompt },
    { role: 'Assistant', content: reply },
  ]);
  return writeFile(
    path.join(process.env.VT_SESSION_DIR!, `${id}.json`),
    JSON.stringify({ metadata: { model: 'test-model', workspace_path: workspace }, messages }),
  );
}

/** Whether a current VT Code would open the session without a rescan. */
export function ownerAccepts(folder: string): boolean {
  const read = (name: string) => {
    try {
      return JSON.parse(fs.readFileSync(path.join(folder, name), 'utf8'));
    } catch {
      return undefined;
    }
  };
  const [manifest, index, marker] = ['manifest.json', 'index/turns.json', 'index/pending-cap-rewrite.json'].map(read);
  const length = fs.statSync(path.join(folder, 'events.jsonl')).size;
  if (!manifest || !index || manifest.in_turn === undefined || manifest.persisted_file_len !== length) return false;
  if (marker?.new_file_len === length && marker.new_file_len < marker.previous_file_len) return false;
  const base = Math.max(1, manifest.retained_turn_base ?? 1);
  const last = manifest.turn_count + (manifest.in_turn ? 1 : 0);
  let end = 0;
  for (const [position, entry] of index.entries.entries()) {
    const inOrder = end <= entry.start_offset && entry.start_offset <= entry.end_offset && entry.end_offset <= length;
    if (!inOrder || entry.event_count === 0 || entry.turn_number !== base + position) return false;
    end = entry.end_offset;
  }
  return index.entries.length > 0
    ? index.entries.at(-1).turn_number === last
    : last === 0 || base > manifest.turn_count;
}
