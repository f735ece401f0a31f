import { randomUUID } from 'node:crypto';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { scratchFolder, writeFile } from './scratch';

// Writes Claude Code's files without any of our own code.

export const DAY = 86_400_000;
type Line = Record<string, unknown>;

export const typed = (content: unknown, more: Line = {}): Line => ({
  type: 'user',
  message: { role: 'user', content },
  ...more,
});

/** One line of a reply. It counts 130 tokens in. */
export function block(content: Line, { id = `msg_${randomUUID()}`, output = 5, ...more }: Line = {}): Line {
  const usage = { input_tokens: 100, cache_creation_input_tokens: 10, cache_read_input_tokens: 20 };
  const message = {
    id,
    role: 'assistant',
    model: 'mock',
    content: [content],
    usage: { ...usage, output_tokens: output },
  };
  return { message, type: 'assistant', ...more };
}

export const replied = (text: string, more?: Line): Line => block({ type: 'text', text }, more);

export const called = (id: string, name: string, input: Line, more?: Line): Line =>
  block({ type: 'tool_use', id, name, input }, more);

export const returned = (id: string, content: unknown, toolUseResult?: unknown, failed = false): Line =>
  typed([{ type: 'tool_result', tool_use_id: id, content, is_error: failed }], { toolUseResult });

export const turn = (prompt: string): Line[] => [typed(prompt), replied('It is done.')];

/** Makes a log long without adding to the conversation. */
export const padding = (bytes: number): Line[] =>
  Array.from({ length: bytes / 10_000 }, () => ({ type: 'api-request-blob', message: 'x'.repeat(10_000) }));

export class ClaudeHome {
  readonly kind = 'claude-code';
  readonly root: string;
  readonly project: string;
  private readonly leaves = new Map<string, unknown>();
  private readonly logs = new Map<string, string>();

  /** `workspace` is the user's home folder. */
  constructor(readonly workspace = scratchFolder()) {
    [this.root, this.project] = [path.join(workspace, '.claude'), path.join(workspace, 'shop')];
    fs.mkdirSync(this.project, { recursive: true });
    fs.mkdirSync(path.join(this.root, 'projects'), { recursive: true });
    fs.mkdirSync(path.join(this.root, 'shell-snapshots'));
  }

  folderOf = (project = this.project): string => `projects/${project.replace(/[^A-Za-z0-9]/g, '-')}`;

  logOf = (id: string): string => this.logs.get(id)!;

  textOf(id: string, lines: Line[], { daysOld = 2, project = this.project } = {}): string {
    const timestamp = new Date(Date.now() - daysOld * DAY).toISOString();
    const whole = (line: Line): Line => {
      if (!/^(user|assistant|system|attachment)$/.test(String(line.type)))
        return { ...line, sessionId: line.sessionId ?? id };
      const [parentUuid = null, uuid] = [this.leaves.get(id), line.uuid ?? randomUUID()];
      this.leaves.set(id, uuid);
      return { parentUuid, sessionId: id, cwd: project, uuid, timestamp, ...line };
    };
    return lines.map((line) => `${JSON.stringify(whole(line))}\n`).join('');
  }

  add(lines = turn('Fix the cart'), { daysOld = 2, project = this.project, id = randomUUID() as string } = {}): string {
    const text = this.textOf(id, lines, { daysOld, project });
    this.logs.set(id, this.file(`${this.folderOf(project)}/${id}.jsonl`, text, daysOld));
    return id;
  }

  file(name: string, content: string | Buffer = 'some text', daysOld = 2): string {
    return writeFile(path.join(this.root, name), content, Math.floor((Date.now() - daysOld * DAY) / 1000) * 1000);
  }

  /** A file in the session's own folder. */
  beside(id: string, name: string, content?: string, daysOld?: number): string {
    return this.file(`${path.relative(this.root, this.logOf(id)).replace(/\.jsonl$/, '')}/${name}`, content, daysOld);
  }

  /** By default it names this very process. */
  open(sessionId: string, more: Line = {}): string {
    const { pid = process.pid } = more;
    return this.file(`sessions/${pid}.json`, JSON.stringify({ pid, sessionId, status: 'idle', ...more }));
  }

  /** Without a project, the user's own settings. */
  limit(days: unknown, project = this.workspace, name = 'settings.json'): string {
    return writeFile(path.join(project, '.claude', name), JSON.stringify({ cleanupPeriodDays: days }));
  }
}
