import { fork, type ChildProcess } from 'node:child_process';
import { t } from '@vscode/l10n';
import { cancellation, KeeperError } from '../core/errors';
import type { Operation, RequestOf, ResultOf, TargetOf } from '../keeper/operations';
import type { FromWorker, ToWorker } from './protocol';

export interface CallOptions {
  signal?: AbortSignal;
  onProgress?: (done: number, total: number) => void;
}

interface PendingCall extends CallOptions {
  resolve(result: unknown): void;
  reject(error: Error): void;
}

const IDLE_MS = 60_000;
/** A restart loses the worker's caches, so the longer its slowest call took, the longer it may stay idle. */
const IDLE_PER_BUSY_MS = 30;
const MAX_IDLE_FACTOR = 10;

/** Runs the keeper in a child process that starts on demand and ends when idle. */
export class KeeperClient {
  private child: ChildProcess | undefined;
  private readonly pending = new Map<number, PendingCall>();
  private lastId = 0;
  private users = 0;
  private slowestCallMs = 0;
  private idleTimer: NodeJS.Timeout | undefined;

  constructor(
    private readonly script: string,
    private readonly log: (message: string) => void,
    private readonly idleMs = IDLE_MS,
    private readonly translation?: string,
  ) {}

  get pid(): number | undefined {
    return this.child?.pid;
  }

  call<K extends Operation>(
    operation: K,
    target: TargetOf<K>,
    request: RequestOf<K>,
    options: CallOptions = {},
  ): Promise<ResultOf<K>> {
    return this.keepAlive(async () => {
      if (options.signal?.aborted) throw cancellation();
      const child = (this.child ??= this.start());
      const id = ++this.lastId;
      const started = Date.now();
      // A send fails only if the process has died, and the exit handler reports that.
      const send = (message: ToWorker): void => void child.send(message, () => undefined);
      const cancel = (): void => send({ type: 'cancel', id });
      options.signal?.addEventListener('abort', cancel);
      try {
        return await new Promise((resolve, reject) => {
          this.pending.set(id, { ...options, resolve, reject });
          send({ type: 'call', id, operation, target, request });
        });
      } finally {
        this.slowestCallMs = Math.max(this.slowestCallMs, Date.now() - started);
        this.pending.delete(id);
        options.signal?.removeEventListener('abort', cancel);
      }
    });
  }

  /** Keeps the process running, so that an open preview is not lost. Returns the function that lets it go. */
  hold(): () => void {
    this.users += 1;
    clearTimeout(this.idleTimer);
    return () => {
      this.users -= 1;
      const earnedMs = Math.min(this.slowestCallMs * IDLE_PER_BUSY_MS, this.idleMs * MAX_IDLE_FACTOR);
      if (this.users === 0) this.idleTimer = setTimeout(() => this.dispose(), Math.max(this.idleMs, earnedMs)).unref();
    };
  }

  keepAlive<T>(work: () => Promise<T>): Promise<T> {
    const release = this.hold();
    return work().finally(release);
  }

  dispose(): void {
    clearTimeout(this.idleTimer);
    if (this.child?.connected) this.child.disconnect();
    this.child = undefined;
    for (const call of this.pending.values()) call.reject(cancellation());
  }

  private start(): ChildProcess {
    const child = fork(this.script, this.translation ? [this.translation] : [], {
      execArgv: [],
      // We use no network, and reading extra certificates can double the time that Node takes to start.
      env: { ...process.env, ELECTRON_RUN_AS_NODE: '1', NODE_EXTRA_CA_CERTS: undefined },
      stdio: ['ignore', 'ignore', 'pipe', 'ipc'],
    });
    child.stderr?.on('data', (output: Buffer) => this.log(output.toString()));
    child.on('message', (message: FromWorker) => this.receive(message));
    const onLost = (cause: string): void => {
      if (this.child !== child) return;
      this.child = undefined;
      const message = t`Session Keeper's background process stopped (${cause}). Try again.`;
      for (const call of this.pending.values()) call.reject(new KeeperError('worker-stopped', message));
    };
    child.on('error', (error) => onLost(error.message));
    child.on('exit', (code, signal) => onLost(signal ?? t`exit code ${code ?? 0}`));
    return child;
  }

  private receive(message: FromWorker): void {
    const call = this.pending.get(message.id);
    if (message.type === 'progress') call?.onProgress?.(message.done, message.total);
    else if (message.type === 'result') call?.resolve(message.result);
    else call?.reject(new KeeperError(message.code, message.message, { cause: message.stack }));
  }
}
