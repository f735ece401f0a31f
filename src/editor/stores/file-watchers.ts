import * as vscode from 'vscode';
import { historyFoldersOf, isSharedHome, watchPatterns } from '../../stores/agents';
import type { StoreModel } from './store-model';

type Affects = (model: StoreModel) => boolean;

/** Reports each file event in the places where a store is, or may appear, and which stores it concerns. */
export class StoreWatchers implements vscode.Disposable {
  private inFolders: vscode.Disposable[] = [];
  private readonly outside = new Map<StoreModel, vscode.Disposable>();

  constructor(private readonly onEvent: (file: vscode.Uri, affects: Affects) => void) {}

  watchFolders(folders: readonly vscode.WorkspaceFolder[]): void {
    vscode.Disposable.from(...this.inFolders).dispose();
    this.inFolders = folders.flatMap(({ uri }) =>
      watchPatterns.map((pattern) => this.watch(uri, pattern, (model) => model.place.workspace?.uri.path === uri.path)),
    );
  }

  /** Watches just these stores, besides the folders. Returns those that are new to it. */
  watchOutside(models: readonly StoreModel[]): StoreModel[] {
    for (const [model, watcher] of this.outside) {
      if (models.includes(model)) continue;
      watcher.dispose();
      this.outside.delete(model);
    }
    const fresh = models.filter((model) => !this.outside.has(model));
    for (const model of fresh) this.outside.set(model, this.watchStore(model));
    return fresh;
  }

  dispose(): void {
    vscode.Disposable.from(...this.inFolders, ...this.outside.values()).dispose();
  }

  /** An agent's home can hold a great many files, so only a shared home's history is watched in depth. */
  private watchStore(model: StoreModel): vscode.Disposable {
    const top = vscode.Uri.file(model.ref.root);
    const affects: Affects = (each) => each === model;
    const history = historyFoldersOf(model.ref).map((name) =>
      this.watch(vscode.Uri.joinPath(top, name), isSharedHome(model.ref) ? '**' : '*', affects),
    );
    return vscode.Disposable.from(this.watch(top, '*', affects), ...history);
  }

  private watch(folder: vscode.Uri, pattern: string, affects: Affects): vscode.Disposable {
    const watcher = vscode.workspace.createFileSystemWatcher(new vscode.RelativePattern(folder, pattern));
    for (const event of [watcher.onDidCreate, watcher.onDidChange, watcher.onDidDelete])
      // Our own reading of a database touches its shared-memory file, and must not start another reading.
      event((file) => file.path.endsWith('-shm') || this.onEvent(file, affects));
    return watcher;
  }
}
