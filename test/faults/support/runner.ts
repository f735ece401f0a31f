import { fork, spawnSync, type ChildProcess } from 'node:child_process';
import { constants } from 'node:os';
import * as path from 'node:path';
import { CLI_MAIN } from '../../support/cli';
import { scratchEnvironment, scratchFolder } from '../../support/scratch';

export const LONG = process.env.FAULTS === 'long';
export const SEED = Number(process.env.FAULTS_SEED ?? 1);

export type FaultKind = 'SIGKILL' | 'ENOSPC' | 'EACCES' | 'EIO';

export interface Fault {
  kind: FaultKind;
  under: string;
  /** Which write, from 1. With 0 they are only counted. */
  at: number;
}

export interface Run {
  /** What the command printed. Empty after a kill. */
  json: ReturnType<typeof JSON.parse>;
  exit: number | 'killed';
  writes: number;
  /** The call and path that the fault struck, if it did. */
  hit: string;
}

/** Each evaluation of the bundle leaves a little behind. */
const RUNS_PER_PROCESS = 150;

/** The shim needs Linux and a C compiler. Elsewhere the test is skipped, unless CI requires it. */
export function buildShim(test: Mocha.Context, source = path.join(__dirname, 'shim.c')): string {
  const file = path.join(scratchFolder(), 'shim.so');
  const args = ['-shared', '-fPIC', '-U_FORTIFY_SOURCE', '-o', file, source, '-ldl'];
  const built = process.platform === 'linux' && spawnSync('cc', args, { encoding: 'utf8' });
  if (built && built.status === 0) return file;
  if (built && (!built.error || process.env.REQUIRE_FAULTS === '1'))
    throw new Error(`The shim did not compile: ${built.error ?? built.stderr}`);
  return test.skip();
}

/** Runs commands in a process that is replaced when it dies. */
export class Runner {
  private child: ChildProcess | undefined;
  private runs = 0;

  constructor(private readonly shim?: string) {}

  run(workspace: string, args: string[], fault?: Fault): Promise<Run> {
    if (++this.runs % RUNS_PER_PROCESS === 0) this.stop();
    const child = (this.child ??= fork(path.join(__dirname, 'host.mjs'), [CLI_MAIN, this.shim ?? ''], {
      execArgv: [],
      // Through io_uring, writes would pass libc by.
      env: { ...process.env, LD_PRELOAD: this.shim, UV_USE_IO_URING: '0' },
      stdio: ['ignore', 'ignore', 'pipe', 'ipc'],
    }));
    child.send({
      args: ['--dir', workspace, '--json', ...args],
      env: scratchEnvironment(process.env.HOME!),
      fault: fault && { ...fault, errno: fault.kind === 'SIGKILL' ? 0 : constants.errno[fault.kind] },
    });
    return new Promise((resolve, reject) => {
      let errors = '';
      const collect = (text: Buffer) => (errors += text);
      const died = (code: number, signal: string) => {
        this.child = undefined;
        if (signal === 'SIGKILL') resolve({ json: {}, exit: 'killed', writes: 0, hit: errors });
        else reject(new Error(`"${args.join(' ')}" crashed (${signal ?? code}): ${errors.slice(-800)}`));
      };
      child.stderr!.on('data', collect);
      child.once('close', died).once('message', ({ output, ...rest }: Run & { output: string }) => {
        child.off('close', died).stderr!.off('data', collect);
        if (output) resolve({ ...rest, json: JSON.parse(output) });
        else reject(new Error(`"${args.join(' ')}" ended without a word after ${rest.hit}`));
      });
    });
  }

  stop(): void {
    this.child?.removeAllListeners('close').kill();
    this.child = undefined;
  }
}
