import { execFileSync, spawnSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { perform } from '../../src/keeper/operations';
import { createJob } from '../../src/system/jobs';
import { CLI } from './cli';
import { scratchFolder, writeFile } from './scratch';

const CRONTAB = '/usr/bin/crontab';
const SYSTEM_PATH = '/usr/bin:/bin';

/** A system user that exists for one test, so that the real `crontab` never touches a real user's entries. */
export class CronUser {
  readonly name = `keeper-test-${randomBytes(4).toString('hex')}`;
  readonly home = process.env.HOME!;
  /** Exists once the `crontab` of `pathForRoot` has run. Check that before a process of root's is let write. */
  readonly reachedFile = path.join(this.home, 'crontab-reached');
  readonly ids: { uid: number; gid: number };

  constructor() {
    // Ids are random, since the next free one may still own the files of an earlier test.
    const id = 200_000 + randomBytes(2).readUInt16BE();
    const flags = ['-l', '-M', '-N', '-u', `${id}`, '-g', '65534', '-d', this.home];
    execFileSync('useradd', [...flags, this.name], { stdio: 'pipe' });
    this.ids = { uid: id, gid: 65534 };
    this.own(this.home);
  }

  /** Hands over scratch folders, such as the one that holds a test's workspace. */
  own(...folders: string[]): void {
    execFileSync('chown', ['-R', `${this.ids.uid}`, ...folders]);
  }

  /** A copy of the build that this user can read, as an installed extension is. Gives its `cli.js`. */
  install(name = 'extension'): string {
    const folder = path.join(this.home, name);
    if (!fs.existsSync(folder))
      fs.cpSync(path.dirname(CLI), folder, { recursive: true, filter: (file) => !file.endsWith('.map') });
    return path.join(folder, 'cli.js');
  }

  /** Runs the command line as this user, with the real `crontab` on PATH. Gives its JSON, and the exit code as `exit`. */
  cli(args: string[], { env = {}, script = this.install(), node = process.execPath }: CliOptions = {}) {
    const { status, stdout, stderr } = this.run(node, [script, '--json', ...args], { ...process.env, ...env });
    if (!stdout) throw new Error(`No output, exit ${status}: ${stderr}`);
    return { ...JSON.parse(stdout), exit: status };
  }

  /** Runs a line as cron does: through `sh`, as this user, with next to no environment. */
  runLikeCron(line: string) {
    return this.run('/bin/sh', ['-c', line], { HOME: this.home, LOGNAME: this.name, SHELL: '/bin/sh' });
  }

  /** As Latin-1, so that each byte is one character. Empty if there is no crontab. */
  get crontab(): string {
    // The file itself is read, past its header of three lines, since `crontab -l` escapes some characters.
    const file = path.join('/var/spool/cron/crontabs', this.name);
    return fs.existsSync(file) ? fs.readFileSync(file, 'latin1').replace(/^(#.*\n){3}/, '') : '';
  }

  set crontab(text: string) {
    execFileSync(CRONTAB, ['-u', this.name, '-'], { input: Buffer.from(text, 'latin1') });
  }

  /** A PATH for a process of root's, such as the editor, on which `crontab` edits this user's entries. */
  pathForRoot(): string {
    const text = `#!/bin/sh\n: > '${this.reachedFile}'\nexec ${CRONTAB} -u ${this.name} "$@"\n`;
    return `${folderWithCrontab(text)}:${process.env.PATH}`;
  }

  remove(): void {
    spawnSync(CRONTAB, ['-u', this.name, '-r']);
    execFileSync('userdel', ['--force', this.name], { stdio: 'pipe' });
  }

  private run(program: string, args: string[], env: NodeJS.ProcessEnv) {
    const PATH = env.PATH && env.PATH !== process.env.PATH ? env.PATH : SYSTEM_PATH;
    return spawnSync(program, args, { ...this.ids, cwd: this.home, env: { ...env, PATH }, encoding: 'utf8' });
  }
}

interface CliOptions {
  env?: NodeJS.ProcessEnv;
  script?: string;
  node?: string;
}

/** A folder for PATH, in which `crontab` is this script. */
export function folderWithCrontab(script: string): string {
  const folder = scratchFolder();
  for (const made of [folder, writeFile(path.join(folder, 'crontab'), script)]) fs.chmodSync(made, 0o755);
  return folder;
}

/**
 * Call inside `describe`. Gives the way to get the test's user, who is removed afterwards. Making one needs root, so
 * elsewhere the tests are skipped, unless CI requires them.
 */
export function cronUserForEachTest(): () => CronUser {
  let user: CronUser | undefined;
  before(function () {
    if (process.geteuid?.() === 0 && fs.existsSync(CRONTAB)) return;
    if (process.env.REQUIRE_CRON === '1') throw new Error("The timer's tests need root, and Debian's cron package.");
    this.skip();
  });
  afterEach(() => {
    user?.remove();
    user = undefined;
  });
  return () => (user ??= new CronUser());
}

/** Notes a run in the test's data folder, as `sweep --all --apply` does when it ends. */
export const noteRun = (failure: string | null): Promise<void> =>
  perform('noteTimerRun', { frontEnd: 'cli' }, { failure }, { job: createJob() });
