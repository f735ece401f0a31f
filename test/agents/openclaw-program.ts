import assert from 'node:assert/strict';
import { execFile, spawn, spawnSync, type ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import { networkInterfaces } from 'node:os';
import * as path from 'node:path';
import { promisify } from 'node:util';
import { eventually, writeFile } from '../support/scratch';

const GATEWAY_PORT = 18789;

/** The real OpenClaw, with an empty environment, a scratch home and a made-up key. */
export class OpenClawProgram {
  readonly state: string;
  private readonly env: Record<string, string>;
  private gateway: ChildProcess | undefined;

  constructor(
    readonly home: string,
    private readonly modelUrl: string,
  ) {
    assert.deepEqual(Object.keys(networkInterfaces()), ['lo'], 'Run this with "npm run test:agents".');
    const bins = ['node/bin', 'node_modules/.bin'].map((bin) => path.join(process.env.AGENTS_PREFIX!, bin));
    this.env = { HOME: home, TMPDIR: home, TZ: 'UTC', PATH: [...bins, '/usr/bin', '/bin'].join(':') };
    this.state = path.join(home, '.openclaw');
    this.configure();
  }

  configure(maintenance: object = {}): void {
    const models = [{ id: 'm', name: 'm' }];
    const settings = {
      update: { checkOnStart: false },
      discovery: { mdns: { mode: 'off' } },
      gateway: { mode: 'local', bind: 'loopback', port: GATEWAY_PORT, auth: { mode: 'token', token: 'made-up-token' } },
      agents: { defaults: { model: { primary: 'mock/m' }, heartbeat: { every: '0m' }, skipBootstrap: true } },
      models: {
        providers: { mock: { api: 'openai-completions', baseUrl: `${this.modelUrl}/v1`, apiKey: 'x', models } },
      },
      session: { maintenance },
    };
    writeFile(path.join(this.state, 'openclaw.json'), JSON.stringify(settings));
  }

  /** Runs a line as the user's shell would, and throws unless it succeeds. */
  async shell(line: string, ...args: string[]): Promise<string> {
    const options = { env: this.env, cwd: this.home, maxBuffer: 2 ** 26 };
    return (await promisify(execFile)('/bin/sh', ['-c', line, 'sh', ...args], options)).stdout;
  }

  run = (...args: string[]): Promise<string> => this.shell('exec openclaw "$@"', ...args);

  json = async (...args: string[]) => JSON.parse(await this.run(...args, '--json'));

  /** Runs a line in a terminal, and types a prompt once the screen shows that text. */
  async typeInto(line: string, shown: string, prompt: string, hasAnswered: () => unknown): Promise<void> {
    const tmux = (...args: string[]): string =>
      spawnSync('tmux', ['-S', path.join(this.home, 'tmux'), ...args], { encoding: 'utf8', env: this.env }).stdout;
    const shows = (text: string) =>
      eventually(() => tmux('capture-pane', '-p').includes(text) || assert.fail(tmux('capture-pane', '-p')), 120_000);
    tmux('-f', '/dev/null', 'new-session', '-d', '-x', '160', '-y', '80', 'sh', '-c', line);
    try {
      await shows(shown);
      tmux('send-keys', '-l', prompt);
      await shows(prompt);
      tmux('send-keys', 'Enter');
      await eventually(hasAnswered, 120_000);
    } finally {
      tmux('kill-server');
    }
  }

  async startGateway(): Promise<void> {
    let said = '';
    const gateway = spawn('openclaw', ['gateway', 'run'], { env: this.env, cwd: this.home, detached: true });
    this.gateway = gateway;
    for (const stream of [gateway.stdout, gateway.stderr]) stream.on('data', (text) => (said += text));
    await eventually(async () => {
      assert.equal(gateway.exitCode, null, said);
      return (await fetch(`http://127.0.0.1:${GATEWAY_PORT}/readyz`)).ok;
    }, 180_000);
  }

  async stopGateway(): Promise<void> {
    const { gateway } = this;
    this.gateway = undefined;
    if (gateway?.exitCode !== null) return;
    // It starts itself again as a child, so the whole group is ended.
    process.kill(-gateway.pid!, 'SIGTERM');
    await once(gateway, 'close');
  }
}
