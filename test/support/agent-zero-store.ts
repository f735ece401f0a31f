import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { scratchFolder, writeFile } from './scratch';

export const idOf = (containerPath: string): string =>
  createHash('sha256').update(containerPath).digest('hex').slice(0, 32);

export interface HistorySpec {
  hoursIdle?: number;
  lockHours?: number;
  /** The age of each repository that was set aside. */
  setAsideHours?: number[];
  /** With this, it is a real repository with one snapshot. */
  metadata?: object;
}

/** The host's view of Agent Zero's `usr` folder, written without any code from `src`. */
export class AgentZeroHome {
  readonly kind = 'agent-zero';
  readonly root: string;
  readonly shadow: string;
  readonly config: string;

  constructor(readonly workspace = path.join(scratchFolder(), 'a0-data')) {
    this.root = path.join(workspace, '.time_travel');
    this.shadow = path.join(this.root, 'workspaces');
    this.config = path.join(workspace, 'plugins/_time_travel/config.json');
    for (const folder of [this.shadow, this.file('projects'), this.file('chats')])
      fs.mkdirSync(folder, { recursive: true });
  }

  file(name: string): string {
    return path.join(this.workspace, name);
  }

  configure(config: object): void {
    writeFile(this.config, JSON.stringify(config));
  }

  remaining(): string[] {
    return fs.readdirSync(this.shadow).sort();
  }

  /** A workspace, by its path under `usr`, with its history. */
  attached(name: string, spec: HistorySpec = {}): string {
    writeFile(this.file(`${name}/notes.txt`), 'notes');
    return this.orphan(name, spec);
  }

  orphan(name: string, { hoursIdle = 1, lockHours, setAsideHours = [], metadata }: HistorySpec = {}): string {
    const id = idOf(`/a0/usr/${name}`);
    const at = (file: string, hours: number): void =>
      fs.utimesSync(path.join(this.shadow, id, file), new Date(), new Date(Date.now() - hours * 3_600_000));
    const write = (file: string, text: string) => writeFile(path.join(this.shadow, id, file), text);
    write('repo.git/HEAD', 'ref: refs/heads/current\n');
    for (const folder of ['objects', 'refs/tags'])
      fs.mkdirSync(path.join(this.shadow, id, 'repo.git', folder), { recursive: true });
    if (metadata)
      this.snapshot(
        id,
        `Snapshot\n\nA0-Time-Travel-Metadata: ${Buffer.from(JSON.stringify(metadata)).toString('base64')}`,
      );
    else write('repo.git/refs/heads/current', `${'0'.repeat(40)}\n`);
    if (lockHours !== undefined) {
      write('repo.git/index.lock', '');
      at('repo.git/index.lock', lockHours);
    }
    for (const [n, hours] of setAsideHours.entries()) {
      write(`repo.git.invalid-2026010100000${n}/HEAD`, 'broken');
      fs.mkdirSync(path.join(this.shadow, id, `repo.git.invalid-2026010100000${n}/refs`));
      at(`repo.git.invalid-2026010100000${n}`, hours);
    }
    for (const file of ['repo.git/HEAD', 'repo.git/refs/heads/current', 'repo.git', '']) at(file, hoursIdle);
    return id;
  }

  git(id: string, ...args: string[]): void {
    const identity = ['-c', 'user.name=Test', '-c', 'user.email=test@example.com'];
    const places = [`--git-dir=${path.join(this.shadow, id, 'repo.git')}`, `--work-tree=${scratchFolder()}`];
    execFileSync('git', [...identity, ...places, ...args], { stdio: 'pipe' });
  }

  snapshot(id: string, message = 'Snapshot'): void {
    this.git(id, 'add', '--all');
    this.git(id, 'commit', '--allow-empty', '--message', message);
  }
}
