import assert from 'node:assert/strict';
import { execFile, spawnSync } from 'node:child_process';
import { networkInterfaces } from 'node:os';
import * as path from 'node:path';
import { promisify } from 'node:util';
import { eventually, writeFile } from '../support/scratch';
import { execIn, withDatabase } from '../support/sqlite';

/** The real Hermes, with an empty environment, a scratch home and a made-up key. */
export class HermesProgram {
  readonly root: string;
  private readonly database: string;
  private readonly env: Record<string, string>;

  constructor(
    private readonly home: string,
    private readonly modelUrl: string,
  ) {
    assert.deepEqual(Object.keys(networkInterfaces()), ['lo'], 'Run this with "npm run test:agents".');
    const PATH = [path.join(process.env.AGENTS_PREFIX!, 'hermes/bin'), '/usr/bin', '/bin'].join(':');
    this.env = { HOME: home, TMPDIR: home, TZ: 'UTC', LANG: 'C.UTF-8', PATH };
    this.root = path.join(home, '.hermes');
    this.database = path.join(this.root, 'state.db');
    this.configure();
  }

  configure(sessions: object = {}): void {
    const settings = {
      model: { provider: 'custom', default: 'm', base_url: this.modelUrl, api_key: 'x', context_length: 128_000 },
      security: { tirith_enabled: false, allow_lazy_installs: false },
      // Its reviews in the background would take numbered replies.
      memory: { nudge_interval: 0 },
      skills: { creation_nudge_interval: 0 },
      compression: { protect_last_n: 2 },
      sessions,
    };
    writeFile(path.join(this.root, 'config.yaml'), JSON.stringify(settings));
  }

  /** Runs a line as the user's shell would, and throws unless it succeeds. */
  async shell(line: string): Promise<string> {
    const running = promisify(execFile)('/bin/sh', ['-c', line], { env: this.env, cwd: this.home });
    running.child.stdin?.end();
    return (await running).stdout;
  }

  column = (sql: string): string[] =>
    withDatabase(this.database, (database) => database.prepare(sql).all()).map((row) => String(Object.values(row)[0]));

  ids = (): string[] => this.column('SELECT id FROM sessions ORDER BY id');

  /** Puts a session's dates back. Hermes must be closed. */
  age(id: string, days: number): void {
    const back = (column: string) => `${column} = ${column} - ${days * 86_400}`;
    execIn(
      this.database,
      `UPDATE sessions SET ${back('started_at')}, ${back('ended_at')} WHERE id = '${id}';
       UPDATE messages SET ${back('timestamp')} WHERE session_id = '${id}'`,
    );
  }

  /** Auto-prune runs as a chat starts, and at most daily. */
  async startAfterADay(): Promise<void> {
    execIn(this.database, "DELETE FROM state_meta WHERE key = 'last_auto_prune'");
    await this.shell('hermes chat -Q -q "Good morning"');
  }

  /** Only a session that is left with /quit in a terminal is ended. Each step is a line, and what the screen then shows. */
  chat(steps: [line: string, shown: string][], ...args: string[]): Promise<void> {
    return this.chatWith(['hermes', 'chat', ...args], steps);
  }

  async chatWith(command: string[], steps: [line: string, shown: string][]): Promise<void> {
    const window = ['-x', '160', '-y', '200', '-c', this.home];
    this.tmux('-f', '/dev/null', 'new-session', '-d', ...window, ...command);
    await this.shows(/❯/);
    for (const [line, shown] of [...steps, ['/quit', '']]) {
      this.tmux('send-keys', '-l', line);
      await this.shows(line);
      this.tmux('send-keys', 'Enter');
      if (shown === '') break;
      await this.shows(shown);
      // While Hermes is at work its prompt has another sign, and a line would interrupt it.
      await this.shows(/^(❯|✎)[^\n]*\n─+\s*$(?![^])/m);
    }
    await eventually(() => this.tmux('has-session').status !== 0 || assert.fail(this.screen), 120_000);
  }

  stop(): void {
    this.tmux('kill-server');
  }

  private async shows(text: string | RegExp): Promise<void> {
    await eventually(() => {
      const { screen } = this;
      return (
        (typeof text === 'string' ? screen.includes(text) : text.test(screen)) || assert.fail(`${text}\n${screen}`)
      );
    }, 40_000);
  }

  private get screen(): string {
    return this.tmux('capture-pane', '-p', '-J').stdout;
  }

  private tmux(...args: string[]) {
    return spawnSync('tmux', ['-S', path.join(this.home, 'tmux'), ...args], { encoding: 'utf8', env: this.env });
  }
}
