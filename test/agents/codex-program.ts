import assert from 'node:assert/strict';
import { execFile, execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { networkInterfaces } from 'node:os';
import * as path from 'node:path';
import { createInterface } from 'node:readline';
import { promisify } from 'node:util';
import { eventually, writeFile } from '../support/scratch';

/** The real Codex, with an empty environment, a scratch home and a made-up key. */
export class CodexProgram {
  readonly root: string;
  readonly project: string;
  private readonly env: Record<string, string>;

  constructor(home: string, modelUrl: string, project = path.join(home, 'orchard')) {
    assert.deepEqual(Object.keys(networkInterfaces()), ['lo'], 'Run this with "npm run test:agents".');
    const bins = [path.join(process.env.AGENTS_PREFIX!, 'codex/node_modules/.bin'), path.dirname(process.execPath)];
    this.env = { HOME: home, TZ: 'UTC', MOCK_KEY: 'made-up', PATH: [...bins, '/usr/bin', '/bin'].join(':') };
    this.root = path.join(home, '.codex');
    this.project = project;
    execFileSync('git', ['init', '-q', this.project], { env: this.env });
    const settings = [
      'model = "gpt-5.5"',
      'model_provider = "mock"',
      'approval_policy = "never"',
      'sandbox_mode = "workspace-write"',
      'check_for_update_on_startup = false',
      'analytics = { enabled = false }',
      'features = { daemon_auto_start = false, daemon_updates = false, plugins = false, apps = false }',
      `model_providers.mock = { name = "mock", base_url = "${modelUrl}", env_key = "MOCK_KEY", wire_api = "responses" }`,
    ];
    writeFile(path.join(this.root, 'config.toml'), settings.join('\n'));
  }

  /** Runs a line as the user's shell would, and throws unless it succeeds. */
  async shell(line: string, ...args: string[]): Promise<string> {
    const options = { env: this.env, cwd: this.project };
    return (await promisify(execFile)('/bin/sh', ['-c', `${line} </dev/null`, 'sh', ...args], options)).stdout;
  }

  /** Runs one turn, and returns the id of its session. */
  async exec(...args: string[]): Promise<string> {
    const [started] = (await this.shell('exec codex exec --json "$@"', ...args)).split('\n');
    return JSON.parse(started).thread_id;
  }

  /** Does some work with its app server, which keeps each session that it loads open until the work ends. */
  async serve<T>(work: (server: AppServer) => Promise<T>): Promise<T> {
    const child = spawn('codex', ['app-server'], {
      env: this.env,
      cwd: this.project,
      stdio: ['pipe', 'pipe', 'ignore'],
    });
    const closed = once(child, 'close');
    const server = new AppServer((message) => child.stdin.write(`${JSON.stringify(message)}\n`));
    createInterface(child.stdout).on('line', (line) => server.received.push(JSON.parse(line)));
    try {
      const clientInfo = { name: 'test', version: '1' };
      await server.call('initialize', { clientInfo, capabilities: { experimentalApi: true } });
      return await work(server);
    } finally {
      child.stdin.end();
      await closed;
    }
  }
}

export class AppServer {
  readonly received: ReturnType<typeof JSON.parse>[] = [];
  private calls = 0;

  constructor(private readonly send: (message: object) => void) {}

  async call(method: string, params: object) {
    const id = ++this.calls;
    this.send({ id, method, params });
    const { result, error } = await eventually(() => this.received.find((each) => each.id === id && !each.method));
    if (error) throw new Error(`${method}: ${error.message}`);
    return result;
  }

  /** Waits for the turn's end, and returns its id. */
  async say(threadId: string, text: string): Promise<string> {
    const { turn } = await this.call('turn/start', { threadId, input: [{ type: 'text', text }] });
    const { params } = await eventually(() =>
      this.received.find(({ method, params }) => method === 'turn/completed' && params.turn.id === turn.id),
    );
    assert.equal(params.turn.status, 'completed', JSON.stringify(params));
    return turn.id;
  }

  async listed(): Promise<string[]> {
    const sourceKinds = ['cli', 'vscode', 'exec', 'appServer', 'subAgent'];
    // It can list a reverted session once for each of its files.
    return [...new Set<string>((await this.call('thread/list', { sourceKinds })).data.map(({ id }) => id))].sort();
  }
}
