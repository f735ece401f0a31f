import * as path from 'node:path';
import * as vscode from 'vscode';
import { isLow } from '../../core/advice';
import { errorCode, errorSentence, isCancelled } from '../../core/errors';
import type { RecalledSession } from '../../keeper/library/vanished';
import type { Target } from '../../keeper/records/context';
import type { Overview } from '../../keeper/views/overview';
import type { StoreRef } from '../../stores/store';
import { volumeOf, type Volume } from '../../system/disk';
import type { KeeperClient } from '../../worker/client';
import { StoreHandle } from '../handles';
import { Queue } from '../queue';
import { followLimits, targetFor, targetForKnown } from '../settings';
import type { Log } from '../ui/log';

const SETTLE_MS = 400;
/** While an agent writes without pause, scans take at most about a fifth of the time. */
const REST_FACTOR = 4;
/** A session can stop being live without any file event. */
const LIVE_POLL_MS = 5000;
/** With more changed files than this, a full scan is just as quick. */
const MAX_CHANGES = 1000;

/** How a store was found. Without one of the first four fields, the store is gone and only its archive is left. */
export interface Place {
  /** The workspace folder that it was found from, and that folder's real path. */
  workspace?: { uri: vscode.Uri; real: string };
  /** Its entry in the list of added stores. */
  added?: string;
  /** The temporary folder that holds a sample store, and all our records of it. */
  sandbox?: string;
  /** It is not in this window, and only our records know it. */
  known?: Target;
  /** It is gone because its drive is away. Any other store that is gone was deleted or moved, which is ordinary. */
  isMissed?: boolean;
}

export class StoreModel extends StoreHandle implements vscode.Disposable {
  overview: Overview | undefined;
  error: string | undefined;
  /** Lets a message about `error` offer the remedy. */
  errorCode = 'unreadable';
  /** The file had a store's name, but turned out to belong to another program. */
  isMistaken = false;
  /** Known even where the store cannot be read. */
  disk: Volume | null = null;
  /** A large store's latest sessions as the catalog has them, to show until the first scan ends. */
  recalled: RecalledSession[] | undefined;

  private readonly scans = new Queue();
  private wantsFresh = false;
  private mayHaveMoved = true;
  /** Paths that changed since the last scan began. `undefined` means that the next scan must check everything. */
  private changed: Set<string> | undefined;
  private timer: { handle: NodeJS.Timeout; firesAt: number } | undefined;
  private restMs = SETTLE_MS;
  private disposed = false;

  constructor(
    /** The name changes when another store of the same name is added or removed. */
    public ref: StoreRef,
    readonly place: Place,
    client: KeeperClient,
    private readonly log: Log,
    private readonly onRefreshed: () => void,
  ) {
    super(client);
  }

  get target(): Target {
    const { sandbox, workspace, known } = this.place;
    if (known) return targetForKnown(known);
    return sandbox === undefined
      ? targetFor(this.ref, workspace?.uri)
      : { frontEnd: 'editor', sandbox, store: this.ref, limits: {}, trusted: true };
  }

  /** One scan runs, and at most one waits. Resolves after a scan that began after this call. */
  refresh({ fresh = false } = {}): Promise<void> {
    this.wantsFresh ||= fresh;
    this.mayHaveMoved = true;
    this.changed = undefined;
    return this.queueScan();
  }

  refreshSoon(delayMs = this.restMs): void {
    this.changed = undefined;
    this.scanSoon(delayMs);
  }

  noteChange(file: vscode.Uri): void {
    const { workspace } = this.place;
    if (!workspace || (this.changed?.size ?? 0) >= MAX_CHANGES) this.changed = undefined;
    else this.changed?.add(path.join(workspace.real, path.relative(workspace.uri.fsPath, file.fsPath)));
    this.scanSoon(this.restMs);
  }

  /** Rescans without marking any file as changed, so that closed sessions are not read again. */
  checkLocks(): void {
    this.scanSoon(this.restMs);
  }

  private queueScan(): Promise<void> {
    return this.scans.request(async () => (this.disposed ? undefined : this.scan()));
  }

  private scanSoon(delayMs: number): void {
    const firesAt = Date.now() + delayMs;
    if (this.disposed || (this.timer && this.timer.firesAt <= firesAt)) return;
    clearTimeout(this.timer?.handle);
    const handle = setTimeout(() => {
      this.timer = undefined;
      void this.queueScan();
    }, delayMs);
    this.timer = { handle, firesAt };
  }

  async measureDisk(): Promise<Volume | null> {
    const before = this.disk;
    this.disk = await volumeOf(this.ref.root);
    if (isLow(before) || isLow(this.disk)) this.onRefreshed();
    return this.disk;
  }

  /** The store's paths are real ones, while the Explorer knows the folder as it was opened. */
  uriOf(file: string): vscode.Uri {
    const { workspace } = this.place;
    return workspace
      ? vscode.Uri.joinPath(workspace.uri, ...path.relative(workspace.real, file).split(path.sep))
      : vscode.Uri.file(file);
  }

  dispose(): void {
    this.disposed = true;
    clearTimeout(this.timer?.handle);
  }

  /** Resolves once its last scan has ended. */
  stop(): Promise<unknown> {
    this.dispose();
    return this.scans.drained;
  }

  /** This comes before a scan, which would take the limits at the store's path for its own. */
  private async claimLimits(): Promise<void> {
    this.mayHaveMoved = false;
    await followLimits((entries) => this.call('claimLimits', { entries })).catch(this.log.failure);
  }

  private async scan(): Promise<void> {
    const started = Date.now();
    const fresh = this.wantsFresh;
    const changed = this.changed && [...this.changed];
    this.wantsFresh = false;
    this.changed = new Set();
    if (this.mayHaveMoved && !this.place.sandbox) await this.claimLimits();
    if (!this.recalled) {
      this.recalled = await this.call('recalledSessions', undefined).catch(() => []);
      if (this.recalled.length > 0) this.onRefreshed();
    }
    try {
      // If the worker dies in a scan, the store is not at fault, and a new worker gets one try.
      this.overview = await this.call('overview', { fresh, changed }).catch((error: unknown) => {
        if (errorCode(error) !== 'worker-stopped') throw error;
        return this.call('overview', { fresh });
      });
      this.error = undefined;
      this.isMistaken = false;
    } catch (error) {
      this.changed = undefined;
      if (isCancelled(error)) return;
      this.overview = undefined;
      this.error = errorSentence(error);
      this.errorCode = errorCode(error);
      this.isMistaken = this.ref.unsure === true && errorCode(error) === 'foreign';
      if (!this.isMistaken) this.log.error(this.error);
    }
    this.disk = this.overview?.disk ?? (await volumeOf(this.ref.root));
    if (this.disposed) return;
    this.restMs = Math.min(10_000, Math.max(SETTLE_MS, (Date.now() - started) * REST_FACTOR));
    if (this.overview?.isBeingWritten) this.scanSoon(Math.max(LIVE_POLL_MS, this.restMs));
    this.onRefreshed();
  }
}

export type ReadStore = StoreModel & { overview: Overview };

export const isRead = (store: StoreModel): store is ReadStore => store.overview !== undefined;
