import { access } from 'node:fs/promises';
import * as vscode from 'vscode';
import { errorSentence } from '../core/errors';
import { MINUTE } from '../core/times';
import { findStores, watchPatterns } from '../stores/discovery';
import type { StoreRef } from '../stores/store';
import { resolveDataFolder } from '../system/data-folder';
import type { KeeperClient } from '../worker/client';
import { callerFromSettings, SECTION } from './settings';
import { StoreModel } from './store-model';

/** Catches what raises no file event: the passing of time, and folders excluded from watching. */
const RECHECK_MS = 5 * MINUTE;
const DISCOVERY_DELAY_MS = 300;

/** Finds the stores of every workspace folder, and keeps each one's model current. */
export class WorkspaceStores implements vscode.Disposable {
  private readonly changed = new vscode.EventEmitter<void>();
  readonly onDidChange = this.changed.event;

  private models: StoreModel[] = [];
  private lostModels: StoreModel[] = [];
  private findingLost: Promise<void> | undefined;
  private watchers: vscode.Disposable[] = [];
  private discovery = Promise.resolve();
  private discoveryTimer: NodeJS.Timeout | undefined;
  private readonly subscriptions: vscode.Disposable[];

  constructor(
    private readonly client: KeeperClient,
    private readonly log: vscode.LogOutputChannel,
  ) {
    this.watchFolders();
    const recheck = (): void => {
      if (vscode.window.state.focused) void this.refresh();
    };
    const timer = setInterval(recheck, RECHECK_MS);
    this.subscriptions = [
      this.changed,
      { dispose: () => clearInterval(timer) },
      vscode.window.onDidChangeWindowState(({ focused }) => {
        if (focused) this.models.forEach((model) => model.refreshSoon());
      }),
      vscode.workspace.onDidGrantWorkspaceTrust(() => this.refresh()),
      vscode.workspace.onDidChangeConfiguration((event) => event.affectsConfiguration(SECTION) && this.refresh()),
      vscode.workspace.onDidChangeWorkspaceFolders(() => {
        this.watchFolders();
        void this.discover();
      }),
    ];
  }

  get all(): readonly StoreModel[] {
    return this.models;
  }

  byRoot(root: string): StoreModel | undefined {
    return this.shown.find(({ ref }) => ref.root === root);
  }

  /** With those lost stores that have been found so far. */
  get shown(): readonly StoreModel[] {
    return [...this.models, ...this.lostModels];
  }

  /** Stores of any workspace that were moved or deleted and have an archive. Looked for only when the view asks. */
  async lost(): Promise<readonly StoreModel[]> {
    await (this.findingLost ??= this.findLost().catch((error: unknown) => this.log.error(errorSentence(error))));
    return this.lostModels.filter(({ ref }) => !this.models.some((model) => model.ref.root === ref.root));
  }

  /** Resolves once every store that was looked for so far has been found. */
  get found(): Promise<void> {
    return this.discovery;
  }

  discover(): Promise<void> {
    return (this.discovery = this.discovery.then(() => this.findAll()));
  }

  async refresh(options?: { fresh: boolean }): Promise<void> {
    this.findingLost = undefined;
    await this.discover();
    await Promise.all(this.shown.map((model) => model.refresh(options)));
  }

  dispose(): void {
    clearTimeout(this.discoveryTimer);
    vscode.Disposable.from(...this.subscriptions, ...this.watchers, ...this.shown).dispose();
  }

  private async findAll(): Promise<void> {
    const models = new Map<string, StoreModel>();
    for (const { uri } of localFolders()) {
      for (const ref of await findStores(uri.fsPath)) {
        if (models.has(ref.root)) continue;
        models.set(ref.root, this.models.find((model) => model.ref.root === ref.root) ?? this.modelOf(ref, uri));
      }
    }
    const gone = this.models.filter(({ ref }) => !models.has(ref.root));
    const added = [...models.values()].filter((model) => !this.models.includes(model));
    this.models = [...models.values()];
    for (const model of gone) model.dispose();
    for (const model of added) void model.refresh();
    void vscode.commands.executeCommand('setContext', `${SECTION}.stores`, models.size > 0 ? 'some' : 'none');
    if (gone.length + added.length === 0) return;
    this.findingLost = undefined;
    this.changed.fire();
  }

  private async findLost(): Promise<void> {
    const caller = callerFromSettings();
    // Where Session Keeper has never seen a store, it starts no process.
    const hasRecords = await access(resolveDataFolder(caller.dataFolder)).then(
      () => true,
      () => false,
    );
    const lost = hasRecords ? await this.client.call('lostStores', caller, undefined) : [];
    const known = this.lostModels;
    this.lostModels = lost.map(
      ({ store }) => known.find(({ ref }) => ref.root === store.root) ?? this.modelOf(store, undefined),
    );
    await Promise.all(this.lostModels.map((model) => model.refresh()));
  }

  private modelOf(ref: StoreRef, folder: vscode.Uri | undefined): StoreModel {
    return new StoreModel(ref, folder, this.client, this.log, () => this.changed.fire());
  }

  private watchFolders(): void {
    vscode.Disposable.from(...this.watchers).dispose();
    this.watchers = localFolders().flatMap((folder) =>
      watchPatterns.map((pattern) => {
        const watcher = vscode.workspace.createFileSystemWatcher(new vscode.RelativePattern(folder, pattern));
        const onEvent = (): void => this.onFileEvent(folder.uri);
        watcher.onDidCreate(onEvent);
        watcher.onDidChange(onEvent);
        watcher.onDidDelete(onEvent);
        return watcher;
      }),
    );
  }

  private onFileEvent(folder: vscode.Uri): void {
    for (const model of this.models) if (model.folder?.path === folder.path) model.refreshSoon();
    this.discoveryTimer ??= setTimeout(() => {
      this.discoveryTimer = undefined;
      void this.discover();
    }, DISCOVERY_DELAY_MS);
  }
}

const localFolders = (): vscode.WorkspaceFolder[] =>
  (vscode.workspace.workspaceFolders ?? []).filter(({ uri }) => uri.scheme === 'file');
