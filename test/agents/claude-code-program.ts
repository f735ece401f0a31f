import assert from 'node:assert/strict';
import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import * as fs from 'node:fs';
import { networkInterfaces } from 'node:os';
import * as path from 'node:path';
import { promisify } from 'node:util';
import { eventually } from '../support/scratch';

const STREAMING = ['-p', '--input-format', 'stream-json', '--output-format', 'stream-json', '--verbose'];

/** The real Claude Code, with an empty environment, a scratch home and a made-up key. */
export class ClaudeCodeProgram {
  readonly kind = 'claude-code';
  readonly root: string;
  readonly workspace: string;
  private readonly options: { env: Record<string, string>; cwd: string };

  constructor(home: string, modelUrl: string, project = path.join(home, 'orchard')) {
    assert.deepEqual(Object.keys(networkInterfaces()), ['lo'], 'Run this with "npm run test:agents".');
    // Install scripts do not run, so the native program is taken from its own package.
    const bin = `claude-code/node_modules/@anthropic-ai/claude-code-${process.platform}-${process.arch}`;
    this.root = path.join(home, '.claude');
    this.workspace = project;
    fs.mkdirSync(project, { recursive: true });
    const env = {
      PATH: [path.join(process.env.AGENTS_PREFIX!, bin), '/usr/bin', '/bin'].join(':'),
      HOME: home,
      TMPDIR: home,
      CLAUDE_CODE_TMPDIR: home,
      CLAUDE_CONFIG_DIR: this.root,
      ANTHROPIC_BASE_URL: modelUrl,
      ANTHROPIC_API_KEY: 'made-up-key',
      CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1',
      DISABLE_TELEMETRY: '1',
      DISABLE_AUTOUPDATER: '1',
    };
    fs.accessSync(path.join(process.env.AGENTS_PREFIX!, bin, 'claude'), fs.constants.X_OK);
    this.options = { env, cwd: this.workspace };
  }

  /** Runs one turn through a shell, and returns the session's id. */
  async say(prompt: string, command = 'claude'): Promise<string> {
    const line = `${command} -p "$1" --output-format json --allowedTools Bash </dev/null`;
    return JSON.parse((await promisify(execFile)('/bin/sh', ['-c', line, 'sh', prompt], this.options)).stdout)
      .session_id;
  }

  /** Keeps it running while `meanwhile` does. */
  async whileOpen(args: string[], meanwhile: (say: (prompt: string) => Promise<void>) => Promise<unknown>) {
    const child = spawn('claude', [...STREAMING, ...args], this.options);
    const closed = once(child, 'close');
    let said = '';
    for (const stream of [child.stdout, child.stderr]) stream.on('data', (text) => (said += text));
    try {
      await meanwhile(async (content) => {
        said = '';
        child.stdin.write(`${JSON.stringify({ type: 'user', message: { role: 'user', content } })}\n`);
        await eventually(() => (assert.match(said, /"type":"result"/), true), 60_000);
      });
    } finally {
      child.stdin.end();
      await closed;
    }
  }

  /** Its cleanup starts a few seconds after it does, unless the stamp says that one ran today. */
  async cleanUp(hasDeleted: () => boolean): Promise<void> {
    const stamp = path.join(this.root, '.last-cleanup');
    fs.rmSync(stamp, { force: true });
    await this.whileOpen([], async (say) => {
      await say('Stay a moment.');
      await eventually(() => fs.existsSync(stamp) && hasDeleted(), 60_000);
    });
  }
}
