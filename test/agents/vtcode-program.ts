import assert from 'node:assert/strict';
import { execFile, spawnSync } from 'node:child_process';
import * as fs from 'node:fs';
import { networkInterfaces } from 'node:os';
import * as path from 'node:path';
import { promisify } from 'node:util';
import { eventually, readJson, scratchFolder, writeFile } from '../support/scratch';
import { DAY, ownerTime, TestStore } from '../support/vtcode-store';

const settings = (modelUrl: string): string => `
[agent]
provider = "mock"
default_model = "mock"
api_key_env = "MOCK_KEY"
harness = { orchestration_mode = "single", continuation_policy = "off" }

[automation.full_auto]
enabled = true
require_profile_ack = false
allowed_tools = ["*"]

[[custom_providers]]
name = "mock"
display_name = "Mock"
base_url = "${modelUrl}"
api_key_env = "MOCK_KEY"
api_format = "openai-chat"
model = "mock"
`;

/** The real VT Code, with an empty environment, a scratch home and a made-up key. */
export class VtcodeProgram {
  /** A folder for the PATH. Its `vtcode` starts the program in that way, also from the editor's terminal. */
  readonly bin = scratchFolder();
  readonly resumeFiles: string;
  private readonly chats: Chat[] = [];

  constructor(home: string, modelUrl: string) {
    assert.deepEqual(Object.keys(networkInterfaces()), ['lo'], 'Run this with "npm run test:agents".');
    writeFile(path.join(home, '.config/vtcode/vtcode.toml'), settings(modelUrl));
    this.resumeFiles = path.join(home, '.local/state/vtcode/sessions');
    const env = `HOME='${home}' USER=tester PATH=/usr/bin:/bin TERM=xterm-256color LANG=C.UTF-8 MOCK_KEY=made-up`;
    const program = path.join(process.env.AGENTS_PREFIX!, 'vtcode/bin/vtcode');
    const script = `#!/bin/sh\nexec env -i ${env} VTCODE_TRUST_WORKSPACE=full-auto '${program}' "$@"\n`;
    fs.chmodSync(writeFile(path.join(this.bin, 'vtcode'), script), 0o755);
  }

  async run({ workspace }: { workspace: string }, ...args: string[]): Promise<string> {
    const running = promisify(execFile)(path.join(this.bin, 'vtcode'), args, { cwd: workspace });
    running.child.stdin!.end();
    return (await running).stdout;
  }

  /** Runs one task without a terminal, and returns the id of its session. */
  async exec(store: TestStore, prompt: string): Promise<string> {
    const before = store.ids();
    await this.run(store, 'exec', prompt);
    return store.ids().find((id) => !before.includes(id))!;
  }

  /** Opens the terminal interface with a line for the shell. */
  async chat(store: TestStore, line = 'vtcode chat'): Promise<Chat> {
    const chat = new Chat(store, `${this.bin}:${process.env.PATH}`, line);
    this.chats.push(chat);
    await chat.shows('@files');
    return chat;
  }

  /** Dates all that VT Code has written of these sessions that many days back. */
  age(store: TestStore, ids: string[], days: number): void {
    const then = Date.now() - days * DAY;
    for (const id of ids) {
      store.editManifest(id, { updated_at: ownerTime(then) });
      const files = [store.file(id, 'events.jsonl'), store.file(id, 'manifest.json'), this.resumeFile(id)];
      for (const file of files.filter(fs.existsSync)) fs.utimesSync(file, then / 1000, then / 1000);
    }
  }

  resumeFile(id: string): string {
    return path.join(this.resumeFiles, `${id}.json`);
  }

  stop(): void {
    for (const chat of this.chats.splice(0)) chat.tmux('kill-server');
  }
}

export const turnsOf = (store: TestStore, id: string): number => readJson(store.file(id, 'manifest.json')).turn_count;

/** VT Code's terminal interface, in a tmux server of its own. */
export class Chat {
  private readonly socket = path.join(scratchFolder(), 'tmux');

  constructor(
    private readonly store: TestStore,
    private readonly PATH: string,
    line: string,
  ) {
    const window = ['-x', '160', '-y', '50', '-c', store.workspace];
    this.tmux('-f', '/dev/null', 'new-session', '-d', ...window, 'sh', '-c', line, ';', 'set', 'remain-on-exit', 'on');
  }

  tmux(...args: string[]): string {
    const env = { ...process.env, PATH: this.PATH, LANG: 'C.UTF-8' };
    return spawnSync('tmux', ['-S', this.socket, ...args], { encoding: 'utf8', env }).stdout;
  }

  async shows(text: string): Promise<void> {
    await eventually(() => assert.ok(this.screen.includes(text), this.screen) ?? true);
  }

  async submit(line: string): Promise<void> {
    this.tmux('send-keys', '-l', line);
    await this.shows(line);
    this.tmux('send-keys', 'Enter');
  }

  /** Waits for the turn's end, approving any tool call on the way, and returns the id of the session. */
  async ask(prompt: string): Promise<string> {
    await this.submit(prompt);
    const hasAnswered = (id: string): boolean => {
      const log = this.store.has(id, 'events.jsonl')
        ? fs.readFileSync(this.store.file(id, 'events.jsonl'), 'utf8')
        : '';
      return log.split(`"text":${JSON.stringify(prompt)}`)[1]?.includes('"turn.completed"');
    };
    return eventually(() => {
      if (this.screen.includes('Approve Once')) this.tmux('send-keys', 'Enter');
      return this.store.ids().find(hasAnswered) ?? assert.fail(this.screen);
    }, 60_000);
  }

  /** Ctrl+D ends it as "/exit" does. Typed text can be lost, since VT Code may still clear its input after a turn. */
  async close(): Promise<void> {
    this.tmux('send-keys', 'C-d');
    await eventually(() => this.tmux('display', '-p', '#{pane_dead}').trim() === '1' || assert.fail(this.screen));
  }

  private get screen(): string {
    return this.tmux('capture-pane', '-p', '-J');
  }
}
